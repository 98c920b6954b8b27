//! Gotoh's recurrence, one target column at a time, with the query striped over a vector's lanes
//! (Farrar 2007): lane `l` holds the rows from `l * segments` on.
//!
//! A column is computed as if no gap came down from the lane above. A prefix scan over the lanes
//! then finds the gaps that do come in, and the next column applies them as it reads this one.
//! Unlike Farrar's lazy loop, that takes the same time for related and unrelated pairs.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::{Level, SimdIntElement, dispatch};
use fearless_simd_macros::simd;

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

/// All that the next column needs: the present column, then E in it.
#[derive(Clone)]
pub struct State(Vec<Line>);

/// The best score, and the number of columns up to the first that holds it.
#[derive(Clone, Copy)]
pub struct Peak {
    pub score: i32,
    pub columns: usize,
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
        let mut striped = vec![0; segments * lanes];
        for (lane, rows) in query.chunks(segments).enumerate() {
            striped[lane..].iter_mut().step_by(lanes).zip(rows).for_each(|(cell, &code)| *cell = code);
        }
        let mut profile = lines::<T>((usize::from(FINAL_STOP) + 1) * striped.len());
        for (target, cells) in
            (0..=FINAL_STOP).zip(bytemuck::cast_slice_mut(&mut profile).chunks_mut(striped.len()))
        {
            let scores: [T; CODES] =
                std::array::from_fn(|code| T::of(scoring.matrix.score(code as u8, target)));
            cells
                .iter_mut()
                .zip(&striped)
                .for_each(|(cell, &code)| *cell = scores[usize::from(code) % CODES]);
        }
        let ceiling = T::of(T::MAX - scoring.matrix.highest().max(0));
        Some(Self { level, scoring, query, lanes, segments, profile, ceiling })
    }

    /// The cells in a stored column: H before gaps from other lanes, then the gap into each lane.
    pub fn column_len(&self) -> usize {
        (self.segments + 1) * self.lanes
    }

    /// The state before the first column.
    pub fn start(&self) -> State {
        State(lines::<T>(self.column_len() + self.segments * self.lanes))
    }

    pub fn column<'s>(&self, state: &'s State) -> &'s [T] {
        &bytemuck::cast_slice(&state.0)[..self.column_len()]
    }

    /// H in a stored column after `rows` rows.
    #[inline]
    pub fn h(&self, column: &[T], rows: usize) -> i32 {
        let Some(row) = rows.checked_sub(1) else { return 0 };
        let (lane, segment) = (row / self.segments, row % self.segments);
        let incoming: i32 = column[self.segments * self.lanes + lane].into();
        (incoming - segment as i32 * self.scoring.gaps.extend).max(column[segment * self.lanes + lane].into())
    }

    /// `None` if the score does not fit in `T`.
    pub fn peak(&self, target: &[u8]) -> Option<Peak> {
        self.advance(&mut self.start(), target, |_| {})
    }

    /// Computes a column for each residue of `target`, and shows each to `visit`.
    pub fn advance(&self, state: &mut State, target: &[u8], mut visit: impl FnMut(&[T])) -> Option<Peak> {
        dispatch!(self.level, simd => advance(simd, self, bytemuck::cast_slice_mut(&mut state.0), target, &mut visit))
    }
}

#[simd]
fn advance<S: Simd, T: Cell>(
    simd: S,
    striped: &Striped<T>,
    state: &mut [T],
    target: &[u8],
    visit: &mut impl FnMut(&[T]),
) -> Option<Peak> {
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
    let (column, es) = state.split_at_mut(cells + lanes);
    let mut peak = Peak { score: 0, columns: 0 };
    let mut best = zero;

    for (done, &code) in target.iter().enumerate() {
        let (hs, incoming) = column.split_at_mut(cells);
        let mut gap = T::Native::<S>::from_slice(simd, incoming);
        let last = T::Native::<S>::from_slice(simd, &hs[cells - lanes..]).max(gap - within);
        let mut diagonal = last.shift_elements_right::<1>(T::of(0));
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
        gap = f.max(zero).shift_elements_right::<1>(T::of(0));
        macro_rules! scan {
            ($($step:literal)*) => {$(
                if 1 << $step < lanes {
                    gap = gap.max(gap.shift_elements_right::<{ 1 << $step }>(T::of(0)) - across[$step]);
                }
            )*};
        }
        scan!(0 1 2 3 4);
        gap.store_slice(incoming);
        visit(column);
        if column_best.simd_gt(best).any_true() {
            let score = column_best.reduce_max();
            if score > striped.ceiling {
                return None;
            }
            (best, peak) = (zero + score, Peak { score: score.into(), columns: done + 1 });
        }
    }
    Some(peak)
}
