//! Queries side by side, so that one look-up serves many of them.

use super::{APART, Model, REACH};
use crate::gpu::Residence;
use crate::index::word_table::WordTable;
use crate::seq::alphabet::SEPARATOR;

/// The separators between queries, so that hits in two of them never pair up.
const SPACING: usize = 4 * (*APART.end() + 2);
/// The separators at a tile's ends, for segments to stop at.
const MARGIN: usize = 12;
/// Where a query is cut, each segment lies whole in one of the two pieces.
const OVERLAP: usize = 8 * (REACH + 1);
/// A diagonal's marks last for 32 groups, during which no other may share its place in the ring.
const RING_SLACK: usize = 4 * 32;

pub struct Layout {
    pub codes: Vec<u8>,
    /// The query of every four rows.
    pub owners: Vec<u32>,
}

pub struct Tile {
    pub layout: Layout,
    pub table: WordTable<u16>,
    pub residence: Residence,
}

impl Tile {
    pub fn new(model: &Model, layout: Layout) -> Self {
        let table = WordTable::new(&model.neighbourhoods, &layout.codes);
        Self { layout, table, residence: Residence::default() }
    }

    /// The size of the smallest ring that serves.
    pub fn diagonals(&self) -> usize {
        (self.layout.codes.len() + RING_SLACK).next_power_of_two()
    }
}

/// Fills tiles for a ring of this many diagonals.
pub fn lay_out(queries: &[&[u8]], ring: usize) -> Vec<Layout> {
    let capacity = ring - RING_SLACK - MARGIN;
    let mut layouts: Vec<Layout> = Vec::new();
    for (query, mut rest) in (0..).zip(queries.iter().copied()) {
        while !rest.is_empty() {
            let room = |layout: &Layout| capacity.saturating_sub(layout.codes.len() + SPACING - MARGIN);
            match layouts.last_mut().filter(|layout| room(layout) >= rest.len().min(3 * OVERLAP)) {
                Some(layout) => layout.pad(SPACING - MARGIN, query),
                None => {
                    layouts.push(Layout { codes: vec![SEPARATOR; MARGIN], owners: vec![query; MARGIN / 4] })
                }
            }
            let layout = layouts.last_mut().expect("there is a tile with room");
            let taken = rest.len().min(capacity - layout.codes.len());
            layout.codes.extend(&rest[..taken]);
            layout.pad(MARGIN, query);
            rest = &rest[if taken == rest.len() { taken } else { taken - OVERLAP }..];
        }
    }
    layouts
}

impl Layout {
    fn pad(&mut self, separators: usize, query: u32) {
        self.codes.resize(self.codes.len().next_multiple_of(4) + separators, SEPARATOR);
        self.owners.resize(self.codes.len() / 4, query);
    }
}
