//! Matches between two databases as numbers, for jobs that print no report.

use std::iter::repeat;
use std::ops::Range;

use super::input::Encoder;
use super::{BATCH_BYTES, Mode, Options, Search, Strands, matches};
use crate::db::Database;
use crate::engine::{Engine, runs};
use crate::error::Result;
use crate::kernel::tree_walk::LETTER_COST;
use crate::seq::alphabet::letter;

/// A match. Each side is a record, and the lowest position on its forward strand, from 0.
pub struct Located {
    pub reference: (usize, usize),
    pub query: (usize, usize),
    pub length: usize,
    pub is_reverse: bool,
}

/// Gives `sink` the maximal matches of bases on both strands: all, or those that are unique in
/// the reference. U counts as T.
pub fn locate(
    engine: &Engine,
    [reference, queries]: [&Database; 2],
    min_length: usize,
    unique: bool,
    mut sink: impl FnMut(Located),
) -> Result<()> {
    let encode = |encoder: Encoder, database: &Database, records: Range<usize>| {
        let base = |&code: &u8| if letter(code) == b'U' { b'T' } else { letter(code) };
        let letters: Vec<Vec<_>> = records.map(|i| database.sequence(i).iter().map(base).collect()).collect();
        encoder.encode_records(letters.iter().map(Vec::as_slice))
    };
    let (mode, strands) = (if unique { Mode::UniqueInReference } else { Mode::All }, Strands::Both);
    let options = Options { mode, min_length, strands, bases_only: true, ..Options::default() };
    let cost = 2 * queries.residues() * LETTER_COST;
    engine.prepare(cost);
    let reference = encode(Encoder::for_reference(true), reference, 0..reference.len());
    let search = Search::new(engine, &reference, &options, cost);
    let batches = runs(0..queries.len(), repeat(BATCH_BYTES as u64), |i| queries.length(i) as u64 + 16)
        .map(|records| Ok(encode(Encoder::for_queries(strands, true), queries, records)));
    let mut first_record = 0;
    search.find(batches, |batch, found| {
        for found in found.filter(matches::is_unique) {
            let (r, q, length) = (found.reference as usize, found.query as usize, found.length as usize);
            let (record, strand) = (reference.strand_at(r), batch.strand_at(q));
            let (offset, is_reverse) = (q - batch.starts[strand], strand % 2 == 1);
            let offset = if is_reverse { batch.strand_length(strand) - offset - length } else { offset };
            let query = (first_record + strand / 2, offset);
            sink(Located { reference: (record, r - reference.starts[record]), query, length, is_reverse });
        }
        first_record += batch.records();
        Ok(())
    })
}
