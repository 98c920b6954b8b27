//! The best hits of protein queries: scan, score the survivors in falling order of bound, trace back.

use std::cmp::Reverse;
use std::ops::{Range, RangeInclusive};
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::shortlist::{Entry, Shortlist};
use super::{Job, plain, refine};
use crate::engine::Pass;
use crate::error::Result;
use crate::hit::Hit;
use crate::kernel::scan::{Candidate, Scan, UNBOUNDED};
use crate::kernel::smith_waterman::{Pair, SmithWaterman};
use crate::kernel::words::{Model, Words};
use crate::score::QueryStatistics;

/// Candidates are scored, and cut-offs raised, once this many wait. Rounds aim at as many.
const WAITING: usize = 1 << 20;
/// The most residues in a round, which bounds the packings that are held at once.
const ROUND_RESIDUES: usize = 2 << 30;
/// The pairs in a search's first round. Memory stays bounded even if all of them are candidates.
pub const FIRST_ROUND_PAIRS: usize = 4 * WAITING;
/// The chunks that the word filter takes at once.
const ROUND_CHUNKS: usize = 8;

/// The search for one query's best targets.
struct Ranking<'a> {
    job: &'a Job<'a>,
    number: usize,
    query: &'a [u8],
    statistics: Option<QueryStatistics>,
    /// The most targets and the highest E-value that matter, by plain score.
    most: usize,
    limit: f64,
    /// The highest E-value that is looked for at present.
    evalue: f64,
    /// With exact scores, best first.
    kept: Vec<Entry>,
    /// With bounds.
    waiting: Vec<Entry>,
}

pub fn best_hits<'a>(job: &'a Job<'a>, pass: &Pass, queries: Range<usize>) -> Result<Vec<Vec<Hit>>> {
    let mut rankings: Vec<_> = queries.map(|query| Ranking::new(job, query)).collect();
    match &job.words {
        Some(model) => rank_by_words(job, pass, model, rankings.iter_mut().collect())?,
        None => rank_by_scans(job, pass, rankings.iter_mut().collect())?,
    }
    let mut lists: Vec<_> = rankings.iter().map(Ranking::shortlist).collect();
    pass.engine().timed("checking and aligning hits", || {
        match job.options.refines() && job.statistics.is_some() {
            true => refine::hits(job, pass, &mut lists),
            false => plain::hits(job, pass, &lists),
        }
    })
}

fn rank_by_words(job: &Job, pass: &Pass, model: &Model, mut rankings: Vec<&mut Ranking>) -> Result<()> {
    let queries: Vec<_> = rankings.iter().map(|ranking| ranking.query).collect();
    let words = pass.engine().timed("making word tables", || Words::new(model, &queries));
    for chunks in job.targets.database.chunks().chunks(ROUND_CHUNKS) {
        for item in words.run(pass, chunks)? {
            let entry = Entry { target: item.record, score: UNBOUNDED, evalue: 0.0, is_checked: false };
            rankings[item.query as usize].waiting.push(entry);
        }
        score_waiting(job, pass, &mut rankings, usize::MAX)?;
    }
    Ok(())
}

fn rank_by_scans<'a>(job: &'a Job<'a>, pass: &Pass, mut open: Vec<&mut Ranking<'a>>) -> Result<()> {
    // Chance alone gives about as many hits as the E-value says, so there is seldom a need to
    // look far above `max_hits`. Queries for which that guess was wrong are searched again.
    let mut guess = 3.0 * open.first().map_or(0, |ranking| ranking.most) as f64 + 30.0;
    while !open.is_empty() {
        let helps = job.statistics.is_some() && guess < job.size.records as f64 / 2.0;
        for ranking in &mut open {
            (ranking.evalue, ranking.kept) =
                (if helps { guess.min(ranking.limit) } else { ranking.limit }, Vec::new());
        }
        rank(job, pass, &mut open)?;
        open.retain(|ranking| ranking.evalue < ranking.limit && ranking.worst_kept().is_none());
        guess *= 16.0;
    }
    Ok(())
}

fn rank<'a>(job: &'a Job<'a>, pass: &Pass, rankings: &mut [&mut Ranking<'a>]) -> Result<()> {
    let queries: Vec<_> = rankings.iter().map(|ranking| ranking.query).collect();
    let mut scan = Scan::new(&queries, &job.targets, &job.options.scoring, job.recurrence);
    let mut pairs = job.first_round_pairs.load(Relaxed);
    let (mut cursor, mut waiting, mut is_first) = (job.targets.cursor(), 0, true);
    while !cursor.is_done() {
        if waiting == 0 {
            scan.set_cutoffs(|query, lengths| rankings[query].cutoff(lengths));
        }
        let parts =
            cursor.take((pairs / queries.len()).saturating_mul(job.usual_length()).min(ROUND_RESIDUES));
        let mut candidates = scan.run(pass, &parts)?;
        let scanned = queries.len() * parts.iter().map(|part| part.len()).sum::<usize>();
        pairs = (scanned * 2 * WAITING / candidates.len().max(WAITING / 8)).max(FIRST_ROUND_PAIRS / 2);
        if std::mem::take(&mut is_first) {
            job.first_round_pairs.store(pairs.min(4 * FIRST_ROUND_PAIRS), Relaxed);
        }
        waiting += candidates.len();
        candidates.par_sort_unstable_by_key(|candidate| candidate.query);
        rankings.par_iter_mut().enumerate().for_each(|(query, ranking)| {
            let start =
                |query: usize| candidates.partition_point(|candidate| (candidate.query as usize) < query);
            ranking.consider(&candidates[start(query)..start(query + 1)]);
        });
        if waiting > WAITING || cursor.is_done() {
            let most = rankings[0].most;
            score_waiting(job, pass, rankings, most.saturating_add(most / 2 + 16))?;
            waiting = 0;
        }
    }
    Ok(())
}

/// Scores the `count` most promising targets of each query first: their scores rule out many of the others.
fn score_waiting(job: &Job, pass: &Pass, rankings: &mut [&mut Ranking], mut count: usize) -> Result<()> {
    loop {
        let chosen: Vec<_> = rankings.par_iter_mut().map(|ranking| ranking.take_promising(count)).collect();
        let pairs = rankings.iter().zip(&chosen).flat_map(|(ranking, targets)| {
            targets.iter().map(|&target| Pair {
                query: ranking.query,
                target: job.targets.database.sequence(target as usize),
            })
        });
        let pairs: Vec<_> = pairs.collect();
        if pairs.is_empty() {
            return Ok(());
        }
        let scores = SmithWaterman::run(pass, &job.options.scoring, &pairs)?;
        let mut rest = &scores[..];
        let scores: Vec<_> = chosen.iter().filter_map(|targets| rest.split_off(..targets.len())).collect();
        rankings.par_iter_mut().zip(chosen).zip(scores).for_each(|((ranking, targets), scores)| {
            let entries = targets.into_iter().zip(scores);
            let entries = entries.map(|(target, scored)| Entry {
                is_checked: scored.is_checked,
                ..ranking.entry(target, scored.score)
            });
            let entries: Vec<_> = entries.filter(|entry| ranking.admits(entry)).collect();
            ranking.keep(entries);
        });
        count = count.saturating_mul(8);
    }
}

impl<'a> Ranking<'a> {
    fn new(job: &'a Job<'a>, number: usize) -> Self {
        let (statistics, query, options) =
            (job.query_statistics(number), job.queries.sequence(number), job.options);
        let most = if options.refines() {
            refine::shortlist_length(options.max_hits, job.adjuster.is_some())
        } else {
            options.max_hits
        };
        let limit = match statistics.filter(|_| job.adjuster.is_some() || options.stops_at_shortlist) {
            Some(statistics) => refine::widened(&statistics, options.evalue, job.usual_length()),
            None => options.evalue,
        };
        Self {
            job,
            number,
            query,
            statistics,
            most,
            limit,
            evalue: limit,
            kept: Vec::new(),
            waiting: Vec::new(),
        }
    }

    fn entry(&self, target: u32, score: i32) -> Entry {
        let length = self.job.targets.database.length(target as usize);
        let evalue = self.statistics.map_or(0.0, |statistics| statistics.evalue(score.into(), length));
        Entry { target, score, evalue: self.job.options.ranked_evalue(evalue), is_checked: false }
    }

    /// The entry to beat, once the list is full.
    fn worst_kept(&self) -> Option<&Entry> {
        self.kept.last().filter(|_| self.kept.len() == self.most)
    }

    fn admits(&self, entry: &Entry) -> bool {
        entry.score > 0
            && entry.evalue <= self.evalue
            && self.worst_kept().is_none_or(|worst| entry.rank(worst).is_lt())
    }

    fn cutoff(&self, lengths: RangeInclusive<usize>) -> i32 {
        match (self.statistics, self.worst_kept()) {
            (Some(statistics), None) => statistics.cutoff(self.evalue, lengths),
            (Some(statistics), Some(worst)) if worst.evalue > 0.0 => statistics.cutoff(worst.evalue, lengths),
            (_, worst) => worst.map_or(1, |worst| worst.score),
        }
    }

    fn consider(&mut self, candidates: &[Candidate]) {
        for candidate in candidates {
            let entry = self.entry(candidate.target, candidate.bound);
            if self.admits(&entry) {
                self.waiting.push(entry);
            }
        }
    }

    /// Up to `count` of the waiting targets with the best bounds, each once.
    fn take_promising(&mut self, count: usize) -> Vec<u32> {
        let mut waiting = std::mem::take(&mut self.waiting);
        waiting.retain(|entry| self.admits(entry));
        // The pieces of a long pair can bring it up more than once.
        waiting.sort_unstable_by_key(|entry| (entry.target, Reverse(entry.score)));
        waiting.dedup_by_key(|entry| entry.target);
        if count < waiting.len() {
            waiting.select_nth_unstable_by(count, Entry::rank);
            self.waiting = waiting.split_off(count);
        }
        waiting.iter().map(|entry| entry.target).collect()
    }

    fn keep(&mut self, entries: Vec<Entry>) {
        self.kept.extend(entries);
        self.kept.sort_by(Entry::rank);
        // The pieces of a long target can lie in different rounds.
        self.kept.dedup_by_key(|entry| entry.target);
        self.kept.truncate(self.most);
    }

    fn shortlist(&self) -> Shortlist<'_> {
        Shortlist { query: self.number, statistics: self.statistics, entries: &self.kept }
    }
}
