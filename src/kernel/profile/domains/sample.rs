//! Samples alignments of a region, draw for draw as HMMER does.
//!
//! A walk back through the Forward matrix makes one draw for each residue, and nearly all of them
//! say to go straight on: along a diagonal, or in a flanking state. The samples keep meeting the
//! same stretches, so each stretch's borders are worked out once, and its draws are made together.

use bytemuck::Zeroable;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};
use fearless_simd_macros::simd;

use super::super::Model;
use super::super::lanes::Floats;
use super::super::plan7::forward::{Flanks, Mode};
use super::cluster::{self, SAMPLES, Segment};
use super::memory::{TooLarge, with_matrix};
use super::null2::Odds;
use super::random::{ROWS, Random, Window};
use super::sampling_matrix::{self, Cells, Tables, Ways};
use crate::hmm::Span;
use crate::hmm::elementary::ln_each;

/// Splits a region into envelopes, and sets the `null2` scores of its residues.
pub fn envelopes(
    level: Level,
    model: &Model,
    sequence: &[u8],
    region: Span,
    seed: u32,
    null2: &mut [f32],
) -> Result<Vec<Span>, TooLarge> {
    let (tables, mode, codes) =
        (Tables::of(model), Mode::many_domains(sequence.len()), &sequence[region.range()]);
    let cells = (codes.len() + 1) * tables.transitions.len();
    let segments = with_matrix((cells * size_of::<Cells>()).div_ceil(64), |room| {
        let matrix =
            bytemuck::cast_slice_mut(&mut bytemuck::cast_slice_mut::<_, f32>(room)[..Cells::FLOATS * cells]);
        let flanks = dispatch!(level, simd => sampling_matrix::fill(simd, tables, codes, mode, matrix));
        let matrix = Matrix { tables, depth: tables.transitions.len(), cells: matrix, flanks: &flanks, mode };
        dispatch!(level, simd => sample(simd, matrix, Random::new(seed), codes, null2))
    })?;
    ln_each(null2);
    Ok(cluster::envelopes(&segments, codes.len())
        .into_iter()
        .map(|span| span.shifted(region.from - 1))
        .collect())
}

/// Returns every sampled domain, and sets `null2` to each residue's mean odds over the samples.
#[simd]
fn sample<S: Simd>(simd: S, matrix: Matrix, random: Random, codes: &[u8], null2: &mut [f32]) -> Vec<Segment> {
    let mut walker = Walker::new(simd, matrix, random);
    let mut segments = Vec::with_capacity(2 * SAMPLES);
    // How the samples' summed odds change from each residue to the next.
    let mut changes = vec![Odds::ZERO; codes.len() + 1];
    for sample in 0..SAMPLES {
        let (mut i, mut flank) = (codes.len(), Flank::After);
        loop {
            i = walker.flank(i, flank);
            let (residues, states, odds) = walker.domain(i);
            segments.push(Segment { residues, states, sample });
            // HMMER leaves a domain's first residue at the background's odds of 1.
            let excess = odds.times(1.0 / residues.len() as f64).minus(Odds::ONE);
            changes[residues.from] = changes[residues.from].plus(excess);
            changes[residues.to] = changes[residues.to].minus(excess);
            (i, flank) = (residues.from - 1, Flank::Between);
            let (row, leave) = (&matrix.flanks[i], matrix.mode.leave);
            if walker.random.choose([row.n * leave, row.j * leave]) == 0 || i == 0 {
                break;
            }
        }
    }
    let mut excess = Odds::ZERO;
    for ((odds, &code), &change) in null2.iter_mut().zip(codes).zip(&changes) {
        excess = excess.plus(change);
        *odds = (1.0 + excess.of(code) / SAMPLES as f64).max(0.0) as f32;
    }
    segments
}

/// Plan7's C and J states.
#[derive(Clone, Copy)]
enum Flank {
    After,
    Between,
}

/// The state in which a domain ends, and the draws that pick it.
#[derive(Clone, Copy, Default)]
struct Ending {
    least_draw: f64,
    odds: f64,
    state: usize,
    is_delete: bool,
}

/// The weights of each way back from a state. Rows count from 1, and states from 0.
#[derive(Clone, Copy)]
struct Matrix<'a> {
    tables: &'a Tables,
    depth: usize,
    cells: &'a [Cells],
    flanks: &'a [Flanks],
    mode: Mode,
}

impl Matrix<'_> {
    /// The odds of a node's match, insert and delete state.
    #[inline(always)]
    fn node(&self, i: usize, offset: u32) -> [f32; 3] {
        let floats: &[f32] = bytemuck::cast_slice(self.cells);
        let cells = &floats[i * self.depth * Cells::FLOATS + offset as usize..][..9];
        [cells[0], cells[8], cells[4]]
    }

    /// To the same flank in the row above, or to the end of a domain.
    #[inline(always)]
    fn flank_ways(&self, i: usize, flank: Flank) -> [f32; 2] {
        let (above, row, mode) = (&self.flanks[i - 1], &self.flanks[i], self.mode);
        match flank {
            Flank::After => [above.c * mode.stay, row.e * mode.finish * row.scale],
            Flank::Between => [above.j * mode.stay, row.e * mode.repeat * row.scale],
        }
    }

    /// To the begin state, or to the match, insert or delete state before. `state` is not 0.
    #[inline(always)]
    fn match_ways(&self, i: usize, state: usize) -> [f32; 4] {
        let Ways { offset_before, to_match: t, .. } = self.tables.ways[state];
        let [matched, inserted, deleted] = self.node(i - 1, offset_before);
        [self.flanks[i - 1].b * t[0], matched * t[1], inserted * t[2], deleted * t[3]]
    }

    /// From the insert state of row `i + 1`, to this row's match or insert state.
    #[inline(always)]
    fn insert_ways(&self, i: usize, state: usize) -> [f32; 2] {
        let Ways { offset, to_insert: t, .. } = self.tables.ways[state];
        let [matched, inserted, _] = self.node(i, offset);
        [matched * t[0], inserted * t[1]]
    }

    /// From the delete state after `state`, to its match or delete state.
    #[inline(always)]
    fn delete_ways(&self, i: usize, state: usize) -> [f32; 2] {
        let Ways { offset, to_delete: t, .. } = self.tables.ways[state];
        let [matched, _, deleted] = self.node(i, offset);
        [matched * t[0], deleted * t[1]]
    }

    /// The way to end a domain in row `i` that `drawn` picks. The ways are summed in the order in
    /// which the matrix has them.
    #[inline(always)]
    fn ending<S: Simd>(&self, simd: S, i: usize, drawn: f64) -> Ending {
        const RUN: usize = 4;
        let mut draw = drawn;
        let (row, share) = (&self.cells[i * self.depth..][..self.depth], self.flanks[i].e.recip());
        // Rounding can leave the total a little under the draw, and then HMMER goes round again.
        for _ in 0..2 {
            for (number, run) in row.chunks(RUN).enumerate() {
                let mut sums = f64x8::splat(simd, 0.0);
                for cells in run {
                    sums += f64x8::load_array(simd, cells.endings(share));
                }
                let total = sums.reduce_sum();
                if draw >= total {
                    draw -= total;
                    continue;
                }
                for (place, cells) in (number * RUN..).zip(run) {
                    for (at, odds) in cells.endings(share).into_iter().enumerate() {
                        if draw < odds {
                            let state = at % 4 * self.depth + place;
                            return Ending { least_draw: drawn - draw, odds, state, is_delete: at >= 4 };
                        }
                        draw -= odds;
                    }
                }
            }
        }
        Ending::default()
    }
}

/// Walks back through a matrix. A path whose odds have all underflowed stops at the matrix's edge.
struct Walker<'a, S: Simd> {
    simd: S,
    matrix: Matrix<'a>,
    random: Random,
    /// For each flank, a window for each band of rows.
    flank_windows: [Vec<Window>; 2],
    /// For each band, and each state at which a diagonal can be in its last row: 0, or the place
    /// in `diagonal_windows` plus 1.
    diagonals: Vec<u32>,
    diagonal_windows: Vec<Window>,
    /// For each row, the likeliest of the endings that have come up.
    endings: Vec<Ending>,
}

impl<'a, S: Simd> Walker<'a, S> {
    #[inline(always)]
    fn new(simd: S, matrix: Matrix<'a>, random: Random) -> Self {
        let bands = matrix.flanks.len().div_ceil(ROWS);
        let mut flank_windows = [Vec::with_capacity(bands), Vec::with_capacity(bands)];
        for flank in [Flank::After, Flank::Between] {
            for band in 0..bands {
                let mut weights = [Floats::zeroed(); 3];
                for i in (band * ROWS).max(2)..matrix.flanks.len().min((band + 1) * ROWS) {
                    [weights[1].0[!i % ROWS], weights[2].0[!i % ROWS]] = matrix.flank_ways(i, flank);
                }
                flank_windows[flank as usize].push(Window::new(simd, &weights));
            }
        }
        let diagonals = vec![0; bands * (4 * matrix.depth + ROWS)];
        let diagonal_windows = Vec::with_capacity(64 * bands);
        let endings = vec![Ending::default(); matrix.flanks.len()];
        Self { simd, matrix, random, flank_windows, diagonals, diagonal_windows, endings }
    }

    /// Goes back from row `i` to the row in which a domain ends.
    #[inline(always)]
    fn flank(&mut self, mut i: usize, flank: Flank) -> usize {
        loop {
            let window = &self.flank_windows[flank as usize][i / ROWS];
            let Some(rows) = self.random.go_on(self.simd, window, !i % ROWS) else {
                i -= i % ROWS + 1;
                continue;
            };
            i -= rows;
            if self.random.choose(self.matrix.flank_ways(i, flank)) == 1 || i == 1 {
                return i;
            }
            i -= 1;
        }
    }

    /// The number of steps back from match to match that are sure, from `state` in row `last`.
    #[inline(always)]
    fn diagonal(&mut self, last: usize, state: usize) -> usize {
        let (matrix, mut i) = (&self.matrix, last);
        loop {
            let (band, first) = (i / ROWS, !i % ROWS);
            let top_state = state - (last - i) + first;
            let known = &mut self.diagonals[band * (4 * matrix.depth + ROWS) + top_state];
            if *known == 0 {
                let (top, mut weights) = (i + first, [Floats::zeroed(); 3]);
                let outside = (top + 1)
                    .saturating_sub(matrix.flanks.len())
                    .max((top_state + 1).saturating_sub(4 * matrix.depth));
                for back in outside..ROWS.min(top - 1).min(top_state) {
                    let [begin, matched, inserted, deleted] = matrix.match_ways(top - back, top_state - back);
                    (weights[0].0[back], weights[1].0[back], weights[2].0[back]) =
                        (begin, matched, inserted + deleted);
                }
                self.diagonal_windows.push(Window::new(self.simd, &weights));
                *known = self.diagonal_windows.len() as u32;
            }
            match self.random.go_on(self.simd, &self.diagonal_windows[*known as usize - 1], first) {
                Some(rows) => return last - i + rows,
                None => i -= ROWS - first,
            }
        }
    }

    /// Walks back from the end of a domain in row `i`. Returns its residues, its states, and the
    /// summed odds of the states that emit it.
    #[inline(always)]
    fn domain(&mut self, mut i: usize) -> (Span, Span, Odds) {
        let (draw, known) = (self.random.draw(), &mut self.endings[i]);
        let mut ending = *known;
        if !(0.0..known.odds).contains(&(draw - known.least_draw)) {
            ending = self.matrix.ending(self.simd, i, draw);
            if ending.odds > known.odds {
                *known = ending;
            }
        }
        let mut state = if ending.is_delete { self.deletes(i, ending.state) } else { ending.state };
        let (last_row, last_state, before, mut odds) =
            (i, state, &self.matrix.tables.odds_before, Odds::ZERO);
        loop {
            let steps = self.diagonal(i, state);
            odds = odds.plus(before[state + 1].minus(before[state - steps]));
            (i, state) = (i - steps, state - steps);
            if state == 0 || i == 1 {
                self.random.draw();
                break;
            }
            let way = self.random.choose(self.matrix.match_ways(i, state));
            if way == 0 {
                break;
            }
            (i, state) = (i - 1, state - 1);
            if way == 2 {
                let opened = self.inserts(i, state);
                // HMMER counts an insert as its node's match state.
                odds = odds.plus(before[state + 1].minus(before[state]).times((i - opened) as f64));
                i = opened;
            } else if way == 3 {
                state = self.deletes(i, state);
            }
        }
        (Span { from: i, to: last_row }, Span { from: state + 1, to: last_state + 1 }, odds)
    }

    /// The row of the match state before the run of inserts that ends in row `i`.
    #[inline(always)]
    fn inserts(&mut self, mut i: usize, state: usize) -> usize {
        while i > 1 {
            i -= 1;
            if self.random.choose(self.matrix.insert_ways(i, state)) == 0 {
                break;
            }
        }
        i
    }

    /// The match state before the run of deletes that ends in `state`.
    #[inline(always)]
    fn deletes(&mut self, i: usize, mut state: usize) -> usize {
        while state > 0 {
            state -= 1;
            if self.random.choose(self.matrix.delete_ways(i, state)) == 0 {
                break;
            }
        }
        state
    }
}
