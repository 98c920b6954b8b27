//! The word filter on a GPU: hitting for each tile, then one reduction.

use bytemuck::{Pod, Zeroable, cast_slice};

use super::tiles::Tile;
use super::{Input, Item, REACH, Words};
use crate::gpu::{Capabilities, Fault, Session, Shader};
use crate::index::word_table::WORDS;
use crate::seq::alphabet::FINAL_STOP;

/// In place of a record, marks the checksum of a query's items.
const CHECKSUM: u32 = u32::MAX;
/// The diagonals of a tile. Larger rings were measured to be slower: fewer workgroups run at once.
pub const RING: usize = 2048;
const THREADS: usize = 256;
/// The rows that a thread reads at once.
const BUNDLE: usize = 2;
/// A word's list is one u32: where it begins, and in this many bits its length, both in bundles.
const COUNT_BITS: u32 = (RING / BUNDLE).ilog2();
/// The side of the shader's matrix. Being odd, it spreads the rows over the banks of workgroup memory.
const CODES: usize = FINAL_STOP as usize + 1;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Params {
    pub first: u32,
    pub end: u32,
    pub records: u32,
    pub drop: i32,
    pub floor: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Record {
    pub first_group: u32,
    pub cutoff: i32,
}

/// The groups for one workgroup.
fn span(capabilities: &Capabilities) -> usize {
    if capabilities.software { 64 } else { 1024 }
}

pub fn shaders(capabilities: &Capabilities) -> [Shader; 2] {
    let reduction = [
        include_str!("../../../shaders/shared/append.wgsl"),
        include_str!("../../../shaders/word_reduction.wgsl"),
    ];
    [
        Shader::new("word-hitting", &[include_str!("../../../shaders/word_hitting.wgsl")])
            .with("THREADS", THREADS as u32)
            .with("RING", RING as u32)
            .with("RING_ROUNDS", (RING / THREADS) as u32)
            .with("BUNDLE", BUNDLE as u32)
            .with("COUNT_BITS", COUNT_BITS)
            .with("CODES", CODES as u32)
            .with("SPAN", span(capabilities) as u32)
            .with("REACH", REACH as u32),
        Shader::new("word-reduction", &reduction).with("CHECKSUM", CHECKSUM),
    ]
}

/// False if a matrix makes so many words similar that the lists cannot say where they begin.
pub fn takes(tile: &Tile) -> bool {
    tile.table.rows.len() / BUNDLE + WORDS < 1 << (u32::BITS - COUNT_BITS)
}

/// The shader's struct `Tile`.
fn tile_bytes(words: &Words, Tile { layout, table, .. }: &Tile) -> Vec<u8> {
    let scores = words.model.scores[..CODES].iter().flat_map(|row| &row[..CODES]);
    let mut bytes: Vec<u8> = scores.flat_map(|score| score.to_le_bytes()).collect();
    let owner = |&query: &u32| [query as i32, words.cutoffs[query as usize] + words.model.length_term(0)];
    let owners: Vec<_> = layout.owners.iter().map(owner).collect();
    for (part, size) in [(&layout.codes[..], RING), (cast_slice(&owners), 2 * RING)] {
        bytes.extend(part.iter().chain(std::iter::repeat(&0)).take(size));
    }
    let mut rows: Vec<u16> = Vec::new();
    for list in (0..WORDS).map(|word| table.rows(word)) {
        let (first, count) = (rows.len() / BUNDLE, list.len().div_ceil(BUNDLE));
        bytes.extend(((first as u32) << COUNT_BITS | count as u32).to_le_bytes());
        rows.extend(list.iter().chain(list.last().into_iter().cycle()).take(count * BUNDLE));
    }
    bytes.resize(bytes.len().next_multiple_of(2 * BUNDLE), 0);
    bytes.extend_from_slice(cast_slice(&rows));
    bytes.resize(bytes.len() + 2 * BUNDLE * THREADS / 64, 0);
    bytes
}

pub fn filter(session: &mut Session, words: &Words, input: &Input) -> Result<Vec<Item>, Fault> {
    let (capabilities, model, chunk, groups) =
        (session.capabilities(), words.model, input.chunk, input.groups());
    let [hitting, reduction] = shaders(&capabilities);
    let workgroups =
        u16::try_from(groups.len().div_ceil(span(&capabilities))).map_err(|_| Fault::TooLarge)?;
    let (codes, origin) = if capabilities.is_roomy() && chunk.codes().len() <= 64 << 20 {
        (session.resident(chunk.residence(), "codes for words", || session.upload(chunk.codes()))?, 0)
    } else {
        (session.upload(&chunk.codes()[4 * groups.start..4 * groups.end])?, groups.start)
    };
    let records = input.records.clone().map(|record| Record {
        first_group: (chunk.start(record) / 4 - origin) as u32,
        cutoff: model.length_term(chunk.length(record)),
    });
    let (count, queries) = (input.records.len(), words.queries.len());
    let (records, best) =
        (session.upload(&records.collect::<Vec<_>>())?, session.zeroed(4 * queries * count)?);
    for tile in &words.gpu_tiles {
        let params = session.upload(&[Params {
            first: (groups.start - origin) as u32,
            end: (groups.end - origin) as u32,
            records: count as u32,
            drop: model.drop,
            floor: words.floor,
        }])?;
        let tile = session.resident(&tile.residence, "tile", || session.upload(&tile_bytes(words, tile)))?;
        session.dispatch(&hitting, &[&params, &codes, &records, &tile, &best], workgroups.into())?;
    }
    let (size, cutoffs) = (session.upload(&[count as u32])?, session.upload(&words.cutoffs)?);
    let pairs = queries * count;
    let mut items: Vec<Item> =
        session.collect(queries + pairs.min(4096 + pairs / 64), |session, appended| {
            session.dispatch(&reduction, &[&size, &records, &cutoffs, &best, appended], queries as u32)
        })?;

    items.sort_unstable();
    let is_whole = |items: &[Item]| {
        let (last, found) = items.split_last().expect("a run is never empty");
        let sum =
            |sum: u32, item: &Item| sum.wrapping_add(item.record).wrapping_add((item.score as u32) << 1);
        last.record == CHECKSUM
            && last.score as u32 == found.iter().fold(0, sum)
            && found.iter().all(|item| (item.record as usize) < count)
    };
    let runs = items.chunk_by(|a, b| a.query == b.query);
    if !runs.map(|run| is_whole(run).then_some(run[0].query)).eq((0..queries as u32).map(Some)) {
        return Err(Fault::Garbled("results are missing or changed".into()));
    }
    items.retain(|item| item.record != CHECKSUM);
    items.iter_mut().for_each(|item| item.record += (chunk.first() + input.records.start) as u32);
    Ok(items)
}
