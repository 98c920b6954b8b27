//! Bit scores and E-values as BLAST computes them. Transcendental functions come from `libm`,
//! since those of the platform differ in their last bits.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, TAU};
use std::ops::RangeInclusive;

use super::Scoring;
use super::parameters::{NUCLEOTIDE, PROTEIN};
use crate::seq::alphabet::code;

/// A quantity that grows linearly with the score.
#[derive(Clone, Copy, Debug)]
struct Linear {
    slope: f64,
    intercept: f64,
}

impl Linear {
    fn at(self, score: f64) -> f64 {
        self.slope * score + self.intercept
    }
}

/// How the search space shrinks because an alignment cannot begin near a sequence's end.
#[derive(Clone, Copy, Debug)]
enum Correction {
    /// For each pair (Park, Sheetlin, Ma, Madden and Spouge 2012): an alignment's mean length in
    /// one sequence, its variance, and its covariance with the length in the other.
    Spouge { length: Linear, variance: Linear, covariance: Linear },
    /// One length taken off every sequence (Altschul and Gish 1996), as blastn does. Scores
    /// are first rounded down to a multiple of `step`.
    Length { step: f64 },
}

/// The Karlin-Altschul parameters of a scoring system.
#[derive(Clone, Copy, Debug)]
pub struct Statistics {
    pub lambda: f64,
    pub k: f64,
    /// Relative entropy, in nats a position.
    pub entropy: f64,
    /// The length of a chance alignment, by its score in nats.
    chance_length: Linear,
    /// For proteins: how the mean, variance and covariance of lengths grow with the score (a, alpha
    /// and sigma), without gaps and with.
    pub length_slopes: [[f64; 3]; 2],
    correction: Correction,
}

#[derive(Clone, Copy, Debug)]
pub struct DatabaseSize {
    pub residues: u64,
    pub records: u64,
}

impl Statistics {
    /// `None` for a scoring system that NCBI has not simulated.
    pub fn protein(scoring: &Scoring) -> Option<Self> {
        let (_, rows) = PROTEIN.iter().find(|(name, _)| *name == scoring.matrix.name())?;
        let (.., ungapped_a, ungapped_alpha, _, _) = rows[0];
        let gaps = scoring.gaps;
        let &(_, _, lambda, k, entropy, a, alpha, sigma, beta) =
            rows[1..].iter().find(|row| (row.0, row.1) == (gaps.open, gaps.extend))?;
        let linear = |slope: f64, ungapped: f64| Linear {
            slope,
            intercept: 2.0 * f64::from(gaps.first()) * (ungapped - slope),
        };
        let (length, variance, covariance) =
            (linear(a, ungapped_a), linear(alpha, ungapped_alpha), linear(sigma, ungapped_alpha));
        Some(Self {
            lambda,
            k,
            entropy,
            chance_length: Linear { slope: a / lambda, intercept: beta },
            length_slopes: [[ungapped_a, ungapped_alpha, ungapped_alpha], [a, alpha, sigma]],
            correction: Correction::Spouge { length, variance, covariance },
        })
    }

    /// `None` unless the matrix has one match and one mismatch score, which NCBI has simulated
    /// with these gaps. Multiples of a scoring system count.
    pub fn nucleotide(scoring: &Scoring) -> Option<Self> {
        let (bases, gaps) = (b"ACGT".map(code), scoring.gaps);
        let (reward, penalty) =
            (scoring.matrix.score(bases[0], bases[0]), scoring.matrix.score(bases[0], bases[1]));
        let is_plain = |a: u8| {
            bases.iter().all(|&b| scoring.matrix.score(a, b) == if a == b { reward } else { penalty })
        };
        let is_multiple = |(r, p): (i32, i32)| reward > 0 && reward % r == 0 && reward / r * p == penalty;
        let &(base, rows) =
            NUCLEOTIDE.iter().find(|&&(base, _)| is_multiple(base) && bases.into_iter().all(is_plain))?;
        let scale = reward / base.0;
        let listed = rows[1..].iter().find(|row| (row.0 * scale, row.1 * scale) == (gaps.open, gaps.extend));
        let ungapped =
            (gaps.open >= rows[0].0 * scale && gaps.extend >= rows[0].1 * scale).then_some(&rows[0]);
        let &(_, _, lambda, k, entropy, slope, intercept) = listed.or(ungapped)?;
        let step = if base.0 == 2 || base == (3, -4) { 2.0 } else { 1.0 };
        Some(Self {
            lambda: lambda / f64::from(scale),
            k,
            entropy,
            chance_length: Linear { slope: slope / lambda, intercept },
            length_slopes: Default::default(),
            correction: Correction::Length { step },
        })
    }

    pub fn bits(&self, score: f64) -> f64 {
        (self.lambda * score - libm::log(self.k)) / LN_2
    }

    /// The length of a chance alignment, and the search space once every sequence has lost that.
    pub fn search_space(&self, query: usize, database: DatabaseSize) -> (f64, f64) {
        let (m, n, records) = (query as f64, database.residues as f64, database.records as f64);
        let space = |cut: f64| (m - cut).max(0.0) * (n - records * cut).max(0.0);
        let holds = |cut: &f64| {
            let chances = self.k * space(*cut);
            chances > m.max(n) && *cut <= self.chance_length.at(libm::log(chances))
        };
        let cut = (1..).map(f64::from).take_while(holds).last().unwrap_or(0.0);
        (cut, space(cut))
    }

    pub fn for_query(&self, length: usize, database: DatabaseSize) -> QueryStatistics {
        let space = match self.correction {
            Correction::Spouge { .. } => database.residues as f64,
            Correction::Length { .. } => self.search_space(length, database).1,
        };
        QueryStatistics { statistics: *self, length: length as f64, space }
    }
}

/// The statistics of one query against one database.
#[derive(Clone, Copy, Debug)]
pub struct QueryStatistics {
    pub statistics: Statistics,
    length: f64,
    /// The database's residues, or with one length correction, the whole search space.
    space: f64,
}

impl QueryStatistics {
    /// How many alignments with this score or more are expected by chance in the database,
    /// judged from a target of this length.
    pub fn evalue(&self, score: f64, target: usize) -> f64 {
        self.lowest_evalue(score, &(target..=target))
    }

    /// At most the E-value of `score` in any target of one of these lengths.
    fn lowest_evalue(&self, score: f64, targets: &RangeInclusive<usize>) -> f64 {
        let Statistics { lambda, k, correction, .. } = self.statistics;
        let (length, variance, covariance) = match correction {
            Correction::Spouge { length, variance, covariance } => (length, variance, covariance),
            Correction::Length { step } => {
                return self.space * k * libm::exp(-lambda * (score - score % step));
            }
        };
        let floored = |line: Linear| line.at(score).max(2.0 * line.slope / lambda);
        let deviation = floored(variance).sqrt();
        // The mean number of places where the alignment can start, and the chance that it fits.
        let room = |residues: f64| {
            let spare = residues - length.at(score);
            let z = spare / deviation;
            let fits = libm::erfc(-z * FRAC_1_SQRT_2) / 2.0;
            (spare * fits + deviation * libm::exp(-0.5 * z * z) / TAU.sqrt(), fits)
        };
        // The area grows with the target's length, and the number of such targets falls with it.
        let ((query_room, query_fits), (target_room, target_fits)) =
            (room(self.length), room(*targets.start() as f64));
        let area = query_room * target_room + floored(covariance) * query_fits * target_fits;
        area.max(0.0) * k * libm::exp(-lambda * score) * (self.space / *targets.end() as f64)
    }

    /// No lower score has an E-value of at most `evalue` in a target of one of these lengths.
    /// For one length, every higher score has.
    pub fn cutoff(&self, evalue: f64, targets: RangeInclusive<usize>) -> i32 {
        let passes = |score: i32| self.lowest_evalue(score.into(), &targets) <= evalue;
        let mut high = (0..31).map(|power| 1 << power).find(|&score| passes(score)).unwrap_or(i32::MAX);
        let mut low = high / 2;
        while high - low > 1 {
            let middle = low + (high - low) / 2;
            *if passes(middle) { &mut high } else { &mut low } = middle;
        }
        high
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::score::{Gaps, Matrix};

    /// Cut-offs and pruning by bounds rest on this.
    #[test]
    fn evalues_fall_as_scores_rise() {
        for (name, rows) in PROTEIN {
            for row in &rows[1..] {
                let scoring =
                    Scoring::new(Matrix::named(name).unwrap(), Gaps { open: row.0, extend: row.1 }).unwrap();
                let size = DatabaseSize { residues: 1 << 28, records: 1 << 19 };
                for (query, target) in
                    [1, 7, 40, 300, 30_000].into_iter().flat_map(|q| [1, 25, 400].map(|t| (q, t)))
                {
                    let statistics = Statistics::protein(&scoring).unwrap().for_query(query, size);
                    let evalues: Vec<_> =
                        (1..1500).map(|score| statistics.evalue(score.into(), target)).collect();
                    assert!(evalues.is_sorted_by(|a, b| a >= b), "{name} {row:?} {query} {target}");
                }
            }
        }
    }
}
