//! The optimal alignment of one pair on the CPU: its score, and its path in bounded memory.

pub mod block;
mod cell;
mod descent;
pub mod grid;
mod loci;
mod mode;
pub mod path;
mod profile;
mod striped;
#[cfg(test)]
pub mod testing;
pub mod tiled;
mod traceback;
mod transposed;
mod witness;

use std::ops::RangeInclusive;

use fearless_simd::Level;

use crate::hit::Alignment;
use crate::score::Scoring;
use crate::seq::alphabet::CODES;
use block::{Block, Edge, End};
use cell::Cell;
pub use mode::Mode;
use path::{Path, Step};
use striped::{Keep, Striped};
use traceback::{MEMORY, trace};

/// If both sequences are shorter, bytes gain too little to be tried on a pair that may not fit them.
const SHORTEST_TRIAL: usize = 256;

/// Aligns one query with any number of targets, in the narrowest lanes that hold their values.
pub struct Aligner<'a> {
    level: Level,
    scoring: &'a Scoring,
    /// The range of the matrix.
    scores: RangeInclusive<i32>,
    query: &'a [u8],
    bytes: Option<Striped<'a, u8>>,
    narrow: Option<Striped<'a, i16>>,
    wide: Option<Striped<'a, i32>>,
}

/// The first result that `$work` gives in ever wider lanes.
macro_rules! in_narrowest {
    ($aligner:expr, $block:expr, $score:expr, |$striped:ident| $work:expr) => {
        ($aligner.bytes_for($block, $score).and_then(|$striped| $work))
            .or_else(|| $aligner.narrow_for($score).and_then(|$striped| $work))
            .or_else(|| $aligner.wide.as_ref().and_then(|$striped| $work))
    };
}

impl<'a> Aligner<'a> {
    pub fn new(level: Level, scoring: &'a Scoring, query: &'a [u8]) -> Self {
        Self::with_scores(level, scoring, scoring.matrix.lowest()..=scoring.matrix.highest(), query)
    }

    fn with_scores(level: Level, scoring: &'a Scoring, scores: RangeInclusive<i32>, query: &'a [u8]) -> Self {
        Self {
            level,
            scoring,
            query,
            bytes: Striped::new(level, scoring, &scores, query),
            narrow: Striped::new(level, scoring, &scores, query),
            wide: Striped::new(level, scoring, &scores, query),
            scores,
        }
    }

    /// The best local score.
    pub fn score(&self, target: &[u8]) -> i32 {
        self.best_score(Mode::Local, target, None)
    }

    /// As [`Aligner::score`], and faster if the score is about as `expected`.
    pub fn rescore(&self, target: &[u8], expected: i32) -> i32 {
        self.best_score(Mode::Local, target, Some(expected))
    }

    /// The best local alignment, which is empty if nothing scores above 0. It is found faster if
    /// its score is about as `expected`.
    ///
    /// Among equals it ends first in the target, and then in the query. From its end it is traced
    /// back by a pair of residues where it can, or else by the shortest gap in the target, or
    /// else by the shortest gap in the query; and it begins as late as it can on that path.
    pub fn realign(&self, target: &[u8], expected: i32) -> Alignment {
        self.with_itself(target).unwrap_or_else(|| self.best_alignment(Mode::Local, target, Some(expected)))
    }

    /// The alignment with a copy of the query, if each residue gains by itself, and by no other more.
    /// Any other alignment leaves a residue out.
    fn with_itself(&self, target: &[u8]) -> Option<Alignment> {
        let matrix = &self.scoring.matrix;
        if target != self.query {
            return None;
        }
        let gains: [_; CODES] = std::array::from_fn(|code| {
            let (own, row) = (matrix.row(code as u8)[code], matrix.row(code as u8));
            (own > 0 && row.iter().all(|&other| other <= own)).then_some(i32::from(own))
        });
        let score = target.iter().map(|&code| gains[usize::from(code) % CODES]).sum::<Option<_>>()?;
        let mut path = Path::new(End { rows: target.len(), columns: target.len(), score });
        path.go_back(Step::Pair, target.len())?;
        Some(path.finish(Mode::Local, &Mode::Local.matrix(self.scoring.gaps, target, target)))
    }

    /// As [`Aligner::realign`], if the best `score` is certain, and no alignment with it begins
    /// before `column`. Only the columns from there to the alignment's end are computed.
    pub fn align_from(&self, target: &[u8], column: usize, score: i32) -> Alignment {
        let mut matrix = Mode::Local.matrix(self.scoring.gaps, self.query, &target[column..]);
        matrix.ends.highest = Some(score);
        let mut alignment = self.align_straight(Mode::Local, &matrix, Some(score));
        let range = &mut alignment.target.range;
        *range = column + range.start..column + range.end;
        alignment
    }

    /// The best score in `mode`, and faster if it is about as `expected`.
    pub fn best_score(&self, mode: Mode, target: &[u8], expected: Option<i32>) -> i32 {
        let matrix = mode.matrix(self.scoring.gaps, self.query, target);
        if matrix.cells() == 0 {
            return self.best_alignment(mode, target, None).score;
        }
        let transposed = self.transposed(mode, target);
        let (aligner, target) = transposed.as_ref().map_or((self, target), |aligner| (aligner, self.query));
        let matrix = Block { query: aligner.query, target, ..matrix };
        let end = in_narrowest!(aligner, &matrix, expected, |striped| {
            striped.advance(&mut striped.start(&matrix)?, target, matrix.top, matrix.ends, Keep::Nothing)
        });
        end.expect(FITS).score - matrix.corner
    }

    /// The best alignment in `mode`. Ties are broken as in [`Aligner::realign`].
    pub fn best_alignment(&self, mode: Mode, target: &[u8], expected: Option<i32>) -> Alignment {
        let matrix = mode.matrix(self.scoring.gaps, self.query, target);
        match self.trace_transposed(mode, &matrix, expected, i32::MAX) {
            Some(traced) => traced.path.finish(mode, &matrix),
            None => self.align_straight(mode, &matrix, expected),
        }
    }

    /// With the query in the vectors.
    fn align_straight(&self, mode: Mode, matrix: &Block, expected: Option<i32>) -> Alignment {
        let mut path = None;
        if matrix.cells() > 0 {
            self.trace(matrix, (0, 0), &mut path, expected).expect(FITS);
        }
        let without_cells = || match (matrix.query.len(), matrix.target.len()) {
            (rows, columns) if mode == Mode::Global && rows + columns > 0 => {
                Path::new(End { rows, columns, score: matrix.top.at(rows + columns - 1).h })
            }
            _ => Path::new(End { score: matrix.corner, ..End::default() }),
        };
        path.unwrap_or_else(without_cells).finish(mode, matrix)
    }

    /// See [`traceback::trace`]. `None` if the block's borders are absurd.
    fn trace(
        &self,
        block: &Block,
        origin: (usize, usize),
        path: &mut Option<Path>,
        expected: Option<i32>,
    ) -> Option<()> {
        in_narrowest!(self, block, expected, |striped| trace(striped, block, origin, path, MEMORY))
    }

    /// Computes a block of this query. `None` if its borders are absurd.
    pub fn cross(&self, block: &Block) -> Option<Crossed> {
        fn cross<T: Cell>(striped: &Striped<T>, block: &Block) -> Option<Crossed> {
            let mut state = striped.start(block)?;
            let mut bottom = vec![Edge::default(); block.target.len()];
            let end = striped.advance(
                &mut state,
                block.target,
                block.top,
                block.ends,
                Keep::Bottom(&mut bottom),
            )?;
            Some(Crossed { bottom, right: striped.right_side(&state).collect(), end })
        }
        in_narrowest!(self, block, None, |striped| cross(striped, block))
    }

    /// Lanes of bytes, if the values in `block` are likely to fit them.
    fn bytes_for(&self, block: &Block, expected: Option<i32>) -> Option<&Striped<'a, u8>> {
        let is_large = block.query.len().max(block.target.len()) >= SHORTEST_TRIAL;
        let is_likely =
            |bytes: &&Striped<u8>| block.corner.saturating_add(expected.unwrap_or(0).max(0)) <= bytes.range();
        self.bytes.as_ref().filter(|_| expected.is_some() || is_large).filter(is_likely)
    }

    /// Lanes of 16 bits, unless the score is expected to pass them.
    fn narrow_for(&self, expected: Option<i32>) -> Option<&Striped<'a, i16>> {
        self.narrow.as_ref().filter(|narrow| expected.is_none_or(|score| score <= narrow.range()))
    }
}

/// What leaves a block.
pub struct Crossed {
    /// Only right if the block's rows are a multiple of [`ROW_MULTIPLE`].
    pub bottom: Vec<Edge>,
    pub right: Vec<Edge>,
    pub end: End,
}

/// So many rows fill vectors of every width.
pub const ROW_MULTIPLE: usize = 64;
const HIGHEST_VALUE: i64 = i32::MAX as i64 - (1 << 20);
const FITS: &str = "jobs refuse pairs whose scores may not fit in 32 bits";

/// Whether every value in the alignment of such a pair fits in 32 bits.
pub fn fits(scoring: &Scoring, query: usize, target: usize) -> bool {
    let gains = query.min(target) as i64 * i64::from(scoring.matrix.highest());
    gains.max(query as i64 / 4 * i64::from(scoring.gaps.extend)) < HIGHEST_VALUE
}
