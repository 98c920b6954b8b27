//! The MSV filter: the best chain of gapless segments, in thirds of a bit.
//!
//! ```text
//! M(i, k) = max(M(i-1, k-1), B(i-1) + entry) + emission(k, residue i)
//! J(i)    = max(J(i-1), max over k of M(i, k) + EXIT)
//! B(i)    = max(BASE, J(i)) + leave
//! ```
//!
//! While J stays under `BASE` the chain has one segment, and the SSV score says it all.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i8x64};
use fearless_simd_macros::simd;

use super::super::lanes::{Bytes, Lanes, Scratch, stripe};
use super::super::{Model, ssv};
use super::Algorithm;
use super::steps::{Step, Steps, Weight};
use crate::hmm::SYMBOLS;
use crate::hmm::statistics::{BYTES_PER_NAT, LengthScores};

/// HMMER keeps scores in unsigned bytes, with 0 bits at this value.
const BASE: i16 = 190;
/// Half of the paths that end a segment go on to another: one bit.
pub const EXIT: i16 = -3;
/// The filters let flanking states emit for free, and take this many nats off for it at the end.
pub const FLANKS: f32 = 3.0;

/// Its raw score is that of the best match state. A GPU runs it as Viterbi without gaps.
pub struct Msv;

impl Algorithm for Msv {
    type Weight = i16;

    const NAME: &'static str = "MSV";
    const SUMS: bool = false;
    const START: i16 = BASE;
    const EXIT: i16 = EXIT;
    const CELLS_PER_COST: u64 = 25;
    const TOLERANCE: i32 = 0;

    fn cpu(level: Level, model: &Model, sequence: &[u8]) -> i32 {
        let tables = model.msv.get_or_init(|| Tables(stripe(&model.bytes, model.states(), i8::MIN)));
        let enter = Self::leave(sequence.len()) + model.entry_byte;
        let best = dispatch!(level, simd => best_match(simd, &tables.0, enter, overflow(model), sequence));
        Self::limit(best.into(), model, sequence.len())
    }

    /// As in HMMER, the score is at least that of an empty segment.
    fn limit(raw: i32, model: &Model, length: usize) -> i32 {
        raw.clamp((BASE + Self::leave(length) + model.entry_byte).into(), overflow(model).into())
    }

    fn nats(raw: i32, model: &Model, length: usize) -> f32 {
        if raw >= overflow(model).into() {
            return f32::INFINITY;
        }
        f32::from(raw as i16 + EXIT + Self::leave(length) - BASE) / BYTES_PER_NAT - FLANKS
    }

    fn leave(length: usize) -> i16 {
        LengthScores::of(length).leave_byte
    }

    fn steps(model: &Model, lanes: usize, depth: usize) -> Steps<i16> {
        let closed = Steps::new(&[], lanes, depth);
        let gapless = Step { entry: model.entry_byte, match_match: i16::ONE, ..closed.states[0] };
        Steps { states: vec![gapless; lanes * depth], ..closed }
    }

    fn emissions(model: &Model) -> Vec<i16> {
        model.bytes.iter().copied().map(i16::from).collect()
    }
}

pub struct Tables(Vec<Bytes>);

/// A match state that reaches this would overflow HMMER's bytes, and passes every filter.
fn overflow(model: &Model) -> i16 {
    255 - i16::from(model.best_byte())
}

/// The MSV score in nats, if the SSV score settles it.
pub fn from_ssv(model: &Model, length: usize, ssv: u8) -> Option<f32> {
    let best = BASE + Msv::leave(length) + model.entry_byte + i16::from(ssv);
    (ssv < ssv::CEILING && best + EXIT <= BASE).then(|| Msv::nats(best.into(), model, length))
}

/// Lanes hold HMMER's unsigned bytes less 128, so that one signed addition does a step.
#[simd]
fn best_match<S: Simd>(simd: S, emissions: &[Bytes], enter: i16, overflow: i16, sequence: &[u8]) -> i16 {
    let lane = |score: i16| (score.max(0) - 128) as i8;
    let depth = emissions.len() / SYMBOLS;
    let mut row = Scratch::new(Lanes([i8::MIN; 64]));
    let row = row.of_length(depth);
    let mut begin = i8x64::splat(simd, lane(BASE + enter));
    let mut raises_begin = i8x64::splat(simd, lane(BASE - EXIT));
    let (mut best, mut last) = (begin, i8x64::splat(simd, i8::MIN));
    for &code in sequence {
        let mut diagonal = last.shift_elements_right::<1>(i8::MIN);
        for (cell, emission) in row.iter_mut().zip(&emissions[usize::from(code) * depth..][..depth]) {
            last = diagonal.max(begin).saturating_add(emission.load(simd));
            diagonal = cell.load(simd);
            cell.store(last);
            best = best.max(last);
        }
        if best.simd_gt(raises_begin).any_true() {
            let best = i16::from(best.reduce_max()) + 128;
            if best >= overflow {
                return best;
            }
            begin = i8x64::splat(simd, lane(best + EXIT + enter));
            raises_begin = i8x64::splat(simd, lane(best));
        }
    }
    i16::from(best.reduce_max()) + 128
}
