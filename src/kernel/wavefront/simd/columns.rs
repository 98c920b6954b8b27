//! The scores of the queries' codes against the next two words of each slice.

use std::array::from_fn;
use std::cell::Cell;

use fearless_simd::prelude::*;

use super::COLUMNS;
use super::bytes::Scale;
use crate::kernel::wavefront::Model;
use crate::seq::alphabet::CODES;

/// The scores of one query code against each column. Rows point to them while they are replaced.
pub type Scores<S> = [Cell<<S as Simd>::i8s>; COLUMNS];

pub struct Columns<S: Simd> {
    /// Each half of a code's row of the matrix, repeated for a shuffle within 16 bytes.
    tables: Vec<(usize, S::i8s, S::i8s)>,
    profile: [Scores<S>; CODES],
}

impl<S: Simd> Columns<S> {
    /// For queries with these `codes`.
    #[inline(always)]
    pub fn new<'a>(simd: S, model: &Model, scale: Scale, codes: impl Iterator<Item = &'a u8>) -> Self {
        let mut is_used = [false; CODES];
        codes.for_each(|&code| is_used[usize::from(code)] = true);
        let half_row = |code: usize, first: usize| {
            S::i8s::from_fn(simd, |i| model.matrix[code][first + i % 16].max(scale.separator) as i8)
        };
        let tables = (0..CODES).filter(|&c| is_used[c]).map(|c| (c, half_row(c, 0), half_row(c, 16)));
        let zero = S::i8s::splat(simd, 0);
        Self { tables: tables.collect(), profile: from_fn(|_| from_fn(|_| Cell::new(zero))) }
    }

    pub fn rows<'a>(&self, codes: impl Iterator<Item = &'a u8>) -> Vec<&Scores<S>> {
        codes.map(|&code| &self.profile[usize::from(code)]).collect()
    }

    /// Takes the next two words. Returns the lanes in which each ends a target, and restarts one.
    #[inline(always)]
    pub fn load(&self, simd: S, steps: [&[u32]; 2]) -> [[<S::i8s as SimdBase<S>>::Mask; 2]; 2] {
        let codes = [transpose(simd, steps[0]), transpose(simd, steps[1])];
        let columns: [_; COLUMNS] = from_fn(|column| codes[column / 4][column % 4]);
        for &(code, low, high) in &self.tables {
            for (scores, codes) in self.profile[code].iter().zip(columns) {
                let index = (codes & 15).to_bytes();
                let (low, high) =
                    (low.swizzle_dyn_within_blocks(index), high.swizzle_dyn_within_blocks(index));
                scores.set((codes & 16).simd_eq(16).select(high, low));
            }
        }
        // The flags END and RESTART are the sign bits of a word's first two bytes.
        [[codes[0][0].simd_lt(0), codes[1][0].simd_lt(0)], [codes[0][1].simd_lt(0), codes[1][1].simd_lt(0)]]
    }
}

/// From one word for each lane, a vector of each byte of the word.
#[inline(always)]
fn transpose<S: Simd>(simd: S, words: &[u32]) -> [S::i8s; 4] {
    let bytes: &[i8] = bytemuck::cast_slice(words);
    let lanes = S::i8s::LEN;
    let (even0, odd0) = S::i8s::from_slice(simd, &bytes[..lanes])
        .deinterleave(S::i8s::from_slice(simd, &bytes[lanes..2 * lanes]));
    let (even1, odd1) = S::i8s::from_slice(simd, &bytes[2 * lanes..3 * lanes])
        .deinterleave(S::i8s::from_slice(simd, &bytes[3 * lanes..]));
    let ((byte0, byte2), (byte1, byte3)) = (even0.deinterleave(even1), odd0.deinterleave(odd1));
    [byte0, byte1, byte2, byte3]
}
