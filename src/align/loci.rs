//! Every separate place in a long target where the query aligns well.

use std::ops::Range;

use super::{Aligner, Mode};
use crate::hit::Alignment;

impl Aligner<'_> {
    /// The best alignment in `window` of `target`, then the best on either side of it, and so on
    /// for as long as they reach `cutoff`; in the order of their positions. The best is `expected`
    /// to have a certain score.
    pub fn loci(&self, target: &[u8], window: Range<usize>, cutoff: i32, expected: i32) -> Vec<Alignment> {
        let (mut found, mut open) = (Vec::<Alignment>::new(), vec![(window, None)]);
        while let Some((part, ceiling)) = open.pop() {
            let whole = Some((part.len(), expected));
            let reached = ceiling.map_or(whole, |ceiling| self.reach(&target[part.clone()], cutoff, ceiling));
            let Some((end, score)) = reached else { continue };
            let (mut locus, ends) = self.locus(&target[part.start..part.start + end], score, cutoff);
            let range = &mut locus.target.range;
            *range = part.start + range.start..part.start + range.end;
            if locus.score >= cutoff {
                let has_earlier = part.start + ends.start < range.start;
                // Nothing is known of the residues past `end`.
                let last = if end < part.len() { part.end } else { part.end.min(part.start + ends.end) };
                open.extend(has_earlier.then_some((part.start..range.start, Some(locus.score))));
                open.push((range.end..last, Some(locus.score)));
            }
            found.push(locus);
        }
        found.sort_by_key(|locus| locus.target.range.start);
        found
    }

    /// The best alignment, and the residues of `target` at which any that reaches `cutoff` may end.
    fn locus(&self, target: &[u8], expected: i32, cutoff: i32) -> (Alignment, Range<usize>) {
        let matrix = Mode::Local.matrix(self.scoring.gaps, self.query, target);
        match self.trace_transposed(Mode::Local, &matrix, Some(expected), cutoff) {
            Some(traced) => (traced.path.finish(Mode::Local, &matrix), traced.ends),
            None => (self.align_straight(Mode::Local, &matrix, Some(expected)), 0..target.len()),
        }
    }

    /// How much of `target` holds its first best alignment, and the score, if that reaches `cutoff`.
    /// None scores above `ceiling`, so in a tandem repeat the search ends at the next copy.
    fn reach(&self, target: &[u8], cutoff: i32, ceiling: i32) -> Option<(usize, i32)> {
        let mut end = 32;
        loop {
            end = target.len().min(16 * end);
            let score = self.score(&target[..end]);
            if score == ceiling || end == target.len() {
                return (score >= cutoff).then_some((end, score));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::align::testing::Case;
    use crate::engine::testing::{levels, seeded};

    fn textbook(case: &Case, target: &[u8], part: Range<usize>, cutoff: i32) -> Vec<Alignment> {
        let mut best = case.alignment(Mode::Local, &case.queries[0], &target[part.clone()]);
        if best.score < cutoff {
            return Vec::new();
        }
        let range = part.start + best.target.range.start..part.start + best.target.range.end;
        best.target.range = range.clone();
        let [before, after] =
            [part.start..range.start, range.end..part.end].map(|side| textbook(case, target, side, cutoff));
        [before, vec![best], after].concat()
    }

    proptest! {
        #![proptest_config(seeded(60))]

        #[test]
        fn loci_are_the_best_on_either_side_of_the_best(seed: u64, share in 1..5) {
            let case = Case::new(seed, [1, 12], [50, 200]);
            let target = case.targets.concat();
            let best = case.score(&case.queries[0], &target);
            prop_assume!(best > 0);
            let cutoff = best * share / 5 + 1;
            let expected = textbook(&case, &target, 0..target.len(), cutoff);
            for level in levels() {
                let aligner = Aligner::new(level, &case.scoring, &case.queries[0]);
                prop_assert_eq!(&aligner.loci(&target, 0..target.len(), cutoff, best), &expected);
            }
        }
    }
}
