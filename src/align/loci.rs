//! Every separate place in a long target where the query aligns well.

use std::ops::Range;

use super::Aligner;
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
            let mut locus = self.realign(&target[part.start..part.start + end], score);
            let range = &mut locus.target.range;
            *range = part.start + range.start..part.start + range.end;
            if locus.score >= cutoff {
                open.extend(
                    [part.start..range.start, range.end..part.end].map(|side| (side, Some(locus.score))),
                );
            }
            found.push(locus);
        }
        found.sort_by_key(|locus| locus.target.range.start);
        found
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
