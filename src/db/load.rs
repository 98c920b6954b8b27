//! Parses FASTA and FASTQ into chunks, on all cores and in bounded memory.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::{Chunk, ChunkBuilder, Stretch, index_file, stored_bytes};
use crate::error::Result;
use crate::seq::{Block, Blocks, Input, alphabet, spill};

/// Enough residues for one query to fill a large GPU, and far under WebGPU's smallest binding.
pub(super) const CHUNK_BYTES: usize = 32 << 20;
/// Chunks past this many bytes, or a quarter of the memory that the process may have, go to temporary files.
const HEAP_BYTES: usize = 768 << 20;

/// The chunks of `input`, which reads `path`.
pub(super) fn parse_file(path: &Path, input: Input) -> Result<Vec<Chunk>> {
    let store = Store::default();
    let chunk = |stretch: &Stretch| store.keep(encode(stretch.bytes(), stretch.blocks().ok()?).ok()?).ok();
    let chunks = Stretch::cut(path, CHUNK_BYTES)
        .and_then(|stretches| stretches.par_iter().with_max_len(1).map(chunk).collect());
    // Only a reading from the start can tell the line of a mistake.
    chunks.map_or_else(|| parse(input), Ok)
}

pub(super) fn parse(input: Input) -> Result<Vec<Chunk>> {
    let store = Store::default();
    let failed = AtomicBool::new(false);
    let mut chunks: Vec<_> = Blocks::new(input, CHUNK_BYTES)
        .take_while(|_| !failed.load(Relaxed))
        .enumerate()
        .par_bridge()
        .map(|(order, block)| {
            let chunk = block.and_then(|block| store.keep(encode(block.bytes(), [Ok(block)])?));
            failed.fetch_or(chunk.is_err(), Relaxed);
            (order, chunk)
        })
        .collect();
    chunks.sort_by_key(|&(order, _)| order);
    chunks.into_iter().map(|(_, chunk)| chunk).collect()
}

/// Chunks of `records` untitled sequences, each at most `length` long.
pub(super) fn generate(
    records: usize,
    length: impl Fn(usize) -> usize,
    sequence: impl Fn(usize) -> Vec<u8> + Sync,
) -> Result<Vec<Chunk>> {
    let (mut starts, mut bytes) = (vec![0], 0);
    for record in 0..records {
        bytes += stored_bytes(length(record));
        if bytes >= CHUNK_BYTES || record + 1 == records {
            starts.push(record + 1);
            bytes = 0;
        }
    }
    let store = Store::default();
    let chunk = |records: &[usize]| {
        let mut builder = ChunkBuilder::default();
        (records[0]..records[1]).for_each(|record| builder.push(b"", sequence(record)));
        store.keep(builder.finish())
    };
    starts.par_windows(2).map(chunk).collect()
}

fn encode(bytes: usize, blocks: impl IntoIterator<Item = Result<Block>>) -> Result<Chunk> {
    let mut builder = ChunkBuilder::with_capacity(bytes.min(2 * CHUNK_BYTES));
    let mut letters = Vec::new();
    for block in blocks {
        for record in block?.records() {
            let record = record?;
            letters.clear();
            record.push_letters(&mut letters, b"")?;
            builder.push(record.title, letters.iter().map(|&letter| alphabet::code(letter)));
        }
    }
    Ok(builder.finish())
}

/// Leaves chunks on the heap up to a limit, and maps later ones from temporary files.
pub(super) struct Store {
    limit: usize,
    used: AtomicUsize,
}

impl Default for Store {
    fn default() -> Self {
        Self::new(spill::memory_limit().map_or(HEAP_BYTES, |limit| HEAP_BYTES.min(limit / 4)))
    }
}

impl Store {
    fn new(limit: usize) -> Self {
        Self { limit, used: AtomicUsize::new(0) }
    }

    pub(super) fn keep(&self, chunk: Chunk) -> Result<Chunk> {
        let bytes = size_of_val(&*chunk.entries) + chunk.codes.len() + chunk.titles.len();
        if self.used.fetch_add(bytes, Relaxed) + bytes <= self.limit {
            return Ok(chunk);
        }
        index_file::spill(&chunk).map_err(spill::temporary_error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spilled_chunks_hold_the_same_records() {
        let store = Store::new(0);
        let chunks = [3, 5000, 7].map(|length| {
            let mut builder = ChunkBuilder::default();
            builder.push(b"title", vec![5; length]);
            (length, store.keep(builder.finish()).unwrap())
        });
        for (length, chunk) in chunks {
            assert!(matches!(chunk.codes, crate::db::chunk::Section::Mapped(..)));
            assert_eq!((chunk.title(0), chunk.sequence(0)), (&b"title"[..], &vec![5; length][..]));
        }
    }
}
