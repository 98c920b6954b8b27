//! SSV on the CPU. A tile lives in registers: a byte lane for each block, a vector for each of its
//! states. Lanes hold scores less 128, so that a saturating addition also applies the floor of 0.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i8x64};
use fearless_simd_macros::simd;

use super::super::lanes::{Bytes, push_striped};
use super::super::{Model, Pair};
use super::tiling::{Shape, Tile, tiles_needed};
use super::{Candidate, Need, Ssv};
use crate::hmm::SYMBOLS;

/// A tile's scores, by code and then by the state's place in its block.
pub type Table = Vec<Bytes>;

/// The shape that takes the fewest instructions, of those that fit in the registers.
pub fn best_shape(level: Level, models: &[Model]) -> Shape {
    #[cfg(target_arch = "x86_64")]
    let is_wide = level.as_avx512().is_some();
    #[cfg(not(target_arch = "x86_64"))]
    let is_wide = (level, false).1;
    let depths = if is_wide { &[2, 4, 6, 8, 12, 16][..] } else { &[2, 4, 6] };
    let shapes = depths.iter().map(|&depth| Shape { blocks: 64, depth });
    shapes.min_by_key(|&shape| tiles_needed(models, shape) * (shape.depth + 2)).expect("there are shapes")
}

fn table(tile: &Tile, models: &[Model], shape: Shape) -> Table {
    let mut table = Vec::with_capacity(SYMBOLS * shape.depth);
    tile.rows(models, shape, |row| push_striped(row, &mut table));
    table
}

pub fn run(level: Level, shape: Shape, ssv: &Ssv, records: Range<usize>) -> Vec<Candidate> {
    let sequences = records.clone().map(|record| ssv.chunk.sequence(record));
    let sequences: Vec<_> = sequences.map(|sequence| (sequence, Need::of_length(sequence.len()))).collect();
    let mut found = Vec::new();
    for tile in &ssv.models.tilings.get(ssv.models, shape).tiles {
        let table = tile.table.get_or_init(|| table(tile, ssv.models, shape));
        let least = tile
            .blocks
            .iter()
            .map(|block| ssv.needs[block.model])
            .reduce(Need::min)
            .expect("a tile has a block");
        for (record, &(sequence, need)) in records.clone().zip(&sequences) {
            let (best, mut lanes) = dispatch!(level, simd => {
                let best = match shape.depth {
                    2 => sweep::<_, 2>(simd, table, sequence),
                    4 => sweep::<_, 4>(simd, table, sequence),
                    6 => sweep::<_, 6>(simd, table, sequence),
                    8 => sweep::<_, 8>(simd, table, sequence),
                    12 => sweep::<_, 12>(simd, table, sequence),
                    _ => sweep::<_, 16>(simd, table, sequence),
                };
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
    ssv.settle(found, shape)
}

/// Each block's best score.
#[simd]
fn sweep<S: Simd, const DEPTH: usize>(simd: S, table: &[Bytes], sequence: &[u8]) -> i8x64<S> {
    let rows = table.as_chunks::<DEPTH>().0;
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
