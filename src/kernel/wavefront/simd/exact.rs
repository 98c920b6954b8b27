//! `scalar::exact` in vectors.

use fearless_simd::prelude::*;

use super::bytes::Arithmetic;
use super::{COLUMNS, Scores};
use crate::kernel::wavefront::Model;

/// As `bound::advance`.
#[inline(always)]
pub fn advance<S: Simd, const WRAPS: bool>(
    bytes: Arithmetic<S, WRAPS>,
    model: &Model,
    warm_rows: usize,
    rows: &[&Scores<S>],
    state: &mut [S::i8s],
) -> [[S::i8s; 2]; 2] {
    let (zero, open, extend) = (bytes.zero, bytes.toll(model.gaps.first()), bytes.toll(model.gaps.extend));
    // No gap leaves the first of the two separators that end a target, which clears the second.
    let (mut opens, mut extends) = ([open; COLUMNS], [extend; COLUMNS]);
    for word in 0..2 {
        opens[4 * word + 2] = bytes.last_toll(word, model.gaps.first());
        extends[4 * word + 2] = bytes.last_toll(word, model.gaps.extend);
    }
    let (mut diagonals, mut f) = ([zero; COLUMNS], [zero; COLUMNS]);
    let (mut in_warm_up, mut best) = ([zero; 2], [zero; 2]);
    for (row, (scores, [left_h, left_e])) in rows.iter().zip(state.as_chunks_mut().0).enumerate() {
        if row == warm_rows {
            in_warm_up = std::mem::replace(&mut best, [zero; 2]);
        }
        let (mut h, mut e) = (*left_h, *left_e);
        for column in 0..COLUMNS {
            let matched = bytes.add(std::mem::replace(&mut diagonals[column], h), scores[column].get());
            let without_e = matched.max(f[column]);
            h = without_e.max(e);
            best[column / 4] = best[column / 4].max(without_e);
            let opened = bytes.add(h, opens[column]);
            e = bytes.add(e, extends[column]).max(opened);
            f[column] = bytes.floor(bytes.add(f[column], extend).max(opened));
            if column % 4 == 3 {
                (h, e) = (bytes.hand_on(column / 4, h), bytes.hand_on(column / 4, e));
            }
        }
        (*left_h, *left_e) = (h, e);
    }
    [in_warm_up, best]
}
