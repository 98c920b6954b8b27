//! From proteins' best targets to their hits, where the scores stay as they are.

use std::cell::LazyCell;

use rayon::prelude::*;

use super::ranking::Entry;
use super::{Job, refine};
use crate::align::Aligner;
use crate::engine::Pass;
use crate::error::Result;
use crate::hit::{Alignment, Hit, Significance};
use crate::kernel::pairs;

/// A query's number, and its best targets.
pub type List<'a> = (usize, &'a [Entry]);

/// The hits of each list. The CPU confirms every score: by that of its path, or by computing it.
pub fn hits(job: &Job, pass: &Pass, lists: &[List]) -> Result<Vec<Vec<Hit>>> {
    pass.engine().count("hits checked", lists.iter().map(|(_, kept)| kept.len()).sum());
    if job.options.alignments {
        return aligned(job, pass, lists);
    }
    lists.par_iter().with_max_len(1).map(|&list| scored(job, pass, list)).collect()
}

fn aligned(job: &Job, pass: &Pass, lists: &[List]) -> Result<Vec<Vec<Hit>>> {
    let entries = lists.iter().flat_map(|&(query, kept)| kept.iter().map(move |entry| (query, entry)));
    let (pairs, scores): (Vec<_>, Vec<_>) = entries
        .map(|(query, entry)| ([job.queries.sequence(query), target(job, entry)], entry.score))
        .unzip();
    let mut alignments = pairs::realign(pass, &job.options.scoring, &pairs, &scores)?.into_iter();
    let hits = lists.iter().map(|&(query, kept)| {
        let hits = kept.iter().zip(&mut alignments).map(|(entry, mut alignment)| {
            if job.options.mask.is_some() {
                refine::unmask(&mut alignment.query, job.query_records.sequence(query));
            }
            hit(job, pass, entry, alignment.score, Some(alignment))
        });
        hits.collect()
    });
    hits.collect()
}

fn scored(job: &Job, pass: &Pass, (query, kept): List) -> Result<Vec<Hit>> {
    let (level, query) = (pass.engine().level(), job.queries.sequence(query));
    let aligner = || LazyCell::new(|| Aligner::new(level, &job.options.scoring, query));
    let hits = kept.par_iter().map_init(aligner, |aligner, entry| {
        let score =
            if entry.is_checked { entry.score } else { aligner.rescore(target(job, entry), entry.score) };
        hit(job, pass, entry, score, None)
    });
    hits.collect()
}

fn target<'a>(job: &Job<'a>, entry: &Entry) -> &'a [u8] {
    job.targets.database.sequence(entry.target as usize)
}

/// Fails unless the CPU's `score` is the entry's.
fn hit(job: &Job, pass: &Pass, entry: &Entry, score: i32, alignment: Option<Alignment>) -> Result<Hit> {
    pass.confirm(score == entry.score, || format!("a score of {} where the CPU has {score}", entry.score))?;
    let significance = job
        .statistics
        .map(|statistics| Significance { bits: statistics.bits(score.into()), evalue: entry.evalue });
    Ok(Hit { target: entry.target as usize, score, significance, alignment, adjustment: None })
}
