//! The path of an alignment, as a traceback finds it: from its end backwards.

use super::Mode;
use super::block::{Block, End};
use crate::hit::{Alignment, GAP, Span};
use crate::score::Scoring;
use crate::seq::alphabet::letter;

/// Few paths have more runs of one kind of step.
const USUAL_RUNS: usize = 32;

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
        Self {
            end,
            rows: end.rows,
            columns: end.columns,
            rest: end.score,
            gap: None,
            runs: Vec::with_capacity(USUAL_RUNS),
        }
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
            let (i, j, mut rest) = (self.rows - origin.0, self.columns - origin.1, self.rest);
            if let Some(gap) = self.gap {
                let (up, most) = if gap == Step::QueryOnly { (1, i) } else { (0, j - first) };
                let (mut length, mut opens) = (0, false);
                while !opens && length < most {
                    (length, rest) = (length + 1, rest + gaps.extend);
                    opens = h(i - up * length, j - (1 - up) * length) == rest;
                }
                (self.rest, self.gap) = (rest, self.gap.filter(|_| !opens));
                self.go_back(gap, length);
                continue;
            }
            let mut pairs = 0;
            let residues = block.query[..i].iter().rev().zip(block.target[first..j].iter().rev());
            for (&query, &target) in residues {
                let before = rest - matrix.score(query, target);
                if rest <= 0 || h(i - pairs - 1, j - pairs - 1) != before {
                    break;
                }
                (rest, pairs) = (before, pairs + 1);
            }
            self.rest = rest;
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
            let mut row = Vec::with_capacity(length);
            row.extend(sequence[range.clone()].iter().map(|&code| letter(code)));
            row.resize(length, GAP);
            // From the end, each stretch between two gaps moves to its place.
            let (mut residues, mut end, mut stretch) = (range.len(), length, 0);
            for &(step, count) in &self.runs {
                if step != absent {
                    stretch += count;
                    continue;
                }
                row.copy_within(residues - stretch..residues, end - stretch);
                (residues, end, stretch) = (residues - stretch, end - stretch - count, 0);
                row[end..end + count].fill(GAP);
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
