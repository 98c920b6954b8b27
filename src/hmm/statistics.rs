//! The null model, and the P-values of scores.

use std::f64::consts::LN_2;
use std::sync::LazyLock;

/// MSV scores count thirds of a bit, and Viterbi scores 500ths.
pub const BYTES_PER_NAT: f32 = (3.0 / LN_2) as f32;
pub const WORDS_PER_NAT: f32 = (500.0 / LN_2) as f32;

/// The correctly rounded logarithm, as glibc gives HMMER in all but rare cases.
pub fn ln(x: f32) -> f32 {
    libm::log(x.into()) as f32
}

/// A score in nats as a whole number of units, with halves rounded away from zero.
#[inline(always)]
pub fn quantize(nats: f32, units_per_nat: f32) -> i16 {
    let units = nats * units_per_nat;
    // `f32::round` is a library call on x86-64's baseline, which keeps loops from being vectorised.
    truncate(units + 0.499_999_97_f32.copysign(units)) as i16
}

/// The whole part of `x`, within the range of an `i16`. Loops with an `as` cast are not vectorised.
#[inline(always)]
pub fn truncate(x: f32) -> i32 {
    let x = if x > -32_768.0 { x } else { -32_768.0 };
    // SAFETY: the value is in range, and not NaN.
    unsafe { if x < 32_767.0 { x } else { 32_767.0 }.to_int_unchecked() }
}

/// The bit score of `nats` against a null model's score.
#[inline]
pub fn bits(nats: f32, null: f32) -> f32 {
    (f64::from(nats - null) / LN_2) as f32
}

/// The place and slope of a distribution of bit scores.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tail {
    pub location: f32,
    pub lambda: f32,
}

impl Tail {
    fn excess(self, bits: f32) -> f64 {
        f64::from(self.lambda) * (f64::from(bits) - f64::from(self.location))
    }

    /// The least score whose P-value is at most `limit`, so that filters need no exponentials.
    pub fn gumbel_bits(self, limit: f64) -> f32 {
        self.least_bits(limit, -libm::log1p(-limit))
    }

    /// The same for an exponential tail.
    pub fn exponential_bits(self, limit: f64) -> f32 {
        self.least_bits(limit, limit)
    }

    /// `mass` is the exponential of minus the border's excess.
    fn least_bits(self, limit: f64, mass: f64) -> f32 {
        if limit >= 1.0 {
            return f32::NEG_INFINITY;
        }
        // P-values underflow, so even a limit of 0 can be met.
        let excess = -libm::log(mass.max(0_f64.next_up()));
        let border = f64::from(self.location) + excess / f64::from(self.lambda);
        if f64::from(border as f32) < border { (border as f32).next_up() } else { border as f32 }
    }

    pub fn exponential_ln_p(self, bits: f32) -> f64 {
        -self.excess(bits).max(0.0)
    }

    pub fn exponential_p(self, bits: f32) -> f64 {
        // HMMER runs with subnormal numbers flushed to 0.
        Some(libm::exp(self.exponential_ln_p(bits))).filter(|p| !p.is_subnormal()).unwrap_or(0.0)
    }
}

/// How a profile scores on random sequences: its STATS lines.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Calibration {
    pub msv: Tail,
    pub viterbi: Tail,
    pub forward: Tail,
}

impl Calibration {
    pub(super) fn is_sound(&self) -> bool {
        let is_sound = |tail: &Tail| tail.location.abs() < 1000.0 && (0.01..100.0).contains(&tail.lambda);
        [self.msv, self.viterbi, self.forward].iter().all(is_sound)
    }
}

/// The scores that depend on a target's length alone.
#[derive(Clone, Copy)]
pub struct LengthScores {
    /// The null model's score in nats.
    pub null: f32,
    /// The scores of leaving a flanking state (N, J or C), in MSV's and in Viterbi's units.
    pub leave_byte: i16,
    pub leave_word: i16,
}

impl LengthScores {
    #[inline]
    pub fn of(length: usize) -> Self {
        static COMMON: LazyLock<Vec<LengthScores>> =
            LazyLock::new(|| (0..4096).map(LengthScores::new).collect());
        COMMON.get(length).copied().unwrap_or_else(|| Self::new(length))
    }

    fn new(length: usize) -> Self {
        let stay = f64::from(null_stay(length));
        let leave = ln(3.0 / (length + 3) as f32);
        Self {
            null: (length as f64 * libm::log(stay) + libm::log(1.0 - stay)) as f32,
            leave_byte: quantize(leave, BYTES_PER_NAT),
            leave_word: quantize(leave, WORDS_PER_NAT),
        }
    }
}

/// The probability that the null model goes on, set so that it expects `length` residues.
pub fn null_stay(length: usize) -> f32 {
    (length as f32 / (length + 1) as f32).clamp(0.5, 1.0_f32.next_down())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn least_bits_is_the_border() {
        let tail = Tail { location: -9.25, lambda: 0.71 };
        for limit in [0.9, 0.02, 1e-3, 1e-30] {
            let (border, gumbel_p) =
                (tail.gumbel_bits(limit), |bits| -(-(-tail.excess(bits)).exp()).exp_m1());
            assert!(gumbel_p(border) <= limit && gumbel_p(border.next_down()) > limit);
            let border = tail.exponential_bits(limit);
            assert!(tail.exponential_p(border) <= limit && tail.exponential_p(border.next_down()) > limit);
        }
    }

    #[test]
    fn quantize_rounds_as_the_standard_library_does() {
        for half in (-70_001..70_001).step_by(2).map(|n| n as f32 / 2.0) {
            for x in [half.next_down(), half, half.next_up()] {
                assert_eq!(quantize(x, 1.0), x.round() as i16, "{x}");
            }
        }
    }
}
