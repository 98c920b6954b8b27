//! Bit scores and E-values as BLAST computes them. Transcendental functions come from `libm`,
//! since those of the platform differ in their last bits.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, TAU};

use super::Scoring;
use super::parameters::PROTEIN;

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

/// The Karlin-Altschul parameters of a scoring system, with Spouge's finite-size correction
/// (Park, Sheetlin, Ma, Madden and Spouge 2012).
#[derive(Clone, Copy, Debug)]
pub struct Statistics {
    pub lambda: f64,
    pub k: f64,
    /// Relative entropy, in nats a position.
    pub entropy: f64,
    /// The mean length of an alignment in one sequence, its variance, and its covariance with
    /// the length in the other.
    length: Linear,
    variance: Linear,
    covariance: Linear,
}

impl Statistics {
    /// `None` for a scoring system that NCBI has not simulated.
    pub fn protein(scoring: &Scoring) -> Option<Self> {
        let (_, rows) = PROTEIN.iter().find(|(name, _)| *name == scoring.matrix.name())?;
        let (.., ungapped_a, ungapped_alpha, _) = rows[0];
        let gaps = scoring.gaps;
        let &(_, _, lambda, k, entropy, a, alpha, sigma) =
            rows[1..].iter().find(|row| (row.0, row.1) == (gaps.open, gaps.extend))?;
        let linear = |slope: f64, ungapped: f64| Linear {
            slope,
            intercept: 2.0 * f64::from(gaps.first()) * (ungapped - slope),
        };
        Some(Self {
            lambda,
            k,
            entropy,
            length: linear(a, ungapped_a),
            variance: linear(alpha, ungapped_alpha),
            covariance: linear(sigma, ungapped_alpha),
        })
    }

    pub fn bits(&self, score: f64) -> f64 {
        (self.lambda * score - libm::log(self.k)) / LN_2
    }

    /// How many alignments with this score or more are expected by chance in a database of
    /// `database` residues, judged from a pair of these lengths.
    pub fn evalue(&self, score: f64, query: usize, target: usize, database: u64) -> f64 {
        let floored = |line: Linear| line.at(score).max(2.0 * line.slope / self.lambda);
        let deviation = floored(self.variance).sqrt();
        // The mean number of places where the alignment can start, and the chance that it fits.
        let room = |length: usize| {
            let spare = length as f64 - self.length.at(score);
            let z = spare / deviation;
            let fits = libm::erfc(-z * FRAC_1_SQRT_2) / 2.0;
            (spare * fits + deviation * libm::exp(-0.5 * z * z) / TAU.sqrt(), fits)
        };
        let ((query_room, query_fits), (target_room, target_fits)) = (room(query), room(target));
        let area = query_room * target_room + floored(self.covariance) * query_fits * target_fits;
        area.max(0.0) * self.k * libm::exp(-self.lambda * score) * (database as f64 / target as f64)
    }
}
