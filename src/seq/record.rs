//! The records in a block of FASTA or FASTQ text.

use std::sync::Arc;

use super::MAX_SEQUENCE_LENGTH;
use crate::error::{Error, Result};

/// The longest header line that is read, in bytes.
pub(super) const MAX_TITLE_LENGTH: usize = 16 << 20;
pub(super) const LONG_TITLE: &str = "the header line is longer than 16 MiB";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Fasta,
    Fastq,
}

impl Format {
    pub(super) fn marker(self) -> u8 {
        match self {
            Self::Fasta => b'>',
            Self::Fastq => b'@',
        }
    }
}

/// The text of some whole records.
pub struct Block {
    file: Arc<str>,
    format: Format,
    first_line: usize,
    text: Vec<u8>,
}

/// One record, as the file has it.
pub struct Record<'a> {
    block: &'a Block,
    /// The header line without its marker and outer white space.
    pub title: &'a [u8],
    /// The sequence lines, unchecked, with their line ends.
    pub body: &'a [u8],
}

/// The name in a header line: its first word.
pub fn name_of(title: &[u8]) -> &[u8] {
    let end = title.iter().position(u8::is_ascii_whitespace);
    &title[..end.unwrap_or(title.len())]
}

pub(super) fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

pub fn count_lines(text: &[u8]) -> usize {
    match memchr::memchr_iter(b'\n', text).count() {
        0 => memchr::memchr_iter(b'\r', text).count(),
        lines => lines,
    }
}

/// Splits off the first line and its line end.
pub(super) fn split_line(text: &[u8]) -> (&[u8], &[u8]) {
    let end = memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len());
    (&text[..end], &text[text.len().min(end + 1)..])
}

/// Splits before the first line that begins with `marker`.
fn split_at_marker(text: &[u8], marker: u8) -> (&[u8], &[u8]) {
    let mut markers = memchr::memchr_iter(marker, text);
    let at = markers.find(|&at| at == 0 || is_line_end(&text[at - 1]));
    text.split_at(at.unwrap_or(text.len()))
}

impl Block {
    pub(super) fn new(file: Arc<str>, format: Format, first_line: usize, text: Vec<u8>) -> Self {
        Self { file, format, first_line, text }
    }

    /// The size of the text, which bounds the residues in it.
    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    /// The records in order. The iterator ends after the first error.
    pub fn records(&self) -> impl Iterator<Item = Result<Record<'_>>> {
        let mut rest = &self.text[..];
        std::iter::from_fn(move || {
            let text = std::mem::take(&mut rest).trim_ascii_start();
            (!text.is_empty()).then(|| {
                let record;
                (record, rest) = self.split_record(text)?;
                Ok(record)
            })
        })
    }

    fn split_record<'a>(&'a self, text: &'a [u8]) -> Result<(Record<'a>, &'a [u8])> {
        let (header, rest) = split_line(text);
        let end_marker = if self.format == Format::Fasta { b'>' } else { b'+' };
        let (body, mut rest) = split_at_marker(rest, end_marker);
        let title = header[1..].trim_ascii();
        let record = Record { block: self, title, body };
        let refuse = |problem| Err(record.error(header, problem));
        if header[0] != self.format.marker() {
            return refuse("a FASTQ header must begin with '@'");
        } else if title.len() > MAX_TITLE_LENGTH {
            return refuse(LONG_TITLE);
        } else if memchr::memchr(0, title).is_some() {
            return refuse("the header line holds a NUL byte; is the file damaged?");
        }
        if self.format == Format::Fastq {
            if rest.is_empty() {
                return refuse("the FASTQ record has no '+' line; is the file cut short?");
            }
            rest = split_line(rest).1;
            let bases = body.iter().filter(|byte| **byte > b' ').count();
            let mut qualities = 0;
            while qualities < bases && !rest.is_empty() {
                let line;
                (line, rest) = split_line(rest);
                qualities += line.trim_ascii().len();
            }
            if qualities != bases {
                return refuse("bases and qualities differ in number; is the file cut short?");
            }
        }
        Ok((record, rest))
    }
}

impl Record<'_> {
    /// The first word of the title.
    pub fn name(&self) -> &[u8] {
        name_of(self.title)
    }

    /// Appends the letters and `*`s of the sequence to `out`, in their own case. White space,
    /// digits, alignment gaps and `;` comment lines are left out, except for the bytes in `keep`.
    pub fn push_letters(&self, out: &mut Vec<u8>, keep: &[u8]) -> Result<()> {
        let start = out.len();
        let mut rest = self.body;
        while !rest.is_empty() {
            let line;
            (line, rest) = split_line(rest);
            // No early exit, so that the test is vectorised.
            if line.iter().fold(true, |all, byte| all & byte.is_ascii_alphabetic()) {
                out.extend_from_slice(line);
            } else if line[0] != b';' {
                self.push_mixed_line(line, out, keep)?;
            }
        }
        if out.len() - start > MAX_SEQUENCE_LENGTH {
            let problem = format!("the sequence is longer than {MAX_SEQUENCE_LENGTH} residues");
            return Err(self.error(self.title, &problem));
        }
        Ok(())
    }

    fn push_mixed_line(&self, line: &[u8], out: &mut Vec<u8>, keep: &[u8]) -> Result<()> {
        for &byte in line {
            match byte {
                _ if byte.is_ascii_alphabetic() || byte == b'*' || keep.contains(&byte) => out.push(byte),
                b' ' | b'\t' | b'0'..=b'9' | b'-' | b'.' => {}
                b'>' => {
                    return Err(self.error(
                        line,
                        "a '>' that does not begin its line; a header needs a line of its own",
                    ));
                }
                _ => return Err(self.error(line, &format!("'{}' is not a residue", byte.escape_ascii()))),
            }
        }
        Ok(())
    }

    /// An error at `place`, which is a part of the block's text.
    fn error(&self, place: &[u8], problem: &str) -> Error {
        let text = &self.block.text;
        let offset = place.as_ptr().addr() - text.as_ptr().addr();
        let line = self.block.first_line + count_lines(&text[..offset]);
        let name = self.name();
        let name = name[..name.len().min(80)].escape_ascii();
        Error::input(&self.block.file, format!("line {line}, record {name}: {problem}"))
    }
}
