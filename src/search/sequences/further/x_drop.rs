//! Grows an alignment with gaps both ways from one pair of residues, through the cells whose score
//! is within a given drop of the best so far (Zhang, Berman and Miller 1998).

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i16x32};
use fearless_simd_macros::simd;

use crate::hit::{Alignment, GAP, Span};
use crate::score::Scoring;
use crate::seq::alphabet::{CODES, SEPARATOR, letter};

/// A row is computed in strips of this many columns. A row of the matrix fills one vector too.
const LANES: usize = CODES;
/// Cells hold 16 bits: their distance from a base that follows the best score at most this far behind.
const HEADROOM: i16 = 8000;
/// Below every live cell, with room to subtract gap costs.
const DEAD: i16 = -2 * HEADROOM;

/// The steps of a path.
const PAIR: u8 = 0;
const FROM_ABOVE: u8 = 1;
const FROM_LEFT: u8 = 2;

/// The best alignment that BLAST finds through `anchor`. Its rows are empty unless `TRACE`.
pub fn extend<const TRACE: bool>(
    level: Level,
    scoring: &Scoring,
    pair: [&[u8]; 2],
    anchor: [usize; 2],
    drop: i32,
) -> Alignment {
    let drop = drop.max(scoring.gaps.first());
    let widest = drop.max(scoring.gaps.extend * LANES as i32);
    assert!(widest <= HEADROOM.into(), "every scoring that has E-values fits in 16 bits");
    let before = [0, 1].map(|side| pair[side][..=anchor[side]].iter().rev().copied());
    let after = [0, 1].map(|side| pair[side][anchor[side] + 1..].iter().copied());
    let left = dispatch!(level, simd => grow::<_, TRACE>(simd, scoring, before, drop as i16));
    let right = dispatch!(level, simd => grow::<_, TRACE>(simd, scoring, after, drop as i16));
    let span = |side: usize| {
        let range = anchor[side] + 1 - left.end[side]..anchor[side] + 1 + right.end[side];
        let mut letters = pair[side][range.clone()].iter().map(|&code| letter(code));
        let skips = [FROM_LEFT, FROM_ABOVE][side];
        let steps = left.steps.iter().chain(right.steps.iter().rev());
        let row = steps.filter_map(|&step| if step == skips { Some(GAP) } else { letters.next() }).collect();
        Span { range, frame: 0, row }
    };
    let mut alignment = Alignment { score: left.score + right.score, query: span(0), target: span(1) };
    if TRACE {
        trim_outer_gaps(&mut alignment);
        // The halves may also meet in one gap, which each has paid to open.
        alignment.score = alignment.path_score(scoring) as i32;
    }
    alignment
}

/// If one half is empty, the other may begin with a gap.
fn trim_outer_gaps(alignment: &mut Alignment) {
    let pairs = alignment.query.row.iter().zip(&alignment.target.row).map(|(&a, &b)| a != GAP && b != GAP);
    let start = pairs.clone().position(|is_pair| is_pair).unwrap_or(0);
    let end = pairs.clone().rposition(|is_pair| is_pair).map_or(0, |last| last + 1);
    for span in [&mut alignment.query, &mut alignment.target] {
        span.range.end -= span.row.drain(end..).filter(|&letter| letter != GAP).count();
        span.range.start += span.row.drain(..start).filter(|&letter| letter != GAP).count();
    }
}

#[derive(Debug, Default, PartialEq)]
struct Half {
    score: i32,
    /// The residues taken from the query and from the target.
    end: [usize; 2],
    /// From the far end back to the anchor.
    steps: Vec<u8>,
}

/// Some columns of the row above.
struct Strip<S: Simd> {
    scores: i16x32<S>,
    /// The gaps that come down.
    down: i16x32<S>,
    /// The places of the two bytes of each column's score in a row of the matrix.
    places: i16x32<S>,
}

/// A bit for each cell of a strip.
#[derive(Clone, Copy)]
struct Trace {
    is_pair: u32,
    is_from_above: u32,
    /// Whether the gaps that leave the cell were open already.
    continues_down: u32,
    continues_right: u32,
}

/// Goes row by row as BLAST does, so a cell is judged by the best score above it and to its left.
/// A gap from a dead cell stays dead, so the gaps along a row are found before cells are judged.
#[simd]
fn grow<S: Simd, const TRACE: bool>(
    simd: S,
    scoring: &Scoring,
    [query, target]: [impl Iterator<Item = u8>; 2],
    drop: i16,
) -> Half {
    let (open, extend) = (scoring.gaps.first() as i16, scoring.gaps.extend as i16);
    let (dead, ramp) = (i16x32::splat(simd, DEAD), i16x32::from_fn(simd, |lane| lane as i16 * extend));
    // Row 0 and column 0 come before the first residues.
    let (rows, mut columns) = ([SEPARATOR].into_iter().chain(query), [SEPARATOR].into_iter().chain(target));
    let (mut strips, mut has_columns) = (Vec::<Strip<S>>::with_capacity(8), true);
    // The traces of all rows, and for each row the place there of its strip 0.
    let (mut traces, mut origins) = (Vec::new(), Vec::new());
    let (mut base, mut best, mut end) = (0, 0_i16, [0, 0]);
    let mut live = Range::<usize>::default();
    for (row, residue) in rows.enumerate() {
        let gains = i16x32::from_slice(simd, scoring.matrix.row(residue));
        origins.extend(TRACE.then(|| traces.len().wrapping_sub(live.start)));
        // The strip to the left: its scores in the row above, and the gap that leaves it.
        let (mut above, mut entering) = (dead, dead);
        let (mut number, mut next_live) = (live.start, Range::default());
        loop {
            if number == strips.len() {
                let mut codes = [i16::from(SEPARATOR); LANES];
                let count =
                    codes.iter_mut().zip(&mut columns).map(|(slot, code)| *slot = code.into()).count();
                has_columns = count == LANES;
                let places = i16x32::from_slice(simd, &codes) * 0x0202 + 0x0100;
                strips.push(Strip { scores: dead, down: dead, places });
            }
            let strip = &mut strips[number];
            let mut diagonal =
                above.slide::<31>(strip.scores).saturating_add(gains.swizzle_dyn(strip.places.to_bytes()));
            if row + number == 0 {
                diagonal = dead.shift_elements_right::<1>(0);
            }
            let gapless = diagonal.max(strip.down);
            let opened = running_max(gapless + (ramp - open));
            let right = (dead.slide::<31>(opened) + extend).max(entering) - ramp;
            let scores = gapless.max(right);
            let mut least = i16x32::splat(simd, best - drop);
            if gapless.simd_gt(best).any_true() {
                let bests = running_max(gapless).max(best);
                (least, best) = (bests - drop, bests[LANES - 1]);
                end = [row, number * LANES + gapless.simd_eq(best).to_bitmask().trailing_zeros() as usize];
            }
            let is_live = scores.simd_ge(least);
            (above, strip.scores) = (strip.scores, is_live.select(scores, dead));
            let (opening, down, right) = (strip.scores - open, strip.down - extend, right - extend);
            if TRACE {
                traces.push(Trace {
                    is_pair: scores.simd_eq(diagonal).to_bitmask() as u32,
                    is_from_above: scores.simd_eq(strip.down).to_bitmask() as u32,
                    continues_down: down.simd_ge(opening).to_bitmask() as u32,
                    continues_right: right.simd_ge(opening).to_bitmask() as u32,
                });
            }
            strip.down = down.max(opening);
            entering = i16x32::splat(simd, right.max(opening)[LANES - 1]);
            let lives = is_live.to_bitmask() as u32;
            if lives != 0 {
                // A live cell in the last lane leads into the next strip, in this row and the next.
                let first = if next_live.is_empty() { number } else { next_live.start };
                next_live = first..number + 1 + (lives >> (LANES - 1)) as usize;
            }
            number += 1;
            if number >= live.end.max(next_live.end) || number == strips.len() && !has_columns {
                break;
            }
        }
        if next_live.is_empty() {
            break;
        }
        live = next_live;
        if best > HEADROOM {
            for Strip { scores, down, .. } in &mut strips[live.start..] {
                (*scores, *down) =
                    (scores.saturating_sub(best).max(dead), down.saturating_sub(best).max(dead));
            }
            (base, best) = (base + i32::from(best), 0);
        }
    }
    let steps = if TRACE { trace_back(&traces, &origins, end) } else { Vec::new() };
    Half { score: base + i32::from(best), end, steps }
}

/// The highest value up to each lane.
#[inline(always)]
fn running_max<S: Simd>(mut values: i16x32<S>) -> i16x32<S> {
    values = values.max(values.shift_elements_right::<1>(i16::MIN));
    values = values.max(values.shift_elements_right::<2>(i16::MIN));
    values = values.max(values.shift_elements_right::<4>(i16::MIN));
    values = values.max(values.shift_elements_right::<8>(i16::MIN));
    values.max(values.shift_elements_right::<16>(i16::MIN))
}

fn trace_back(traces: &[Trace], origins: &[usize], [mut row, mut column]: [usize; 2]) -> Vec<u8> {
    let (mut steps, mut step) = (Vec::with_capacity(row + column), PAIR);
    while row + column > 0 {
        let trace = traces[origins[row].wrapping_add(column / LANES)];
        let has = |bits: u32| bits >> (column % LANES) & 1 != 0;
        step = match step {
            FROM_ABOVE if has(trace.continues_down) => FROM_ABOVE,
            FROM_LEFT if has(trace.continues_right) => FROM_LEFT,
            _ if has(trace.is_pair) => PAIR,
            _ if has(trace.is_from_above) => FROM_ABOVE,
            _ => FROM_LEFT,
        };
        steps.push(step);
        (row, column) = (row - usize::from(step != FROM_LEFT), column - usize::from(step != FROM_ABOVE));
    }
    steps
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::align::Aligner;
    use crate::align::testing::Case;
    use crate::engine::testing::{levels, seeded};

    /// The best score and its first place, from the whole matrix.
    fn reference(scoring: &Scoring, query: &[u8], target: &[u8], drop: i32) -> (i32, [usize; 2]) {
        const NONE: i32 = i32::MIN / 2;
        let (open, extend) = (scoring.gaps.first(), scoring.gaps.extend);
        let (mut cells, mut best) = (vec![(NONE, NONE); target.len() + 1], (0, [0, 0]));
        for i in 0..=query.len() {
            let (mut diagonal, mut right) = (if i == 0 { 0 } else { NONE }, NONE);
            for (j, (above, down)) in cells.iter_mut().enumerate() {
                let gain = if i.min(j) > 0 { scoring.matrix.score(query[i - 1], target[j - 1]) } else { 0 };
                let score = (std::mem::replace(&mut diagonal, *above) + gain).max(*down).max(right);
                if score > best.0 {
                    best = (score, [i, j]);
                }
                *above = if score < best.0 - drop { NONE } else { score };
                (*down, right) = ((*down - extend).max(*above - open), (right - extend).max(*above - open));
            }
        }
        best
    }

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn every_width_grows_as_the_reference_does(seed: u64, drop in 0..400) {
            let case = Case::new(seed, [1, 2], [400, 400]);
            let (scoring, drop) = (&case.scoring, drop + case.scoring.gaps.first());
            for (query, target) in case.pairs().chain([(&case.queries[0][..], &case.queries[0][..])]) {
                let grown = |level| {
                    let pair = [query, target].map(|codes| codes.iter().copied());
                    dispatch!(level, simd => grow::<_, true>(simd, scoring, pair, drop as i16))
                };
                let half = grown(levels()[0]);
                prop_assert_eq!((half.score, half.end), reference(scoring, query, target, drop));
                prop_assert!(levels().into_iter().all(|level| grown(level) == half));
            }
        }

        #[test]
        fn paths_reach_their_scores_and_a_wide_drop_finds_the_optimum(seed: u64, drop in 0..80) {
            let (case, level) = (Case::new(seed, [1, 2], [80, 80]), levels()[0]);
            for pair @ [query, target] in case.pairs().map(<[_; 2]>::from) {
                let anchor = [seed as usize % query.len(), (seed >> 32) as usize % target.len()];
                let narrow = extend::<true>(level, &case.scoring, pair, anchor, drop);
                prop_assert!(narrow.score >= extend::<false>(level, &case.scoring, pair, anchor, drop).score);
                prop_assert_eq!(narrow.query.residues(), narrow.query.range.len());
                let best = Aligner::new(level, &case.scoring, query).realign(target, 0);
                let anchor = [best.query.range.start, best.target.range.start];
                prop_assert_eq!(extend::<true>(level, &case.scoring, pair, anchor, HEADROOM.into()).score, best.score);
            }
        }
    }
}
