//! SSV on the CPU. A tile lives in registers: a byte lane for each block, a vector for each of its
//! states. Lanes hold scores less 128, so that a saturating addition also applies the floor of 0.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i8x64};
use fearless_simd_macros::simd;

use super::super::lanes::{Bytes, Lanes};
use super::super::{Model, Pair};
use super::tiling::{Shape, Tile, tiles_needed};
use super::{Candidate, Need, Ssv};
use crate::hmm::transpose;

const BLOCKS: usize = 64;

/// The shape that takes the fewest instructions, of those that fit in the registers.
pub fn best_shape(level: Level, models: &[Model]) -> Shape {
    #[cfg(target_arch = "x86_64")]
    let is_wide = level.as_avx512().is_some();
    #[cfg(not(target_arch = "x86_64"))]
    let is_wide = (level, false).1;
    let depths = if is_wide { &[2, 4, 6, 8, 12, 16][..] } else { &[2, 4, 6] };
    let shapes = depths.iter().map(|&depth| Shape { blocks: BLOCKS, depth });
    shapes.min_by_key(|&shape| tiles_needed(models, shape) * (shape.depth + 2)).expect("there are shapes")
}

/// Gives `table` a tile's scores, by code and then by the state's place in its block. That takes
/// no longer than sweeping one protein does, and less than keeping the table in fresh memory.
#[simd]
fn fill<S: Simd, const DEPTH: usize>(
    simd: S,
    table: &mut Vec<[Bytes; DEPTH]>,
    tile: &Tile,
    models: &[Model],
) {
    table.clear();
    tile.rows(
        models,
        Shape { blocks: BLOCKS, depth: DEPTH },
        #[inline(always)]
        |row| {
            let (mut vectors, mut scores) = ([i8x64::splat(simd, 0); DEPTH], [Lanes([0; BLOCKS]); DEPTH]);
            for (vector, bytes) in vectors.iter_mut().zip(&row.as_chunks().0[..DEPTH]) {
                *vector = i8x64::load_array_ref(simd, bytes);
            }
            for (scores, vector) in scores.iter_mut().zip(transpose(vectors)) {
                scores.store(vector);
            }
            table.push(scores);
        },
    );
}

pub fn run(level: Level, shape: Shape, ssv: &Ssv, records: impl Iterator<Item = usize>) -> Vec<Candidate> {
    let run = match shape.depth {
        2 => run_tiles::<2>,
        4 => run_tiles::<4>,
        6 => run_tiles::<6>,
        8 => run_tiles::<8>,
        12 => run_tiles::<12>,
        _ => run_tiles::<16>,
    };
    ssv.settle(
        run(level, &ssv.models.tilings.get(ssv.models, shape).tiles, ssv, &records.collect::<Vec<_>>()),
        shape,
    )
}

/// The blocks that score enough.
fn run_tiles<const DEPTH: usize>(
    level: Level,
    tiles: &[Tile],
    ssv: &Ssv,
    records: &[usize],
) -> Vec<Candidate> {
    let sequences = records.iter().map(|&record| ssv.chunk.sequence(record));
    let sequences: Vec<_> = sequences.map(|sequence| (sequence, Need::of_length(sequence.len()))).collect();
    let (mut table, mut found) = (Vec::new(), Vec::new());
    for tile in tiles {
        dispatch!(level, simd => fill(simd, &mut table, tile, ssv.models));
        let least = tile
            .blocks
            .iter()
            .map(|block| ssv.needs[block.model])
            .reduce(Need::min)
            .expect("a tile has a block");
        for (&record, &(sequence, need)) in records.iter().zip(&sequences) {
            let (best, mut lanes) = dispatch!(level, simd => {
                let best = sweep::<_, DEPTH>(simd, &table, sequence);
                (best.to_array(), best.simd_ge(least.threshold(need).wrapping_sub(128) as i8).to_bitmask())
            });
            while lanes != 0 {
                let lane = lanes.trailing_zeros() as usize;
                lanes &= lanes - 1;
                let score = (best[lane] as u8).wrapping_add(128);
                if let Some(block) = tile.blocks.get(lane).filter(|block| block.reports)
                    && score >= ssv.needs[block.model].threshold(need)
                {
                    found.push(Candidate {
                        pair: Pair { model: block.model as u32, record: record as u32 },
                        score,
                    });
                }
            }
        }
    }
    found
}

/// Each block's best score.
#[simd]
fn sweep<S: Simd, const DEPTH: usize>(simd: S, rows: &[[Bytes; DEPTH]], sequence: &[u8]) -> i8x64<S> {
    let floor = i8x64::splat(simd, i8::MIN);
    let mut cells = [floor; DEPTH];
    let mut best = [floor; 4];
    for &code in sequence {
        let scores = &rows[usize::from(code)];
        // The tile ends in walls, so what wraps around to lane 0 is the floor.
        let entering = cells[DEPTH - 1].rotate_elements_right::<1>();
        for state in (0..DEPTH).rev() {
            let diagonal = if state == 0 { entering } else { cells[state - 1] };
            cells[state] = diagonal.saturating_add(scores[state].load(simd));
            // Several maxima keep the chains short, where there are registers to spare.
            let chain = state % (DEPTH / 4).max(1);
            best[chain] = best[chain].max(cells[state]);
        }
    }
    best[0].max(best[1]).max(best[2].max(best[3]))
}
