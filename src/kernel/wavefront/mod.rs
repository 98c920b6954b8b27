//! The sweep of queries over streams of targets, which the dense scan and the exact scoring of
//! chosen pairs share. `docs/kernels.md` explains it.

pub mod bands;
pub mod bins;
pub mod gpu;
pub mod scalar;
pub mod simd;
pub mod slices;

use crate::score::{Gaps, Scoring};
use crate::seq::alphabet::{CODES, FINAL_STOP};

/// A residue that scores high against every other. It begins a piece of a long sequence, where it
/// stands in for any alignment that comes in from the piece before. It must be first in its
/// block of two, or the bound would add it again in every block.
pub const HOT: u8 = FINAL_STOP + 1;
/// The residues after [`HOT`] in which its head start dies away. They belong to the piece before,
/// and scores in them do not count.
pub const WARM_UP: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recurrence {
    /// An upper bound on the Smith-Waterman score, at less than half of its cost.
    Bound,
    /// Smith-Waterman with affine gaps.
    Exact,
}

/// A recurrence with its scores.
#[derive(Clone, Debug)]
pub struct Model {
    pub recurrence: Recurrence,
    /// By query code, then target code. Separators score `i32::MIN`.
    pub matrix: [[i32; CODES]; CODES],
    pub gaps: Gaps,
}

impl Model {
    /// The true Smith-Waterman score.
    pub fn exact(scoring: &Scoring) -> Self {
        let is_residue = |code: usize| (1..=usize::from(FINAL_STOP)).contains(&code);
        let score = |a: usize, b: usize| {
            if is_residue(a) && is_residue(b) { scoring.matrix.score(a as u8, b as u8) } else { i32::MIN }
        };
        let matrix = std::array::from_fn(|a| std::array::from_fn(|b| score(a, b)));
        Self { recurrence: Recurrence::Exact, matrix, gaps: scoring.gaps }
    }

    /// Never less than the true score, and with every constant in 8 bits: making gaps cheaper
    /// keeps a bound valid.
    pub fn upper_bound(scoring: &Scoring, recurrence: Recurrence) -> Self {
        let mut model = Self { recurrence, ..Self::exact(scoring) };
        let open = scoring.gaps.open.min(64);
        let dearest_extension = if recurrence == Recurrence::Bound { open.min(32) } else { 32 };
        model.gaps = Gaps { open, extend: scoring.gaps.extend.min(dearest_extension) };
        model.set_head_start(i32::from(i8::MAX) - model.gaps.first());
        model
    }

    /// The highest score that [`HOT`] stands in for, even in the middle of a gap.
    pub fn head_start(&self) -> i32 {
        self.matrix[usize::from(HOT)][usize::from(HOT)] - self.gaps.first()
    }

    pub fn set_head_start(&mut self, score: i32) {
        for code in 1..=usize::from(HOT) {
            self.matrix[usize::from(HOT)][code] = score + self.gaps.first();
            self.matrix[code][usize::from(HOT)] = score + self.gaps.first();
        }
    }

    /// What the recurrence's best value lacks of a score.
    pub fn offset(&self) -> i32 {
        match self.recurrence {
            Recurrence::Bound => self.gaps.open - self.gaps.extend,
            Recurrence::Exact => 0,
        }
    }
}

/// How sequences that are too long for one sweep are cut. Piece `p` begins at `p * core`, and
/// takes [`WARM_UP`] residues more than `core`.
#[derive(Clone, Copy)]
pub struct Cutting {
    pub core: usize,
}

impl Cutting {
    pub fn pieces(self, length: usize) -> usize {
        if length == 0 { 0 } else { length.saturating_sub(WARM_UP).div_ceil(self.core).max(1) }
    }

    pub fn range(self, length: usize, piece: usize) -> std::ops::Range<usize> {
        piece * self.core..length.min((piece + 1) * self.core + WARM_UP)
    }

    pub fn piece(self, sequence: &[u8], piece: usize) -> Stretch<'_> {
        Stretch { codes: &sequence[self.range(sequence.len(), piece)], is_hot: piece > 0 }
    }
}

/// A sequence, or a piece of one.
#[derive(Clone, Copy)]
pub struct Stretch<'a> {
    pub codes: &'a [u8],
    pub is_hot: bool,
}

impl<'a> Stretch<'a> {
    pub fn whole(codes: &'a [u8]) -> Self {
        Self { codes, is_hot: false }
    }

    /// The codes as a query: led by [`HOT`] if hot, and filled up to a multiple of 4 rows.
    pub fn rows(self) -> Query {
        // A multiple of every lane's height, so that a lane warms up or counts as a whole.
        const LEAD: usize = 32;
        let mut rows = Vec::with_capacity(self.codes.len() + LEAD + 4);
        if self.is_hot {
            rows.resize(LEAD, 0);
            rows[LEAD - 2] = HOT;
        }
        rows.extend_from_slice(self.codes);
        rows.resize(rows.len().next_multiple_of(4), 0);
        Query { rows, warm_rows: if self.is_hot { LEAD + WARM_UP } else { 0 } }
    }
}

/// The rows of a sweep.
pub struct Query {
    pub rows: Vec<u8>,
    /// Scores in this many first rows do not count.
    pub warm_rows: usize,
}

/// The value of one query against one target of some slices.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Item {
    pub query: u32,
    /// See [`slices::place`].
    pub place: u32,
    pub score: i32,
}
