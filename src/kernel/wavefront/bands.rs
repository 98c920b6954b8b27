//! Stacks queries into bands of tiles for the shader. A query takes whole lanes, so short
//! queries share a tile and a long one runs through several.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::Query;
use super::bins::Pool;

/// The query rows of one half of one lane.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Rows {
    pub codes: [u8; 32],
    pub continues: i32,
    pub counts: i32,
    pub query: u32,
}

const EMPTY: Rows = Rows { codes: [0; 32], continues: 0, counts: 0, query: u32::MAX };

/// Tiles, each of `lanes` lanes, each of `halves` [`Rows`].
pub struct Tiles {
    lanes: usize,
    height: usize,
    halves: usize,
    pub rows: Vec<Rows>,
}

impl Tiles {
    /// A lane holds `height` rows of each of `halves` queries.
    pub fn new(lanes: usize, height: usize, halves: usize) -> Self {
        Self { lanes, height, halves, rows: Vec::new() }
    }

    /// Adds `queries`, which the shader will number from `first`, and returns the tiles of each band.
    pub fn add(&mut self, queries: &[Query], first: usize) -> Vec<Range<usize>> {
        let mut pool: Pool<usize> =
            queries.iter().map(|q| q.rows.len().div_ceil(self.height)).zip(0..).collect();
        let mut bands = Vec::new();
        while let Some(longest) = pool.largest() {
            // Low bands balance the workgroups' load, and higher ones leave more ways to fill them.
            let least = longest.div_ceil(self.lanes);
            let heights = least..=least + (least / 2).max(2);
            let tiles =
                heights.min_by_key(|&tiles| self.waste(&mut pool, tiles) + 2 * tiles).unwrap_or(least);
            let start = self.rows.len();
            self.rows.resize(start + tiles * self.lanes * self.halves, EMPTY);
            for half in 0..self.halves {
                let mut lanes = self.rows[start + half..].iter_mut().step_by(self.halves);
                for (_, query) in pool.fill(tiles * self.lanes) {
                    place(&queries[query], first + query, self.height, &mut lanes);
                }
            }
            let first_tile = start / (self.lanes * self.halves);
            bands.push(first_tile..first_tile + tiles);
        }
        bands
    }

    /// The thousandths of a band of `tiles` that would stay empty.
    fn waste(&self, pool: &mut Pool<usize>, tiles: usize) -> usize {
        let mut taken = Vec::new();
        (0..self.halves).for_each(|_| taken.extend(pool.fill(tiles * self.lanes)));
        let used: usize = taken.iter().map(|&(lanes, _)| lanes).sum();
        taken.into_iter().for_each(|(lanes, query)| pool.put(lanes, query));
        1000 - 1000 * used / (tiles * self.lanes * self.halves)
    }
}

fn place<'a>(query: &Query, number: usize, height: usize, lanes: impl Iterator<Item = &'a mut Rows>) {
    for ((i, codes), lane) in query.rows.chunks(height).enumerate().zip(lanes) {
        lane.codes[..codes.len()].copy_from_slice(codes);
        lane.continues = (i > 0).into();
        lane.counts = (i * height >= query.warm_rows).into();
        if (i + 1) * height >= query.rows.len() {
            lane.query = number as u32;
        }
    }
}
