//! What a profile search finds.

use super::Profile;
use crate::seq::name_of;

/// Positions numbered from 1, both ends included, as reports print them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The first position.
    pub from: usize,
    /// The last position.
    pub to: usize,
}

impl Span {
    pub(crate) fn len(self) -> usize {
        self.to + 1 - self.from
    }

    /// The same positions, numbered from 0.
    pub(crate) fn range(self) -> std::ops::Range<usize> {
        self.from - 1..self.to
    }

    pub(crate) fn shifted(self, by: usize) -> Self {
        Self { from: self.from + by, to: self.to + by }
    }

    /// The positions in common, or less than 0 by the distance between the spans.
    pub(crate) fn overlap(self, other: Self) -> isize {
        self.to.min(other.to) as isize + 1 - self.from.max(other.from) as isize
    }
}

/// A column of an alignment. A residue comes with its posterior probability in tenths, 0 to 10.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    /// A residue in a match state.
    Match(u8),
    /// A residue between two match states.
    Insert(u8),
    /// A match state that is skipped.
    Delete,
}

impl Column {
    pub(crate) fn tenths(probability: f32) -> u8 {
        (((f64::from(probability) + 0.05) * 10.0) as u8).min(10)
    }
}

/// The alignment that is expected to place the most residues correctly.
#[derive(Clone, Debug, PartialEq)]
pub struct Alignment {
    /// The part of the profile.
    pub states: Span,
    /// The part of the sequence.
    pub residues: Span,
    /// The columns, from the first match to the last.
    pub columns: Vec<Column>,
    /// The expected number of the envelope's residues that are placed correctly.
    pub correct: f32,
}

/// One occurrence of a profile in a sequence.
#[derive(Clone, Debug, PartialEq)]
pub struct Domain {
    /// The residues that hold nearly all of the domain's probability.
    pub envelope: Span,
    /// Its alignment.
    pub alignment: Alignment,
    /// The score in bits, after `bias` is taken off.
    pub bits: f32,
    /// The correction for biased composition, in bits.
    pub bias: f64,
    /// The probability that a random sequence scores as well.
    pub p_value: f64,
    /// Whether it meets the reporting threshold.
    pub reported: bool,
    /// Whether it meets the inclusion threshold.
    pub included: bool,
    /// Orders domains whose P-values are too small for an `f64`.
    pub(crate) ln_p: f64,
}

impl Domain {
    /// The mean posterior probability of the envelope's residues, as the alignment places them.
    pub fn accuracy(&self) -> f64 {
        f64::from(self.alignment.correct) / self.envelope.len() as f64
    }
}

/// How the domains of a sequence were found.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimates {
    /// The expected number of domains.
    pub expected: f32,
    /// The stretches that are likely to hold a domain.
    pub regions: usize,
    /// The regions that had to be split by sampling.
    pub clustered: usize,
    /// The envelopes that overlap the one before.
    pub overlaps: usize,
    /// The envelopes in all.
    pub envelopes: usize,
}

/// A profile and a sequence that match.
#[derive(Clone, Debug, PartialEq)]
pub struct Hit<'a> {
    /// The profile.
    pub profile: &'a Profile,
    /// The sequence's number in its file, from 0.
    pub record: usize,
    /// The score of the whole sequence in bits, after `bias` is taken off.
    pub bits: f32,
    /// The correction for biased composition, in bits.
    pub bias: f32,
    /// The probability that a random sequence scores as well.
    pub p_value: f64,
    /// How the domains were found.
    pub estimates: Estimates,
    /// The domains in the order of the sequence, with those that are not reported. Never empty.
    pub domains: Vec<Domain>,
    /// Whether it meets the inclusion threshold.
    pub included: bool,
    pub(crate) ln_p: f64,
    pub(crate) title: &'a [u8],
    pub(crate) sequence: &'a [u8],
}

impl Hit<'_> {
    /// The domains that meet the reporting threshold.
    pub fn reported_domains(&self) -> impl Iterator<Item = &Domain> + Clone {
        self.domains.iter().filter(|domain| domain.reported)
    }

    /// The first of the domains with the highest score.
    pub fn best_domain(&self) -> &Domain {
        self.domains
            .iter()
            .reduce(|best, d| if d.bits > best.bits { d } else { best })
            .expect("a hit has a domain")
    }
}

/// A profile or a sequence, as reports name it. What it lacks is empty.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Subject<'a> {
    /// Its name.
    pub name: &'a [u8],
    /// A profile's ACC line.
    pub accession: &'a [u8],
    /// A profile's DESC line, or the rest of a sequence's header.
    pub description: &'a [u8],
    /// Its states or residues.
    pub length: usize,
}

impl<'a> Subject<'a> {
    pub(crate) fn profile(profile: &'a Profile) -> Self {
        let super::Header { name, accession, description, .. } = &profile.header;
        Self { name, accession, description, length: profile.states() }
    }

    pub(crate) fn sequence(title: &'a [u8], length: usize) -> Self {
        let name = name_of(title);
        // In NCBI's nr, Ctrl-A parts the titles of identical sequences. HMMER keeps the first.
        let rest = title[name.len()..].trim_ascii_start();
        let description = &rest[..memchr::memchr(1, rest).unwrap_or(rest.len())];
        Self { name, accession: b"", description, length }
    }
}

/// What hits are sorted by. HMMER goes by the kind of the inclusion threshold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ranking {
    ByEvalue,
    ByBits,
}

impl Ranking {
    /// The best hit has the least key. Ties go by name, and then by where `domain` is aligned.
    pub fn key<'a>(self, bits: f32, ln_p: f64, name: &'a [u8], domain: &Domain) -> impl Ord + use<'a> {
        let badness = if self == Self::ByEvalue { ln_p } else { -f64::from(bits) };
        let magnitude = badness.abs().to_bits() as i64;
        let residues = domain.alignment.residues;
        (if badness < 0.0 { -magnitude } else { magnitude }, name, residues.len() == 1, residues.from)
    }
}

/// How many of a query's targets passed the MSV, bias, Viterbi and Forward filters.
pub type Passed = [u64; 4];

/// All that one query found: a profile's sequences, or a sequence's profiles.
#[derive(Clone, Debug, PartialEq)]
pub struct QueryResult<'a> {
    /// The query's number in its file, from 0.
    pub number: usize,
    /// The query.
    pub query: Subject<'a>,
    /// The targets that meet the reporting threshold, best first.
    pub hits: Vec<(Subject<'a>, Hit<'a>)>,
    /// A P-value times this is an E-value.
    pub search_space: f64,
    /// A domain's P-value times this is its conditional E-value.
    pub domain_search_space: f64,
    /// The targets that passed each filter.
    pub passed: Passed,
    pub(crate) ranking: Ranking,
    /// HMMER makes its columns wide enough for these targets too, though it prints none of them.
    pub(crate) near_misses: Vec<Subject<'a>>,
}
