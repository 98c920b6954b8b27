//! Cuts a FASTA or FASTQ stream into blocks of whole records, which parse in parallel.

use std::io::Read;
use std::sync::Arc;

use super::record::{Block, Format, LONG_TITLE, MAX_TITLE_LENGTH, count_lines, is_line_end, split_line};
use super::{Input, MAX_SEQUENCE_LENGTH};
use crate::error::{Error, Result};

/// An iterator over the [`Block`]s of one file. It ends after the first error.
pub struct Blocks {
    file: Arc<str>,
    /// `None` once the stream has ended.
    text: Option<Box<dyn Read + Send>>,
    block_bytes: usize,
    format: Option<Format>,
    /// The start of a record that the last block did not hold whole.
    rest: Vec<u8>,
    next_line: usize,
}

impl Blocks {
    /// Blocks hold about `block_bytes` of text, or one longer record.
    pub fn new(input: Input, block_bytes: usize) -> Self {
        Self {
            file: input.name().into(),
            text: Some(Box::new(input.text())),
            block_bytes,
            format: None,
            rest: Vec::new(),
            next_line: 1,
        }
    }

    fn read_block(&mut self) -> Result<Option<Block>> {
        let mut text = std::mem::take(&mut self.rest);
        while let Some(mut stream) = self.text.take() {
            let searched = if self.format.is_some() { text.len() } else { 0 };
            text.try_reserve(self.block_bytes).map_err(|_| self.error("a record does not fit in memory"))?;
            let mut part = stream.by_ref().take(self.block_bytes as u64);
            let read = part.read_to_end(&mut text);
            let ended = read.map_err(|e| Error::io(&self.file, e))? < self.block_bytes;
            if self.format.is_none() {
                self.format = self.skip_to_first_record(&mut text)?;
            }
            if ended {
                break;
            }
            if let Some(start) = self.format.and_then(|f| last_record_start(f, &text, searched)) {
                (self.rest, self.text) = (text.split_off(start), Some(stream));
                break;
            }
            // The parser would find these too, but only at the end of a record that may have none.
            if text.len() > 2 * MAX_TITLE_LENGTH && split_line(&text).0.len() == text.len() {
                return Err(self.error(LONG_TITLE));
            } else if text.ends_with(&[0; 64]) {
                return Err(self.error("the record runs on in NUL bytes; is the file damaged?"));
            }
            // Line ends add to a record's text, and FASTQ's qualities double it.
            if text.len() as u64 > MAX_SEQUENCE_LENGTH as u64 * 2 {
                return Err(self.error(&format!("a record is longer than {MAX_SEQUENCE_LENGTH} residues")));
            }
            self.text = Some(stream);
        }
        let Some(format) = self.format.filter(|_| !text.is_empty()) else {
            return Ok(None);
        };
        let first_line = self.next_line;
        self.next_line += count_lines(&text);
        Ok(Some(Block::new(self.file.clone(), format, first_line, text)))
    }

    /// An error in the record that is being read.
    fn error(&self, problem: &str) -> Error {
        Error::input(&self.file, format!("line {}: {problem}", self.next_line))
    }

    /// Removes blank and comment lines from the start of the file, and tells its format.
    fn skip_to_first_record(&mut self, text: &mut Vec<u8>) -> Result<Option<Format>> {
        let mut start = text.trim_ascii_start();
        while let [b';', ..] = start {
            let end = start.iter().position(is_line_end).unwrap_or(start.len());
            start = start[end..].trim_ascii_start();
        }
        let format = match start {
            [] => return Ok(None),
            [b'>', ..] => Format::Fasta,
            [b'@', ..] => Format::Fastq,
            _ => return Err(Error::input(&self.file, not_sequences(start))),
        };
        let skipped = text.len() - start.len();
        self.next_line += count_lines(&text[..skipped]);
        text.drain(..skipped);
        Ok(Some(format))
    }
}

impl Iterator for Blocks {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read_block().transpose()
    }
}

/// Says what a file that begins with `start` is instead of FASTA or FASTQ.
fn not_sequences(start: &[u8]) -> &'static str {
    if start.starts_with(b"HMMER") {
        "this file holds HMMER profiles, not sequences; are the arguments swapped?"
    } else if start.starts_with(b"<") {
        "this file holds HTML or XML, not sequences; did a download fail?"
    } else if start.iter().take(1024).any(|&b| b < b'\t') {
        "this is a binary file, not FASTA or FASTQ"
    } else {
        "not FASTA or FASTQ: the first line must be a header that begins with '>' or '@'"
    }
}

/// Where the last record that begins in `text[from..]` does so, unless it is the first of `text`.
fn last_record_start(format: Format, text: &[u8], from: usize) -> Option<usize> {
    memchr::memrchr_iter(format.marker(), &text[from..])
        .map(|at| from + at)
        .filter(|&at| at > 0 && is_line_end(&text[at - 1]))
        .find(|&at| format == Format::Fasta || begins_fastq_record(&text[at..]))
}

/// A line of qualities may begin with `@` too, so the lines that follow must fit.
fn begins_fastq_record(text: &[u8]) -> bool {
    let lines = text.split(is_line_end).filter(|line| !line.is_empty());
    matches!(
        lines.take(5).collect::<Vec<_>>()[..],
        [_, bases, [b'+', ..], qualities, [b'@', ..]]
            if bases.len() == qualities.len() && bases.iter().all(u8::is_ascii_alphabetic)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, block_bytes: usize) -> Result<Vec<String>> {
        let input = Input::new("test", std::io::Cursor::new(text.to_owned()))?;
        let mut found = Vec::new();
        for block in Blocks::new(input, block_bytes) {
            for record in block?.records() {
                let record = record?;
                let mut line = [record.title, b"="].concat();
                record.push_letters(&mut line, b"")?;
                found.push(String::from_utf8(line).unwrap());
            }
        }
        Ok(found)
    }

    #[test]
    fn layout_and_block_size_do_not_change_the_records() {
        let texts = [
            ">a x>y\nACD\nEF\n>b\n>c\nGH*\n",
            "\u{feff}\r\n; note\r\n> a x>y \r\n1 ACD EF\r\n\r\n>b\r\n>c\r\nG-H.*",
            ">a x>y\rACD\r;note\rEF\r>b\r>c\rGH*\r",
            "@a x>y\nACDEF\n+\n@@@@@\n@b\n\n+\n\n@c\nGH*\n+c\n@+I\n\n",
            "@a x>y\r\nACD\r\nEF\r\n+\r\n@@@\r\n@@\r\n@b\r\n+\r\n@c\r\nGH*\r\n+\r\nIII",
        ];
        for text in texts {
            for block_bytes in 1..60 {
                let found = read(text, block_bytes).unwrap();
                assert_eq!(found, ["a x>y=ACDEF", "b=", "c=GH*"], "{text:?} by {block_bytes}");
            }
        }
    }

    #[test]
    fn errors_name_the_line_and_the_record() {
        for block_bytes in [3, 1000] {
            let error = |text| read(text, block_bytes).unwrap_err().to_string();
            assert!(error("\n>a\nAC\n>b\nAC\nA\0C\n").starts_with("test: line 6, record b: "));
            assert!(error("@a\nAC\n+\nII\n@b\nACG\n+\nI").starts_with("test: line 5, record b: "));
        }
    }
}
