//! A profile's scores for local alignment. They are worked out when they are asked for, since a
//! small job needs only the first filter's for most profiles.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2};
use std::ops::{Add, Div, Mul, Range};

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16, i32x16};
use fearless_simd_macros::simd;

use super::elementary::{ln_each, ln_ratio};
use super::statistics::{BYTES_PER_NAT, quantize};
use super::{Alphabet, Profile, SYMBOLS, transpose};
use crate::index::memory::prefetch;

/// The states that are scored at once.
const LANES: usize = 16;
/// The most residues in an alphabet.
const COLUMNS: usize = 20;

/// The scores, in nats, of entering a node's match state and of each way to leave the node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Node {
    pub entry: f32,
    pub match_match: f32,
    pub match_insert: f32,
    pub match_delete: f32,
    pub insert_match: f32,
    pub insert_insert: f32,
    pub delete_match: f32,
    pub delete_delete: f32,
}

impl Node {
    /// Fills vectors past a profile's end: it cannot be entered or left.
    pub const CLOSED: Self = Self::new(f32::NEG_INFINITY, [f32::NEG_INFINITY; 7]);

    const fn new(entry: f32, scores: [f32; 7]) -> Self {
        Self {
            entry,
            match_match: scores[0],
            match_insert: scores[1],
            match_delete: scores[2],
            insert_match: scores[3],
            insert_insert: scores[4],
            delete_match: scores[5],
            delete_delete: scores[6],
        }
    }
}

impl Profile {
    /// A node for each match state.
    pub(crate) fn nodes(&self) -> Vec<Node> {
        let mut transitions: Vec<[f32; 7]> = bytemuck::pod_collect_to_vec(self.transitions.words());
        let entries = entry_scores(&transitions);
        transitions[self.states()] = [0.0; 7];
        let exits = transitions[1..].as_flattened_mut();
        exits.iter_mut().for_each(|p| *p = p.min(1.0));
        ln_each(exits);
        entries.into_iter().zip(&transitions[1..]).map(|(entry, &exits)| Node::new(entry, exits)).collect()
    }

    /// The log odds, in nats, of a residue code in a match state, both numbered from 0.
    pub(crate) fn emission(&self, state: usize, code: usize) -> f32 {
        let frequencies = self.alphabet.frequencies();
        let row = &self.emissions.words()[state * frequencies.len()..];
        let score = |column: usize| ln_ratio(f32::from_ne_bytes(row[column]), frequencies[column]);
        Letters::of(self.alphabet).score(code, score).unwrap_or(f32::NEG_INFINITY)
    }

    /// Every [`Profile::emission`], by code and then by state.
    pub(crate) fn emission_table(&self) -> Vec<f32> {
        dispatch!(Level::new(), simd => emission_table(simd, self))
    }

    /// The same in MSV's units. `i8::MIN` stands for anything lower too.
    pub(crate) fn byte_table(&self) -> Vec<i8> {
        dispatch!(Level::new(), simd => byte_table(simd, self))
    }
}

/// A local alignment enters at each match state in proportion to how often global paths use it.
fn entry_scores(transitions: &[[f32; 7]]) -> Vec<f32> {
    let states = transitions.len() - 1;
    let mut occupancy = Vec::with_capacity(states);
    occupancy.push(transitions[0][1] + transitions[0][0]);
    for (state, t) in transitions[1..states].iter().enumerate() {
        let (used, skipped) = (occupancy[state], 1.0 - f64::from(occupancy[state]));
        let next = f64::from(used * (t[0] + t[1])) + skipped * f64::from(t[5]);
        // Probabilities that add up to a little over 1 must not compound without end.
        occupancy.push(next.clamp(0.0, 2.0) as f32);
    }
    let total: f32 = occupancy.iter().enumerate().map(|(state, used)| used * (states - state) as f32).sum();
    occupancy.iter_mut().for_each(|used| *used /= total);
    ln_each(&mut occupancy);
    occupancy
}

/// An alphabet's tables, looked up once for many scores.
#[derive(Clone, Copy)]
struct Letters {
    meanings: &'static [Vec<usize>; SYMBOLS],
    frequencies: &'static [f32],
}

impl Letters {
    fn of(alphabet: Alphabet) -> Self {
        Self { meanings: alphabet.meanings(), frequencies: alphabet.frequencies() }
    }

    /// A code's score, from those of the file's columns. An ambiguous letter gets the expected score
    /// of its residues, and a code that is no letter gets none.
    #[inline(always)]
    fn score<T>(self, code: usize, of_column: impl Fn(usize) -> T) -> Option<T>
    where
        T: Add<Output = T> + Mul<f32, Output = T> + Div<f32, Output = T>,
    {
        let (&first, others) = self.meanings[code].split_first()?;
        if others.is_empty() {
            return Some(of_column(first));
        }
        let (mut sum, mut total) = (of_column(first) * self.frequencies[first], self.frequencies[first]);
        for &column in others {
            (sum, total) =
                (sum + of_column(column) * self.frequencies[column], total + self.frequencies[column]);
        }
        Some(sum / total)
    }
}

/// Gives `work` the emission probabilities of some states at a time, with a vector for each column.
#[inline(always)]
fn for_each_block<S: Simd>(simd: S, profile: &Profile, mut work: impl FnMut(Range<usize>, &mut [f32x16<S>])) {
    let (words, columns) = (profile.emissions.words(), profile.alphabet.residues().len());
    let mut block = [f32x16::splat(simd, 0.0); COLUMNS];
    for first in (0..profile.states()).step_by(LANES) {
        // A profile is too short for the hardware to see a pattern in time.
        (0..columns).for_each(|line| prefetch(words, (first + 2 * LANES) * columns + line * LANES));
        // The last block goes back over the one before, so that it is full too.
        let first = first.min(profile.states().saturating_sub(LANES));
        let states = first..profile.states().min(first + LANES);
        let rows = &words[states.start * columns..states.end * columns];
        match profile.alphabet {
            Alphabet::Amino => block = by_column(simd, rows),
            Alphabet::Dna | Alphabet::Rna => block[..4].copy_from_slice(&by_column::<S, 4>(simd, rows)),
        }
        work(states, &mut block[..columns]);
    }
}

/// Lanes past the last of `rows` get ones.
#[inline(always)]
fn by_column<S: Simd, const N: usize>(simd: S, rows: &[[u8; 4]]) -> [f32x16<S>; N] {
    let padded;
    let rows = if rows.len() < N * LANES {
        padded = [rows, &vec![1_f32.to_ne_bytes(); N * LANES - rows.len()]].concat();
        &padded
    } else {
        rows
    };
    let mut vectors = [f32x16::splat(simd, 0.0); N];
    for (vector, &words) in vectors.iter_mut().zip(&rows.as_chunks::<LANES>().0[..N]) {
        *vector = f32x16::load_array(simd, bytemuck::cast(words));
    }
    transpose(vectors)
}

/// Writes as many of `values` as `part` has room for.
#[inline(always)]
fn store<T: Copy>(values: [T; LANES], part: &mut [T]) {
    match part.first_chunk_mut() {
        Some(whole) => *whole = values,
        None => part.copy_from_slice(&values[..part.len()]),
    }
}

#[simd]
fn emission_table<S: Simd>(simd: S, profile: &Profile) -> Vec<f32> {
    let mut table = vec![f32::NEG_INFINITY; SYMBOLS * profile.states()];
    let letters = Letters::of(profile.alphabet);
    for_each_block(
        simd,
        profile,
        #[inline(always)]
        |states, block| {
            for (vector, &frequency) in block.iter_mut().zip(letters.frequencies) {
                for value in vector.as_mut_slice() {
                    *value = ln_ratio(*value, frequency);
                }
            }
            for code in 0..SYMBOLS {
                if let Some(scores) = letters.score(code, |column| block[column]) {
                    store(scores.to_array(), &mut table[code * profile.states()..][states.clone()]);
                }
            }
        },
    );
    table
}

/// Rough logarithms settle all but one byte in a thousand. The others are worked out exactly.
#[simd]
fn byte_table<S: Simd>(simd: S, profile: &Profile) -> Vec<i8> {
    /// In units. Above `i8::MIN`, a rough and an exact score differ by less, also after the rounding
    /// of the 20 terms of an ambiguous letter.
    const DOUBT: f32 = 1.0 / 2048.0;
    /// Adding this rounds a number, which then shows in the sum's low bits.
    const SHIFTER: f32 = (3 << 22) as f32;
    let mut table = vec![i8::MIN; SYMBOLS * profile.states()];
    let letters = Letters::of(profile.alphabet);
    for_each_block(
        simd,
        profile,
        #[inline(always)]
        |states, block| {
            let mut least = f32x16::splat(simd, 1.0);
            for (vector, &frequency) in block.iter_mut().zip(letters.frequencies) {
                least = least.min(*vector);
                *vector = rough_ln(*vector * frequency.recip());
            }
            let is_out_of_range = least.simd_lt(f32::MIN_POSITIVE);
            for code in 0..SYMBOLS {
                let Some(nats) = letters.score(code, |column| block[column]) else { continue };
                let units = (nats * BYTES_PER_NAT).max(f32::from(i8::MIN));
                let shifted = units + SHIFTER;
                let part = &mut table[code * profile.states()..][states.clone()];
                let words: i32x16<S> = shifted.bitcast();
                let halves = words.narrow(words);
                store(*halves.narrow(halves).first_chunk().expect("bytes have more lanes"), part);
                let is_near_half = (units - (shifted - SHIFTER)).abs().simd_gt(0.5 - DOUBT);
                let doubtful = (is_near_half | is_out_of_range).to_bitmask();
                if doubtful != 0 {
                    settle(profile, code, states.start, doubtful, part);
                }
            }
        },
    );
    table
}

/// Works out the `doubtful` ones of a code's `bytes`, which begin at state `first`.
#[cold]
fn settle(profile: &Profile, code: usize, first: usize, doubtful: u64, bytes: &mut [i8]) {
    for (lane, byte) in bytes.iter_mut().enumerate().filter(|(lane, _)| doubtful >> lane & 1 != 0) {
        *byte = exact_byte(profile.emission(first + lane, code));
    }
}

fn exact_byte(nats: f32) -> i8 {
    quantize(nats, BYTES_PER_NAT).max(i8::MIN.into()) as i8
}

/// [`ln_ratio`]'s series, cut after three terms. For a normal number that leaves out under 1.3e-6.
#[inline(always)]
fn rough_ln<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    let bits: i32x16<S> = x.bitcast();
    let exponent = (bits - FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa: f32x16<S> = (bits - (exponent << 23)).bitcast();
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    exponent.to_float::<f32x16<S>>() * LN_2 + s * ((s * s * 0.4 + 2.0 / 3.0) * (s * s) + 2.0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::engine::testing::{levels, seeded};
    use crate::hmm::{Probabilities, testing};

    proptest! {
        #![proptest_config(seeded(200))]

        /// A quarter of the probabilities lie within a few bits of where a byte changes.
        #[test]
        fn tables_hold_the_scores_of_single_states(seed: u64, states in 1..100_usize, is_dna: bool) {
            let random = &mut fastrand::Rng::with_seed(seed);
            let alphabet = if is_dna { Alphabet::Dna } else { Alphabet::Amino };
            let probability = |&frequency: &f32| match random.u8(..100) {
                0 => [0.0, 1e-42, 1e-30][random.usize(..3)],
                1..25 => {
                    let border = frequency * ((random.i32(-135..5) as f32 + 0.5) / 3.0).exp2();
                    f32::from_bits(border.to_bits() + random.u32(..16) - 8)
                }
                _ => random.f32().powi(4),
            };
            let frequencies = alphabet.frequencies().repeat(states);
            let emissions = Probabilities::Held(frequencies.iter().map(probability).collect());
            let profile = Profile { alphabet, emissions, ..testing::profile(random, states) };
            let scores: Vec<_> = (0..SYMBOLS * states).map(|at| profile.emission(at % states, at / states)).collect();
            let bytes: Vec<_> = scores.iter().copied().map(exact_byte).collect();
            for level in levels() {
                prop_assert_eq!(&dispatch!(level, simd => emission_table(simd, &profile)), &scores);
                prop_assert_eq!(&dispatch!(level, simd => byte_table(simd, &profile)), &bytes);
            }
        }
    }
}
