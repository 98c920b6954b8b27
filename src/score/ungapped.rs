//! The statistics of alignments without gaps (Karlin and Altschul 1990), against a protein of
//! average composition.

use std::f64::consts::LN_2;

use super::frequencies::BACKGROUND;
use super::{Matrix, amino_acids};
use crate::seq::alphabet::{CODES, code};

#[derive(Clone, Copy, Debug)]
pub struct Ungapped {
    pub lambda: f64,
    pub k: f64,
    /// Relative entropy, in nats a position.
    pub entropy: f64,
}

impl Ungapped {
    /// For a query of average composition. `None` unless scores fall on average and can rise.
    pub fn average(matrix: &Matrix) -> Option<Self> {
        Self::new(matrix, amino_acids().into_iter().zip(BACKGROUND))
    }

    /// For the composition of `query`, without its Xs.
    pub fn of(matrix: &Matrix, query: &[u8]) -> Option<Self> {
        let mut counts = [0.0; CODES];
        query.iter().filter(|&&residue| residue != code(b'X')).for_each(|&r| counts[usize::from(r)] += 1.0);
        let total: f64 = counts.iter().sum();
        Self::new(matrix, (0..).zip(counts).filter(|&(_, count)| count > 0.0).map(|(r, n)| (r, n / total)))
    }

    /// The highest score that is worth no more than `bits`.
    pub fn score(&self, bits: f64) -> i32 {
        ((bits * LN_2 + libm::log(self.k)) / self.lambda) as i32
    }

    fn new(matrix: &Matrix, query: impl Iterator<Item = (u8, f64)>) -> Option<Self> {
        let pairs = query.flat_map(|(a, share)| {
            amino_acids().into_iter().zip(BACKGROUND).map(move |(b, p)| (matrix.score(a, b), share * p))
        });
        let pairs: Vec<_> = pairs.collect();
        let (lowest, highest) = (pairs.iter().map(|p| p.0).min()?, pairs.iter().map(|p| p.0).max()?);
        let mut chances = vec![0.0; (highest - lowest + 1) as usize];
        pairs.iter().for_each(|&(score, chance)| chances[(score - lowest) as usize] += chance);
        // The means of e^(lambda s) and of its derivative.
        let moments = |lambda: f64| {
            let terms = (lowest..).map(f64::from).zip(&chances).map(|(s, p)| (s, p * libm::exp(lambda * s)));
            terms.fold((0.0, 0.0), |(sum, slope), (s, term)| (sum + term, slope + s * term))
        };
        if highest <= 0 || moments(0.0).1 >= 0.0 {
            return None;
        }
        // The function is convex, so Newton's method cannot overshoot from above.
        let mut lambda = -libm::log(chances[chances.len() - 1]) / f64::from(highest);
        for _ in 0..100 {
            let (sum, slope) = moments(lambda);
            lambda -= (sum - 1.0) / slope;
            if sum - 1.0 < 1e-12 {
                break;
            }
        }
        let drift = moments(lambda).1;
        let k = libm::exp(-2.0 * spitzer_sum(&chances, lowest, lambda)) / (drift * -libm::expm1(-lambda));
        Some(Self { lambda, k, entropy: lambda * drift })
    }
}

/// The sum over n of the mean of min(1, e^(lambda S)) / n, where S is the score of n pairs. It is
/// cut off where BLAST cuts it off, which shows in the third digit of K.
fn spitzer_sum(chances: &[f64], lowest: i32, lambda: f64) -> f64 {
    let (mut walk, mut sum, decay) = (vec![1.0], 0.0, libm::exp(-lambda));
    for steps in 1..=100 {
        let mut longer = vec![0.0; walk.len() + chances.len() - 1];
        for (shift, chance) in chances.iter().enumerate() {
            longer[shift..].iter_mut().zip(&walk).for_each(|(sum, earlier)| *sum += chance * earlier);
        }
        walk = longer;
        let (losing, winning) = walk.split_at((-lowest * steps) as usize);
        let mean =
            losing.iter().fold(0.0, |mean, chance| (mean + chance) * decay) + winning.iter().sum::<f64>();
        let term = mean / f64::from(steps);
        sum += term;
        if term <= 1e-4 {
            break;
        }
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blosum62_has_its_published_parameters() {
        let Ungapped { lambda, k, entropy } = Ungapped::average(&Matrix::named("BLOSUM62").unwrap()).unwrap();
        assert_eq!(format!("{lambda:.4} {k:.3} {entropy:.4}"), "0.3176 0.134 0.4012");
        assert!(Ungapped::average(&Matrix::from_fn("rising", |_, _| 1)).is_none());
    }
}
