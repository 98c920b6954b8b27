//! Opens a file or standard input, and undoes its compression.

use std::fs::File;
use std::io::{self, Cursor, Read, Write};
use std::path::Path;

use memmap2::Mmap;

use super::spill::temporary_error;
use crate::error::{Error, Result};

/// The decompressed bytes of a file, with the first few at hand to tell formats apart.
pub struct Input {
    name: String,
    head: Vec<u8>,
    bytes: Box<dyn Read + Send>,
}

impl Input {
    /// Opens `path`; `-` is standard input. Compression is told by content, never by name.
    pub fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Self::new("standard input", io::stdin());
        }
        let name = path.display().to_string();
        Self::new(&name, File::open(path).map_err(|e| Error::io(&name, e))?)
    }

    /// The bytes of `path` as they are stored, if it is a file that can be mapped, and opened again
    /// without disturbing another reader. Readers of an open descriptor may share one position.
    pub fn map(path: &Path) -> Option<Mmap> {
        let is_descriptor = matches!(path.to_str(), Some("-" | "/dev/stdin")) || path.starts_with("/dev/fd");
        let file = (path.is_file() && !is_descriptor).then(|| File::open(path).ok())??;
        // SAFETY: nothing here writes to an input, and the manual tells users not to during a run.
        unsafe { Mmap::map(&file) }.ok()
    }

    /// Reads from `bytes`, which errors call `name`.
    pub fn new(name: &str, bytes: impl Read + Send + 'static) -> Result<Self> {
        let raw = Self::peek(name, bytes)?;
        // Each decoder reads on past the first member: `cat` and bgzip write several.
        match raw.head[..] {
            [0x1f, 0x8b, ..] => Self::new(name, flate2::read::MultiGzDecoder::new(raw)),
            [b'B', b'Z', b'h', ..] => Self::new(name, bzip2::read::MultiBzDecoder::new(raw)),
            [0xfd, b'7', b'z', b'X', b'Z', ..] => {
                Self::new(name, liblzma::read::XzDecoder::new_multi_decoder(raw))
            }
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                let mut decoder = zstd::Decoder::new(raw).map_err(|e| Error::io(name, e))?;
                // `zstd --long` writes windows past the decoder's default limit.
                decoder.window_log_max(31).map_err(|e| Error::io(name, e))?;
                Self::new(name, decoder)
            }
            _ => Ok(raw),
        }
    }

    fn peek(name: &str, mut bytes: impl Read + Send + 'static) -> Result<Self> {
        let mut head = Vec::new();
        let read = bytes.by_ref().take(16).read_to_end(&mut head);
        read.map_err(|e| Error::io(name, e))?;
        let bytes = Box::new(Cursor::new(head.clone()).chain(bytes));
        let name = name.to_owned();
        Ok(Self { name, head, bytes })
    }

    /// The file's name, for messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the content begins with `magic`, of at most 16 bytes.
    pub fn starts_with(&self, magic: &[u8]) -> bool {
        self.head.starts_with(magic)
    }

    /// Also writes what is read to a [temporary file](super::spill::temporary_file).
    pub fn copied_to(self, copy: File) -> Self {
        Self { bytes: Box::new(Tee(self.bytes, copy)), ..self }
    }

    /// The content as text: a byte-order mark is obeyed, and other bytes pass unchanged.
    pub fn text(self) -> impl Read + Send {
        encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(self)
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer)
    }
}

struct Tee<R>(R, File);

impl<R: Read> Read for Tee<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.write_all(&buffer[..count]).map_err(|cause| io::Error::other(temporary_error(cause)))?;
        Ok(count)
    }
}
