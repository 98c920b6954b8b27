//! One sweep of a large block, by all cores or by a whole GPU.

use fearless_simd::Level;
use rayon::prelude::*;

use super::long_gpu;
use crate::align::block::Block;
use crate::align::grid::{Grid, Tiling};
use crate::align::{Aligner, ROW_MULTIPLE};
use crate::engine::{Cost, Kernel, Sample};
use crate::gpu::{Capabilities, Fault, Session, Shader};
use crate::score::Scoring;

/// The tiles of each sweep in which the CPU computes some rows again, and how many rows.
pub const SAMPLED_TILES: usize = 8;
const SAMPLED_ROWS: usize = 8 * ROW_MULTIPLE;

pub fn cost(cells: u64) -> Cost {
    cells / 12
}

pub struct LongSweep<'a> {
    pub scoring: &'a Scoring,
    pub block: &'a Block<'a>,
    pub tiling: Tiling,
    /// If not, a GPU returns only the tiles that the check needs.
    pub keeps_tiles: bool,
    /// Is told of cells as they are computed.
    pub progress: &'a (dyn Fn(u64) + Sync),
}

impl Kernel for LongSweep<'_> {
    type Input = ();
    /// `None` if the block's borders are absurd.
    type Output = Option<Grid>;

    const INDIVISIBLE: bool = true;

    fn name(&self) -> &'static str {
        long_gpu::NAME
    }

    fn cost(&self, (): &()) -> Cost {
        cost(self.block.cells())
    }

    fn cells(&self, (): &()) -> u64 {
        self.block.cells()
    }

    fn split(&self, (): (), _: Cost) -> ((), Option<()>) {
        ((), None)
    }

    fn cpu(&self, level: Level, (): &()) -> Option<Grid> {
        Grid::sweep(level, self.scoring, self.block, self.tiling, self.keeps_tiles, self.progress)
    }

    fn shaders(&self, _: &Capabilities, (): &()) -> Option<Vec<Shader>> {
        Some(vec![long_gpu::shader(self.block.ends)])
    }

    fn gpu(&self, session: &mut Session, (): &()) -> Result<Option<Grid>, Fault> {
        long_gpu::sweep(session, self).map(Some)
    }

    fn check(&self, level: Level, (): &(), grid: &Option<Grid>, sample: &mut Sample) -> Result<(), String> {
        let grid = grid.as_ref().expect("a GPU returns a grid");
        if sample.is_all() {
            sample.add_checked(grid.tiles.iter().flatten().count());
            return self.check_all(level, grid);
        }
        let across = self.tiling.counts(self.block).1;
        let has_neighbour = |&tile: &usize| {
            (tile + 1) % across != 0 && grid.tiles[tile].is_some() && grid.tiles[tile + 1].is_some()
        };
        let tiles: Vec<_> = (0..grid.tiles.len()).filter(has_neighbour).collect();
        let picked = sample.pick(tiles.len(), SAMPLED_TILES);
        // The job goes on to check the end, by its path or by its waypoints.
        let follows = picked.into_par_iter().all(|i| self.leads_to_neighbour(level, grid, tiles[i]));
        follows.then_some(()).ok_or("a tile's border does not follow from the tile before it".into())
    }
}

impl LongSweep<'_> {
    fn check_all(&self, level: Level, grid: &Grid) -> Result<(), String> {
        let ours = Grid::sweep(level, self.scoring, self.block, self.tiling, true, &|_| {});
        let ours = ours.ok_or("a tile's borders are absurd")?;
        if grid.end != ours.end {
            return Err(format!("{:?} where the CPU has {:?}", grid.end, ours.end));
        }
        let differs =
            grid.tiles.iter().zip(&ours.tiles).position(|(tile, ours)| tile.is_some() && tile != ours);
        differs.map_or(Ok(()), |tile| Err(format!("the borders of tile {tile} are not the CPU's")))
    }

    /// Whether a tile's first rows give the next tile's border, and no score above the best.
    fn leads_to_neighbour(&self, level: Level, grid: &Grid, tile: usize) -> bool {
        let [origin, end] = self.tiling.corners(self.block, tile);
        let strip = grid.up_to(self.block, (end.0.min(origin.0 + SAMPLED_ROWS), end.1));
        let crossed =
            strip.and_then(|(strip, _)| Aligner::new(level, self.scoring, strip.query).cross(&strip));
        (crossed.zip(grid.tiles[tile + 1].as_ref())).is_some_and(|(crossed, next)| {
            next.left.starts_with(&crossed.right) && crossed.end.score <= grid.end.score
        })
    }
}
