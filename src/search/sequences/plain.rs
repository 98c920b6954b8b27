//! From a protein's best targets to their hits, where the scores stay as they are.

use std::cell::LazyCell;

use rayon::prelude::*;

use super::ranking::Entry;
use super::{Job, refine};
use crate::align::Aligner;
use crate::engine::Pass;
use crate::error::Result;
use crate::hit::{Hit, Significance};
use crate::kernel::pairs::{Start, starts};
use crate::score::QueryStatistics;

/// A thread takes at least so many rows of the query's hits, which repays its aligner's profile.
const FEWEST_ROWS: usize = 8192;

/// The hits of a query. The CPU computes every score that it has not yet.
pub fn hits(
    job: &Job,
    pass: &Pass,
    query: usize,
    statistics: Option<QueryStatistics>,
    kept: &[Entry],
) -> Result<Vec<Hit>> {
    let (options, level, rows) = (job.options, pass.engine().level(), job.queries.sequence(query));
    let target = |entry: &Entry| job.targets.database.sequence(entry.target as usize);
    pass.engine().count("hits checked", kept.len());
    // A sweep gains from many targets, so they are only parted to give all threads work.
    let parts = (2 * rayon::current_num_threads()).div_ceil(job.selected().len());
    let starts = kept.par_chunks(kept.len().div_ceil(parts).max(1)).flat_map_iter(|entries| {
        if !options.alignments && entries.iter().all(|entry| entry.is_checked) {
            return vec![None; entries.len()];
        }
        starts(level, &options.scoring, rows, entries.iter().map(|entry| (target(entry), entry.score)))
    });
    let entries =
        kept.par_iter().zip(starts.collect::<Vec<_>>()).with_min_len(FEWEST_ROWS / rows.len().max(1));
    let aligner = || LazyCell::new(|| Aligner::new(level, &options.scoring, rows));
    let hits = entries.map_init(aligner, |aligner, (entry, start)| {
        let target = target(entry);
        let mut alignment = options.alignments.then(|| match start {
            Some(Start { score, column }) => aligner.align_from(target, column, score),
            None => aligner.realign(target, entry.score),
        });
        if let Some(alignment) = alignment.as_mut().filter(|_| options.mask.is_some()) {
            refine::unmask(&mut alignment.query, job.query_records.sequence(query));
        }
        let score = match (&alignment, start) {
            (Some(alignment), _) => alignment.score,
            (None, Some(start)) => start.score,
            (None, None) if entry.is_checked => entry.score,
            (None, None) => aligner.rescore(target, entry.score),
        };
        pass.confirm(score == entry.score, || {
            format!("a score of {} where the CPU has {score}", entry.score)
        })?;
        let significance = statistics.map(|query| Significance {
            bits: query.statistics.bits(score.into()),
            evalue: query.evalue(score.into(), target.len()),
        });
        Ok(Hit { target: entry.target as usize, score, significance, alignment, adjustment: None })
    });
    hits.collect()
}
