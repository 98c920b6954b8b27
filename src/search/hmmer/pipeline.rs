//! HMMER's chain of filters, each run on all the pairs that passed the one before.

use std::cmp::Reverse;
use std::ops::Range;

use fearless_simd::Level;
use rayon::prelude::*;

use super::{Queries, Search, paced, scores};
use crate::db::Chunk;
use crate::engine::{Kernel, Pass};
use crate::error::{Error, Result};
use crate::hmm::statistics::{LengthScores, bits};
use crate::hmm::{Hit, Passed};
use crate::kernel::profile::bias::{GREATEST_DROP, Null};
use crate::kernel::profile::domains::{self, Decoded, Parse, TooLarge};
use crate::kernel::profile::plan7::{self, Algorithm, Forward, Msv, Viterbi, msv};
use crate::kernel::profile::ssv::{Candidate, Ssv};
use crate::kernel::profile::{Model, Models, Pair};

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

/// The bits over the null model that a profile's filters ask for.
struct Needs {
    msv: f32,
    /// An MSV score that meets Viterbi's P-value stands in for Viterbi.
    msv_for_viterbi: f32,
    viterbi: f32,
    forward: f32,
    /// With these scores a pair will nearly always pass Forward, and a filter would be wasted on it.
    msv_for_forward: f32,
    viterbi_for_forward: f32,
}

impl Needs {
    fn new(model: &Model, [first, second, third]: [f64; 3]) -> Self {
        let tails = model.profile.calibration;
        let strong = third.min(1e-4);
        Self {
            msv: tails.msv.gumbel_bits(first),
            msv_for_viterbi: tails.msv.gumbel_bits(second),
            viterbi: tails.viterbi.gumbel_bits(second),
            forward: tails.forward.exponential_bits(third),
            msv_for_forward: tails.msv.gumbel_bits(strong),
            viterbi_for_forward: tails.viterbi.gumbel_bits(strong),
        }
    }

    /// The least MSV score over the plain null model that makes a difference.
    fn msv_that_matters(&self) -> f32 {
        if self.msv.is_finite() {
            self.msv
        } else {
            self.msv_for_viterbi - GREATEST_DROP * std::f32::consts::LOG2_E
        }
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

/// A pair's hit, if it has one, with its query's number.
type Outcome<'a> = Result<Option<(usize, Hit<'a>)>>;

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

    fn hits(&self, chunk: &'a Chunk, pairs: &mut [Survivor]) -> Result<Vec<(usize, Hit<'a>)>> {
        let mut open: Vec<_> = pairs.iter_mut().filter(|survivor| survivor.is_open).collect();
        self.pass.engine().count("pairs through Forward on the CPU", open.len());
        let length = |survivor: &Survivor| chunk.length(survivor.pair.record as usize);
        // Sequences of similar length go through a profile in twos.
        open.sort_unstable_by_key(|survivor| (survivor.pair.model, Reverse(length(survivor))));
        let (mut groups, mut rest) = (Vec::new(), &mut open[..]);
        while !rest.is_empty() {
            let is_couple = matches!(rest, [a, b, ..] if a.pair.model == b.pair.model && domains::go_together(length(a), length(b)));
            groups.extend(rest.split_off_mut(..1 + usize::from(is_couple)));
        }
        let cost = |group: &&mut [&mut Survivor]| {
            group.len() as u64 * domains::cost(&self.models[group[0].pair.model as usize], length(group[0]))
        };
        let hits = paced::map(&mut groups, cost, |group| match group {
            [a, b] => self.hits_of(chunk, [a, b]),
            _ => self.hits_of(chunk, [group[0]]),
        });
        let mut hits: Vec<_> = hits.into_iter().flatten().collect();
        hits.sort_unstable_by_key(|&(pair, _)| pair);
        hits.into_iter().filter_map(|(_, hit)| hit.transpose()).collect()
    }

    /// Runs Forward in earnest on pairs of one profile, and everything after it.
    fn hits_of<const N: usize>(
        &self,
        chunk: &'a Chunk,
        survivors: [&mut Survivor; N],
    ) -> Vec<(Pair, Outcome<'a>)> {
        let (model, needs, _) = self.parts(chunk, survivors[0].pair);
        let sequences = survivors.each_ref().map(|survivor| chunk.sequence(survivor.pair.record as usize));
        let mut kept = Vec::with_capacity(N);
        for ((survivor, parse), sequence) in
            survivors.into_iter().zip(Parse::new(self.level, model, sequences)).zip(sequences)
        {
            if survivor.null.is_exceeded(parse.nats, needs.forward, model, sequence) {
                survivor.passed = 4;
                kept.extend(self.may_be_kept(chunk, survivor.pair, parse.nats).then_some((*survivor, parse)));
            }
        }
        let decoded = match &kept[..] {
            [(_, a), (_, b)] => Parse::decode([a, b]).into(),
            _ => kept.iter().flat_map(|(_, parse)| Parse::decode([parse])).collect::<Vec<_>>(),
        };
        let hit = |((survivor, parse), rows): (&(Survivor, Parse), Vec<_>)| {
            (survivor.pair, self.hit(chunk, survivor, parse, &rows))
        };
        kept.iter().zip(decoded).map(hit).collect()
    }

    fn hit(&self, chunk: &'a Chunk, survivor: &Survivor, parse: &Parse, rows: &[Decoded]) -> Outcome<'a> {
        let (pair, options) = (survivor.pair, self.search.options);
        let (model, _, sequence) = self.parts(chunk, pair);
        let (record, title) = (chunk.first() + pair.record as usize, chunk.title(pair.record as usize));
        let describe = || format!("{} on record {}", model.profile.name().escape_ascii(), record + 1);
        if self.pass.used_gpu() {
            let agrees = survivor.msv.is_none_or(|nats| nats == Msv::score(self.level, model, sequence))
                && survivor.viterbi.is_none_or(|nats| nats == Viterbi::score(self.level, model, sequence));
            self.pass.confirm(agrees, || format!("the filter scores of {}", describe()))?;
        }
        let domains = parse.domains(rows, options.seed).map_err(|TooLarge| {
            let problem =
                format!("{}: aligning it needs more memory than there is, or than 8 GiB", describe());
            Error::input(self.search.sequences.file(), problem)
        })?;
        let hit = scores::hit(model.profile, (record, title, sequence), parse.nats, domains, options.null2);
        Ok(hit.filter(|hit| self.is_kept(chunk, pair, hit.bits)).map(|hit| (self.roles(chunk, pair).0, hit)))
    }

    /// Whether a pair with this Forward score could end up being kept.
    fn may_be_kept(&self, chunk: &Chunk, pair: Pair, forward: f32) -> bool {
        self.is_kept(chunk, pair, scores::most_bits(forward, chunk.length(pair.record as usize)))
    }

    /// HMMER keeps a hit that meets the threshold for the number of targets that it has read so far.
    fn is_kept(&self, chunk: &Chunk, pair: Pair, bits: f32) -> bool {
        let (options, profile) = (self.search.options, self.models[pair.model as usize].profile);
        let search_space = options.search_space.unwrap_or((self.roles(chunk, pair).1 + 1) as f64);
        let evalue = profile.calibration.forward.exponential_p(bits) * search_space;
        options.thresholds(profile)[0].sequence.is_met(bits, evalue)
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
