//! Lists the occurrences of a node's label that a given letter does not precede, in time that
//! depends on their number and not on the size of the subtree.

use rayon::prelude::*;

use super::Child;
use crate::error::Result;
use crate::index::memory::{Array, Shared};

const BLOCK: usize = 32;

/// The suffix array, the letter before each suffix, and the ranks below each node.
pub struct Leaves {
    suffixes: Array<u32>,
    letters_before: Array<u8>,
    /// For each block of ranks, the first block from it on with another letter than its first.
    mixed_blocks: Vec<u32>,
    ranks: Shared<2>,
}

impl Leaves {
    pub(super) fn new(text: &[u8], suffixes: Array<u32>, count: usize, ranks: Shared<2>) -> Result<Self> {
        let mut letters_before = Array::zeroed(count)?;
        letters_before.par_chunks_mut(1 << 14).zip(suffixes.par_chunks(1 << 14)).for_each(
            |(letters, suffixes)| {
                letters
                    .iter_mut()
                    .zip(suffixes)
                    .for_each(|(letter, &suffix)| *letter = text[suffix as usize - 1]);
            },
        );
        let mut mixed_blocks: Vec<_> = (0..=count.div_ceil(BLOCK) as u32).collect();
        for (i, block) in letters_before.chunks_exact(BLOCK).enumerate().rev() {
            if *block == [block[0]; BLOCK] {
                let goes_on = letters_before.get((i + 1) * BLOCK) == Some(&block[0]);
                mixed_blocks[i] = if goes_on { mixed_blocks[i + 1] } else { i as u32 + 1 };
            }
        }
        Ok(Self { suffixes, letters_before, mixed_blocks, ranks })
    }

    /// Where the label of `node` occurs without `letter` before it.
    pub fn not_after(&self, node: Child, letter: u8) -> impl Iterator<Item = usize> {
        let [mut rank, end] = self.ranks[node.cell()].each_ref().map(|rank| rank.get() as usize);
        let (suffixes, letters_before) = (&*self.suffixes, &*self.letters_before);
        std::iter::from_fn(move || {
            while rank < end && letters_before[rank] == letter {
                let skip =
                    if rank % BLOCK == 0 { self.mixed_blocks[rank / BLOCK] as usize * BLOCK } else { 0 };
                rank = skip.max(rank + 1);
            }
            rank += 1;
            (rank <= end).then(|| suffixes[rank - 1] as usize)
        })
    }
}
