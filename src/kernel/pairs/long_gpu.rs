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
/// Small workgroups spread evenly over a GPU while the wavefront fills and drains.
const THREADS: usize = 64;
const LANE_ROWS: usize = 16;
/// The rows of a workgroup. Tiles begin where bands do.
pub const BAND_ROWS: usize = THREADS * LANE_ROWS;
const _: () = assert!(UNIT.is_multiple_of(BAND_ROWS));
const ROUND_STEPS: usize = 128;
/// The steps by which a band runs behind the one above it.
const LAG: usize = ROUND_STEPS + THREADS;
/// The time for which rounds are submitted at once.
const SUBMISSION: Duration = Duration::from_millis(100);
const MAX_WORKGROUPS: usize = 65_535;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Params {
    rows: u32,
    columns: u32,
    open: i32,
    extend: i32,
    ends: u32,
    first_band: u32,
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

pub fn shader(ends: Ends) -> Shader {
    // A band is wider than a subgroup, and passing values through workgroup memory costs little.
    super::shader(NAME, include_str!("../../../shaders/long_pair.wgsl"), ends)
        .with("SUBGROUPS", false)
        .with("THREADS", THREADS as u32)
        .with("QUADS", LANE_ROWS as u32 / 4)
        .with("ROUND_STEPS", ROUND_STEPS as u32)
}

/// When each band of rows runs.
struct Schedule {
    bands: usize,
    /// The steps from the first lane's first to the last lane's last.
    band_steps: usize,
}

impl Schedule {
    fn rounds(&self) -> usize {
        ((self.bands - 1) * LAG + self.band_steps).div_ceil(ROUND_STEPS)
    }

    /// The bands with work in any of `rounds`.
    fn bands_in(&self, rounds: &Range<usize>) -> Range<usize> {
        let first = (rounds.start * ROUND_STEPS + 1).saturating_sub(self.band_steps).div_ceil(LAG);
        first..self.bands.min((rounds.end * ROUND_STEPS).div_ceil(LAG))
    }
}

pub fn sweep(session: &mut Session, sweep: &LongSweep) -> Result<Grid, Fault> {
    let &LongSweep { scoring, block, tiling, .. } = sweep;
    let (rows, columns) = (block.query.len(), block.target.len());
    let schedule =
        Schedule { bands: rows.div_ceil(BAND_ROWS), band_steps: columns.div_ceil(4) + THREADS - 1 };
    let (lanes, (down, across)) = (schedule.bands * THREADS, tiling.counts(block));
    let tiles = session.zeroed(down * across * tile_edges(sweep) * size_of::<Edge>())?;

    // Separators and zeros fill the last band and the last step.
    let upload = |codes: &[u8], side: Side, padded: usize| -> Result<_, Fault> {
        let (mut codes, mut edges) = (codes.to_vec(), side.to_vec(codes.len()));
        codes.resize(padded, 0);
        edges.resize(padded, Edge::default());
        Ok((session.upload(&codes)?, session.upload(&edges)?))
    };
    let (query, lefts) = upload(block.query, block.left, lanes * LANE_ROWS)?;
    let (target, tops) = upload(block.target, block.top, columns.next_multiple_of(4))?;
    let carry = |lane: usize| Carry {
        corner: (lane * LANE_ROWS).min(rows).checked_sub(1).map_or(block.corner, |row| block.left.at(row).h),
        ..Carry::zeroed()
    };
    let carries = session.upload(&(0..lanes).map(carry).collect::<Vec<_>>())?;
    let matrix = upload_matrix(session, scoring)?;

    let (mut done, mut count) = (0, 8);
    while done < schedule.rounds() {
        let rounds = done..schedule.rounds().min(done + count);
        let bands = schedule.bands_in(&rounds);
        if bands.len() > MAX_WORKGROUPS {
            return Err(Fault::TooLarge);
        }
        let params = session.upload(&[Params {
            rows: rows as u32,
            columns: columns as u32,
            open: scoring.gaps.open,
            extend: scoring.gaps.extend,
            ends: end_bits(block.ends),
            first_band: bands.start as u32,
            first_round: done as u32,
            tile_rows: tiling.rows as u32,
            tile_columns: tiling.columns as u32,
            tiles_across: across as u32,
        }])?;
        let (counters, before) = (session.zeroed(4 * bands.len())?, session.busy());
        let bindings = [&params, &matrix, &query, &target, &lefts, &tops, &carries, &counters, &tiles];
        session.dispatch_times(&shader(block.ends), &bindings, bands.len() as u32, rounds.len())?;
        session.read::<u32>(&counters, 1)?;
        (sweep.progress)(block.cells() / schedule.rounds() as u64 * rounds.len() as u64);
        // Later rounds have more bands, so a submission grows by steps.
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
    let mut kept = vec![None; down * across];
    for numbers in wanted_tiles(sweep, end) {
        read_tiles(session, sweep, &tiles, numbers.start, &mut kept[numbers])?;
    }
    let waypoints = if end.score > 0 { waypoints(&carries, end) } else { Vec::new() };
    Ok(Grid { waypoints, ..Grid::new(block, tiling, kept, end) })
}

/// The best cell in the last row of each band, as far as it lies before the `end`, and then that.
fn waypoints(carries: &[Carry], end: End) -> Vec<End> {
    let peaks = carries.chunks(THREADS).zip(1..).map(|(lanes, bands)| {
        let peak = |lane: &Carry| End {
            rows: bands * BAND_ROWS,
            columns: lane.peak_columns as usize,
            score: lane.peak,
        };
        lanes.iter().map(peak).fold(End::default(), End::or_better)
    });
    let is_before =
        |peak: &End| peak.score > 0 && peak.rows < end.rows && (1..end.columns).contains(&peak.columns);
    peaks.filter(is_before).chain([end]).collect()
}

fn tile_edges(sweep: &LongSweep) -> usize {
    1 + sweep.tiling.columns + sweep.tiling.rows
}

/// Runs of tiles: all that a path may cross, or the one with the end and some pairs to check.
fn wanted_tiles(sweep: &LongSweep, end: End) -> Vec<Range<usize>> {
    let (down, across) = sweep.tiling.counts(sweep.block);
    let last = if end.score > 0 {
        sweep.tiling.number(sweep.block, (end.rows, end.columns))
    } else {
        down * across - 1
    };
    if sweep.keeps_tiles {
        return (0..=last / across).map(|row| row * across..row * across + last % across + 1).collect();
    }
    let mut random = fastrand::Rng::with_seed(sweep.block.cells());
    let neighbours = (0..SAMPLED_TILES).filter(|_| across > 1).map(|part| {
        let first = part * down / SAMPLED_TILES * across + random.usize(..across - 1);
        first..first + 2
    });
    neighbours.chain(std::iter::once(last..last + 1)).collect()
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
        for shader in MODES.map(|mode| shader(mode.ends())) {
            assert_portable(&shader, &all_capabilities().next().unwrap());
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
                    ends,
                    first_band,
                    first_round,
                    tile_rows,
                    tile_columns,
                    tiles_across
                }
            );
        }
    }
}
