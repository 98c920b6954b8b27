//! Traces an alignment back through stored columns of H. Where they do not all fit in memory,
//! some states are kept and the columns between them are computed again, last part first.

use std::cell::RefCell;
use std::ops::Range;

use super::block::{Block, End, Ends};
use super::cell::{Cell, Line, room};
use super::path::Path;
use super::striped::{Keep, State, Striped};

/// The bytes of columns that a thread keeps at once.
pub const MEMORY: usize = 24 << 20;
/// Even the longest query gets this many columns, which keeps the recursion shallow.
const FEWEST_COLUMNS: usize = 8;
/// Past so many bytes it is faster to store nothing at first, and then a few columns at a time. That
/// is soon so for a path whose values fit in a byte, since it is short.
const CACHED_BYTES: usize = 3 << 20;
const CACHED_BYTES_OF_SHORT_PATH: usize = 128 << 10;
const CACHED_COLUMNS: usize = 64;

thread_local! {
    /// Kept between alignments, since fresh pages cost more than filling them does.
    pub static COLUMNS: RefCell<Vec<Line>> = const { RefCell::new(Vec::new()) };
}

/// Extends `path` back through `block`, which begins after `origin` rows and columns of the matrix
/// and ends where the path is. Without a path, starts one at the best of the block's ends.
/// `None`, with the path as it was, if a value does not fit in `T`.
pub fn trace<T: Cell>(
    striped: &Striped<T>,
    block: &Block,
    origin: (usize, usize),
    path: &mut Option<Path>,
    memory: usize,
) -> Option<()> {
    let column_bytes = striped.column_len() * size_of::<T>();
    let fitting = (memory / column_bytes).max(FEWEST_COLUMNS);
    let cached = if size_of::<T>() == 1 { CACHED_BYTES_OF_SHORT_PATH } else { CACHED_BYTES };
    let is_large = block.target.len() * column_bytes > cached && block.ends.highest.is_none();
    let most_columns = if is_large { fitting.min(CACHED_COLUMNS) } else { fitting };
    let state = striped.start(block)?;
    COLUMNS.with_borrow_mut(|stored| {
        let (base, most_states, end) = (state.base, fitting / 2, End::default());
        let ends = if path.is_none() { block.ends } else { Ends::default() };
        let mut tracer =
            Tracer { striped, block, origin, base, most_columns, most_states, stored, path, end };
        tracer.cross(state, 0..block.target.len(), ends)
    })
}

struct Tracer<'a, T> {
    striped: &'a Striped<'a, T>,
    block: &'a Block<'a>,
    origin: (usize, usize),
    base: i32,
    /// What may be kept at once.
    most_columns: usize,
    most_states: usize,
    stored: &'a mut Vec<Line>,
    path: &'a mut Option<Path>,
    end: End,
}

impl<T: Cell> Tracer<'_, T> {
    /// Computes `columns` from the `state` before them, looks for the best of `ends`, and traces back.
    fn cross(&mut self, mut state: State, columns: Range<usize>, ends: Ends) -> Option<()> {
        let Self { striped, block, .. } = *self;
        let end = &mut self.end;
        let mut advance = |state: &mut State, part: Range<usize>, keep: Keep<T>| {
            if ends.highest == Some(end.score) {
                return Some(());
            }
            let (ends, top) = (ends.within(true, part.end == columns.end), block.top.skip(part.start));
            let found = striped.advance(state, &block.target[part.clone()], top, ends, keep)?;
            if found.score > 0 {
                *end = end.or_better(End { columns: part.start + found.columns, ..found });
            }
            Some(())
        };
        if columns.len() <= self.most_columns {
            let stored = room(self.stored, (columns.len() + 1) * striped.column_len());
            let (before, stored) = stored.split_at_mut(striped.column_len());
            before.copy_from_slice(striped.column(&state));
            advance(&mut state, columns.clone(), Keep::Columns(stored))?;
            self.trace(columns.start);
            return Some(());
        }
        let stride = columns.len().div_ceil(self.most_states).max(self.most_columns);
        let mut parts = Vec::with_capacity(columns.len().div_ceil(stride));
        for start in columns.clone().step_by(stride) {
            parts.push((state.clone(), start));
            // Without ends to look for, the last part is computed only once.
            if start + stride < columns.end || ends != Ends::default() {
                advance(&mut state, start..columns.end.min(start + stride), Keep::Nothing)?;
            }
        }
        for (state, start) in parts.into_iter().rev() {
            let reached = match self.path {
                None => self.end.columns,
                Some(path) if path.rest > 0 && path.rows > self.origin.0 => path.columns - self.origin.1,
                Some(_) => break,
            };
            if start < reached {
                self.cross(state, start..reached, Ends::default())?;
            }
        }
        Some(())
    }

    /// Extends the path back through the stored columns, which follow the block's `first` ones.
    fn trace(&mut self, first: usize) {
        let Self { striped, block, origin, base, end, .. } = *self;
        let stored: &[T] = bytemuck::cast_slice(self.stored);
        let (slots, length) = (striped.slots(), striped.column_len());
        let column = move |j: usize| &stored[(j - first) * length..];
        if self.path.is_none() && end.score > 0 {
            let peak = || striped.rows_reaching(column(end.columns), T::of(end.score - base));
            let rows = block.ends.anywhere.then(peak).flatten().map_or(end.rows, |rows| rows.start + 1);
            *self.path =
                Some(Path::new(End { rows: origin.0 + rows, columns: origin.1 + end.columns, ..end }));
        }
        if let Some(path) = self.path {
            path.follow(
                striped.scoring,
                block,
                origin,
                first,
                #[inline(always)]
                move |i, j| match (i, j) {
                    (0, 0) => block.corner,
                    (0, _) => block.top.at(j - 1).h,
                    _ => base + slots[i - 1].h(column(j)),
                },
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::align::Aligner;
    use crate::align::testing::{Case, MODES};
    use crate::engine::testing::{levels, seeded};

    /// With as little memory as can be.
    fn traced<T: Cell>(striped: &Option<Striped<T>>, matrix: &Block) -> Option<Path> {
        let mut path = None;
        trace(striped.as_ref()?, matrix, (0, 0), &mut path, 0).map(|()| path.unwrap_or_default())
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn the_path_is_the_textbook_one_at_every_width_and_memory(seed: u64) {
            let case = Case::new(seed, [1, 3], [[200, 200], [60, 600]][seed as usize % 2]);
            for ((query, target), mode) in case.pairs().flat_map(|pair| MODES.map(|mode| (pair, mode))) {
                let expected = case.alignment(mode, query, target);
                prop_assert_eq!(mode.check(&case.scoring, &expected, [query.len(), target.len()]), Ok(()));
                let matrix = mode.matrix(case.scoring.gaps, query, target);
                for level in levels() {
                    let aligner = Aligner::new(level, &case.scoring, query);
                    let paths = [traced(&aligner.bytes, &matrix), traced(&aligner.narrow, &matrix), traced(&aligner.wide, &matrix)];
                    prop_assert!(paths[2].is_some());
                    for path in paths.into_iter().flatten() {
                        prop_assert_eq!(&path.finish(mode, &matrix), &expected);
                    }
                    prop_assert_eq!(&aligner.best_alignment(mode, target, None), &expected);
                    prop_assert_eq!(aligner.best_score(mode, target, None), expected.score);
                    for guess in [0, 1000].into_iter().filter(|_| mode == MODES[0]) {
                        prop_assert_eq!(&aligner.realign(target, guess), &expected);
                        prop_assert_eq!(aligner.rescore(target, guess), expected.score);
                    }
                }
            }
            let query = &case.queries[0];
            let with_itself = Aligner::new(levels()[0], &case.scoring, query).realign(query, 0);
            prop_assert_eq!(with_itself, case.alignment(MODES[0], query, query));
            prop_assert!(case.pairs().all(|(q, t)| case.score(q, t) == case.alignment(MODES[0], q, t).score));
        }
    }
}
