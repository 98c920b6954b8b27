//! The MSV, Viterbi and Forward filters, as kernels over a list of pairs.

pub mod backward;
pub mod forward;
mod gpu;
pub mod msv;
pub mod steps;
#[cfg(test)]
pub mod tests;
pub mod viterbi;

use std::marker::PhantomData;
use std::ops::Range;

use fearless_simd::Level;

pub use forward::Forward;
pub use msv::Msv;
pub use viterbi::Viterbi;

use super::{Model, Models, Pair};
use crate::db::Chunk;
use crate::engine::{Cost, Kernel, Pass, Sample, split_range};
use crate::error::Result;
use crate::gpu::{Capabilities, Fault, Session, Shader};
use steps::{Steps, Weight};

/// What sets the filters apart. Each gives a raw score, which is an integer.
pub trait Algorithm: Sync {
    type Weight: Weight;

    const NAME: &'static str;
    /// Whether paths are summed, rather than the best one taken.
    const SUMS: bool;
    /// The weight that paths start with, and that of going from a domain's end to the J state.
    const START: Self::Weight;
    const EXIT: Self::Weight;
    /// What one CPU core does in a nanosecond.
    const CELLS_PER_COST: u64;
    /// How far a GPU's raw score may be from the CPU's.
    const TOLERANCE: i32;

    fn cpu(level: Level, model: &Model, sequence: &[u8]) -> i32;

    /// Brings a raw score into the range that the CPU's lanes have.
    fn limit(raw: i32, model: &Model, length: usize) -> i32;

    /// A raw score in nats. Infinite where the raw score is at the top of its range.
    fn nats(raw: i32, model: &Model, length: usize) -> f32;

    /// The weight of leaving a flanking state.
    fn leave(length: usize) -> Self::Weight;

    fn steps(model: &Model, lanes: usize, depth: usize) -> Steps<Self::Weight> {
        Steps::new(&model.nodes(), lanes, depth)
    }

    /// By code and then by state.
    fn emissions(model: &Model) -> Vec<Self::Weight>;

    /// The score in nats, on this thread.
    fn score(level: Level, model: &Model, sequence: &[u8]) -> f32 {
        Self::nats(Self::cpu(level, model, sequence), model, sequence.len())
    }
}

/// The filters' shaders for a set of profiles of common lengths.
pub fn usual_shaders(capabilities: &Capabilities) -> Vec<Shader> {
    let (layout, states) = (gpu::Layout::new(capabilities), [100, 1000]);
    [layout.shaders::<Viterbi>(states), layout.shaders::<Forward>(states)].concat()
}

/// The score of each pair in nats. No sequence may be empty.
pub fn scores<A: Algorithm>(pass: &Pass, models: &Models, chunk: &Chunk, pairs: &[Pair]) -> Result<Vec<f32>> {
    let fits =
        |&at: &usize| gpu::fits(&models[pairs[at].model as usize], chunk.length(pairs[at].record as usize));
    let (mut order, oversized): (Vec<_>, Vec<_>) = (0..pairs.len()).partition(fits);
    let inputs = [0..order.len(), order.len()..pairs.len()];
    order.extend(oversized);
    let kernel = Plan7::<A>::new(models, chunk, order.iter().map(|&at| pairs[at]).collect());
    let raw = pass.run(&kernel, inputs.into_iter().filter(|input| !input.is_empty()))?;
    let mut scores = vec![0.0; pairs.len()];
    for (at, raw) in order.into_iter().zip(raw.into_iter().flatten()) {
        scores[at] = A::nats(raw, &models[pairs[at].model as usize], chunk.length(pairs[at].record as usize));
    }
    Ok(scores)
}

struct Plan7<'a, A> {
    models: &'a Models<'a>,
    chunk: &'a Chunk,
    /// Those of one model are next to each other.
    pairs: Vec<Pair>,
    algorithm: PhantomData<A>,
}

impl<'a, A: Algorithm> Plan7<'a, A> {
    fn new(models: &'a Models<'a>, chunk: &'a Chunk, pairs: Vec<Pair>) -> Self {
        Self { models, chunk, pairs, algorithm: PhantomData }
    }

    fn pair(&self, at: usize) -> (&Model<'a>, &[u8]) {
        let Pair { model, record } = self.pairs[at];
        (&self.models[model as usize], self.chunk.sequence(record as usize))
    }

    fn pair_cost(&self, at: usize) -> Cost {
        /// What the end of a row costs, in cells.
        const ROW: usize = 100;
        let (model, sequence) = self.pair(at);
        (model.states() + ROW) as u64 * sequence.len() as u64 / A::CELLS_PER_COST
    }

    fn on_cpu(&self, level: Level, at: usize) -> i32 {
        let (model, sequence) = self.pair(at);
        A::cpu(level, model, sequence)
    }
}

impl<A: Algorithm> Kernel for Plan7<'_, A> {
    type Input = Range<usize>;
    type Output = Vec<i32>;

    const HELP_RATIO: u64 = super::HELP_RATIO;

    fn name(&self) -> &'static str {
        A::NAME
    }

    fn cost(&self, pairs: &Range<usize>) -> Cost {
        pairs.clone().map(|at| self.pair_cost(at)).sum()
    }

    fn cells(&self, pairs: &Range<usize>) -> u64 {
        pairs
            .clone()
            .map(|at| self.pair(at))
            .map(|(model, sequence)| model.states() as u64 * sequence.len() as u64)
            .sum()
    }

    fn split(&self, pairs: Range<usize>, budget: Cost) -> (Range<usize>, Option<Range<usize>>) {
        split_range(pairs, budget, |at| self.pair_cost(at))
    }

    fn cpu(&self, level: Level, pairs: &Range<usize>) -> Vec<i32> {
        pairs.clone().map(|at| self.on_cpu(level, at)).collect()
    }

    fn shaders(&self, capabilities: &Capabilities, pairs: &Range<usize>) -> Option<Vec<Shader>> {
        let (model, sequence) = self.pair(pairs.start);
        gpu::fits(model, sequence.len())
            .then(|| gpu::Layout::new(capabilities).shaders::<A>(self.models.iter().map(Model::states)))
    }

    fn gpu(&self, session: &mut Session, pairs: &Range<usize>) -> Result<Vec<i32>, Fault> {
        gpu::run(session, gpu::Layout::new(&session.capabilities()), self, pairs.clone())
    }

    fn check(
        &self,
        level: Level,
        pairs: &Range<usize>,
        scores: &Vec<i32>,
        sample: &mut Sample,
    ) -> Result<(), String> {
        sample.pick(pairs.len(), 32 + pairs.len() / 1000).into_iter().try_for_each(|i| {
            let (expected, found) = (self.on_cpu(level, pairs.start + i), scores[i]);
            if expected.abs_diff(found) <= A::TOLERANCE as u32 {
                return Ok(());
            }
            let name = self.pair(pairs.start + i).0.profile.name().escape_ascii();
            let record = self.chunk.first() + self.pairs[pairs.start + i].record as usize + 1;
            Err(format!("{name} on record {record} scores {expected}, not {found}"))
        })
    }
}
