//! HMMER's random numbers, and its way of choosing with them.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u32x16};

use super::super::lanes::{Floats, Lanes};

/// Rounding cannot move the border between two choices by this share of their total.
const DOUBT: f32 = 2e-6;
/// The rows of a [`Window`].
pub const ROWS: usize = 16;

/// The factors and the terms that take the generator on by `n - ROWS` draws, for each `n`.
const LEAPS: [[u32; 2 * ROWS + 1]; 2] = {
    let (mut factors, mut terms, mut n) = ([1_u32; 2 * ROWS + 1], [0_u32; 2 * ROWS + 1], ROWS);
    while n < 2 * ROWS {
        factors[n + 1] = factors[n].wrapping_mul(69_069);
        terms[n + 1] = terms[n].wrapping_mul(69_069).wrapping_add(1);
        n += 1;
    }
    [factors, terms]
};

/// For each of some rows, from the last one back: the draws that surely make a walk go straight on.
pub struct Window {
    least: Lanes<u32, 16>,
    count: Lanes<u32, 16>,
}

impl Window {
    /// Each row has the weights of the choices before going on, of going on, and of those after.
    #[inline(always)]
    pub fn new<S: Simd>(simd: S, [before, onward, after]: &[Floats; 3]) -> Self {
        let (before, through) = (before.load(simd), before.load(simd) + onward.load(simd));
        let share = (through + after.load(simd)).recip();
        let (above, below) = (before * share + DOUBT, through * share - DOUBT);
        // Where all weights are 0 the borders are NaN, and no draw lies between them.
        let is_open = below.simd_gt(above);
        let mut draws = [Lanes([0; 16]); 2];
        for (draws, share) in draws.iter_mut().zip([above, below - above]) {
            let half: i32x16<S> = (is_open.select(share, f32x16::splat(simd, 0.0)) * 2_f32.powi(31)).to_int();
            (half.bitcast::<u32x16<S>>() << 1).store_array(&mut draws.0);
        }
        Self { least: draws[0], count: draws[1] }
    }
}

/// Knuth's linear congruential generator, seeded through Jenkins's mix.
pub struct Random(u32);

impl Random {
    pub fn new(seed: u32) -> Self {
        let mut words = [seed, 87_654_321, 12_345_678];
        for (turn, shift) in [13, 8, 13, 12, 16, 5, 3, 10, 15].into_iter().enumerate() {
            let (next, last) = (words[(turn + 1) % 3], words[(turn + 2) % 3]);
            let shifted = if turn % 3 == 1 { last << shift } else { last >> shift };
            words[turn % 3] = words[turn % 3].wrapping_sub(next).wrapping_sub(last) ^ shifted;
        }
        Self(if words[2] == 0 { 42 } else { words[2] })
    }

    #[inline(always)]
    fn skip(&mut self, draws: usize) {
        self.0 = self.0.wrapping_mul(LEAPS[0][ROWS + draws]).wrapping_add(LEAPS[1][ROWS + draws]);
    }

    /// From 0 up to 1.
    #[inline(always)]
    pub fn draw(&mut self) -> f64 {
        self.skip(1);
        f64::from(self.0) / 2_f64.powi(32)
    }

    /// Makes the draws for as many rows as surely go on, from row `first` of `window`. Returns
    /// their number, or `None` if all the rest do.
    #[inline(always)]
    pub fn go_on<S: Simd>(&mut self, simd: S, window: &Window, first: usize) -> Option<usize> {
        let factors = u32x16::from_slice(simd, &LEAPS[0][ROWS + 1 - first..][..ROWS]);
        let terms = u32x16::from_slice(simd, &LEAPS[1][ROWS + 1 - first..][..ROWS]);
        let excess = factors * self.0 + (terms - u32x16::load_array_ref(simd, &window.least.0));
        let stops =
            excess.simd_ge(u32x16::load_array_ref(simd, &window.count.0)).to_bitmask() as u16 >> first;
        // With a branch here, the next window need not wait for this one.
        if stops == 0 {
            self.skip(ROWS - first);
            return None;
        }
        let rows = stops.trailing_zeros() as usize;
        self.skip(rows);
        Some(rows)
    }

    /// Picks an index in proportion to `weights`.
    #[inline(always)]
    pub fn choose<const N: usize>(&mut self, weights: [f32; N]) -> usize {
        let draw = self.draw();
        let total = weights[1..].iter().fold(weights[0], |sum, weight| sum + weight);
        let (mut rest, doubt) = (total * draw as f32, total * DOUBT);
        for (index, weight) in weights[..N - 1].iter().enumerate() {
            rest -= weight;
            if rest <= doubt {
                return if rest < -doubt && doubt > 0.0 { index } else { choose_exactly(draw, weights) };
            }
        }
        N - 1
    }
}

/// HMMER's arithmetic: shares of a compensated sum in `f32`, and then shares of their sum in `f64`.
#[cold]
fn choose_exactly<const N: usize>(draw: f64, weights: [f32; N]) -> usize {
    let (total, _) = weights.iter().fold((0.0_f32, 0.0), |(sum, lost), weight| {
        let term = weight - lost;
        (sum + term, (sum + term - sum) - term)
    });
    let shares = weights.map(|weight| f64::from(if total == 0.0 { 1.0 / N as f32 } else { weight / total }));
    let total: f64 = shares.iter().sum();
    (1..N).take_while(|&count| draw >= shares[..count].iter().sum::<f64>() / total).count()
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;
    use crate::engine::testing::levels;

    #[test]
    fn the_short_cuts_make_hmmers_choices() {
        let weights = &mut fastrand::Rng::with_seed(1);
        for (seed, level) in (0..2000).zip(levels().into_iter().cycle()) {
            let rows = [0.1, 1.0, 0.05].map(|most| Floats::from_fn(|_| most * weights.f32()));
            let (mut fast, mut plain, first) = (Random::new(seed), Random::new(seed), seed as usize % ROWS);
            let row = |row: usize| rows.each_ref().map(|weights| weights.0[row]);
            let sure = dispatch!(level, simd => fast.go_on(simd, &Window::new(simd, &rows), first));
            let stop = sure.map_or(ROWS, |rows| first + rows);
            assert!((first..stop).all(|at| choose_exactly(plain.draw(), row(at)) == 1));
            assert_eq!(fast.choose(row(stop % ROWS)), choose_exactly(plain.draw(), row(stop % ROWS)));
            assert_eq!(fast.0, plain.0);
        }
    }
}
