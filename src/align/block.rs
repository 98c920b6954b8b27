//! A rectangle of the alignment matrix, with all that is needed to compute it. The modes differ
//! only in the values on its borders, and in the cells where an alignment may end.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use bytemuck::{Pod, Zeroable};

use crate::score::Gaps;

/// The values that cross a border at one row or column.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub struct Edge {
    /// H in the cell before the border.
    pub h: i32,
    /// E or F in the cell after it.
    pub gap: i32,
}

/// The top or the left border of a block.
#[derive(Clone, Copy)]
pub enum Side<'a> {
    /// A border of the whole matrix: H falls from `h` by `slope`, and a gap from it costs `opening`.
    Ramp {
        h: i32,
        slope: i32,
        opening: i32,
    },
    Stored(&'a [Edge]),
}

impl Side<'_> {
    #[inline]
    pub fn at(self, i: usize) -> Edge {
        match self {
            Self::Ramp { h, slope, opening } => {
                let h = h - slope * i as i32;
                Edge { h, gap: (h - opening).max(0) }
            }
            Self::Stored(edges) => edges[i],
        }
    }

    /// The side from place `i` on.
    pub fn skip(self, i: usize) -> Self {
        match self {
            Self::Ramp { slope, opening, .. } => Self::Ramp { h: self.at(i).h, slope, opening },
            Self::Stored(edges) => Self::Stored(&edges[i..]),
        }
    }

    pub fn to_vec(self, len: usize) -> Vec<Edge> {
        (0..len).map(|i| self.at(i)).collect()
    }

    /// The lowest and the highest H among `corner` and the first `len` edges.
    fn bounds(self, corner: i32, len: usize) -> (i32, i32) {
        let widen = |(low, high): (i32, i32), edge: &Edge| (low.min(edge.h), high.max(edge.h));
        match self {
            Self::Ramp { .. } => widen((corner, corner), &self.at(len.saturating_sub(1))),
            Self::Stored(edges) => edges[..len].iter().fold((corner, corner), widen),
        }
    }
}

/// The cells of a block in which an alignment may end. By default there are none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ends {
    pub anywhere: bool,
    pub last_row: bool,
    pub last_column: bool,
    pub corner: bool,
    /// The value of the best end anywhere, if it is known. The columns after that end are then left out.
    pub highest: Option<i32>,
}

impl Ends {
    /// The ends in a part of the block that reaches its `bottom`, its `right` side, or neither.
    pub fn within(self, bottom: bool, right: bool) -> Self {
        Self {
            last_row: self.last_row && bottom,
            last_column: self.last_column && right,
            corner: self.corner && bottom && right,
            ..self
        }
    }
}

/// Where the best alignment in a block ends. A score of 0 stands for no alignment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct End {
    /// Only an upper bound, until the traceback looks at the column.
    pub rows: usize,
    pub columns: usize,
    pub score: i32,
}

impl End {
    /// The higher score, or else the end that comes first in the target, and then in the query.
    pub fn or_better(self, other: Self) -> Self {
        std::cmp::max_by_key(self, other, |end| (end.score, Reverse(end.columns), Reverse(end.rows)))
    }
}

/// A row for each residue of `query`, and a column for each of `target`. No value is negative.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub query: &'a [u8],
    pub target: &'a [u8],
    /// H above and before the first cell.
    pub corner: i32,
    pub top: Side<'a>,
    pub left: Side<'a>,
    pub ends: Ends,
}

impl Block<'_> {
    pub fn cells(&self) -> u64 {
        self.query.len() as u64 * self.target.len() as u64
    }

    /// Whether a `value` after some rows and columns is of no use, since an alignment that ends
    /// anywhere already has `best`, and no pair of residues adds more than `highest`.
    pub fn is_hopeless(&self, (rows, columns): (usize, usize), value: i32, highest: i32, best: i32) -> bool {
        let pairs = (self.query.len() - rows).min(self.target.len() - columns);
        self.ends.anywhere && i64::from(value) + pairs as i64 * i64::from(highest.max(0)) < best.into()
    }

    /// From a value that no H, E or F in the block is below, to the highest on its borders.
    pub(super) fn values(&self, gaps: Gaps) -> RangeInclusive<i32> {
        let (rows, columns) = (self.query.len(), self.target.len());
        let (top, left) = (self.top.bounds(self.corner, columns), self.left.bounds(self.corner, rows));
        // One gap leads from either border to any cell, and E or F may open another.
        let after = |h: i32, length: usize| {
            i64::from(h) - i64::from(gaps.open + gaps.first()) - length as i64 * i64::from(gaps.extend)
        };
        after(top.0, rows).max(after(left.0, columns)).max(0) as i32..=top.1.max(left.1)
    }
}
