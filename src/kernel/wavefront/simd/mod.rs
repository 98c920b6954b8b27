//! Both recurrences in 8-bit lanes, one slice a lane.
//!
//! Up to [`LIMIT`], results are never below the scalar ones. They are equal to them, unless they are
//! that limit or the target before reached [`LEAK`].

pub mod backward;
mod bound;
mod bytes;
mod columns;
mod exact;
#[cfg(test)]
mod tests;

use std::iter::repeat;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;

use super::slices::{CLASSES, class_in, place};
use super::{Item, Model, Query, Recurrence};
use crate::engine::runs;
use crate::score::Gaps;
use bytes::{Arithmetic, Scale};
use columns::{Columns, Scores};

/// Stands for any score that may have outgrown its byte. It is reported whatever the cut-off.
pub const LIMIT: i32 = 255;
/// A target that scores this much may raise the score of the next in its slice.
pub const LEAK: i32 = 128;
/// Two words are swept at once, which halves the traffic to the rows' state.
const COLUMNS: usize = 8;
/// Queries are swept in groups whose state stays in the second-level cache.
const GROUP_ROWS: u64 = 2048;

/// Whether the gap costs fit in a byte, and the state of a query of so many `rows` in the cache.
pub fn suits(gaps: Gaps, rows: usize) -> bool {
    gaps.first() <= i8::MAX.into() && (1..=8192).contains(&rows)
}

/// How many slices [`sweep`] takes at once.
pub fn width(level: Level) -> usize {
    fn lanes<S: Simd>(_: S) -> usize {
        S::i8s::LEN
    }
    dispatch!(level, simd => lanes(simd))
}

/// Queries with their cut-offs, numbered from `first`.
#[derive(Clone, Copy)]
pub struct Queries<'a> {
    pub first: usize,
    pub queries: &'a [Query],
    pub cutoffs: &'a [[i32; CLASSES]],
}

/// Sweeps the gathered `words` of [`width`] slices, and appends what reaches its cut-off.
pub fn sweep(
    level: Level,
    model: &Model,
    queries: Queries,
    first_slice: usize,
    words: &[u32],
    found: &mut Vec<Item>,
) {
    sweep_in(Scale::fastest(level, model), level, model, queries, first_slice, words, found);
}

fn sweep_in(
    scale: Scale,
    level: Level,
    model: &Model,
    queries: Queries,
    first_slice: usize,
    words: &[u32],
    found: &mut Vec<Item>,
) {
    let rows = |query: usize| queries.queries[query].rows.len() as u64;
    for range in runs(0..queries.queries.len(), repeat(GROUP_ROWS), rows) {
        let group = Queries {
            first: queries.first + range.start,
            queries: &queries.queries[range.clone()],
            cutoffs: &queries.cutoffs[range],
        };
        dispatch!(level, simd => match scale.wraps() {
            true => sweep_group::<_, true>(simd, model, scale, group, first_slice, words, found),
            false => sweep_group::<_, false>(simd, model, scale, group, first_slice, words, found),
        });
    }
}

#[simd]
fn sweep_group<S: Simd, const WRAPS: bool>(
    simd: S,
    model: &Model,
    scale: Scale,
    group: Queries,
    first_slice: usize,
    words: &[u32],
    found: &mut Vec<Item>,
) {
    let lanes = S::i8s::LEN;
    let zero = S::i8s::splat(simd, scale.byte(0));
    let ceiling = scale.byte(scale.ceiling - model.offset());
    let codes = group.queries.iter().flat_map(|query| &query.rows);
    let columns = Columns::new(simd, model, scale, codes.clone());
    let rows = columns.rows(codes);
    // One array for all queries, so that the cache fetches ahead from one to the next.
    let vectors = |query: &Query| match model.recurrence {
        Recurrence::Bound => query.rows.len() / 2 * 3,
        Recurrence::Exact => query.rows.len() * 2,
    };
    let mut states = vec![zero; group.queries.iter().map(vectors).sum()];
    let mut bests = vec![zero; group.queries.len()];
    let mut ordinals = vec![0; lanes];
    let mut ended = [Vec::new(), Vec::new()];

    for steps in words.chunks_exact(2 * lanes) {
        let steps = [&steps[..lanes], &steps[lanes..]];
        let [ends, restarts] = columns.load(simd, steps);
        for step in 0..2 {
            ended[step].clear();
            let mut mask = ends[step].to_bitmask();
            while mask != 0 {
                let lane = mask.trailing_zeros() as usize;
                ended[step].push((
                    lane,
                    place(first_slice + lane, ordinals[lane]),
                    class_in(steps[step][lane]),
                ));
                ordinals[lane] += 1;
                mask &= mask - 1;
            }
        }
        let bytes = Arithmetic::<S, WRAPS> { simd, zero, ends };
        let (mut later_rows, mut rest) = (&rows[..], &mut states[..]);
        for (number, (query, best)) in group.queries.iter().zip(&mut bests).enumerate() {
            let (rows, state);
            (rows, later_rows) = later_rows.split_at(query.rows.len());
            (state, rest) = rest.split_at_mut(vectors(query));
            let [in_warm_up, counted] = match model.recurrence {
                Recurrence::Bound => bound::advance(bytes, model, query.warm_rows, rows, state),
                Recurrence::Exact => exact::advance(bytes, model, query.warm_rows, rows, state),
            };
            for step in 0..2 {
                // An overflow spoils what follows it, so it counts even in a warm-up.
                let kept = restarts[step].select(bytes.only_from(ceiling, *best), *best);
                *best = kept.max(bytes.only_from(ceiling, in_warm_up[step])).max(counted[step]);
                for &(lane, place, class) in &ended[step] {
                    let byte = best.as_slice()[lane];
                    let score = if byte < ceiling { scale.value(byte) + model.offset() } else { LIMIT };
                    if score >= group.cutoffs[number][class].min(LIMIT) {
                        found.push(Item { query: (group.first + number) as u32, place, score });
                    }
                }
                *best = ends[step].select(zero, *best);
            }
        }
    }
}
