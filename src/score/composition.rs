//! Composition-based statistics: a matrix for each pair of proteins, so that a shared bias in
//! their amino acids does not pass for kinship (Schäffer et al. 2001; Altschul et al. 2005).

use std::array::from_fn;

use fearless_simd::{Level, dispatch};

use super::frequencies::PAIRS;
use super::log_odds::{self, Shares, Square, dot};
use super::published::{LETTERS, from_triangle};
use super::{Gaps, Matrix, Scoring, Ungapped};
use crate::seq::alphabet::{CODES, code};

/// Adjusted scores are in units this many times as fine as the matrix's.
pub const SCALE: i32 = 32;
/// The nats of information in an adjusted matrix, whichever matrix it comes from.
const ENTROPY: f64 = 0.44;
/// Compositions lean towards the matrix's own, as if by this many more residues.
const PSEUDOCOUNTS: f64 = 20.0;

/// Places in [`LETTERS`]: the two amino acids that B, J and Z each stand for, X and `*`.
const TWINS: [[usize; 2]; 3] = [[2, 3], [9, 10], [5, 6]];
const X: usize = 23;
const STAR: usize = 24;

/// Scores in nats, by place in [`LETTERS`] up to X.
type Nats = [[f64; X]; X];

/// How scores are corrected for the compositions of two proteins; BLAST's `-comp_based_stats`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Composition {
    /// Not at all
    #[default]
    #[value(alias = "0", alias = "F", alias = "f")]
    None,
    /// By scaling the matrix (BLAST's 1)
    #[value(alias = "1")]
    Scale,
    /// By adjusting the matrix, or scaling it for a very unlike pair (BLAST's 2, its default)
    #[value(alias = "2", aliases = ["D", "d", "T", "t"])]
    Adjust,
    /// By adjusting the matrix for every pair (BLAST's 3)
    #[value(alias = "3")]
    Always,
}

/// What was done to the matrix for one pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Adjustment {
    /// All scores were multiplied by one factor.
    Scaled,
    /// Each score was changed.
    Adjusted,
}

/// The amino acids of one sequence.
pub struct Census {
    shares: Shares,
    /// The residues that `shares` counts, and all of them.
    counted: f64,
    length: usize,
}

impl Census {
    fn is_dominated_by_two_letters(&self) -> bool {
        let top_two =
            |(first, second): (f64, f64), &share: &f64| (first.max(share), second.max(first.min(share)));
        let (first, second) = self.shares.iter().fold((0.0, 0.0), top_two);
        self.length > 50 && first + second > 0.4
    }
}

pub struct Adjuster {
    composition: Composition,
    gaps: Gaps,
    /// Adjusted scores in one nat.
    unit: f64,
    /// The place in [`LETTERS`] of each code.
    places: [u8; CODES],
    background: Shares,
    log_odds: Square,
    /// `log_odds`, rounded to whole adjusted scores.
    rounded: Square,
    nats: Nats,
    /// The scores of `*` against a residue and against itself.
    stop: [f64; 2],
}

impl Adjuster {
    /// `None` for [`Composition::None`], and for a matrix that is not built in.
    pub fn new(scoring: &Scoring, composition: Composition) -> Option<Self> {
        let is_wanted = |name: &str| composition != Composition::None && name == scoring.matrix.name();
        let (name, stop, triangle) = PAIRS.iter().find(|(name, ..)| is_wanted(name))?;
        let unit = f64::from(SCALE) / Ungapped::average(&Matrix::named(name)?)?.lambda;
        let pairs: Square = from_fn(|a| from_fn(|b| from_triangle(triangle, a, b)));
        let background = pairs.map(|row| row.iter().sum());
        let odds = |a: usize, b: usize| pairs[a][b] / (background[a] * background[b]);
        let log_odds: Square = from_fn(|a| from_fn(|b| libm::log(odds(a, b))));
        let mut places = [X as u8; CODES];
        (0..).zip(LETTERS).for_each(|(place, &letter)| places[usize::from(code(letter))] = place);
        places[usize::from(code(b'U'))] = places[usize::from(code(b'C'))];
        Some(Self {
            composition,
            gaps: Gaps { open: scoring.gaps.open * SCALE, extend: scoring.gaps.extend * SCALE },
            unit,
            places,
            background,
            log_odds,
            rounded: log_odds.map(|row| row.map(|nats| (nats * unit).round() / unit)),
            nats: with_twins(|a, b| log_odds[a][b], odds, &background, &background),
            stop: stop.map(|odds| libm::log(odds) * unit),
        })
    }

    /// `None` for a sequence with no standard amino acid.
    pub fn census(&self, sequence: &[u8]) -> Option<Census> {
        let mut counts = [0_u32; CODES];
        sequence
            .iter()
            .for_each(|&code| counts[usize::from(self.places[usize::from(code) % CODES]) % CODES] += 1);
        let counted = f64::from(counts[..20].iter().sum::<u32>());
        let shares = from_fn(|a| f64::from(counts[a]) / counted);
        (counted > 0.0).then_some(Census { shares, counted, length: sequence.len() })
    }

    /// The scoring for one pair, in units of 1 / [`SCALE`].
    pub fn adjust(&self, level: Level, query: &Census, target: &Census) -> (Scoring, Adjustment) {
        let adjusts = match self.composition {
            Composition::Adjust => !self.are_unlike(query, target),
            other => other == Composition::Always,
        };
        if let Some(scoring) = adjusts.then(|| self.adjusted(level, query, target)).flatten() {
            return (scoring, Adjustment::Adjusted);
        }
        let (query, target) = (&query.shares, &target.shares);
        let factor = dispatch!(level, _simd => log_odds::scale(&self.rounded, query, target));
        (self.scoring(&self.nats, factor * self.unit, query, target), Adjustment::Scaled)
    }

    /// Whether two sequences differ so in length and bias that adjusting would hurt.
    fn are_unlike(&self, query: &Census, target: &Census) -> bool {
        if query.length.max(target.length) <= 3 * query.length.min(target.length)
            || query.is_dominated_by_two_letters()
            || target.is_dominated_by_two_letters()
        {
            return false;
        }
        let apart = distance(&query.shares, &target.shares);
        let [a, b] = [query, target].map(|census| distance(&census.shares, &self.background));
        // The angle between the two biases, in the triangle with the matrix's own composition.
        apart > 0.16 && libm::acos((a * a + b * b - apart * apart) / (2.0 * a * b)).to_degrees() > 70.0
    }

    fn adjusted(&self, level: Level, query: &Census, target: &Census) -> Option<Scoring> {
        let [query, target]: [Shares; 2] = [query, target].map(|census| {
            let weight = PSEUDOCOUNTS / (census.counted + PSEUDOCOUNTS);
            from_fn(|a| (1.0 - weight) * census.shares[a] + weight * self.background[a])
        });
        let fit =
            dispatch!(level, _simd => log_odds::with_entropy(&self.log_odds, &query, &target, ENTROPY))?;
        let (rows, columns) = fit.logs;
        let nats = with_twins(
            |a, b| fit.power * self.log_odds[a][b] + rows[a] + columns[b],
            |a, b| fit.kernel[a][b] * fit.rows[a] * fit.columns[b],
            &query,
            &target,
        );
        Some(self.scoring(&nats, self.unit, &query, &target))
    }

    /// Rounds `nats * unit`. X scores the mean over the composition of its sequence, and below 0.
    fn scoring(&self, nats: &Nats, unit: f64, query: &Shares, target: &Shares) -> Scoring {
        let round = |score: f64| (score + 0.5_f64.copysign(score)) as i16;
        let unknown = |nats: f64| round((nats * unit).min(-1.0));
        let row_means: [f64; X] = from_fn(|a| dot(&from_fn(|b| nats[a][b]), target));
        let mut scores = [[round(self.stop[0]); STAR + 1]; STAR + 1];
        for a in 0..X {
            scores[a].iter_mut().zip(nats[a]).for_each(|(score, nats)| *score = round(nats * unit));
            scores[a][X] = unknown(row_means[a]);
            scores[X][a] = unknown(dot(&from_fn(|b| nats[b][a]), query));
        }
        scores[X][X] = unknown(dot(&from_fn(|a| row_means[a]), query));
        scores[STAR][STAR] = round(self.stop[1]);
        let place = |code: u8| usize::from(self.places[usize::from(code)]);
        Scoring { matrix: Matrix::from_fn("", |a, b| scores[place(a)][place(b)]), gaps: self.gaps }
    }
}

/// Adds B, J and Z to the `nats` of the amino acids, by the mean `odds` of their two members.
fn with_twins(
    nats: impl Fn(usize, usize) -> f64,
    odds: impl Fn(usize, usize) -> f64,
    query: &Shares,
    target: &Shares,
) -> Nats {
    let members = |place: usize| place.checked_sub(20).map_or([place; 2], |twin| TWINS[twin]);
    let mean = |[a, b]: [usize; 2], shares: &Shares, values: [f64; 2]| {
        (shares[a] * values[0] + shares[b] * values[1]) / (shares[a] + shares[b])
    };
    let mixed = |rows: [usize; 2], columns: [usize; 2]| {
        libm::log(mean(rows, query, rows.map(|a| mean(columns, target, columns.map(|b| odds(a, b))))))
    };
    from_fn(|a| from_fn(|b| if a.max(b) < 20 { nats(a, b) } else { mixed(members(a), members(b)) }))
}

/// The root of the Jensen-Shannon divergence.
fn distance(a: &Shares, b: &Shares) -> f64 {
    let term = |x: f64, y: f64| if x > 0.0 { x * libm::log(2.0 * x / (x + y)) / 2.0 } else { 0.0 };
    a.iter().zip(b).map(|(&x, &y)| term(x, y) + term(y, x)).sum::<f64>().max(0.0).sqrt()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::engine::testing::{levels, seeded};
    use crate::score::amino_acids;

    proptest! {
        #![proptest_config(seeded(100))]

        #[test]
        fn adjusted_scores_meet_their_constraints_at_every_width(seed: u64, matrix in 0..PAIRS.len()) {
            let mut random = fastrand::Rng::with_seed(seed);
            let matrix = Matrix::named(PAIRS[matrix].0).unwrap();
            let adjuster = Adjuster::new(&Scoring { gaps: matrix.usual_gaps(), matrix }, Composition::Always).unwrap();
            let [query, target] = [(); 2].map(|()| {
                let (length, letters) = (random.usize(1..400), random.usize(4..=20));
                let sequence: Vec<_> = (0..length).map(|_| amino_acids()[random.usize(..letters)]).collect();
                adjuster.census(&sequence).unwrap()
            });
            let scores = |level| {
                let (scoring, adjustment) = adjuster.adjust(level, &query, &target);
                assert_eq!(adjustment, Adjustment::Adjusted);
                amino_acids().map(|a| amino_acids().map(|b| scoring.matrix.score(a, b)))
            };
            let first = scores(levels()[0]);
            prop_assert!(levels().into_iter().all(|level| scores(level) == first));

            let [query, target]: [Shares; 2] = [&query, &target].map(|census| {
                from_fn(|a| (census.counted * census.shares[a] + 20.0 * adjuster.background[a]) / (census.counted + 20.0))
            });
            let nats = first.map(|row| row.map(|score| f64::from(score) / adjuster.unit));
            let mut information = 0.0;
            for a in 0..20 {
                prop_assert!((dot(&nats[a].map(f64::exp), &target) - 1.0).abs() < 0.006);
                prop_assert!((dot(&from_fn(|b| nats[b][a].exp()), &query) - 1.0).abs() < 0.006);
                information += query[a] * dot(&nats[a].map(|x| x * x.exp()), &target);
            }
            prop_assert!((information - ENTROPY).abs() < 0.006);
        }
    }
}
