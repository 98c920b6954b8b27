//! One volume: an index (`.pin`) of the places in a file of headers (`.phr`) and one of residues (`.psq`).

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x32};
use fearless_simd_macros::simd;
use memmap2::Mmap;

use super::{Defline, file};
use crate::db::load::CHUNK_BYTES;
use crate::db::{Chunk, ChunkBuilder};
use crate::engine::split_range;
use crate::error::{Error, Result};
use crate::seq::alphabet::code;

/// The letter of each byte in the file of residues. Gaps count as X.
const LETTERS: &[u8; 28] = b"XABCDEFGHIKLMNPQRSTVWXYZU*OJ";

pub struct Volume {
    name: PathBuf,
    pub title: String,
    pub date: String,
    /// Where each record begins in the two files, and where the last one ends.
    header_starts: Vec<u32>,
    sequence_starts: Vec<u32>,
    headers: Mmap,
    sequences: Mmap,
}

/// What is left of an index. Its numbers are big-endian.
struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    fn numbers(&mut self, count: usize) -> Option<Vec<u32>> {
        let bytes = self.0.split_off(..count.checked_mul(4)?)?;
        Some(bytes.as_chunks().0.iter().copied().map(u32::from_be_bytes).collect())
    }

    fn number(&mut self) -> Option<usize> {
        Some(self.numbers(1)?[0] as usize)
    }

    fn text(&mut self) -> Option<String> {
        let length = self.number()?;
        Some(String::from_utf8_lossy(self.0.split_off(..length)?).trim_end_matches('\0').to_owned())
    }
}

fn damaged(name: &Path, extension: &str, cause: &str) -> Error {
    Error::input(
        file(name, extension).display(),
        format!("the BLAST database is damaged ({cause}); make it again"),
    )
}

impl Volume {
    pub fn open(name: &Path) -> Result<Self> {
        let map = |extension: &str| {
            let path = file(name, extension);
            // SAFETY: as with BLAST itself, a database must not be rewritten while it is searched.
            File::open(&path)
                .and_then(|file| unsafe { Mmap::map(&file) })
                .map_err(|e| Error::io(path.display(), e))
        };
        let (index, headers, sequences) = (map("pin")?, map("phr")?, map("psq")?);
        let mut fields = Fields(&index);
        let Some(&[version @ (4 | 5), 1]) = fields.numbers(2).as_deref() else {
            return Err(Error::input(
                file(name, "pin").display(),
                "not a BLAST database of proteins in format 4 or 5",
            ));
        };
        let volume = (|| {
            // Format 5 adds the volume's number and the name of a file of accessions.
            fields.numbers(usize::from(version == 5))?;
            let title = fields.text()?;
            if version == 5 {
                fields.text()?;
            }
            let (date, records) = (fields.text()?, fields.number()?);
            // The number of residues and the longest length.
            fields.numbers(3)?;
            let (header_starts, sequence_starts) =
                (fields.numbers(records + 1)?, fields.numbers(records + 1)?);
            Some(Self {
                name: name.to_owned(),
                title,
                date,
                header_starts,
                sequence_starts,
                headers,
                sequences,
            })
        })();
        let is_whole = |volume: &Self| {
            volume.header_starts.is_sorted() && volume.sequence_starts.is_sorted_by(|a, b| a < b)
        };
        let volume = volume.filter(|volume| fields.0.is_empty() && is_whole(volume));
        let volume = volume.ok_or_else(|| damaged(name, "pin", "its index makes no sense"))?;
        for (extension, starts, bytes) in [
            ("phr", &volume.header_starts, &volume.headers),
            ("psq", &volume.sequence_starts, &volume.sequences),
        ] {
            if starts[volume.len()] as usize != bytes.len() {
                return Err(damaged(name, extension, "its size is wrong"));
            }
        }
        Ok(volume)
    }

    pub fn len(&self) -> usize {
        self.header_starts.len() - 1
    }

    pub fn files(&self) -> [PathBuf; 3] {
        ["pin", "phr", "psq"].map(|extension| file(&self.name, extension))
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.name.file_name() == other.name.file_name()
            && same_file::is_same_file(file(&self.name, "pin"), file(&other.name, "pin")).unwrap_or(false)
    }

    /// The records of each chunk.
    pub fn parts(&self) -> impl Iterator<Item = Range<usize>> {
        let mut rest = Some(0..self.len());
        std::iter::from_fn(move || {
            let bytes = |record| {
                (place(&self.sequence_starts, record).len() + place(&self.header_starts, record).len() / 4)
                    as u64
            };
            let part;
            (part, rest) = split_range(rest.take()?, CHUNK_BYTES as u64, bytes);
            Some(part)
        })
    }

    pub fn chunk(&self, records: Range<usize>) -> Result<Chunk> {
        let codes: [u8; 32] = std::array::from_fn(|byte| LETTERS.get(byte).map_or(0, |&letter| code(letter)));
        let bytes = self.sequence_starts[records.end] - self.sequence_starts[records.start];
        let mut builder = ChunkBuilder::with_capacity(bytes as usize + 4 * records.len());
        let (level, mut sequence) = (Level::new(), Vec::new());
        for record in records {
            let broken = |extension| damaged(&self.name, extension, &format!("at record {}", record + 1));
            let stored = &self.sequences[place(&self.sequence_starts, record)];
            // Read from the front, so that the cache can fetch ahead.
            let is_known = usize::from(stored.iter().copied().fold(0, u8::max)) < LETTERS.len();
            let residues =
                is_known.then(|| stored.strip_suffix(&[0])).flatten().ok_or_else(|| broken("psq"))?;
            let deflines = self.deflines(record).ok_or_else(|| broken("phr"))?;
            dispatch!(level, simd => translate(simd, &codes, residues, &mut sequence));
            builder.push(&deflines[0].line(), sequence.iter().copied());
        }
        Ok(builder.finish())
    }

    /// At least one, or `None` if the header is damaged.
    pub fn deflines(&self, record: usize) -> Option<Vec<Defline>> {
        Defline::parse_set(&self.headers[place(&self.header_starts, record)])
    }
}

/// Replaces `out` with the entries of `table` that `bytes` point to.
#[simd]
fn translate<S: Simd>(simd: S, table: &[u8; 32], bytes: &[u8], out: &mut Vec<u8>) {
    out.clear();
    out.extend_from_slice(bytes);
    out.resize(bytes.len().next_multiple_of(32), 0);
    for part in out.chunks_exact_mut(32) {
        u8x32::from_slice(simd, table).swizzle_dyn(u8x32::from_slice(simd, part)).store_slice(part);
    }
    out.truncate(bytes.len());
}

fn place(starts: &[u32], record: usize) -> Range<usize> {
    starts[record] as usize..starts[record + 1] as usize
}
