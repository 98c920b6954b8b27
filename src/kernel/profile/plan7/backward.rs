//! The Backward algorithm: Forward's recurrence, transposed.
//!
//! A row keeps each match state without the paths that end the domain or leave its block by a
//! delete. Both are known only once the row is done, so the row above adds them as it reads.

use bytemuck::Zeroable;
use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::super::lanes::{Floats, Scratch};
use super::forward::{Flanks, Mode, RESCALE_OVER, Tables, multiply};

/// Past this, Forward's scales no longer suit: it has lost paths that Backward finds likely.
const OUTGROWN: f32 = 1e16;

/// Fills `flanks` for rows 0 to the last, and multiplies Forward's `matrix`, unless it is empty,
/// by Backward's. That leaves each row's posterior probabilities, up to [`row_factors`].
#[simd]
pub fn run<S: Simd>(
    simd: S,
    tables: &Tables,
    sequence: &[u8],
    mode: Mode,
    forward: &[Flanks],
    flanks: &mut Vec<Flanks>,
    matrix: &mut [[Floats; 2]],
) {
    let mut row = Scratch::new([Floats::zeroed(); 2]);
    let row = row.of_length(tables.steps.len());
    let mut kept_rows = matrix.chunks_exact_mut(row.len()).rev();
    let mut carry = f32x16::splat(simd, 0.0);
    let last = Flanks { c: mode.leave, e: mode.leave * mode.finish, ..Flanks::default() };
    let (mut below, mut has_own_scales) = (last.divided(forward[sequence.len()].scale), false);
    flanks.clear();
    flanks.resize(sequence.len() + 1, below);
    for (i, &code) in sequence.iter().enumerate().rev() {
        let (delete, begin) = match kept_rows.next() {
            Some(kept) => row_above::<S, true>(simd, tables, code, below.e, carry, row, kept),
            None => row_above::<S, false>(simd, tables, code, below.e, carry, row, &mut []),
        };
        let [one, two, four, eight] = &tables.spans_back;
        let delete = delete.shift_elements_left::<1>(0.0).mul_add_precise(one.load(simd), delete);
        let delete = delete.shift_elements_left::<2>(0.0).mul_add_precise(two.load(simd), delete);
        let delete = delete.shift_elements_left::<4>(0.0).mul_add_precise(four.load(simd), delete);
        let delete = delete.shift_elements_left::<8>(0.0).mul_add_precise(eight.load(simd), delete);
        carry = delete.shift_elements_left::<1>(0.0);

        let b = begin.reduce_sum();
        let (n, j) = (b * mode.leave + below.n * mode.stay, b * mode.leave + below.j * mode.stay);
        let c = below.c * mode.stay;
        below = Flanks { n, b, e: c * mode.finish + j * mode.repeat, j, c, scale: 1.0 };
        has_own_scales |= b > OUTGROWN;
        let scale = if !has_own_scales {
            forward[i].scale
        } else if b > RESCALE_OVER {
            b
        } else {
            1.0
        };
        if scale > 1.0 && i > 0 {
            below = below.divided(scale);
            multiply(simd, row, scale.recip());
            carry *= scale.recip();
        }
        flanks[i] = below;
    }
}

/// Returns the delete state that opens each block, and each block's odds of beginning a domain.
#[inline(always)]
fn row_above<S: Simd, const KEEPS: bool>(
    simd: S,
    tables: &Tables,
    code: u8,
    end: f32,
    carry: f32x16<S>,
    row: &mut [[Floats; 2]],
    kept: &mut [[Floats; 2]],
) -> (f32x16<S>, f32x16<S>) {
    let (steps, emissions, zero) = (&tables.steps[..], tables.emissions(code), f32x16::splat(simd, 0.0));
    let first = steps[0].exit.load(simd).mul_add_precise(end, row[0][0].load(simd));
    let first = carry.mul_add_precise(steps[0].carried_back.load(simd), first) * emissions[0].load(simd);
    let (mut diagonal, mut delete, mut begin) = (first.shift_elements_left::<1>(0.0), zero, zero);
    for (place, ((step, emission), [partial, insert])) in
        steps.iter().zip(emissions).zip(row).enumerate().rev()
    {
        let matched = step.exit.load(simd).mul_add_precise(end, partial.load(simd));
        let matched = carry.mul_add_precise(step.carried_back.load(simd), matched);
        let inserted = insert.load(simd);
        if KEEPS {
            let [forward_match, forward_insert] = &mut kept[place];
            forward_match.store(forward_match.load(simd) * matched);
            forward_insert.store(forward_insert.load(simd) * inserted);
        }
        let undeleted =
            diagonal.mul_add_precise(step.match_match.load(simd), inserted * step.match_insert.load(simd));
        partial.store(delete.mul_add_precise(step.match_delete.load(simd), undeleted));
        insert.store(inserted.mul_add_precise(step.insert_insert.load(simd), diagonal));
        delete =
            delete.mul_add_precise(step.delete_delete.load(simd), diagonal * step.delete_match.load(simd));
        diagonal = matched * emission.load(simd);
        begin = diagonal.mul_add_precise(step.entry.load(simd), begin);
    }
    (delete, begin)
}

/// For rows 0 to the last, what turns a product of Forward's odds before that row's rescaling and
/// Backward's into a probability.
pub fn row_factors(forward: &[Flanks], backward: &[Flanks]) -> impl Iterator<Item = f32> {
    forward.iter().zip(backward).scan(backward[0].n.recip(), |factor, (forward, backward)| {
        let this_row = *factor;
        if forward.scale != backward.scale {
            *factor *= forward.scale / backward.scale;
        }
        Some(this_row)
    })
}
