//! From a protein's shortlist to its hits: which targets are looked at again, and in what order.
//! All of it runs on the CPU.

mod pair;

use std::sync::OnceLock;

use fearless_simd::Level;
pub use pair::unmask;
use rayon::prelude::*;

use super::Job;
use super::further::Seeder;
use super::shortlist::{Entry, Shortlist};
use crate::engine::{Cost, Pass};
use crate::error::Result;
use crate::hit::Hit;
use crate::score::{Adjuster, Census, QueryStatistics};
use pair::Scored;

/// Adjustment raises a score by up to this factor, but for rare pairs that blastp misses too.
const MOST_RAISED: f64 = 1.2;
/// blastp adjusts the alignments whose plain E-value is within this factor of the cut-off.
const BLAST_STRETCH: f64 = 5.0;
/// The fewest targets that are adjusted before the rest of the shortlist is judged again.
const FEWEST_AT_ONCE: usize = 32;
/// Adjustment can reject most of a biased query's shortlist. So many more targets then move up.
const RESERVE: usize = 450;

/// The highest plain E-value of a pair that may come out at `evalue` once it is adjusted.
pub fn widened(statistics: &QueryStatistics, evalue: f64, usual_length: usize) -> f64 {
    let score = f64::from(statistics.cutoff(evalue, usual_length..=usual_length));
    statistics.evalue(score / MOST_RAISED, usual_length).max(2.0 * BLAST_STRETCH * evalue)
}

/// How many targets blastp refines to find the best `hits`.
fn listed_length(hits: usize, is_adjusted: bool) -> usize {
    if is_adjusted { hits.max(500).saturating_mul(2) } else { hits }.saturating_add(50)
}

/// How many targets may be refined: those, and the reserve.
pub fn shortlist_length(hits: usize, is_adjusted: bool) -> usize {
    listed_length(hits, is_adjusted).saturating_add(if is_adjusted { RESERVE } else { 0 })
}

/// The hits of each query. The scoring must have statistics.
pub fn hits(job: &Job, pass: &Pass, lists: &mut [Shortlist]) -> Result<Vec<Vec<Hit>>> {
    pass.engine().count("pairs shortlisted", lists.iter().map(|list| list.entries.len()).sum());
    let share =
        lists.iter().map(|list| list.cost(job)).sum::<Cost>() / (2 * rayon::current_num_threads() as u64);
    let refine = |list: &mut Shortlist| {
        let statistics = list.statistics.expect("the scoring has statistics");
        // Only a query that would outlast the others is spread over the threads.
        let grain = if list.cost(job) > share { 1 } else { list.entries.len() };
        Refiner::new(job, pass.engine().level(), list.query, statistics).hits(pass, list.entries, grain)
    };
    pass.paced(lists, |list| list.cost(job), refine).into_iter().collect()
}

struct Refiner<'a> {
    job: &'a Job<'a>,
    level: Level,
    /// As it is compared, and as it is in the file.
    query: &'a [u8],
    unmasked: &'a [u8],
    statistics: QueryStatistics,
    census: Option<(&'a Adjuster, Census)>,
    seeder: OnceLock<Option<Seeder<'a>>>,
}

impl<'a> Refiner<'a> {
    fn new(job: &'a Job<'a>, level: Level, number: usize, statistics: QueryStatistics) -> Self {
        let (query, unmasked) = (job.queries.sequence(number), job.query_records.sequence(number));
        let census = job.adjuster.as_ref().and_then(|adjuster| Some((adjuster, adjuster.census(query)?)));
        Self { job, level, query, unmasked, statistics, census, seeder: OnceLock::new() }
    }

    /// The best hits, from the best targets by plain score. A thread takes at least `grain` of them.
    fn hits(&self, pass: &Pass, shortlist: &[Entry], grain: usize) -> Result<Vec<Hit>> {
        let options = self.job.options;
        let mut kept: Vec<Scored> = Vec::new();
        let listed = listed_length(options.max_hits, self.job.adjuster.is_some());
        let (listed, reserve) = shortlist.split_at(listed.min(shortlist.len()));
        let rounds = listed.chunks(options.max_hits.max(FEWEST_AT_ONCE)).map(|entries| (entries, false));
        for (round, (entries, is_reserve)) in rounds.chain([(reserve, true)]).enumerate() {
            let to_beat = kept.get(options.max_hits.saturating_sub(1));
            let may_enter =
                |entry: &&Entry| to_beat.is_none_or(|worst| !is_reserve && self.may_beat(entry, worst));
            // A score alone is cheaper, so only likely hits are traced at once.
            let is_likely = |entry: &Entry| round == 0 && entry.evalue <= options.evalue / 20.0;
            let scored = entries
                .par_iter()
                .with_min_len(grain)
                .filter(may_enter)
                .map(|entry| self.score(pass, entry, is_likely(entry)));
            kept.extend(scored.collect::<Result<Vec<_>>>()?.into_iter().flatten());
            loop {
                kept.retain(Scored::has_a_place);
                kept.sort_by(|a, b| a.standing(options).rank(&b.standing(options)));
                let open: Vec<_> =
                    kept.iter_mut().take(options.max_hits).filter(|s| s.hits.is_empty()).collect();
                if open.is_empty() {
                    break;
                }
                open.into_par_iter().with_min_len(grain).for_each(|scored| self.settle(scored, None));
            }
            kept.truncate(options.max_hits);
        }
        Ok(kept.into_iter().flat_map(|scored| scored.hits).collect())
    }

    fn target(&self, number: usize) -> &'a [u8] {
        self.job.targets.database.sequence(number)
    }

    /// Whether adjustment can be expected to raise a `plain` entry that far.
    fn may_beat(&self, plain: &Entry, worst: &Scored) -> bool {
        let (factor, stretch) =
            if self.job.adjuster.is_some() { (MOST_RAISED, BLAST_STRETCH) } else { (1.0, 1.0) };
        let (raised, worst) = (f64::from(plain.score) * factor, worst.standing(self.job.options));
        let length = self.target(plain.target as usize).len();
        let evalue = self.statistics.evalue(raised, length).min(plain.evalue / stretch);
        match self.job.options.ranks_by_score(evalue) {
            true => worst.evalue > 0.0 || raised >= worst.score.into(),
            false => evalue <= worst.evalue,
        }
    }
}
