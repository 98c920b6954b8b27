//! The path of an alignment, as a traceback finds it: from its end backwards.

use super::Mode;
use super::block::{Block, End};
use crate::hit::{Alignment, GAP, Span};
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
    pub(super) gap: Option<Step>,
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
