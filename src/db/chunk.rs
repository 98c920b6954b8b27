//! A run of records in the layout that kernels read: one code a byte, each sequence starting on
//! a 4-byte word and followed by at least two separators.

use std::ops::{Deref, Range};
use std::sync::Arc;

use bytemuck::Pod;
use memmap2::Mmap;

use super::FinalStop;
use crate::gpu::Residence;
use crate::seq::alphabet::{FINAL_STOP, SEPARATOR, STOP};

/// Set in a stored length when the sequence ends in `*`.
const ENDS_IN_STOP: u32 = 1 << 31;

/// The bytes that a sequence of `length` takes with its separators.
pub const fn stored_bytes(length: usize) -> usize {
    (length + 2).next_multiple_of(4)
}

/// An array on the heap or in a mapped file.
pub(super) enum Section<T> {
    Heap(Vec<T>),
    Mapped(Arc<Mmap>, Range<usize>),
}

impl<T: Pod> Deref for Section<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match self {
            Self::Heap(values) => values,
            Self::Mapped(file, bytes) => bytemuck::cast_slice(&file[bytes.clone()]),
        }
    }
}

/// Where one record is in its chunk.
#[repr(C)]
#[derive(Clone, Copy, Pod, bytemuck::Zeroable)]
pub(super) struct Entry {
    start: u32,
    length: u32,
    title_end: u32,
}

/// Some consecutive records of a database. Its methods number them from 0.
pub struct Chunk {
    pub(super) entries: Section<Entry>,
    pub(super) codes: Section<u8>,
    pub(super) titles: Section<u8>,
    first: usize,
    final_stop: FinalStop,
    residence: Residence,
}

impl Chunk {
    pub(super) fn new(entries: Section<Entry>, codes: Section<u8>, titles: Section<u8>) -> Self {
        let (final_stop, residence) = (FinalStop::Keep, Residence::default());
        Self { entries, codes, titles, first: 0, final_stop, residence }
    }

    pub(super) fn place(&mut self, first: usize, final_stop: FinalStop) {
        (self.first, self.final_stop) = (first, final_stop);
    }

    /// Whether the layout holds. Shaders run without bounds checks, and rely on it.
    pub(super) fn is_well_formed(&self) -> bool {
        let codes = &*self.codes;
        let (mut start, mut title_start) = (0, 0);
        for entry in &*self.entries {
            let length = (entry.length & !ENDS_IN_STOP) as usize;
            let end = start + stored_bytes(length);
            let Some(stored) = codes.get(start..end) else { return false };
            let ends_in_stop = stored[..length].last() == Some(&FINAL_STOP);
            if entry.start as usize != start
                || entry.title_end < title_start
                || ends_in_stop != (entry.length & ENDS_IN_STOP != 0)
                || stored[length..].iter().any(|&code| code != SEPARATOR)
                || stored[..length].iter().fold(0, |most, code| code.wrapping_sub(1).max(most)) >= FINAL_STOP
            {
                return false;
            }
            (start, title_start) = (end, entry.title_end);
        }
        start == codes.len() && title_start as usize == self.titles.len()
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The database's number for this chunk's record 0.
    pub fn first(&self) -> usize {
        self.first
    }

    /// All sequences with their separators. With [`FinalStop::Drop`], a [`FINAL_STOP`] may stand
    /// between a sequence and its separators.
    pub fn codes(&self) -> &[u8] {
        &self.codes
    }

    /// Keeps buffers made from this chunk on the device.
    pub fn residence(&self) -> &Residence {
        &self.residence
    }

    /// Where a sequence begins in [`Chunk::codes`]; a multiple of 4.
    #[inline]
    pub fn start(&self, i: usize) -> usize {
        self.entries[i].start as usize
    }

    #[inline]
    pub fn length(&self, i: usize) -> usize {
        let stored = self.entries[i].length;
        let dropped = self.final_stop == FinalStop::Drop && stored & ENDS_IN_STOP != 0;
        (stored & !ENDS_IN_STOP) as usize - usize::from(dropped)
    }

    #[inline]
    pub fn sequence(&self, i: usize) -> &[u8] {
        &self.codes[self.start(i)..][..self.length(i)]
    }

    pub fn title(&self, i: usize) -> &[u8] {
        let start = i.checked_sub(1).map_or(0, |i| self.entries[i].title_end);
        &self.titles[start as usize..self.entries[i].title_end as usize]
    }
}

/// Collects records into a [`Chunk`]. The caller keeps a chunk under 4 GiB.
#[derive(Default)]
pub struct ChunkBuilder {
    entries: Vec<Entry>,
    codes: Vec<u8>,
    titles: Vec<u8>,
}

impl ChunkBuilder {
    pub fn with_capacity(codes: usize) -> Self {
        Self { codes: Vec::with_capacity(codes), ..Self::default() }
    }

    /// Adds a record. Its codes are letters or [`STOP`].
    pub fn push(&mut self, title: &[u8], codes: impl IntoIterator<Item = u8>) {
        let start = self.codes.len();
        self.codes.extend(codes);
        let length = self.codes.len() - start;
        let mut flag = 0;
        if let Some(last @ &mut STOP) = self.codes[start..].last_mut() {
            (*last, flag) = (FINAL_STOP, ENDS_IN_STOP);
        }
        self.codes.resize(start + stored_bytes(length), SEPARATOR);
        self.titles.extend_from_slice(title);
        let (start, title_end) = (start as u32, self.titles.len() as u32);
        self.entries.push(Entry { start, length: length as u32 | flag, title_end });
    }

    pub fn finish(mut self) -> Chunk {
        self.codes.shrink_to_fit();
        Chunk::new(Section::Heap(self.entries), Section::Heap(self.codes), Section::Heap(self.titles))
    }
}
