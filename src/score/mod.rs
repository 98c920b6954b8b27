//! Substitution scores, gap costs, and the statistics of local alignment scores.

mod composition;
mod frequencies;
mod log_odds;
mod matrix;
mod parameters;
mod published;
mod seg;
mod statistics;
mod ungapped;

pub use composition::{Adjuster, Adjustment, Census, Composition, SCALE};
pub use matrix::Matrix;
pub use published::amino_acids;
pub use seg::Seg;
pub use statistics::{DatabaseSize, QueryStatistics, Statistics};
pub use ungapped::Ungapped;

use crate::error::{Error, Result};

/// Affine gap costs: a gap of `k` residues costs `open + k * extend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gaps {
    /// Paid once for each gap.
    pub open: i32,
    /// Paid for each residue of a gap.
    pub extend: i32,
}

impl Gaps {
    /// The highest cost of either kind.
    pub const MAX: i32 = 1000;

    /// The cost of a gap of one residue.
    pub(crate) fn first(self) -> i32 {
        self.open + self.extend
    }
}

/// How alignments are scored.
#[derive(Clone, Debug)]
pub struct Scoring {
    pub(crate) matrix: Matrix,
    pub(crate) gaps: Gaps,
}

impl Scoring {
    /// Fails if a gap cost is negative or above [`Gaps::MAX`].
    pub fn new(matrix: Matrix, gaps: Gaps) -> Result<Self> {
        if [gaps.open, gaps.extend].iter().any(|cost| !(0..=Gaps::MAX).contains(cost)) {
            return Err(Error::Options(format!("gap costs must be from 0 to {}", Gaps::MAX)));
        }
        Ok(Self { matrix, gaps })
    }

    /// The same scores with query and target swapped.
    pub(crate) fn transposed(&self) -> Self {
        let matrix = Matrix::from_fn(self.matrix.name(), |a, b| self.matrix.score(b, a) as i16);
        Self { matrix, gaps: self.gaps }
    }
}

impl Default for Scoring {
    /// BLOSUM62, with gaps that cost 11 and 1.
    fn default() -> Self {
        let matrix = Matrix::named("BLOSUM62").expect("BLOSUM62 is built in");
        Self { gaps: matrix.usual_gaps(), matrix }
    }
}
