//! The dense scan: an upper bound on the score of every query against every target. It keeps
//! the pairs whose bound reaches a cut-off, so it loses none whose score does.

mod check;
mod recurrence;
mod targets;
#[cfg(test)]
mod tests;

use std::iter::repeat;
use std::ops::{Range, RangeInclusive};

use fearless_simd::Level;
use rayon::prelude::*;

pub use targets::{Part, Targets};

use super::wavefront::gpu::{Job, Launch, Variant, admit_words, fits_halves};
use super::wavefront::slices::{CLASSES, TARGET_CUTTING};
use super::wavefront::{Cutting, Item, Model, Query, Recurrence, simd};
use crate::engine::{Cost, Kernel, Pass, Sample, runs, split_range};
use crate::error::Result;
use crate::gpu::{Capabilities, Fault, Session, Shader};
use crate::score::Scoring;
use targets::{SHEET, Target, WITNESS};

/// Keeps one workgroup's job well under a driver's watchdog.
const QUERY_CUTTING: Cutting = Cutting { core: 7680 };
/// The query rows in one input. With a few sheets of slices, they keep a GPU full while its longest job runs.
const INPUT_ROWS: u64 = 160 << 10;
/// Targets that fill less of their sheets leave so many lanes idle that scoring every pair exactly is faster.
const LEAST_FILL: f64 = 0.2;

/// The bound of a pair whose score may be anything.
pub const UNBOUNDED: i32 = i32::MAX;

/// A pair that may reach its cut-off. A pair with a long sequence can come up once for each
/// piece. The pieces in which an optimal alignment ends are a candidate if it reaches the cut-off,
/// and it scores no more than their bound. Unless that is [`UNBOUNDED`], they hold all of it.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub query: u32,
    pub target: u32,
    pub bound: i32,
    query_piece: u32,
    target_piece: u32,
}

impl Candidate {
    fn new(origin: &Origin, part: &Part, target: Target, bound: i32) -> Self {
        let (query_piece, target_piece) = (origin.piece, target.piece);
        let target = part.chunk.first() as u32 + target.record;
        Self { query: origin.query, target, bound, query_piece, target_piece }
    }

    pub fn query_range(&self, length: usize) -> Range<usize> {
        QUERY_CUTTING.range(length, self.query_piece as usize)
    }

    pub fn target_range(&self, length: usize) -> Range<usize> {
        TARGET_CUTTING.range(length, self.target_piece as usize)
    }
}

/// Which piece of which query some rows are.
struct Origin {
    query: u32,
    piece: u32,
    residues: u32,
    is_cut: bool,
}

impl Origin {
    /// Past the head start, a piece of a pair says nothing about the next one.
    fn highest_bound(&self, model: &Model, target_length: usize) -> i32 {
        if self.is_cut || TARGET_CUTTING.pieces(target_length) > 1 { model.head_start() } else { i32::MAX }
    }
}

pub struct Scan<'a> {
    model: Model,
    fits_halves: bool,
    scoring: &'a Scoring,
    targets: &'a Targets<'a>,
    /// These three have an entry for each piece of a query.
    queries: Vec<Query>,
    origins: Vec<Origin>,
    cutoffs: Vec<[i32; CLASSES]>,
}

pub struct Input<'a> {
    part: Part<'a>,
    queries: Range<usize>,
}

pub struct Output {
    /// What the sweep reported, witnesses included, and the score from which that is inexact.
    items: Vec<Item>,
    limit: i32,
    candidates: Vec<Candidate>,
}

impl<'a> Scan<'a> {
    /// Candidates will number `queries` from 0. Every cut-off is 1 until it is set.
    pub fn new(
        queries: &[&[u8]],
        targets: &'a Targets<'a>,
        scoring: &'a Scoring,
        recurrence: Recurrence,
    ) -> Self {
        let (mut rows, mut origins) = (Vec::new(), Vec::new());
        for (query, sequence) in (0..).zip(queries) {
            let pieces = QUERY_CUTTING.pieces(sequence.len());
            for piece in 0..pieces {
                let stretch = QUERY_CUTTING.piece(sequence, piece);
                rows.push(stretch.rows());
                origins.push(Origin {
                    query,
                    piece: piece as u32,
                    residues: stretch.codes.len() as u32,
                    is_cut: pieces > 1,
                });
            }
        }
        let mut cutoffs = vec![[1; CLASSES]; rows.len()];
        cutoffs.iter_mut().for_each(|cutoffs| cutoffs[WITNESS] = i32::MIN);
        let model = Model::upper_bound(scoring, recurrence);
        Self {
            fits_halves: rows.iter().all(|query| fits_halves(&model, query)),
            model,
            scoring,
            targets,
            queries: rows,
            origins,
            cutoffs,
        }
    }

    /// Lowers the head start to just above the cut-offs, which must stay as they are from now on.
    /// It then dies away sooner, but fewer pieces get a bound.
    pub fn fit_head_start(&mut self) {
        const MARGIN: i32 = 16;
        let highest = self.cutoffs.iter().flatten().copied().max().unwrap_or(0);
        self.model.set_head_start(highest.saturating_add(MARGIN).min(self.model.head_start()));
    }

    /// `cutoff` gives the least score that matters for a query against a target of any of some lengths.
    pub fn set_cutoffs(&mut self, cutoff: impl Fn(usize, RangeInclusive<usize>) -> i32 + Sync) {
        self.cutoffs.par_iter_mut().zip(&self.origins).for_each(|(cutoffs, origin)| {
            for (class, lengths) in &self.targets.classes {
                let highest = origin.highest_bound(&self.model, *lengths.end());
                cutoffs[*class] = cutoff(origin.query as usize, lengths.clone()).clamp(1, highest);
            }
        });
    }

    /// The candidates in `parts` of the targets. Which pairs below their cut-offs are among them
    /// differs between back ends.
    pub fn run(&self, pass: &Pass, parts: &[Part<'a>]) -> Result<Vec<Candidate>> {
        if parts.iter().all(|part| part.fill() < LEAST_FILL) {
            return Ok(parts.iter().flat_map(|part| self.every_pair(part)).collect());
        }
        let groups =
            runs(0..self.queries.len(), repeat(INPUT_ROWS), |query| self.queries[query].rows.len() as u64);
        let inputs = groups.flat_map(|queries| {
            parts.iter().map(move |part| Input { part: part.clone(), queries: queries.clone() })
        });
        let candidates: Vec<_> =
            pass.run(self, inputs)?.into_iter().flat_map(|output| output.candidates).collect();
        pass.engine().count("pairs that passed the scan", candidates.len());
        Ok(candidates)
    }

    fn every_pair(&self, part: &Part) -> Vec<Candidate> {
        let targets = part.targets();
        let pairs =
            self.origins.iter().flat_map(|origin| targets.iter().map(move |&target| (origin, target)));
        pairs.map(|(origin, target)| Candidate::new(origin, part, target, UNBOUNDED)).collect()
    }

    fn rows(&self, queries: &Range<usize>) -> u64 {
        self.origins[queries.clone()].iter().map(|origin| u64::from(origin.residues)).sum()
    }

    fn variant(&self, capabilities: &Capabilities) -> Variant<'_> {
        Variant::new(&self.model, capabilities, self.fits_halves)
    }

    /// Turns what a sweep reported into candidates. `None` if it names a pair outside `input`.
    fn output(&self, input: &Input, items: Vec<Item>, limit: i32) -> Option<Output> {
        let part = &input.part;
        let mut candidates = Vec::with_capacity(items.len());
        for item in &items {
            let query = Some(item.query as usize).filter(|query| input.queries.contains(query))?;
            let (origin, target) = (&self.origins[query], part.at(item.place)?);
            let length = part.chunk.length(target.record as usize);
            let is_unbounded = item.score >= origin.highest_bound(&self.model, length).min(limit);
            if is_unbounded || item.score >= self.cutoffs[query][part.class(target)] {
                let bound = if is_unbounded { UNBOUNDED } else { item.score };
                candidates.push(Candidate::new(origin, part, target, bound));
            }
        }
        Some(Output { items, limit, candidates })
    }
}

impl<'a> Kernel for Scan<'a> {
    type Input = Input<'a>;
    type Output = Output;
    const LEADS: bool = true;

    fn name(&self) -> &'static str {
        match self.model.recurrence {
            Recurrence::Bound => "score-bound",
            Recurrence::Exact => "exact-scan",
        }
    }

    fn cost(&self, input: &Input<'a>) -> Cost {
        self.model.recurrence.cost(self.rows(&input.queries), input.part.residues() as u64)
    }

    fn cells(&self, input: &Input<'a>) -> u64 {
        self.rows(&input.queries) * input.part.residues() as u64
    }

    fn split(&self, input: Input<'a>, budget: Cost) -> (Input<'a>, Option<Input<'a>>) {
        let share = budget as f64 / self.cost(&input).max(1) as f64;
        let Input { part: Part { chunk, packing, slices }, queries } = input;
        let with =
            |slices, queries| Input { part: Part { chunk, packing: packing.clone(), slices }, queries };
        if slices.len() > SHEET {
            // A small rest would leave most of a GPU idle.
            let share = if share > 0.75 { 1.0 } else { share };
            let cut = slices.start + ((slices.len() as f64 * share) as usize).max(1).next_multiple_of(SHEET);
            let rest = (cut < slices.end).then(|| with(cut..slices.end, queries.clone()));
            return (with(slices.start..cut.min(slices.end), queries), rest);
        }
        let rows = (self.rows(&queries) as f64 * share) as u64;
        let (first, rest) = split_range(queries, rows, |query| self.origins[query].residues.into());
        (with(slices.clone(), first), rest.map(|rest| with(slices, rest)))
    }

    fn cpu(&self, level: Level, input: &Input<'a>) -> Output {
        let part = &input.part;
        let range = input.queries.clone();
        let queries = simd::Queries {
            first: range.start,
            queries: &self.queries[range.clone()],
            cutoffs: &self.cutoffs[range],
        };
        let width = simd::width(level);
        let (mut words, mut items) = (Vec::new(), Vec::new());
        for first in part.slices.clone().step_by(width) {
            words.clear();
            part.gather(first, width, &mut words);
            simd::sweep(level, &self.model, queries, first, &words, &mut items);
        }
        self.output(input, items, simd::LIMIT).expect("the sweep reports only what it was given")
    }

    fn shaders(&self, capabilities: &Capabilities, _: &Input<'a>) -> Option<Vec<Shader>> {
        Some(vec![self.variant(capabilities).shader(self.name())])
    }

    fn gpu(&self, session: &mut Session, input: &Input<'a>) -> Result<Output, Fault> {
        let part @ Part { packing, slices, .. } = &input.part;
        let capabilities = session.capabilities();
        let variant = self.variant(&capabilities);
        let (steps, width) = (packing.slices.steps(), variant.width());
        let upload = |slices: Range<usize>| {
            admit_words(slices.len() * steps, &capabilities)?;
            let starts: Vec<_> = (0..=slices.len().div_ceil(width)).map(|i| i * width * steps).collect();
            session.upload_parts(&starts, |i, words| part.gather(slices.start + i * width, width, words))
        };
        // A chunk that holds a chromosome is too large to send as a whole.
        let stays = capabilities.is_roomy() && packing.slices.len() * steps * 4 <= 64 << 20;
        let (words, origin) = if stays {
            (session.resident(&packing.residence, "slices", || upload(0..packing.slices.len()))?, 0)
        } else {
            (upload(slices.clone())?, slices.start)
        };
        let mut tiles = variant.tiles();
        let bands = tiles.add(&self.queries[input.queries.clone()], 0);
        let sheets = slices.clone().step_by(width);
        let jobs = sheets.flat_map(|first| {
            bands.iter().map(move |band| Job::new(band, first, (first - origin) * steps, steps))
        });
        let pairs = input.queries.len() * part.targets().len();
        let launch = Launch {
            tiles: &tiles,
            jobs: jobs.collect(),
            words,
            cutoffs: self.cutoffs[input.queries.clone()].as_flattened(),
            classes: CLASSES,
            capacity: pairs
                .min((pairs / 8).clamp(1 << 16, 1 << 20))
                .min(capabilities.memory_bytes as usize >> 11),
        };
        let mut items = variant.run(self.name(), session, launch)?;
        items.iter_mut().for_each(|item| item.query = item.query.wrapping_add(input.queries.start as u32));
        self.output(input, items, variant.limit())
            .ok_or(Fault::Garbled("a result for a pair that was not sent".into()))
    }

    fn check(
        &self,
        level: Level,
        input: &Input<'a>,
        output: &Output,
        sample: &mut Sample,
    ) -> Result<(), String> {
        check::check(self, level, input, output, sample)
    }
}
