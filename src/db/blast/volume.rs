//! One volume: an index (`.pin`) of the places in a file of headers (`.phr`) and one of residues (`.psq`).

use std::fs::File;
use std::iter::repeat;
use std::ops::Range;
use std::path::{Path, PathBuf};

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x32};
use fearless_simd_macros::simd;
use memmap2::Mmap;

use super::{Defline, file};
use crate::db::load::CHUNK_BYTES;
use crate::db::{Chunk, ChunkBuilder};
use crate::engine::runs;
use crate::error::{Error, Result};
use crate::seq::alphabet::code;

/// The letter of each byte in the file of residues. Gaps count as X.
const LETTERS: &[u8; 28] = b"XABCDEFGHIKLMNPQRSTVWXYZU*OJ";

const HEADERS: usize = 0;
const RESIDUES: usize = 1;
const EXTENSIONS: [&str; 2] = ["phr", "psq"];
const SENSELESS: &str = "its index makes no sense";

pub struct Volume {
    name: PathBuf,
    pub title: String,
    pub date: String,
    records: usize,
    /// It ends in a table for each of the two files: where each record begins, and where the last ends.
    index: Mmap,
    /// By [`HEADERS`] and [`RESIDUES`].
    files: [Mmap; 2],
}

/// What is left of an index. Its numbers are big-endian.
struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    fn number(&mut self) -> Option<usize> {
        Some(u32::from_be_bytes(*self.0.split_off(..4)?.first_chunk()?) as usize)
    }

    fn text(&mut self) -> Option<String> {
        let length = self.number()?;
        Some(String::from_utf8_lossy(self.0.split_off(..length)?).trim_end_matches('\0').to_owned())
    }

    /// The title, the date and the number of records, if only their tables follow.
    fn summary(mut self, version: usize) -> Option<(String, String, usize)> {
        // Format 5 adds the volume's number and the name of a file of accessions.
        if version == 5 {
            self.number()?;
        }
        let title = self.text()?;
        if version == 5 {
            self.text()?;
        }
        let (date, records) = (self.text()?, self.number()?);
        // The number of residues and the longest length.
        let tables = self.0.get(12..)?;
        (tables.len() as u64 == 8 * (records as u64 + 1)).then_some((title, date, records))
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
        let (index, files) = (map("pin")?, [map(EXTENSIONS[HEADERS])?, map(EXTENSIONS[RESIDUES])?]);
        let mut fields = Fields(&index);
        let (Some(version @ (4 | 5)), Some(1)) = (fields.number(), fields.number()) else {
            return Err(Error::input(
                file(name, "pin").display(),
                "not a BLAST database of proteins in format 4 or 5",
            ));
        };
        let (title, date, records) =
            fields.summary(version).ok_or_else(|| damaged(name, "pin", SENSELESS))?;
        let volume = Self { name: name.to_owned(), title, date, records, index, files };
        match [HEADERS, RESIDUES]
            .into_iter()
            .find(|&i| volume.span(i, 0..records).end != volume.files[i].len())
        {
            Some(wrong) => Err(damaged(name, EXTENSIONS[wrong], "its size is wrong")),
            None => Ok(volume),
        }
    }

    pub fn len(&self) -> usize {
        self.records
    }

    fn table(&self, file: usize) -> &[[u8; 4]] {
        let words = self.index.as_rchunks().1;
        &words[words.len() - (2 - file) * (self.records + 1)..][..=self.records]
    }

    /// Where some records lie in a file.
    fn span(&self, file: usize, records: Range<usize>) -> Range<usize> {
        let start = |record: usize| u32::from_be_bytes(self.table(file)[record]) as usize;
        start(records.start)..start(records.end)
    }

    fn bytes(&self, file: usize, record: usize) -> &[u8] {
        &self.files[file][self.span(file, record..record + 1)]
    }

    pub fn files(&self) -> [PathBuf; 3] {
        ["pin", "phr", "psq"].map(|extension| file(&self.name, extension))
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.name.file_name() == other.name.file_name()
            && same_file::is_same_file(file(&self.name, "pin"), file(&other.name, "pin")).unwrap_or(false)
    }

    /// Checks the tables, which a volume that is only listed does not need, and gives the records of each chunk.
    pub fn parts(&self) -> Result<impl Iterator<Item = Range<usize>>> {
        let starts = |file| self.table(file).iter().copied().map(u32::from_be_bytes);
        // Each sequence has at least the zero at its end.
        if !(starts(HEADERS).is_sorted() && starts(RESIDUES).is_sorted_by(|a, b| a < b)) {
            return Err(damaged(&self.name, "pin", SENSELESS));
        }
        let bytes =
            |record| (self.bytes(RESIDUES, record).len() + self.bytes(HEADERS, record).len() / 4) as u64;
        Ok(runs(0..self.len(), repeat(CHUNK_BYTES as u64), bytes))
    }

    pub fn chunk(&self, records: Range<usize>) -> Result<Chunk> {
        let codes: [u8; 32] = std::array::from_fn(|byte| LETTERS.get(byte).map_or(0, |&letter| code(letter)));
        let bytes = self.span(RESIDUES, records.clone()).len();
        let mut builder = ChunkBuilder::with_capacity(bytes + 4 * records.len());
        let (level, mut sequence) = (Level::new(), Vec::new());
        for record in records {
            let broken = |extension| damaged(&self.name, extension, &format!("at record {}", record + 1));
            let stored = self.bytes(RESIDUES, record);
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
        Defline::parse_set(self.bytes(HEADERS, record))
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
