//! What a search looks for.

use std::ops::Range;

use crate::db::Database;
use crate::score::{Scoring, Statistics};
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
    /// Whether hits need their alignments.
    pub alignments: bool,
    /// Report a query's best hit only, and only if the query is that target's best hit too.
    pub reciprocal: bool,
    /// The database's residues for E-values, if not the true number.
    pub database_size: Option<u64>,
    /// The numbers of the queries to search, if not all.
    pub queries: Option<Range<usize>>,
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
            alignments: true,
            reciprocal: false,
            database_size: None,
            queries: None,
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
            alignments: false,
            database_size: None,
            queries: None,
            ..self.clone()
        }
    }
}
