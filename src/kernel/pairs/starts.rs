//! Chooses the targets of one query that are swept backwards, one in each 8-bit lane. That is about
//! twice as fast as the striped aligner, which then has only the columns from an alignment's
//! beginning to its end left to compute.

use fearless_simd::Level;

use crate::kernel::wavefront::Model;
pub use crate::kernel::wavefront::simd::backward::Start;
use crate::kernel::wavefront::simd::{self, backward, width};
use crate::score::Scoring;

/// With fewer residues for each lane, and fewer targets than lanes, a sweep gains nothing.
const SHORTEST_SLICE: usize = 192;

/// The start in each of `targets` for which this way is faster. Each comes with the score that it is
/// expected to have, which may be wrong.
pub fn starts<'a>(
    level: Level,
    scoring: &Scoring,
    query: &[u8],
    targets: impl ExactSizeIterator<Item = (&'a [u8], i32)> + Clone,
) -> Vec<Option<Start>> {
    let mut starts = vec![None; targets.len()];
    let fill_lanes = |count: usize, residues: usize| count.max(residues / SHORTEST_SLICE) >= width(level);
    let suits = simd::suits(scoring.gaps, query.len());
    if !(suits && fill_lanes(targets.len(), targets.clone().map(|(target, _)| target.len()).sum())) {
        return starts;
    }
    let model = Model::exact(scoring);
    let ceiling = backward::ceiling(level, &model);
    let fitting = targets.enumerate().filter(|&(_, (_, expected))| expected < ceiling);
    let (places, chosen): (Vec<_>, Vec<_>) = fitting.map(|(i, (target, _))| (i, target)).unzip();
    if fill_lanes(chosen.len(), chosen.iter().map(|target| target.len()).sum()) {
        let found = backward::starts(level, &model, query, &chosen);
        places.into_iter().zip(found).for_each(|(i, start)| starts[i] = start);
    }
    starts
}
