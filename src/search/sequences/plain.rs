//! From a protein's best targets to their hits, where the scores stay as they are.

use std::cell::LazyCell;

use rayon::prelude::*;

use super::ranking::Entry;
use super::{Job, refine};
use crate::align::Aligner;
use crate::engine::Pass;
use crate::error::Result;
use crate::hit::{Hit, Significance};
use crate::score::QueryStatistics;

/// The hits of a query. The CPU computes every score that it has not yet.
pub fn hits(
    job: &Job,
    pass: &Pass,
    query: usize,
    statistics: Option<QueryStatistics>,
    kept: &[Entry],
) -> Result<Vec<Hit>> {
    let options = job.options;
    let aligner = || {
        LazyCell::new(|| Aligner::new(pass.engine().level(), &options.scoring, job.queries.sequence(query)))
    };
    pass.engine().count("hits checked", kept.len());
    let hits = kept.par_iter().map_init(aligner, |aligner, entry| {
        let target = job.targets.database.sequence(entry.target as usize);
        let mut alignment = options.alignments.then(|| aligner.realign(target, entry.score));
        if let Some(alignment) = alignment.as_mut().filter(|_| options.mask.is_some()) {
            refine::unmask(&mut alignment.query, job.query_records.sequence(query));
        }
        let score = match &alignment {
            Some(alignment) => alignment.score,
            None if entry.is_checked => entry.score,
            None => aligner.rescore(target, entry.score),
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
