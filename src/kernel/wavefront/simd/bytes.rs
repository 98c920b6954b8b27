//! Two ways to compute in bytes, of which each processor takes the faster.
//!
//! Saturating additions need the fewest operations. Zero is the lowest byte, so adding a score also
//! floors at zero. Separators take away only 128, so a value above that leaks into the next target.
//!
//! But with 64 lanes, Intel's cores run them and the maxima on one port, and wrapping ones on two.
//! Those need room on both sides of the values: a value near the top is seen before any can wrap around.

use fearless_simd::Level;
use fearless_simd::prelude::*;

use super::{LIMIT, width};
use crate::kernel::wavefront::{HOT, Model};

/// With less room, too many pairs would be left without a score.
const LOWEST_CEILING: i32 = 160;

#[derive(Clone, Copy)]
pub struct Scale {
    /// The room under zero. With none, additions saturate.
    depth: i32,
    /// The score of a separator.
    pub separator: i32,
    /// The lowest score that may have overflowed.
    pub ceiling: i32,
}

impl Scale {
    pub const SATURATING: Self = Self { depth: 0, separator: i8::MIN as i32, ceiling: LIMIT };

    /// `None` if the scores are too large to leave room.
    pub fn wrapping(model: &Model) -> Option<Self> {
        let residues = 1..usize::from(HOT);
        let scores = || model.matrix[residues.clone()].iter().flat_map(|row| &row[residues.clone()]);
        // No alignment gains from a separator that is as dear as a gap.
        let separator = scores().copied().fold(-model.gaps.first(), i32::min);
        let depth = (model.gaps.first() - separator).max(1);
        // A block of the bound adds two scores in a row.
        let ceiling = LIMIT + 1 - depth - 2 * scores().copied().fold(1, i32::max);
        (ceiling >= LOWEST_CEILING).then_some(Self { depth, separator, ceiling })
    }

    pub fn fastest(level: Level, model: &Model) -> Self {
        // Only AMD has SSE4a.
        let is_intel = cfg_select! {
            target_arch = "x86_64" => { !is_x86_feature_detected!("sse4a") }
            _ => { false }
        };
        (is_intel && width(level) == 64).then(|| Self::wrapping(model)).flatten().unwrap_or(Self::SATURATING)
    }

    pub fn wraps(self) -> bool {
        self.depth > 0
    }

    pub fn byte(self, value: i32) -> i8 {
        (value + self.depth + i32::from(i8::MIN)) as i8
    }

    pub fn value(self, byte: i8) -> i32 {
        i32::from(byte) - i32::from(self.byte(0))
    }
}

/// The arithmetic for two words of each slice.
#[derive(Clone, Copy)]
pub struct Arithmetic<S: Simd, const WRAPS: bool> {
    pub simd: S,
    pub zero: S::i8s,
    /// The lanes in which each word ends a target.
    pub ends: [<S::i8s as SimdBase<S>>::Mask; 2],
}

impl<S: Simd, const WRAPS: bool> Arithmetic<S, WRAPS> {
    /// What is added to pay `cost`.
    #[inline(always)]
    pub fn toll(self, cost: i32) -> S::i8s {
        S::i8s::splat(self.simd, -cost as i8)
    }

    /// A sum under zero is some value that is not above it.
    #[inline(always)]
    pub fn add(self, value: S::i8s, score: S::i8s) -> S::i8s {
        if WRAPS { value + score } else { value.saturating_add(score) }
    }

    /// Raises a sum to zero.
    #[inline(always)]
    pub fn floor(self, sum: S::i8s) -> S::i8s {
        if WRAPS { sum.max(self.zero) } else { sum }
    }

    /// The toll of a gap in the last two columns of a word. Where sums saturate, this ends a target.
    #[inline(always)]
    pub fn last_toll(self, word: usize, cost: i32) -> S::i8s {
        if WRAPS { self.toll(cost) } else { self.ends[word].select(self.zero, self.toll(cost)) }
    }

    /// What the last column of a word hands to the next. Where sums wrap, this ends a target.
    #[inline(always)]
    pub fn hand_on(self, word: usize, value: S::i8s) -> S::i8s {
        if WRAPS { self.ends[word].select(self.zero, value) } else { value }
    }

    /// Zero, where `values` are under `least`.
    #[inline(always)]
    pub fn only_from(self, least: i8, values: S::i8s) -> S::i8s {
        values.simd_lt(least).select(self.zero, values)
    }
}
