//! Profile search with HMMER's results: `hmmsearch` and `hmmscan`.
//!
//! ```
//! use seqwave::hmmer::{Options, Profiles, Search};
//! use seqwave::{Database, Engine, EngineOptions, FinalStop};
//!
//! let profiles = Profiles::open("examples/data/domains.hmm")?;
//! let sequences = Database::open("examples/data/queries.fa", FinalStop::Keep)?;
//! let (engine, options) = (Engine::new(EngineOptions::default()), Options::default());
//! let mut found = Vec::new();
//! Search::new(&profiles, &sequences, &options)?.run(&engine, |results| {
//!     for result in results {
//!         found.extend(result.hits.iter().map(|(target, _)| (result.query.name, target.name)));
//!     }
//!     Ok(())
//! })?;
//! assert!(found.contains(&(b"Thioredoxin", b"P0AA25")));
//! # Ok::<(), seqwave::Error>(())
//! ```

mod options;
mod pipeline;
mod ranking;

use std::iter::repeat;
use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;

pub use options::{Options, Queries, Threshold, Thresholds};

use crate::db::{Database, FinalStop};
use crate::engine::{Engine, Pass, runs};
use crate::error::{Error, Result};
use crate::hmm::testing;
pub use crate::hmm::{
    Alignment, Column, Cutoff, Domain, Estimates, Hit, Passed, Profile, Profiles, QueryResult, Span, Subject,
};
use crate::kernel::profile::{Models, plan7, ssv};
use crate::seq::alphabet::{Molecule, STOP, letter};
use pipeline::{Found, Pipeline};

/// Past this length an `f32` cannot tell a flanking state's chance of going on from 1.
const MAX_RESIDUES: usize = 10_000_000;
/// A batch of profiles has about this many cells, so that a fast GPU spends tens of milliseconds on it.
const BATCH_CELLS: u64 = 300_000_000_000;
/// It has enough states to fill its tiles well, and few enough to bound the memory of its tables.
const BATCH_STATES: std::ops::RangeInclusive<u64> = 6_000..=50_000;
/// The pairs that are expected to pass the first filter at one time.
const PAIRS_AT_ONCE: f64 = 1e6;
/// The sequences whose hits are held until every profile has been tried, when they are the queries.
const QUERIES_AT_ONCE: u64 = 100_000;

/// Profiles and sequences that have been checked to suit each other and the options.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    profiles: &'a Profiles,
    sequences: &'a Database,
    options: &'a Options,
}

/// Reads both files of a search at once, while any GPU that their sizes call for is being opened.
pub(crate) fn open(engine: &Engine, profiles: &Path, sequences: &Path) -> Result<(Profiles, Database)> {
    /// In a text file of protein profiles.
    const BYTES_PER_STATE: u64 = 470;
    let size = |path: &Path| path.metadata().map_or(0, |file| file.len());
    engine.prepare(ssv::cost(size(&Profiles::source(profiles)) / BYTES_PER_STATE, size(sequences)));
    // The later filters would otherwise start to compile only once the first has results.
    engine.compile_ahead(|gpu| [vec![ssv::shader(gpu)], plan7::usual_shaders(gpu)].concat());
    let open = || rayon::join(|| Profiles::open(profiles), || Database::open(sequences, FinalStop::Keep));
    let (profiles, sequences) = engine.timed("reading", open);
    Ok((profiles?, sequences?))
}

impl<'a> Search<'a> {
    /// Fails if there are no targets, the alphabets differ, a profile lacks the chosen cut-off, or a
    /// sequence is too long.
    pub fn new(profiles: &'a Profiles, sequences: &'a Database, options: &'a Options) -> Result<Self> {
        match options.queries {
            Queries::Profiles => sequences.require_residues()?,
            Queries::Sequences if profiles.as_slice().is_empty() => {
                return Err(Error::input(profiles.file(), "the file holds no profiles"));
            }
            Queries::Sequences => {}
        }
        if let Some(cutoff) = options.cutoff
            && let Some(profile) =
                profiles.as_slice().iter().find(|p| p.header.cutoffs[cutoff as usize].is_none())
        {
            let problem = format!("profile {} has no {} line", profile.name().escape_ascii(), cutoff.tag());
            return Err(Error::input(profiles.file(), problem));
        }
        if let Some(record) = (0..sequences.len()).find(|&record| sequences.length(record) > MAX_RESIDUES) {
            let name = sequences.name(record).escape_ascii();
            let problem = format!("record {name} is longer than {MAX_RESIDUES} residues; cut it into pieces");
            return Err(Error::input(sequences.file(), problem));
        }
        let search = Self { profiles, sequences, options };
        search.check_alphabet().map(|()| search)
    }

    fn check_alphabet(&self) -> Result<()> {
        let (Some(alphabet), sequences) = (self.profiles.alphabet(), self.sequences) else { return Ok(()) };
        let refuse = |problem: String| Err(Error::input(sequences.file(), problem));
        let profiles = self.profiles.file();
        match (alphabet.molecule(), sequences.molecule()) {
            (Molecule::Protein, Some(Molecule::Nucleotide)) => refuse(format!(
                "these are nucleotides, but {profiles} has protein profiles; translate them first"
            )),
            (Molecule::Nucleotide, Some(Molecule::Protein)) => refuse(format!(
                "these are proteins, but {profiles} has nucleotide profiles; use protein profiles"
            )),
            (Molecule::Protein, _) => Ok(()),
            (Molecule::Nucleotide, _) => {
                let is_foreign =
                    |&&code: &&u8| code < STOP && alphabet.meanings()[usize::from(code)].is_empty();
                let foreign =
                    |record| Some((record, letter(*sequences.sequence(record).iter().find(is_foreign)?)));
                (0..sequences.len()).into_par_iter().find_map_first(foreign).map_or(
                    Ok(()),
                    |(record, letter)| {
                        let name = sequences.name(record).escape_ascii();
                        refuse(format!("record {name}: '{}' is not a nucleotide", char::from(letter)))
                    },
                )
            }
        }
    }

    /// Gives `sink` the results of a few queries at a time, all in the order of their file.
    pub fn run(&self, engine: &Engine, sink: impl FnMut(&[QueryResult<'a>]) -> Result<()>) -> Result<()> {
        self.run_queries(engine, 0..self.queries(), sink)
    }

    pub(crate) fn queries(&self) -> usize {
        match self.options.queries {
            Queries::Profiles => self.profiles.as_slice().len(),
            Queries::Sequences => self.sequences.len(),
        }
    }

    /// In states or residues.
    pub(crate) fn query_length(&self, query: usize) -> usize {
        match self.options.queries {
            Queries::Profiles => self.profiles.as_slice()[query].states(),
            Queries::Sequences => self.sequences.length(query),
        }
    }

    /// Runs only `queries`. Their numbers and results are those of the whole search.
    pub(crate) fn run_queries(
        &self,
        engine: &Engine,
        queries: Range<usize>,
        mut sink: impl FnMut(&[QueryResult<'a>]) -> Result<()>,
    ) -> Result<()> {
        let length = |queries: &Range<usize>| queries.clone().map(|q| self.query_length(q) as u64).sum();
        if self.options.queries == Queries::Profiles {
            let (all, residues) = (0..self.sequences.len(), self.sequences.residues());
            engine.expect(ssv::cost(length(&queries), residues));
            let search = |pass: &Pass, profiles: &Range<usize>| {
                Ok(self.rank(profiles.clone(), self.compare(pass, profiles, &all)?))
            };
            return engine.batches(self.batches(queries, residues), search, |profiles, results| {
                // Printing alignments reads the profiles once more.
                sink(&results).inspect(|()| Profile::release(&self.profiles.as_slice()[profiles]))
            });
        }
        engine.expect(ssv::cost(self.profiles.states(), length(&queries)));
        for records in runs(queries, repeat(QUERIES_AT_ONCE), |_| 1) {
            let mut found = Found::new(records.clone());
            let search = |pass: &Pass, profiles: &Range<usize>| self.compare(pass, profiles, &records);
            engine.batches(
                self.batches(0..self.profiles.as_slice().len(), length(&records)),
                search,
                |_, more| {
                    found.add(more);
                    Ok(())
                },
            )?;
            sink(&self.rank(records, found))?;
        }
        Ok(())
    }

    /// Cuts `profiles` into batches, each to be compared with `residues` residues.
    fn batches(&self, profiles: Range<usize>, residues: u64) -> impl Iterator<Item = Result<Range<usize>>> {
        let states = (BATCH_CELLS / residues.max(1)).clamp(*BATCH_STATES.start(), *BATCH_STATES.end());
        let all = self.profiles.as_slice();
        // The first batches are smaller, so that the CPU soon has domains to work on.
        let budgets = [states / 4, states / 2].into_iter().chain(repeat(states));
        runs(profiles, budgets, |profile| all[profile].states() as u64).map(Ok)
    }

    fn compare(&self, pass: &Pass, profiles: &Range<usize>, records: &Range<usize>) -> Result<Found<'a>> {
        let models = pass
            .engine()
            .timed("profile tables", || Models::new(&self.profiles.as_slice()[profiles.clone()]));
        let pipeline = Pipeline::new(*self, pass, &models, profiles.start);
        let mut found =
            Found::new(if self.options.queries == Queries::Profiles { profiles } else { records }.clone());
        let share = (2.0 * self.options.filters[0]).clamp(0.01, 1.0);
        let records_at_once = (PAIRS_AT_ONCE / (share * profiles.len() as f64)) as u64;
        for chunk in self.sequences.chunks() {
            let within = |record: usize| record.saturating_sub(chunk.first()).min(chunk.len());
            for part in runs(within(records.start)..within(records.end), repeat(records_at_once), |_| 1) {
                pipeline.run(chunk, part, &mut found)?;
            }
        }
        Ok(found)
    }
}

/// Runs every profile kernel on random profiles, for `seqwave devices --test`.
pub(crate) fn self_test(engine: &Engine) -> Result<()> {
    let random = &mut fastrand::Rng::with_seed(3);
    let profiles = [1, 30, 100, 250, 500, 900].map(|states| testing::profile(random, states));
    let sequences = testing::database(random, &profiles, 3, 100);
    let profiles = Profiles::from_profiles("random", profiles.into());
    // Weak filters send many pairs to the later kernels.
    let options = Options { filters: [0.5, 0.05, 1e-9], ..Options::default() };
    Search::new(&profiles, &sequences, &options)?.run(engine, |_| Ok(()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{Device, EngineOptions, Verify};

    #[test]
    fn the_self_test_runs_every_kernel() {
        if !crate::engine::testing::gpus().is_empty() {
            let engine =
                Engine::new(EngineOptions { device: Device::Gpu, verify: Verify::All, ..Default::default() });
            self_test(&engine).unwrap();
            assert_eq!(engine.kernels_run_on_gpus().unwrap(), ["Forward", "MSV", "SSV", "Viterbi"]);
        }
    }
}
