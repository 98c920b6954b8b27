//! Aligns a long pair in linear memory. A sweep keeps the borders of a grid of tiles; the tiles
//! that the path crosses are swept again with finer grids, until they are small enough to store.
//! Every value is that of the whole matrix, so the path is the one that [`Aligner`] finds.

use fearless_simd::Level;

use super::block::{Block, Edge, End, Ends};
use super::grid::{Grid, Tiling};
use super::path::Path;
use super::witness::Witness;
use super::{Aligner, Mode};
use crate::error::{Error, Result};
use crate::hit::Alignment;
use crate::score::Scoring;

/// The side of a tile whose columns stay in the second-level cache.
pub const UNIT: usize = 1024;
/// The bytes of borders that one sweep may keep.
pub const MEMORY: usize = 800 << 20;
/// The path crosses about one tile in this many.
const MOST_PARTS: usize = 32;
/// A proof of a score may take this share of the matrix's cells, and then so many more.
const PROOF_SHARE: u64 = 32;
const PROOF_CELLS: u64 = 1 << 30;

/// [`Grid::sweep`] on any back end; the flag asks it to keep every tile.
type Sweep<'a> = dyn Fn(&Block, Tiling, bool) -> Result<Option<Grid>> + 'a;

pub struct Tiled<'a> {
    pub level: Level,
    pub scoring: &'a Scoring,
    pub unit: usize,
    pub memory: usize,
    pub sweep: &'a Sweep<'a>,
}

impl Tiled<'_> {
    /// Fails with [`Error::Mismatch`] if the CPU finds no path with a GPU's score.
    pub fn score(&self, mode: Mode, query: &[u8], target: &[u8]) -> Result<i32> {
        let matrix = mode.matrix(self.scoring.gaps, query, target);
        let Grid { end, waypoints, .. } = self.grid(&matrix, false)?;
        let score = end.score - matrix.corner;
        let witness =
            Witness { level: self.level, scoring: self.scoring, matrix: &matrix, waypoints: &waypoints };
        if waypoints.is_empty() || witness.proves_the_end(matrix.cells() / PROOF_SHARE + PROOF_CELLS) {
            return Ok(score);
        }
        log::debug!("no chain of waypoints leads to a score of {score}; tracing the path");
        match self.align(mode, query, target)?.score {
            traced if traced == score => Ok(score),
            traced => {
                Err(Error::Mismatch(format!("a score of {score} for a pair whose path scores {traced}")))
            }
        }
    }

    /// Fails with [`Error::Mismatch`] if the sweeps contradict each other or the path.
    pub fn align(&self, mode: Mode, query: &[u8], target: &[u8]) -> Result<Alignment> {
        let (matrix, mut path) = (mode.matrix(self.scoring.gaps, query, target), None);
        self.descend(&matrix, (0, 0), &mut path)?;
        let alignment = path.unwrap_or_default().finish(mode, &matrix);
        mode.check(self.scoring, &alignment, [query.len(), target.len()]).map_err(Error::Mismatch)?;
        Ok(alignment)
    }

    fn grid(&self, block: &Block, keeps_tiles: bool) -> Result<Grid> {
        let line_bytes = (block.query.len() + block.target.len()) * size_of::<Edge>();
        let tiling = Tiling::new(block, (self.memory / line_bytes).clamp(2, MOST_PARTS), self.unit);
        (self.sweep)(block, tiling, keeps_tiles)?.ok_or_else(contradiction)
    }

    /// As [`Aligner::trace`], for a block of any size.
    fn descend(&self, block: &Block, origin: (usize, usize), path: &mut Option<Path>) -> Result<()> {
        if block.query.len().max(block.target.len()) <= self.unit {
            let aligner = Aligner::new(self.level, self.scoring, block.query);
            return aligner.trace(block, origin, path, None).ok_or_else(contradiction);
        }
        let grid = self.grid(block, true)?;
        let through = |block: &Block, at: (usize, usize), path: &mut Option<Path>| {
            let (tile, offset) = grid.up_to(block, at).ok_or_else(contradiction)?;
            self.descend(&tile, (origin.0 + offset.0, origin.1 + offset.1), path)
        };
        if path.is_none() && grid.end.score > 0 {
            let End { rows, columns, score } = grid.end;
            through(block, (rows, columns), path)?;
            if path
                .as_ref()
                .is_none_or(|path| (path.end.score, path.end.columns) != (score, origin.1 + columns))
            {
                return Err(contradiction());
            }
        }
        while let Some(at) = path
            .as_ref()
            .filter(|path| path.rest > 0 && path.rows > origin.0 && path.columns > origin.1)
            .map(|path| (path.rows - origin.0, path.columns - origin.1))
        {
            through(&Block { ends: Ends::default(), ..*block }, at, path)?;
        }
        Ok(())
    }
}

fn contradiction() -> Error {
    Error::Mismatch("a tile of a long alignment does not follow from its borders".into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::align::testing::{Case, MODES};
    use crate::engine::testing::{levels, seeded};

    proptest! {
        #![proptest_config(seeded(80))]

        #[test]
        fn tiles_do_not_change_the_path(seed: u64, memory in 0..30_000usize) {
            let case = Case::new(seed, [1, 2], [600, 600]);
            let scoring = &case.scoring;
            for ((query, target), mode) in case.pairs().flat_map(|pair| MODES.map(|mode| (pair, mode))) {
                let expected = case.alignment(mode, query, target);
                for level in levels() {
                    let sweep = |block: &Block, tiling, keeps| Ok(Grid::sweep(level, scoring, block, tiling, keeps, &|_| {}));
                    let tiled = Tiled { level, scoring, unit: 64, memory, sweep: &sweep };
                    prop_assert_eq!(&tiled.align(mode, query, target).unwrap(), &expected);
                    prop_assert_eq!(tiled.score(mode, query, target).unwrap(), expected.score);
                }
            }
        }
    }
}
