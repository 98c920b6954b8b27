//! Packs profiles of any length side by side into tiles, so that no vector lane or GPU thread idles.
//!
//! A tile is a row of states in blocks of equal depth, and a block holds states of one profile.
//! Walls, which no diagonal can cross, fill each profile's last block.
//!
//! A profile that is longer than a tile is cut into pieces that overlap. A later piece opens
//! with a state that gives every diagonal the highest score that the piece before could have left
//! unreported. That surplus wears off over the overlap, whose blocks report nothing. The scores are
//! then upper bounds, nearly always exact, and tiles need nothing from each other.

use std::sync::{Arc, Mutex, OnceLock};

use super::super::Model;
use crate::hmm::SYMBOLS;
use crate::seq::alphabet::SEPARATOR;

/// A score that stands for minus infinity. Saturating bytes need two in a row to fall to the floor.
pub const WALL: i8 = i8::MIN;
const WALLS: usize = 2;
/// A random diagonal loses about 2.5 units for each state.
const OVERLAP: usize = 96;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub blocks: usize,
    pub depth: usize,
}

impl Shape {
    pub fn states(self) -> usize {
        self.blocks * self.depth
    }

    /// Whether a profile has to be cut, so that its scores are only bounds.
    pub fn cuts(self, model: &Model) -> bool {
        model.states() + WALLS > self.states()
    }
}

#[derive(Clone, Copy)]
pub struct Block {
    pub model: usize,
    /// The profile's states that the block holds. Walls follow them.
    start: usize,
    end: usize,
    opens_piece: bool,
    pub reports: bool,
}

pub struct Tile {
    /// A tile that is not full ends in blocks of walls.
    pub blocks: Vec<Block>,
}

impl Tile {
    /// Gives `write` the scores of all the tile's states, for one residue code after another.
    #[inline(always)]
    pub fn rows(&self, models: &[Model], shape: Shape, mut write: impl FnMut(&[i8])) {
        let mut row = vec![WALL; shape.states()];
        let pieces: Vec<_> =
            self.blocks.chunk_by(|a, b| a.model == b.model && a.start + shape.depth == b.start).collect();
        for code in 0..SYMBOLS {
            let mut at = 0;
            for piece in &pieces {
                let scores =
                    &models[piece[0].model].byte_row(code)[piece[0].start..piece[piece.len() - 1].end];
                row[at..][..scores.len()].copy_from_slice(scores);
                if piece[0].opens_piece && code != usize::from(SEPARATOR) {
                    row[at] = i8::MAX;
                }
                at += piece.len() * shape.depth;
            }
            write(&row);
        }
    }
}

pub struct Tiling {
    pub shape: Shape,
    pub tiles: Vec<Tile>,
}

impl Tiling {
    /// Fills each tile with the longest pieces that still fit.
    fn new(models: &[Model], shape: Shape) -> Self {
        let mut pieces_by_size: Vec<_> = (0..=shape.blocks).map(|_| Vec::new()).collect();
        for (number, model) in models.iter().enumerate() {
            for blocks in cut(number, model.states(), shape) {
                pieces_by_size[blocks.len()].push(blocks);
            }
        }
        let mut tiles = Vec::new();
        loop {
            let mut blocks = Vec::with_capacity(shape.blocks);
            while let Some(piece) =
                pieces_by_size[..=shape.blocks - blocks.len()].iter_mut().rev().find_map(Vec::pop)
            {
                blocks.extend(piece);
            }
            if blocks.is_empty() {
                return Self { shape, tiles };
            }
            tiles.push(Tile { blocks });
        }
    }
}

/// The blocks of each piece of a profile.
fn cut(
    model: usize,
    states: usize,
    shape: Shape,
) -> impl Iterator<Item = impl ExactSizeIterator<Item = Block>> {
    let (room, overlap) = (shape.states() - WALLS, OVERLAP.next_multiple_of(shape.depth));
    let next = move |&first: &usize| (first + room < states).then_some(first + room - overlap);
    std::iter::successors(Some(0), next).map(move |first| {
        let last = states.min(first + room);
        let block = move |start: usize| Block {
            model,
            start: start.min(last),
            end: last.min(start + shape.depth),
            opens_piece: first > 0 && start == first,
            reports: start < last && (first == 0 || start >= first + overlap),
        };
        (first..last + WALLS).step_by(shape.depth).map(block)
    })
}

/// About how many tiles `models` fill.
pub fn tiles_needed(models: &[Model], shape: Shape) -> usize {
    let pieces = models.iter().flat_map(|model| cut(0, model.states(), shape));
    pieces.map(|piece| piece.len()).sum::<usize>().div_ceil(shape.blocks)
}

/// A batch's tilings: one for each kind of device that works on it.
#[derive(Default)]
pub struct Tilings {
    made: Mutex<Vec<Arc<Tiling>>>,
    pub(super) cpu_shape: OnceLock<Shape>,
}

impl Tilings {
    pub(super) fn get(&self, models: &[Model], shape: Shape) -> Arc<Tiling> {
        let mut made = self.made.lock().unwrap();
        made.iter().find(|tiling| tiling.shape == shape).cloned().unwrap_or_else(|| {
            made.push(Arc::new(Tiling::new(models, shape)));
            made[made.len() - 1].clone()
        })
    }
}
