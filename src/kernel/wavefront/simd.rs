//! Both recurrences in saturating 8-bit lanes, one slice a lane.
//!
//! Zero is stored as -128, so that adding a score also floors at zero. A value of 255 may have
//! saturated. Separators take away only 128, so a value above that leaks into the next target:
//! results are never below the scalar ones, and equal to them after any target that scores less.

use std::array::from_fn;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;

use super::scalar::Block;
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
    // One array for all queries, so that the cache fetches ahead from one to the next.
    let vectors = |query: &Query| match model.recurrence {
        Recurrence::Bound => query.rows.len() / 2 * 3,
        Recurrence::Exact => query.rows.len() * 2,
    };
    let mut states = vec![zero; group.queries.iter().map(vectors).sum()];
    let mut bests = vec![zero; group.queries.len()];
    let mut profile = [[zero; COLUMNS]; CODES];
    let mut ordinals = vec![0; lanes];
    let mut ended = [Vec::new(), Vec::new()];

    for steps in words.chunks_exact(2 * lanes) {
        let steps = [&steps[..lanes], &steps[lanes..]];
        let bytes = [transpose(simd, steps[0]), transpose(simd, steps[1])];
        let columns: [_; COLUMNS] = from_fn(|column| bytes[column / 4][column % 4]);
        for &(code, low, high) in &tables {
            for (scores, codes) in profile[code].iter_mut().zip(columns) {
                let index = (codes & 15).to_bytes();
                let (low, high) =
                    (low.swizzle_dyn_within_blocks(index), high.swizzle_dyn_within_blocks(index));
                *scores = (codes & 16).simd_eq(16).select(high, low);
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
        let mut rest = &mut states[..];
        for (number, (query, best)) in group.queries.iter().zip(&mut bests).enumerate() {
            let state;
            (state, rest) = rest.split_at_mut(vectors(query));
            let in_words = match model.recurrence {
                Recurrence::Bound => bound(simd, model, query, &profile, ends, state),
                Recurrence::Exact => exact(simd, model, query, &profile, ends, state),
            };
            for step in 0..2 {
                *best = restarts[step].select(zero, *best).max(in_words[step]);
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
    let decay = S::i8s::splat(simd, (-2 * model.gaps.extend) as i8);
    let mut front = Front::<S> {
        opening: S::i8s::splat(simd, -model.offset() as i8),
        decays: [decay, ends[0].select(zero, decay), decay, ends[1].select(zero, decay)],
        scores: [[&profile[0]; 2]; BLOCKS],
        blocks: [Block { z: zero, h01: zero, h10: zero, h11: zero }; BLOCKS],
        diagonals: [zero; BLOCKS],
        best: [zero; 2],
    };
    let (pairs, state) = (query.rows.as_chunks().0, state.as_chunks_mut().0);
    let mut start = 0;
    while start < pairs.len() {
        let end = if 2 * start < query.warm_rows { query.warm_rows / 2 } else { pairs.len() };
        front.best = [zero; 2];
        front.descend(profile, &pairs[start..end], &mut state[start..end]);
        start = end;
    }
    front.best
}

/// The blocks of 2 x 2 cells in a pair of rows.
const BLOCKS: usize = COLUMNS / 2;

/// The last block in each pair of columns. Each is one pair of rows behind the one to its left, so
/// none waits for another: a block's `z` comes seven dependent operations after its neighbours'.
struct Front<'a, S: Simd> {
    opening: S::i8s,
    decays: [S::i8s; BLOCKS],
    /// Those of each block's two rows.
    scores: [[&'a [S::i8s; COLUMNS]; 2]; BLOCKS],
    blocks: [Block<S::i8s>; BLOCKS],
    diagonals: [S::i8s; BLOCKS],
    best: [S::i8s; 2],
}

impl<'a, S: Simd> Front<'a, S> {
    /// Goes down an even number of `pairs` of rows. `sides` holds `z`, `h01` and `h11` of the
    /// blocks to their left, and is given those of the last blocks.
    #[inline(always)]
    fn descend(&mut self, profile: &'a Profile<S>, pairs: &[[u8; 2]], sides: &mut [[S::i8s; 3]]) {
        let (count, sides) = (pairs.len(), &mut sides[..pairs.len()]);
        let scores = |pair: usize| from_fn(|row| &profile[usize::from(pairs[pair][row]) % CODES]);
        self.step(0..1, 0, scores(0), sides[0]);
        self.step(0..2, 1, scores(1), sides[1]);
        // The first block may be through before the last has begun.
        let idle = (scores(0), sides[0]);
        if count < BLOCKS {
            self.step(1..3, 0, idle.0, idle.1);
            sides[0] = self.step(2..4, 1, idle.0, idle.1);
        } else {
            self.step(0..3, 0, scores(2), sides[2]);
            sides[0] = self.step(0..4, 1, scores(3), sides[3]);
            let mut pair = BLOCKS;
            while pair + 1 < count {
                sides[pair - 3] = self.step(0..4, 0, scores(pair), sides[pair]);
                sides[pair - 2] = self.step(0..4, 1, scores(pair + 1), sides[pair + 1]);
                pair += 2;
            }
            sides[count - 3] = self.step(1..4, 0, idle.0, idle.1);
            sides[count - 2] = self.step(2..4, 1, idle.0, idle.1);
        }
        sides[count - 1] = self.step(3..4, 0, idle.0, idle.1);
    }

    /// Moves the `active` blocks down, and returns the last block's side. The other arguments are
    /// for the first block: whether its pair of rows is an odd one, their scores, and what is to its left.
    #[inline(always)]
    fn step(
        &mut self,
        active: Range<usize>,
        parity: usize,
        scores: [&'a [S::i8s; COLUMNS]; 2],
        [z, h01, h11]: [S::i8s; 3],
    ) -> [S::i8s; 3] {
        self.scores = [scores, self.scores[0], self.scores[1], self.scores[2]];
        let lefts = [Block { z, h01, h10: z, h11 }, self.blocks[0], self.blocks[1], self.blocks[2]];
        for block in active.rev() {
            let (left, up, [s0, s1]) = (lefts[block], self.blocks[block], self.scores[block]);
            let gap = left.z.max(up.z);
            if (parity + block) % 2 == 1 {
                self.best[block / 2] = self.best[block / 2].max(gap);
            }
            let g = gap.saturating_add(self.decays[block]);
            let m00 = std::mem::replace(&mut self.diagonals[block], left.h11).saturating_add(s0[2 * block]);
            let m10 = left.h01.saturating_add(s1[2 * block]);
            let m01 = up.h10.saturating_add(s0[2 * block + 1]);
            let m11 = m00.max(g).saturating_add(s1[2 * block + 1]);
            let early = g.max(m00.max(m10).saturating_add(self.opening));
            let z = early.max(m01.max(m11).saturating_add(self.opening));
            self.blocks[block] = Block { z, h01: m01.max(early), h10: m10.max(early), h11: m11.max(z) };
        }
        let Block { z, h01, h11, .. } = self.blocks[BLOCKS - 1];
        [z, h01, h11]
    }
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
