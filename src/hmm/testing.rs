//! Random profiles, and sequences that match them, for tests and `seqwave devices --test`.

use fastrand::Rng;

use super::statistics::{Calibration, Tail};
use super::{Alphabet, Header, Hmm, Probabilities, Profile};
use crate::db::{ChunkBuilder, Database, FinalStop};
use crate::seq::alphabet::{STOP, code};

/// Probabilities that are more uneven the higher `skew` is.
fn distribution(random: &mut Rng, count: usize, skew: i32) -> Vec<f32> {
    let weights: Vec<f32> = (0..count).map(|_| random.f32().powi(skew) + 0.004).collect();
    weights.iter().map(|weight| weight / weights.iter().sum::<f32>()).collect()
}

/// A protein profile. In half of them deletions are so cheap that they run across any block of
/// states, and a quarter have transitions that are impossible.
pub fn profile(random: &mut Rng, states: usize) -> Profile {
    let (deletes_freely, has_zeros) = (random.bool(), random.u8(..4) == 0);
    let mut transitions = Vec::new();
    for _ in 0..=states {
        let mut chance =
            |most: f32| if has_zeros && random.u8(..12) == 0 { 0.0 } else { most * random.f32() };
        let (insert, delete, extend) = (chance(0.1), chance(0.1), chance(0.8));
        let go_on = if deletes_freely { 0.99 - chance(0.05) } else { chance(0.7) };
        transitions.push([1.0 - insert - delete, insert, delete, 1.0 - extend, extend, 1.0 - go_on, go_on]);
    }
    let emissions = Probabilities::Held((0..states).flat_map(|_| distribution(random, 20, 9)).collect());
    let transitions = Probabilities::Held(transitions.into_flattened());
    let tail = |location: f32| Tail { location: location - (states as f32).log2() / 2.0, lambda: 0.7 };
    let calibration = Some(Calibration { msv: tail(-5.5), viterbi: tail(-6.0), forward: tail(-1.0) });
    let header = Header { name: b"random".to_vec(), ..Header::default() };
    let hmm = Hmm { header, alphabet: Alphabet::Amino, calibration, emissions, transitions };
    Profile::new(hmm).expect("the probabilities add up")
}

/// `profile` with the same probabilities of MM, MI, MD, IM, II, DM and DD at every node.
#[cfg(test)]
pub fn with_transitions(profile: &Profile, node: [f32; 7]) -> Profile {
    Profile { transitions: Probabilities::Held(node.repeat(profile.states() + 1)), ..profile.clone() }
}

/// From 1 to `longest` codes: noise of every letter, and pieces of the profile's consensus with
/// jumps of any length between them.
pub fn sequence(random: &mut Rng, profile: &Profile, longest: usize) -> Vec<u8> {
    let (length, longest_piece) = (random.usize(1..=longest), 1 << random.u8(..6));
    let (mut codes, mut state) = (Vec::new(), 0);
    while codes.len() < length {
        if random.u8(..3) == 0 {
            codes.extend((0..random.u8(..40)).map(|_| random.u8(1..=STOP)));
        }
        let reach = profile.states().div_ceil(1 << random.u8(..6));
        state = (state + random.usize(..=reach)) % profile.states();
        let piece = profile.header.consensus[state..].iter().take(random.usize(1..=longest_piece));
        state += piece.len();
        codes.extend(piece.map(|&letter| code(letter)));
    }
    codes.truncate(length);
    codes
}

/// One chunk of `count` sequences for each profile, and an empty record.
pub fn database(random: &mut Rng, profiles: &[Profile], count: usize, longest: usize) -> Database {
    let mut chunk = ChunkBuilder::default();
    for profile in profiles.iter().cycle().take(count * profiles.len()) {
        chunk.push(b"random", sequence(random, profile, longest));
    }
    chunk.push(b"empty", []);
    Database::from_chunks("random".into(), vec![chunk.finish()], FinalStop::Keep).expect("the chunk is small")
}
