//! A model as its file gives it, and the checks that it must pass.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x4, mask32x4};
use fearless_simd_macros::simd;

use super::statistics::Calibration;
use super::{Alphabet, Probabilities};
use crate::index::memory::prefetch;

/// The score thresholds that a profile's curators can set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cutoff {
    /// The GA line.
    Gathering,
    /// The TC line.
    Trusted,
    /// The NC line.
    Noise,
}

impl Cutoff {
    pub(crate) fn tag(self) -> &'static str {
        ["GA", "TC", "NC"][self as usize]
    }
}

/// What a file says about a model, apart from its probabilities.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Header {
    pub name: Vec<u8>,
    pub accession: Vec<u8>,
    pub description: Vec<u8>,
    /// For each [`Cutoff`], the bits that a sequence and a domain need.
    pub cutoffs: [Option<[f32; 2]>; 3],
    /// These three have a letter for each state, or are empty.
    pub consensus: Vec<u8>,
    pub reference: Vec<u8>,
    pub structure: Vec<u8>,
    /// The mean residue frequencies of the model's sequences, if the file has them.
    pub composition: Vec<f32>,
}

/// A model that has not been checked.
pub struct Hmm {
    pub header: Header,
    pub alphabet: Alphabet,
    pub calibration: Option<Calibration>,
    /// Each match state's emissions, one state after another.
    pub emissions: Probabilities,
    /// From the begin node and then from each state: MM, MI, MD, IM, II, DM, DD.
    pub transitions: Probabilities,
}

/// A calibrated profile, ready to search with.
#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    pub(crate) header: Header,
    pub(crate) alphabet: Alphabet,
    pub(crate) calibration: Calibration,
    /// These two are as in [`Hmm`].
    pub(crate) emissions: Probabilities,
    pub(crate) transitions: Probabilities,
}

impl Profile {
    /// Fails with what is wrong with the model.
    pub(crate) fn new(hmm: Hmm) -> Result<Self, &'static str> {
        let Hmm { mut header, alphabet, calibration, emissions, transitions } = hmm;
        let calibration =
            calibration.ok_or("it has no STATS lines, so E-values are unknown; hmmbuild adds them")?;
        if !calibration.is_sound() {
            return Err("its STATS lines hold impossible values");
        }
        let nodes = transitions.words().as_chunks::<7>().0;
        let (states, begin) = (nodes.len() - 1, nodes[0].map(f32::from_ne_bytes));
        let is_sound = dispatch!(Level::new(), simd => emissions_add_up(simd, &emissions, alphabet)
                && transitions_add_up(simd, &nodes[1..]))
            && is_distribution(&begin[..3])
            && (header.composition.is_empty() || is_distribution(&header.composition));
        if !is_sound {
            return Err("some of its probabilities do not add up to 1");
        }
        let from_deletes = nodes[1..states].iter().map(|node| f32::from_ne_bytes(node[5]));
        if !from_deletes.chain([begin[0] + begin[1]]).any(|way_in| way_in > 1e-30) {
            return Err("none of its match states can be reached");
        }
        let columns = alphabet.residues().len();
        if header.consensus.is_empty() {
            header.consensus =
                emissions.values().chunks(columns).map(|state| consensus_letter(alphabet, state)).collect();
        }
        if header.composition.is_empty() {
            let values = emissions.values();
            let mean = |column| values.iter().skip(column).step_by(columns).sum::<f32>() / states as f32;
            header.composition = (0..columns).map(mean).collect();
        }
        Ok(Self { header, alphabet, calibration, emissions, transitions })
    }

    /// The NAME line.
    pub fn name(&self) -> &[u8] {
        &self.header.name
    }

    /// The number of match states.
    pub fn states(&self) -> usize {
        self.header.consensus.len()
    }

    /// Lets a mapped file's pages for some consecutive profiles go, until they are next read.
    pub(crate) fn release(profiles: &[Self]) {
        if let (Some(first), Some(last)) = (profiles.first(), profiles.last()) {
            first.emissions.release_through(&last.transitions);
        }
    }
}

/// How far a sum may be from 1. Files round to five decimals, and some tools that edit them are less careful.
const SLACK: f32 = 0.1;
/// In bytes.
const LOOKAHEAD: usize = 2048;

fn is_distribution(values: &[f32]) -> bool {
    (values.iter().sum::<f32>() - 1.0).abs() < SLACK && values.iter().all(|&p| p >= 0.0)
}

/// Whether each state's emissions are a distribution. Every alphabet has a multiple of four residues.
#[simd]
fn emissions_add_up<S: Simd>(simd: S, emissions: &Probabilities, alphabet: Alphabet) -> bool {
    let zero = f32x4::splat(simd, 0.0);
    let (mut least, mut is_sound) = (zero, true);
    for state in emissions.words().as_chunks::<4>().0.chunks_exact(alphabet.residues().len() / 4) {
        // Checking a mapped file mostly waits for memory.
        prefetch(state, LOOKAHEAD / 16);
        prefetch(state, LOOKAHEAD / 16 + 4);
        let (mut sums, mut lowest) = (zero, zero);
        for &four in state {
            let four = f32x4::load_array(simd, bytemuck::cast(four));
            (sums, lowest) = (sums + four, lowest.min(four));
        }
        is_sound &= (sums.reduce_sum() - 1.0).abs() < SLACK;
        least = least.min(lowest);
    }
    is_sound && least.reduce_min() >= 0.0
}

/// The same for the ways out of the three states of all `nodes` but the last, whose own are not used.
#[simd]
fn transitions_add_up<S: Simd>(simd: S, nodes: &[[[u8; 4]; 7]]) -> bool {
    let mut is_sound = mask32x4::splat(simd, true);
    for node in &nodes[..nodes.len() - 1] {
        prefetch(node, LOOKAHEAD / 4);
        let [mm, mi, md, im, ii, dm, dd] = bytemuck::cast::<_, [f32; 7]>(*node);
        let sums = f32x4::load_array(simd, [mm + mi + md, im + ii, dm + dd, 1.0]);
        let least = f32x4::load_array(simd, [mm, mi, md, im]).min(f32x4::load_array(simd, [im, ii, dm, dd]));
        is_sound &= (sums - 1.0).abs().simd_lt(SLACK) & least.simd_ge(0.0);
    }
    is_sound.all_true()
}

/// The likeliest residue, in upper case if the state is well conserved.
fn consensus_letter(alphabet: Alphabet, emissions: &[f32]) -> u8 {
    let best = (1..emissions.len()).fold(0, |best, c| if emissions[c] > emissions[best] { c } else { best });
    let letter = alphabet.residues()[best];
    let conserved = if alphabet == Alphabet::Amino { 0.5 } else { 0.9 };
    if emissions[best] >= conserved { letter } else { letter.to_ascii_lowercase() }
}
