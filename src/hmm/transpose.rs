//! Turns rows into columns, with a few instructions for each vector.

use fearless_simd::prelude::*;

/// `matrix` has a row of `COLUMNS` elements for each lane, one row after another. The result has a
/// vector for each column.
///
/// Interleaving the two halves doubles each element's index, modulo the last index. Doing that once
/// for each bit of a lane's number takes `row * COLUMNS + column` to `column * lanes + row`.
#[inline(always)]
pub fn transpose<S: Simd, V: SimdBase<S>, const COLUMNS: usize>(mut matrix: [V; COLUMNS]) -> [V; COLUMNS] {
    const { assert!(COLUMNS.is_multiple_of(2)) };
    for _ in 0..V::LEN.ilog2() {
        let before = matrix;
        for i in 0..COLUMNS / 2 {
            (matrix[2 * i], matrix[2 * i + 1]) = before[i].interleave(before[COLUMNS / 2 + i]);
        }
    }
    matrix
}
