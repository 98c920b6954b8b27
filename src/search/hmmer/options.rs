//! What a profile search looks for.

use crate::hmm::{Cutoff, Profile};

/// Which side the results are grouped by. It also sets the size of the search space.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Queries {
    /// Each profile against all sequences, as `hmmsearch`.
    #[default]
    Profiles,
    /// Each sequence against all profiles, as `hmmscan`.
    Sequences,
}

/// What a sequence or a domain must reach.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Threshold {
    /// An E-value of at most this.
    Evalue(f64),
    /// A score of at least this.
    Bits(f64),
}

impl Threshold {
    pub(super) fn is_met(self, bits: f32, evalue: f64) -> bool {
        match self {
            Self::Evalue(most) => evalue <= most,
            Self::Bits(least) => f64::from(bits) >= least,
        }
    }
}

/// The thresholds for whole sequences and for their domains.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Thresholds {
    /// For the sequence's score.
    pub sequence: Threshold,
    /// For a domain's score, or its conditional E-value.
    pub domain: Threshold,
}

/// The settings of a search. The defaults are HMMER's.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// Which side the results are grouped by.
    pub queries: Queries,
    /// What is reported.
    pub report: Thresholds,
    /// What counts as significant.
    pub include: Thresholds,
    /// Takes all four thresholds from each profile instead.
    pub cutoff: Option<Cutoff>,
    /// The greatest P-values that pass the MSV, Viterbi and Forward filters. 1 lets everything pass.
    pub filters: [f64; 3],
    /// Whether the filters allow for biased composition.
    pub bias_filter: bool,
    /// Whether the scores do.
    pub null2: bool,
    /// The number of comparisons for E-values, if not the number of targets.
    pub search_space: Option<f64>,
    /// The same for conditional E-values, if not the number of reported targets.
    pub domain_search_space: Option<f64>,
    /// For sampling alignments.
    pub seed: u32,
}

impl Default for Options {
    fn default() -> Self {
        let both =
            |evalue| Thresholds { sequence: Threshold::Evalue(evalue), domain: Threshold::Evalue(evalue) };
        Self {
            queries: Queries::Profiles,
            report: both(10.0),
            include: both(0.01),
            cutoff: None,
            filters: [0.02, 1e-3, 1e-5],
            bias_filter: true,
            null2: true,
            search_space: None,
            domain_search_space: None,
            seed: 42,
        }
    }
}

impl Options {
    /// The thresholds for reporting and for inclusion.
    pub(super) fn thresholds(&self, profile: &Profile) -> [Thresholds; 2] {
        let Some(bits) = self.cutoff.and_then(|cutoff| profile.header.cutoffs[cutoff as usize]) else {
            return [self.report, self.include];
        };
        let [sequence, domain] = bits.map(|bits| Threshold::Bits(bits.into()));
        [Thresholds { sequence, domain }; 2]
    }
}
