//! The bias filter's null model: two states, one with the background's composition and one with
//! the profile's. A sequence that only shares the profile's composition scores well on it too.
//!
//! HMMER takes a logarithm and two divisions for each residue. A fast estimate settles nearly
//! every comparison, and HMMER's own arithmetic is repeated for the rest.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16, u8x64, u32x16};
use fearless_simd_macros::simd;

use super::Model;
use super::lanes::Floats;
use crate::hmm::statistics::{LengthScores, bits, ln, null_stay};
use crate::hmm::transpose;
use crate::index::memory::prefetch;
use crate::seq::alphabet::{CODES, SEPARATOR};

/// The most nats by which this null model can score under the plain one: a path that stays in
/// the background state pays about one.
pub const GREATEST_DROP: f32 = 1.1;
const START: [f32; 2] = [0.999, 0.001];

/// The biased state's emission odds for each code. The background state's are all 1.
pub struct Odds([f32; CODES]);

impl Odds {
    fn new(model: &Model) -> Self {
        let (alphabet, composition) = (model.profile.alphabet, &model.profile.header.composition);
        let mut odds = [1.0; CODES];
        for (odds, columns) in odds.iter_mut().zip(alphabet.meanings()).filter(|(_, c)| !c.is_empty()) {
            let total = |values: &[f32]| columns.iter().map(|&column| values[column]).sum::<f32>();
            *odds = total(composition) / total(alphabet.frequencies());
        }
        Self(odds)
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

    /// One for each sequence. None of them is empty.
    pub fn biased(level: Level, model: &Model, sequences: &[&[u8]]) -> Vec<Self> {
        let null = |(nats, sequence): (f32, &&[u8])| {
            // Each step here and in HMMER rounds a few products, and HMMER's also a running sum.
            let error = 1e-4 + sequence.len() as f32 * (nats.abs() + 20.0) * f32::EPSILON / 2.0;
            Self { estimate: nats + LengthScores::of(sequence.len()).null, error }
        };
        dispatch!(level, simd => estimates(simd, model, sequences))
            .into_iter()
            .zip(sequences)
            .map(null)
            .collect()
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

/// The residues that each lane takes between two looks at whether its sequence has ended.
const STRETCH: usize = 64;

/// The state of a sequence in each lane.
struct Paths {
    transitions: [[Floats; 2]; 2],
    /// The odds of being in each state at the next residue, after division by 2 ^ `exponent`.
    next: [Floats; 2],
    exponent: [u32; 16],
}

/// Each sequence's Forward score in nats. A lane whose sequence has ended takes the next one.
#[simd]
fn estimates<S: Simd>(simd: S, model: &Model, sequences: &[&[u8]]) -> Vec<f32> {
    let (odds, zero) = (&Odds::of(model).0, Floats::from_fn(|_| 0.0));
    let mut paths = Paths { transitions: [[zero; 2]; 2], next: [zero; 2], exponent: [0; 16] };
    let (mut scores, mut waiting) = (vec![0.0; sequences.len()], sequences.iter().copied().enumerate());
    let mut lanes: [Option<(usize, &[u8])>; 16] = [None; 16];
    let mut stretches = [[0; STRETCH]; 16];
    loop {
        let mut is_busy = false;
        for (lane, (job, stretch)) in lanes.iter_mut().zip(&mut stretches).enumerate() {
            if let Some((number, [])) = *job {
                let total = paths.next[0].0[lane] + paths.next[1].0[lane];
                scores[number] =
                    libm::logf(total) + paths.exponent[lane] as i32 as f32 * std::f32::consts::LN_2;
                *job = None;
            }
            if job.is_none() {
                *job = waiting.next();
                let Some((number, sequence)) = job else { continue };
                if let Some(soon) = sequences.get(*number + 4) {
                    prefetch(soon, 0);
                    prefetch(soon, STRETCH - 1);
                }
                let weights = transitions(model, sequence.len());
                for (from, to) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                    paths.transitions[from][to].0[lane] = weights[from][to];
                }
                ([paths.next[0].0[lane], paths.next[1].0[lane]], paths.exponent[lane]) = (START, 0);
            }
            let Some((_, rest)) = job else { continue };
            if let Some((codes, later)) = rest.split_first_chunk() {
                (*stretch, *rest) = (*codes, later);
                prefetch(later, STRETCH - 1);
            } else {
                // A separator has odds of 1, which leave the sum of the paths as it is.
                stretch.fill(SEPARATOR);
                stretch[..rest.len()].copy_from_slice(rest);
                *rest = &[];
            }
            is_busy = true;
        }
        if !is_busy {
            return scores;
        }
        advance(simd, odds, &stretches, &mut paths);
    }
}

#[inline(always)]
fn advance<S: Simd>(simd: S, odds: &[f32; CODES], stretches: &[[u8; STRETCH]; 16], paths: &mut Paths) {
    let mut words = [u32x16::splat(simd, 0); 16];
    for (word, stretch) in words.iter_mut().zip(stretches) {
        *word = u8x64::load_array_ref(simd, stretch).bitcast();
    }
    let words = transpose(words);
    let (low, high) = (f32x16::from_slice(simd, &odds[..16]), f32x16::from_slice(simd, &odds[16..]));
    let [from_plain, from_biased] = &paths.transitions;
    let (mut plain, mut biased) = (paths.next[0].load(simd), paths.next[1].load(simd));
    let mut exponent = u32x16::load_array_ref(simd, &paths.exponent);
    // Odds are under 100, so sixteen residues stay within an `f32`.
    for words in words.as_chunks::<4>().0 {
        for &word in words {
            for residue in 0..4 {
                // The places of the four bytes of each lane's odds.
                let spread = u8x64::from_fn(simd, |byte| (byte & 12) as u8 + residue);
                let places = (word << 2).swizzle_dyn_within_blocks(spread) | 0x0302_0100;
                let emitted = biased * low.concat_swizzle_dyn(high, places.bitcast::<u8x64<S>>());
                biased = emitted.mul_add(from_biased[1].load(simd), plain * from_plain[1].load(simd));
                plain = emitted.mul_add(from_biased[0].load(simd), plain * from_plain[0].load(simd));
            }
        }
        let power = (plain + biased).bitcast::<u32x16<S>>() >> 23;
        let factor: f32x16<S> = ((u32x16::splat(simd, 254) - power) << 23).bitcast();
        (plain, biased, exponent) = (plain * factor, biased * factor, exponent + power - 127);
    }
    paths.next[0].store(plain);
    paths.next[1].store(biased);
    exponent.store_array(&mut paths.exponent);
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
            let model = Model::new(&profile);
            let mut sequences: Vec<_> = (0..random.u8(..40)).map(|_| testing::sequence(random, &profile, longest)).collect();
            // The most biased that a sequence can be.
            sequences.push(vec![crate::seq::alphabet::code(profile.header.consensus[0]); longest]);
            let sequences: Vec<_> = sequences.iter().map(Vec::as_slice).collect();
            let nulls = levels().into_iter().map(|level| Null::biased(level, &model, &sequences)).collect::<Vec<_>>();
            for (number, sequence) in sequences.iter().enumerate() {
                let expected = exact(&model, sequence);
                prop_assert!(expected > Null::plain(sequence.len()).estimate - GREATEST_DROP);
                for Null { estimate, error } in nulls.iter().map(|nulls| nulls[number]) {
                    prop_assert!((estimate - expected).abs() < error, "{estimate} {error} {expected}");
                }
            }
        }
    }
}
