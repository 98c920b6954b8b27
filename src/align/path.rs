//! The path of an alignment, as a traceback finds it: from its end backwards.

use super::Mode;
use super::block::{Block, End};
use crate::hit::{Alignment, GAP, Span};
use crate::score::Scoring;
use crate::seq::alphabet::letter;

/// What one column of an alignment holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Step {
    #[default]
    Pair,
    QueryOnly,
    TargetOnly,
}

/// The part of an alignment that is known, from its end back to cell (`rows`, `columns`).
#[derive(Default)]
pub struct Path {
    pub(super) end: End,
    pub(super) rows: usize,
    pub(super) columns: usize,
    /// The value that the rest must have; H in that cell, unless the path is inside a gap.
    pub(super) rest: i32,
    /// The gap that the path is inside of.
    gap: Option<Step>,
    runs: Vec<(Step, usize)>,
}

impl Path {
    pub fn new(end: End) -> Self {
        Self { end, rows: end.rows, columns: end.columns, rest: end.score, ..Self::default() }
    }

    /// Goes back by `count` columns of one kind. `None` if that would leave the matrix.
    #[inline]
    pub fn go_back(&mut self, step: Step, count: usize) -> Option<()> {
        self.rows = self.rows.checked_sub(if step == Step::TargetOnly { 0 } else { count })?;
        self.columns = self.columns.checked_sub(if step == Step::QueryOnly { 0 } else { count })?;
        match self.runs.last_mut() {
            Some((last, length)) if *last == step => *length += count,
            _ => self.runs.push((step, count)),
        }
        Some(())
    }

    /// Goes back through `block`, which begins after `origin` rows and columns of the matrix, as far
    /// as the end of its `first` columns. `h` gives H after some rows and columns of the block.
    pub(super) fn follow(
        &mut self,
        scoring: &Scoring,
        block: &Block,
        origin: (usize, usize),
        first: usize,
        h: impl Fn(usize, usize) -> i32,
    ) {
        let Scoring { matrix, gaps } = scoring;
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
        while self.rest > 0 && self.rows > origin.0 && self.columns > origin.1 + first {
            let (i, j) = (self.rows - origin.0, self.columns - origin.1);
            if let Some(gap) = self.gap {
                self.go_back(gap, 1);
                self.rest += gaps.extend;
                self.gap.take_if(|_| h(self.rows - origin.0, self.columns - origin.1) == self.rest);
                continue;
            }
            let mut pairs = 0;
            while self.rest > 0 && pairs < i.min(j - first) {
                let (i, j) = (i - pairs - 1, j - pairs - 1);
                let rest = self.rest - matrix.score(block.query[i], block.target[j]);
                if h(i, j) != rest {
                    break;
                }
                (self.rest, pairs) = (rest, pairs + 1);
            }
            if pairs > 0 {
                self.go_back(Step::Pair, pairs);
            } else {
                self.gap = Some(if comes_down(i, j, self.rest) { Step::QueryOnly } else { Step::TargetOnly });
                self.rest += gaps.open;
            }
        }
    }

    /// The alignment in the whole `matrix` of a pair. A global one begins with a gap if the path
    /// has met a border before the corner.
    pub fn finish(mut self, mode: Mode, matrix: &Block) -> Alignment {
        if mode == Mode::Global {
            self.runs.extend([(Step::QueryOnly, self.rows), (Step::TargetOnly, self.columns)]);
            (self.rows, self.columns) = (0, 0);
        }
        let length = self.runs.iter().map(|&(_, count)| count).sum();
        let span = |sequence: &[u8], range: std::ops::Range<usize>, absent: Step| {
            let (mut row, mut next) = (Vec::with_capacity(length), range.start);
            for &(step, count) in self.runs.iter().rev() {
                if step == absent {
                    row.resize(row.len() + count, GAP);
                } else {
                    row.extend(sequence[next..next + count].iter().map(|&code| letter(code)));
                    next += count;
                }
            }
            Span { range, frame: 0, row }
        };
        Alignment {
            score: self.end.score.wrapping_sub(matrix.corner),
            query: span(matrix.query, self.rows..self.end.rows, Step::TargetOnly),
            target: span(matrix.target, self.columns..self.end.columns, Step::QueryOnly),
        }
    }
}
