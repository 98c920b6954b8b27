//! `scalar::bound` in vectors.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::bytes::Arithmetic;
use super::{COLUMNS, Scores};
use crate::kernel::wavefront::Model;
use crate::kernel::wavefront::scalar::Block;

/// Advances a query by two words. Returns the best value in each: in the warm-up's rows, and in the others.
#[inline(always)]
pub fn advance<S: Simd, const WRAPS: bool>(
    bytes: Arithmetic<S, WRAPS>,
    model: &Model,
    warm_rows: usize,
    rows: &[&Scores<S>],
    state: &mut [S::i8s],
) -> [[S::i8s; 2]; 2] {
    let (zero, decay) = (bytes.zero, 2 * model.gaps.extend);
    let mut front = Front {
        bytes,
        opening: bytes.toll(model.offset()),
        decays: [bytes.toll(decay), bytes.last_toll(0, decay), bytes.toll(decay), bytes.last_toll(1, decay)],
        scores: [[rows[0]; 2]; BLOCKS],
        blocks: [Block { z: zero, h01: zero, h10: zero, h11: zero }; BLOCKS],
        diagonals: [zero; BLOCKS],
        best: [zero; 2],
    };
    let (pairs, sides) = (rows.as_chunks().0, state.as_chunks_mut().0);
    let (mut start, mut in_warm_up) = (0, [zero; 2]);
    while start < pairs.len() {
        let end = if 2 * start < warm_rows { warm_rows / 2 } else { pairs.len() };
        in_warm_up = std::mem::replace(&mut front.best, [zero; 2]);
        front.descend(&pairs[start..end], &mut sides[start..end]);
        start = end;
    }
    [in_warm_up, front.best]
}

/// The blocks of 2 x 2 cells in a pair of rows.
const BLOCKS: usize = COLUMNS / 2;

/// The last block in each pair of columns. Each is one pair of rows behind the one to its left, so
/// none waits for another: a block's `z` comes seven dependent operations after its neighbours'.
struct Front<'a, S: Simd, const WRAPS: bool> {
    bytes: Arithmetic<S, WRAPS>,
    opening: S::i8s,
    decays: [S::i8s; BLOCKS],
    /// Those of each block's two rows.
    scores: [[&'a Scores<S>; 2]; BLOCKS],
    blocks: [Block<S::i8s>; BLOCKS],
    diagonals: [S::i8s; BLOCKS],
    best: [S::i8s; 2],
}

impl<'a, S: Simd, const WRAPS: bool> Front<'a, S, WRAPS> {
    /// Goes down an even number of `pairs` of rows. `sides` holds `z`, `h01` and `h11` of the
    /// blocks to their left, and is given those of the last blocks.
    #[inline(always)]
    fn descend(&mut self, pairs: &[[&'a Scores<S>; 2]], sides: &mut [[S::i8s; 3]]) {
        let (count, sides) = (pairs.len(), &mut sides[..pairs.len()]);
        self.step(0..1, 0, pairs[0], sides[0]);
        self.step(0..2, 1, pairs[1], sides[1]);
        // The first block may be through before the last has begun.
        let idle = (pairs[0], sides[0]);
        if count < BLOCKS {
            self.step(1..3, 0, idle.0, idle.1);
            sides[0] = self.step(2..4, 1, idle.0, idle.1);
        } else {
            self.step(0..3, 0, pairs[2], sides[2]);
            sides[0] = self.step(0..4, 1, pairs[3], sides[3]);
            let mut pair = BLOCKS;
            while pair + 1 < count {
                sides[pair - 3] = self.step(0..4, 0, pairs[pair], sides[pair]);
                sides[pair - 2] = self.step(0..4, 1, pairs[pair + 1], sides[pair + 1]);
                pair += 2;
            }
            sides[count - 3] = self.step(1..4, 0, idle.0, idle.1);
            sides[count - 2] = self.step(2..4, 1, idle.0, idle.1);
        }
        sides[count - 1] = self.step(3..4, 0, idle.0, idle.1);
    }

    /// Moves the `active` blocks down, and returns the last block's side. The other arguments are
    /// for the first block: whether its pair of rows is an odd one, their scores, and what is to its left.
    #[inline(always)]
    fn step(
        &mut self,
        active: Range<usize>,
        parity: usize,
        scores: [&'a Scores<S>; 2],
        [z, h01, h11]: [S::i8s; 3],
    ) -> [S::i8s; 3] {
        let bytes = self.bytes;
        self.scores = [scores, self.scores[0], self.scores[1], self.scores[2]];
        let lefts = [Block { z, h01, h10: z, h11 }, self.blocks[0], self.blocks[1], self.blocks[2]];
        for block in active.rev() {
            let (left, up, [s0, s1]) = (lefts[block], self.blocks[block], self.scores[block]);
            let gap = left.z.max(up.z);
            if (parity + block) % 2 == 1 {
                self.best[block / 2] = self.best[block / 2].max(gap);
            }
            let g = bytes.floor(bytes.add(gap, self.decays[block]));
            let m00 = bytes.add(std::mem::replace(&mut self.diagonals[block], left.h11), s0[2 * block].get());
            let m10 = bytes.add(left.h01, s1[2 * block].get());
            let m01 = bytes.add(up.h10, s0[2 * block + 1].get());
            let m11 = bytes.add(m00.max(g), s1[2 * block + 1].get());
            let early = g.max(bytes.add(m00.max(m10), self.opening));
            let hand_on = |value| if block % 2 == 1 { bytes.hand_on(block / 2, value) } else { value };
            let z = hand_on(early.max(bytes.add(m01.max(m11), self.opening)));
            let (h01, h11) = (hand_on(m01.max(early)), hand_on(m11.max(z)));
            self.blocks[block] = Block { z, h01, h10: m10.max(early), h11 };
        }
        let Block { z, h01, h11, .. } = self.blocks[BLOCKS - 1];
        [z, h01, h11]
    }
}
