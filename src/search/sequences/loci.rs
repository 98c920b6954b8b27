//! Searches with nucleotides, where one pair can hold many separate hits: scan, score a window
//! around each candidate, and then take the alignments in each window one by one.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::ops::Range;

use rayon::prelude::*;

use super::frames::{Frames, turn_query_forward};
use super::{Comparison, Job};
use crate::align::Aligner;
use crate::engine::Pass;
use crate::error::Result;
use crate::hit::{Alignment, Hit, Significance};
use crate::kernel::scan::{Candidate, Scan, UNBOUNDED};
use crate::kernel::smith_waterman::{Pair, SmithWaterman};
use crate::kernel::wavefront::{Recurrence, WARM_UP};
use crate::score::{QueryStatistics, Scoring};
use crate::seq::alphabet::{CODES, STOP};

/// Besides its best alignment, a pair of frames reports those up to this E-value at most.
const FURTHER_EVALUE: f64 = 10.0;

/// A round scans whole chunks, so that all pieces of a pair come in it.
const ROUND_CHUNKS: usize = 2;
/// What a round aims at.
const ROUND_CANDIDATES: usize = 1 << 19;

/// A part of the longer sequence of a pair, against all of the shorter one.
struct Window {
    query: usize,
    target: usize,
    range: Range<usize>,
    score: i32,
    evalue: f64,
}

struct Batch<'a> {
    job: &'a Job<'a>,
    pass: &'a Pass<'a>,
    first_query: usize,
    statistics: Vec<Option<QueryStatistics>>,
    /// The scoring with query and target swapped.
    transposed: Scoring,
    /// The best score of each code against any other, on either side.
    gains: [usize; CODES],
}

/// Whether the bound saves more than its false candidates cost. In long targets each brings a
/// window of several times the query's length. With nucleotides nearly all pieces would.
pub fn suits_bound(job: &Job) -> bool {
    /// The residues that the bound must scan to make up for a window, for each one expected by chance.
    const PER_WINDOW: f64 = 25.0;
    let lengths = (0..job.queries.len()).map(|query| job.queries.length(query) as f64);
    let usual_query = lengths.map(|length| length * length).sum::<f64>() / job.queries.residues() as f64;
    let window = (job.usual_length() as f64).min(4096.0 + 6.0 * usual_query);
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
    let (query_frames, target_frames) = Frames::of(job.options.comparison);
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
            let target = |window: &Window| window.target / target_frames.count();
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

    /// Windows that do not overlap, and hold every alignment that the candidates of one pair may stand for.
    fn windows(&self, candidates: &[Candidate]) -> Vec<Window> {
        let (query, target) =
            (self.first_query + candidates[0].query as usize, candidates[0].target as usize);
        let (short, long, query_is_long) = self.by_length(query, target);
        let promising =
            candidates.iter().filter(|c| self.evalue(query, target, c.bound) <= self.job.options.evalue);
        // An alignment covers no more of the long sequence than its gains can pay for in gaps.
        let reach = std::cell::LazyCell::new(|| {
            let gains: usize = short.iter().map(|&code| self.gains[usize::from(code)]).sum();
            gains
                .checked_div(self.job.options.scoring.gaps.extend as usize)
                .map_or(long.len(), |gap| short.len() + gap)
        });
        let around = |c: &Candidate| {
            let piece = if query_is_long { c.query_range(long.len()) } else { c.target_range(long.len()) };
            if piece.len() == long.len() {
                return piece;
            }
            // A piece stands for alignments that touch it after its warm-up. With a bound, they end there.
            let after = if c.bound == UNBOUNDED { *reach } else { 0 };
            let counted = piece.start + if piece.start > 0 { WARM_UP } else { 0 };
            counted.saturating_sub(*reach)..long.len().min(piece.end + after)
        };
        let mut ranges: Vec<_> = promising.map(around).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        let mut windows: Vec<Window> = Vec::new();
        for range in ranges {
            match windows.last_mut() {
                Some(last) if range.start <= last.range.end => last.range.end = last.range.end.max(range.end),
                _ => windows.push(Window { query, target, range, score: 0, evalue: 0.0 }),
            }
        }
        windows
    }

    /// The windows whose best alignment is good enough, with its score.
    fn scored(&self, mut windows: Vec<Window>) -> Result<Vec<Window>> {
        let pair = |window: &Window| match (self.sequences(window.query, window.target), window.range.clone())
        {
            ((query, target), range) if query.len() > target.len() => Pair { query: &query[range], target },
            ((query, target), range) => Pair { query, target: &target[range] },
        };
        let pairs: Vec<_> = windows.iter().map(pair).collect();
        let scores = SmithWaterman::run(self.pass, &self.job.options.scoring, &pairs)?;
        windows.par_iter_mut().zip(scores).for_each(|(window, scored)| {
            (window.score, window.evalue) =
                (scored.score, self.evalue(window.query, window.target, scored.score));
        });
        windows.retain(|window| window.score > 0 && window.evalue <= self.job.options.evalue);
        Ok(windows)
    }

    /// The rank of each of one query record's best targets, from the windows of all its frames.
    fn places(&self, windows: &[Window]) -> HashMap<usize, usize> {
        let target_frames = Frames::of(self.job.options.comparison).1.count();
        let better = |a: &Window, b: &Window| {
            a.evalue.total_cmp(&b.evalue).then((b.score, b.target).cmp(&(a.score, a.target)))
        };
        let mut ranked: Vec<_> = windows.iter().collect();
        ranked.sort_by(|a, b| better(a, b));
        let mut places = HashMap::new();
        for window in ranked {
            if places.len() < self.job.options.max_hits {
                let next = places.len();
                places.entry(window.target / target_frames).or_insert(next);
            }
        }
        places
    }

    /// The hits of one query record in its best targets.
    fn hits(&self, windows: &[Window]) -> Result<Vec<Hit>> {
        let (places, target_frames) =
            (self.places(windows), Frames::of(self.job.options.comparison).1.count());
        let pairs = windows.par_chunk_by(|a, b| (a.query, a.target) == (b.query, b.target));
        let pairs = pairs.filter(|windows| places.contains_key(&(windows[0].target / target_frames)));
        let hits: Result<Vec<_>> = pairs.map(|windows| self.pair_hits(windows)).collect();
        let mut hits: Vec<_> = hits?.into_iter().flatten().collect();
        // The sort is stable, and the hits come in the order of frames and positions.
        hits.sort_by(|a, b| places[&a.target].cmp(&places[&b.target]).then(by_significance(a, b)));
        self.pass.engine().count("hits checked", hits.len());
        Ok(hits)
    }

    /// The hits in the windows of one pair of frames.
    fn pair_hits(&self, windows: &[Window]) -> Result<Vec<Hit>> {
        let Window { query, target, .. } = windows[0];
        let (short, long, query_is_long) = self.by_length(query, target);
        let scorings = [&self.job.options.scoring, &self.transposed];
        let [scoring, swapped] = [query_is_long, !query_is_long].map(|which| scorings[usize::from(which)]);
        let length = self.job.targets.database.length(target);
        let further = self.job.options.evalue.min(FURTHER_EVALUE);
        let cutoff = self.statistics[query - self.first_query]
            .map_or(i32::MAX, |s| s.cutoff(further, length..=length));
        let best = windows.iter().rev().max_by_key(|window| window.score);
        let is_best = |window: &Window| best.is_some_and(|best| std::ptr::eq(best, window));
        let aligner = || Aligner::new(self.pass.engine().level(), scoring, short);
        let wanted = windows.par_iter().filter(|window| window.score >= cutoff || is_best(window));
        let loci = wanted.map_init(aligner, |aligner, window| {
            let loci = aligner.loci(long, window.range.clone(), cutoff, window.score);
            let score = loci.iter().map(|locus| locus.score).max().unwrap_or(0);
            let mismatch = || format!("a score of {} where the CPU has {score}", window.score);
            self.pass.confirm(score == window.score, mismatch).map(|()| loci)
        });
        let mut loci: Vec<_> = loci.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        // The shorter sequence may hold more copies of a locus, beside the one that is aligned.
        let copies = loci.par_iter().filter(|locus| locus.score >= cutoff).flat_map_iter(|locus| {
            let (taken, region) = (locus.query.range.clone(), locus.target.range.clone());
            let aligner = Aligner::new(self.pass.engine().level(), swapped, &long[region.clone()]);
            let flanks = [0..taken.start, taken.end..short.len()].into_iter();
            let flanks = flanks.map(|flank| (aligner.score(&short[flank.clone()]), flank));
            let mut copies: Vec<_> = flanks
                .filter(|&(score, _)| score >= cutoff)
                .flat_map(|(score, flank)| aligner.loci(short, flank, cutoff, score))
                .map(Alignment::transposed)
                .collect();
            for range in copies.iter_mut().map(|copy| &mut copy.target.range) {
                *range = region.start + range.start..region.start + range.end;
            }
            copies
        });
        loci.extend(copies.collect::<Vec<_>>());
        Ok(loci
            .into_iter()
            .map(|locus| self.hit(query, target, if query_is_long { locus.transposed() } else { locus }))
            .collect())
    }

    fn hit(&self, query: usize, target: usize, mut alignment: Alignment) -> Hit {
        let comparison = self.job.options.comparison;
        let (query_frames, target_frames) = Frames::of(comparison);
        query_frames.restore(&mut alignment.query, query, self.job.query_records);
        target_frames.restore(&mut alignment.target, target, self.job.target_records);
        if comparison == Comparison::Nucleotide {
            turn_query_forward(&mut alignment);
        }
        let (score, significance) = (alignment.score, self.significance(query, target, alignment.score));
        Hit {
            target: target / target_frames.count(),
            score,
            significance,
            alignment: Some(alignment),
            adjustment: None,
        }
    }
}

fn by_significance(a: &Hit, b: &Hit) -> Ordering {
    let evalue = |hit: &Hit| hit.significance.map_or(0.0, |significance| significance.evalue);
    evalue(a).total_cmp(&evalue(b)).then(b.score.cmp(&a.score))
}
