//! Optimal local, global and semi-global alignments of pairs of sequences.
//!
//! ```
//! use seqwave::pairwise::{Mode, Options, align};
//! use seqwave::{Database, Engine, EngineOptions, FinalStop};
//!
//! let engine = Engine::new(EngineOptions::default());
//! let queries = Database::from_text("a", ">a\nHEAGAWGHEE\n", FinalStop::Drop)?;
//! let targets = Database::from_text("b", ">b\nPAWHEAE\n", FinalStop::Drop)?;
//! let mut options = Options::default();
//! options.mode = Mode::Global;
//! align(&engine, &queries, &targets, &options, |results| {
//!     let alignment = results[0].hits[0].alignment.as_ref().unwrap();
//!     assert_eq!((&alignment.query.range, &alignment.target.range), (&(0..10), &(0..7)));
//!     Ok(())
//! })?;
//! # Ok::<(), seqwave::Error>(())
//! ```

use std::ops::Range;

use rayon::prelude::*;

pub use crate::align::Mode;
use crate::db::{Database, FinalStop};
use crate::engine::{Cost, Engine, Pass, runs};
use crate::error::{Error, Result};
use crate::hit::{Alignment, Hit, QueryHits, Significance};
use crate::kernel::pairs::{self, Pair, Task};
use crate::score::{DatabaseSize, Scoring, Statistics};
use crate::seq::alphabet::Molecule;

/// Enough residues to fill a GPU, and few enough to bound the memory of their alignments.
const BATCH_RESIDUES: u64 = 16 << 20;
const BATCH_PAIRS: u64 = 1 << 16;
/// A batch of long pairs ends after this many cells, so that results keep coming.
const BATCH_CELLS: u64 = 1 << 38;

/// The settings of [`align`]. The defaults are those of `seqwave align` for proteins.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// How much of the sequences an alignment covers.
    pub mode: Mode,
    /// What the sequences are, which decides the statistics of local alignments.
    pub molecule: Molecule,
    /// How alignments are scored.
    pub scoring: Scoring,
    /// Align each query with the target of the same number only.
    pub paired: bool,
    /// Whether hits need their alignments.
    pub alignments: bool,
    /// Give all of a query's hits at once. If not, each pair is a result of its own.
    pub by_query: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            mode: Mode::Local,
            molecule: Molecule::Protein,
            scoring: Scoring::default(),
            paired: false,
            alignments: true,
            by_query: false,
        }
    }
}

/// Aligns every query with every target. `sink` gets some results at a time, in the order of the
/// queries and then of the targets. Every pair is a hit, even if its alignment is empty.
pub fn align(
    engine: &Engine,
    queries: &Database,
    targets: &Database,
    options: &Options,
    mut sink: impl FnMut(&[QueryHits]) -> Result<()>,
) -> Result<()> {
    let job = Job::new(queries, targets, options)?;
    engine.expect(job.cost());
    let mut open: Option<QueryHits> = None;
    engine.batches(
        job.batches().map(Ok),
        |pass, pairs| job.run(pass, pairs.clone()),
        |pairs, mut results| {
            if options.by_query {
                results.splice(..0, open.take());
                results.dedup_by(|next, first| {
                    (next.query == first.query).then(|| first.hits.append(&mut next.hits)).is_some()
                });
                open = results.pop_if(|last| last.query == job.records(pairs.end).0);
            }
            engine.timed("writing", || sink(&results))?;
            // Freeing takes as long as writing does.
            results.into_par_iter().for_each(drop);
            Ok(())
        },
    )
}

struct Job<'a> {
    queries: &'a Database,
    targets: &'a Database,
    options: &'a Options,
    task: Task<'a>,
    statistics: Option<Statistics>,
}

impl<'a> Job<'a> {
    fn new(queries: &'a Database, targets: &'a Database, options: &'a Options) -> Result<Self> {
        let Options { mode, scoring, .. } = options;
        if options.paired && queries.len() != targets.len() {
            let (found, other, expected) = (targets.len(), queries.file(), queries.len());
            let problem = format!("{found} records cannot be paired with the {expected} of {other}");
            return Err(Error::input(targets.file(), problem));
        }
        let fits = |query, target| mode.fits(scoring, query, target);
        let pairs_fit = || (0..queries.len()).all(|i| fits(queries.length(i), targets.length(i)));
        if !(fits(queries.longest(), targets.longest()) || options.paired && pairs_fit()) {
            return Err(Error::input(
                queries.file(),
                "the sequences are so long that a score could pass 2^31",
            ));
        }
        let statistics = match (mode, options.molecule) {
            (Mode::Local, Molecule::Protein) => Statistics::protein(scoring),
            (Mode::Local, Molecule::Nucleotide) => Statistics::nucleotide(scoring),
            _ => None,
        };
        let task = Task { scoring, mode: *mode, needs_paths: options.alignments };
        Ok(Self { queries, targets, options, task, statistics })
    }

    fn len(&self) -> usize {
        self.queries.len() * if self.options.paired { 1 } else { self.targets.len() }
    }

    /// The query and the target of a pair.
    fn records(&self, pair: usize) -> (usize, usize) {
        if self.options.paired {
            (pair, pair)
        } else {
            (pair / self.targets.len(), pair % self.targets.len())
        }
    }

    fn pair(&self, pair: usize) -> Pair<'a> {
        let (query, target) = self.records(pair);
        [self.queries.sequence(query), self.targets.sequence(target)]
    }

    /// Summed over evenly spread pairs, where there are too many to look at all.
    fn cost(&self) -> Cost {
        let stride = self.len() >> 16 | 1;
        let sampled = (0..self.len()).step_by(stride).map(|pair| self.task.cost(self.pair(pair)));
        sampled.fold(0, Cost::saturating_add).saturating_mul(stride as u64)
    }

    fn batches(&self) -> impl Iterator<Item = Range<usize>> {
        let weight = |pair: usize| {
            let pair = self.pair(pair);
            let residues = (pair[0].len() + pair[1].len()) as u64;
            residues
                .max(BATCH_RESIDUES / BATCH_PAIRS)
                .max(pairs::cells(pair) / (BATCH_CELLS / BATCH_RESIDUES))
        };
        runs(0..self.len(), std::iter::repeat(BATCH_RESIDUES), weight)
    }

    fn run(&self, pass: &Pass, pairs: Range<usize>) -> Result<Vec<QueryHits>> {
        let alignments =
            self.task.run(pass, &pairs.clone().map(|pair| self.pair(pair)).collect::<Vec<_>>())?;
        Ok(pairs
            .into_par_iter()
            .zip(alignments)
            .map(|(pair, alignment)| self.result(pair, alignment))
            .collect())
    }

    fn result(&self, pair: usize, mut alignment: Alignment) -> QueryHits {
        let ((query, target), score) = (self.records(pair), alignment.score);
        let frame = i8::from(self.options.molecule == Molecule::Nucleotide);
        (alignment.query.frame, alignment.target.frame) = (frame, frame);
        // Each pair is a search of its own, so its E-value does not depend on the other records.
        let (rows, columns) = (self.queries.length(query), self.targets.length(target));
        let significance = self.statistics.filter(|_| score > 0).map(|statistics| {
            let size = DatabaseSize { residues: columns as u64, records: 1 };
            let evalue = statistics.for_query(rows, size).evalue(score.into(), columns);
            Significance { bits: statistics.bits(score.into()), evalue }
        });
        let alignment = self.options.alignments.then_some(alignment);
        QueryHits { query, hits: vec![Hit { target, score, significance, alignment, adjustment: None }] }
    }
}

/// The cost of a job, judged by the bytes in its two files.
pub(crate) fn guess_cost([queries, targets]: [u64; 2], paired: bool) -> Cost {
    const USUAL_LENGTH: u64 = 500;
    pairs::sweep_cost(queries.saturating_mul(if paired { USUAL_LENGTH } else { targets }))
}

/// Aligns a few short pairs and one long pair, with each variant of each shader.
pub(crate) fn self_test(engine: &Engine) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let ancestor: Vec<_> = (0..4200).map(|_| random.uppercase()).collect();
    let mut relatives = || {
        let mut text = String::new();
        for length in [9, 150, 300, ancestor.len()] {
            text += "\n>relative\n";
            text.extend(ancestor[..length].iter().filter_map(|&same| match random.u8(..100) {
                0 => None,
                1..30 => Some(random.uppercase()),
                _ => Some(same),
            }));
        }
        Database::from_text("the self-test", text, FinalStop::Drop)
    };
    let (queries, targets) = (relatives()?, relatives()?);
    [Mode::Local, Mode::SemiGlobal].into_iter().try_for_each(|mode| {
        align(engine, &queries, &targets, &Options { mode, paired: true, ..Options::default() }, |_| Ok(()))
    })
}
