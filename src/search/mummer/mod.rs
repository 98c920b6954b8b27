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
mod pages;
mod sampled;
mod self_test;
mod share;
mod spool;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::path::{Path, PathBuf};

pub use crate::format::mummer::{Columns, Strands};
#[doc(hidden)]
pub use crate::index::suffix_tree::Layout;
pub(crate) use located::{Located, locate};
pub(crate) use self_test::self_test;

use crate::engine::{Cost, Engine, Pass};
use crate::error::{Error, Result};
use crate::format::mummer::Report;
use crate::format::part::Shard;
use crate::index::suffix_tree::{LONGEST_TEXT, Match, Sequences, SuffixTree};
use crate::kernel::tree_walk::{Goal, LETTER_COST, Rules, TreeWalk};
use crate::seq::alphabet::Molecule;
use input::Encoder;
use matches::Expansion;
use pages::Page;
use sampled::SampledWords;
use share::{Digest, Share};
use spool::Spool;

/// The largest minimum length. Pages overlap by that much.
pub const MAX_MIN_LENGTH: usize = 10_000_000;
/// The text in one batch of queries, unless a record is longer.
const BATCH_BYTES: usize = 8 << 20;
/// A GPU with room for less than this is not worth the passes over the queries.
const SHORTEST_PAGE: usize = 4096;
/// The tree of a shorter reference is built in no time, and can use a GPU.
const SHORTEST_SAMPLED: usize = 100_000;

/// Which maximal matches are reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Those that occur once in the reference and once in the query's strand (`-mum`).
    Unique,
    /// Those that occur once in the reference (`-mumreference`).
    #[default]
    UniqueInReference,
    /// All of them (`-maxmatch`).
    All,
}

/// What to look for and what to print.
#[derive(Clone, Debug)]
pub struct Options {
    /// Which matches are reported.
    pub mode: Mode,
    /// The length of the shortest match, from 1 to [`MAX_MIN_LENGTH`].
    pub min_length: usize,
    /// Which strands of the queries are matched.
    pub strands: Strands,
    /// Whether only A, C, G and T match (`-n`). Otherwise every letter matches itself.
    pub bases_only: bool,
    /// What the report shows.
    pub columns: Columns,
    /// The most letters in one suffix tree. Fewer need less memory and more passes over the queries.
    pub page_length: usize,
    #[doc(hidden)]
    pub layout: Layout,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            mode: Mode::default(),
            min_length: 20,
            strands: Strands::default(),
            bases_only: false,
            columns: Columns::default(),
            page_length: LONGEST_TEXT,
            layout: Layout::default(),
        }
    }
}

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
        let Options { mode, min_length, strands, bases_only, columns, page_length: _, layout: _ } =
            self.options;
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
        // Each page is a pass over the queries, and the pages depend on whether a GPU is used.
        engine.prepare(cost * reference.len().div_ceil(LONGEST_TEXT) as u64);
        let search = Search::new(engine, &reference, options);
        engine.expect(cost * search.pages.len() as u64);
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

struct Search<'a> {
    engine: &'a Engine,
    reference: &'a Sequences,
    options: &'a Options,
    pages: Vec<Page>,
    rules: Rules,
    report: Report<'a>,
}

impl<'a> Search<'a> {
    fn new(engine: &'a Engine, reference: &'a Sequences, options: &'a Options) -> Self {
        let wanted = options.page_length.clamp(1, LONGEST_TEXT).min(reference.len());
        let longest = engine.part_size(wanted, |gpu| SuffixTree::longest_text_on(gpu).max(SHORTEST_PAGE));
        let pages = pages::cut(reference, longest, options.min_length);
        engine.count("pages", pages.len());
        let goal = match options.mode {
            Mode::All => Goal::Seeds,
            _ if pages.len() > 1 => Goal::Longest,
            _ => Goal::Unique,
        };
        let rules = Rules::new(goal, options.min_length, options.layout);
        let report = Report::new(reference, options.strands, options.columns);
        Self { engine, reference, options, pages, rules, report }
    }

    fn run(&self, batches: impl Iterator<Item = Result<Sequences>>, out: &mut dyn Write) -> Result<()> {
        self.find(batches, |queries, found| self.engine.timed("printing", || self.print(queries, found, out)))
    }

    /// Takes the queries through each page in turn. With one page they stream. With more, they and
    /// their matches so far wait in temporary files, so that only one tree is in memory.
    fn find(
        &self,
        mut batches: impl Iterator<Item = Result<Sequences>>,
        mut sink: impl FnMut(&Sequences, &mut dyn Iterator<Item = Match>) -> Result<()>,
    ) -> Result<()> {
        if let Some(words) = self.sampled_words() {
            let seeds = |_: &Pass, queries: &Sequences| {
                self.engine.advance(queries.len() as u64 * LETTER_COST * self.pages.len() as u64);
                Ok(self.engine.timed("looking up words", || words.seeds(queries)))
            };
            let expand = |queries, seeds: Vec<_>| sink(&queries, &mut words.matches(&queries, &seeds));
            return self.engine.batches(batches, seeds, expand);
        }
        let mut spooled = None;
        if self.pages.len() > 1 {
            let spool = spooled.insert(Spool::new()?);
            batches.try_for_each(|queries| spool.push_sequences(&queries?))?;
        }
        let mut earlier: Option<Spool> = None;
        std::thread::scope(|threads| {
            let mut sorted = pages::sorted(threads, self.reference, &self.pages);
            while let Some((page, text)) =
                self.engine.timed("sorting suffixes", || sorted.next()).transpose()?
            {
                let build =
                    || SuffixTree::build(text, self.options.min_length, self.options.mode == Mode::All);
                let tree = self.engine.timed("building the tree", build)?;
                self.engine.count("bytes of tree", tree.texture_bytes());
                let batches = batches.by_ref().chain(spooled.iter().flat_map(Spool::sequences));
                let mut later = page.border.map(|_| Spool::new()).transpose()?;
                self.search_page(
                    page,
                    &tree,
                    batches,
                    earlier.as_ref(),
                    |queries, matches| match &mut later {
                        Some(spool) => spool.push(matches.map(|found| [found])),
                        None => sink(queries, matches),
                    },
                )?;
                earlier = later;
            }
            Ok(())
        })
    }

    /// The table that can stand in for the trees, if there is one.
    fn sampled_words(&self) -> Option<SampledWords<'a>> {
        let Options { mode, min_length, page_length, .. } = *self.options;
        let suits = mode == Mode::All
            && (SHORTEST_SAMPLED..=page_length.min(LONGEST_TEXT)).contains(&self.reference.len());
        suits
            .then(|| self.engine.timed("sampling words", || SampledWords::new(self.reference, min_length)))?
    }

    /// Gives each batch to `sink`, with its matches in this page and the `earlier` ones.
    fn search_page(
        &self,
        page: &Page,
        tree: &SuffixTree,
        batches: impl Iterator<Item = Result<Sequences>>,
        earlier: Option<&Spool>,
        mut sink: impl FnMut(&Sequences, &mut dyn Iterator<Item = Match>) -> Result<()>,
    ) -> Result<()> {
        let (reference, mut number) = (self.reference, 0);
        self.engine.batches(
            batches,
            |pass, queries| TreeWalk::new(tree, queries, &self.rules).hits(pass),
            |queries, hits| {
                let earlier = earlier.map(|spool| spool.map(number)).transpose()?.flatten();
                let earlier = earlier.as_deref().map_or(&[][..], bytemuck::cast_slice).iter().copied();
                number += 1;
                let mut found = hits.iter().map(|hit| matches::of_hit(tree, hit));
                match self.rules.goal {
                    Goal::Unique => sink(&queries, &mut found),
                    Goal::Longest => {
                        let found =
                            matches::merge(found, page.crossing_matches(reference, &queries).into_iter());
                        sink(&queries, &mut matches::longest(matches::merge(found, earlier)))
                    }
                    Goal::Seeds => {
                        let found = Expansion { reference, page, tree, queries: &queries }.matches(&hits);
                        sink(&queries, &mut matches::merge(found, earlier))
                    }
                }
            },
        )
    }

    fn print(
        &self,
        queries: &Sequences,
        found: impl Iterator<Item = Match>,
        out: &mut dyn Write,
    ) -> Result<()> {
        let found = found.filter(matches::is_unique);
        let written = match self.options.mode {
            Mode::Unique => self.report.write(
                queries,
                matches::unique_in_query(queries, found.collect()).into_iter(),
                out,
            ),
            _ => self.report.write(queries, found, out),
        };
        written.map_err(Error::Output)
    }
}
