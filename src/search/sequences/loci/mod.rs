//! Searches with nucleotides, where one pair can hold many separate hits: scan, score a window
//! around each candidate, and then take the alignments in each window one by one.

mod hits;
mod windows;

use std::collections::HashMap;
use std::ops::Range;

use rayon::prelude::*;

use super::frames::Frames;
use super::{Comparison, Job};
use crate::engine::Pass;
use crate::error::Result;
use crate::hit::{Hit, Significance};
use crate::kernel::scan::Scan;
use crate::kernel::wavefront::Recurrence;
use crate::kernel::wavefront::slices::TARGET_CUTTING;
use crate::score::{QueryStatistics, Scoring};
use crate::seq::alphabet::{CODES, STOP};
use windows::Window;

/// A round scans whole chunks, so that all pieces of a pair come in it.
const ROUND_CHUNKS: usize = 2;
/// What a round aims at.
const ROUND_CANDIDATES: usize = 1 << 19;

struct Batch<'a> {
    job: &'a Job<'a>,
    pass: &'a Pass<'a>,
    /// Those of the queries, and of the targets.
    frames: (Frames, Frames),
    first_query: usize,
    statistics: Vec<Option<QueryStatistics>>,
    /// The scoring with query and target swapped.
    transposed: Scoring,
    /// The best score of each code against any other, on either side.
    gains: [usize; CODES],
}

/// Whether the bound saves more than its false candidates cost. Each brings a whole piece of its
/// target to be scored. With nucleotides nearly all pieces would.
pub fn suits_bound(job: &Job) -> bool {
    /// The residues that the bound must scan to make up for a window, for each one expected by chance.
    const PER_WINDOW: f64 = 25.0;
    let window = TARGET_CUTTING.range(job.usual_length(), 0).len() as f64;
    match job.options.comparison {
        Comparison::Protein | Comparison::TranslatedQueries => true,
        Comparison::Nucleotide => false,
        Comparison::TranslatedTargets => {
            job.targets.database.residues() as f64 > PER_WINDOW * job.options.evalue * window
        }
    }
}

/// Takes the queries in groups. The first is so small that all of its pairs may be candidates,
/// and later ones grow for as long as few are.
pub fn all_loci<'a>(
    job: &'a Job<'a>,
    pass: &'a Pass<'a>,
    mut records: Range<usize>,
) -> Result<Vec<Vec<Hit>>> {
    let chunks = job.targets.database.chunks().chunks(ROUND_CHUNKS);
    let targets: usize = chunks.map(|round| round.iter().map(|chunk| chunk.len()).sum()).max().unwrap_or(1);
    let mut size = 4 * ROUND_CANDIDATES / (targets * job.frames(0..1).len());
    let mut hits = Vec::new();
    while !records.is_empty() {
        let group = records.start..records.end.min(records.start + size.max(1));
        records.start = group.end;
        let most_candidates = add_loci(job, pass, group.clone(), &mut hits)?;
        size = group.len() * ROUND_CANDIDATES / most_candidates.max(ROUND_CANDIDATES / 8);
    }
    Ok(hits)
}

/// Appends the hits of each record, and returns the most candidates that a round had.
fn add_loci<'a>(
    job: &'a Job<'a>,
    pass: &'a Pass<'a>,
    records: Range<usize>,
    hits: &mut Vec<Vec<Hit>>,
) -> Result<usize> {
    let (queries, matrix) = (job.frames(records.clone()), &job.options.scoring.matrix);
    let gain =
        |a: u8| (1..=STOP).map(|b| matrix.score(a, b).max(matrix.score(b, a))).fold(0, i32::max) as usize;
    let batch = Batch {
        job,
        pass,
        frames: Frames::of(job.options.comparison),
        first_query: queries.start,
        statistics: queries.clone().map(|query| job.query_statistics(query)).collect(),
        transposed: job.options.scoring.transposed(),
        gains: std::array::from_fn(|code| gain(code as u8)),
    };
    let sequences: Vec<_> = queries.map(|query| job.queries.sequence(query)).collect();
    let mut scan = Scan::new(&sequences, &job.targets, &job.options.scoring, job.recurrence);
    scan.set_cutoffs(|query, lengths| {
        batch.statistics[query].map_or(1, |s| s.cutoff(job.options.evalue, lengths))
    });
    if job.recurrence == Recurrence::Bound {
        scan.fit_head_start();
    }
    let (query_frames, target_frames) = batch.frames;
    let mut windows: Vec<Vec<Window>> = records.clone().map(|_| Vec::new()).collect();
    let (mut cursor, mut most_candidates) = (job.targets.cursor(), 0);
    for round in job.targets.database.chunks().chunks(ROUND_CHUNKS) {
        let mut candidates = scan.run(pass, &cursor.take_chunks(round.len()))?;
        most_candidates = most_candidates.max(candidates.len());
        candidates.par_sort_unstable_by_key(|candidate| (candidate.query, candidate.target));
        let pairs = candidates.par_chunk_by(|a, b| (a.query, a.target) == (b.query, b.target));
        for window in batch.scored(pairs.flat_map_iter(|candidates| batch.windows(candidates)).collect())? {
            windows[window.query / query_frames.count() - records.start].push(window);
        }
        // The next round may hold more frames of this round's last target.
        let unfinished = round.last().map(|chunk| (chunk.first() + chunk.len()) / target_frames.count());
        windows.par_iter_mut().for_each(|windows| {
            let places = batch.places(windows);
            let target = |window: &Window| batch.target_record(window);
            windows
                .retain(|window| places.contains_key(&target(window)) || Some(target(window)) == unfinished);
            windows.shrink_to_fit();
        });
    }
    let found = windows.into_par_iter().map(|mut windows| {
        windows.sort_unstable_by_key(|window| (window.query, window.target, window.range.start));
        batch.hits(&windows)
    });
    hits.extend(pass.engine().timed("checking and aligning hits", || found.collect::<Result<Vec<_>>>())?);
    Ok(most_candidates)
}

impl<'a> Batch<'a> {
    fn sequences(&self, query: usize, target: usize) -> (&'a [u8], &'a [u8]) {
        (self.job.queries.sequence(query), self.job.targets.database.sequence(target))
    }

    /// The shorter sequence of a pair, the longer one, and whether that is the query.
    fn by_length(&self, query: usize, target: usize) -> (&'a [u8], &'a [u8], bool) {
        let (query, target) = self.sequences(query, target);
        if query.len() > target.len() { (target, query, true) } else { (query, target, false) }
    }

    fn significance(&self, query: usize, target: usize, score: i32) -> Option<Significance> {
        let statistics = self.statistics[query - self.first_query]?;
        let evalue = statistics.evalue(score.into(), self.job.targets.database.length(target));
        Some(Significance { bits: statistics.statistics.bits(score.into()), evalue })
    }

    fn evalue(&self, query: usize, target: usize, score: i32) -> f64 {
        self.significance(query, target, score).map_or(0.0, |significance| significance.evalue)
    }

    fn target_record(&self, window: &Window) -> usize {
        window.target / self.frames.1.count()
    }

    /// The rank of each of one query record's best targets, from the windows of all its frames.
    fn places(&self, windows: &[Window]) -> HashMap<usize, usize> {
        let better = |a: &Window, b: &Window| {
            a.evalue.total_cmp(&b.evalue).then((b.score, b.target).cmp(&(a.score, a.target)))
        };
        let mut ranked: Vec<_> = windows.iter().collect();
        ranked.sort_by(|a, b| better(a, b));
        let mut places = HashMap::new();
        for window in ranked {
            if places.len() < self.job.options.max_hits {
                let next = places.len();
                places.entry(self.target_record(window)).or_insert(next);
            }
        }
        places
    }
}
