//! The bytes of a profile file, handed out in pieces for other threads to parse.

use std::borrow::Cow;
use std::io::{self, Read};
use std::sync::Arc;

use memmap2::Mmap;

use crate::hmm::probabilities::{Probabilities, release};

/// The least that is read from a stream at once.
const READ_BYTES: usize = 256 << 10;
/// The pages of a mapped file are given back in stretches of this size, once they lie that far behind.
const RELEASED_BYTES: usize = 8 << 20;

pub enum Source<'a> {
    /// No thread has to copy a plain file, which for all of Pfam takes longer than parsing it does.
    Mapped {
        file: &'a Arc<Mmap>,
        taken: usize,
    },
    Stream {
        reader: Box<dyn Read + Send>,
        buffer: Vec<u8>,
        taken: usize,
    },
}

impl<'a> Source<'a> {
    pub fn mapped(file: &'a Arc<Mmap>) -> Self {
        Self::Mapped { file, taken: 0 }
    }

    pub fn stream(reader: impl Read + Send + 'static) -> Self {
        Self::Stream { reader: Box::new(reader), buffer: Vec::new(), taken: 0 }
    }

    /// The next `count` bytes, or all that are left.
    pub fn peek(&mut self, count: usize) -> io::Result<&[u8]> {
        let rest = match self {
            Self::Mapped { file, taken } => &file[*taken..],
            Self::Stream { reader, buffer, taken } => {
                if buffer.len() - *taken < count {
                    buffer.drain(..std::mem::take(taken));
                    reader.take(READ_BYTES.max(count - buffer.len()) as u64).read_to_end(buffer)?;
                }
                &buffer[*taken..]
            }
        };
        Ok(&rest[..count.min(rest.len())])
    }

    pub fn take(&mut self, count: usize) -> io::Result<Cow<'a, [u8]>> {
        if self.peek(count)?.len() < count {
            return Err(io::Error::other("the file is cut short"));
        }
        let (Self::Mapped { taken, .. } | Self::Stream { taken, .. }) = self;
        let piece = *taken..*taken + count;
        *taken = piece.end;
        Ok(match *self {
            Self::Mapped { file, .. } => {
                let behind = |at: usize| (at / RELEASED_BYTES).saturating_sub(1) * RELEASED_BYTES;
                if behind(piece.start) < behind(piece.end) {
                    release(file, behind(piece.start)..behind(piece.end));
                }
                Cow::Borrowed(&file[piece])
            }
            Self::Stream { ref buffer, .. } => Cow::Owned(buffer[piece].to_vec()),
        })
    }

    /// The next `count` floats.
    pub fn probabilities(&mut self, count: usize) -> io::Result<Probabilities> {
        let bytes = self.take(4 * count)?;
        Ok(match *self {
            Self::Mapped { file, taken } => Probabilities::Mapped(file.clone(), taken - bytes.len()..taken),
            Self::Stream { .. } => Probabilities::Held(bytemuck::pod_collect_to_vec(&bytes)),
        })
    }

    /// The bytes that have been taken, if they are still at hand.
    pub fn history(&self) -> Option<&'a [u8]> {
        if let Self::Mapped { file, taken } = *self { Some(&file[..taken]) } else { None }
    }
}
