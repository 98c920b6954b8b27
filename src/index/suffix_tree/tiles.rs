//! Where the tree's cells lie in a texture: tile by tile, and along a Z curve in each, so that
//! neighbouring cells share cache lines.

use rayon::prelude::*;

use super::letters::PADDING;
use super::{CELL_WORDS, SuffixTree, Word};
use crate::gpu::{Buffer, Capabilities, Fault, Session, Texel};

/// A tile is a square of texels with this side.
const TILE_SIDE: usize = 8;
const TILE_TEXELS: usize = TILE_SIDE * TILE_SIDE;
pub(super) const TILE_CELLS: usize = TILE_TEXELS / 2;
/// What the tree of a genome takes for each letter, with some to spare.
const TEXTURE_BYTES_A_LETTER: u64 = 29;

/// Puts a zero between the three bits of a coordinate in a tile.
const fn spread(bits: usize) -> usize {
    bits & 1 | (bits & 2) << 1 | (bits & 4) << 2
}

impl SuffixTree {
    /// About the longest text whose tree stays on a GPU.
    pub fn longest_text_on(gpu: &Capabilities) -> usize {
        let side = 1u64 << gpu.texture_side.ilog2();
        let by_texture = side * side * size_of::<Texel>() as u64 / TEXTURE_BYTES_A_LETTER;
        let by_memory = gpu.memory_bytes / 2 / (TEXTURE_BYTES_A_LETTER + 1);
        by_texture.min(by_memory).min(gpu.binding_bytes.saturating_sub(2 * PADDING as u64)) as usize
    }

    /// Whether the texture and the text can stay on a GPU, which keeps half its memory for that.
    pub fn fits(&self, gpu: &Capabilities) -> bool {
        let text_bytes = self.text.len().next_multiple_of(256) as u64;
        self.texture_size()[0] <= gpu.texture_side as usize
            && text_bytes <= gpu.binding_bytes
            && self.texture_bytes() as u64 + text_bytes <= gpu.memory_bytes / 2
    }

    pub fn texture_bytes(&self) -> usize {
        self.texture_size().iter().product::<usize>() * size_of::<Texel>()
    }

    /// The width, which is a power of two, and the height, which is no more than that.
    pub fn texture_size(&self) -> [usize; 2] {
        let texels = 2 * self.len;
        let width = ((texels - 1).isqrt() + 1).next_power_of_two().max(2 * TILE_SIDE);
        [width, texels.div_ceil(width).next_multiple_of(TILE_SIDE)]
    }

    pub fn upload(&self, session: &Session) -> Result<Buffer, Fault> {
        let size @ [width, _] = self.texture_size();
        let texels = self.cells[..self.len].as_flattened().as_chunks::<{ CELL_WORDS / 2 }>().0;
        let read = |texel: &[Word; 4]| texel.each_ref().map(Word::get);
        session.texture(size, TILE_SIDE, |first_row, band| {
            let sources = texels[first_row * width..].par_chunks(TILE_SIDE * width);
            band.par_chunks_mut(TILE_SIDE * width).zip(sources).for_each(|(rows, source)| {
                for (number, tile) in source.as_chunks::<TILE_TEXELS>().0.iter().enumerate() {
                    for y in 0..TILE_SIDE {
                        let row = &mut rows[y * width + number * TILE_SIDE..][..TILE_SIDE];
                        (0..TILE_SIDE).for_each(|x| row[x] = read(&tile[spread(x) << 1 | spread(y)]));
                    }
                }
            });
        })
    }
}
