//! The word filter: it keeps the pairs of proteins that share a good gapless segment around two
//! similar words. It is far cheaper than the scan, and may lose remote relatives.
//!
//! A target is read in *groups* of four residues. A *hit* is a word that resembles the query's
//! word on some diagonal. A group with a hit *triggers* if a group 2 to 10 before it has one on
//! the same diagonal. From its end the diagonal is followed both ways, a group at a time, until the
//! score has dropped too far or for [`REACH`] groups. A pair's score is that of its best segment.
//! Nothing in this depends on the order in which hits are found.

mod cpu;
mod gpu;
#[cfg(test)]
mod tests;
mod tiles;

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use fearless_simd::Level;
use rayon::prelude::*;

use crate::db::Chunk;
use crate::engine::{Cost, Kernel, Pass, Sample, split_range};
use crate::error::Result;
use crate::gpu::{Capabilities, Fault, Session, Shader};
use crate::index::word_table::Neighbourhoods;
use crate::score::{Matrix, Ungapped};
use crate::seq::alphabet::{CODES, STOP};
use tiles::Tile;

/// The most groups that a segment takes on each side.
const REACH: usize = 16;
/// How many groups apart two hits may be. Those in neighbouring groups mostly overlap.
const APART: std::ops::RangeInclusive<usize> = 2..=10;
/// The score of a separator, which ends every segment.
const BARRIER: i32 = -30_000;
/// Bounds the table of best scores on a GPU.
const MOST_GPU_PAIRS: usize = 12 << 20;

/// The least score of similar words, and the drop that ends a segment, in nats.
const WORD_NATS: f64 = 3.5;
const DROP_NATS: f64 = 3.5;
/// About this many unrelated targets pass for each query, within these shares of all targets.
const CHANCE_TARGETS: f64 = 3500.0;
const CHANCE_SHARE: [f64; 2] = [0.001, 0.2];

/// The filter's settings for one matrix and database.
pub struct Model {
    /// By query code, then target code.
    scores: [[i32; CODES]; CODES],
    neighbourhoods: Neighbourhoods,
    drop: i32,
    /// A pair's cut-off is `base` and a term for each of the two lengths.
    base: i32,
    length_terms: [i32; 128],
}

impl Model {
    /// `None` for a matrix under which unrelated proteins do not lose score.
    pub fn new(matrix: &Matrix, records: usize) -> Option<Self> {
        let Ungapped { lambda, k, .. } = Ungapped::average(matrix)?;
        let score = |nats: f64| (nats / lambda).round().min(5000.0) as i32;
        let is_residue = |code: usize| (1..=usize::from(STOP)).contains(&code);
        let pair =
            |a, b| if is_residue(a) && is_residue(b) { matrix.score(a as u8, b as u8) } else { BARRIER };
        let share = (CHANCE_TARGETS / records as f64).clamp(CHANCE_SHARE[0], CHANCE_SHARE[1]);
        Some(Self {
            scores: std::array::from_fn(|a| std::array::from_fn(|b| pair(a, b))),
            neighbourhoods: Neighbourhoods::new(matrix, score(WORD_NATS)),
            drop: score(DROP_NATS),
            base: score(libm::log(k / share)),
            length_terms: std::array::from_fn(|class| {
                score((class as f64 + 0.5) * std::f64::consts::LN_2 / 4.0)
            }),
        })
    }

    fn length_term(&self, length: usize) -> i32 {
        self.length_terms[(length.max(32) as u128).pow(4).ilog2() as usize]
    }
}

/// A pair that passes. `record` counts from the first of an input, and at the end in the database.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
pub struct Item {
    pub query: u32,
    pub record: u32,
    pub score: i32,
}

pub struct Words<'a> {
    model: &'a Model,
    queries: &'a [&'a [u8]],
    rows: u64,
    /// Each query's part of its pairs' cut-offs.
    cutoffs: Vec<i32>,
    /// No pair's cut-off is lower.
    floor: i32,
    /// The queries, cut to suit each back end.
    cpu_tiles: Vec<Tile>,
    gpu_tiles: Vec<Tile>,
}

pub struct Input<'a> {
    chunk: &'a Chunk,
    records: Range<usize>,
}

impl Input<'_> {
    /// The groups of the chunk that the records take.
    fn groups(&self) -> Range<usize> {
        let Self { chunk, records } = self;
        let end = if records.end == chunk.len() { chunk.codes().len() } else { chunk.start(records.end) };
        chunk.start(records.start) / 4..end / 4
    }
}

/// The cost of filtering `residues` for `rows` residues of queries.
pub fn cost(rows: u64, residues: u64) -> Cost {
    (rows + 500).saturating_mul(residues) / 100
}

impl<'a> Words<'a> {
    /// Items will number `queries` from 0.
    pub fn new(model: &'a Model, queries: &'a [&'a [u8]]) -> Self {
        let cutoffs: Vec<_> =
            queries.iter().map(|query| model.base + model.length_term(query.len())).collect();
        let tiles = |ring| {
            tiles::lay_out(queries, ring).into_par_iter().map(|layout| Tile::new(model, layout)).collect()
        };
        let (cpu_tiles, gpu_tiles) = rayon::join(|| tiles(cpu::RING), || tiles(gpu::RING));
        Self {
            model,
            queries,
            rows: queries.iter().map(|query| query.len() as u64).sum(),
            floor: (cutoffs.iter().min().unwrap_or(&0) + model.length_term(0)).max(1),
            cutoffs,
            cpu_tiles,
            gpu_tiles,
        }
    }

    /// The pairs that pass, by query and then record.
    pub fn run(&self, pass: &Pass, chunks: &'a [Chunk]) -> Result<Vec<Item>> {
        let inputs = chunks.iter().map(|chunk| Input { chunk, records: 0..chunk.len() });
        let mut items = pass.run(self, inputs)?.concat();
        items.par_sort_unstable();
        pass.engine().count("pairs that passed the word filter", items.len());
        Ok(items)
    }
}

impl<'a> Kernel for Words<'a> {
    type Input = Input<'a>;
    /// Sorted, with the database's record numbers.
    type Output = Vec<Item>;
    const LEADS: bool = true;
    /// The CPU has the survivors to pack and to check.
    const HELP_RATIO: u64 = 3;

    fn name(&self) -> &'static str {
        "word-hitting"
    }

    fn cost(&self, input: &Input<'a>) -> Cost {
        cost(self.rows, 4 * input.groups().len() as u64)
    }

    fn cells(&self, input: &Input<'a>) -> u64 {
        self.rows * 4 * input.groups().len() as u64
    }

    fn split(&self, input: Input<'a>, budget: Cost) -> (Input<'a>, Option<Input<'a>>) {
        let (chunk, least) =
            (input.chunk, budget.div_ceil((MOST_GPU_PAIRS / self.queries.len().max(1)) as u64));
        // A small rest would leave most of a GPU idle.
        let budget = if self.cost(&input) / 5 < budget / 4 { budget + budget / 4 } else { budget };
        let (first, rest) =
            split_range(input.records, budget, |r| cost(self.rows, chunk.length(r) as u64).max(least));
        (Input { chunk, records: first }, rest.map(|records| Input { chunk, records }))
    }

    fn cpu(&self, level: Level, input: &Input<'a>) -> Vec<Item> {
        cpu::filter(level, self, input)
    }

    fn shaders(&self, capabilities: &Capabilities, _: &Input<'a>) -> Option<Vec<Shader>> {
        self.gpu_tiles.iter().all(gpu::takes).then(|| gpu::shaders(capabilities).into())
    }

    fn gpu(&self, session: &mut Session, input: &Input<'a>) -> Result<Vec<Item>, Fault> {
        gpu::filter(session, self, input)
    }

    fn check(
        &self,
        level: Level,
        input: &Input<'a>,
        output: &Vec<Item>,
        sample: &mut Sample,
    ) -> Result<(), String> {
        const SAMPLE: usize = 8;
        let (chunk, records) = (input.chunk, &input.records);
        let suspects = if sample.is_all() {
            sample.add_checked(records.len());
            vec![records.clone()]
        } else {
            let kept = sample
                .pick(output.len(), SAMPLE)
                .into_iter()
                .map(|i| output[i].record as usize - chunk.first());
            let any = sample.pick(records.len(), SAMPLE).into_iter().map(|i| records.start + i);
            kept.chain(any).map(|record| record..record + 1).collect()
        };
        suspects.into_iter().try_for_each(|records| {
            let theirs =
                output.iter().filter(|item| records.contains(&(item.record as usize - chunk.first())));
            let agrees = theirs.eq(&self.cpu(level, &Input { chunk, records: records.clone() }));
            agrees.then_some(()).ok_or_else(|| "the segments of a target differ from the CPU's".into())
        })
    }
}
