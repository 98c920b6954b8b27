//! mummer's report: a header for each strand of each query, and a line for each match.

use std::io::{self, Write};
use std::ops::Range;

use rayon::prelude::*;

use crate::index::suffix_tree::{Match, Sequences, letters};

/// One task formats about this much text.
const TASK_BYTES: usize = 128 << 10;
/// Text is written when there is about this much.
const WAVE_BYTES: usize = 16 << 20;
/// The three numbers of a line and the spaces between them, unless they are very large.
const NUMBERS_BYTES: usize = 33;

/// Which strands of each query are matched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strands {
    /// The query as it is.
    #[default]
    Forward,
    /// Its reverse complement (`-r`).
    Reverse,
    /// The query, and then its reverse complement (`-b`).
    Both,
}

/// What the report shows beside the positions and length of each match.
#[derive(Clone, Copy, Debug, Default)]
pub struct Columns {
    /// Count positions in a reverse complement from the start of the query itself (`-c`).
    pub forward_positions: bool,
    /// Name the reference record even if there is only one (`-F`).
    pub reference_name: bool,
    /// Give the query's length in each header (`-L`).
    pub query_length: bool,
    /// Print the letters of each match (`-s`).
    pub matched_text: bool,
}

pub struct Report<'a> {
    reference: &'a Sequences,
    strands: Strands,
    columns: Columns,
    /// The width of the column of names, if there is one.
    name_width: Option<usize>,
}

/// Some consecutive lines: matches, and the headers before, between and after them.
struct Task {
    matches: Range<usize>,
    headers: Range<usize>,
}

impl<'a> Report<'a> {
    pub fn new(reference: &'a Sequences, strands: Strands, columns: Columns) -> Self {
        let longest_name = (0..reference.records()).map(|record| reference.name(record).len()).max();
        let name_width = longest_name.filter(|_| columns.reference_name || reference.records() > 1);
        Self { reference, strands, columns, name_width }
    }

    /// Writes all strands of `queries`, in bounded memory. `matches` come strand by strand.
    pub fn write(
        &self,
        queries: &Sequences,
        matches: impl Iterator<Item = Match>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let line_bytes = NUMBERS_BYTES + self.name_width.unwrap_or(0);
        let (mut wave, mut tasks) = (Vec::new(), Vec::new());
        let (mut task, mut task_bytes, mut wave_bytes) = (Task { matches: 0..0, headers: 0..0 }, 0, 0);
        for found in matches {
            wave.push(found);
            task_bytes += line_bytes + if self.columns.matched_text { found.length as usize } else { 0 };
            if task_bytes >= TASK_BYTES {
                let next_header = queries.strand_at(found.query as usize) + 1;
                tasks.push(Task {
                    matches: task.matches.start..wave.len(),
                    headers: task.headers.start..next_header,
                });
                wave_bytes += std::mem::take(&mut task_bytes);
                if wave_bytes >= WAVE_BYTES {
                    self.write_wave(queries, &wave, &tasks, out)?;
                    wave_bytes = 0;
                    wave.clear();
                    tasks.clear();
                }
                (task.matches.start, task.headers.start) = (wave.len(), next_header);
            }
        }
        (task.matches.end, task.headers.end) = (wave.len(), queries.strands());
        tasks.push(task);
        self.write_wave(queries, &wave, &tasks, out)
    }

    fn write_wave(
        &self,
        queries: &Sequences,
        wave: &[Match],
        tasks: &[Task],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let format = |task: &Task| {
            let mut text = Vec::with_capacity(2 * TASK_BYTES);
            let mut headers = task.headers.clone();
            for found in &wave[task.matches.clone()] {
                while queries.starts[headers.start] <= found.query as usize {
                    self.push_header(queries, headers.start, &mut text);
                    headers.start += 1;
                }
                self.push_match(queries, headers.start - 1, found, &mut text);
            }
            headers.for_each(|strand| self.push_header(queries, strand, &mut text));
            text
        };
        let texts: Vec<_> = tasks.par_iter().map(format).collect();
        texts.iter().try_for_each(|text| out.write_all(text))
    }

    /// A strand's record, and whether it is the reverse complement.
    fn source_of(&self, strand: usize) -> (usize, bool) {
        match self.strands {
            Strands::Both => (strand / 2, strand % 2 == 1),
            one => (strand, one == Strands::Reverse),
        }
    }

    fn push_header(&self, queries: &Sequences, strand: usize, text: &mut Vec<u8>) {
        let (record, is_reverse) = self.source_of(strand);
        text.extend_from_slice(b"> ");
        text.extend_from_slice(queries.name(record));
        if is_reverse {
            text.extend_from_slice(b" Reverse");
        }
        if self.columns.query_length {
            write!(text, "  Len = {}", queries.strand_length(strand)).expect("a vector takes any bytes");
        }
        text.push(b'\n');
    }

    fn push_match(&self, queries: &Sequences, strand: usize, found: &Match, text: &mut Vec<u8>) {
        let (reference, position) = (self.reference, found.reference as usize);
        let record = reference.strand_at(position);
        if let Some(width) = self.name_width {
            text.extend_from_slice(b"  ");
            text.extend_from_slice(reference.name(record));
            text.resize(text.len() + width - reference.name(record).len() + 2, b' ');
        }
        push_number(position - reference.starts[record] + 1, text);
        text.extend_from_slice(b"  ");
        let offset = found.query as usize - queries.starts[strand];
        let counts_backwards = self.columns.forward_positions && self.source_of(strand).1;
        push_number(if counts_backwards { queries.strand_length(strand) - offset } else { offset + 1 }, text);
        text.extend_from_slice(b"  ");
        push_number(found.length as usize, text);
        text.push(b'\n');
        if self.columns.matched_text {
            let codes = &reference.letters[position..][..found.length as usize];
            text.extend(codes.iter().filter_map(|&code| letters::letter(code)));
            text.push(b'\n');
        }
    }
}

/// Appends a positive number as `{:>8}` would, several times as fast.
#[inline(always)]
fn push_number(number: usize, text: &mut Vec<u8>) {
    if number >= 100_000_000 {
        return write!(text, "{number}").expect("a vector takes any bytes");
    }
    // Two lanes of four digits, then four of two, then eight of one, the first digit lowest.
    let fours = ((number / 10_000) | ((number % 10_000) << 32)) as u64;
    let hundreds = ((fours * 10_486) >> 20) & 0x0000_007f_0000_007f;
    let twos = hundreds | (fours - 100 * hundreds) << 16;
    let tens = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    let digits = tens | (twos - 10 * tens) << 8;
    let shown = u64::MAX << (digits.trailing_zeros() & 56);
    let ascii = digits | u64::from_ne_bytes([b' '; 8]) | u64::from_ne_bytes([b'0'; 8]) & shown;
    text.extend_from_slice(&ascii.to_le_bytes());
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_are_right_aligned() {
        let powers = (1..11).flat_map(|power| [10usize.pow(power) - 1, 10usize.pow(power)]);
        for number in (1..20_000).chain((1..100_000_000).step_by(9973)).chain(powers) {
            let mut text = Vec::new();
            super::push_number(number, &mut text);
            assert_eq!(text, format!("{number:>8}").as_bytes());
        }
    }
}
