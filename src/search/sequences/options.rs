//! What a search looks for.

use std::ops::Range;

use crate::db::Database;
use crate::error::{Error, Result};
use crate::hit::Hit;
use crate::score::{Composition, Scoring, Seg, Statistics};
use crate::seq::alphabet::Molecule;
use crate::seq::translation::GeneticCode;

/// What is compared with what.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Comparison {
    /// Proteins with proteins, as in blastp.
    #[default]
    Protein,
    /// Both strands of nucleotides with nucleotides, as in blastn.
    Nucleotide,
    /// The six frames of each query with proteins, as in blastx.
    TranslatedQueries,
    /// Proteins with the six frames of each target, as in tblastn.
    TranslatedTargets,
}

impl Comparison {
    /// The comparison for these molecules. One that is not known is taken to be like the other.
    pub fn between(queries: Option<Molecule>, targets: Option<Molecule>) -> Self {
        match (queries.or(targets), targets.or(queries)) {
            (Some(Molecule::Nucleotide), Some(Molecule::Nucleotide)) => Self::Nucleotide,
            (Some(Molecule::Nucleotide), _) => Self::TranslatedQueries,
            (_, Some(Molecule::Nucleotide)) => Self::TranslatedTargets,
            _ => Self::Protein,
        }
    }

    /// The comparison that the sequences' composition calls for.
    pub fn of(queries: &Database, targets: &Database) -> Self {
        Self::between(queries.molecule(), targets.molecule())
    }
}

/// How pairs are ruled out before they are scored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Filter {
    /// By an upper bound on the score, which loses no hit
    #[default]
    Exact,
    /// By shared words, for proteins: faster on a GPU, but it loses some remote relatives
    Words,
    /// Not at all: the same hits, more slowly
    None,
}

/// The settings of a search. The defaults are those of `seqwave search` for proteins.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// What is compared with what.
    pub comparison: Comparison,
    /// How alignments are scored.
    pub scoring: Scoring,
    /// How nucleotides are translated.
    pub genetic_code: GeneticCode,
    /// The highest E-value to report. It has no effect without statistics.
    pub evalue: f64,
    /// The most targets to report for each query.
    pub max_hits: usize,
    /// How pairs are ruled out.
    pub filter: Filter,
    /// How the scores of two proteins are corrected for their compositions.
    pub composition: Composition,
    /// Hides the stretches of low complexity in protein queries.
    pub mask: Option<Seg>,
    /// The most alignments to report for each target. `None` means one for two proteins, and
    /// all for nucleotides.
    pub max_alignments: Option<usize>,
    /// Where the optimal alignment of two proteins bridges a long unrelated stretch, report the
    /// regions that it joins, as blastp does.
    pub parts_regions: bool,
    /// The least percentage of its query that an alignment must span.
    pub query_cover: f64,
    /// Whether hits need their alignments.
    pub alignments: bool,
    /// Report a query's best hit only, and only if the query is that target's best hit too.
    pub reciprocal: bool,
    /// The database's residues for E-values, if not the true number.
    pub database_size: Option<u64>,
    /// The numbers of the queries to search, if not all.
    pub queries: Option<Range<usize>>,
    /// Report, with its plain score, each target that adjustment might make a hit.
    pub(crate) stops_at_shortlist: bool,
    /// Lower E-values rank as 0, so that scores alone order such hits.
    pub(crate) least_evalue: f64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            comparison: Comparison::default(),
            scoring: Scoring::default(),
            genetic_code: GeneticCode::default(),
            evalue: 10.0,
            max_hits: 500,
            filter: Filter::default(),
            composition: Composition::None,
            mask: None,
            max_alignments: None,
            parts_regions: false,
            query_cover: 0.0,
            alignments: true,
            reciprocal: false,
            database_size: None,
            queries: None,
            stops_at_shortlist: false,
            least_evalue: 0.0,
        }
    }
}

impl Options {
    /// Whether hits will have bit scores and E-values. If not, they are ranked by score.
    pub fn has_statistics(&self) -> bool {
        self.statistics().is_some()
    }

    pub(crate) fn statistics(&self) -> Option<Statistics> {
        match self.comparison {
            Comparison::Nucleotide => Statistics::nucleotide(&self.scoring),
            _ => Statistics::protein(&self.scoring),
        }
    }

    /// Whether the best targets by plain score are only a shortlist.
    pub(super) fn refines(&self) -> bool {
        !self.stops_at_shortlist && (self.composition != Composition::None || self.has_regions())
    }

    /// Whether hits with this E-value are ranked by their printed scores alone.
    pub(super) fn ranks_by_score(&self, evalue: f64) -> bool {
        evalue < self.least_evalue
    }

    pub(super) fn ranked_evalue(&self, evalue: f64) -> f64 {
        if self.ranks_by_score(evalue) { 0.0 } else { evalue }
    }

    fn has_regions(&self) -> bool {
        let has_further = self.max_alignments.is_some_and(|most| most > 1);
        self.comparison == Comparison::Protein && (self.parts_regions || has_further)
    }

    /// The options with all that they imply, if they fit together.
    pub(super) fn checked(&self) -> Result<Self> {
        let (is_protein, is_adjusted) =
            (self.comparison == Comparison::Protein, self.composition != Composition::None);
        let problem = if !is_protein && (is_adjusted || self.filter == Filter::Words) {
            "the word filter and composition-based statistics need proteins on both sides"
        } else if self.comparison == Comparison::Nucleotide && self.mask.is_some() {
            "only proteins and translations can be masked"
        } else if self.refines() && !self.has_statistics() {
            "composition-based statistics and further alignments need a scoring that has E-values"
        } else {
            return Ok(Self {
                alignments: self.alignments || self.has_regions() || self.query_cover > 0.0,
                ..self.clone()
            });
        };
        Err(Error::Options(problem.into()))
    }

    /// Whether `hit` covers enough of a query of this length. As in BLAST, the cover is rounded first.
    pub(super) fn is_covered(&self, length: usize, hit: &Hit) -> bool {
        let least = (self.query_cover - 0.5) / 100.0 * length as f64;
        hit.alignment.as_ref().is_none_or(|alignment| alignment.query.range.len() as f64 >= least)
    }

    /// The search for each target's best query.
    pub(super) fn reversed(&self) -> Self {
        let comparison = match self.comparison {
            Comparison::TranslatedQueries => Comparison::TranslatedTargets,
            Comparison::TranslatedTargets => Comparison::TranslatedQueries,
            same => same,
        };
        let scoring = self.scoring.transposed();
        Self {
            comparison,
            scoring,
            max_hits: 1,
            max_alignments: None,
            query_cover: 0.0,
            alignments: false,
            database_size: None,
            queries: None,
            ..self.clone()
        }
    }
}
