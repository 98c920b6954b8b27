//! Optimal alignments of chosen pairs: short ones in batches, and long ones one at a time, each
//! on all cores or on a whole GPU. The recurrence is that of [`align`](crate::align) on the CPU and
//! of `shaders/smith_waterman.wgsl` on a GPU.

mod batch;
mod batch_gpu;
mod long;
mod long_gpu;
mod starts;
#[cfg(test)]
mod tests;

use fearless_simd::Level;

use super::wavefront::Model;
use crate::align::Mode;
use crate::align::block::{Block, Ends};
use crate::align::grid::Grid;
use crate::align::tiled::{self, Tiled};
use crate::engine::{Cost, Pass};
use crate::error::{Error, Result};
use crate::gpu::{Buffer, Fault, Session, Shader};
use crate::hit::Alignment;
use crate::score::Scoring;
use batch::Batch;
use long::LongSweep;
pub use long::cost as sweep_cost;
pub use starts::{Start, starts};

/// A longer query does not stay in the cache, and is cut into tiles. A GPU needs both sequences
/// to be longer, or its wavefront is too narrow.
const LONGEST_WHOLE: usize = 4 * tiled::UNIT;
/// A pair this large fills all cores, or a GPU, by itself.
const FILLING_CELLS: u64 = 1 << 32;
/// Smaller long pairs go one to a thread once there are this many.
const MANY_LONG_PAIRS: usize = 4;

/// A query and a target.
pub type Pair<'a> = [&'a [u8]; 2];

/// What to find for each pair.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub scoring: &'a Scoring,
    pub mode: Mode,
    /// If not, an alignment may hold only its score.
    pub needs_paths: bool,
}

pub fn cells([query, target]: Pair) -> u64 {
    query.len() as u64 * target.len() as u64
}

fn is_long([query, target]: Pair) -> bool {
    query.len().min(target.len()) > LONGEST_WHOLE
}

impl Task<'_> {
    pub fn cost(self, pair: Pair) -> Cost {
        2000 + cells(pair) / if self.needs_paths && !is_long(pair) { 6 } else { 12 }
    }

    /// The best alignment of each pair. Their scores must [fit](Mode::fits).
    pub fn run(self, pass: &Pass, pairs: &[Pair]) -> Result<Vec<Alignment>> {
        let are_many = pairs.iter().filter(|&&pair| is_long(pair)).count() >= MANY_LONG_PAIRS;
        let (alone, batched): (Vec<_>, Vec<_>) = (0..pairs.len())
            .partition(|&i| is_long(pairs[i]) && (cells(pairs[i]) >= FILLING_CELLS || !are_many));
        let mut alignments = vec![Alignment::default(); pairs.len()];
        Batch::run(self, pass, pairs, batched, &mut alignments)?;
        for i in alone {
            alignments[i] = self.run_alone(pass, pairs[i])?;
        }
        Ok(alignments)
    }

    fn run_alone(self, pass: &Pass, pair: Pair) -> Result<Alignment> {
        let (engine, scoring) = (pass.engine(), self.scoring);
        let sweep = |block: &Block, tiling, keeps_tiles| {
            if block.query.len().min(block.target.len()) <= LONGEST_WHOLE {
                return Ok(Grid::sweep(engine.level(), scoring, block, tiling, keeps_tiles, &|_| {}));
            }
            let is_first = block.cells() == cells(pair);
            let progress = |cells: u64| engine.advance(if is_first { long::cost(cells) } else { 0 });
            let kernel = LongSweep { scoring, block, tiling, keeps_tiles, progress: &progress };
            Ok(pass.run(&kernel, [()])?.pop().flatten())
        };
        let memory = engine.part_size(tiled::MEMORY, long_gpu::room_for_tiles);
        let tiled = Tiled { level: engine.level(), scoring, unit: tiled::UNIT, memory, sweep: &sweep };
        engine.timed("long pairs", || self.in_tiles(&tiled, pair)).inspect_err(|error| {
            if let Error::Mismatch(mismatch) = error {
                _ = pass.confirm(false, || mismatch.clone());
            }
        })
    }

    fn in_tiles_on_cpu(self, level: Level, pair: Pair) -> Alignment {
        let scoring = self.scoring;
        let sweep =
            |block: &Block, tiling, keeps| Ok(Grid::sweep(level, scoring, block, tiling, keeps, &|_| {}));
        let memory = tiled::MEMORY / rayon::current_num_threads();
        let tiled = Tiled { level, scoring, unit: tiled::UNIT, memory, sweep: &sweep };
        self.in_tiles(&tiled, pair).expect("the CPU agrees with itself")
    }

    fn in_tiles(self, tiled: &Tiled, [query, target]: Pair) -> Result<Alignment> {
        if self.needs_paths {
            return tiled.align(self.mode, query, target);
        }
        Ok(Alignment { score: tiled.score(self.mode, query, target)?, ..Alignment::default() })
    }
}

/// The shader `main`, with the recurrence that it drives.
fn shader(name: &'static str, main: &'static str, ends: Ends) -> Shader {
    let parts = [
        include_str!("../../../shaders/shared/score.wgsl"),
        include_str!("../../../shaders/shared/thread.wgsl"),
        include_str!("../../../shaders/shared/lanes.wgsl"),
        include_str!("../../../shaders/shared/pair_lane.wgsl"),
        include_str!("../../../shaders/smith_waterman.wgsl"),
        main,
    ];
    Shader::new(name, &parts).with("F16", false).with("LOCAL", ends.anywhere || ends == Ends::default())
}

fn upload_matrix(session: &Session, scoring: &Scoring) -> Result<Buffer, Fault> {
    session.upload(Model::exact(scoring).matrix.as_flattened())
}

/// The shaders' `params.ends`.
fn end_bits(ends: Ends) -> u32 {
    let bits = [ends.anywhere, ends.last_row, ends.last_column, ends.corner];
    bits.into_iter().rev().fold(0, |bits, bit| bits << 1 | u32::from(bit))
}
