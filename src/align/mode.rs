//! Local, global and semi-global alignment, as borders and ends of one recurrence.

use super::block::{Block, Ends, Side};
use crate::hit::Alignment;
use crate::score::{Gaps, Scoring};

/// How much of two sequences an alignment covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Mode {
    /// The parts that score best (Smith-Waterman)
    #[default]
    Local,
    /// All of both; gaps at the ends cost as others do (Needleman-Wunsch)
    Global,
    /// An overlap: gaps at the ends of either sequence are free, and are not shown
    #[value(alias = "semiglobal")]
    SemiGlobal,
}

impl Mode {
    /// The whole matrix of a pair. Its `corner` is what its values exceed the scores by.
    pub(crate) fn matrix<'a>(self, gaps: Gaps, query: &'a [u8], target: &'a [u8]) -> Block<'a> {
        let corner = self.bias(gaps, query.len(), target.len()) as i32;
        let leading = self.leading_gaps(gaps);
        let side = Side::Ramp { h: corner - leading.first(), slope: leading.extend, opening: gaps.first() };
        Block { query, target, corner, top: side, left: side, ends: self.ends() }
    }

    /// The cost of a gap before the first residue of either sequence.
    pub(crate) fn leading_gaps(self, gaps: Gaps) -> Gaps {
        if self == Self::Global { gaps } else { Gaps { open: 0, extend: 0 } }
    }

    pub(crate) fn ends(self) -> Ends {
        let is_overlap = self == Self::SemiGlobal;
        let (anywhere, corner) = (self == Self::Local, self == Self::Global);
        Ends { anywhere, last_row: is_overlap, last_column: is_overlap, corner, highest: None }
    }

    /// What keeps every value above the floor at 0, which only local alignments may rest on.
    pub(crate) fn bias(self, gaps: Gaps, query: usize, target: usize) -> i64 {
        let longest_gaps = match self {
            Self::Local => return 0,
            Self::Global => query + target,
            Self::SemiGlobal => query.min(target),
        };
        1 + 3 * i64::from(gaps.first()) + longest_gaps as i64 * i64::from(gaps.extend)
    }

    /// No value in the matrix of such a pair is higher.
    pub(crate) fn highest(self, scoring: &Scoring, query: usize, target: usize) -> i64 {
        self.bias(scoring.gaps, query, target)
            + query.min(target) as i64 * i64::from(scoring.matrix.highest().max(0))
    }

    /// Whether every value in the alignment of such a pair fits in 32 bits.
    pub(crate) fn fits(self, scoring: &Scoring, query: usize, target: usize) -> bool {
        super::fits(scoring, query, target) && self.highest(scoring, query, target) < super::HIGHEST_VALUE
    }

    /// Checks that `alignment` covers what this mode asks for, and that its path has its score.
    pub(crate) fn check(
        self,
        scoring: &Scoring,
        alignment: &Alignment,
        lengths: [usize; 2],
    ) -> Result<(), String> {
        let ranges = [&alignment.query.range, &alignment.target.range];
        let starts = ranges.iter().filter(|range| range.start == 0).count();
        let ends = ranges.iter().zip(lengths).filter(|(range, length)| range.end == *length).count();
        let is_whole = match self {
            Self::Local => true,
            Self::Global => starts + ends == 4,
            Self::SemiGlobal => starts > 0 && ends > 0,
        };
        match alignment.path_score(scoring) {
            _ if !is_whole => Err("an alignment that stops short of the ends".into()),
            score if score == i64::from(alignment.score) => Ok(()),
            score => Err(format!("a score of {} for a path that scores {score}", alignment.score)),
        }
    }
}
