//! A profile with the tables that each stage reads. Most are built when first needed, since a
//! small job takes few profiles past the first filter.

use std::ops::Deref;
use std::sync::OnceLock;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::plan7::steps::Weight;
use super::subnormals::without_subnormals;
use super::{bias, domains, plan7, ssv};
use crate::gpu::Residence;
use crate::hmm::statistics::{BYTES_PER_NAT, ln, quantize, truncate};
use crate::hmm::{Node, Profile, SYMBOLS};

pub struct Model<'a> {
    pub profile: &'a Profile,
    /// [`Profile::byte_table`], which is all that the first filter needs.
    pub(super) bytes: Vec<i8>,
    /// MSV's score for entering any state.
    pub(super) entry_byte: i16,
    best_byte: OnceLock<i8>,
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
        let states = profile.states() as f32;
        let bytes = without_subnormals(|| profile.byte_table());
        Self {
            profile,
            bytes,
            best_byte: OnceLock::new(),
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

    /// The highest of [`Model::bytes`], or 0.
    pub(super) fn best_byte(&self) -> i8 {
        *self.best_byte.get_or_init(|| self.bytes.iter().fold(0, |best, &byte| byte.max(best)))
    }

    /// The same whichever stage asks, with or without subnormal numbers.
    pub(super) fn nodes(&self) -> Vec<Node> {
        without_subnormals(|| self.profile.nodes())
    }

    /// The emission scores as odds.
    pub(super) fn odds(&self) -> &[f32] {
        self.odds.get_or_init(|| self.emissions(odds))
    }

    /// The emission scores in Viterbi's units.
    pub(super) fn words(&self) -> Vec<i16> {
        self.emissions(i16::of)
    }

    /// The emission scores after `convert`, by code and then by state.
    fn emissions<T: Copy + Default>(&self, convert: impl Fn(f32) -> T) -> Vec<T> {
        let scores = without_subnormals(|| self.profile.emission_table());
        dispatch!(Level::new(), simd => converted(simd, &scores, convert))
    }
}

#[simd]
fn converted<S: Simd, T: Copy + Default>(_simd: S, scores: &[f32], convert: impl Fn(f32) -> T) -> Vec<T> {
    let mut table = vec![T::default(); scores.len()];
    for (value, &score) in table.iter_mut().zip(scores) {
        *value = convert(score);
    }
    table
}

/// The exponential of a score of at most 88, by Cephes's polynomial. HMMER uses that one, and
/// sampled alignments repeat HMMER's only if the odds agree to the last bit.
#[inline(always)]
pub(super) fn odds(nats: f32) -> f32 {
    const LEAST: f32 = -87.0;
    const LN_2_IN_PARTS: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    const SERIES: [f32; 6] =
        [1.987_569_1e-4, 1.398_199_9e-3, 8.333_452e-3, 4.166_579_6e-2, 1.666_666_6e-1, 0.5];
    let x = nats.max(LEAST);
    let halfway = x * std::f32::consts::LOG2_E + 0.5;
    let exponent = truncate(halfway) - i32::from(truncate(halfway) as f32 > halfway);
    let rest = LN_2_IN_PARTS.iter().fold(x, |x, part| x - exponent as f32 * part);
    let series = SERIES[1..].iter().fold(SERIES[0], |sum, term| sum * rest + term);
    let odds = (series * (rest * rest) + rest + 1.0) * f32::from_bits(((exponent + 127) as u32) << 23);
    if nats > LEAST { odds } else { 0.0 }
}

/// The profiles that share a dispatch. Their tables stay on the device while this lives.
pub struct Models<'a> {
    profiles: &'a [Profile],
    models: Vec<Model<'a>>,
    pub(super) residence: Residence,
    pub(super) tilings: ssv::Tilings,
}

impl<'a> Models<'a> {
    pub fn new(profiles: &'a [Profile]) -> Self {
        let models = profiles.par_iter().map(Model::new).collect();
        Self { profiles, models, residence: Residence::default(), tilings: ssv::Tilings::default() }
    }
}

impl Drop for Models<'_> {
    fn drop(&mut self) {
        Profile::release(self.profiles);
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
