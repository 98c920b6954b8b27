//! The exact Smith-Waterman score of chosen pairs.

mod cpu;
mod gpu;
#[cfg(test)]
mod tests;

use std::ops::Range;

use fearless_simd::Level;
use rayon::prelude::*;

pub use gpu::shader;

use super::wavefront::Model;
use crate::align::Aligner;
use crate::engine::{Cost, Kernel, Pass, Sample, split_range};
use crate::error::Result;
use crate::gpu::{Capabilities, Fault, Session, Shader};
use crate::score::Scoring;

const NAME: &str = "smith-waterman";
/// So many targets of one query fill the lanes of a sweep.
const FULL_RUN: usize = 128;
/// With fewer rows, the striped aligner spends its time between columns. It turns only short targets itself.
const FEW_ROWS: usize = 128;
/// Bounds the residues gathered for one dispatch.
const MOST_GPU_PAIRS: usize = 150_000;

/// Pairs with the same query should be next to each other.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub query: &'a [u8],
    pub target: &'a [u8],
}

#[derive(Clone, Copy, Debug)]
pub struct Scored {
    pub score: i32,
    /// Whether the CPU has computed it. If not, it must before the score is reported.
    pub is_checked: bool,
}

pub struct SmithWaterman<'a> {
    scoring: &'a Scoring,
    model: Model,
    /// The first `gpu_pairs` of them suit a GPU.
    pairs: Vec<Pair<'a>>,
    gpu_pairs: usize,
    /// The cells before each pair, and in all.
    cells: Vec<u64>,
}

pub fn cost(cells: u64, pairs: usize) -> Cost {
    cells / 20 + 1000 * pairs as u64
}

fn by_query<'p, 'a>(pairs: &'p [Pair<'a>]) -> impl Iterator<Item = &'p [Pair<'a>]> {
    pairs.chunk_by(|a, b| std::ptr::eq(a.query, b.query))
}

/// The pairs, each with its place in `pairs`. Where the matrix is symmetric, a target plays the
/// query if that fills more lanes: because it has more partners, or the query has few rows.
fn oriented<'a>(scoring: &Scoring, pairs: &[Pair<'a>]) -> (Vec<Pair<'a>>, Vec<usize>) {
    let partners: Vec<_> = by_query(pairs).flat_map(|run| run.iter().map(|_| run.len())).collect();
    let may_turn = scoring.matrix.is_symmetric();
    let mut sparse: Vec<_> = (0..pairs.len()).filter(|&i| may_turn && partners[i] < FULL_RUN).collect();
    sparse.sort_by_key(|&i| std::ptr::from_ref(pairs[i].target));
    let runs = sparse.chunk_by(|&a, &b| std::ptr::eq(pairs[a].target, pairs[b].target));
    let is_flat = |Pair { query, target }: Pair| query.len() < FEW_ROWS && 2 * query.len() < target.len();
    let turned =
        runs.flat_map(|run| run.iter().copied().filter(|&i| run.len() >= FULL_RUN || is_flat(pairs[i])));
    let mut is_turned = vec![false; pairs.len()];
    let turned: Vec<_> = turned.inspect(|&i| is_turned[i] = true).collect();
    let straight = (0..pairs.len()).filter(|&i| !is_turned[i]).map(|i| (pairs[i], i));
    let turned = turned.into_iter().map(|i| (Pair { query: pairs[i].target, target: pairs[i].query }, i));
    straight.chain(turned).unzip()
}

impl<'a> SmithWaterman<'a> {
    /// The score of each pair.
    pub fn run(pass: &Pass, scoring: &'a Scoring, pairs: &[Pair<'a>]) -> Result<Vec<Scored>> {
        let (kernel, order) = Self::new(scoring, pairs);
        let inputs = [0..kernel.gpu_pairs, kernel.gpu_pairs..pairs.len()];
        let outputs = pass.run(&kernel, inputs.into_iter().filter(|pairs| !pairs.is_empty()))?;
        let mut scores = vec![Scored { score: 0, is_checked: false }; pairs.len()];
        order.into_iter().zip(outputs.into_iter().flatten()).for_each(|(i, scored)| scores[i] = scored);
        pass.engine().count("pairs scored exactly", pairs.len());
        Ok(scores)
    }

    /// Also returns where in `pairs` each of the kernel's pairs came from.
    fn new(scoring: &'a Scoring, pairs: &[Pair<'a>]) -> (Self, Vec<usize>) {
        let (pairs, order) = oriented(scoring, pairs);
        let suits_gpu: Vec<_> =
            by_query(&pairs).flat_map(|run| run.iter().map(|pair| gpu::takes(pair, run.len()))).collect();
        let (for_gpu, for_cpu): (Vec<_>, Vec<_>) = (0..pairs.len()).partition(|&i| suits_gpu[i]);
        let gpu_pairs = for_gpu.len();
        let (pairs, order): (Vec<_>, _) =
            for_gpu.into_iter().chain(for_cpu).map(|i| (pairs[i], order[i])).unzip();
        let mut cells = vec![0];
        for (i, pair) in pairs.iter().enumerate() {
            cells.push(cells[i] + pair.query.len() as u64 * pair.target.len() as u64);
        }
        (Self { scoring, model: Model::exact(scoring), pairs, gpu_pairs, cells }, order)
    }
}

impl Kernel for SmithWaterman<'_> {
    type Input = Range<usize>;
    type Output = Vec<Scored>;
    /// The CPU has this kernel's results to align next.
    const HELP_RATIO: u64 = 2;

    fn name(&self) -> &'static str {
        NAME
    }

    fn cost(&self, input: &Range<usize>) -> Cost {
        cost(self.cells(input), input.len())
    }

    fn cells(&self, input: &Range<usize>) -> u64 {
        self.cells[input.end] - self.cells[input.start]
    }

    fn split(&self, input: Range<usize>, budget: Cost) -> (Range<usize>, Option<Range<usize>>) {
        split_range(input, budget, |pair| self.cost(&(pair..pair + 1)).max(budget / MOST_GPU_PAIRS as u64))
    }

    fn cpu(&self, level: Level, input: &Range<usize>) -> Vec<Scored> {
        let scores = by_query(&self.pairs[input.clone()]).flat_map(|run| cpu::scores(self, level, run));
        scores.map(|score| Scored { score, is_checked: true }).collect()
    }

    fn shaders(&self, capabilities: &Capabilities, input: &Range<usize>) -> Option<Vec<Shader>> {
        (input.end <= self.gpu_pairs).then(|| vec![shader(capabilities)])
    }

    fn wastes_gpu(&self, capabilities: &Capabilities) -> bool {
        // Under a tight cap launches are small.
        !capabilities.is_roomy()
    }

    fn gpu(&self, session: &mut Session, input: &Range<usize>) -> Result<Vec<Scored>, Fault> {
        gpu::scores(&self.model, session, &self.pairs[input.clone()])
    }

    fn check(
        &self,
        level: Level,
        input: &Range<usize>,
        output: &Vec<Scored>,
        sample: &mut Sample,
    ) -> Result<(), String> {
        sample.pick(input.len(), 16).into_par_iter().try_for_each(|i| {
            let Pair { query, target } = self.pairs[input.start + i];
            match (output[i].score, Aligner::new(level, self.scoring, query).score(target)) {
                (found, score) if found == score => Ok(()),
                (found, score) => Err(format!("a score of {found} where the CPU has {score}")),
            }
        })
    }
}
