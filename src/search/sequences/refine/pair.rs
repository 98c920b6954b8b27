//! One pair of a shortlist: its own matrix, the best alignment under that, and further alignments.

use std::borrow::Cow;
use std::f64::consts::LN_2;

use super::{BLAST_STRETCH, Refiner};
use crate::align::Aligner;
use crate::engine::Pass;
use crate::error::Result;
use crate::hit::{Alignment, GAP, Hit, Significance, Span};
use crate::score::{Adjustment, SCALE, Scoring, Seg};
use crate::search::sequences::Options;
use crate::search::sequences::further::{Round, Seeder};
use crate::search::sequences::shortlist::Entry;
use crate::seq::alphabet::letter;

/// A target as it is aligned, with the scoring for it.
struct Pair<'a> {
    number: usize,
    target: Cow<'a, [u8]>,
    /// Whether the target has a stretch of low complexity that is not masked.
    is_spared: bool,
    adjusted: Option<(Box<Scoring>, Adjustment)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Seeds {
    All,
    /// Those before the first that grows too little. In blastp, that one may shadow the rest.
    Sure,
}

pub struct Scored<'a> {
    /// With the pair's own score. Until there are hits, that is the optimal one, and may still fall.
    entry: Entry,
    pair: Pair<'a>,
    pub hits: Vec<Hit>,
}

impl Scored<'_> {
    pub fn has_a_place(&self) -> bool {
        self.entry.score > 0
    }

    /// The entry as it is ranked.
    pub fn standing(&self, options: &Options) -> Entry {
        if !options.ranks_by_score(self.entry.evalue) {
            return self.entry;
        }
        Entry { evalue: 0.0, score: self.pair.rounded(self.entry.score), ..self.entry }
    }
}

impl<'a> Refiner<'a> {
    fn evalue(&self, pair: &Pair, score: i32) -> f64 {
        self.statistics.evalue(f64::from(score) / pair.scale(), pair.target.len())
    }

    fn plain(&self, number: usize) -> Pair<'a> {
        Pair { number, target: self.target(number).into(), is_spared: false, adjusted: None }
    }

    /// `None` if either sequence has no standard amino acid left.
    fn adjusted(&self, number: usize, spares: impl FnOnce() -> bool) -> Option<Pair<'a>> {
        let (adjuster, query) = self.census.as_ref()?;
        let masked = Seg::STRICT.mask(self.target(number));
        let is_spared = matches!(masked, Cow::Owned(_)) && spares();
        let target = if is_spared { self.target(number).into() } else { masked };
        let (scoring, adjustment) = adjuster.adjust(self.level, query, &adjuster.census(&target)?);
        Some(Pair { number, target, is_spared, adjusted: Some((Box::new(scoring), adjustment)) })
    }

    fn round<'p>(&'p self, pair: &'p Pair) -> Round<'p> {
        let scoring = pair.adjusted.as_ref().map_or(&self.job.options.scoring, |(scoring, _)| scoring);
        Round {
            level: self.level,
            scoring,
            lambda: self.statistics.statistics.lambda / pair.scale(),
            pair: [self.query, &pair.target],
        }
    }

    fn aligner<'p>(&'p self, pair: &'p Pair) -> Aligner<'p> {
        Aligner::new(self.level, self.round(pair).scoring, self.query)
    }

    /// `None` if the pair turns out to be no hit.
    pub(super) fn score(&self, pass: &Pass, plain: &Entry, settles: bool) -> Result<Option<Scored<'a>>> {
        let number = plain.target as usize;
        let pair = match self.job.adjuster {
            Some(_) => self.adjusted(number, || self.is_near_identical(self.target(number), plain.score)),
            None => Some(self.plain(number)),
        };
        let Some(pair) = pair else { return Ok(None) };
        let (aligner, expected) = (self.aligner(&pair), plain.score.saturating_mul(pair.scale() as i32));
        let alignment =
            (settles && self.job.options.alignments).then(|| aligner.realign(&pair.target, expected));
        let score =
            alignment.as_ref().map_or_else(|| aligner.rescore(&pair.target, expected), |best| best.score);
        drop(aligner);
        pass.confirm(pair.adjusted.is_some() || score == plain.score, || {
            format!("a score of {} where the CPU has {score}", plain.score)
        })?;
        let entry = Entry { score, evalue: self.evalue(&pair, score), ..*plain };
        if score == 0 || entry.evalue > self.job.options.evalue {
            return Ok(None);
        }
        let mut scored = Scored { entry, pair, hits: Vec::new() };
        if alignment.is_some() {
            self.settle(&mut scored, alignment);
        }
        Ok(Some(scored))
    }

    /// Finds the hits of a pair, whose `optimal` alignment may be known already.
    pub(super) fn settle(&self, Scored { entry, pair, hits }: &mut Scored, optimal: Option<Alignment>) {
        let options = self.job.options;
        let traced = || options.alignments.then(|| self.aligner(pair).realign(&pair.target, entry.score));
        let Some(optimal) = optimal.or_else(traced) else {
            return hits.push(self.hit(pair, entry.score, None));
        };
        let is_parted = options.parts_regions && self.round(pair).bridges_a_drop(&optimal);
        // Plain scores often tie, and blastp's choice among equals depends on where it began.
        let is_regrown = is_parted || options.parts_regions && pair.adjusted.is_none();
        let mut parts = if is_regrown {
            self.grown(pair, &self.anchors(pair, None, Seeds::All), None)
        } else {
            Vec::new()
        };
        // Regions that count only together are still reported.
        let is_whole = parts.first().is_none_or(|best| !is_parted && best.score < optimal.score);
        if is_whole {
            parts.clear();
        }
        let best = if is_whole { optimal } else { parts.remove(0) };
        (entry.score, entry.evalue) = (best.score, self.evalue(pair, best.score));
        let mut masked = None;
        if options.max_alignments.is_some_and(|most| most > 1) && (is_whole || pair.is_spared) {
            let anchors = self.anchors(pair, Some(&best), Seeds::All);
            parts = self.grown(pair, &anchors, Some(&best));
            // Only regions that are near-identical themselves are spared the mask.
            if pair.is_spared && !parts.iter().all(is_nearly_exact) {
                masked = self.adjusted(pair.number, || false);
                parts = self.grown(masked.as_ref().unwrap_or(pair), &anchors, Some(&best));
            }
        }
        hits.push(self.hit(pair, best.score, Some(best)));
        hits.extend(
            parts.into_iter().map(|part| self.hit(masked.as_ref().unwrap_or(pair), part.score, Some(part))),
        );
        // With too little cover a target prints nothing, but in blastp it still takes a place on the list.
        // It gets only the place that blastp surely gives it, so that it hides no hit that blastp reports.
        if !hits.iter().any(|hit| options.is_covered(self.query.len(), hit)) {
            let seeded = self.grown(pair, &self.anchors(pair, None, Seeds::Sure), None);
            entry.score = seeded.first().map_or(0, |best| best.score.min(entry.score));
            entry.evalue = self.evalue(pair, entry.score);
        }
    }

    fn anchors(&self, pair: &Pair, best: Option<&Alignment>, seeds: Seeds) -> Vec<[usize; 2]> {
        let (options, plain) = (self.job.options, self.plain(pair.number));
        let evalue = options.evalue * if pair.adjusted.is_some() { BLAST_STRETCH } else { 1.0 };
        let seeder = self.seeder.get_or_init(|| {
            let usual = self.job.usual_length();
            Seeder::new(&options.scoring.matrix, self.query, self.statistics.cutoff(evalue, usual..=usual))
        });
        let mut are_all_strong = true;
        let promising = |score: i32| {
            let is_strong = self.evalue(&plain, score) <= evalue;
            are_all_strong &= is_strong;
            if seeds == Seeds::Sure { are_all_strong } else { is_strong }
        };
        seeder.as_ref().map_or(Vec::new(), |seeder| self.round(&plain).anchors(seeder, best, promising))
    }

    fn grown(&self, pair: &Pair, anchors: &[[usize; 2]], best: Option<&Alignment>) -> Vec<Alignment> {
        let mut alignments = self.round(pair).alignments(anchors, best);
        alignments.retain(|alignment| self.evalue(pair, alignment.score) <= self.job.options.evalue);
        alignments
    }

    /// Such a target is not masked, so that a protein aligns with itself from end to end.
    fn is_near_identical(&self, target: &[u8], score: i32) -> bool {
        let dense = 1.74 * LN_2 / self.statistics.statistics.lambda;
        let shortest = self.query.len().min(50).saturating_sub(1);
        // Nineteen identities in twenty leave many runs of eight, which spares most pairs an alignment.
        let scoring = &self.job.options.scoring;
        let runs = ((score / scoring.matrix.highest()) as usize / 20).max(usize::from(shortest > 40));
        if f64::from(score) < dense * shortest as f64 || !share_runs(self.query, target, runs) {
            return false;
        }
        let alignment = Aligner::new(self.level, scoring, self.query).realign(target, score);
        let length = alignment.query.range.len().min(alignment.target.range.len());
        alignment.target.range.len() >= shortest
            && f64::from(alignment.score) >= dense * length as f64
            && is_nearly_exact(&alignment)
    }

    fn hit(&self, pair: &Pair, score: i32, alignment: Option<Alignment>) -> Hit {
        let (evalue, score) = (self.evalue(pair, score), pair.rounded(score));
        let significance = Some(Significance { bits: self.statistics.statistics.bits(score.into()), evalue });
        let alignment = alignment.map(|mut alignment| {
            unmask(&mut alignment.query, self.unmasked);
            unmask(&mut alignment.target, self.target(pair.number));
            Alignment { score, ..alignment }
        });
        let adjustment = pair.adjusted.as_ref().map(|&(_, adjustment)| adjustment);
        Hit { target: pair.number, score, significance, alignment, adjustment }
    }
}

impl Pair<'_> {
    fn scale(&self) -> f64 {
        if self.adjusted.is_some() { SCALE.into() } else { 1.0 }
    }

    /// A score in the units of the plain matrix.
    fn rounded(&self, score: i32) -> i32 {
        (f64::from(score) / self.scale()).round() as i32
    }
}

fn is_nearly_exact(alignment: &Alignment) -> bool {
    alignment.identities() * 20 > alignment.query.range.len().min(alignment.target.range.len()) * 19
}

/// Whether `target` holds, in `count` places, one of the runs of 8 residues that `query` is cut into.
fn share_runs(query: &[u8], target: &[u8], count: usize) -> bool {
    let run = |codes: &[u8]| u64::from_le_bytes(codes.try_into().expect("runs are 8 long"));
    let mut runs: Vec<_> = query.chunks_exact(8).map(run).collect();
    runs.sort_unstable();
    target.windows(8).filter(|codes| runs.binary_search(&run(codes)).is_ok()).take(count).count() == count
}

/// Puts the letters of `sequence` back where a mask hid them.
pub fn unmask(span: &mut Span, sequence: &[u8]) {
    let letters = span.row.iter_mut().filter(|letter| **letter != GAP);
    letters.zip(&sequence[span.range.clone()]).for_each(|(shown, &code)| *shown = letter(code));
}
