//! Some of a database's records, as FASTA.

use std::io::{self, Write};

use rayon::prelude::*;

use crate::db::Database;
use crate::error::{Error, Result};
use crate::seq::alphabet::letter;
use crate::seq::{Block, Blocks, Input};

const LINE_LETTERS: usize = 60;
const BLOCK_BYTES: usize = 2 << 20;
const BLOCKS_AT_ONCE: usize = 8;

fn write_record<'a>(
    out: &mut impl Write,
    title: &[u8],
    lines: impl Iterator<Item = &'a [u8]>,
) -> io::Result<()> {
    out.write_all(&[b">", title, b"\n"].concat())?;
    lines
        .filter(|line| !line.is_empty())
        .try_for_each(|line| out.write_all(line).and_then(|()| out.write_all(b"\n")))
}

/// Writes the `kept` records of a database that has no text of its own.
pub fn write_kept(out: &mut impl Write, database: &Database, kept: &[bool]) -> Result<()> {
    (0..database.len()).filter(|&record| kept[record]).try_for_each(|record| {
        let letters: Vec<_> = database.sequence(record).iter().map(|&code| letter(code)).collect();
        write_record(out, database.title(record), letters.chunks(LINE_LETTERS)).map_err(Error::Output)
    })
}

/// Copies the `kept` records of `input`, with their own case and lines.
pub fn copy_kept(out: &mut impl Write, input: Input, kept: &[bool]) -> Result<()> {
    let changed = Error::input(input.name(), "the file changed while it was read");
    let (mut blocks, mut kept) = (Blocks::new(input, BLOCK_BYTES), kept.iter());
    let mut read = move || blocks.by_ref().take(BLOCKS_AT_ONCE).collect::<Result<Vec<Block>>>();
    let mut present = read()?;
    while !present.is_empty() {
        let split =
            || present.par_iter().map(|block| block.records().collect()).collect::<Result<Vec<Vec<_>>>>();
        let (next, records) = rayon::join(&mut read, split);
        for record in records?.iter().flatten() {
            let Some(&is_kept) = kept.next() else { return Err(changed) };
            if is_kept {
                let lines = record.body.split(|byte| matches!(byte, b'\n' | b'\r'));
                write_record(out, record.title, lines).map_err(Error::Output)?;
            }
        }
        present = next?;
    }
    kept.next().map_or(Ok(()), |_| Err(changed))
}
