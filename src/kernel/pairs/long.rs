//! One sweep of a large block, by all cores or by a whole GPU.

use fearless_simd::Level;
use rayon::prelude::*;

use super::long_gpu;
use crate::align::block::{Block, Edge};
use crate::align::grid::{Grid, Tile, Tiling};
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

    fn shaders(&self, capabilities: &Capabilities, (): &()) -> Option<Vec<Shader>> {
        Some(vec![long_gpu::Shape::of(capabilities).shader(self.block.ends)])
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
    pub fn check_all(&self, level: Level, grid: &Grid) -> Result<(), String> {
        let ours = Grid::sweep(level, self.scoring, self.block, self.tiling, true, &|_| {});
        let ours = ours.ok_or("a tile's borders are absurd")?;
        if grid.end != ours.end {
            return Err(format!("{:?} where the CPU has {:?}", grid.end, ours.end));
        }
        let differs = |&number: &usize| {
            let (Some(tile), Some(ours)) = (&grid.tiles[number], &ours.tiles[number]) else { return false };
            let [(row, column), _] = self.tiling.corners(self.block, number);
            let corner = |tile: &Tile| [Edge { h: tile.corner, gap: 0 }];
            !(self.agree(grid, &corner(tile), &corner(ours), |_| (row, column))
                && self.agree(grid, &tile.top, &ours.top, |i| (row, column + i + 1))
                && self.agree(grid, &tile.left, &ours.left, |i| (row + i + 1, column)))
        };
        let wrong = (0..grid.tiles.len()).find(differs);
        wrong.map_or(Ok(()), |tile| Err(format!("the borders of tile {tile} are not the CPU's")))
    }

    /// Whether two sweeps have the same values in the given cells, but for those that either may skip.
    fn agree(&self, grid: &Grid, a: &[Edge], b: &[Edge], cell: impl Fn(usize) -> (usize, usize)) -> bool {
        let highest = self.scoring.matrix.highest();
        let agree = |i: usize, a: i32, b: i32| {
            a == b || self.block.is_hopeless(cell(i), a.max(b), highest, grid.end.score)
        };
        a.iter().zip(b).enumerate().all(|(i, (a, b))| agree(i, a.h, b.h) && agree(i, a.gap, b.gap))
    }

    /// Whether a tile's first rows give the next tile's border, and no score above the best.
    fn leads_to_neighbour(&self, level: Level, grid: &Grid, tile: usize) -> bool {
        let [origin, end] = self.tiling.corners(self.block, tile);
        let strip = grid.up_to(self.block, (end.0.min(origin.0 + SAMPLED_ROWS), end.1));
        let crossed =
            strip.and_then(|(strip, _)| Aligner::new(level, self.scoring, strip.query).cross(&strip));
        (crossed.zip(grid.tiles[tile + 1].as_ref())).is_some_and(|(crossed, next)| {
            self.agree(grid, &next.left, &crossed.right, |i| (origin.0 + i + 1, end.1))
                && crossed.end.score <= grid.end.score
        })
    }
}
