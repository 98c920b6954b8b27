//! Many pairs, each aligned by one thread or by one group of a GPU's lanes.

use std::cell::LazyCell;
use std::ops::Range;

use fearless_simd::Level;
use rayon::prelude::*;

use super::{LONGEST_WHOLE, Pair, Task, batch_gpu, cells, starts};
use crate::align::{Aligner, Mode};
use crate::engine::{Cost, Kernel, Pass, Sample, split_range};
use crate::error;
use crate::gpu::{Capabilities, Fault, Session, Shader};
use crate::hit::Alignment;

/// The pairs in each piece that the CPU aligns again, to see that the GPU's paths are the best.
const SAMPLE: usize = 16;

pub struct Batch<'a> {
    task: Task<'a>,
    pairs: Vec<Pair<'a>>,
    gpu_pairs: usize,
}

impl<'a> Batch<'a> {
    /// The pairs that [suit](batch_gpu::suits) a GPU must come first.
    pub fn new(task: Task<'a>, pairs: Vec<Pair<'a>>) -> Self {
        Self { task, gpu_pairs: pairs.partition_point(|&pair| batch_gpu::suits(task, pair)), pairs }
    }

    /// Sets the alignments of the `chosen` pairs.
    pub fn run(
        task: Task<'a>,
        pass: &Pass,
        pairs: &[Pair<'a>],
        mut chosen: Vec<usize>,
        alignments: &mut [Alignment],
    ) -> error::Result<()> {
        chosen.sort_by_cached_key(|&i| !batch_gpu::suits(task, pairs[i]));
        let batch = Self::new(task, chosen.iter().map(|&i| pairs[i]).collect());
        let inputs = [0..batch.gpu_pairs, batch.gpu_pairs..chosen.len()];
        let outputs = pass.run(&batch, inputs.into_iter().filter(|pairs| !pairs.is_empty()))?;
        chosen
            .into_iter()
            .zip(outputs.into_iter().flatten())
            .for_each(|(i, alignment)| alignments[i] = alignment);
        Ok(())
    }
}

impl Kernel for Batch<'_> {
    type Input = Range<usize>;
    type Output = Vec<Alignment>;

    const LEADS: bool = true;

    fn name(&self) -> &'static str {
        batch_gpu::NAME
    }

    fn cost(&self, input: &Range<usize>) -> Cost {
        self.pairs[input.clone()].iter().map(|&pair| self.task.cost(pair)).sum()
    }

    fn cells(&self, input: &Range<usize>) -> u64 {
        self.pairs[input.clone()].iter().copied().map(cells).sum()
    }

    fn split(&self, input: Range<usize>, budget: Cost) -> (Range<usize>, Option<Range<usize>>) {
        split_range(input, budget, |pair| self.task.cost(self.pairs[pair]))
    }

    fn cpu(&self, level: Level, input: &Range<usize>) -> Vec<Alignment> {
        let Task { scoring, mode, needs_paths } = self.task;
        let mut alignments = Vec::with_capacity(input.len());
        // Pairs tend to be like their neighbours.
        let mut expected = None;
        for same_query in self.pairs[input.clone()].chunk_by(|a, b| std::ptr::eq(a[0], b[0])) {
            let query = same_query[0][0];
            let starts = if mode == Mode::Local && query.len() <= LONGEST_WHOLE {
                starts(level, scoring, query, same_query.iter().map(|pair| (pair[1], expected.unwrap_or(0))))
            } else {
                vec![None; same_query.len()]
            };
            let aligner = LazyCell::new(|| Aligner::new(level, scoring, query));
            alignments.extend(same_query.iter().zip(starts).map(|(&[_, target], start)| {
                if query.len() > LONGEST_WHOLE && !target.is_empty() {
                    return self.task.in_tiles_on_cpu(level, [query, target]);
                }
                let only = |score| Alignment { score, ..Alignment::default() };
                let alignment = match start {
                    Some(start) if needs_paths => aligner.align_from(target, start.column, start.score),
                    Some(start) => only(start.score),
                    None if needs_paths => aligner.best_alignment(mode, target, expected),
                    None => only(aligner.best_score(mode, target, expected)),
                };
                expected = Some(alignment.score);
                alignment
            }));
        }
        alignments
    }

    fn shaders(&self, capabilities: &Capabilities, input: &Range<usize>) -> Option<Vec<Shader>> {
        (input.end <= self.gpu_pairs).then(|| vec![batch_gpu::shader(capabilities, self.task.mode)])
    }

    /// Finds the paths even where only scores are wanted: they are what the CPU checks.
    fn gpu(&self, session: &mut Session, input: &Range<usize>) -> Result<Vec<Alignment>, Fault> {
        batch_gpu::align(session, self.task, &self.pairs[input.clone()])
    }

    fn check(
        &self,
        level: Level,
        input: &Range<usize>,
        output: &Vec<Alignment>,
        sample: &mut Sample,
    ) -> Result<(), String> {
        let (Task { scoring, mode, .. }, pairs) = (self.task, &self.pairs[input.clone()]);
        (output.par_iter().zip(pairs))
            .try_for_each(|(alignment, pair)| mode.check(scoring, alignment, pair.map(<[u8]>::len)))?;
        let picked = sample.pick(pairs.len(), SAMPLE);
        sample.add_checked(pairs.len() - picked.len());
        picked.into_par_iter().try_for_each(|i| {
            let best = Aligner::new(level, scoring, pairs[i][0]).best_alignment(
                mode,
                pairs[i][1],
                Some(output[i].score),
            );
            let differs =
                || format!("a path that scores {}, and not the CPU's of {}", output[i].score, best.score);
            (best == output[i]).then_some(()).ok_or_else(differs)
        })
    }
}
