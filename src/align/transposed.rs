//! A short query spends most of its time between columns. For a local alignment, a longer target
//! can take its place in the vectors.

use std::ops::Range;

use super::block::{Block, End};
use super::cell::{Cell, room};
use super::path::Path;
use super::striped::{Keep, Striped};
use super::traceback::{COLUMNS, MEMORY};
use super::{Aligner, Mode};

/// The most vectors of 16-bit cells that a short query fills.
const FEW_VECTORS: usize = 24;
/// A longer target would not stay in the cache.
const LONGEST_TARGET: usize = 16 << 10;

pub struct Traced {
    pub path: Path,
    /// The residues of the target at which an alignment that reaches the cut-off may end.
    pub ends: Range<usize>,
}

impl Aligner<'_> {
    /// An aligner that holds `target` in its vectors, if that is faster.
    pub(super) fn transposed<'t>(&'t self, mode: Mode, target: &'t [u8]) -> Option<Aligner<'t>> {
        let is_short = self.query.len() <= FEW_VECTORS * self.narrow.as_ref()?.lanes();
        let is_long = (2 * self.query.len().max(16)..=LONGEST_TARGET).contains(&target.len());
        (mode == Mode::Local && is_short && is_long).then(|| {
            let own = Aligner::with_scores(self.level, self.scoring, self.scores.clone(), target);
            Aligner {
                bytes: own.bytes.map(Striped::transposed),
                narrow: own.narrow.map(Striped::transposed),
                wide: own.wide.map(Striped::transposed),
                ..own
            }
        })
    }

    /// The best path in `matrix`, if it is faster to find this way.
    pub(super) fn trace_transposed(
        &self,
        mode: Mode,
        matrix: &Block,
        expected: Option<i32>,
        cutoff: i32,
    ) -> Option<Traced> {
        let fits = (1..=MEMORY as u64 / 2).contains(&matrix.cells());
        let aligner = self.transposed(mode, matrix.target).filter(|_| fits)?;
        let in_bytes = aligner.bytes_for(matrix, expected).and_then(|bytes| trace(bytes, matrix, cutoff));
        in_bytes.or_else(|| trace(aligner.narrow_for(expected)?, matrix, cutoff))
    }
}

/// Stores all rows of `matrix`, whose target is `striped`. `None` if a value does not fit in `T`.
fn trace<T: Cell>(striped: &Striped<T>, matrix: &Block, cutoff: i32) -> Option<Traced> {
    let transposed = Block { query: matrix.target, target: matrix.query, ..*matrix };
    let (mut state, length) = (striped.start(&transposed)?, striped.column_len());
    COLUMNS.with_borrow_mut(|stored| {
        let stored = room(stored, matrix.query.len() * length);
        let End { columns: first_row, score, .. } =
            striped.advance(&mut state, matrix.query, matrix.top, matrix.ends, Keep::Columns(stored))?;
        if score == 0 {
            return Some(Traced { path: Path::default(), ends: 0..0 });
        }
        let (mut end, mut ends) = (End::default(), matrix.target.len()..0);
        let reaching = |row: &[T], value: i32| striped.rows_reaching(row, T::of(value - state.base));
        for (rows, row) in (1..).zip(stored.chunks_exact(length)) {
            if cutoff <= score {
                let Some(columns) = reaching(row, cutoff) else { continue };
                ends = ends.start.min(columns.start)..ends.end.max(columns.end);
            }
            if rows >= first_row
                && let Some(columns) = reaching(row, score)
            {
                end = end.or_better(End { rows, columns: columns.start + 1, score });
            }
        }
        let mut path = Path::new(end);
        path.follow(
            striped.scoring,
            matrix,
            (0, 0),
            0,
            #[inline(always)]
            |i, j| match i.min(j) {
                0 => 0,
                _ => state.base + striped.slot(j - 1).h(&stored[(i - 1) * length..]),
            },
        );
        Some(Traced { path, ends })
    })
}
