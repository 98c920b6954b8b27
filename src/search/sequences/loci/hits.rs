//! From scored windows to hits: each separate locus, and its copies.

use std::cmp::Ordering;

use rayon::prelude::*;

use super::{Batch, Window};
use crate::align::Aligner;
use crate::error::Result;
use crate::hit::{Alignment, Hit};
use crate::search::sequences::Comparison;
use crate::search::sequences::frames::turn_query_forward;

/// Besides its best alignment, a pair of frames reports those up to this E-value at most.
const FURTHER_EVALUE: f64 = 10.0;

impl Batch<'_> {
    /// The hits of one query record in its best targets.
    pub fn hits(&self, windows: &[Window]) -> Result<Vec<Hit>> {
        let places = self.places(windows);
        let pairs = windows.par_chunk_by(|a, b| (a.query, a.target) == (b.query, b.target));
        let pairs = pairs.filter(|windows| places.contains_key(&self.target_record(&windows[0])));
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
        let (query_frames, target_frames) = self.frames;
        query_frames.restore(&mut alignment.query, query, self.job.query_records);
        target_frames.restore(&mut alignment.target, target, self.job.target_records);
        if self.job.options.comparison == Comparison::Nucleotide {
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
