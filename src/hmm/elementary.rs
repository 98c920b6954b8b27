//! Logarithms and exponentials of many numbers at once. A profile has some fifty for each state.
//!
//! They are worked out in `f64` by plain series without branches, which the compiler turns into
//! vector instructions. That gives the same bits on every machine, and the correctly rounded `f32`
//! for all but about one number in a hundred million.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

/// A whole number that is added to this one shows in the sum's low bits.
const SHIFTER: f64 = (3_u64 << 51) as f64;

/// Replaces each value with its logarithm.
pub fn ln_each(values: &mut [f32]) {
    dispatch!(Level::new(), simd => logarithms(simd, values));
}

/// Replaces each value, which must not be NaN, with its exponential.
pub fn exp_each(values: &mut [f32]) {
    dispatch!(Level::new(), simd => exponentials(simd, values));
}

/// `terms` begins with that of the highest power. Even and odd powers make two short chains.
#[inline(always)]
fn polynomial<const N: usize>(x: f64, terms: [f64; N]) -> f64 {
    let (mut odd, mut even) = (terms[0], terms[1]);
    for [next_odd, next_even] in terms[2..].as_chunks().0 {
        (odd, even) = (odd * (x * x) + next_odd, even * (x * x) + next_even);
    }
    odd * x + even
}

/// The logarithm of `value / divisor`.
#[inline(always)]
pub fn ln_ratio(value: f32, divisor: f32) -> f32 {
    const TERMS: [f64; 10] =
        [2. / 19., 2. / 17., 2. / 15., 2. / 13., 2. / 11., 2. / 9., 2. / 7., 2. / 5., 2. / 3., 2.];
    // x = mantissa * 2 ^ exponent, with the mantissa between the roots of 1/2 and 2.
    let x = f64::from(value) / f64::from(divisor);
    let exponent = (x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits())) as i64 >> 52;
    let mantissa = f64::from_bits(x.to_bits().wrapping_sub((exponent as u64) << 52));
    let exponent = f64::from_bits(SHIFTER.to_bits().wrapping_add_signed(exponent)) - SHIFTER;
    // ln(mantissa) = 2 artanh(s)
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let ln = (exponent * LN_2 + s * polynomial(s * s, TERMS)) as f32;
    let at_the_ends = if x == 0.0 { f32::NEG_INFINITY } else { value.abs() * f32::INFINITY };
    if (x > 0.0) & (x < f64::INFINITY) { ln } else { at_the_ends }
}

#[simd]
fn logarithms<S: Simd>(_simd: S, values: &mut [f32]) {
    for value in values {
        *value = ln_ratio(*value, 1.0);
    }
}

#[simd]
fn exponentials<S: Simd>(_simd: S, values: &mut [f32]) {
    const LN_2_IN_PARTS: [f64; 2] = [LN_2 as f32 as f64, -1.904_654_299_957_768e-9];
    const TAYLOR: [f64; 14] = {
        let (mut terms, mut power) = ([1.0; 14], 1);
        while power < 14 {
            terms[13 - power] = terms[14 - power] / power as f64;
            power += 1;
        }
        terms
    };
    for value in values {
        let x = f64::from(value.clamp(-200.0, 200.0));
        let shifted = x * LOG2_E + SHIFTER;
        let rest = x - (shifted - SHIFTER) * LN_2_IN_PARTS[0] - (shifted - SHIFTER) * LN_2_IN_PARTS[1];
        let power_of_two = f64::from_bits((shifted.to_bits() << 52).wrapping_add(1_f64.to_bits()));
        *value = (polynomial(rest, TAYLOR) * power_of_two) as f32;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::testing::levels;

    #[test]
    fn every_level_rounds_as_libm_does() {
        let in_files = (0..1_200_000).map(|digits| digits as f32 / -1e5);
        let nats: Vec<_> = in_files.chain([f32::NEG_INFINITY, -300.0, -100.0, 3.0, 88.0, 1e9]).collect();
        let odds: Vec<_> = nats.iter().map(|&x| libm::exp(x.into()) as f32).collect();
        for level in levels() {
            let mut values = nats.clone();
            dispatch!(level, simd => exponentials(simd, &mut values));
            assert!(values == odds);
            dispatch!(level, simd => logarithms(simd, &mut values));
            assert!(values.into_iter().eq(odds.iter().map(|&x| libm::log(x.into()) as f32)));
        }
        for divisor in [0.25, 0.0787945] {
            let expected = |x: f32| libm::log(f64::from(x) / f64::from(divisor)) as f32;
            assert!(odds.iter().all(|&x| ln_ratio(x, divisor) == expected(x)));
        }
    }
}
