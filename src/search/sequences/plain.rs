//! From a protein's best targets to their hits, where the scores stay as they are.

use std::cell::LazyCell;
use std::iter::repeat;
use std::ops::RangeInclusive;

use super::shortlist::{Entry, Shortlist};
use super::{Job, refine};
use crate::align::Aligner;
use crate::engine::{Cost, Pass, runs};
use crate::error::Result;
use crate::hit::{Hit, Significance};
use crate::kernel::pairs::{Start, starts};

/// A sweep gains from many targets, so a query's hits are parted only as far as gives all threads work.
const PART_COST: RangeInclusive<Cost> = 500_000..=15_000_000;

/// The hits of each query. The CPU computes every score that it has not yet.
pub fn hits(job: &Job, pass: &Pass, lists: &[Shortlist]) -> Result<Vec<Vec<Hit>>> {
    let total: Cost = lists.iter().map(|list| list.cost(job)).sum();
    let budget =
        (total / (2 * rayon::current_num_threads() as u64)).clamp(*PART_COST.start(), *PART_COST.end());
    let parts = lists.iter().enumerate().flat_map(|(number, list)| {
        let ranges = runs(0..list.entries.len(), repeat(budget), |i| list.part(i..i + 1).cost(job));
        ranges.map(move |range| (number, list.part(range)))
    });
    let mut parts: Vec<_> = parts.collect();
    let found = pass.paced(&mut parts, |(_, part)| part.cost(job), |(_, part)| hits_of(job, pass, part));
    let mut hits: Vec<_> = lists.iter().map(|list| Vec::with_capacity(list.entries.len())).collect();
    for ((number, _), found) in parts.into_iter().zip(found) {
        hits[number].extend(found?);
    }
    pass.engine().count("hits checked", hits.iter().map(Vec::len).sum());
    Ok(hits)
}

fn hits_of(
    job: &Job,
    pass: &Pass,
    &Shortlist { query, statistics, entries }: &Shortlist,
) -> Result<Vec<Hit>> {
    let (options, level, rows) = (job.options, pass.engine().level(), job.queries.sequence(query));
    let target = |entry: &Entry| job.targets.database.sequence(entry.target as usize);
    let starts = if options.alignments || entries.iter().any(|entry| !entry.is_checked) {
        starts(level, &options.scoring, rows, entries.iter().map(|entry| (target(entry), entry.score)))
    } else {
        vec![None; entries.len()]
    };
    let aligner = LazyCell::new(|| Aligner::new(level, &options.scoring, rows));
    let hits = entries.iter().zip(starts).map(|(entry, start)| {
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
