//! Launches `shaders/long_pair.wgsl`.

use std::ops::Range;
use std::time::Duration;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::long::{LongSweep, SAMPLED_TILES};
use super::{end_bits, upload_matrix};
use crate::align::block::{Edge, End, Ends, Side};
use crate::align::grid::{Grid, Tile};
use crate::align::tiled::UNIT;
use crate::gpu::{Buffer, Capabilities, Fault, Session, Shader};

pub const NAME: &str = "long-pair";
/// The fewest rows between two waypoints.
const WAYPOINT_ROWS: usize = 512;
/// The time for which rounds are submitted at once.
const SUBMISSION: Duration = Duration::from_millis(100);

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Params {
    rows: u32,
    columns: u32,
    open: i32,
    extend: i32,
    highest: i32,
    ends: u32,
    first_workgroup: u32,
    first_round: u32,
    tile_rows: u32,
    tile_columns: u32,
    tiles_across: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Carry {
    edge: [u32; 8],
    corner: i32,
    peak_columns: u32,
    peak: i32,
    unused: [u32; 2],
    rows: u32,
    columns: u32,
    score: i32,
}

/// The bytes of tiles that a GPU can hold. Their sides are rounded up, and lanes need room too.
pub fn room_for_tiles(capabilities: &Capabilities) -> usize {
    (capabilities.binding_bytes.min(capabilities.memory_bytes * 3 / 4) * 3 / 4) as usize
}

/// How the work is laid out on a device.
#[derive(Clone, Copy)]
pub struct Shape {
    subgroups: bool,
    threads: usize,
    /// The lanes of a band, and the rows of a lane.
    lanes: usize,
    lane_rows: usize,
    round_steps: usize,
}

impl Shape {
    pub fn of(capabilities: &Capabilities) -> Self {
        let lanes = capabilities.min_subgroup_size.min(32) as usize;
        if lanes >= 8 && capabilities.workgroup_bytes >= 32 << 10 {
            // The bands share one table of scores, and need no barrier.
            Self { subgroups: true, threads: 128, lanes, lane_rows: 16, round_steps: 4 * lanes }
        } else {
            Self { subgroups: false, threads: 64, lanes: 64, lane_rows: 16, round_steps: 128 }
        }
    }

    pub fn shader(self, ends: Ends) -> Shader {
        // Tiles begin where bands do.
        assert!(UNIT.is_multiple_of(self.band_rows()));
        super::shader(NAME, include_str!("../../../shaders/long_pair.wgsl"), ends)
            .with("SUBGROUPS", self.subgroups)
            .with("THREADS", self.threads as u32)
            .with("LANES", self.lanes as u32)
            .with("QUADS", self.lane_rows as u32 / 4)
            .with("ROUND_STEPS", self.round_steps as u32)
    }

    fn band_rows(self) -> usize {
        self.lanes * self.lane_rows
    }
}

/// When each workgroup runs.
struct Schedule {
    workgroups: usize,
    round_steps: usize,
    /// The steps by which a workgroup runs behind the one above it.
    lag: usize,
    /// The steps from its first lane's first to its last lane's last.
    duration: usize,
}

impl Schedule {
    fn new(Shape { threads, lanes, lane_rows, round_steps, .. }: Shape, rows: usize, columns: usize) -> Self {
        let lag = threads / lanes * (round_steps + lanes);
        let duration = columns.div_ceil(4) + lag - round_steps - 1;
        Self { workgroups: rows.div_ceil(threads * lane_rows), round_steps, lag, duration }
    }

    fn rounds(&self) -> usize {
        ((self.workgroups - 1) * self.lag + self.duration).div_ceil(self.round_steps)
    }

    /// The workgroups with work in any of `rounds`.
    fn workgroups_in(&self, rounds: &Range<usize>) -> Range<usize> {
        let first = (rounds.start * self.round_steps + 1).saturating_sub(self.duration).div_ceil(self.lag);
        first..self.workgroups.min((rounds.end * self.round_steps).div_ceil(self.lag))
    }
}

pub fn sweep(session: &mut Session, sweep: &LongSweep) -> Result<Grid, Fault> {
    let &LongSweep { scoring, block, tiling, .. } = sweep;
    let (rows, columns) = (block.query.len(), block.target.len());
    let shape @ Shape { threads, lane_rows, .. } = Shape::of(&session.capabilities());
    let schedule = Schedule::new(shape, rows, columns);
    let (lanes, (down, across)) = (schedule.workgroups * threads, tiling.counts(block));
    let tiles = session.zeroed(down * across * tile_edges(sweep) * size_of::<Edge>())?;

    // Separators and zeros fill the last workgroup and the last step.
    let upload = |codes: &[u8], side: Side, padded: usize| -> Result<_, Fault> {
        let (mut codes, mut edges) = (codes.to_vec(), side.to_vec(codes.len()));
        codes.resize(padded, 0);
        edges.resize(padded, Edge::default());
        Ok((session.upload(&codes)?, session.upload(&edges)?))
    };
    let (query, lefts) = upload(block.query, block.left, lanes * lane_rows)?;
    let (target, tops) = upload(block.target, block.top, columns.next_multiple_of(4))?;
    let carry = |lane: usize| Carry {
        corner: (lane * lane_rows).min(rows).checked_sub(1).map_or(block.corner, |row| block.left.at(row).h),
        ..Carry::zeroed()
    };
    let carries = session.upload(&(0..lanes).map(carry).collect::<Vec<_>>())?;
    let matrix = upload_matrix(session, scoring)?;

    let (mut done, mut count, mut best) = (0, 8, 0);
    while done < schedule.rounds() {
        let rounds = done..schedule.rounds().min(done + count);
        let workgroups = schedule.workgroups_in(&rounds);
        let params = session.upload(&[Params {
            rows: rows as u32,
            columns: columns as u32,
            open: scoring.gaps.open,
            extend: scoring.gaps.extend,
            highest: scoring.matrix.highest().max(0),
            ends: end_bits(block.ends),
            first_workgroup: workgroups.start as u32,
            first_round: done as u32,
            tile_rows: tiling.rows as u32,
            tile_columns: tiling.columns as u32,
            tiles_across: across as u32,
        }])?;
        let (progress, before) =
            (session.upload(&[vec![best], vec![0; workgroups.len()]].concat())?, session.busy());
        let bindings = [&params, &matrix, &query, &target, &lefts, &tops, &carries, &progress, &tiles];
        session.dispatch_times(
            &shape.shader(block.ends),
            &bindings,
            workgroups.len() as u32,
            rounds.len(),
        )?;
        best = session.read::<i32>(&progress, 1)?[0];
        (sweep.progress)(block.cells() / schedule.rounds() as u64 * rounds.len() as u64);
        // Later rounds have more workgroups, so a submission grows by steps.
        let growth = SUBMISSION.div_duration_f64(session.busy() - before).min(3.0);
        (done, count) = (rounds.end, ((count as f64 * growth) as usize).max(1));
    }

    let carries = if block.ends == Ends::default() { Vec::new() } else { session.read(&carries, lanes)? };
    let end_of = |carry: &Carry| End {
        rows: carry.rows as usize,
        columns: carry.columns as usize,
        score: carry.score,
    };
    let end = carries.iter().map(end_of).fold(End::default(), End::or_better);
    let is_inside = (1..=rows).contains(&end.rows) && (1..=columns).contains(&end.columns);
    if !is_inside && !carries.is_empty() && (end.score != 0 || !block.ends.anywhere) {
        return Err(Fault::Garbled("an alignment ends outside its matrix".into()));
    }
    if best > end.score {
        return Err(Fault::Garbled("the best score was lost".into()));
    }
    let mut kept = vec![None; down * across];
    for numbers in wanted_tiles(sweep, end) {
        read_tiles(session, sweep, &tiles, numbers.start, &mut kept[numbers])?;
    }
    let waypoints = if end.score > 0 { waypoints(shape, &carries, end) } else { Vec::new() };
    Ok(Grid { waypoints, ..Grid::new(block, tiling, kept, end) })
}

/// The best cell in the last row of some bands, as far as it lies before the `end`, and then that.
fn waypoints(shape: Shape, carries: &[Carry], end: End) -> Vec<End> {
    let peaks = carries.chunks(shape.lanes).zip(1..).step_by(WAYPOINT_ROWS.div_ceil(shape.band_rows())).map(
        |(lanes, bands)| {
            let peak = |lane: &Carry| End {
                rows: bands * shape.band_rows(),
                columns: lane.peak_columns as usize,
                score: lane.peak,
            };
            lanes.iter().map(peak).fold(End::default(), End::or_better)
        },
    );
    let is_before =
        |peak: &End| peak.score > 0 && peak.rows < end.rows && (1..end.columns).contains(&peak.columns);
    peaks.filter(is_before).chain([end]).collect()
}

fn tile_edges(sweep: &LongSweep) -> usize {
    1 + sweep.tiling.columns + sweep.tiling.rows
}

/// Runs of tiles: all that a path may cross, or some pairs to check.
fn wanted_tiles(sweep: &LongSweep, end: End) -> Vec<Range<usize>> {
    let (down, across) = sweep.tiling.counts(sweep.block);
    if sweep.keeps_tiles {
        let last = if end.score > 0 {
            sweep.tiling.number(sweep.block, (end.rows, end.columns))
        } else {
            down * across - 1
        };
        return (0..=last / across).map(|row| row * across..row * across + last % across + 1).collect();
    }
    let mut random = fastrand::Rng::with_seed(sweep.block.cells());
    let neighbours = (0..SAMPLED_TILES).filter(|_| across > 1).map(|part| {
        let first = part * down / SAMPLED_TILES * across + random.usize(..across - 1);
        first..first + 2
    });
    neighbours.collect()
}

fn read_tiles(
    session: &mut Session,
    sweep: &LongSweep,
    buffer: &Buffer,
    first: usize,
    tiles: &mut [Option<Tile>],
) -> Result<(), Fault> {
    let size = tile_edges(sweep);
    let edges: Vec<Edge> = session.read_range(buffer, first * size..(first + tiles.len()) * size)?;
    tiles.par_iter_mut().zip(edges.par_chunks(size)).enumerate().for_each(|(i, (tile, edges))| {
        let [origin, end] = sweep.tiling.corners(sweep.block, first + i);
        let (top, left) = edges[1..].split_at(sweep.tiling.columns);
        let (top, left) = (top[..end.1 - origin.1].to_vec(), left[..end.0 - origin.0].to_vec());
        *tile = Some(Tile { corner: edges[0].h, top, left });
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::align::testing::MODES;
    use crate::gpu::portability::{all_capabilities, assert_portable, assert_same_layout};

    #[test]
    fn every_variant_is_portable() {
        let devices = all_capabilities();
        for (capabilities, mode) in devices.flat_map(|capabilities| MODES.map(|mode| (capabilities, mode))) {
            let shader = Shape::of(&capabilities).shader(mode.ends());
            assert_portable(&shader, &capabilities);
            assert_same_layout!(
                &shader,
                Carry { edge, corner, peak_columns, peak, unused, rows, columns, score }
            );
            assert_same_layout!(
                &shader,
                Params {
                    rows,
                    columns,
                    open,
                    extend,
                    highest,
                    ends,
                    first_workgroup,
                    first_round,
                    tile_rows,
                    tile_columns,
                    tiles_across
                }
            );
        }
    }
}
