//! SSV on a GPU: every tile against every slice of the targets, in one dispatch.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use half::f16;

use super::super::{Model, Pair};
use super::tiling::{Shape, Tiling, WALL};
use super::{Candidate, Need, Ssv};
use crate::db::{Chunk, stored_bytes};
use crate::gpu::{Capabilities, Fault, Session, Shader};
use crate::hmm::SYMBOLS;

const MAX_WORKGROUPS: usize = 65_535;
/// Marks a block that reports nothing.
const SILENT: u32 = u32::MAX;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Params {
    pub tiles: u32,
    pub slice_count: u32,
    pub slice_words: u32,
    pub end_word: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Slice {
    pub word: u32,
    pub record: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Owner {
    pub model: u32,
    pub need: Need,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Item {
    pub record: u32,
    pub model_and_score: u32,
}

/// Each of a group's lanes holds two blocks of `depth` states.
#[derive(Clone, Copy)]
pub struct Variant {
    f16: bool,
    subgroups: bool,
    threads: usize,
    lanes: usize,
    depth: usize,
}

impl Variant {
    pub fn new(capabilities: &Capabilities) -> Self {
        let subgroups = capabilities.min_subgroup_size >= 8;
        let lanes = if capabilities.min_subgroup_size == 8 { 8 } else { 16 };
        // Software adapters pay for every idle thread.
        let threads = if capabilities.software {
            32
        } else if subgroups {
            256
        } else {
            128
        };
        let room = capabilities.workgroup_bytes as usize - if subgroups { 0 } else { 8 * threads };
        let depth = (room / (4 * SYMBOLS * lanes) / 4 * 4).min(24);
        Self { f16: capabilities.f16, subgroups, threads, lanes, depth }
    }

    pub fn shape(self) -> Shape {
        Shape { blocks: 2 * self.lanes, depth: self.depth }
    }

    pub fn shader(self) -> Shader {
        const PARTS: [&str; 4] = [
            include_str!("../../../../shaders/shared/append.wgsl"),
            include_str!("../../../../shaders/shared/thread.wgsl"),
            include_str!("../../../../shaders/shared/exchange.wgsl"),
            include_str!("../../../../shaders/ssv.wgsl"),
        ];
        Shader::new("ssv", &PARTS)
            .with("F16", self.f16)
            .with("SUBGROUPS", self.subgroups)
            .with("THREADS", self.threads as u32)
            .with("LANES", self.lanes as u32)
            .with("QUADS", self.depth as u32 / 4)
            .with("SYMBOLS", SYMBOLS as u32)
    }
}

pub fn run(
    session: &mut Session,
    variant: Variant,
    ssv: &Ssv,
    records: Range<usize>,
) -> Result<Vec<Candidate>, Fault> {
    let (chunk, shape) = (ssv.chunk, variant.shape());
    let tiling = ssv.models.tilings.get(ssv.models, shape);
    let groups = variant.threads / variant.lanes;
    let end_word = (chunk.start(records.end - 1) + stored_bytes(chunk.length(records.end - 1))) / 4;
    let words = end_word - chunk.start(records.start) / 4;
    // Long slices waste less on overlaps, but there must be enough of them to fill a large GPU.
    let slice_words =
        (words * tiling.tiles.len() / (groups * 2048)).clamp(shape.states() / 2, 2048).min(words);
    let slices = slices(chunk, records.clone(), end_word, slice_words, shape.states() / 4);
    let workgroups = tiling.tiles.len() * slices.len().div_ceil(groups);
    if workgroups > MAX_WORKGROUPS {
        return Err(Fault::TooLarge);
    }
    let params = Params {
        tiles: tiling.tiles.len() as u32,
        slice_count: slices.len() as u32,
        slice_words: slice_words as u32,
        end_word: end_word as u32,
    };
    let length_needs =
        || (0..chunk.len()).map(|record| Need::of_length(chunk.length(record))).collect::<Vec<_>>();
    let inputs = [
        session.upload(&[params])?,
        session.resident(chunk.residence(), "codes", || session.upload(chunk.codes()))?,
        session.resident(chunk.residence(), "SSV needs", || session.upload(&length_needs()))?,
        session.upload(&slices)?,
        session.resident(&ssv.models.residence, "SSV", || session.upload(&tables(&tiling, ssv.models)))?,
        session.upload(&owners(&tiling, &ssv.needs))?,
    ];
    let items: Vec<Item> =
        session.collect(1024 + ssv.models.len() * records.len() / 8, |session, appended| {
            session.dispatch(
                &variant.shader(),
                &inputs.iter().chain([appended]).collect::<Vec<_>>(),
                workgroups as u32,
            )
        })?;
    let candidate = |item: &Item| {
        let pair = Pair { model: item.model_and_score >> 8, record: item.record };
        let is_known = (pair.model as usize) < ssv.models.len() && records.contains(&(pair.record as usize));
        is_known.then_some(Candidate { pair, score: item.model_and_score as u8 })
    };
    let found = items.iter().map(candidate).collect::<Option<_>>();
    Ok(ssv.settle(found.ok_or_else(|| Fault::Garbled("a pair that was not asked for".into()))?, shape))
}

/// Covers the records with slices of one length. A slice goes back over the sequence that the
/// slice before it cut, as far as a diagonal can reach, so every segment lies within one of them.
fn slices(chunk: &Chunk, records: Range<usize>, end_word: usize, words: usize, reach: usize) -> Vec<Slice> {
    let (mut word, mut record) = (chunk.start(records.start) / 4, records.start);
    let mut slices = Vec::new();
    loop {
        slices.push(Slice { word: word as u32, record: record as u32 });
        let end = word + words;
        if end >= end_word {
            return slices;
        }
        record += (record + 1..records.end).take_while(|&next| chunk.start(next) / 4 <= end).count();
        word = (chunk.start(record) / 4).max(end - reach);
    }
}

/// Scores by tile, code, four states of a block, lane, state among the four, and the lane's block.
fn tables(tiling: &Tiling, models: &[Model]) -> Vec<f16> {
    let halves: [f16; 256] =
        std::array::from_fn(|byte| if byte as i8 == WALL { f16::MIN } else { f16::from(byte as i8) });
    let shape = tiling.shape;
    let state = |at: usize| {
        (at % (4 * shape.blocks) / 8 * 2 + at % 2) * shape.depth + at / (4 * shape.blocks) * 4 + at % 8 / 2
    };
    let order: Vec<_> = (0..shape.states()).map(state).collect();
    let mut tables = Vec::with_capacity(tiling.tiles.len() * SYMBOLS * shape.states());
    for tile in &tiling.tiles {
        tile.rows(models, shape, |row| {
            tables.extend(order.iter().map(|&state| halves[usize::from(row[state] as u8)]))
        });
    }
    tables
}

fn owners(tiling: &Tiling, needs: &[Need]) -> Vec<Owner> {
    let blocks =
        tiling.tiles.iter().flat_map(|tile| (0..tiling.shape.blocks).map(|number| tile.blocks.get(number)));
    blocks
        .map(|block| match block.filter(|block| block.reports) {
            Some(block) => Owner { model: block.model as u32, need: needs[block.model] },
            None => Owner { model: SILENT, need: Need::zeroed() },
        })
        .collect()
}
