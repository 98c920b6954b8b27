//! The optimal alignment of one pair on the CPU: its score, and its path in bounded memory.

mod loci;
mod striped;
#[cfg(test)]
pub mod testing;
mod traceback;

use std::cell::OnceCell;

use fearless_simd::Level;

use crate::hit::Alignment;
use crate::score::Scoring;
use striped::Striped;

/// Aligns one query with any number of targets, in 16 bits where they suffice.
pub struct Aligner<'a> {
    level: Level,
    scoring: &'a Scoring,
    query: &'a [u8],
    narrow: Option<Striped<'a, i16>>,
    wide: OnceCell<Striped<'a, i32>>,
}

impl<'a> Aligner<'a> {
    pub fn new(level: Level, scoring: &'a Scoring, query: &'a [u8]) -> Self {
        Self { level, scoring, query, narrow: Striped::new(level, scoring, query), wide: OnceCell::new() }
    }

    /// The best local score.
    pub fn score(&self, target: &[u8]) -> i32 {
        let narrow = self.narrow.as_ref().and_then(|narrow| narrow.peak(target));
        narrow.or_else(|| self.wide().peak(target)).expect(FITS).score
    }

    /// The best local alignment, which is empty if nothing scores above 0.
    ///
    /// Among equals it ends first in the target, and then in the query. From its end it is traced
    /// back by a pair of residues where it can, or else by the shortest gap in the target, or
    /// else by the shortest gap in the query; and it begins as late as it can on that path.
    pub fn align(&self, target: &[u8]) -> Alignment {
        let narrow =
            self.narrow.as_ref().and_then(|narrow| traceback::align(narrow, target, traceback::MEMORY));
        narrow.or_else(|| traceback::align(self.wide(), target, traceback::MEMORY)).expect(FITS)
    }

    fn wide(&self) -> &Striped<'a, i32> {
        self.wide.get_or_init(|| Striped::new(self.level, self.scoring, self.query).expect(FITS))
    }
}

const FITS: &str = "jobs refuse pairs whose scores may not fit in 32 bits";

/// Whether every value in the alignment of such a pair fits in 32 bits.
pub fn fits(scoring: &Scoring, query: usize, target: usize) -> bool {
    let gains = query.min(target) as i64 * i64::from(scoring.matrix.highest());
    gains.max(query as i64 / 4 * i64::from(scoring.gaps.extend)) < i64::from(i32::MAX) - (1 << 20)
}
