//! Some of a database's records, as FASTA.

use std::io::{self, Write};

use rayon::prelude::*;

use crate::db::{Chunk, Database, Stretch, Text};
use crate::error::{Error, Result};
use crate::seq::Blocks;
use crate::seq::alphabet::letter;

const LINE_LETTERS: usize = 60;
const BLOCK_BYTES: usize = 256 << 10;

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

/// Copies the `kept` records of `database` from its `text`, with their own case and lines.
pub fn copy_kept(out: &mut impl Write, database: &Database, text: Text, kept: &[bool]) -> Result<()> {
    let stretches = match text {
        Text::Stream(input) => return copy(out, database, Blocks::new(input, BLOCK_BYTES), kept),
        Text::Stretches(stretches) if stretches.len() == database.chunks().len() => stretches,
        Text::Stretches(_) => return Err(changed(database)),
    };
    let copied = |(stretch, chunk): (&Stretch, &Chunk)| {
        let mut text = Vec::new();
        copy(&mut text, database, stretch.blocks()?, &kept[chunk.first()..][..chunk.len()]).map(|()| text)
    };
    let threads = rayon::current_num_threads();
    stretches.chunks(threads).zip(database.chunks().chunks(threads)).try_for_each(|(stretches, chunks)| {
        let texts: Vec<_> = stretches.par_iter().zip(chunks).map(copied).collect::<Result<_>>()?;
        texts.iter().try_for_each(|text| out.write_all(text)).map_err(Error::Output)
    })
}

fn copy(out: &mut impl Write, database: &Database, blocks: Blocks, kept: &[bool]) -> Result<()> {
    let mut kept = kept.iter();
    for block in blocks {
        for record in block?.records() {
            let record = record?;
            if *kept.next().ok_or_else(|| changed(database))? {
                let lines = record.body.split(|byte| matches!(byte, b'\n' | b'\r'));
                write_record(out, record.title, lines).map_err(Error::Output)?;
            }
        }
    }
    kept.next().map_or(Ok(()), |_| Err(changed(database)))
}

fn changed(database: &Database) -> Error {
    Error::input(database.file(), "the file changed while it was read")
}
