//! Fits a matrix of log-odds scores to two compositions. The loops are plain arithmetic in a fixed
//! order, so the compiler's vectors of any width give the same bits.

/// A number for each standard amino acid.
pub type Shares = [f64; 20];
pub type Square = [Shares; 20];

/// Sharper matrices than this are needed only for sequences of almost one letter.
const HIGHEST_POWER: f64 = 16.0;
const MOST_BALANCING_ROUNDS: usize = 20_000;
const TOLERANCE: f64 = 1e-8;

/// The odds `rows[a] * columns[b] * e^(power * score[a][b])`.
pub struct Fit {
    pub power: f64,
    pub rows: Shares,
    pub columns: Shares,
    /// Those of `rows` and of `columns`.
    pub logs: (Shares, Shares),
    /// `e^(power * score)`
    pub kernel: Square,
}

/// The odds of the pair frequencies that have the given margins and `entropy` nats of mutual
/// information, and are otherwise closest to those behind the symmetric `scores` (Yu and Altschul
/// 2005). `None` if the compositions are too poor to hold that much.
///
/// The Lagrange conditions give the solution the form of a [`Fit`]. For one power, balancing rows
/// and columns in turn (Sinkhorn 1967) meets the margins. The information rises with the power,
/// its root almost linearly, so the secant method needs few steps.
#[inline(always)]
pub fn with_entropy(scores: &Square, query: &Shares, target: &Shares, entropy: f64) -> Option<Fit> {
    let (mut power, mut previous, mut bracket) = (1.0, (0.0, 0.0), (0.0, f64::INFINITY));
    let (mut rows, mut columns): (Shares, Shares);
    rows = [1.0; 20];
    let mut rounds = 0..MOST_BALANCING_ROUNDS;
    loop {
        let kernel = exp(scores, power);
        loop {
            rounds.next()?;
            columns = mix(&kernel, &product(query, &rows)).map(f64::recip);
            let sums = mix(&kernel, &product(target, &columns));
            let is_balanced =
                product(&sums, &rows).iter().fold(true, |all, x| all & ((x - 1.0).abs() < TOLERANCE));
            rows = sums.map(f64::recip);
            if is_balanced {
                break;
            }
        }
        let mean_score = mean(&weighted(&kernel, scores), &product(query, &rows), &product(target, &columns));
        let logs = (rows.map(libm::log), columns.map(libm::log));
        let information = power * mean_score + dot(query, &logs.0) + dot(target, &logs.1);
        if (information - entropy).abs() < 10.0 * TOLERANCE {
            return Some(Fit { power, rows, columns, logs, kernel });
        } else if information < entropy && power == HIGHEST_POWER {
            return None;
        }
        *if information < entropy { &mut bracket.0 } else { &mut bracket.1 } = power;
        let root = information.max(0.0).sqrt();
        let secant = power + (entropy.sqrt() - root) * (power - previous.0) / (root - previous.1);
        previous = (power, root);
        let is_inside = bracket.0 < secant && secant < bracket.1;
        power = if is_inside { secant } else { bracket.0.midpoint(bracket.1) }.min(HIGHEST_POWER);
    }
}

/// The factor, from a half to 1, by which `scores` must shrink to be log-odds for these compositions.
#[inline(always)]
pub fn scale(scores: &Square, query: &Shares, target: &Shares) -> f64 {
    let mut factor = 1.0;
    // The mean odds are convex in the factor, so Newton's method falls steadily towards the root.
    while factor > 0.5 {
        let odds = exp(scores, factor);
        let excess = mean(&odds, query, target) - 1.0;
        if excess < TOLERANCE {
            return factor;
        }
        factor -= excess / mean(&weighted(&odds, scores), query, target);
    }
    0.5
}

/// `e^(factor * x)` for each entry, by a short series and ten squarings.
#[inline(always)]
fn exp(values: &Square, factor: f64) -> Square {
    let mut result = *values;
    for value in result.as_flattened_mut() {
        let x = *value * (factor / 1024.0);
        *value = 1.0 + x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x * (1.0 / 24.0 + x * (1.0 / 120.0)))));
        (0..10).for_each(|_| *value *= *value);
    }
    result
}

/// The rows of `square`, summed with `weights`.
#[inline(always)]
fn mix(square: &Square, weights: &Shares) -> Shares {
    let mut sums = [0.0; 20];
    for (row, weight) in square.iter().zip(weights) {
        sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value);
    }
    sums
}

#[inline(always)]
fn mean(square: &Square, rows: &Shares, columns: &Shares) -> f64 {
    dot(&mix(square, rows), columns)
}

#[inline(always)]
fn weighted(square: &Square, weights: &Square) -> Square {
    let mut result = *square;
    result.as_flattened_mut().iter_mut().zip(weights.as_flattened()).for_each(|(x, weight)| *x *= weight);
    result
}

#[inline(always)]
fn product(a: &Shares, b: &Shares) -> Shares {
    std::array::from_fn(|i| a[i] * b[i])
}

#[inline(always)]
pub fn dot(a: &Shares, b: &Shares) -> f64 {
    product(a, b).iter().sum()
}
