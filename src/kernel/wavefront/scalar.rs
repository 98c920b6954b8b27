//! The plain form of both recurrences, against which the others are tested and checked.

use super::{HOT, Model, Query, Recurrence, Stretch, WARM_UP};

/// The word that leads a hot target.
const LEAD: &[u8] = &[0, 0, HOT, 0];

/// What a sweep gives for one query and one target.
pub fn score(model: &Model, query: &Query, target: Stretch) -> i32 {
    let warm_columns = if target.is_hot { LEAD.len() + WARM_UP } else { 0 };
    best_past(model, &query.rows, target, [query.warm_rows, warm_columns])
}

/// As [`score`], but the warm-ups count too.
pub fn peak(model: &Model, query: &Query, target: Stretch) -> i32 {
    best_past(model, &query.rows, target, [0, 0])
}

fn best_past(model: &Model, rows: &[u8], target: Stretch, warm: [usize; 2]) -> i32 {
    let columns = [if target.is_hot { LEAD } else { &[] }, target.codes, &[0; 3]].concat();
    let best = match model.recurrence {
        Recurrence::Bound => bound(model, rows, &columns, warm),
        Recurrence::Exact => exact(model, rows, &columns, warm),
    };
    best + model.offset()
}

fn substitution(model: &Model, row: u8, column: u8) -> i32 {
    model.matrix[usize::from(row)][usize::from(column)].max(i32::MIN / 2)
}

fn exact(model: &Model, rows: &[u8], columns: &[u8], [warm_rows, warm_columns]: [usize; 2]) -> i32 {
    let (open, extend) = (model.gaps.first(), model.gaps.extend);
    let mut left = vec![(0, 0); rows.len()];
    let mut best = 0;
    for (j, &column) in columns.iter().enumerate() {
        let (mut diagonal, mut f) = (0, 0);
        for (i, (&row, (left_h, e))) in rows.iter().zip(&mut left).enumerate() {
            let without_e = (diagonal + substitution(model, row, column)).max(f).max(0);
            let h = without_e.max(*e);
            *e = (*e - extend).max(h - open);
            f = (f - extend).max(h - open);
            diagonal = std::mem::replace(left_h, h);
            if i >= warm_rows && j >= warm_columns {
                best = best.max(without_e);
            }
        }
    }
    best
}

/// A block of 2 x 2 cells. In `h01` the first digit is the row and the second the column.
#[derive(Clone, Copy, Default)]
pub struct Block<T> {
    pub z: T,
    pub h01: T,
    pub h10: T,
    pub h11: T,
}

fn bound(model: &Model, rows: &[u8], columns: &[u8], [warm_rows, warm_columns]: [usize; 2]) -> i32 {
    let rows = rows.as_chunks::<2>().0;
    let mut lefts = vec![Block::<i32>::default(); rows.len()];
    let mut best = 0;
    for (j, &[c0, c1]) in columns.as_chunks::<2>().0.iter().enumerate() {
        let (mut up, mut diagonal) = (Block::default(), 0);
        for (i, (&[r0, r1], left)) in rows.iter().zip(&mut lefts).enumerate() {
            let gap = left.z.max(up.z);
            // Every second row of blocks sees every `z` once.
            if i % 2 == 1 && 2 * i >= warm_rows && 2 * j >= warm_columns {
                best = best.max(gap);
            }
            let g = (gap - 2 * model.gaps.extend).max(0);
            let m00 = diagonal + substitution(model, r0, c0);
            let m10 = left.h01 + substitution(model, r1, c0);
            let m01 = up.h10 + substitution(model, r0, c1);
            let m11 = m00.max(g) + substitution(model, r1, c1);
            // Gaps that open in the second column cannot reach cells 01 and 10.
            let early = g.max(m00.max(m10) - model.offset());
            let z = early.max(m01.max(m11) - model.offset());
            up = Block { z, h01: m01.max(early), h10: m10.max(early), h11: m11.max(z) };
            diagonal = std::mem::replace(left, up).h11;
        }
    }
    best
}
