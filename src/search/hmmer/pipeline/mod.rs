//! HMMER's chain of filters, each run on all the pairs that passed the one before.

mod hits;
mod needs;
mod scores;

use std::ops::Range;

use fearless_simd::Level;
use rayon::prelude::*;

use super::{Queries, Search};
use crate::db::Chunk;
use crate::engine::{Kernel, Pass};
use crate::error::Result;
use crate::hmm::statistics::{LengthScores, bits};
use crate::hmm::{Hit, Passed};
use crate::kernel::profile::bias::Null;
use crate::kernel::profile::plan7::{self, Algorithm, Forward, Msv, Viterbi, msv};
use crate::kernel::profile::ssv::{Candidate, Ssv};
use crate::kernel::profile::{Model, Models, Pair};
use needs::Needs;

/// The hits of some queries, each with its query's number, and what passed each filter.
pub struct Found<'a> {
    first_query: usize,
    pub passed: Vec<Passed>,
    pub hits: Vec<(usize, Hit<'a>)>,
}

impl Found<'_> {
    pub fn new(queries: Range<usize>) -> Self {
        Self { first_query: queries.start, passed: vec![Passed::default(); queries.len()], hits: Vec::new() }
    }

    /// Takes in what other targets gave the same queries.
    pub fn add(&mut self, other: Self) {
        let counts = self.passed.as_flattened_mut().iter_mut();
        counts.zip(other.passed.as_flattened()).for_each(|(count, more)| *count += more);
        self.hits.extend(other.hits);
    }
}

/// A pair on its way through the filters. Its scores are in nats.
#[derive(Clone, Copy)]
struct Survivor {
    pair: Pair,
    /// How many of the MSV, bias, Viterbi and Forward filters it has passed.
    passed: u8,
    /// Whether the CPU has yet to decide on it.
    is_open: bool,
    null: Null,
    /// The scores that may have come from a GPU.
    msv: Option<f32>,
    viterbi: Option<f32>,
    is_strong: bool,
}

/// Compares a batch of profiles with sequences.
pub struct Pipeline<'a, 'run> {
    search: Search<'a>,
    pass: &'run Pass<'run>,
    level: Level,
    models: &'run Models<'a>,
    first_profile: usize,
    needs: Vec<Needs>,
}

impl<'a, 'run> Pipeline<'a, 'run> {
    pub fn new(search: Search<'a>, pass: &'run Pass, models: &'run Models<'a>, first_profile: usize) -> Self {
        let needs = models.iter().map(|model| Needs::new(model, search.options.filters)).collect();
        Self { search, pass, level: pass.engine().level(), models, first_profile, needs }
    }

    pub fn run(&self, chunk: &'a Chunk, records: Range<usize>, found: &mut Found<'a>) -> Result<()> {
        let engine = self.pass.engine();
        let candidates = self.ssv(chunk, records)?;
        let candidates = self.msv(chunk, candidates)?;
        let mut pairs = engine.timed("bias filter", || self.bias(chunk, &candidates));
        self.viterbi(chunk, &mut pairs)?;
        self.forward_filter(chunk, &mut pairs)?;
        let hits = engine.timed("domains", || self.hits(chunk, &mut pairs))?;

        found.hits.extend(hits);
        for survivor in &pairs {
            let passed = &mut found.passed[self.roles(chunk, survivor.pair).0 - found.first_query];
            passed[..survivor.passed.into()].iter_mut().for_each(|count| *count += 1);
        }
        Ok(())
    }

    /// The pairs that could pass MSV, in order, with their SSV scores.
    fn ssv(&self, chunk: &Chunk, records: Range<usize>) -> Result<Vec<(Pair, Option<u8>)>> {
        let [first, second, _] = self.search.options.filters;
        let kernel = Ssv::new(self.models, chunk, self.needs.iter().map(Needs::msv_that_matters));
        let mut candidates = Vec::new();
        if first < 1.0 || second < 1.0 {
            candidates = self.pass.run(&kernel, [records.clone()])?.concat();
            // Each piece is sorted, and the pieces are in the order of their records.
            candidates.sort_by_key(|candidate| candidate.pair.model);
        } else {
            self.pass.engine().advance(kernel.cost(&records));
        }
        if first < 1.0 {
            return Ok(candidates.into_iter().map(|Candidate { pair, score }| (pair, Some(score))).collect());
        }
        let mut candidates = candidates.into_iter().peekable();
        let records = records.filter(|&record| chunk.length(record) > 0);
        let pairs = (0..self.models.len() as u32)
            .flat_map(|model| records.clone().map(move |record| Pair { model, record: record as u32 }));
        Ok(pairs.map(|pair| (pair, candidates.next_if(|c| c.pair == pair).map(|c| c.score))).collect())
    }

    /// Turns SSV scores into MSV scores. Where there is none, MSV's is too low to matter.
    fn msv(&self, chunk: &Chunk, candidates: Vec<(Pair, Option<u8>)>) -> Result<Vec<(Pair, Option<f32>)>> {
        let mut chained = Vec::new();
        let mut settle = |at: usize, pair: Pair, ssv: u8| {
            let nats =
                msv::from_ssv(&self.models[pair.model as usize], chunk.length(pair.record as usize), ssv);
            chained.extend(nats.is_none().then_some(at));
            nats
        };
        let settled = candidates
            .into_iter()
            .enumerate()
            .map(|(at, (pair, ssv))| (pair, ssv.and_then(|ssv| settle(at, pair, ssv))));
        let mut scored: Vec<_> = settled.collect();
        let list: Vec<_> = chained.iter().map(|&at| scored[at].0).collect();
        for (at, nats) in chained.into_iter().zip(plan7::scores::<Msv>(self.pass, self.models, chunk, &list)?)
        {
            scored[at].1 = Some(nats);
        }
        Ok(scored)
    }

    /// Judges MSV scores against the plain null model, and then against the biased one.
    fn bias(&self, chunk: &Chunk, candidates: &[(Pair, Option<f32>)]) -> Vec<Survivor> {
        /// Enough pairs to keep a vector's lanes busy.
        const AT_ONCE: usize = 1024;
        let runs = candidates.chunk_by(|a, b| a.0.model == b.0.model).flat_map(|run| run.chunks(AT_ONCE));
        let judge = |run: &[(Pair, Option<f32>)]| {
            let (model, needs, _) = self.parts(chunk, run[0].0);
            let sequence = |pair: Pair| chunk.sequence(pair.record as usize);
            let passes = |&&(pair, msv): &&(Pair, Option<f32>)| {
                bits(msv.unwrap_or(f32::MIN), LengthScores::of(sequence(pair).len()).null) >= needs.msv
            };
            let run: Vec<_> = run.iter().filter(passes).collect();
            let sequences: Vec<_> = run.iter().map(|&&(pair, _)| sequence(pair)).collect();
            let nulls = match self.search.options.bias_filter {
                true => Null::biased(self.level, model, &sequences),
                false => sequences.iter().map(|sequence| Null::plain(sequence.len())).collect(),
            };
            let survivor = |((&(pair, msv), sequence), null): ((&(Pair, Option<f32>), _), Null)| {
                let nats = msv.unwrap_or(f32::MIN);
                let reaches = |least_bits| null.is_exceeded(nats, least_bits, model, sequence);
                let is_open = reaches(needs.msv);
                let passed = 1 + u8::from(is_open) + u8::from(is_open && reaches(needs.msv_for_viterbi));
                let is_strong = null.is_likely_exceeded(nats, needs.msv_for_forward);
                Survivor { pair, passed, is_open, null, msv, viterbi: None, is_strong }
            };
            run.into_iter().zip(sequences).zip(nulls).map(survivor).collect::<Vec<_>>()
        };
        runs.collect::<Vec<_>>().into_par_iter().map(judge).collect::<Vec<_>>().concat()
    }

    fn viterbi(&self, chunk: &Chunk, pairs: &mut [Survivor]) -> Result<()> {
        self.filter::<Viterbi>(
            chunk,
            pairs,
            |s| s.passed == 2,
            |survivor, nats| {
                let (model, needs, sequence) = self.parts(chunk, survivor.pair);
                survivor.is_open = survivor.null.is_exceeded(nats, needs.viterbi, model, sequence);
                survivor.is_strong = survivor.null.is_likely_exceeded(nats, needs.viterbi_for_forward);
                survivor.passed += u8::from(survivor.is_open);
                survivor.viterbi = Some(nats);
            },
        )
    }

    /// Closes the pairs that surely fail Forward, and those that surely pass it but cannot be reported.
    fn forward_filter(&self, chunk: &Chunk, pairs: &mut [Survivor]) -> Result<()> {
        self.filter::<Forward>(
            chunk,
            pairs,
            |s| s.is_open && !s.is_strong,
            |survivor, nats| {
                let (model, needs, sequence) = self.parts(chunk, survivor.pair);
                let passes = |nats| survivor.null.is_exceeded(nats, needs.forward, model, sequence);
                let (least, most) = (nats - Forward::MARGIN, nats + Forward::MARGIN);
                if !passes(most) {
                    survivor.is_open = false;
                } else if passes(least) && !self.may_be_kept(chunk, survivor.pair, most) {
                    (survivor.passed, survivor.is_open) = (4, false);
                }
            },
        )
    }

    /// Gives `judge` the score of each pair that `is_due`.
    fn filter<A: Algorithm>(
        &self,
        chunk: &Chunk,
        pairs: &mut [Survivor],
        is_due: impl Fn(&Survivor) -> bool,
        judge: impl Fn(&mut Survivor, f32),
    ) -> Result<()> {
        let due: Vec<_> = pairs.iter_mut().filter(|survivor| is_due(survivor)).collect();
        let list: Vec<_> = due.iter().map(|survivor| survivor.pair).collect();
        let scores = plan7::scores::<A>(self.pass, self.models, chunk, &list)?;
        due.into_iter().zip(scores).for_each(|(survivor, nats)| judge(survivor, nats));
        Ok(())
    }

    /// The numbers of a pair's query and target in their files.
    fn roles(&self, chunk: &Chunk, pair: Pair) -> (usize, usize) {
        let (profile, record) =
            (self.first_profile + pair.model as usize, chunk.first() + pair.record as usize);
        if self.search.options.queries == Queries::Profiles { (profile, record) } else { (record, profile) }
    }

    fn parts<'c>(&self, chunk: &'c Chunk, pair: Pair) -> (&Model<'a>, &Needs, &'c [u8]) {
        (
            &self.models[pair.model as usize],
            &self.needs[pair.model as usize],
            chunk.sequence(pair.record as usize),
        )
    }
}
