//! The exact scores of one query's pairs on the CPU.

use std::cell::LazyCell;

use fearless_simd::Level;

use super::{Pair, SmithWaterman};
use crate::align::Aligner;
use crate::kernel::wavefront::slices::{CLASSES, MAX_STEPS, Slices, words_of};
use crate::kernel::wavefront::{Stretch, simd};

pub fn scores(kernel: &SmithWaterman, level: Level, run: &[Pair]) -> Vec<i32> {
    let aligner = LazyCell::new(|| Aligner::new(level, kernel.scoring, run[0].query));
    let small = small_scores(kernel, level, run).into_iter().zip(run);
    small.map(|(score, pair)| score.unwrap_or_else(|| aligner.score(pair.target))).collect()
}

/// The scores that the 8-bit sweep gets exactly. It is several times as
/// fast as the striped aligner, if there are enough targets to fill its lanes.
fn small_scores(kernel: &SmithWaterman, level: Level, run: &[Pair]) -> Vec<Option<i32>> {
    let mut scores = vec![None; run.len()];
    let width = simd::width(level);
    let words = |i: usize| words_of(Stretch::whole(run[i].target));
    // Targets that would leave the lanes two thirds empty stay out.
    let mut chosen: Vec<_> = (0..run.len()).filter(|&i| words(i) <= MAX_STEPS).collect();
    chosen.sort_unstable_by_key(|&i| words(i));
    let mut total: usize = chosen.iter().map(|&i| words(i)).sum();
    while let Some(longest) = chosen.pop_if(|&mut longest| words(longest) * width > 3 * total) {
        total -= words(longest);
    }
    if chosen.is_empty() || !simd::suits(kernel.scoring.gaps, run[0].query.len()) {
        return scores;
    }
    let slices = Slices::pack(chosen.into_iter().map(|i| (words(i), i)), width);
    let queries =
        simd::Queries { first: 0, queries: &[Stretch::whole(run[0].query).rows()], cutoffs: &[[0; CLASSES]] };
    let (mut gathered, mut items) = (Vec::new(), Vec::new());
    for first in (0..slices.len()).step_by(width) {
        gathered.clear();
        slices.gather(first..first + width, &mut gathered, |i, _| (Stretch::whole(run[i].target), 0));
        simd::sweep(level, &kernel.model, queries, first, &gathered, &mut items);
    }
    items.sort_unstable();
    for (i, item) in items.iter().enumerate() {
        let may_have_leaked =
            i > 0 && items[i - 1].place + 1 == item.place && items[i - 1].score >= simd::LEAK;
        let pair =
            slices.at(item.place, &(0..slices.len())).expect("the sweep reports only what it was given");
        scores[pair] = (item.score < simd::LIMIT && !may_have_leaked).then_some(item.score);
    }
    scores
}
