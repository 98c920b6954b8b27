//! Maximal exact matches between a reference and queries, reported as MUMmer's `mummer` does.
//!
//! ```
//! use seqwave::{Engine, EngineOptions, mummer};
//!
//! let folder = tempfile::tempdir()?;
//! let (reference, query) = (folder.path().join("reference.fa"), folder.path().join("query.fa"));
//! std::fs::write(&reference, ">chromosome\nCCGATTACATT\n")?;
//! std::fs::write(&query, ">read\nTGATTACAG\n")?;
//!
//! let engine = Engine::new(EngineOptions::default());
//! let options = mummer::Options { min_length: 5, ..Default::default() };
//! let mut report = Vec::new();
//! mummer::run(&engine, &reference, &[&query], &options, &mut report)?;
//! assert_eq!(report, b"> read\n       3         2         7\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod input;
mod located;
mod matches;
mod options;
mod pages;
mod sampled;
mod search;
mod self_test;
mod share;
mod spool;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::path::{Path, PathBuf};

pub use crate::format::mummer::{Columns, Strands};
pub(crate) use located::{Located, locate};
pub use options::{MAX_MIN_LENGTH, Mode, Options};
pub(crate) use self_test::self_test;

use crate::engine::{Cost, Engine};
use crate::error::{Error, Result};
use crate::format::part::Shard;
use crate::index::suffix_tree::Sequences;
use crate::kernel::tree_walk::LETTER_COST;
use crate::seq::alphabet::Molecule;
use input::Encoder;
use search::Search;
use share::{Digest, Share};

/// The text in one batch of queries, unless a record is longer.
const BATCH_BYTES: usize = 8 << 20;

/// Matches each record of the `queries` files against `reference`, and writes the report. A file
/// is FASTA or FASTQ, plain or compressed, or an index; `-` is standard input.
pub fn run(
    engine: &Engine,
    reference: &Path,
    queries: &[impl AsRef<Path>],
    options: &Options,
    out: &mut dyn Write,
) -> Result<()> {
    Job::open(engine, reference, queries, options, None)?.write(out)
}

/// A search whose reference has been read.
pub(crate) struct Job<'a> {
    engine: &'a Engine,
    options: &'a Options,
    reference: Sequences,
    paths: Vec<PathBuf>,
    share: Option<Share>,
    /// Of one pass over the queries.
    cost: Cost,
}

impl<'a> Job<'a> {
    pub fn open(
        engine: &'a Engine,
        reference: &Path,
        queries: &[impl AsRef<Path>],
        options: &'a Options,
        shard: Option<Shard>,
    ) -> Result<Self> {
        if !(1..=MAX_MIN_LENGTH).contains(&options.min_length) {
            return Err(Error::Options(format!("the minimum length must be from 1 to {MAX_MIN_LENGTH}")));
        }
        let paths: Vec<_> = queries.iter().map(|path| path.as_ref().to_owned()).collect();
        let is_piped = |path: &Path| path == Path::new("-");
        if paths.iter().filter(|path| is_piped(path)).count() + usize::from(is_piped(reference)) > 1 {
            return Err(Error::Options("standard input can be read only once".into()));
        }
        // A missing file should not wait for the tree.
        let size =
            |path: &Path| path.metadata().map(|file| file.len()).map_err(|e| Error::io(path.display(), e));
        let bytes =
            paths.iter().filter(|path| !is_piped(path)).map(|path| size(path)).sum::<Result<u64>>()?;
        let bytes = bytes / shard.map_or(1, |shard| shard.count.into());
        let cost = bytes * LETTER_COST * if options.strands == Strands::Both { 2 } else { 1 };
        engine.prepare(cost);

        let encoder = Encoder::for_queries(options.strands, options.bases_only);
        let share = shard.map(|shard| Share::measure(&paths, encoder, BATCH_BYTES, shard)).transpose()?;
        let paths = share.as_ref().map_or(paths, |share| share.paths.clone());
        let reference = engine.timed("reading the reference", || {
            input::read_reference(reference, options.bases_only, BATCH_BYTES)
        })?;
        Ok(Self { engine, options, reference, paths, share, cost })
    }

    /// All that decides the report. It is the same for each shard of a search.
    pub fn description(&self) -> String {
        let Options { mode, min_length, strands, bases_only, columns, page_length: _ } = self.options;
        let reference = Digest::default().add(&self.reference).value();
        let queries = self.share.as_ref().map(|share| share.digest);
        format!("mummer {mode:?} {min_length} {strands:?} {bases_only} {columns:?} {reference} {queries:?}")
    }

    pub fn write(self, out: &mut dyn Write) -> Result<()> {
        let Self { engine, options, reference, paths, share, cost } = self;
        let batches =
            input::batches(paths, Encoder::for_queries(options.strands, options.bases_only), BATCH_BYTES);
        let (molecule, mut last_file) = (input::molecule(&reference), None);
        let batches = batches.map(|batch| {
            let (file, queries) = batch?;
            if last_file.replace(file.clone()).as_ref() != Some(&file) {
                require_same_molecule(&file, input::molecule(&queries), molecule)?;
            }
            Ok(queries)
        });
        let search = Search::new(engine, &reference, options, cost);
        match share {
            Some(share) => search.run(share.select(batches), out),
            None => search.run(batches, out),
        }
    }
}

fn require_same_molecule(file: &str, queries: Option<Molecule>, reference: Option<Molecule>) -> Result<()> {
    let (ours, theirs) = match queries.zip(reference) {
        Some((Molecule::Protein, Molecule::Nucleotide)) => ("protein", "DNA"),
        Some((Molecule::Nucleotide, Molecule::Protein)) => ("DNA", "protein"),
        _ => return Ok(()),
    };
    let problem =
        format!("the queries are {ours} but the reference is {theirs}; `seqwave search` can translate");
    Err(Error::input(file, problem))
}
