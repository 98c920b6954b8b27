//! Cuts a text file into runs of whole profiles, for other threads to parse.

use std::borrow::Cow;

use super::fields::Lines;
use super::source::Source;
use crate::error::{Error, Result};
use crate::seq::count_lines;

/// A block has at least this much text. Its end is looked for in steps.
const BLOCK_BYTES: usize = 512 << 10;
const STEP_BYTES: usize = 64 << 10;
/// Twice what HMMER writes for a profile of `MAX_STATES`.
const MAX_PROFILE_BYTES: usize = 96 << 20;

/// The text of some whole profiles.
pub struct Block<'a> {
    /// What comes before: lines that were counted, and text whose lines only an error needs.
    lines_before: usize,
    text_before: &'a [u8],
    pub text: Cow<'a, [u8]>,
}

impl Block<'_> {
    /// The number in the file of the line that holds byte `at` of the text.
    pub fn line_at(&self, at: usize) -> usize {
        1 + self.lines_before + count_lines(self.text_before) + count_lines(&self.text[..at])
    }
}

/// Cuts a file after `//` lines.
pub struct Blocks<'a> {
    file: &'a str,
    source: Source<'a>,
    counted_lines: usize,
    ended: bool,
}

impl<'a> Blocks<'a> {
    pub fn new(file: &'a str, source: Source<'a>) -> Self {
        Self { file, source, counted_lines: 0, ended: false }
    }

    /// The bytes up to the end of a profile. Text that is not a profile is left for the parser to name.
    fn block_length(&mut self) -> std::io::Result<Option<usize>> {
        let first_line = Lines::new(self.source.peek(STEP_BYTES)?).next();
        let is_foreign = first_line.is_some_and(|line| !b"HMMER3".starts_with(&line[..line.len().min(6)]));
        for searched in (BLOCK_BYTES..MAX_PROFILE_BYTES).step_by(STEP_BYTES) {
            let text = self.source.peek(searched + STEP_BYTES + 1)?;
            let slashes = memchr::memmem::find_iter(text.get(searched..).unwrap_or_default(), b"//");
            let end = slashes.map(|at| searched + at).find(|&at| matches!(text[at - 1], b'\n' | b'\r'));
            self.ended = end.is_none() && (is_foreign || text.len() <= searched + STEP_BYTES);
            if end.is_some() || self.ended {
                return Ok(Some(end.map_or(text.len(), |at| at + 2)));
            }
        }
        Ok(None)
    }

    fn block(&mut self) -> std::io::Result<Block<'a>> {
        let (lines_before, history) = (self.counted_lines, self.source.history());
        let text_before = history.unwrap_or_default();
        let length = self.block_length()?.ok_or_else(|| {
            let line = 1 + lines_before + count_lines(text_before);
            std::io::Error::other(format!("line {line}: no // line follows within 96 MiB"))
        })?;
        let text = self.source.take(length)?;
        self.counted_lines += if history.is_none() { count_lines(&text) } else { 0 };
        Ok(Block { lines_before, text_before, text })
    }
}

impl<'a> Iterator for Blocks<'a> {
    type Item = Result<Block<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.ended).then(|| self.block().map_err(|cause| Error::io(self.file, cause)))
    }
}
