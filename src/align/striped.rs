//! Gotoh's recurrence, one target column at a time, with the query striped over a vector's lanes
//! (Farrar 2007): lane `l` holds the rows from `l * segments` on.
//!
//! A column is computed as if no gap came down from the lane above. A prefix scan over the lanes
//! then finds the gaps that do come in, and the next column applies them as it reads this one.
//! Unlike Farrar's lazy loop, that takes the same time for related and unrelated pairs.
//!
//! Cells hold their distance from a base that no value in the block falls below. So 8 or 16 bits
//! serve for most blocks of a long pair, and the floor is harmless in every mode.

use std::cell::{OnceCell, RefCell};
use std::ops::{Range, RangeInclusive};

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;

use super::block::{Block, Edge, End, Ends, Side};
use super::cell::{Cell, Line, room};
use super::descent::{Descent, decayed};
use super::profile::Profile;
use crate::score::Scoring;

/// All that the next column needs.
#[derive(Clone)]
pub struct State {
    /// The present column, then E in it.
    lines: Vec<Line>,
    /// The value for which a cell holds 0.
    pub base: i32,
    /// H above the present column.
    above: i32,
    /// The highest cell so far.
    best: i32,
    /// The highest cell on the block's borders.
    highest_border: i32,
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
    cell: u32,
    incoming: u32,
    /// What a gap from the lane above loses on its way to the row.
    loss: i32,
}

impl Slot {
    /// H in a stored column, less the base.
    #[inline]
    pub fn h<T: Cell>(self, column: &[T]) -> i32 {
        let incoming: i32 = column[self.incoming as usize].into();
        (incoming - self.loss).max(column[self.cell as usize].into())
    }
}

/// What is kept of each column.
pub enum Keep<'a, T> {
    Nothing,
    /// All of it, in [`Striped::column_len`] cells.
    Columns(&'a mut [T]),
    /// What leaves its last row.
    Bottom(&'a mut [Edge]),
}

pub struct Striped<'a, T> {
    level: Level,
    pub scoring: &'a Scoring,
    pub query: &'a [u8],
    lanes: usize,
    segments: usize,
    slots: OnceCell<Vec<Slot>>,
    profile: RefCell<Profile<T>>,
    /// The lowest cell. An unsigned one leaves room under it for what is taken off before a maximum.
    floor: i32,
    /// Past this cell the next column could overflow.
    ceiling: i32,
}

impl<'a, T: Cell> Striped<'a, T> {
    /// `None` if the gap costs, or the range of the matrix's `scores`, do not fit in `T`.
    pub fn new(
        level: Level,
        scoring: &'a Scoring,
        scores: &RangeInclusive<i32>,
        query: &'a [u8],
    ) -> Option<Self> {
        fn lanes<S: Simd, T: Cell>(_: S) -> usize {
            T::Native::<S>::LEN
        }
        let lanes = dispatch!(level, simd => lanes::<_, T>(simd));
        let segments = query.len().div_ceil(lanes).max(1);
        let gaps = scoring.gaps;
        let deepest = (gaps.first() + gaps.extend).max(-scores.start()).max(1);
        let (floor, ceiling) = ((deepest + T::MIN).max(0), T::MAX - scores.end().max(&0));
        let decay = if T::MIN == 0 { 0 } else { segments as i64 * i64::from(gaps.extend) };
        let profile = RefCell::new(Profile::new(lanes, segments, T::MIN - floor));
        (floor < ceiling && decay <= T::MAX.into()).then_some(Self {
            level,
            scoring,
            query,
            lanes,
            segments,
            slots: OnceCell::new(),
            profile,
            floor,
            ceiling,
        })
    }

    /// Makes the rows stand for residues of a target, and the columns for those of a query.
    pub fn transposed(mut self) -> Self {
        self.profile.get_mut().is_transposed = true;
        self
    }

    pub fn lanes(&self) -> usize {
        self.lanes
    }

    /// How far above their lowest the values of a block may be.
    pub fn range(&self) -> i32 {
        self.ceiling - self.floor
    }

    /// The cells in a stored column: H before gaps from other lanes, then F above each lane.
    pub fn column_len(&self) -> usize {
        (self.segments + 1) * self.lanes
    }

    /// The state before the first column of `block`. `None` if its borders do not fit in `T`.
    pub fn start(&self, block: &Block) -> Option<State> {
        let values = block.values(self.scoring.gaps);
        let (base, extend) = (values.start() - self.floor, self.scoring.gaps.extend);
        let highest_border = values.end().checked_sub(base)?;
        if highest_border.checked_add(extend)? > self.ceiling {
            return None;
        }
        let mut lines = Vec::new();
        let cells = room(&mut lines, self.column_len() + self.segments * self.lanes);
        cells.fill(T::of(self.floor));
        if *values.end() > 0 {
            let (hs, es) = cells.split_at_mut(self.column_len());
            for (row, slot) in self.slots().iter().enumerate() {
                let edge = self.in_cells(block.left.at(row), base);
                (hs[slot.cell as usize], es[slot.cell as usize]) = (T::of(edge.h), T::of(edge.gap + extend));
            }
        }
        Some(State { lines, base, above: block.corner, best: self.floor, highest_border })
    }

    #[inline]
    fn in_cells(&self, edge: Edge, base: i32) -> Edge {
        Edge { h: (edge.h - base).max(self.floor), gap: (edge.gap - base).max(self.floor) }
    }

    pub fn column<'s>(&self, state: &'s State) -> &'s [T] {
        &bytemuck::cast_slice(&state.lines)[..self.column_len()]
    }

    /// From the first to the last row of a stored column whose cell reaches `value`. Gaps from
    /// other lanes do not count, and separators may.
    pub fn rows_reaching(&self, column: &[T], value: T) -> Option<Range<usize>> {
        dispatch!(self.level, simd => rows_reaching(simd, &column[..self.segments * self.lanes], value))
    }

    /// The place of each row, in a table that later targets use again.
    pub fn slots(&self) -> &[Slot] {
        self.slots.get_or_init(|| {
            let mut slots = Vec::with_capacity(self.segments * self.lanes);
            for lane in 0..self.lanes {
                slots.extend((0..self.segments).map(|segment| self.slot_at(lane, segment)));
            }
            slots.truncate(self.query.len());
            slots
        })
    }

    /// The place of one row, counted from 0.
    #[inline]
    pub fn slot(&self, row: usize) -> Slot {
        let (row, segments) = (row as u32, self.segments as u32);
        self.slot_at((row / segments) as usize, (row % segments) as usize)
    }

    #[inline]
    fn slot_at(&self, lane: usize, segment: usize) -> Slot {
        Slot {
            cell: (segment * self.lanes + lane) as u32,
            incoming: (self.segments * self.lanes + lane) as u32,
            loss: (segment + 1) as i32 * self.scoring.gaps.extend,
        }
    }

    /// The left side of the block that follows `state`.
    pub fn right_side(&self, state: &State) -> impl Iterator<Item = Edge> {
        let (column, es) = bytemuck::cast_slice::<_, T>(&state.lines).split_at(self.column_len());
        let gaps = self.scoring.gaps;
        self.slots().iter().map(move |slot| {
            let (h, e): (i32, i32) = (slot.h(column), es[slot.cell as usize].into());
            Edge {
                h: state.base + h,
                gap: state.base + (e - gaps.extend).max(h - gaps.first()).max(self.floor),
            }
        })
    }

    /// Computes a column for each residue of `target`, and returns the best of `ends`, or `None`
    /// if a value does not fit in `T`. An end anywhere must beat those in the columns before.
    pub fn advance(
        &self,
        state: &mut State,
        target: &[u8],
        top: Side,
        ends: Ends,
        mut keep: Keep<T>,
    ) -> Option<End> {
        let (rows, columns, base) = (self.query.len(), target.len(), state.base);
        self.profile.borrow_mut().add(self.level, &self.scoring.matrix, self.query, target);
        let peaks = dispatch!(self.level, simd => match &mut keep {
            Keep::Columns(_) => advance::<_, T, true>(simd, self, state, target, top, ends, keep),
            _ => advance::<_, T, false>(simd, self, state, target, top, ends, keep),
        })?;
        let [anywhere, last_row] = peaks.map(|Peak { score, columns }| match columns {
            0 => End::default(),
            _ => End { rows, columns, score: base + score },
        });
        let column = self.column(state);
        Some(if ends.anywhere {
            anywhere
        } else if ends.last_column {
            let values = self.slots().iter().map(|slot| slot.h(column)).zip(1..);
            let (h, rows) = values.fold((-1, 0), |best, next| if next.0 > best.0 { next } else { best });
            last_row.or_better(End { rows, columns, score: base + h })
        } else if ends.corner {
            End { rows, columns, score: base + self.slot(rows - 1).h(column) }
        } else {
            last_row
        })
    }
}

#[simd]
fn rows_reaching<S: Simd, T: Cell>(simd: S, cells: &[T], value: T) -> Option<Range<usize>> {
    let lanes = T::Native::<S>::LEN;
    let (segments, mut first, mut end) = (cells.len() / lanes, usize::MAX, 0);
    for (segment, vector) in cells.chunks_exact(lanes).enumerate() {
        let reaching = T::Native::<S>::from_slice(simd, vector).simd_ge(value);
        if reaching.any_true() {
            let lanes = reaching.to_bitmask();
            first = first.min(lanes.trailing_zeros() as usize * segments + segment);
            end = end.max(lanes.ilog2() as usize * segments + segment + 1);
        }
    }
    (first < end).then_some(first..end)
}

/// Returns the peak of all cells, and that of the last row if it is among the `ends`.
#[simd]
fn advance<S: Simd, T: Cell, const KEEPS_COLUMNS: bool>(
    simd: S,
    striped: &Striped<T>,
    state: &mut State,
    target: &[u8],
    top: Side,
    ends: Ends,
    keep: Keep<T>,
) -> Option<[Peak; 2]> {
    let lanes = T::Native::<S>::LEN;
    let cells = striped.segments * lanes;
    let gaps = striped.scoring.gaps;
    let floor = T::Native::<S>::splat(simd, T::of(striped.floor));
    let open = T::Native::<S>::splat(simd, T::of(gaps.open));
    let first = T::Native::<S>::splat(simd, T::of(gaps.first()));
    let extend = T::Native::<S>::splat(simd, T::of(gaps.extend));
    let descent = Descent::<S, T>::new(simd, striped.segments as i64 * i64::from(gaps.extend));
    let profile = striped.profile.borrow();
    let profile = profile.scores();
    let (column, es) = bytemuck::cast_slice_mut(&mut state.lines).split_at_mut(cells + lanes);
    let (mut stored, bottom) = match keep {
        Keep::Nothing => Default::default(),
        Keep::Columns(stored) => (stored, Default::default()),
        Keep::Bottom(bottom) => (Default::default(), bottom),
    };
    let base = state.base;
    let enough = ends.highest.map_or(i32::MAX, |highest| highest - base);
    let mut corner = (state.above - base).max(striped.floor);
    let mut peak = Peak { score: state.best, columns: 0 };
    let (last_row, mut last_peak) =
        (striped.slot(striped.query.len().saturating_sub(1)), Peak { score: -1, columns: 0 });
    let mut best = T::Native::<S>::splat(simd, T::of(state.best));
    let mut gap = T::Native::<S>::from_slice(simd, &column[cells..]);
    let mut last = T::Native::<S>::from_slice(simd, &column[cells - lanes..cells]);

    for (done, &code) in target.iter().enumerate() {
        let (hs, incoming) = column.split_at_mut(cells);
        let above = striped.in_cells(top.at(done), base);
        let before = T::of(std::mem::replace(&mut corner, above.h));
        // F in a lane's last row is part of H there.
        let mut diagonal = last.shift_elements_right::<1>(before).max(gap);
        let (mut f, mut column_best) = (floor, floor);
        let scores = profile[usize::from(code) * cells..][..cells].chunks_exact(lanes);
        let copy = stored.split_off_mut(..if KEEPS_COLUMNS { cells + lanes } else { 0 })?;
        let mut copies = copy.chunks_exact_mut(lanes);
        for ((h_cells, e_cells), scores) in
            hs.chunks_exact_mut(lanes).zip(es.chunks_exact_mut(lanes)).zip(scores)
        {
            (gap, f) = (decayed::<S, T>(gap, extend), f - extend);
            let left = T::Native::<S>::from_slice(simd, h_cells).max(gap);
            let e = (T::Native::<S>::from_slice(simd, e_cells) - extend).max(left - first);
            let h = (diagonal + T::Native::<S>::from_slice(simd, scores)).max(floor).max(e);
            last = h.max(f);
            e.store_slice(e_cells);
            last.store_slice(h_cells);
            if KEEPS_COLUMNS && let Some(copy) = copies.next() {
                last.store_slice(copy);
            }
            column_best = column_best.max(h);
            (diagonal, f) = (left, f.max(h - open));
        }
        if column_best.simd_gt(best).any_true() {
            let score = column_best.reduce_max();
            if score.into() > striped.ceiling {
                return None;
            }
            best = T::Native::<S>::splat(simd, score);
            peak = Peak { score: score.into(), columns: done + 1 };
        }
        f = f.max(floor);
        // A border has F of the first row, and lanes pass on that of the row before.
        let entering = T::of((above.gap + gaps.extend).min(above.h));
        let highest_gap = (peak.score - gaps.open).max(state.highest_border) - striped.floor;
        gap = descent.above_lanes(f, entering, highest_gap);
        gap.store_slice(incoming);
        if KEEPS_COLUMNS && let Some(copy) = copies.next() {
            gap.store_slice(copy);
        }
        if let Some(edge) = bottom.get_mut(done) {
            let below = (descent.at_the_bottom(f, gap) - gaps.extend).max(striped.floor);
            *edge = Edge { h: base + last_row.h(column), gap: base + below };
        }
        if ends.last_row && last_row.h(column) > last_peak.score {
            last_peak = Peak { score: last_row.h(column), columns: done + 1 };
        }
        if peak.score >= enough {
            break;
        }
    }
    (state.above, state.best) = (base + corner, peak.score);
    Some([peak, last_peak])
}
