//! The bias filter's null model: two states, one with the background's composition and one with
//! the profile's. A sequence that only shares the profile's composition scores well on it too.
//!
//! HMMER takes a logarithm and two divisions for each residue. A fast estimate settles nearly
//! every comparison, and HMMER's own arithmetic is repeated for the rest.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};
use fearless_simd_macros::simd;

use super::Model;
use crate::hmm::statistics::{LengthScores, bits, ln, null_stay};
use crate::seq::alphabet::CODES;

/// The most nats by which this null model can score under the plain one: a path that stays in
/// the background state pays about one.
pub const GREATEST_DROP: f32 = 1.1;
const START: [f32; 2] = [0.999, 0.001];

/// The biased state's emission odds for each code. The background state's are all 1.
pub struct Odds([f32; CODES], [f64; CODES]);

impl Odds {
    fn new(model: &Model) -> Self {
        let (alphabet, composition) = (model.profile.alphabet, &model.profile.header.composition);
        let mut odds = [1.0; CODES];
        for (odds, columns) in odds.iter_mut().zip(alphabet.meanings()).filter(|(_, c)| !c.is_empty()) {
            let total = |values: &[f32]| columns.iter().map(|&column| values[column]).sum::<f32>();
            *odds = total(composition) / total(alphabet.frequencies());
        }
        Self(odds, odds.map(f64::from))
    }

    fn of<'a>(model: &'a Model) -> &'a Self {
        model.bias.get_or_init(|| Self::new(model))
    }
}

/// From each state to each. The biased state lasts for an eighth of the profile's length.
fn transitions(model: &Model, length: usize) -> [[f32; 2]; 2] {
    let (stay, run) = (null_stay(length), model.states() as f32 / 8.0);
    [[stay, 1.0 - stay], [1.0 / (run + 1.0), run / (run + 1.0)]]
}

/// A null model's score in nats, known to within `error`.
#[derive(Clone, Copy)]
pub struct Null {
    estimate: f32,
    error: f32,
}

impl Null {
    pub fn plain(length: usize) -> Self {
        Self { estimate: LengthScores::of(length).null, error: 0.0 }
    }

    /// `sequence` is not empty.
    pub fn biased(level: Level, model: &Model, sequence: &[u8]) -> Self {
        let transitions = transitions(model, sequence.len()).map(|row| row.map(f64::from));
        let nats = dispatch!(level, simd => estimate(simd, &Odds::of(model).1, transitions, sequence)) as f32;
        // Each of HMMER's steps rounds a few products, and a running sum that stays under this size.
        let error = 1e-4 + sequence.len() as f32 * (nats.abs() + 16.0) * f32::EPSILON / 2.0;
        Self { estimate: nats + LengthScores::of(sequence.len()).null, error }
    }

    /// [`Null::is_exceeded`] for choices that change no result.
    pub fn is_likely_exceeded(self, nats: f32, least_bits: f32) -> bool {
        bits(nats, self.estimate) >= least_bits
    }

    /// Whether `nats` is at least `least_bits` over the null model.
    #[inline]
    pub fn is_exceeded(self, nats: f32, least_bits: f32, model: &Model, sequence: &[u8]) -> bool {
        let passes = |null| bits(nats, null) >= least_bits;
        passes(self.estimate + self.error)
            || passes(self.estimate - self.error) && passes(exact(model, sequence))
    }
}

/// The score as HMMER rounds it.
fn exact(model: &Model, sequence: &[u8]) -> f32 {
    let (odds, [from_plain, from_biased]) = (&Odds::of(model).0, transitions(model, sequence.len()));
    let (mut next, mut last, mut nats) = (START, 0.0, 0.0);
    for &code in sequence {
        let (plain, biased) = (next[0], next[1] * odds[usize::from(code)]);
        let scale = plain.max(biased);
        let (plain, biased) = (plain / scale, biased / scale);
        next = [0, 1].map(|to| plain * from_plain[to] + biased * from_biased[to]);
        (last, nats) = (plain + biased, nats + ln(scale));
    }
    let stay = null_stay(sequence.len());
    nats + ln(last) + sequence.len() as f32 * ln(stay) + ln(1.0 - stay)
}

/// The Forward score in nats. Each lane takes a stretch of the sequence and follows both states
/// through it, which gives the stretch's 2 x 2 matrix.
#[simd]
fn estimate<S: Simd>(simd: S, odds: &[f64; CODES], transitions: [[f64; 2]; 2], sequence: &[u8]) -> f64 {
    /// Odds are under 100, so a stretch this long stays within an `f64`.
    const STRETCH: usize = 120;
    let [from_plain, from_biased] = transitions;
    let odds_of = |code: u8| odds[usize::from(code) % CODES];
    let (mut sums, mut nats) = ([START[0].into(), f64::from(START[1]) * odds_of(sequence[0])], 0.0);
    let mut advance = |matrix: [[f64; 2]; 2]| {
        sums = [0, 1].map(|to| sums[0] * matrix[0][to] + sums[1] * matrix[1][to]);
        let total = sums[0] + sums[1];
        if total > 1e40 {
            (sums, nats) = (sums.map(|sum| sum / total), nats + libm::log(total));
        }
    };
    for part in sequence[1..].chunks(8 * STRETCH) {
        let steps = part.len() / 8;
        let stretches: [&[u8]; 8] = std::array::from_fn(|lane| &part[lane * steps..][..steps]);
        let (zero, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
        let mut paths = [[one, zero], [zero, one]];
        for step in 0..steps {
            let mut emissions = [0.0; 8];
            for (emission, stretch) in emissions.iter_mut().zip(stretches) {
                *emission = odds_of(stretch[step]);
            }
            let emissions = f64x8::load_array(simd, emissions);
            for path in &mut paths {
                let [plain, biased] = *path;
                path[0] = plain.mul_add(from_plain[0], biased * from_biased[0]);
                path[1] = plain.mul_add(from_plain[1], biased * from_biased[1]) * emissions;
            }
        }
        (0..8).for_each(|lane| advance(paths.map(|path| path.map(|sums| sums[lane]))));
        for &code in &part[8 * steps..] {
            advance(transitions.map(|[plain, biased]| [plain, biased * odds_of(code)]));
        }
    }
    nats + libm::log(sums[0] + sums[1])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::engine::testing::{levels, seeded};
    use crate::hmm::testing;

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn the_estimate_is_within_its_error(seed: u64, states in 1..40_usize, longest in 1..5000_usize) {
            let random = &mut fastrand::Rng::with_seed(seed);
            let profile = testing::profile(random, states);
            let (model, sequence) = (Model::new(&profile), testing::sequence(random, &profile, longest));
            let expected = exact(&model, &sequence);
            prop_assert!(expected > Null::plain(sequence.len()).estimate - GREATEST_DROP);
            for level in levels() {
                let Null { estimate, error } = Null::biased(level, &model, &sequence);
                prop_assert!((estimate - expected).abs() < error, "{estimate} {error} {expected}");
            }
        }
    }
}
