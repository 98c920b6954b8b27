//! The SSV filter: the best single gapless segment of each pair, in thirds of a bit.
//!
//! ```text
//! H(i, k) = max(0, H(i-1, k-1) + emission(k, residue i))
//! ```
//!
//! It keeps every pair that could pass the MSV filter: those whose one segment is enough, and
//! those whose segment is good enough to be chained to another.

mod gpu;
mod simd;
#[cfg(test)]
mod tests;
mod tiling;

use std::f32::consts::LN_2;
use std::ops::Range;

use fearless_simd::Level;

pub(super) use tiling::Tilings;

use super::plan7::msv;
use super::{Model, Models, Pair};
use crate::db::Chunk;
use crate::engine::{Cost, Kernel, Sample, split_range};
use crate::gpu::{Capabilities, Fault, Session, Shader};
use crate::hmm::statistics::{BYTES_PER_NAT, LengthScores};
use tiling::Shape;

/// Stands for this score or more, and for one that is not known exactly.
pub const CEILING: u8 = 128;
/// What one CPU core does in a nanosecond, with the later filters that usually follow.
const CELLS_PER_COST: u64 = 128;

pub fn cost(states: u64, residues: u64) -> Cost {
    states.saturating_mul(residues) / CELLS_PER_COST
}

pub fn shader(capabilities: &Capabilities) -> Shader {
    gpu::Variant::new(capabilities).shader()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    pub pair: Pair,
    pub score: u8,
}

/// A profile's or a sequence's share of the scores that a segment needs, in 256ths of a unit.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Need {
    alone: i32,
    chained: i32,
}

impl Need {
    /// For an MSV score of `least_bits` over the null model.
    fn of_model(model: &Model, least_bits: f32) -> Self {
        let fixed = -i32::from(model.entry_byte + msv::EXIT);
        let nats = least_bits.clamp(-1e3, 1e3) * LN_2 + msv::FLANKS;
        // 255 would round the sum up. A little less makes up for the rounding of floats.
        Self {
            alone: 256 * fixed + (256.0 * BYTES_PER_NAT * nats).floor() as i32 + 250,
            chained: 256 * (fixed + 1),
        }
    }

    fn of_length(length: usize) -> Self {
        if length == 0 {
            return Self { alone: 1 << 24, chained: 1 << 24 };
        }
        let LengthScores { null, leave_byte, .. } = LengthScores::of(length);
        let leave = -256 * i32::from(leave_byte);
        Self { alone: 2 * leave + (256.0 * BYTES_PER_NAT * null).floor() as i32, chained: leave }
    }

    fn min(self, other: Self) -> Self {
        Self { alone: self.alone.min(other.alone), chained: self.chained.min(other.chained) }
    }

    #[inline]
    fn threshold(self, other: Self) -> u8 {
        ((self.alone + other.alone).min(self.chained + other.chained) >> 8).clamp(0, CEILING.into()) as u8
    }
}

/// Finds the candidates among some records of a chunk. Each piece's are sorted.
pub struct Ssv<'a> {
    models: &'a Models<'a>,
    chunk: &'a Chunk,
    needs: Vec<Need>,
    states: u64,
}

impl<'a> Ssv<'a> {
    /// `least_bits` has the MSV score that each model must reach over the null model.
    pub fn new(models: &'a Models<'a>, chunk: &'a Chunk, least_bits: impl IntoIterator<Item = f32>) -> Self {
        let needs = models.iter().zip(least_bits).map(|(model, bits)| Need::of_model(model, bits)).collect();
        Self { models, chunk, needs, states: models.iter().map(|model| model.states() as u64).sum() }
    }

    fn on_cpu(&self, level: Level, records: impl Iterator<Item = usize>) -> Vec<Candidate> {
        let shape = *self.models.tilings.cpu_shape.get_or_init(|| simd::best_shape(level, self.models));
        simd::run(level, shape, self, records)
    }

    /// Turns the scores of blocks into one for each pair, in order.
    fn settle(&self, mut found: Vec<Candidate>, shape: Shape) -> Vec<Candidate> {
        found.sort_unstable_by_key(|c| {
            u64::from(c.pair.model) << 40 | u64::from(c.pair.record) << 8 | u64::from(!c.score)
        });
        found.dedup_by_key(|candidate| candidate.pair);
        for Candidate { pair, score } in &mut found {
            *score =
                if shape.cuts(&self.models[pair.model as usize]) { CEILING } else { CEILING.min(*score) };
        }
        found
    }

    /// Compares what a GPU says of a pair with the pair's true score.
    fn check_pair(&self, pair: Pair, score: u8, output: &[Candidate]) -> Result<(), String> {
        let need = Need::of_length(self.chunk.length(pair.record as usize));
        let expected = Some(score).filter(|&score| score >= self.needs[pair.model as usize].threshold(need));
        let found = output.binary_search_by_key(&pair, |c| c.pair).ok().map(|at| output[at].score);
        // A pair at the ceiling is scored again anyway.
        if found == expected || found == Some(CEILING) {
            return Ok(());
        }
        let (name, record) = (self.models[pair.model as usize].profile.name(), pair.record as usize);
        let record = self.chunk.first() + record + 1;
        Err(format!("{} on record {record} scores {expected:?}, not {found:?}", name.escape_ascii()))
    }
}

impl Kernel for Ssv<'_> {
    type Input = Range<usize>;
    type Output = Vec<Candidate>;

    const LEADS: bool = true;
    const HELP_RATIO: u64 = super::HELP_RATIO;

    fn name(&self) -> &'static str {
        "SSV"
    }

    fn cost(&self, records: &Range<usize>) -> Cost {
        self.cells(records) / CELLS_PER_COST
    }

    fn cells(&self, records: &Range<usize>) -> u64 {
        self.states * records.clone().map(|record| self.chunk.length(record) as u64).sum::<u64>()
    }

    fn split(&self, records: Range<usize>, budget: Cost) -> (Range<usize>, Option<Range<usize>>) {
        split_range(records, budget, |record| cost(self.states, self.chunk.length(record) as u64))
    }

    fn cpu(&self, level: Level, records: &Range<usize>) -> Vec<Candidate> {
        self.on_cpu(level, records.clone())
    }

    fn shaders(&self, capabilities: &Capabilities, _: &Range<usize>) -> Option<Vec<Shader>> {
        Some(vec![shader(capabilities)])
    }

    fn gpu(&self, session: &mut Session, records: &Range<usize>) -> Result<Vec<Candidate>, Fault> {
        gpu::run(session, gpu::Variant::new(&session.capabilities()), self, records.clone())
    }

    /// Sampled records are scored against every profile, which tests all tiles and costs little.
    fn check(
        &self,
        level: Level,
        records: &Range<usize>,
        output: &Vec<Candidate>,
        sample: &mut Sample,
    ) -> Result<(), String> {
        const SAMPLED_CELLS: u64 = 200_000_000;
        let wanted = SAMPLED_CELLS.saturating_mul(records.len() as u64) / self.cells(records).max(1);
        let picked: Vec<_> =
            sample.pick(records.len(), wanted.max(4) as usize).iter().map(|i| records.start + i).collect();
        sample.add_checked(picked.len() * (self.models.len() - 1));
        let on_cpu = self.on_cpu(level, picked.iter().copied());
        let is_picked =
            |candidate: &&Candidate| picked.binary_search(&(candidate.pair.record as usize)).is_ok();
        let mut disputed = on_cpu
            .iter()
            .filter(|c| output.binary_search(c).is_err())
            .chain(output.iter().filter(is_picked).filter(|c| on_cpu.binary_search(c).is_err()));
        // The two may cut different profiles, so the scalar score has the last word.
        disputed.try_for_each(|&Candidate { pair, .. }| {
            let score = scalar(&self.models[pair.model as usize], self.chunk.sequence(pair.record as usize));
            self.check_pair(pair, score, output)
        })
    }
}

/// The reference for the fast versions.
pub(super) fn scalar(model: &Model, sequence: &[u8]) -> u8 {
    let (mut above, mut row) = (vec![0_i16; model.states() + 1], vec![0; model.states() + 1]);
    let mut best = 0;
    for &code in sequence {
        for ((cell, diagonal), &emission) in row[1..].iter_mut().zip(&above).zip(model.byte_row(code.into()))
        {
            *cell = (diagonal + i16::from(emission)).max(0);
            best = best.max(*cell);
        }
        if best >= CEILING.into() {
            return CEILING;
        }
        std::mem::swap(&mut above, &mut row);
    }
    best as u8
}
