//! The filters on a GPU. A group of threads, as large as its profile needs, takes one pair.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::super::Model;
use super::steps::{Step, Weight};
use super::{Algorithm, Plan7};
use crate::gpu::{Capabilities, Fault, Session, Shader};
use crate::hmm::SYMBOLS;

const MAX_STATES: usize = 2048;
/// Rows come one after another, so a longer sequence would keep the whole GPU waiting for it.
const MAX_LENGTH: usize = 8000;
const MAX_WORKGROUPS: usize = 65_535;
/// A table has the factors for scans over up to 2 ^ `SCAN_STEPS` lanes.
const SCAN_STEPS: usize = 8;
/// The fields of a [`Step`] that the shader reads.
const FIELDS: usize = 9;

pub fn fits(model: &Model, length: usize) -> bool {
    model.states() <= MAX_STATES && length <= MAX_LENGTH
}

/// The work of a workgroup: some sequences of similar length against one profile.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Task {
    pub table: u32,
    pub lanes: u32,
    pub first_job: u32,
    pub job_count: u32,
    pub rows: u32,
    pub start: u32,
    pub exit: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Job {
    pub word: u32,
    pub length: u32,
    pub leave: u32,
    pub place: u32,
}

#[derive(Clone, Copy)]
pub struct Layout {
    /// The states that a thread keeps in registers, with their transitions.
    pub depth: usize,
    /// Larger groups than this go through workgroup memory.
    pub subgroup: usize,
    pub is_software: bool,
}

impl Layout {
    pub fn new(capabilities: &Capabilities) -> Self {
        let subgroup = (capabilities.min_subgroup_size as usize).min(32);
        Self { depth: if subgroup == 32 { 16 } else { 8 }, subgroup, is_software: capabilities.software }
    }

    fn lanes(self, states: usize) -> usize {
        states.div_ceil(self.depth).next_power_of_two()
    }

    /// Whether subgroups serve for a profile, and the threads of its workgroups.
    fn variant(self, states: usize) -> (bool, usize) {
        match self.lanes(states) {
            lanes if lanes <= self.subgroup => (true, if self.is_software { 32 } else { 64 }),
            // Software adapters pay for every idle thread.
            lanes if self.is_software && lanes <= 32 => (false, 32),
            _ => (false, MAX_STATES / self.depth),
        }
    }

    fn shader<A: Algorithm>(self, (subgroups, threads): (bool, usize)) -> Shader {
        const PARTS: [&str; 3] = [
            include_str!("../../../../shaders/shared/thread.wgsl"),
            include_str!("../../../../shaders/shared/exchange.wgsl"),
            include_str!("../../../../shaders/plan7.wgsl"),
        ];
        Shader::new(if A::SUMS { "forward" } else { "viterbi" }, &PARTS)
            .with("FORWARD", A::SUMS)
            .with("SUBGROUPS", subgroups)
            .with("THREADS", threads as u32)
            .with("QUADS", self.depth as u32 / 4)
            .with("SCAN_STEPS", if subgroups { self.subgroup } else { threads }.ilog2())
    }

    /// The shaders for profiles of these lengths.
    pub fn shaders<A: Algorithm>(self, states: impl IntoIterator<Item = usize>) -> Vec<Shader> {
        let states = states.into_iter().filter(|&states| states <= MAX_STATES);
        let variants: BTreeSet<_> = states.map(|states| self.variant(states)).collect();
        variants.into_iter().map(|variant| self.shader::<A>(variant)).collect()
    }

    /// In quads of weights.
    fn table_size(self, model: &Model) -> usize {
        if fits(model, 0) {
            ((FIELDS + SYMBOLS) * self.depth + SCAN_STEPS) / 4 * self.lanes(model.states())
        } else {
            0
        }
    }

    /// Transitions by field, then the scan's factors, then emissions by code. Each of those has
    /// the first quad of every lane, then the second, and so on.
    fn push_table<A: Algorithm>(self, model: &Model, table: &mut Vec<[u32; 4]>) {
        let (lanes, states) = (self.lanes(model.states()), model.states());
        let steps = A::steps(model, lanes, self.depth);
        let mut push = |depth: usize, by_lane: &[A::Weight]| {
            for quad in 0..depth / 4 {
                table.extend(by_lane.chunks(depth).map(|block| block.as_chunks().0[quad].map(Weight::bits)));
            }
        };
        let fields = |s: &Step<A::Weight>| -> [_; FIELDS] {
            [
                s.entry,
                s.carried,
                s.match_match,
                s.delete_match,
                s.match_insert,
                s.insert_insert,
                s.match_delete,
                s.delete_delete,
                s.exit,
            ]
        };
        for field in 0..FIELDS {
            push(self.depth, &steps.states.iter().map(|step| fields(step)[field]).collect::<Vec<_>>());
        }
        let spans =
            (0..lanes * SCAN_STEPS).map(|at| steps.span_before(at / SCAN_STEPS, 1 << (at % SCAN_STEPS)));
        push(SCAN_STEPS, &spans.collect::<Vec<_>>());
        let mut emissions = vec![A::Weight::ZERO; lanes * self.depth];
        for row in A::emissions(model).chunks(states) {
            emissions[..states].copy_from_slice(row);
            push(self.depth, &emissions);
        }
    }
}

pub(super) fn run<A: Algorithm>(
    session: &mut Session,
    layout: Layout,
    kernel: &Plan7<A>,
    pairs: Range<usize>,
) -> Result<Vec<i32>, Fault> {
    let (models, chunk) = (kernel.models, kernel.chunk);
    let mut starts = vec![0];
    models.iter().for_each(|model| starts.push(starts[starts.len() - 1] + layout.table_size(model)));
    let codes = session.resident(chunk.residence(), "codes", || session.upload(chunk.codes()))?;
    let tables = session.resident(&models.residence, A::NAME, || {
        let mut tables = Vec::with_capacity(starts[models.len()]);
        models
            .iter()
            .filter(|model| fits(model, 0))
            .for_each(|model| layout.push_table::<A>(model, &mut tables));
        session.upload(&tables)
    })?;

    let (mut jobs, mut tasks) = (Vec::with_capacity(pairs.len()), Vec::new());
    for run in kernel.pairs[pairs.clone()].chunk_by(|a, b| a.model == b.model) {
        let (number, first) = (run[0].model as usize, jobs.len());
        jobs.extend(run.iter().zip(first as u32..).map(|(pair, place)| {
            let (start, length) = (chunk.start(pair.record as usize), chunk.length(pair.record as usize));
            Job { word: start as u32 / 4, length: length as u32, leave: A::leave(length).bits(), place }
        }));
        jobs[first..].sort_unstable_by_key(|job| Reverse(job.length));
        let (variant, lanes) =
            (layout.variant(models[number].states()), layout.lanes(models[number].states()));
        let groups = variant.1 / lanes;
        tasks.extend((first..jobs.len()).step_by(groups).map(|job| {
            let (table, job_count) = (starts[number] as u32, groups.min(jobs.len() - job) as u32);
            (
                variant,
                Task {
                    table,
                    lanes: lanes as u32,
                    first_job: job as u32,
                    job_count,
                    rows: jobs[job].length,
                    start: A::START.bits(),
                    exit: A::EXIT.bits(),
                },
            )
        }));
    }
    // The longest tasks start first, so that none is left running alone. Among the rest, those
    // of one profile stay together and share its table in the cache.
    tasks.sort_by_key(|&(variant, task)| (variant, Reverse(task.rows / 1024)));

    let (jobs, scores) = (session.upload(&jobs)?, session.zeroed(4 * pairs.len())?);
    for tasks in tasks.chunk_by(|a, b| a.0 == b.0).flat_map(|tasks| tasks.chunks(MAX_WORKGROUPS)) {
        let list = session.upload(&tasks.iter().map(|&(_, task)| task).collect::<Vec<_>>())?;
        session.dispatch(
            &layout.shader::<A>(tasks[0].0),
            &[&list, &jobs, &codes, &tables, &scores],
            tasks.len() as u32,
        )?;
    }
    let limit = |(raw, at)| {
        let (model, sequence) = kernel.pair(at);
        A::limit(raw, model, sequence.len())
    };
    Ok(session.read(&scores, pairs.len())?.into_iter().zip(pairs).map(limit).collect())
}
