//! The Backward algorithm: Forward's recurrence, transposed.
//!
//! A row keeps each match state without the paths that end the domain or leave its block by a
//! delete. Both are known only once the row is done, so the row above adds them as it reads.

use bytemuck::Zeroable;
use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::super::lanes::{Floats, Scratch};
use super::forward::{Cell, Flanks, Mode, RESCALE_OVER, Tables, multiply};
use super::steps::Step;
use crate::seq::alphabet::SEPARATOR;

/// Past this, Forward's scales no longer suit: it has lost paths that Backward finds likely.
const OUTGROWN: f32 = 1e16;

/// Returns each sequence's flanks for rows 0 to the last. Unless `matrix` is empty, this multiplies
/// Forward's odds of the first sequence in it by Backward's. That leaves each row's posterior
/// probabilities, up to [`row_factors`].
#[simd]
pub fn run<S: Simd, const N: usize>(
    simd: S,
    tables: &Tables,
    sequences: [&[u8]; N],
    modes: [Mode; N],
    forward: [&[Flanks]; N],
    matrix: &mut [[Floats; 2]],
) -> [Vec<Flanks>; N] {
    let mut row = Scratch::new([[Floats::zeroed(); 2]; N]);
    let row = row.of_length(tables.steps.len());
    let mut kept_rows = matrix.chunks_exact_mut(row.len()).rev();
    let (mut carry, mut has_own_scales) = ([f32x16::splat(simd, 0.0); N], [false; N]);
    let mut below: [_; N] = std::array::from_fn(|n| {
        let last = Flanks { c: modes[n].leave, e: modes[n].leave * modes[n].finish, ..Flanks::default() };
        last.divided(forward[n][sequences[n].len()].scale)
    });
    let mut flanks: [_; N] = std::array::from_fn(|n| vec![below[n]; sequences[n].len() + 1]);
    for done in 1..1 + sequences.iter().fold(0, |longest, sequence| sequence.len().max(longest)) {
        let (mut emissions, mut end) = ([&[][..]; N], [0.0; N]);
        for n in 0..N {
            let code = sequences[n].get(sequences[n].len().wrapping_sub(done));
            (emissions[n], end[n]) = (tables.emissions(code.copied().unwrap_or(SEPARATOR)), below[n].e);
        }
        let (delete, begin) = match kept_rows.next() {
            Some(kept) => row_above::<S, N, true>(simd, &tables.steps, emissions, end, carry, row, kept),
            None => row_above::<S, N, false>(simd, &tables.steps, emissions, end, carry, row, &mut []),
        };
        for n in 0..N {
            let ([one, two, four, eight], delete) = (&tables.spans_back, delete[n]);
            let delete = delete.shift_elements_left::<1>(0.0).mul_add_precise(one.load(simd), delete);
            let delete = delete.shift_elements_left::<2>(0.0).mul_add_precise(two.load(simd), delete);
            let delete = delete.shift_elements_left::<4>(0.0).mul_add_precise(four.load(simd), delete);
            let delete = delete.shift_elements_left::<8>(0.0).mul_add_precise(eight.load(simd), delete);
            carry[n] = delete.shift_elements_left::<1>(0.0);
        }
        for n in 0..N {
            let Some(i) = sequences[n].len().checked_sub(done) else { continue };
            let b = begin[n].reduce_sum();
            below[n] = below[n].above(b, modes[n]);
            has_own_scales[n] |= b > OUTGROWN;
            let scale = if !has_own_scales[n] {
                forward[n][i].scale
            } else if b > RESCALE_OVER {
                b
            } else {
                1.0
            };
            if scale > 1.0 && i > 0 {
                below[n] = below[n].divided(scale);
                multiply(simd, row, n, scale.recip());
                carry[n] *= scale.recip();
            }
            flanks[n][i] = below[n];
        }
    }
    flanks
}

impl Flanks {
    /// The row above, in which domains begin with odds `b`.
    #[inline(always)]
    fn above(self, b: f32, mode: Mode) -> Self {
        let (n, j) = (b * mode.leave + self.n * mode.stay, b * mode.leave + self.j * mode.stay);
        let c = self.c * mode.stay;
        Self { n, b, e: c * mode.finish + j * mode.repeat, j, c, scale: 1.0 }
    }
}

/// Returns the delete state that opens each block, and each block's odds of beginning a domain.
#[inline(always)]
fn row_above<S: Simd, const N: usize, const KEEPS: bool>(
    simd: S,
    steps: &[Step<Floats>],
    emissions: [&[Floats]; N],
    end: [f32; N],
    carry: [f32x16<S>; N],
    row: &mut [Cell<N>],
    kept: &mut [[Floats; 2]],
) -> ([f32x16<S>; N], [f32x16<S>; N]) {
    let zero = [f32x16::splat(simd, 0.0); N];
    let (mut diagonal, mut delete, mut begin) = (zero, zero, zero);
    for n in 0..N {
        let first = steps[0].exit.load(simd).mul_add_precise(end[n], row[0][n][0].load(simd));
        let first = carry[n].mul_add_precise(steps[0].carried_back.load(simd), first);
        diagonal[n] = (first * emissions[n][0].load(simd)).shift_elements_left::<1>(0.0);
    }
    for (place, (step, cell)) in steps.iter().zip(row).enumerate().rev() {
        let step = step.load(simd);
        for (n, [partial, insert]) in cell.iter_mut().enumerate() {
            let matched = step.exit.mul_add_precise(end[n], partial.load(simd));
            let matched = carry[n].mul_add_precise(step.carried_back, matched);
            let inserted = insert.load(simd);
            if KEEPS && n == 0 {
                let [forward_match, forward_insert] = &mut kept[place];
                forward_match.store(forward_match.load(simd) * matched);
                forward_insert.store(forward_insert.load(simd) * inserted);
            }
            let undeleted = diagonal[n].mul_add_precise(step.match_match, inserted * step.match_insert);
            partial.store(delete[n].mul_add_precise(step.match_delete, undeleted));
            insert.store(inserted.mul_add_precise(step.insert_insert, diagonal[n]));
            delete[n] = delete[n].mul_add_precise(step.delete_delete, diagonal[n] * step.delete_match);
            diagonal[n] = matched * emissions[n][place].load(simd);
            begin[n] = diagonal[n].mul_add_precise(step.entry, begin[n]);
        }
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
