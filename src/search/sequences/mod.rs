//! Smith-Waterman search of protein and nucleotide sequences.
//!
//! ```
//! use seqwave::sequences::{Options, search};
//! use seqwave::{Database, Engine, EngineOptions, FinalStop};
//!
//! let engine = Engine::new(EngineOptions::default());
//! let queries = Database::open("examples/data/queries.fa", FinalStop::Drop)?;
//! let targets = Database::open("examples/data/proteins.fa", FinalStop::Drop)?;
//! search(&engine, &queries, &targets, &Options::default(), |results| {
//!     for result in results {
//!         println!("query {} has {} hits", result.query, result.hits.len());
//!     }
//!     Ok(())
//! })?;
//! # Ok::<(), seqwave::Error>(())
//! ```

mod batches;
mod frames;
mod further;
mod loci;
mod options;
mod plain;
mod prefilter;
mod ranking;
mod refine;
mod self_test;
mod shortlist;

use std::ops::Range;
use std::sync::atomic::AtomicUsize;

pub use options::{Comparison, Filter, Options};
pub use prefilter::{prefilter, prefilter_by_likelihood};
pub(crate) use self_test::self_test;

pub use crate::score::{Adjustment, Composition, Seg};

use crate::align;
use crate::db::Database;
use crate::engine::{Engine, Pass};
use crate::error::{Error, Result};
use crate::hit::{Hit, QueryHits};
use crate::kernel::scan::Targets;
use crate::kernel::smith_waterman;
use crate::kernel::wavefront::Recurrence;
use crate::kernel::words;
use crate::score::{Adjuster, DatabaseSize, QueryStatistics, Statistics};
use frames::Frames;

/// Adjusted scores are finer, and must still fit in 32 bits.
const LONGEST_ADJUSTED_QUERY: usize = 1_000_000;

/// Finds exactly the hits that a Smith-Waterman alignment of every query with every target gives.
/// `sink` gets the results of a few queries at a time, all in the order of `queries`.
pub fn search(
    engine: &Engine,
    queries: &Database,
    targets: &Database,
    options: &Options,
    mut sink: impl FnMut(&mut [QueryHits]) -> Result<()>,
) -> Result<()> {
    if !options.reciprocal {
        return search_one_way(engine, queries, targets, options, sink);
    }
    let mut best_queries = Vec::new();
    if queries.residues() > 0 {
        search_one_way(engine, targets, queries, &options.reversed(), |results| {
            best_queries.extend(results.iter().map(|result| result.hits.first().map(|hit| hit.target)));
            Ok(())
        })?;
    }
    search_one_way(engine, queries, targets, &Options { max_hits: 1, ..options.clone() }, |results| {
        for QueryHits { query, hits } in &mut *results {
            hits.truncate(1);
            hits.retain(|hit| best_queries[hit.target] == Some(*query));
        }
        sink(results)
    })
}

fn search_one_way(
    engine: &Engine,
    queries: &Database,
    targets: &Database,
    options: &Options,
    mut sink: impl FnMut(&mut [QueryHits]) -> Result<()>,
) -> Result<()> {
    targets.require_residues()?;
    let options = &options.checked()?;
    let (query_frames, target_frames) = Frames::of(options.comparison);
    let framed_queries = query_frames.database(queries, &options.genetic_code)?;
    let framed_queries = match options.mask {
        Some(seg) => {
            Some(framed_queries.as_ref().unwrap_or(queries).derive(1, |codes, _| seg.mask(codes).into())?)
        }
        None => framed_queries,
    };
    let framed_targets = target_frames.database(targets, &options.genetic_code)?;
    let job = Job {
        options,
        statistics: options.statistics(),
        size: DatabaseSize {
            residues: options.database_size.unwrap_or(targets.residues()) / target_frames.codon() as u64,
            records: targets.len() as u64,
        },
        adjuster: Adjuster::new(&options.scoring, options.composition),
        recurrence: Recurrence::Exact,
        words: None,
        first_round_pairs: ranking::FIRST_ROUND_PAIRS.into(),
        queries: framed_queries.as_ref().unwrap_or(queries),
        targets: Targets::new(framed_targets.as_ref().unwrap_or(targets)),
        query_records: queries,
        target_records: targets,
    }
    .planned(engine)?;
    engine.batches(
        job.batches().map(Ok),
        |pass, queries| job.run(pass, queries.clone()),
        |_, mut results| engine.timed("writing", || sink(&mut results)),
    )
}

/// What the batches of one search share.
struct Job<'a> {
    options: &'a Options,
    statistics: Option<Statistics>,
    size: DatabaseSize,
    adjuster: Option<Adjuster>,
    recurrence: Recurrence,
    /// Takes the place of the scan.
    words: Option<words::Model>,
    /// Learnt from how many candidates earlier batches had.
    first_round_pairs: AtomicUsize,
    /// What is compared: each strand or frame of each record.
    queries: &'a Database,
    targets: Targets<'a>,
    query_records: &'a Database,
    target_records: &'a Database,
}

impl Job<'_> {
    /// Checks the limits, chooses the filter, and tells the engine what is coming.
    fn planned(mut self, engine: &Engine) -> Result<Self> {
        let (scoring, targets) = (&self.options.scoring, self.targets.database);
        let longest_query = self.queries.longest();
        if !align::fits(scoring, longest_query, longest_query) {
            let shorter = longest_query.min(targets.longest());
            if self.options.comparison == Comparison::Protein || !align::fits(scoring, shorter, shorter) {
                return Err(Error::input(
                    self.queries.file(),
                    "the sequences are so long that a score could pass 2^31",
                ));
            }
        }
        if self.adjuster.is_some() && longest_query > LONGEST_ADJUSTED_QUERY {
            let problem = format!(
                "composition-based statistics take queries of up to {LONGEST_ADJUSTED_QUERY} residues"
            );
            return Err(Error::input(self.queries.file(), problem));
        }
        engine.compile_ahead(|gpu| vec![smith_waterman::shader(gpu)]);
        let rows: u64 = self.selected().map(|record| self.rows(record)).sum();
        if self.options.filter == Filter::Words {
            let unsuited =
                || Error::Options("the word filter needs a matrix whose mean score is below 0".into());
            self.words = Some(words::Model::new(&scoring.matrix, targets.len()).ok_or_else(unsuited)?);
            engine.expect(words::cost(rows, targets.residues()));
            return Ok(self);
        }
        if self.options.filter != Filter::None && rows > 0 && loci::suits_bound(&self) {
            self.recurrence = Recurrence::suited_to(scoring, self.queries, targets);
        }
        engine.expect(self.recurrence.cost(rows, targets.residues()));
        Ok(self)
    }

    fn selected(&self) -> Range<usize> {
        self.options.queries.clone().unwrap_or(0..self.query_records.len())
    }

    /// The numbers in `queries` of the frames of some records.
    fn frames(&self, records: Range<usize>) -> Range<usize> {
        let count = Frames::of(self.options.comparison).0.count();
        records.start * count..records.end * count
    }

    fn rows(&self, record: usize) -> u64 {
        self.frames(record..record + 1).map(|frame| self.queries.length(frame) as u64).sum()
    }

    fn batches(&self) -> impl Iterator<Item = Range<usize>> {
        batches::cut(self.selected(), |record| self.rows(record), self.targets.database.residues())
    }

    fn run(&self, pass: &Pass, records: Range<usize>) -> Result<Vec<QueryHits>> {
        let hits = match self.options.comparison {
            Comparison::Protein => ranking::best_hits(self, pass, records.clone())?,
            _ => loci::all_loci(self, pass, records.clone())?,
        };
        Ok(records
            .zip(hits)
            .map(|(query, hits)| QueryHits { query, hits: self.thinned(query, hits) })
            .collect())
    }

    /// Drops the alignments that are too short, or too many for their target.
    fn thinned(&self, query: usize, mut hits: Vec<Hit>) -> Vec<Hit> {
        let (mut target, mut count) = (0, 0);
        hits.retain(|hit| {
            if !self.options.is_covered(self.query_records.length(query), hit) {
                return false;
            }
            (count, target) = (if hit.target == target { count + 1 } else { 1 }, hit.target);
            self.options.max_alignments.is_none_or(|most| count <= most)
        });
        hits
    }

    /// The mean length of a target.
    fn usual_length(&self) -> usize {
        let targets = self.targets.database;
        targets.residues().div_ceil(targets.len() as u64) as usize
    }

    fn query_statistics(&self, query: usize) -> Option<QueryStatistics> {
        self.statistics.map(|statistics| statistics.for_query(self.queries.length(query), self.size))
    }
}
