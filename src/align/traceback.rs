//! Traces an alignment back through stored columns of H. Where they do not all fit in memory,
//! some states are kept and the columns between them are computed again, last part first.

use std::cell::RefCell;
use std::ops::Range;

use super::block::{Block, End, Ends};
use super::path::{Path, Step};
use super::striped::{Cell, State, Striped};

/// The bytes of columns that a thread keeps at once.
pub const MEMORY: usize = 24 << 20;
/// Even the longest query gets this many columns, which keeps the recursion shallow.
const FEWEST_COLUMNS: usize = 8;

thread_local! {
    /// Kept between alignments, since fresh pages cost more than filling them does.
    static COLUMNS: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) };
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
    let capacity = (memory / (striped.column_len() * size_of::<T>())).max(FEWEST_COLUMNS);
    let (state, columns) = (striped.start(block)?, block.target.len());
    COLUMNS.with_borrow_mut(|stored| {
        let (base, end) = (state.base, End { columns, ..End::default() });
        let mut tracer = Tracer { striped, block, origin, base, capacity, stored, path, end };
        if columns <= capacity {
            tracer.end = tracer.store(state, 0..columns, block.ends)?;
            tracer.trace(0);
            return Some(());
        }
        if tracer.path.is_none() {
            tracer.end =
                striped.advance(&mut state.clone(), block.target, block.top, block.ends, |_, _| {})?;
        }
        tracer.recompute(state, 0..tracer.end.columns)
    })
}

struct Tracer<'a, T> {
    striped: &'a Striped<'a, T>,
    block: &'a Block<'a>,
    origin: (usize, usize),
    base: i32,
    /// How many columns, or states, may be kept at once.
    capacity: usize,
    stored: &'a mut Vec<u32>,
    path: &'a mut Option<Path>,
    end: End,
}

impl<T: Cell> Tracer<'_, T> {
    /// Stores the column of `state`, and those of the residues in `columns`.
    fn store(&mut self, mut state: State, columns: Range<usize>, ends: Ends) -> Option<End> {
        self.stored.clear();
        self.stored.extend_from_slice(bytemuck::cast_slice(self.striped.column(&state)));
        let top = self.block.top.skip(columns.start);
        self.striped.advance(
            &mut state,
            &self.block.target[columns],
            top,
            ends,
            #[inline(always)]
            |column, _| self.stored.extend_from_slice(bytemuck::cast_slice(column)),
        )
    }

    fn recompute(&mut self, mut state: State, columns: Range<usize>) -> Option<()> {
        if columns.len() <= self.capacity {
            self.store(state, columns.clone(), Ends::default())?;
            self.trace(columns.start);
            return Some(());
        }
        let stride = columns.len().div_ceil(self.capacity / 2).max(self.capacity);
        let mut parts = Vec::new();
        for start in columns.clone().step_by(stride) {
            let part = start..columns.end.min(start + stride);
            parts.push((state.clone(), part.clone()));
            if part.end < columns.end {
                let (target, top) = (&self.block.target[part], self.block.top.skip(start));
                self.striped.advance(&mut state, target, top, Ends::default(), |_, _| {})?;
            }
        }
        while let Some((state, part)) = parts
            .pop()
            .filter(|_| self.path.as_ref().is_none_or(|path| path.rest > 0 && path.rows > self.origin.0))
        {
            self.recompute(state, part)?;
        }
        Some(())
    }

    /// Extends the path back through the stored columns, which follow the block's `first` ones.
    fn trace(&mut self, first: usize) {
        let Self { striped, block, origin, base, end, .. } = *self;
        let (matrix, gaps) = (&striped.scoring.matrix, striped.scoring.gaps);
        let stored: &[T] = bytemuck::cast_slice(self.stored);
        let column = |j: usize| &stored[(j - first) * striped.column_len()..];
        let h = |i: usize, j: usize| match (i, j) {
            (0, 0) => block.corner,
            (0, _) => block.top.at(j - 1).h,
            _ => base + striped.slot(i - 1).h(column(j)),
        };
        // Whether the best gap that comes down to a cell has this value. H is never below that gap.
        let comes_down = |i: usize, j: usize, value: i32| {
            let mut needed = value;
            for above in (1..i).rev().map(|i| h(i, j)) {
                needed += gaps.extend;
                if above < needed || above == needed + gaps.open {
                    return above >= needed;
                }
            }
            block.top.at(j - 1).gap == needed
        };
        let path = self.path.get_or_insert_with(|| {
            let is_peak = |slot: super::striped::Slot| base + slot.h(column(end.columns)) == end.score;
            let peak = (block.ends.anywhere && end.score > 0).then(|| striped.slots().position(is_peak));
            let rows = peak.flatten().map_or(end.rows, |row| row + 1);
            Path::new(End { rows: origin.0 + rows, columns: origin.1 + end.columns, score: end.score })
        });
        while path.rest > 0 && path.rows > origin.0 && path.columns > origin.1 + first {
            let (i, j) = (path.rows - origin.0, path.columns - origin.1);
            if let Some(gap) = path.gap {
                path.go_back(gap, 1);
                path.rest += gaps.extend;
                path.gap.take_if(|_| h(path.rows - origin.0, path.columns - origin.1) == path.rest);
                continue;
            }
            let diagonal = h(i - 1, j - 1);
            if diagonal + matrix.score(block.query[i - 1], block.target[j - 1]) == path.rest {
                path.go_back(Step::Pair, 1);
                path.rest = diagonal;
            } else {
                path.gap = Some(if comes_down(i, j, path.rest) { Step::QueryOnly } else { Step::TargetOnly });
                path.rest += gaps.open;
            }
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

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn the_path_is_the_textbook_one_at_every_width_and_memory(seed: u64) {
            let case = Case::new(seed, [1, 3], [200, 200]);
            for ((query, target), mode) in case.pairs().flat_map(|pair| MODES.map(|mode| (pair, mode))) {
                let expected = case.alignment(mode, query, target);
                prop_assert_eq!(mode.check(&case.scoring, &expected, [query.len(), target.len()]), Ok(()));
                let matrix = mode.matrix(case.scoring.gaps, query, target);
                for level in levels() {
                    let (wide, mut path) = (Striped::<i32>::new(level, &case.scoring, query).unwrap(), None);
                    trace(&wide, &matrix, (0, 0), &mut path, 0).unwrap();
                    prop_assert_eq!(&path.unwrap().finish(mode, &matrix), &expected);
                    let aligner = Aligner::new(level, &case.scoring, query);
                    prop_assert_eq!(&aligner.align_in(mode, target), &expected);
                    prop_assert_eq!(aligner.score_in(mode, target), expected.score);
                }
            }
            prop_assert!(case.pairs().all(|(q, t)| case.score(q, t) == case.alignment(MODES[0], q, t).score));
        }
    }
}
