//! Gotoh's recurrence, one target column at a time, with the query striped over a vector's lanes
//! (Farrar 2007): lane `l` holds the rows from `l * segments` on.
//!
//! A column is computed as if no gap came down from the lane above. A prefix scan over the lanes
//! then finds the gaps that do come in, and the next column applies them as it reads this one.
//! Unlike Farrar's lazy loop, that takes the same time for related and unrelated pairs.
//!
//! Cells hold their distance from a base that no value in the block falls below. So 16 bits serve
//! for most blocks of a long pair, and the floor at zero is harmless in every mode.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::{Level, SimdIntElement, dispatch};
use fearless_simd_macros::simd;

use super::block::{Block, Edge, End, Ends, Side};
use crate::score::Scoring;
use crate::seq::alphabet::{CODES, FINAL_STOP};

/// The integer in a lane.
pub trait Cell: SimdIntElement + Pod + Into<i32> {
    const MAX: i32;

    fn of(value: i32) -> Self;
}

impl Cell for i16 {
    const MAX: i32 = i16::MAX as i32;

    fn of(value: i32) -> Self {
        value as i16
    }
}

impl Cell for i32 {
    const MAX: i32 = i32::MAX;

    fn of(value: i32) -> Self {
        value
    }
}

/// Aligns buffers so that no vector straddles two cache lines.
#[repr(C, align(64))]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Line([u8; 64]);

fn lines<T>(cells: usize) -> Vec<Line> {
    vec![Line::zeroed(); (cells * size_of::<T>()).div_ceil(size_of::<Line>())]
}

/// All that the next column needs.
#[derive(Clone)]
pub struct State {
    /// The present column, then E in it.
    lines: Vec<Line>,
    /// The value for which a cell holds 0.
    pub base: i32,
    /// H above the present column.
    above: i32,
}

/// The best value in a cell, and the number of columns up to the first that holds it.
#[derive(Clone, Copy)]
struct Peak {
    score: i32,
    columns: usize,
}

/// Where a row is in a stored column.
#[derive(Clone, Copy)]
pub struct Slot {
    cell: usize,
    incoming: usize,
    /// What a gap from the lane above loses on its way to the row.
    loss: i32,
}

impl Slot {
    /// H in a stored column, less the base.
    #[inline]
    pub fn h<T: Cell>(self, column: &[T]) -> i32 {
        let incoming: i32 = column[self.incoming].into();
        (incoming - self.loss).max(column[self.cell].into())
    }
}

pub struct Striped<'a, T> {
    level: Level,
    pub scoring: &'a Scoring,
    pub query: &'a [u8],
    lanes: usize,
    segments: usize,
    /// For each target code, the striped scores of the query.
    profile: Vec<Line>,
    /// Past this score the next column could overflow.
    ceiling: T,
}

impl<'a, T: Cell> Striped<'a, T> {
    /// `None` if the gap costs over a lane's rows do not fit in `T`.
    pub fn new(level: Level, scoring: &'a Scoring, query: &'a [u8]) -> Option<Self> {
        fn lanes<S: Simd, T: Cell>(_: S) -> usize {
            T::Native::<S>::LEN
        }
        let lanes = dispatch!(level, simd => lanes::<_, T>(simd));
        let segments = query.len().div_ceil(lanes).max(1);
        let gaps = scoring.gaps;
        if (segments as i64 + 2) * i64::from(gaps.extend) + i64::from(gaps.open) > T::MAX.into() {
            return None;
        }
        // Rows past the query's end are separators, which score below everything.
        let mut striped = vec![T::zeroed(); segments * lanes];
        for (lane, rows) in query.chunks(segments).enumerate() {
            let cells = striped.chunks_exact_mut(lanes);
            cells.zip(rows).for_each(|(cells, &code)| cells[lane] = T::of(code.into()));
        }
        let mut profile = lines::<T>((usize::from(FINAL_STOP) + 1) * striped.len());
        dispatch!(level, simd => fill_profile(simd, scoring, &striped, bytemuck::cast_slice_mut(&mut profile)));
        let ceiling = T::of(T::MAX - scoring.matrix.highest().max(0));
        Some(Self { level, scoring, query, lanes, segments, profile, ceiling })
    }

    /// The cells in a stored column: H before gaps from other lanes, then the gap into each lane.
    pub fn column_len(&self) -> usize {
        (self.segments + 1) * self.lanes
    }

    /// The state before the first column of `block`. `None` if its borders do not fit in `T`.
    pub fn start(&self, block: &Block) -> Option<State> {
        let values = block.values(self.scoring.gaps);
        let (base, extend) = (*values.start(), self.scoring.gaps.extend);
        if values.end().checked_sub(base)?.checked_add(extend)? > self.ceiling.into() {
            return None;
        }
        let mut lines = lines::<T>(self.column_len() + self.segments * self.lanes);
        if *values.end() > 0 {
            let (hs, es) = bytemuck::cast_slice_mut(&mut lines).split_at_mut(self.column_len());
            for (row, slot) in self.slots().enumerate() {
                let edge = block.left.at(row).above(base);
                (hs[slot.cell], es[slot.cell]) = (T::of(edge.h), T::of(edge.gap + extend));
            }
        }
        Some(State { lines, base, above: block.corner })
    }

    pub fn column<'s>(&self, state: &'s State) -> &'s [T] {
        &bytemuck::cast_slice(&state.lines)[..self.column_len()]
    }

    /// The place of a row, counted from 0.
    #[inline]
    pub fn slot(&self, row: usize) -> Slot {
        let (row, segments) = (row as u32, self.segments as u32);
        self.slot_at((row / segments) as usize, (row % segments) as usize)
    }

    /// The place of each row in turn.
    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        let (mut lane, mut segment) = (0, 0);
        self.query.iter().map(move |_| {
            let slot = self.slot_at(lane, segment);
            (lane, segment) = if segment + 1 == self.segments { (lane + 1, 0) } else { (lane, segment + 1) };
            slot
        })
    }

    #[inline]
    fn slot_at(&self, lane: usize, segment: usize) -> Slot {
        Slot {
            cell: segment * self.lanes + lane,
            incoming: self.segments * self.lanes + lane,
            loss: segment as i32 * self.scoring.gaps.extend,
        }
    }

    /// The left side of the block that follows `state`.
    pub fn right_side(&self, state: &State) -> impl Iterator<Item = Edge> {
        let (column, es) = bytemuck::cast_slice::<_, T>(&state.lines).split_at(self.column_len());
        let gaps = self.scoring.gaps;
        self.slots().map(move |slot| {
            let (h, e): (i32, i32) = (slot.h(column), es[slot.cell].into());
            Edge { h: state.base + h, gap: state.base + (e - gaps.extend).max(h - gaps.first()).max(0) }
        })
    }

    /// Computes a column for each residue of `target`, and returns the best of `ends`, or `None`
    /// if a value does not fit in `T`. `visit` sees each column, and F below its last lane.
    pub fn advance(
        &self,
        state: &mut State,
        target: &[u8],
        top: Side,
        ends: Ends,
        mut visit: impl FnMut(&[T], T),
    ) -> Option<End> {
        let (rows, columns, base) = (self.query.len(), target.len(), state.base);
        let peaks = dispatch!(self.level, simd => advance(simd, self, state, target, top, ends.last_row, &mut visit))?;
        let [anywhere, last_row] = peaks.map(|Peak { score, columns }| match columns {
            0 => End::default(),
            _ => End { rows, columns, score: base + score },
        });
        let column = self.column(state);
        Some(if ends.anywhere {
            anywhere
        } else if ends.last_column {
            let values = self.slots().map(|slot| slot.h(column)).zip(1..);
            let (h, rows) = values.fold((-1, 0), |best, next| if next.0 > best.0 { next } else { best });
            last_row.or_better(End { rows, columns, score: base + h })
        } else if ends.corner {
            End { rows, columns, score: base + self.slot(rows - 1).h(column) }
        } else {
            last_row
        })
    }
}

/// Looks up the scores of the `striped` codes, a byte at a time in tables of 16.
#[simd]
fn fill_profile<S: Simd, T: Cell>(simd: S, scoring: &Scoring, striped: &[T], profile: &mut [T]) {
    let (lanes, bits) = (T::Native::<S>::LEN, 8 * size_of::<T>() as u32);
    for (target, cells) in (0..=FINAL_STOP).zip(profile.chunks_mut(striped.len())) {
        let scores: [i32; CODES] = std::array::from_fn(|code| scoring.matrix.score(code as u8, target));
        let mut tables = [T::Native::<S>::splat(simd, T::of(0)); 4];
        for (number, table) in tables.iter_mut().enumerate() {
            let bytes: [u8; 16] =
                std::array::from_fn(|i| (scores[number % 2 * 16 + i] >> (number / 2 * 8)) as u8);
            *table = T::Native::<S>::from_slice(
                simd,
                &bytemuck::cast_slice(&[Line(bytemuck::cast([bytes; 4]))])[..lanes],
            );
        }
        for (codes, cells) in striped.chunks_exact(lanes).zip(cells.chunks_exact_mut(lanes)) {
            let codes = T::Native::<S>::from_slice(simd, codes);
            let (is_late, index) = (codes.simd_gt(T::of(15)), (codes & T::of(15)).to_bytes());
            let [low, high] = [0, 2].map(
                #[inline(always)]
                |first| {
                    let early = tables[first].swizzle_dyn_within_blocks(index);
                    is_late.select(tables[first + 1].swizzle_dyn_within_blocks(index), early)
                },
            );
            (((high << (bits - 8)) >> (bits - 16)) | (low & T::of(0xff))).store_slice(cells);
        }
    }
}

/// Returns the peak of all cells, and if it `watches` the last row, the peak of that.
#[simd]
fn advance<S: Simd, T: Cell>(
    simd: S,
    striped: &Striped<T>,
    state: &mut State,
    target: &[u8],
    top: Side,
    watches: bool,
    visit: &mut impl FnMut(&[T], T),
) -> Option<[Peak; 2]> {
    let lanes = T::Native::<S>::LEN;
    let cells = striped.segments * lanes;
    let gaps = striped.scoring.gaps;
    let zero = T::Native::<S>::splat(simd, T::of(0));
    let (open, extend) = (zero + T::of(gaps.first()), zero + T::of(gaps.extend));
    // What a gap loses on its way down 1, 2, 4... lanes, and down to a lane's last row.
    let loss = |rows: usize| T::of((rows as i64 * i64::from(gaps.extend)).min(T::MAX.into()) as i32);
    let across: [T; 5] = std::array::from_fn(|step| loss(striped.segments << step));
    let within = loss(striped.segments - 1);
    let profile: &[T] = bytemuck::cast_slice(&striped.profile);
    let (column, es) = bytemuck::cast_slice_mut(&mut state.lines).split_at_mut(cells + lanes);
    let base = state.base;
    let mut corner = (state.above - base).max(0);
    let mut peak = Peak { score: 0, columns: 0 };
    let (last_row, mut last_peak) =
        (striped.slot(striped.query.len().saturating_sub(1)), Peak { score: -1, columns: 0 });
    let mut best = zero;

    for (done, &code) in target.iter().enumerate() {
        let (hs, incoming) = column.split_at_mut(cells);
        let mut gap = T::Native::<S>::from_slice(simd, incoming);
        let last = T::Native::<S>::from_slice(simd, &hs[cells - lanes..]).max(gap - within);
        let above = top.at(done).above(base);
        let mut diagonal = last.shift_elements_right::<1>(T::of(std::mem::replace(&mut corner, above.h)));
        let (mut f, mut column_best) = (zero, zero);
        let scores = profile[usize::from(code) * cells..][..cells].chunks_exact(lanes);
        for ((h_cells, e_cells), scores) in
            hs.chunks_exact_mut(lanes).zip(es.chunks_exact_mut(lanes)).zip(scores)
        {
            let left = T::Native::<S>::from_slice(simd, h_cells).max(gap);
            let e = (T::Native::<S>::from_slice(simd, e_cells) - extend).max(left - open);
            let h = (diagonal + T::Native::<S>::from_slice(simd, scores)).max(zero).max(e);
            e.store_slice(e_cells);
            h.max(f).store_slice(h_cells);
            column_best = column_best.max(h);
            f = (f - extend).max(h - open);
            (diagonal, gap) = (left, gap - extend);
        }
        f = f.max(zero);
        gap = f.shift_elements_right::<1>(T::of(above.gap));
        macro_rules! scan {
            ($($step:literal)*) => {$(
                if 1 << $step < lanes {
                    gap = gap.max(gap.shift_elements_right::<{ 1 << $step }>(T::of(0)) - across[$step]);
                }
            )*};
        }
        // Between unrelated sequences few gaps outlast a lane, and the next column need not wait.
        if gap.simd_gt(across[0]).any_true() {
            scan!(0 1 2 3 4);
        }
        gap.store_slice(incoming);
        visit(column, f.max(gap - across[0])[lanes - 1]);
        if watches && last_row.h(column) > last_peak.score {
            last_peak = Peak { score: last_row.h(column), columns: done + 1 };
        }
        if column_best.simd_gt(best).any_true() {
            let score = column_best.reduce_max();
            if score > striped.ceiling {
                return None;
            }
            (best, peak) = (zero + score, Peak { score: score.into(), columns: done + 1 });
        }
    }
    state.above = base + corner;
    Some([peak, last_peak])
}
