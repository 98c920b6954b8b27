//! Every separate place in a long target where the query aligns well.

use std::ops::Range;

use super::Aligner;
use crate::hit::Alignment;

impl Aligner<'_> {
    /// The best alignment in `window` of `target`, then the best on either side of it, and so on
    /// for as long as they reach `cutoff`; in the order of their positions.
    pub fn loci(&self, target: &[u8], window: Range<usize>, cutoff: i32) -> Vec<Alignment> {
        let (mut found, mut open) = (Vec::<Alignment>::new(), vec![window]);
        while let Some(part) = open.pop() {
            if !found.is_empty() && self.score(&target[part.clone()]) < cutoff {
                continue;
            }
            let mut locus = self.align(&target[part.clone()]);
            let range = &mut locus.target.range;
            *range = part.start + range.start..part.start + range.end;
            if locus.score >= cutoff {
                open.extend([part.start..range.start, range.end..part.end]);
            }
            found.push(locus);
        }
        found.sort_by_key(|locus| locus.target.range.start);
        found
    }
}
