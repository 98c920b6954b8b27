//! A profile with the tables that each stage reads. Most are built when first needed, since a
//! small job takes few profiles past the first filter.

use std::ops::Deref;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::{bias, domains, plan7, ssv};
use crate::gpu::Residence;
use crate::hmm::statistics::{BYTES_PER_NAT, ln, quantize};
use crate::hmm::{Profile, SYMBOLS};

pub struct Model<'a> {
    pub profile: &'a Profile,
    /// Emission scores in nats, by code and then by state.
    pub(super) scores: Vec<f32>,
    /// The same in MSV's units. `i8::MIN` stands for anything lower too.
    pub(super) bytes: Vec<i8>,
    /// MSV's score for entering any state.
    pub(super) entry_byte: i16,
    /// The highest of `bytes`, or 0.
    pub(super) best_byte: i8,
    odds: OnceLock<Vec<f32>>,
    pub(super) msv: OnceLock<plan7::msv::Tables>,
    pub(super) bias: OnceLock<bias::Odds>,
    pub(super) viterbi: OnceLock<plan7::viterbi::Tables>,
    pub(super) forward: OnceLock<plan7::forward::Tables>,
    pub(super) alignment: OnceLock<domains::AlignmentTables>,
    pub(super) sampling: OnceLock<domains::SamplingTables>,
}

impl<'a> Model<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        let scores = profile.emission_table();
        let states = profile.states() as f32;
        let byte = |&score| quantize(score, BYTES_PER_NAT).max(i8::MIN.into()) as i8;
        let bytes: Vec<_> = scores.iter().map(byte).collect();
        Self {
            profile,
            best_byte: bytes.iter().fold(0, |best, &byte| byte.max(best)),
            bytes,
            scores,
            entry_byte: quantize(ln(2.0 / (states * (states + 1.0))), BYTES_PER_NAT),
            odds: OnceLock::new(),
            msv: OnceLock::new(),
            bias: OnceLock::new(),
            viterbi: OnceLock::new(),
            forward: OnceLock::new(),
            alignment: OnceLock::new(),
            sampling: OnceLock::new(),
        }
    }

    pub fn states(&self) -> usize {
        self.profile.states()
    }

    /// One code's part of [`Model::bytes`].
    pub(super) fn byte_row(&self, code: usize) -> &[i8] {
        debug_assert!(code < SYMBOLS);
        &self.bytes[code * self.states()..][..self.states()]
    }

    /// The emission scores as odds.
    pub(super) fn odds(&self) -> &[f32] {
        self.odds.get_or_init(|| self.scores.iter().map(|&score| odds(score)).collect())
    }
}

/// The exponential of a score of at most 88, by Cephes's polynomial. HMMER uses that one, and
/// sampled alignments repeat HMMER's only if the odds agree to the last bit.
#[inline]
pub(super) fn odds(nats: f32) -> f32 {
    const LEAST: f32 = -87.0;
    const LN_2_IN_PARTS: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    const SERIES: [f32; 6] =
        [1.987_569_1e-4, 1.398_199_9e-3, 8.333_452e-3, 4.166_579_6e-2, 1.666_666_6e-1, 0.5];
    let x = nats.max(LEAST);
    let halfway = x * std::f32::consts::LOG2_E + 0.5;
    let exponent = halfway as i32 - i32::from(halfway as i32 as f32 > halfway);
    let rest = LN_2_IN_PARTS.iter().fold(x, |x, part| x - exponent as f32 * part);
    let series = SERIES[1..].iter().fold(SERIES[0], |sum, term| sum * rest + term);
    let odds = (series * (rest * rest) + rest + 1.0) * f32::from_bits(((exponent + 127) as u32) << 23);
    if nats > LEAST { odds } else { 0.0 }
}

/// The profiles that share a dispatch. Their tables stay on the device while this lives.
pub struct Models<'a> {
    models: Vec<Model<'a>>,
    pub(super) residence: Residence,
    pub(super) tilings: ssv::Tilings,
}

impl<'a> Models<'a> {
    pub fn new(profiles: &'a [Profile]) -> Self {
        let models = profiles.par_iter().map(Model::new).collect();
        Self { models, residence: Residence::default(), tilings: ssv::Tilings::default() }
    }
}

impl<'a> Deref for Models<'a> {
    type Target = [Model<'a>];

    fn deref(&self) -> &[Model<'a>] {
        &self.models
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn odds_are_exponentials() {
        for nats in (-8600..500).map(|n| n as f32 / 100.0) {
            assert!((f64::from(super::odds(nats)) / f64::from(nats).exp() - 1.0).abs() < 2e-7, "{nats}");
        }
        assert_eq!([0.0, f32::NEG_INFINITY].map(super::odds), [1.0, 0.0]);
    }
}
