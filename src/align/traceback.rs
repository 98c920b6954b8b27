//! Traces an alignment back through stored columns of H. Where they do not all fit in memory,
//! some states are kept and the columns between them are computed again, last part first.

use std::cell::RefCell;
use std::ops::Range;

use super::striped::{Cell, State, Striped};
use crate::hit::{Alignment, GAP, Span};
use crate::seq::alphabet::letter;

/// The bytes of columns that a thread keeps at once.
pub const MEMORY: usize = 24 << 20;
/// Even the longest query gets this many columns, which keeps the recursion shallow.
const FEWEST_COLUMNS: usize = 8;

thread_local! {
    /// Kept between alignments, since fresh pages cost more than filling them does.
    static COLUMNS: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) };
}

/// `None` if the score does not fit in `T`.
pub fn align<T: Cell>(striped: &Striped<T>, target: &[u8], memory: usize) -> Option<Alignment> {
    let capacity = (memory / (striped.column_len() * size_of::<T>())).max(FEWEST_COLUMNS);
    COLUMNS.with_borrow_mut(|stored| {
        let mut tracer = Tracer { striped, target, capacity, stored, path: None, end: (0, 0), score: 0 };
        if target.len() <= capacity {
            let peak = tracer.store(striped.start(), 0..target.len())?;
            tracer.score = peak.score;
            tracer.trace(0..peak.columns);
        } else {
            let peak = striped.peak(target)?;
            tracer.score = peak.score;
            tracer.recompute(striped.start(), 0..peak.columns)?;
        }
        Some(tracer.finish())
    })
}

/// The part of the alignment that is known, from its end back to cell (`rows`, `columns`).
#[derive(Default)]
struct Path {
    rows: usize,
    columns: usize,
    /// The score that the rest must have; H in that cell, unless the path is inside a gap.
    rest: i32,
    in_query_gap: bool,
    query_row: Vec<u8>,
    target_row: Vec<u8>,
}

impl Path {
    /// Takes the previous residue of each sequence that is given.
    fn step(&mut self, query: Option<&[u8]>, target: Option<&[u8]>) {
        let take = |sequence: Option<&[u8]>, used: &mut usize| {
            sequence.map_or(GAP, |sequence| {
                *used -= 1;
                letter(sequence[*used])
            })
        };
        self.query_row.push(take(query, &mut self.rows));
        self.target_row.push(take(target, &mut self.columns));
    }
}

struct Tracer<'a, T> {
    striped: &'a Striped<'a, T>,
    target: &'a [u8],
    /// How many columns, or states, may be kept at once.
    capacity: usize,
    stored: &'a mut Vec<u32>,
    path: Option<Path>,
    end: (usize, usize),
    score: i32,
}

impl<T: Cell> Tracer<'_, T> {
    /// Stores the column of `state`, and those of the residues in `columns`.
    fn store(&mut self, mut state: State, columns: Range<usize>) -> Option<super::striped::Peak> {
        self.stored.clear();
        self.stored.extend_from_slice(bytemuck::cast_slice(self.striped.column(&state)));
        let keep = |column: &[T]| self.stored.extend_from_slice(bytemuck::cast_slice(column));
        self.striped.advance(&mut state, &self.target[columns], keep)
    }

    fn recompute(&mut self, mut state: State, columns: Range<usize>) -> Option<()> {
        if columns.len() <= self.capacity {
            self.store(state, columns.clone())?;
            self.trace(columns);
            return Some(());
        }
        let stride = columns.len().div_ceil(self.capacity / 2).max(self.capacity);
        let mut parts = Vec::new();
        for start in columns.clone().step_by(stride) {
            let part = start..columns.end.min(start + stride);
            parts.push((state.clone(), part.clone()));
            if part.end < columns.end {
                self.striped.advance(&mut state, &self.target[part], |_| {})?;
            }
        }
        while let Some((state, part)) =
            parts.pop().filter(|_| self.path.as_ref().is_none_or(|path| path.rest > 0))
        {
            self.recompute(state, part)?;
        }
        Some(())
    }

    /// Extends the path back through the stored `columns`.
    fn trace(&mut self, columns: Range<usize>) {
        let (striped, target) = (self.striped, self.target);
        let (query, gaps) = (striped.query, striped.scoring.gaps);
        let stored: &[T] = bytemuck::cast_slice(self.stored);
        let h = |rows: usize, column: usize| {
            striped.h(&stored[(column - columns.start) * striped.column_len()..], rows)
        };
        let path = self.path.get_or_insert_with(|| {
            let rows = (0..=query.len())
                .find(|&rows| h(rows, columns.end) == self.score)
                .expect("the peak is in its column");
            self.end = (rows, columns.end);
            Path { rows, columns: columns.end, rest: self.score, ..Path::default() }
        });
        while path.rest > 0 && path.columns > columns.start {
            let (i, j) = (path.rows, path.columns);
            if path.in_query_gap {
                path.step(None, Some(target));
                path.rest += gaps.extend;
                path.in_query_gap = h(i, j - 1) != path.rest;
                continue;
            }
            let diagonal = h(i - 1, j - 1);
            if diagonal + striped.scoring.matrix.score(query[i - 1], target[j - 1]) == path.rest {
                path.step(Some(query), Some(target));
                path.rest = diagonal;
                continue;
            }
            path.rest += gaps.open;
            let needed = (1..i).map(|length| (length, path.rest + length as i32 * gaps.extend));
            match needed
                .take_while(|&(_, rest)| rest <= self.score)
                .find(|&(length, rest)| h(i - length, j) == rest)
            {
                Some((length, rest)) => {
                    (0..length).for_each(|_| path.step(Some(query), None));
                    path.rest = rest;
                }
                None => path.in_query_gap = true,
            }
        }
    }

    fn finish(self) -> Alignment {
        let mut path = self.path.unwrap_or_default();
        path.query_row.reverse();
        path.target_row.reverse();
        Alignment {
            score: self.score,
            query: Span { range: path.rows..self.end.0, frame: 0, row: path.query_row },
            target: Span { range: path.columns..self.end.1, frame: 0, row: path.target_row },
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::align::Aligner;
    use crate::align::testing::Case;
    use crate::engine::testing::{levels, seeded};

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn the_path_is_optimal_and_the_same_at_every_width_and_memory(seed: u64) {
            let case = Case::new(seed, [1, 3], [200, 200]);
            for (query, target) in case.pairs() {
                let alignment = Aligner::new(levels()[0], &case.scoring, query).align(target);
                prop_assert_eq!(alignment.score, case.score(query, target));
                prop_assert_eq!(alignment.path_score(&case.scoring), i64::from(alignment.score));
                for (span, sequence) in [(&alignment.query, query), (&alignment.target, target)] {
                    let letters = sequence[span.range.clone()].iter().map(|&code| letter(code));
                    prop_assert!(span.row.iter().copied().filter(|&letter| letter != GAP).eq(letters));
                }
                for level in levels() {
                    let wide = Striped::<i32>::new(level, &case.scoring, query).unwrap();
                    prop_assert_eq!(&align(&wide, target, 0).unwrap(), &alignment);
                    prop_assert_eq!(&Aligner::new(level, &case.scoring, query).align(target), &alignment);
                }
            }
        }
    }
}
