//! The results of sequence searches.

use std::ops::Range;

use crate::score::{Adjustment, Scoring};
use crate::seq::alphabet::code;

/// Stands in a row of an alignment where the other sequence has a residue and this one has none.
pub const GAP: u8 = b'-';

/// One sequence's side of an alignment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// The aligned part of the record, counted from 0 on its forward strand.
    pub range: Range<usize>,
    /// 0 for a protein, 1 or -1 for a strand, and 1 to 3 or -1 to -3 for a translated frame.
    pub frame: i8,
    /// The aligned letters, as they were compared, with `-` for gaps.
    pub row: Vec<u8>,
}

/// Two parts of sequences, set against each other. Both rows have the same length.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Alignment {
    /// The raw score.
    pub score: i32,
    /// The query's side.
    pub query: Span,
    /// The target's side.
    pub target: Span,
}

/// How unlikely a score is by chance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Significance {
    /// The score in bits.
    pub bits: f64,
    /// The number of chance hits that would score as well.
    pub evalue: f64,
}

/// A similar region in a target.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The target's number in the database.
    pub target: usize,
    /// The raw score.
    pub score: i32,
    /// `None` if the scoring system has no known statistics.
    pub significance: Option<Significance>,
    /// `None` if the search was told that only scores are needed.
    pub alignment: Option<Alignment>,
    /// `None` if the matrix was used as it is.
    pub adjustment: Option<Adjustment>,
}

/// The hits of one query, best first. Hits in one target stay together.
#[derive(Clone, Debug, PartialEq)]
pub struct QueryHits {
    /// The query's number in its file.
    pub query: usize,
    /// May be empty.
    pub hits: Vec<Hit>,
}

/// The places where a test `holds`. Sums that fit in a byte are made a whole vector at a time.
fn count(a: &[u8], b: &[u8], holds: impl Fn(u8, u8) -> bool) -> usize {
    let sum = |(a, b): (&[u8], &[u8])| a.iter().zip(b).map(|(&a, &b)| u8::from(holds(a, b))).sum::<u8>();
    a.chunks(128).zip(b.chunks(128)).map(sum).map(usize::from).sum()
}

impl Span {
    /// The first and last position as BLAST prints them: from 1, and falling on the reverse strand.
    pub fn ends(&self) -> (usize, usize) {
        let (low, high) = (self.range.start + 1, self.range.end);
        if self.frame < 0 { (high, low) } else { (low, high) }
    }

    /// The number of residues, as opposed to gaps, in the row.
    pub fn residues(&self) -> usize {
        self.row.len() - memchr::memchr_iter(GAP, &self.row).count()
    }

    fn gap_openings(&self) -> usize {
        let Some((&first, later)) = self.row.split_first() else { return 0 };
        usize::from(first == GAP) + count(&self.row, later, |a, b| (a != GAP) & (b == GAP))
    }
}

impl Alignment {
    /// The query's and the target's letter in each column.
    pub fn columns(&self) -> impl Iterator<Item = (u8, u8)> {
        self.query.row.iter().copied().zip(self.target.row.iter().copied())
    }

    /// The same alignment with query and target swapped.
    pub(crate) fn transposed(self) -> Self {
        Self { score: self.score, query: self.target, target: self.query }
    }

    /// The number of columns.
    pub fn length(&self) -> usize {
        self.query.row.len()
    }

    /// The number of columns with two equal letters.
    pub fn identities(&self) -> usize {
        count(&self.query.row, &self.target.row, |a, b| a == b)
    }

    /// The number of columns with a gap.
    pub fn gaps(&self) -> usize {
        2 * self.length() - self.query.residues() - self.target.residues()
    }

    /// The number of runs of gaps in either row.
    pub fn gap_openings(&self) -> usize {
        self.query.gap_openings() + self.target.gap_openings()
    }

    /// The number of columns with equal letters or a score above 0.
    pub fn positives(&self, scoring: &Scoring) -> usize {
        self.columns()
            .filter(|&(a, b)| a == b || a != GAP && b != GAP && scoring.matrix.score(code(a), code(b)) > 0)
            .count()
    }

    /// The score that the rows add up to.
    pub fn path_score(&self, scoring: &Scoring) -> i64 {
        let pairs = self.columns().filter(|&(a, b)| a != GAP && b != GAP);
        let substitutions: i64 = pairs.map(|(a, b)| i64::from(scoring.matrix.score(code(a), code(b)))).sum();
        let (open, extend) = (i64::from(scoring.gaps.open), i64::from(scoring.gaps.extend));
        substitutions - open * self.gap_openings() as i64 - extend * self.gaps() as i64
    }
}
