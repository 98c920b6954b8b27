//! Sweeps a large block on all cores, and keeps the borders of a grid of tiles in it.

use fearless_simd::Level;
use rayon::prelude::*;

use super::block::{Block, Edge, End, Side};
use super::{Aligner, Crossed, ROW_MULTIPLE};
use crate::score::Scoring;

/// A thread computes this many rows and columns at once. Their state fits in the first-level cache.
const PATCH: usize = 2048;

/// The rows and columns of a grid's tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    pub rows: usize,
    pub columns: usize,
}

impl Tiling {
    /// Cuts each side of `block` into at most `parts` multiples of `unit`, a power of two.
    pub fn new(block: &Block, parts: usize, unit: usize) -> Self {
        assert!(unit.is_multiple_of(ROW_MULTIPLE));
        let side = |length: usize| {
            let side = length.div_ceil(parts).next_multiple_of(unit);
            if side > PATCH { side.next_multiple_of(PATCH) } else { side }
        };
        Self { rows: side(block.query.len()), columns: side(block.target.len()) }
    }

    /// The number of tiles down and across `block`.
    pub fn counts(self, block: &Block) -> (usize, usize) {
        (block.query.len().div_ceil(self.rows), block.target.len().div_ceil(self.columns))
    }

    /// The number of the tile with the cell that ends `rows` and `columns` of `block`.
    pub fn number(self, block: &Block, (rows, columns): (usize, usize)) -> usize {
        (rows - 1) / self.rows * self.counts(block).1 + (columns - 1) / self.columns
    }

    /// The rows and columns before a tile, and those up to its end.
    pub fn corners(self, block: &Block, number: usize) -> [(usize, usize); 2] {
        let across = self.counts(block).1;
        let (row, column) = (number / across * self.rows, number % across * self.columns);
        [
            (row, column),
            (block.query.len().min(row + self.rows), block.target.len().min(column + self.columns)),
        ]
    }
}

/// The borders from which a tile can be computed again.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tile {
    pub corner: i32,
    pub top: Vec<Edge>,
    pub left: Vec<Edge>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Grid {
    pub tiling: Tiling,
    /// Row by row; those that were kept.
    pub tiles: Vec<Option<Tile>>,
    /// Its row is the last of its tile.
    pub end: End,
    /// From a GPU, what a [`Witness`](super::witness::Witness) needs to prove the end's score.
    pub waypoints: Vec<End>,
}

/// The patches of some rows, as far as they are computed.
struct Band {
    corner: i32,
    left: Vec<Edge>,
    end: End,
}

impl Grid {
    pub fn new(block: &Block, tiling: Tiling, tiles: Vec<Option<Tile>>, end: End) -> Self {
        Self {
            tiling,
            tiles,
            waypoints: Vec::new(),
            end: End { rows: block.query.len().min(end.rows.next_multiple_of(tiling.rows)), ..end },
        }
    }

    /// Computes one anti-diagonal of patches after another, and tells `progress` of their cells.
    /// A [hopeless](Block::is_hopeless) patch hands on zeros, which leaves every value on a best
    /// path as it is. `None` if the block's borders are absurd.
    pub fn sweep(
        level: Level,
        scoring: &Scoring,
        block: &Block,
        tiling: Tiling,
        keeps_tiles: bool,
        progress: &(dyn Fn(u64) + Sync),
    ) -> Option<Self> {
        let patches = Tiling { rows: tiling.rows.min(PATCH), columns: tiling.columns.min(PATCH) };
        let (down, across) = patches.counts(block);
        let band = |(number, rows): (usize, &[u8])| {
            let first = number * patches.rows;
            let corner = first.checked_sub(1).map_or(block.corner, |row| block.left.at(row).h);
            Band { corner, left: block.left.skip(first).to_vec(rows.len()), end: End::default() }
        };
        let top =
            |(number, codes): (usize, &[u8])| block.top.skip(number * patches.columns).to_vec(codes.len());
        let mut bands: Vec<_> = block.query.chunks(patches.rows).enumerate().map(band).collect();
        let mut tops: Vec<_> = block.target.chunks(patches.columns).enumerate().map(top).collect();
        let mut tiles = vec![None; tiling.number(block, (block.query.len(), block.target.len())) + 1];
        let highest = scoring.matrix.highest();
        // Inside the pool, a diagonal starts without waking a thread.
        rayon::scope(|_| {
            (0..down + across - 1).try_for_each(|diagonal| {
                let rows = diagonal.saturating_sub(across - 1)..down.min(diagonal + 1);
                let corners = |row: usize| patches.corners(block, row * across + diagonal - row);
                for row in rows.clone().filter(|_| keeps_tiles) {
                    let (origin, band) = (corners(row)[0], &bands[row]);
                    let tile: &mut Tile = tiles[tiling.number(block, (origin.0 + 1, origin.1 + 1))]
                        .get_or_insert_with(|| Tile { corner: band.corner, ..Tile::default() });
                    if origin.0.is_multiple_of(tiling.rows) {
                        tile.top.reserve_exact(tiling.columns - tile.top.len());
                        tile.top.extend_from_slice(&tops[diagonal - row]);
                    }
                    if origin.1.is_multiple_of(tiling.columns) {
                        tile.left.reserve_exact(tiling.rows - tile.left.len());
                        tile.left.extend_from_slice(&band.left);
                    }
                }
                let best = bands.iter().map(|band| band.end.score).max().unwrap_or(0);
                let tops = tops[diagonal + 1 - rows.end..=diagonal - rows.start].par_iter_mut().rev();
                (bands[rows.clone()].par_iter_mut().zip(tops).zip(rows)).try_for_each(|((band, top), row)| {
                    let [origin, end] = corners(row);
                    let patch = part(block, origin, end, band.corner, top, &band.left);
                    let crossed =
                        if block.is_hopeless(origin, *patch.values(scoring.gaps).end(), highest, best) {
                            let [bottom, right] =
                                [top.len(), band.left.len()].map(|len| vec![Edge::default(); len]);
                            Crossed { bottom, right, end: End::default() }
                        } else {
                            Aligner::new(level, scoring, patch.query).cross(&patch)?
                        };
                    progress(patch.cells());
                    let End { rows, columns, score } = crossed.end;
                    let end =
                        band.end.or_better(End { rows: origin.0 + rows, columns: origin.1 + columns, score });
                    *band = Band { corner: top.last()?.h, left: crossed.right, end };
                    *top = crossed.bottom;
                    Some(())
                })
            })
        })?;
        let end = bands.iter().map(|band| band.end).fold(End::default(), End::or_better);
        Some(Self::new(block, tiling, tiles, end))
    }

    /// The part of a kept tile up to the cell that ends `at` rows and columns, and its origin.
    pub fn up_to<'a>(&'a self, block: &Block<'a>, at: (usize, usize)) -> Option<(Block<'a>, (usize, usize))> {
        let number = self.tiling.number(block, at);
        let (tile, [origin, _]) = (self.tiles[number].as_ref()?, self.tiling.corners(block, number));
        Some((part(block, origin, at, tile.corner, &tile.top, &tile.left), origin))
    }
}

fn part<'a>(
    block: &Block<'a>,
    origin: (usize, usize),
    end: (usize, usize),
    corner: i32,
    top: &'a [Edge],
    left: &'a [Edge],
) -> Block<'a> {
    Block {
        query: &block.query[origin.0..end.0],
        target: &block.target[origin.1..end.1],
        corner,
        top: Side::Stored(top),
        left: Side::Stored(left),
        ends: block.ends.within(end.0 == block.query.len(), end.1 == block.target.len()),
    }
}
