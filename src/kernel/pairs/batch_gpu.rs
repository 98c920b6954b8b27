//! Launches `shaders/short_pairs.wgsl`.

use std::cmp::Reverse;
use std::collections::HashMap;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::{Pair, Task, end_bits, upload_matrix};
use crate::align::Mode;
use crate::align::block::End;
use crate::align::path::{Path, Step};
use crate::gpu::{Capabilities, Fault, Session, Shader};
use crate::hit::Alignment;

pub const NAME: &str = "short-pairs";
const THREADS: usize = 64;
const LANES: usize = 16;
const GROUPS: usize = THREADS / LANES;
const LANE_ROWS: usize = 8;
/// A longer sequence would keep a few lanes busy long after the others have finished.
const LONGEST: usize = 4096;
/// Under lavapipe's limit on the rounds of an invocation's loops.
const SOFTWARE_ROUNDS: usize = 60_000;
/// The shader packs a score with 5 more bits.
const HIGHEST_VALUE: i64 = 1 << 26;
/// The borders and bits of enough pairs to fill the largest GPUs.
const SCRATCH_BYTES: u64 = 512 << 20;
const SCRATCH_ITEM_BYTES: usize = 16;
const MAX_WORKGROUPS: usize = 65_535;
/// The words before a path: its end's rows, columns and score, and its length.
const PATH_HEADER: usize = 4;
const STEPS_IN_WORD: usize = 16;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Params {
    first_job: u32,
    open: i32,
    extend: i32,
    ends: u32,
    leading_open: i32,
    leading_extend: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Job {
    rows: u32,
    columns: u32,
    corner: i32,
    query_word: u32,
    target_word: u32,
    first_scratch: u32,
    first_path: u32,
}

impl Job {
    fn tiles_and_steps(&self) -> (usize, usize) {
        ((self.rows as usize).div_ceil(LANES * LANE_ROWS), (self.columns as usize).div_ceil(4))
    }

    fn scratch_items(&self) -> usize {
        let (tiles, steps) = self.tiles_and_steps();
        2 * tiles * steps + (steps + LANES) * LANES
    }

    fn path_words(&self) -> usize {
        PATH_HEADER + ((self.rows + self.columns) as usize).div_ceil(STEPS_IN_WORD)
    }
}

pub fn suits(task: Task, pair: Pair) -> bool {
    pair.iter().all(|sequence| (1..=LONGEST).contains(&sequence.len()))
        && task.mode.bias(task.scoring.gaps, pair[0].len(), pair[1].len())
            + LONGEST as i64 * i64::from(i8::MAX)
            < HIGHEST_VALUE
}

pub fn shader(capabilities: &Capabilities, mode: Mode) -> Shader {
    super::shader(NAME, include_str!("../../../shaders/short_pairs.wgsl"), mode.ends())
        .with("SUBGROUPS", capabilities.min_subgroup_size as usize >= LANES)
        .with("THREADS", THREADS as u32)
        .with("LANES", LANES as u32)
        .with("QUADS", LANE_ROWS as u32 / 4)
}

pub fn align(session: &mut Session, task: Task, pairs: &[Pair]) -> Result<Vec<Alignment>, Fault> {
    let (capabilities, gaps) = (session.capabilities(), task.scoring.gaps);
    let (mut codes, mut places, mut path_words) = (Vec::new(), HashMap::new(), 0);
    // A sequence that is in many pairs is sent once.
    let mut word_of = |sequence: &[u8]| {
        *places.entry(std::ptr::from_ref(sequence)).or_insert_with(|| {
            let start = codes.len();
            codes.extend_from_slice(sequence);
            codes.resize(codes.len().next_multiple_of(4), 0);
            start / 4
        })
    };
    let mut job = |&[query, target]: &Pair| {
        let [rows, columns, query_word, target_word, first_path] =
            [query.len(), target.len(), word_of(query), word_of(target), path_words].map(|n| n as u32);
        let corner = task.mode.matrix(gaps, query, target).corner;
        let job = Job { rows, columns, corner, query_word, target_word, first_scratch: 0, first_path };
        path_words += job.path_words();
        job
    };
    let in_order: Vec<_> = pairs.iter().map(&mut job).collect();

    // The pairs of a workgroup should be alike, since all take as long as the largest.
    let mut jobs = in_order.clone();
    jobs.sort_unstable_by_key(|job| Reverse(job.tiles_and_steps()));
    jobs.resize(jobs.len().next_multiple_of(GROUPS), Job::zeroed());
    if capabilities.software && jobs.chunks(GROUPS).any(|workgroup| rounds(workgroup) > SOFTWARE_ROUNDS) {
        return Err(Fault::TooLarge);
    }
    let room = SCRATCH_BYTES.min(capabilities.binding_bytes).min(capabilities.memory_bytes / 2) as usize;
    let (dispatches, items) = share_scratch(&mut jobs, room / SCRATCH_ITEM_BYTES).ok_or(Fault::TooLarge)?;

    // Few sizes, so that the shared buffer is seldom made again.
    let scratch = session.scratch((items * SCRATCH_ITEM_BYTES).next_power_of_two().min(room))?;
    let (matrix, words) = (upload_matrix(session, task.scoring)?, session.upload(&codes)?);
    let (jobs, paths) = (session.upload(&jobs)?, session.zeroed(4 * path_words)?);
    let (leading, mut first_job) = (task.mode.leading_gaps(gaps), 0);
    for workgroups in dispatches {
        let params = session.upload(&[Params {
            first_job,
            open: gaps.open,
            extend: gaps.extend,
            ends: end_bits(task.mode.ends()),
            leading_open: leading.open,
            leading_extend: leading.extend,
        }])?;
        let bindings = [&params, &matrix, &jobs, &words, &scratch, &paths];
        session.dispatch(&shader(&capabilities, task.mode), &bindings, workgroups as u32)?;
        first_job += (workgroups * GROUPS) as u32;
    }
    let paths: Vec<u32> = session.read(&paths, path_words)?;
    let alignments = in_order.par_iter().zip(pairs).map(|(job, &[query, target])| {
        let path = unpack(job, &paths[job.first_path as usize..][..job.path_words()])?;
        Some(path.finish(task.mode, &task.mode.matrix(gaps, query, target)))
    });
    alignments.collect::<Option<_>>().ok_or(Fault::Garbled("a path leaves its matrix".into()))
}

/// The most rounds that the loops of a workgroup's invocations take: two sweeps and a path.
fn rounds(jobs: &[Job]) -> usize {
    let sizes = jobs.iter().map(Job::tiles_and_steps);
    let (tiles, steps) = sizes.fold((0, 0), |most, size| (size.0.max(most.0), size.1.max(most.1)));
    tiles * (2 * (steps + 2 * LANES) + LANES * LANE_ROWS) + GROUPS * 4 * steps
}

/// Places the jobs in a scratch buffer of `room` items, which each dispatch uses anew. Returns the
/// workgroups of each dispatch, and the most items that one needs.
fn share_scratch(jobs: &mut [Job], room: usize) -> Option<(Vec<usize>, usize)> {
    let (mut dispatches, mut used, mut most) = (vec![0], 0, 0);
    for workgroup in jobs.chunks_mut(GROUPS) {
        let needed: usize = workgroup.iter().map(Job::scratch_items).sum();
        if used + needed > room || dispatches.last() == Some(&MAX_WORKGROUPS) {
            dispatches.push(0);
            used = 0;
        }
        for job in workgroup {
            job.first_scratch = used as u32;
            used += job.scratch_items();
        }
        *dispatches.last_mut()? += 1;
        most = most.max(used);
    }
    (most <= room).then_some((dispatches, most))
}

fn unpack(job: &Job, words: &[u32]) -> Option<Path> {
    let (&[rows, columns, score, length], steps) = words.split_first_chunk()?;
    if rows > job.rows || columns > job.columns {
        return None;
    }
    let mut path = Path::new(End { rows: rows as usize, columns: columns as usize, score: score as i32 });
    let (mut done, length) = (0, length as usize);
    while done < length {
        let word = steps.get(done / STEPS_IN_WORD)? >> (2 * (done % STEPS_IN_WORD));
        let step = *[Step::Pair, Step::QueryOnly, Step::TargetOnly].get(word as usize & 3)?;
        let alike = (word ^ ((word & 3) * 0x5555_5555)).trailing_zeros() as usize / 2;
        let count = alike.min(STEPS_IN_WORD - done % STEPS_IN_WORD).min(length - done);
        path.go_back(step, count)?;
        done += count;
    }
    Some(path)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::portability::{all_capabilities, assert_portable, assert_same_layout};

    #[test]
    fn every_variant_is_portable() {
        for capabilities in all_capabilities().filter(|capabilities| !capabilities.f16) {
            assert_portable(&shader(&capabilities, Mode::Global), &capabilities);
            let shader = shader(&capabilities, Mode::Local);
            assert_portable(&shader, &capabilities);
            assert_same_layout!(
                &shader,
                Params { first_job, open, extend, ends, leading_open, leading_extend }
            );
            assert_same_layout!(
                &shader,
                Job { rows, columns, corner, query_word, target_word, first_scratch, first_path }
            );
        }
    }
}
