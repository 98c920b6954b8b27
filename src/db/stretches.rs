//! Plain FASTA in a file, which needs no one thread to read all of it from start to end.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::seq::{Blocks, Input};

/// A block of this size stays in a core's cache while it is parsed.
const BLOCK_BYTES: usize = 256 << 10;

/// Some whole records of a file.
pub struct Stretch {
    path: PathBuf,
    bytes: Range<usize>,
}

impl Stretch {
    /// The stretches that [`Blocks`] of `size` would cut the file into: each ends at the last header
    /// before a multiple of `size`. `None` unless it is plain FASTA from its first byte on.
    pub(super) fn cut(path: &Path, size: usize) -> Option<Vec<Self>> {
        let text = Input::map(path).filter(|text| text.starts_with(b">"))?;
        let last_header = |(number, part): (usize, &[u8])| {
            let mut markers = memchr::memrchr_iter(b'>', part).map(|at| number * size + at);
            markers.find(|&at| at > 0 && matches!(text[at - 1], b'\n' | b'\r'))
        };
        let inner = text.chunks_exact(size).enumerate().filter_map(last_header);
        let cuts: Vec<_> = [0].into_iter().chain(inner).chain([text.len()]).collect();
        Some(cuts.windows(2).map(|cuts| Self { path: path.to_owned(), bytes: cuts[0]..cuts[1] }).collect())
    }

    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    /// Errors count their lines from the start of the stretch.
    pub fn blocks(&self) -> Result<Blocks> {
        let name = self.path.display().to_string();
        let mut file = File::open(&self.path).map_err(|e| Error::io(&name, e))?;
        file.seek(SeekFrom::Start(self.bytes.start as u64)).map_err(|e| Error::io(&name, e))?;
        Ok(Blocks::new(Input::new(&name, file.take(self.bytes() as u64))?, BLOCK_BYTES))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::engine::testing::seeded;

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn a_file_is_cut_where_a_stream_is(text in ">[>AC\r\n]{0,80}", size in 1..30_usize) {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, text).unwrap();
            let blocks = Blocks::new(Input::open(file.path()).unwrap(), size).map(|block| block.unwrap().bytes());
            prop_assert!(Stretch::cut(file.path(), size).unwrap().iter().map(Stretch::bytes).eq(blocks));
        }
    }
}
