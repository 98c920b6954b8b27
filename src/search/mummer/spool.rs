//! A temporary file of arrays, for what a paged search carries from one page to the next.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::Range;

use bytemuck::Pod;
use memmap2::{Mmap, MmapOptions};

use crate::error::Result;
use crate::index::suffix_tree::Sequences;
use crate::seq::spill::{temporary_error, temporary_file};

/// Arrays begin at multiples of this, so that they can be read in place.
const ALIGNMENT: u64 = 8;

pub(super) struct Spool {
    file: File,
    sections: Vec<Range<u64>>,
}

impl Spool {
    pub fn new() -> Result<Self> {
        Ok(Self { file: temporary_file().map_err(temporary_error)?, sections: Vec::new() })
    }

    /// Adds one array, which is given in parts.
    pub fn push<T: Pod>(&mut self, parts: impl IntoIterator<Item = impl AsRef<[T]>>) -> Result<()> {
        let start = self.sections.last().map_or(0, |last| last.end.next_multiple_of(ALIGNMENT));
        let (mut out, mut end) = (BufWriter::with_capacity(1 << 18, &self.file), start);
        for part in parts {
            out.write_all(bytemuck::cast_slice(part.as_ref())).map_err(temporary_error)?;
            end += size_of_val(part.as_ref()) as u64;
        }
        let padding = &[0; ALIGNMENT as usize][..(end.next_multiple_of(ALIGNMENT) - end) as usize];
        out.write_all(padding).and_then(|()| out.flush()).map_err(temporary_error)?;
        self.sections.push(start..end);
        Ok(())
    }

    /// The bytes of an array, unless it is empty.
    pub fn map(&self, section: usize) -> Result<Option<Mmap>> {
        let Range { start, end } = self.sections[section];
        // SAFETY: the file has no name, and what is written to it never changes.
        let map = || unsafe { MmapOptions::new().offset(start).len((end - start) as usize).map(&self.file) };
        (start < end).then(map).transpose().map_err(temporary_error)
    }

    fn read<T: Pod>(&self, section: usize) -> Result<Vec<T>> {
        Ok(self.map(section)?.map_or_else(Vec::new, |bytes| bytemuck::cast_slice(&bytes).to_vec()))
    }

    pub fn push_sequences(&mut self, sequences: &Sequences) -> Result<()> {
        self.push([&sequences.letters])?;
        self.push([&sequences.starts])?;
        self.push([&sequences.names])?;
        self.push([&sequences.name_starts])
    }

    /// Reads back a spool that holds only sequences.
    pub fn sequences(&self) -> impl Iterator<Item = Result<Sequences>> {
        (0..self.sections.len()).step_by(4).map(|i| {
            Ok(Sequences::new(self.read(i)?, self.read(i + 1)?, self.read(i + 2)?, self.read(i + 3)?))
        })
    }
}
