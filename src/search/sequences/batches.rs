//! Cuts a search's queries into batches.

use std::iter::repeat;
use std::ops::{Range, RangeInclusive};

use crate::engine::runs;

/// Enough query residues to fill a GPU's tiles, and few enough to bound the memory of their hits.
const ROWS: RangeInclusive<u64> = 44_000..=128_000;
/// Against a small database batches grow to this many cells, so that their overhead stays small.
const CELLS: u64 = 1_500_000_000_000;
const MOST_QUERIES: u64 = 1024;

/// Consecutive runs of `queries`, which have `rows` residues each, against `residues` of targets.
pub fn cut(
    queries: Range<usize>,
    rows: impl Fn(usize) -> u64 + Copy,
    residues: u64,
) -> impl Iterator<Item = Range<usize>> {
    let full = (CELLS / residues.max(1)).clamp(*ROWS.start(), *ROWS.end());
    let end = queries.end;
    runs(queries, repeat(full), move |query| rows(query).max(full / MOST_QUERIES))
        .flat_map(move |batch| {
            let cut = (batch.end == end)
                .then(|| tail(batch.clone(), rows, residues))
                .flatten()
                .unwrap_or(batch.end);
            [batch.start..cut, cut..batch.end]
        })
        .filter(|batch| !batch.is_empty())
}

/// Nothing overlaps with the last stages of the last batch, so it should be a small one. Returns
/// where the last quarter of a large batch begins, if both parts can fill both halves of a tile.
fn tail(batch: Range<usize>, rows: impl Fn(usize) -> u64, residues: u64) -> Option<usize> {
    let total = |queries: Range<usize>| queries.map(&rows).sum::<u64>();
    let is_balanced = |queries: Range<usize>| {
        queries.clone().map(&rows).max().is_some_and(|longest| 10 * total(queries) >= 19 * longest)
    };
    let all = total(batch.clone());
    let mut taken = 0;
    let start = batch.clone().rfind(|&query| {
        taken += rows(query);
        4 * taken >= all
    })?;
    (all.saturating_mul(residues) > CELLS && is_balanced(batch.start..start) && is_balanced(start..batch.end))
        .then_some(start)
}
