//! From the scan's candidates to the parts of each pair that hold its alignments.

use std::cell::LazyCell;
use std::ops::Range;

use rayon::prelude::*;

use super::Batch;
use crate::error::Result;
use crate::kernel::scan::{Candidate, UNBOUNDED};
use crate::kernel::smith_waterman::{Pair, SmithWaterman};
use crate::kernel::wavefront::WARM_UP;

/// A part of the longer sequence of a pair, against all of the shorter one.
pub struct Window {
    pub query: usize,
    pub target: usize,
    pub range: Range<usize>,
    pub score: i32,
    pub evalue: f64,
}

impl Batch<'_> {
    /// Windows that do not overlap, and hold every alignment that the candidates of one pair may stand for.
    pub fn windows(&self, candidates: &[Candidate]) -> Vec<Window> {
        let (query, target) =
            (self.first_query + candidates[0].query as usize, candidates[0].target as usize);
        let (short, long, query_is_long) = self.by_length(query, target);
        let promising =
            candidates.iter().filter(|c| self.evalue(query, target, c.bound) <= self.job.options.evalue);
        // An alignment covers no more of the long sequence than its gains can pay for in gaps.
        let reach = LazyCell::new(|| {
            let gains: usize = short.iter().map(|&code| self.gains[usize::from(code)]).sum();
            gains
                .checked_div(self.job.options.scoring.gaps.extend as usize)
                .map_or(long.len(), |gap| short.len() + gap)
        });
        let around = |c: &Candidate| {
            let piece = if query_is_long { c.query_range(long.len()) } else { c.target_range(long.len()) };
            // A piece stands for the alignments that end in it after its warm-up. No end of an optimal
            // one scores below 0, so one that entered the piece would add to the head start, and leave no bound.
            if c.bound != UNBOUNDED || piece.start == 0 {
                return piece;
            }
            (piece.start + WARM_UP).saturating_sub(*reach)..piece.end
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
    pub fn scored(&self, mut windows: Vec<Window>) -> Result<Vec<Window>> {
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
}

#[cfg(test)]
mod tests {
    use crate::align::Aligner;
    use crate::db::{Database, FinalStop};
    use crate::engine::{Device, Engine, EngineOptions};
    use crate::kernel::wavefront::slices::TARGET_CUTTING;
    use crate::score::{DatabaseSize, Gaps, Matrix, Scoring};
    use crate::search::sequences::{Comparison, Options, search};

    /// The alignment is longer than a warm-up. Gaps of 9 take nearly all that the words between them
    /// gain, so that no part of it passes the cut-off; with gaps of 3 it outgrows the head start.
    #[test]
    fn an_alignment_is_found_whole_wherever_it_is_cut() {
        let mut random = fastrand::Rng::with_seed(1);
        let words: Vec<String> =
            (0..40).map(|_| (0..12).map(|_| random.choice(['A', 'C', 'G']).unwrap()).collect()).collect();
        let database =
            |text: String| Database::from_text("", format!(">a\n{text}"), FinalStop::Keep).unwrap();
        let queries = database(words.concat());
        let engine = Engine::new(EngineOptions { device: Device::Cpu, ..EngineOptions::default() });
        let scoring = Scoring::new(Matrix::nucleotide(2, -3), Gaps { open: 5, extend: 2 }).unwrap();
        for (gap, before_cut) in (0..900).step_by(100).flat_map(|at| [(9, at), (3, at)]) {
            let spread = words.join(&"N".repeat(gap));
            let before = 9 * TARGET_CUTTING.core + super::WARM_UP - before_cut;
            let targets = database(["N".repeat(before), spread, "N".repeat(50_000)].concat());
            let (query, target) = (queries.sequence(0), targets.sequence(0));
            let best = Aligner::new(engine.level(), &scoring, query).realign(target, 0);
            assert!(best.target.range.len() > super::WARM_UP);
            let options = Options {
                comparison: Comparison::Nucleotide,
                scoring: scoring.clone(),
                ..Options::default()
            };
            let size = DatabaseSize { residues: targets.residues(), records: 1 };
            let statistics = options.statistics().unwrap().for_query(query.len(), size);
            let options = Options { evalue: statistics.evalue(best.score.into(), target.len()), ..options };
            let mut found = Vec::new();
            search(&engine, &queries, &targets, &options, |results| {
                let alignments = results[0].hits.iter().flat_map(|hit| &hit.alignment);
                found.extend(alignments.map(|alignment| (alignment.score, alignment.target.range.clone())));
                Ok(())
            })
            .unwrap();
            assert_eq!(found, [(best.score, best.target.range)]);
        }
    }
}
