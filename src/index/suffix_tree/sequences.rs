//! Sequences joined into one text, and the matches between two such texts.

use std::ops::Range;
use std::sync::OnceLock;

use bytemuck::{Pod, Zeroable};

use super::letters::{PADDING, common_prefix, common_suffix};

/// A match that cannot be extended. Positions count from the start of each joined text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Match {
    pub query: u32,
    pub length: u32,
    pub reference: u64,
}

impl Match {
    pub fn new(query: usize, length: usize, reference: usize) -> Self {
        Self { query: query as u32, length: length as u32, reference: reference as u64 }
    }

    /// Matches are kept by query position, then longest first, then by reference position.
    pub fn order(&self) -> (u32, u32, u64) {
        (self.query, !self.length, self.reference)
    }
}

/// Named records as one text of letter codes. An end code stands before and after each strand.
#[derive(Default)]
pub struct Sequences {
    /// The text, and then [`PADDING`].
    pub letters: Vec<u8>,
    /// Where each strand begins, and then where another would. A record has one strand or two.
    pub starts: Vec<usize>,
    pub names: Vec<u8>,
    /// Where each record's name begins, and then where another would.
    pub name_starts: Vec<usize>,
    runs: OnceLock<Vec<Run>>,
}

/// A stretch that repeats a few letters over and over.
#[derive(Clone, Copy)]
struct Run {
    start: usize,
    end: usize,
    period: usize,
}

const LONGEST_PERIOD: usize = 64;
/// A comparison looks for runs each time that it has passed this many letters.
const STRIDE: usize = 512;

impl Sequences {
    pub fn new(letters: Vec<u8>, starts: Vec<usize>, names: Vec<u8>, name_starts: Vec<usize>) -> Self {
        Self { letters, starts, names, name_starts, runs: OnceLock::new() }
    }

    /// The length of the text, with its end codes.
    pub fn len(&self) -> usize {
        self.letters.len() - PADDING
    }

    pub fn records(&self) -> usize {
        self.name_starts.len() - 1
    }

    pub fn name(&self, record: usize) -> &[u8] {
        &self.names[self.name_starts[record]..self.name_starts[record + 1]]
    }

    pub fn strands(&self) -> usize {
        self.starts.len() - 1
    }

    /// Where a record's first strand begins. For the record after the last, where another would.
    pub fn record_start(&self, record: usize) -> usize {
        self.starts[record * (self.strands() / self.records())]
    }

    /// Leaves out all but some records.
    pub fn only(self, records: Range<usize>) -> Self {
        if records.len() == self.records() {
            return self;
        }
        let each = self.strands() / self.records();
        let starts = &self.starts[records.start * each..=records.end * each];
        let name_starts = &self.name_starts[records.start..=records.end];
        let text = &self.letters[starts[0] - 1..starts[starts.len() - 1]];
        Self::new(
            [text, &self.letters[self.len()..]].concat(),
            starts.iter().map(|start| start - starts[0] + 1).collect(),
            self.names[name_starts[0]..name_starts[records.len()]].to_vec(),
            name_starts.iter().map(|start| start - name_starts[0]).collect(),
        )
    }

    /// The strand that holds a position of the text.
    pub fn strand_at(&self, position: usize) -> usize {
        self.starts.partition_point(|&start| start <= position) - 1
    }

    pub fn strand_length(&self, strand: usize) -> usize {
        self.starts[strand + 1] - self.starts[strand] - 1
    }

    /// How far this reference from `r` on agrees with `queries` from `q` on. Runs are jumped over:
    /// a run of N in both has as many matches as letters, and each is about as long as the run.
    #[inline]
    pub fn extend_right(&self, r: usize, queries: &Self, q: usize) -> usize {
        let mut length = 0;
        loop {
            let same = common_prefix(&self.letters, r + length, &queries.letters, q + length, STRIDE);
            length += same;
            if same < STRIDE {
                return length;
            }
            let (r, q) = (r + length, q + length);
            if let Some([ours, theirs]) = self.runs_in_step(r - LONGEST_PERIOD, queries, q - LONGEST_PERIOD) {
                length += (ours.end - r).min(theirs.end - q);
            }
        }
    }

    /// How far this reference before `r` agrees with `queries` before `q`.
    pub fn extend_left(&self, r: usize, queries: &Self, q: usize) -> usize {
        let mut length = 0;
        loop {
            let same = common_suffix(&self.letters, r - length, &queries.letters, q - length, STRIDE);
            length += same;
            if same < STRIDE {
                return length;
            }
            let (r, q) = (r - length, q - length);
            if let Some([ours, theirs]) = self.runs_in_step(r, queries, q) {
                length += (r - ours.start).min(q - theirs.start);
            }
        }
    }

    /// The runs around two equal stretches of `LONGEST_PERIOD` letters. With the same period, they
    /// agree for as long as both last.
    fn runs_in_step(&self, r: usize, queries: &Self, q: usize) -> Option<[Run; 2]> {
        let runs = [self.run_around(r)?, queries.run_around(q)?];
        (runs[0].period == runs[1].period).then_some(runs)
    }

    fn run_around(&self, start: usize) -> Option<Run> {
        let runs = self.runs.get_or_init(|| find_runs(&self.letters));
        let run = runs.get(runs.partition_point(|run| run.end < start + LONGEST_PERIOD))?;
        (run.start <= start).then_some(*run)
    }
}

/// The runs of `text` in order, of which only short ones may be missing.
fn find_runs(text: &[u8]) -> Vec<Run> {
    let (mut runs, mut at) = (Vec::new(), 0);
    while let Some(window) = text.get(at..at + 3 * LONGEST_PERIOD) {
        let repeats = |&period: &usize| {
            window[..8] == window[period..][..8] && window[period..] == window[..window.len() - period]
        };
        if let Some(period) = (1..=LONGEST_PERIOD).find(repeats) {
            let start = (0..at).rfind(|&i| text[i] != text[i + period]).map_or(0, |i| i + 1);
            let end = (at + period..text.len()).find(|&i| text[i] != text[i - period]).unwrap_or(text.len());
            runs.push(Run { start, end, period });
            at = end;
        }
        at += STRIDE;
    }
    runs
}
