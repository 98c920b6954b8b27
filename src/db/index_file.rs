//! The index file: a header, then each chunk as it lies in memory. `docs/formats.md` has the layout.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};
use memmap2::Mmap;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::chunk::{Chunk, Entry, Section};
use crate::error::{Error, Result};
use crate::seq::Input;
use crate::seq::spill::temporary_file;

pub(super) const MAGIC: &[u8; 8] = b"SEQWAVE\0";
const VERSION: u32 = 1;
const _: () = assert!(cfg!(target_endian = "little"), "indexes and GPU buffers are little-endian");

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct FileHeader {
    magic: [u8; 8],
    version: u32,
    chunks: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct ChunkHeader {
    /// The sizes of the entries, codes and titles. Each is followed by zeros up to a multiple of 8.
    bytes: [u64; 3],
    checksum: u64,
}

fn sections(chunk: &Chunk) -> [&[u8]; 3] {
    [cast_slice(&chunk.entries), &chunk.codes, &chunk.titles]
}

/// Seeded with the chunk's place, so that chunks cannot be swapped unseen.
fn checksum(chunk: &Chunk, place: usize) -> u64 {
    sections(chunk).iter().fold(place as u64, |seed, bytes| xxh3_64_with_seed(bytes, seed))
}

impl super::Database {
    /// The same for the same file, plain, compressed or indexed, and all but surely for no other.
    pub(crate) fn digest(&self) -> u64 {
        self.chunks.par_iter().map(|chunk| checksum(chunk, chunk.first())).reduce(|| 0, u64::wrapping_add)
    }
}

pub(super) fn write(chunks: &[Chunk], out: &mut impl Write) -> io::Result<()> {
    let checksums: Vec<_> = chunks.par_iter().enumerate().map(|(i, c)| checksum(c, i)).collect();
    let header = FileHeader { magic: *MAGIC, version: VERSION, chunks: chunks.len() as u32 };
    out.write_all(bytes_of(&header))?;
    chunks.iter().zip(checksums).try_for_each(|(chunk, sum)| write_chunk(chunk, sum, out))
}

fn write_chunk(chunk: &Chunk, checksum: u64, out: &mut impl Write) -> io::Result<()> {
    let bytes = sections(chunk).map(|section| section.len() as u64);
    out.write_all(bytes_of(&ChunkHeader { bytes, checksum }))?;
    for section in sections(chunk) {
        out.write_all(section)?;
        out.write_all(&[0; 8][..section.len().next_multiple_of(8) - section.len()])?;
    }
    Ok(())
}

/// Returns `chunk` mapped from a temporary file. Each has its own, so that many are written at once.
pub(super) fn spill(chunk: &Chunk) -> io::Result<Chunk> {
    let mut file = temporary_file()?;
    write_chunk(chunk, 0, &mut file)?;
    // SAFETY: no one else has the file.
    let map = Arc::new(unsafe { Mmap::map(&file)? });
    Ok(map_chunk(&map, &mut 0).ok_or(io::ErrorKind::UnexpectedEof)?.0)
}

/// Maps the index that `input` reads from `path`, and checks all of it.
pub(super) fn open(path: &Path, input: Input) -> Result<Vec<Chunk>> {
    let name = input.name().to_owned();
    let map = Arc::new(map_file(path, input).map_err(|e| Error::io(&name, e))?);
    let damaged = |cause: &str| {
        Error::input(&name, format!("the index is damaged ({cause}); build it again with `seqwave index`"))
    };
    let mut at = 0;
    let header: FileHeader = take(&map, &mut at).ok_or_else(|| damaged("it is cut short"))?;
    if header.version != VERSION {
        let problem = format!("index format {} is not known to this seqwave; upgrade it", header.version);
        return Err(Error::input(&name, problem));
    }
    let chunks: Option<Vec<_>> = (0..header.chunks).map(|_| map_chunk(&map, &mut at)).collect();
    let chunks = chunks.filter(|_| at == map.len()).ok_or_else(|| damaged("its size is wrong"))?;
    let bad = chunks
        .par_iter()
        .enumerate()
        .position_first(|(place, (chunk, sum))| checksum(chunk, place) != *sum || !chunk.is_well_formed());
    match bad {
        Some(place) => Err(damaged(&format!("chunk {} fails its check", place + 1))),
        None => Ok(chunks.into_iter().map(|(chunk, _)| chunk).collect()),
    }
}

fn map_file(path: &Path, mut input: Input) -> io::Result<Mmap> {
    if let Some(map) = Input::map(path).filter(|map| map.starts_with(MAGIC)) {
        return Ok(map);
    }
    // A piped or compressed index cannot be mapped where it is.
    let mut copy = temporary_file()?;
    io::copy(&mut input, &mut copy)?;
    // SAFETY: no one else has the file.
    unsafe { Mmap::map(&copy) }
}

fn take<T: Pod>(map: &[u8], at: &mut usize) -> Option<T> {
    let value = bytemuck::pod_read_unaligned(map.get(*at..*at + size_of::<T>())?);
    *at += size_of::<T>();
    Some(value)
}

/// The chunk at `at` and its stored checksum, or `None` if it does not fit in the file.
fn map_chunk(map: &Arc<Mmap>, at: &mut usize) -> Option<(Chunk, u64)> {
    let header: ChunkHeader = take(map, at)?;
    let [entries, codes, titles] = header.bytes.map(|bytes| {
        let range = *at..*at + u32::try_from(bytes).ok()? as usize;
        *at = range.end.next_multiple_of(8);
        (*at <= map.len()).then_some(range)
    });
    let entries = entries.filter(|range| range.len() % size_of::<Entry>() == 0)?;
    let bytes = |range| Section::Mapped(map.clone(), range);
    let chunk = Chunk::new(Section::Mapped(map.clone(), entries), bytes(codes?), bytes(titles?));
    Some((chunk, header.checksum))
}

#[cfg(test)]
mod tests {
    use std::io::Seek;

    use proptest::prelude::*;

    use super::*;
    use crate::db::{Database, FinalStop};
    use crate::engine::testing::{fuzzed, mutate};

    proptest! {
        #![proptest_config(fuzzed(2000))]

        /// With the checksum made right again, only the check of the layout stands in the way.
        #[test]
        fn a_damaged_index_is_refused_or_sound(seed: u64) {
            let mut bytes = include_bytes!("../../tests/data/version-1.swx").to_vec();
            mutate(&mut bytes, seed);
            let mut file = tempfile::NamedTempFile::new().unwrap();
            file.write_all(&bytes).unwrap();
            let map = Arc::new(unsafe { Mmap::map(file.as_file()) }.unwrap());
            if let Some((chunk, _)) = map_chunk(&map, &mut size_of::<FileHeader>()) {
                let at = size_of::<FileHeader>() + std::mem::offset_of!(ChunkHeader, checksum);
                file.seek(io::SeekFrom::Start(at as u64)).unwrap();
                file.write_all(bytes_of(&checksum(&chunk, 0))).unwrap();
            }
            for database in Database::open(file.path(), FinalStop::Drop).iter() {
                for record in 0..database.len() {
                    prop_assert!(database.sequence(record).iter().all(|code| (1..=28).contains(code)));
                    prop_assert!(database.title(record).len() < bytes.len());
                }
            }
        }
    }
}
