//! Both recurrences in saturating 8-bit lanes, one slice a lane.
//!
//! Zero is stored as -128, so that adding a score also floors at zero. A value of 255 may have
//! saturated. Separators take away only 128, so a value above that leaks into the next target:
//! results are never below the scalar ones, and equal to them after any target that scores less.

use std::array::from_fn;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;

use super::slices::{CLASSES, class_in, place};
use super::{Item, Model, Query, Recurrence};
use crate::seq::alphabet::CODES;

/// Scores from here up may have saturated, and are reported whatever the cut-off.
pub const LIMIT: i32 = 255;
/// A target that scores this much may raise the score of the next in its slice.
pub const LEAK: i32 = 128;
const ZERO: i8 = i8::MIN;
/// Two words are swept at once, which halves the traffic to the rows' state.
const COLUMNS: usize = 8;
/// Queries are swept in groups whose state stays in the second-level cache.
const GROUP_ROWS: usize = 2048;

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
    let mut start = 0;
    while start < queries.queries.len() {
        let mut rows = 0;
        let group = queries.queries[start..].iter().take_while(|query| {
            rows += query.rows.len();
            rows - query.rows.len() < GROUP_ROWS
        });
        let range = start..start + group.count();
        start = range.end;
        let group = Queries {
            first: queries.first + range.start,
            queries: &queries.queries[range.clone()],
            cutoffs: &queries.cutoffs[range],
        };
        dispatch!(level, simd => sweep_group(simd, model, group, first_slice, words, found));
    }
}

#[simd]
fn sweep_group<S: Simd>(
    simd: S,
    model: &Model,
    group: Queries,
    first_slice: usize,
    words: &[u32],
    found: &mut Vec<Item>,
) {
    let lanes = S::i8s::LEN;
    let zero = S::i8s::splat(simd, ZERO);
    let mut is_used = [false; CODES];
    group.queries.iter().flat_map(|query| &query.rows).for_each(|&code| is_used[usize::from(code)] = true);
    // Each half of a matrix row, repeated for a shuffle within 16 bytes.
    let half_row = |code: usize, first: usize| {
        S::i8s::from_fn(simd, |i| model.matrix[code][first + i % 16].max(-128) as i8)
    };
    let tables: Vec<_> =
        (0..CODES).filter(|&c| is_used[c]).map(|c| (c, half_row(c, 0), half_row(c, 16))).collect();
    let per_quad = if model.recurrence == Recurrence::Bound { 6 } else { 8 };
    let mut states: Vec<_> =
        group.queries.iter().map(|q| (zero, vec![zero; q.rows.len() / 4 * per_quad])).collect();
    let mut profile = [[zero; COLUMNS]; CODES];
    let mut ordinals = vec![0; lanes];
    let mut ended = [Vec::new(), Vec::new()];

    for steps in words.chunks_exact(2 * lanes) {
        let steps = [&steps[..lanes], &steps[lanes..]];
        let bytes = [transpose(simd, steps[0]), transpose(simd, steps[1])];
        for column in 0..COLUMNS {
            let codes = bytes[column / 4][column % 4];
            let (is_high, index) = ((codes & 16).simd_eq(16), (codes & 15).to_bytes());
            for &(code, low, high) in &tables {
                let (low, high) =
                    (low.swizzle_dyn_within_blocks(index), high.swizzle_dyn_within_blocks(index));
                profile[code][column] = is_high.select(high, low);
            }
        }
        // The flags END and RESTART are the sign bits of a word's first two bytes.
        let ends = [bytes[0][0].simd_lt(0), bytes[1][0].simd_lt(0)];
        let restarts = [bytes[0][1].simd_lt(0), bytes[1][1].simd_lt(0)];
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
        for (number, (query, (best, state))) in group.queries.iter().zip(&mut states).enumerate() {
            let bests = match model.recurrence {
                Recurrence::Bound => bound(simd, model, query, &profile, ends, state),
                Recurrence::Exact => exact(simd, model, query, &profile, ends, state),
            };
            for step in 0..2 {
                *best = restarts[step].select(zero, *best).max(bests[step]);
                for &(lane, place, class) in &ended[step] {
                    let score = i32::from(best.as_slice()[lane]) - i32::from(ZERO) + model.offset();
                    if score >= group.cutoffs[number][class].min(LIMIT) {
                        found.push(Item { query: (group.first + number) as u32, place, score });
                    }
                }
                *best = ends[step].select(zero, *best);
            }
        }
    }
}

/// From one word for each lane, a vector of each byte of the word.
#[inline(always)]
fn transpose<S: Simd>(simd: S, words: &[u32]) -> [S::i8s; 4] {
    let bytes: &[i8] = bytemuck::cast_slice(words);
    let lanes = S::i8s::LEN;
    let (even0, odd0) = S::i8s::from_slice(simd, &bytes[..lanes])
        .deinterleave(S::i8s::from_slice(simd, &bytes[lanes..2 * lanes]));
    let (even1, odd1) = S::i8s::from_slice(simd, &bytes[2 * lanes..3 * lanes])
        .deinterleave(S::i8s::from_slice(simd, &bytes[3 * lanes..]));
    let ((byte0, byte2), (byte1, byte3)) = (even0.deinterleave(even1), odd0.deinterleave(odd1));
    [byte0, byte1, byte2, byte3]
}

type Profile<S> = [[<S as Simd>::i8s; COLUMNS]; CODES];
type Ends<S> = [<<S as Simd>::i8s as SimdBase<S>>::Mask; 2];

/// Advances a query by two words, and returns the best value in each. See `scalar::bound`.
#[inline(always)]
fn bound<S: Simd>(
    simd: S,
    model: &Model,
    query: &Query,
    profile: &Profile<S>,
    ends: Ends<S>,
    state: &mut [S::i8s],
) -> [S::i8s; 2] {
    let zero = S::i8s::splat(simd, ZERO);
    let opening = S::i8s::splat(simd, -model.offset() as i8);
    let decay = S::i8s::splat(simd, (-2 * model.gaps.extend) as i8);
    let decays = [decay, ends[0].select(zero, decay), decay, ends[1].select(zero, decay)];
    let (mut up_z, mut up_h10, mut diagonals) = ([zero; 4], [zero; 4], [zero; 4]);
    let mut best = [zero; 2];
    let quads = query.rows.as_chunks::<4>().0.iter().zip(state.as_chunks_mut::<6>().0);
    for (quad, (rows, state)) in quads.enumerate() {
        if 4 * quad == query.warm_rows {
            best = [zero; 2];
        }
        for (pair, [z, h01, h11]) in state.as_chunks_mut::<3>().0.iter_mut().enumerate() {
            let [s0, s1] = from_fn(|i| &profile[usize::from(rows[2 * pair + i]) % CODES]);
            let (mut left_z, mut left_h01, mut left_h11) = (*z, *h01, *h11);
            for block in 0..4 {
                let gap = left_z.max(up_z[block]);
                if pair == 1 {
                    best[block / 2] = best[block / 2].max(gap);
                }
                let g = gap.saturating_add(decays[block]);
                let m00 = diagonals[block].saturating_add(s0[2 * block]);
                let m10 = left_h01.saturating_add(s1[2 * block]);
                let m01 = up_h10[block].saturating_add(s0[2 * block + 1]);
                let m11 = m00.max(g).saturating_add(s1[2 * block + 1]);
                let early = g.max(m00.max(m10).saturating_add(opening));
                left_z = early.max(m01.max(m11).saturating_add(opening));
                diagonals[block] = left_h11;
                (left_h01, left_h11) = (m01.max(early), m11.max(left_z));
                (up_z[block], up_h10[block]) = (left_z, m10.max(early));
            }
            (*z, *h01, *h11) = (left_z, left_h01, left_h11);
        }
    }
    best
}

/// As [`bound`], for `scalar::exact`.
#[inline(always)]
fn exact<S: Simd>(
    simd: S,
    model: &Model,
    query: &Query,
    profile: &Profile<S>,
    ends: Ends<S>,
    state: &mut [S::i8s],
) -> [S::i8s; 2] {
    let zero = S::i8s::splat(simd, ZERO);
    let open = S::i8s::splat(simd, -model.gaps.first() as i8);
    let extend = S::i8s::splat(simd, -model.gaps.extend as i8);
    // No gap leaves the first of the two separators that end a target, which clears the second.
    let (mut opens, mut extends) = ([open; COLUMNS], [extend; COLUMNS]);
    for step in 0..2 {
        opens[4 * step + 2] = ends[step].select(zero, open);
        extends[4 * step + 2] = ends[step].select(zero, extend);
    }
    let (mut diagonals, mut f) = ([zero; COLUMNS], [zero; COLUMNS]);
    let mut best = [zero; 2];
    for (row, (&code, [left_h, left_e])) in query.rows.iter().zip(state.as_chunks_mut::<2>().0).enumerate() {
        if row == query.warm_rows {
            best = [zero; 2];
        }
        let scores = &profile[usize::from(code) % CODES];
        let (mut h, mut e) = (*left_h, *left_e);
        for column in 0..COLUMNS {
            let matched = std::mem::replace(&mut diagonals[column], h).saturating_add(scores[column]);
            let without_e = matched.max(f[column]);
            h = without_e.max(e);
            best[column / 4] = best[column / 4].max(without_e);
            let opened = h.saturating_add(opens[column]);
            e = e.saturating_add(extends[column]).max(opened);
            f[column] = f[column].saturating_add(extend).max(opened);
        }
        (*left_h, *left_e) = (h, e);
    }
    best
}
