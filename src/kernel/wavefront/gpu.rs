//! Launches `shaders/wavefront.wgsl`.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::bands::Tiles;
use super::slices::{END, PLACE_BITS, RESTART};
use super::{HOT, Item, Model, Query, Recurrence};
use crate::gpu::{Buffer, Capabilities, Fault, Session, Shader};

/// Values in 16-bit halves are exact up to `CAP`. They are cut down to it every `CAP_PERIOD` steps,
/// and must stay in `RANGE`.
const CAP: i32 = 1024;
const CAP_PERIOD: i32 = 32;
const RANGE: i32 = 0x3800;
/// The lanes that hold a tile, and the most that do so in a widened variant.
const LANES: usize = 8;
const WIDE_LANES: usize = 32;
/// The size of the shader's `Edge`.
const EDGE_BYTES: usize = 32;
/// More than the largest GPUs run at once.
const MAX_THREADS: usize = 128 << 10;
/// Under lavapipe's limit on the rounds of an invocation's loops.
const SOFTWARE_ROUNDS: usize = 60_000;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Params {
    jobs: u32,
    quota: u32,
    border_steps: u32,
    classes: u32,
    open: i32,
    extend: i32,
    offset: i32,
    limit: i32,
}

/// A band of queries against [`Variant::width`] slices.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Job {
    first_tile: u32,
    tiles: u32,
    first_slice: u32,
    first_word: u32,
    steps: u32,
}

impl Job {
    pub fn new(band: &Range<usize>, first_slice: usize, first_word: usize, steps: usize) -> Self {
        let [first_tile, tiles, first_slice, first_word, steps] =
            [band.start, band.len(), first_slice, first_word, steps].map(|n| n as u32);
        Self { first_tile, tiles, first_slice, first_word, steps }
    }
}

/// The variant of the shader for a model on a device.
pub struct Variant<'a> {
    model: &'a Model,
    f16: bool,
    subgroups: bool,
    threads: usize,
    /// The threads that hold a tile.
    lanes: usize,
    /// The query rows in a lane.
    height: usize,
}

/// What one launch sweeps.
pub struct Launch<'a> {
    pub tiles: &'a Tiles,
    pub jobs: Vec<Job>,
    pub words: Buffer,
    /// For each query, one for each of `classes` classes of targets.
    pub cutoffs: &'a [i32],
    pub classes: usize,
    /// About how many results to expect.
    pub capacity: usize,
}

/// Refuses to gather so many words that the launches in flight could not share a tight cap.
pub fn admit_words(words: usize, capabilities: &Capabilities) -> Result<(), Fault> {
    let fits = capabilities.is_roomy() || 4 * words as u64 <= capabilities.memory_bytes / 12;
    fits.then_some(()).ok_or(Fault::TooLarge)
}

/// Whether the values of a sweep of `query` stay within 16-bit halves between two caps.
pub fn fits_halves(model: &Model, query: &Query) -> bool {
    let residues = 1..usize::from(HOT);
    let gains = model.matrix.map(|row| row[residues.clone()].iter().copied().fold(0, i32::max));
    let highest = gains[residues].iter().copied().fold(0, i32::max);
    // The bound takes up to three scores in a column of blocks, and more by way of gaps.
    let across = 3 * highest * 2 * (CAP_PERIOD + 2);
    let down: i32 =
        query.rows.iter().map(|&code| (gains[usize::from(code)] - model.gaps.first()).max(0)).sum();
    CAP + 4 * i32::from(i8::MAX) + across + down < RANGE
}

impl<'a> Variant<'a> {
    /// `may_saturate` allows 16-bit halves, with which high scores are only known to reach [`Variant::limit`].
    pub fn new(model: &'a Model, capabilities: &Capabilities, may_saturate: bool) -> Self {
        let subgroups = capabilities.min_subgroup_size as usize >= LANES;
        // A larger workgroup makes compilers keep to 128 registers, so that more threads run at once.
        let is_large =
            may_saturate && subgroups && capabilities.workgroup_threads >= 512 && !capabilities.software;
        let threads = if is_large { 512 } else { 256 };
        let other_bytes = 16 + if subgroups { 0 } else { threads * EDGE_BYTES };
        let fits = |height: &usize| {
            (usize::from(HOT) + 1) * height * LANES * 4 + other_bytes <= capabilities.workgroup_bytes as usize
        };
        let height = [32, 16].into_iter().find(fits).unwrap_or(8);
        Self { model, f16: capabilities.f16 && may_saturate, subgroups, threads, lanes: LANES, height }
    }

    /// Spreads a tile over as many lanes as share a subgroup. Each cell then costs more, but a long
    /// pair is over sooner.
    pub fn widened(self, capabilities: &Capabilities) -> Self {
        let rows = self.lanes * self.height;
        let lanes = (capabilities.min_subgroup_size as usize).clamp(self.lanes, WIDE_LANES.min(rows / 4));
        Self { lanes, height: rows / lanes, ..self }
    }

    /// Scores from here up may be inexact, and are reported whatever the cut-off.
    pub fn limit(&self) -> i32 {
        if self.f16 { CAP } else { i32::MAX }
    }

    /// The slices that a workgroup sweeps side by side.
    pub fn width(&self) -> usize {
        self.threads / self.lanes
    }

    /// The size of the shader's `Border`. The bound hands down 6 of an edge's 8 values.
    fn border_bytes(&self) -> usize {
        if self.model.recurrence == Recurrence::Bound { EDGE_BYTES / 8 * 6 } else { EDGE_BYTES }
    }

    pub fn tiles(&self) -> Tiles {
        Tiles::new(self.lanes, self.height, if self.f16 { 2 } else { 1 })
    }

    /// `name` tells the kernels that share this shader apart.
    pub fn shader(&self, name: &'static str) -> Shader {
        let parts = [
            include_str!("../../../shaders/shared/score.wgsl"),
            include_str!("../../../shaders/shared/thread.wgsl"),
            include_str!("../../../shaders/shared/lanes.wgsl"),
            include_str!("../../../shaders/shared/append.wgsl"),
            include_str!("../../../shaders/wavefront.wgsl"),
            match self.model.recurrence {
                Recurrence::Bound => include_str!("../../../shaders/score_bound.wgsl"),
                Recurrence::Exact => include_str!("../../../shaders/smith_waterman.wgsl"),
            },
        ];
        let mut shader = Shader::new(name, &parts);
        if self.model.recurrence == Recurrence::Bound {
            shader = shader
                .with("OPENING", self.model.offset() as u32)
                .with("DECAY", 2 * self.model.gaps.extend as u32);
        }
        shader
            .with("F16", self.f16)
            .with("SHORT_BORDER", self.border_bytes() < EDGE_BYTES)
            .with("SUBGROUPS", self.subgroups)
            .with("THREADS", self.threads as u32)
            .with("LANES", self.lanes as u32)
            .with("QUADS", self.height as u32 / 4)
            .with("CODES", HOT + 1)
            .with("CAP_PERIOD", CAP_PERIOD as u32)
            .with("END", END)
            .with("RESTART", RESTART)
            .with("PLACE_BITS", PLACE_BITS)
    }

    /// The pairs that reach their cut-offs, in no fixed order.
    pub fn run(
        &self,
        name: &'static str,
        session: &mut Session,
        mut launch: Launch,
    ) -> Result<Vec<Item>, Fault> {
        let capabilities = session.capabilities();
        // Long jobs go first, so that short ones fill the gaps at the end.
        launch.jobs.sort_by_key(|job| std::cmp::Reverse(job.tiles * job.steps));
        let border_steps =
            launch.jobs.iter().filter(|job| job.tiles > 1).map(|job| job.steps).max().unwrap_or(1);
        let border_bytes = border_steps as usize * self.width() * self.border_bytes();
        // Under a tight cap the tiles' borders need nearly all of it.
        let is_tight = !capabilities.is_roomy();
        let share = if is_tight { 25 } else { 12 };
        let room = capabilities.binding_bytes.min(capabilities.memory_bytes * share / 32) as usize;
        let workgroups = launch.jobs.len().min(MAX_THREADS / self.threads).min(room / border_bytes);
        let rounds = launch
            .jobs
            .first()
            .map_or(1, |job| job.tiles * (job.steps + job.steps / 8 + 24 + self.lanes as u32))
            as usize;
        let quota = if capabilities.software { SOFTWARE_ROUNDS / rounds } else { launch.jobs.len() };
        if workgroups * quota < launch.jobs.len() {
            return Err(Fault::TooLarge);
        }
        let params = session.upload(&[Params {
            jobs: launch.jobs.len() as u32,
            quota: quota as u32,
            border_steps,
            classes: launch.classes as u32,
            open: self.model.gaps.open,
            extend: self.model.gaps.extend,
            offset: self.model.offset(),
            limit: self.limit(),
        }])?;
        // Few sizes, so that the shared buffer is seldom made again.
        let border = session.scratch(if is_tight {
            room
        } else {
            (workgroups * border_bytes).next_power_of_two().min(room)
        })?;
        let matrix = session.upload(self.model.matrix.as_flattened())?;
        let (rows, jobs) = (session.upload(&launch.tiles.rows)?, session.upload(&launch.jobs)?);
        let cutoffs = session.upload(launch.cutoffs)?;
        session.collect(launch.capacity, |session, found| {
            let next_job = session.zeroed(4)?;
            let bindings =
                [&params, &matrix, &rows, &jobs, &cutoffs, &launch.words, &border, &next_job, found];
            session.dispatch(&self.shader(name), &bindings, workgroups as u32)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::bands::Rows;
    use super::*;
    use crate::gpu::portability::{all_capabilities, assert_portable, assert_same_layout, layout};
    use crate::score::Scoring;

    #[test]
    fn every_variant_is_portable() {
        for recurrence in [Recurrence::Bound, Recurrence::Exact] {
            let model = Model::upper_bound(&Scoring::default(), recurrence);
            for capabilities in all_capabilities() {
                let variant = Variant::new(&model, &capabilities, true);
                let shader = variant.shader("wavefront");
                assert_portable(&shader, &capabilities);
                let wide = Variant::new(&model, &capabilities, false).widened(&capabilities);
                assert_portable(&wide.shader("wavefront"), &capabilities);
                assert_same_layout!(
                    &shader,
                    Params { jobs, quota, border_steps, classes, open, extend, offset, limit }
                );
                assert_same_layout!(&shader, Job { first_tile, tiles, first_slice, first_word, steps });
                assert_same_layout!(&shader, Rows { codes, continues, counts, query });
                assert_same_layout!(&shader, Item { query, place, score });
                assert_eq!(layout(&shader, "Edge").0, EDGE_BYTES);
                if recurrence == Recurrence::Bound {
                    assert_eq!(layout(&shader, "Border").0, variant.border_bytes());
                }
            }
        }
    }
}
