//! The exact Smith-Waterman score of chosen pairs.

use std::cell::LazyCell;
use std::ops::Range;

use fearless_simd::Level;

use super::wavefront::bins::Pool;
use super::wavefront::gpu::{Job, Launch, Variant, admit_words};
use super::wavefront::slices::{CLASSES, MAX_STEPS, Slices, place, words_of};
use super::wavefront::{Model, Stretch, simd};
use crate::align::Aligner;
use crate::engine::{Cost, Kernel, Pass, Sample, split_range};
use crate::error::Result;
use crate::gpu::{Capabilities, Fault, Session, Shader};
use crate::score::Scoring;

const NAME: &str = "smith-waterman";
/// Longer queries would keep one workgroup busy for too long, and a sweep's state out of the cache.
const LONGEST_QUERY: usize = 8192;
/// The same for targets, in words.
const LONGEST_SLICE: usize = 4 * MAX_STEPS;
/// A workgroup sweeps at least 8 targets of one query side by side, and idles with many fewer.
const FEWEST_GPU_TARGETS: usize = 4;
/// A launch has few jobs, so short ones balance it better than full slices do.
const JOB_STEPS: usize = 256;
/// So many targets of one query fill the lanes of a sweep.
const FULL_RUN: usize = 128;
/// With fewer rows, the striped aligner spends its time between columns.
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
    fits_8_bits: bool,
    /// The first `gpu_pairs` of them suit a GPU.
    pairs: Vec<Pair<'a>>,
    gpu_pairs: usize,
    /// The cells before each pair, and in all.
    cells: Vec<u64>,
}

/// A launch takes at least as long as its longest pair, so each pair gets as many lanes as it can.
fn variant<'m>(model: &'m Model, capabilities: &Capabilities) -> Variant<'m> {
    Variant::new(model, capabilities, false).widened(capabilities)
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
    let turned = runs.flat_map(|run| {
        run.iter().copied().filter(|&i| {
            let Pair { query, target } = pairs[i];
            run.len() >= FULL_RUN || query.len() < FEW_ROWS && 2 * query.len() < target.len()
        })
    });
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

    /// The score of each pair, computed on this thread.
    pub(super) fn on_this_thread(level: Level, scoring: &'a Scoring, pairs: &[Pair<'a>]) -> Vec<i32> {
        let (kernel, order) = Self::new(scoring, pairs);
        let mut scores = vec![0; pairs.len()];
        order.into_iter().zip(kernel.cpu(level, &(0..pairs.len()))).for_each(|(i, s)| scores[i] = s.score);
        scores
    }

    /// The same for every scoring.
    pub fn shader(capabilities: &Capabilities) -> Shader {
        variant(&Model::exact(&Scoring::default()), capabilities).shader(NAME)
    }

    /// Also returns where in `pairs` each of the kernel's pairs came from.
    fn new(scoring: &'a Scoring, pairs: &[Pair<'a>]) -> (Self, Vec<usize>) {
        let (pairs, order) = oriented(scoring, pairs);
        let suits_gpu: Vec<_> = by_query(&pairs)
            .flat_map(|run| {
                let is_fit =
                    (1..=LONGEST_QUERY).contains(&run[0].query.len()) && run.len() >= FEWEST_GPU_TARGETS;
                run.iter().map(move |pair| is_fit && words_of(Stretch::whole(pair.target)) <= LONGEST_SLICE)
            })
            .collect();
        let (for_gpu, for_cpu): (Vec<_>, Vec<_>) = (0..pairs.len()).partition(|&i| suits_gpu[i]);
        let gpu_pairs = for_gpu.len();
        let (pairs, order): (Vec<_>, _) =
            for_gpu.into_iter().chain(for_cpu).map(|i| (pairs[i], order[i])).unzip();
        let mut cells = vec![0];
        for (i, pair) in pairs.iter().enumerate() {
            cells.push(cells[i] + pair.query.len() as u64 * pair.target.len() as u64);
        }
        let fits_8_bits = scoring.gaps.first().max(scoring.matrix.highest()) <= i8::MAX.into();
        (Self { scoring, model: Model::exact(scoring), fits_8_bits, pairs, gpu_pairs, cells }, order)
    }

    /// The scores of one query's pairs that the 8-bit sweep gets exactly. It is several times as
    /// fast as the striped aligner, if there are enough targets to fill its lanes.
    fn small_scores(&self, level: Level, run: &[Pair]) -> Vec<Option<i32>> {
        let mut scores = vec![None; run.len()];
        let width = simd::width(level);
        let words = |i: usize| words_of(Stretch::whole(run[i].target));
        // Targets that would leave the lanes two thirds empty stay out.
        let mut chosen: Vec<_> = (0..run.len()).filter(|&i| words(i) <= MAX_STEPS).collect();
        chosen.sort_unstable_by_key(|&i| words(i));
        let mut total: usize = chosen.iter().map(|&i| words(i)).sum();
        while let Some(longest) = chosen.pop_if(|&mut longest| words(longest) * width > 3 * total) {
            total -= words(longest);
        }
        if chosen.is_empty() || !self.fits_8_bits || run[0].query.len() > LONGEST_QUERY {
            return scores;
        }
        let slices = Slices::pack(chosen.into_iter().map(|i| (words(i), i)), width);
        let queries = simd::Queries {
            first: 0,
            queries: &[Stretch::whole(run[0].query).rows()],
            cutoffs: &[[0; CLASSES]],
        };
        let (mut gathered, mut items) = (Vec::new(), Vec::new());
        for first in (0..slices.len()).step_by(width) {
            gathered.clear();
            slices.gather(first..first + width, &mut gathered, |i, _| (Stretch::whole(run[i].target), 0));
            simd::sweep(level, &self.model, queries, first, &gathered, &mut items);
        }
        items.sort_unstable();
        for (i, item) in items.iter().enumerate() {
            let may_have_leaked =
                i > 0 && items[i - 1].place + 1 == item.place && items[i - 1].score >= simd::LEAK;
            let pair =
                slices.at(item.place, &(0..slices.len())).expect("the sweep reports only what it was given");
            scores[pair] = (item.score < simd::LIMIT && !may_have_leaked).then_some(item.score);
        }
        scores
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
        self.cells(input) / 20 + 1000 * input.len() as u64
    }

    fn cells(&self, input: &Range<usize>) -> u64 {
        self.cells[input.end] - self.cells[input.start]
    }

    fn split(&self, input: Range<usize>, budget: Cost) -> (Range<usize>, Option<Range<usize>>) {
        split_range(input, budget, |pair| self.cost(&(pair..pair + 1)).max(budget / MOST_GPU_PAIRS as u64))
    }

    fn cpu(&self, level: Level, input: &Range<usize>) -> Vec<Scored> {
        let scores = by_query(&self.pairs[input.clone()]).flat_map(|run| {
            let aligner = LazyCell::new(|| Aligner::new(level, self.scoring, run[0].query));
            let small = self.small_scores(level, run).into_iter().zip(run);
            small.map(move |(score, pair)| score.unwrap_or_else(|| aligner.score(pair.target)))
        });
        scores.map(|score| Scored { score, is_checked: true }).collect()
    }

    fn shaders(&self, capabilities: &Capabilities, input: &Range<usize>) -> Option<Vec<Shader>> {
        (input.end <= self.gpu_pairs).then(|| vec![Self::shader(capabilities)])
    }

    fn wastes_gpu(&self, capabilities: &Capabilities) -> bool {
        // Under a tight cap launches are small.
        !capabilities.is_roomy()
    }

    fn gpu(&self, session: &mut Session, input: &Range<usize>) -> Result<Vec<Scored>, Fault> {
        let pairs = &self.pairs[input.clone()];
        let variant = variant(&self.model, &session.capabilities());
        let (mut tiles, width) = (variant.tiles(), variant.width());
        let (mut jobs, mut packings, mut cutoffs, mut next) = (Vec::new(), Vec::new(), Vec::new(), 0);
        let mut starts = vec![0];
        for run in by_query(pairs) {
            let band = tiles.add(&[Stretch::whole(run[0].query).rows()], cutoffs.len()).remove(0);
            let mut pool: Pool<usize> =
                run.iter().map(|pair| words_of(Stretch::whole(pair.target))).zip(next..).collect();
            while let Some(longest) = pool.largest() {
                let steps = pool.total().div_ceil(width).min(JOB_STEPS).max(longest);
                starts.push(starts[jobs.len()] + steps * width);
                jobs.push(Job::new(&band, jobs.len() * width, starts[jobs.len()], steps));
                packings.push(Slices::take(&mut pool, steps, width));
            }
            cutoffs.push(0);
            next += run.len();
        }
        admit_words(starts[jobs.len()], &session.capabilities())?;
        let words = session.upload_parts(&starts, |job, words| {
            packings[job].gather(0..width, words, |i, _| (Stretch::whole(pairs[i].target), 0))
        })?;
        let launch =
            Launch { tiles: &tiles, jobs, words, cutoffs: &cutoffs, classes: 1, capacity: pairs.len() };
        let mut scores = vec![None; pairs.len()];
        let places = place(width, 0);
        for item in variant.run(self.name(), session, launch)? {
            let slices = packings.get((item.place / places) as usize);
            if let Some(pair) = slices.and_then(|slices| slices.at(item.place % places, &(0..width))) {
                scores[pair] = Some(Scored { score: item.score, is_checked: false });
            }
        }
        scores.into_iter().collect::<Option<_>>().ok_or(Fault::Garbled("a score is missing".into()))
    }

    fn check(
        &self,
        level: Level,
        input: &Range<usize>,
        output: &Vec<Scored>,
        sample: &mut Sample,
    ) -> Result<(), String> {
        sample.pick(input.len(), 16).into_iter().try_for_each(|i| {
            let Pair { query, target } = self.pairs[input.start + i];
            match (output[i].score, Aligner::new(level, self.scoring, query).score(target)) {
                (found, score) if found == score => Ok(()),
                (found, score) => Err(format!("a score of {found} where the CPU has {score}")),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::align::testing::Case;
    use crate::engine::testing::{gpus, levels, seeded};

    #[test]
    fn pairs_are_turned_only_if_that_keeps_their_scores() {
        let mut turns = [0, 0];
        for seed in 0..8 {
            let case = Case::new(seed, [FULL_RUN, 3], [40, 90]);
            let pairs: Vec<_> = case.pairs().map(|(query, target)| Pair { query, target }).collect();
            turns[usize::from(std::ptr::eq(oriented(&case.scoring, &pairs).0[0].query, pairs[0].query))] += 1;
            let expected: Vec<_> = case.pairs().map(|(query, target)| case.score(query, target)).collect();
            assert_eq!(SmithWaterman::on_this_thread(Level::new(), &case.scoring, &pairs), expected);
        }
        assert!(turns[0] > 0 && turns[1] > 0);
    }

    proptest! {
        #![proptest_config(seeded(8))]

        #[test]
        fn every_back_end_gives_the_reference_score(seed: u64) {
            let mut case = Case::new(seed, [3, 60], [270, 40]);
            if seed % 4 == 0 {
                case.targets.push(case.targets.concat().into_iter().cycle().take(4200).collect());
            }
            let pairs: Vec<_> = case.pairs().map(|(query, target)| Pair { query, target }).collect();
            let (kernel, _) = SmithWaterman::new(&case.scoring, &pairs);
            let input = 0..kernel.gpu_pairs;
            let expected: Vec<_> = kernel.pairs[input.clone()].iter().map(|p| case.score(p.query, p.target)).collect();
            let on_cpu = levels().into_iter().map(|level| kernel.cpu(level, &input));
            let on_gpu = gpus().iter().map(|gpu| kernel.gpu(&mut Session::new(gpu), &input).unwrap());
            for scores in on_cpu.chain(on_gpu) {
                prop_assert_eq!(&scores.iter().map(|scored| scored.score).collect::<Vec<_>>(), &expected);
            }
        }
    }
}
