//! The optimal alignment of one pair on the CPU: its score, and its path in bounded memory.

pub mod block;
pub mod grid;
mod loci;
mod mode;
pub mod path;
mod striped;
#[cfg(test)]
pub mod testing;
pub mod tiled;
mod traceback;

use std::cell::OnceCell;

use fearless_simd::Level;

use crate::hit::Alignment;
use crate::score::Scoring;
use block::{Block, Edge, End};
pub use mode::Mode;
use path::Path;
use striped::{Cell, Striped};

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
        self.score_in(Mode::Local, target)
    }

    pub fn score_in(&self, mode: Mode, target: &[u8]) -> i32 {
        fn end<T: Cell>(striped: &Striped<T>, block: &Block) -> Option<End> {
            striped.advance(&mut striped.start(block)?, block.target, block.top, block.ends, |_, _| {})
        }
        let matrix = mode.matrix(self.scoring.gaps, self.query, target);
        if matrix.cells() == 0 {
            return self.align_in(mode, target).score;
        }
        let narrow = self.narrow.as_ref().and_then(|narrow| end(narrow, &matrix));
        narrow.or_else(|| end(self.wide(), &matrix)).expect(FITS).score - matrix.corner
    }

    /// The best local alignment, which is empty if nothing scores above 0.
    ///
    /// Among equals it ends first in the target, and then in the query. From its end it is traced
    /// back by a pair of residues where it can, or else by the shortest gap in the target, or
    /// else by the shortest gap in the query; and it begins as late as it can on that path.
    pub fn align(&self, target: &[u8]) -> Alignment {
        self.align_in(Mode::Local, target)
    }

    /// The best alignment in `mode`. Ties are broken as in [`Aligner::align`].
    pub fn align_in(&self, mode: Mode, target: &[u8]) -> Alignment {
        let matrix = mode.matrix(self.scoring.gaps, self.query, target);
        let mut path = None;
        if matrix.cells() > 0 {
            self.trace(&matrix, (0, 0), &mut path).expect(FITS);
        }
        let without_cells = || match (self.query.len(), target.len()) {
            (rows, columns) if mode == Mode::Global && rows + columns > 0 => {
                Path::new(End { rows, columns, score: matrix.top.at(rows + columns - 1).h })
            }
            _ => Path::new(End { score: matrix.corner, ..End::default() }),
        };
        path.unwrap_or_else(without_cells).finish(mode, &matrix)
    }

    /// See [`traceback::trace`]. `None` if the block's borders are absurd.
    fn trace(&self, block: &Block, origin: (usize, usize), path: &mut Option<Path>) -> Option<()> {
        use traceback::{MEMORY, trace};
        let narrow = self.narrow.as_ref().and_then(|narrow| trace(narrow, block, origin, path, MEMORY));
        narrow.or_else(|| trace(self.wide(), block, origin, path, MEMORY))
    }

    /// Computes a block of this query. `None` if its borders are absurd.
    pub fn cross(&self, block: &Block) -> Option<Crossed> {
        fn cross<T: Cell>(striped: &Striped<T>, block: &Block) -> Option<Crossed> {
            let mut state = striped.start(block)?;
            let (base, last_row) = (state.base, striped.slot(block.query.len() - 1));
            let mut bottom = vec![Edge::default(); block.target.len()];
            let mut edges = bottom.iter_mut();
            let end = striped.advance(
                &mut state,
                block.target,
                block.top,
                block.ends,
                #[inline(always)]
                |column, below| {
                    if let Some(edge) = edges.next() {
                        *edge = Edge { h: base + last_row.h(column), gap: base + below.into() };
                    }
                },
            )?;
            Some(Crossed { bottom, right: striped.right_side(&state).collect(), end })
        }
        self.narrow.as_ref().and_then(|narrow| cross(narrow, block)).or_else(|| cross(self.wide(), block))
    }

    fn wide(&self) -> &Striped<'a, i32> {
        self.wide.get_or_init(|| Striped::new(self.level, self.scoring, self.query).expect(FITS))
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
pub const ROW_MULTIPLE: usize = 32;
const HIGHEST_VALUE: i64 = i32::MAX as i64 - (1 << 20);
const FITS: &str = "jobs refuse pairs whose scores may not fit in 32 bits";

/// Whether every value in the alignment of such a pair fits in 32 bits.
pub fn fits(scoring: &Scoring, query: usize, target: usize) -> bool {
    let gains = query.min(target) as i64 * i64::from(scoring.matrix.highest());
    gains.max(query as i64 / 4 * i64::from(scoring.gaps.extend)) < HIGHEST_VALUE
}
