//! The word filter on the CPU. As in the shader, each diagonal has a bit for each recent group.

use fearless_simd::{Level, dispatch};

use super::tiles::Tile;
use super::{APART, Input, Item, Model, REACH, Words};
use crate::index::word_table::word;
use crate::seq::alphabet::CODES;

/// The diagonals of a tile, whose marks fit in a first-level cache.
pub const RING: usize = 8192;
/// The groups that a hit in the group of bit 0 can pair up with, on a circle of 32.
const EARLIER: u32 = (u32::MAX << (32 - *APART.end())) & (u32::MAX >> (*APART.start() - 1));
/// The groups between two clearings of the ring.
const STEP: usize = 32 - *APART.end() - 2;

struct Trigger {
    group: u32,
    /// The row after the group, on the diagonal.
    row: u32,
    /// The diagonal's marks before the hit.
    marks: u32,
}

pub fn filter(level: Level, words: &Words, input: &Input) -> Vec<Item> {
    let Input { chunk, records } = input;
    let groups = input.groups();
    let codes = &chunk.codes()[4 * groups.start..4 * groups.end];
    let starts: Vec<_> = records.clone().map(|record| chunk.start(record) / 4 - groups.start).collect();
    let (mut items, mut triggers) = (Vec::new(), Vec::new());
    for tile in &words.cpu_tiles {
        let mut ring = [0; RING];
        let mut record = 0;
        for step in (0..groups.len()).step_by(STEP) {
            dispatch!(level, _simd => hit(tile, codes, step, &mut ring, &mut triggers));
            for Trigger { group, row, marks } in triggers.drain(..) {
                let score = extend(words.model, &tile.layout.codes, row as usize, codes, group as usize);
                if score < words.floor {
                    continue;
                }
                record += starts[record + 1..].iter().take_while(|&&start| start <= group as usize).count();
                let back = (marks.rotate_right(group) & EARLIER).leading_zeros() + 1;
                let query = tile.layout.owners[(row as usize - 1) / 4];
                let length = chunk.length(records.start + record);
                if (group - back) as usize >= starts[record]
                    && score >= words.cutoffs[query as usize] + words.model.length_term(length)
                {
                    items.push(Item {
                        query,
                        record: (chunk.first() + records.start + record) as u32,
                        score,
                    });
                }
            }
        }
    }
    items.sort_unstable_by_key(|item| (item.query, item.record, -item.score));
    items.dedup_by_key(|item| (item.query, item.record));
    items
}

/// Marks the hits of [`STEP`] groups from `first` on.
#[inline(always)]
fn hit(tile: &Tile, codes: &[u8], first: usize, ring: &mut [u32; RING], triggers: &mut Vec<Trigger>) {
    let last_slot = (tile.diagonals() - 1) % RING;
    let kept = (u32::MAX << STEP).rotate_left(first as u32);
    ring[..=last_slot].iter_mut().for_each(|marks| *marks &= kept);
    // All look-ups come first, so that their cache misses overlap.
    let mut lists: [&[u16]; 4 * STEP] = [&[]; 4 * STEP];
    for (list, codes) in lists.iter_mut().zip(codes[4 * first..].windows(3)) {
        *list = tile.table.rows(word([codes[0], codes[1], codes[2]]));
    }
    for (column, rows) in (4 * first..).zip(lists) {
        let group = (column / 4) as u32;
        let (bit, earlier) = (1_u32.rotate_left(group), EARLIER.rotate_left(group));
        for &row in rows {
            let slot = &mut ring[usize::from(row).wrapping_sub(column) & last_slot];
            let marks = *slot;
            *slot = marks | bit;
            if marks & earlier != 0 && marks & bit == 0 {
                triggers.push(Trigger { group, row: u32::from(row) + 4 - column as u32 % 4, marks });
            }
        }
    }
}

/// The best segment through the end of a group.
fn extend(model: &Model, queries: &[u8], row: usize, targets: &[u8], group: usize) -> i32 {
    let ((query_left, query_right), (left, right)) = (queries.split_at(row), targets.split_at(4 * group + 4));
    let leftward = query_left.as_rchunks().1.iter().rev().zip(left.as_rchunks().1.iter().rev());
    let rightward = query_right.as_chunks().0.iter().zip(right.as_chunks().0);
    climb(model, leftward, [3, 2, 1, 0]) + climb(model, rightward, [0, 1, 2, 3])
}

#[inline(always)]
fn climb<'a>(
    model: &Model,
    groups: impl Iterator<Item = (&'a [u8; 4], &'a [u8; 4])>,
    order: [usize; 4],
) -> i32 {
    let (mut sum, mut best) = (0, 0);
    for (query, target) in groups.take(REACH) {
        for i in order {
            sum += model.scores[usize::from(query[i]) % CODES][usize::from(target[i]) % CODES];
            best = best.max(sum);
        }
        if best - sum > model.drop {
            break;
        }
    }
    best
}
