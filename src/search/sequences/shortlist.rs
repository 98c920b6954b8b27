//! A protein's best targets by score, from which its hits are made.

use std::cmp::Ordering;
use std::ops::Range;

use super::Job;
use crate::engine::Cost;
use crate::kernel::smith_waterman;
use crate::score::QueryStatistics;

/// A target with its score, or with a bound on it.
#[derive(Clone, Copy)]
pub struct Entry {
    pub target: u32,
    pub score: i32,
    /// As it is ranked; 0 without statistics.
    pub evalue: f64,
    pub is_checked: bool,
}

impl Entry {
    /// Best first. Among ties BLAST puts the later record first.
    pub fn rank(&self, other: &Self) -> Ordering {
        self.evalue.total_cmp(&other.evalue).then((other.score, other.target).cmp(&(self.score, self.target)))
    }
}

#[derive(Clone, Copy)]
pub struct Shortlist<'a> {
    pub query: usize,
    pub statistics: Option<QueryStatistics>,
    /// Best first.
    pub entries: &'a [Entry],
}

impl Shortlist<'_> {
    pub fn part(&self, range: Range<usize>) -> Self {
        Self { entries: &self.entries[range], ..*self }
    }

    /// That of scoring every pair once.
    pub fn cost(&self, job: &Job) -> Cost {
        let lengths =
            self.entries.iter().map(|entry| job.targets.database.length(entry.target as usize) as u64);
        smith_waterman::cost(job.queries.length(self.query) as u64 * lengths.sum::<u64>(), self.entries.len())
    }
}
