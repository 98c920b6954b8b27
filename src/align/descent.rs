//! The gaps that come down a striped column from one lane into later ones: a prefix scan.

use fearless_simd::prelude::*;

use super::cell::Cell;

/// What is left of gaps after a `loss`. Under the floor it may be anything.
#[inline(always)]
pub fn decayed<S: Simd, T: Cell>(gap: T::Native<S>, loss: T::Native<S>) -> T::Native<S> {
    if T::MIN == 0 { gap.saturating_sub(loss) } else { gap - loss }
}

/// The next column waits for the scan, so each of its rounds takes four values at once.
pub struct Descent<S: Simd, T: Cell> {
    /// What a gap loses in 1, 4 and 16 lanes, and in one, two and three times as many.
    least: [i32; 3],
    losses: [[T::Native<S>; 3]; 3],
}

impl<S: Simd, T: Cell> Descent<S, T> {
    /// A gap loses so much `in_a_lane`.
    #[inline(always)]
    pub fn new(simd: S, in_a_lane: i64) -> Self {
        let loss = |lanes: usize| (lanes as i64 * in_a_lane).min(T::MAX.into()) as i32;
        let mut losses = [[T::Native::<S>::splat(simd, T::of(0)); 3]; 3];
        for (vector, lanes) in losses.as_flattened_mut().iter_mut().zip([1, 2, 3, 4, 8, 12, 16, 32, 48]) {
            *vector = T::Native::<S>::splat(simd, T::of(loss(lanes)));
        }
        Self { least: [1, 4, 16].map(loss), losses }
    }

    /// F above each lane, from the lanes' `own` in their last rows, and that above the `first`.
    /// None is more than `highest` over the floor.
    #[inline(always)]
    pub fn above_lanes(&self, own: T::Native<S>, first: T, highest: i32) -> T::Native<S> {
        let mut gaps = own.shift_elements_right::<1>(first);
        // Between unrelated sequences few gaps outlast a lane, and none outlasts many.
        if T::MIN == 0 || gaps.simd_gt(self.losses[0][0]).any_true() {
            gaps = self.round::<0, 2, 3, 4>(gaps, own, first, highest);
            gaps = self.round::<1, 4, 8, 12>(gaps, gaps, T::of(0), highest);
            gaps = self.round::<2, 16, 32, 48>(gaps, gaps, T::of(0), highest);
        }
        gaps
    }

    /// F in the last row of the column.
    #[inline(always)]
    pub fn at_the_bottom(&self, own: T::Native<S>, above_lanes: T::Native<S>) -> i32 {
        own.max(decayed::<S, T>(above_lanes, self.losses[0][0]))[T::Native::<S>::LEN - 1].into()
    }

    /// Raises `gaps` by those of `source` that are `A`, `B` and `C` lanes higher up.
    #[inline(always)]
    fn round<const ROUND: usize, const A: usize, const B: usize, const C: usize>(
        &self,
        gaps: T::Native<S>,
        source: T::Native<S>,
        padding: T,
        highest: i32,
    ) -> T::Native<S> {
        let (lanes, [a, b, c]) = (T::Native::<S>::LEN, self.losses[ROUND]);
        if A >= lanes || self.least[ROUND] >= highest {
            return gaps;
        }
        let near = gaps.max(decayed::<S, T>(source.shift_elements_right::<A>(padding), a));
        if B >= lanes {
            return near;
        }
        let b = decayed::<S, T>(source.shift_elements_right::<B>(padding), b);
        near.max(b.max(decayed::<S, T>(source.shift_elements_right::<C>(padding), c)))
    }
}
