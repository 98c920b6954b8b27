//! A model as its file gives it, and as scores for local alignment.

use super::elementary::ln_each;
use super::statistics::Calibration;
use super::{Alphabet, SYMBOLS};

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

/// A model in probabilities.
pub struct Hmm {
    pub header: Header,
    pub alphabet: Alphabet,
    pub calibration: Option<Calibration>,
    /// Each match state's emissions, one state after another.
    pub emissions: Vec<f32>,
    /// From the begin node and then from each state: MM, MI, MD, IM, II, DM, DD.
    pub transitions: Vec<[f32; 7]>,
}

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

/// A calibrated profile, ready to search with.
#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    pub(crate) header: Header,
    pub(crate) alphabet: Alphabet,
    pub(crate) calibration: Calibration,
    pub(crate) nodes: Vec<Node>,
    /// Log odds in nats, by the alphabet's residue and then by state.
    emissions: Vec<f32>,
}

impl Profile {
    /// Fails with what is wrong with the model.
    pub(crate) fn new(hmm: Hmm) -> Result<Self, &'static str> {
        let Hmm { mut header, alphabet, calibration, emissions, mut transitions } = hmm;
        let calibration =
            calibration.ok_or("it has no STATS lines, so E-values are unknown; hmmbuild adds them")?;
        if !calibration.is_sound() {
            return Err("its STATS lines hold impossible values");
        }
        let frequencies = alphabet.frequencies();
        let states = emissions.chunks_exact(frequencies.len());
        let (mut scores, mut totals) = (vec![0.0; emissions.len()], vec![0.0; states.len()]);
        for (column, row) in scores.chunks_mut(states.len()).enumerate() {
            row.iter_mut().zip(states.clone()).for_each(|(p, state)| *p = state[column]);
            totals.iter_mut().zip(row).for_each(|(total, p)| *total += as_term(*p));
        }
        // Files round to five decimals, and some tools that edit them are less careful.
        let is_one = |total: f32| (total - 1.0).abs() < 0.1;
        let sums_to_one = |row: &[f32]| is_one(row.iter().copied().map(as_term).sum());
        let inner = &transitions[1..transitions.len() - 1];
        let is_sound = totals.into_iter().all(is_one)
            && transitions[..transitions.len() - 1].iter().all(|t| sums_to_one(&t[..3]))
            && inner.iter().all(|t| sums_to_one(&t[3..5]) && sums_to_one(&t[5..]))
            && (header.composition.is_empty() || sums_to_one(&header.composition));
        if !is_sound {
            return Err("some of its probabilities do not add up to 1");
        }
        if header.consensus.is_empty() {
            header.consensus = states.clone().map(|state| consensus_letter(alphabet, state)).collect();
        }
        if header.composition.is_empty() {
            let mean = |row: &[f32]| row.iter().sum::<f32>() / row.len() as f32;
            header.composition = scores.chunks(states.len()).map(mean).collect();
        }
        scores
            .chunks_mut(states.len())
            .zip(frequencies)
            .for_each(|(row, &frequency)| ln_each(row, frequency));
        let entries = entry_scores(&transitions)?;
        transitions[states.len()] = [0.0; 7];
        let exits = transitions[1..].as_flattened_mut();
        exits.iter_mut().for_each(|p| *p = p.min(1.0));
        ln_each(exits, 1.0);
        let nodes = entries.into_iter().zip(&transitions[1..]).map(|(entry, &exits)| Node::new(entry, exits));
        Ok(Self { header, alphabet, calibration, nodes: nodes.collect(), emissions: scores })
    }

    /// The NAME line.
    pub fn name(&self) -> &[u8] {
        &self.header.name
    }

    /// The number of match states.
    pub fn states(&self) -> usize {
        self.nodes.len()
    }

    /// The score of a residue code in a match state, both numbered from 0.
    #[inline]
    pub(crate) fn emission(&self, state: usize, code: usize) -> f32 {
        let mut score = [0.0];
        self.emissions(code, state, &mut score);
        score[0]
    }

    /// Fills `scores` with those of a residue code, from state `first` on. An ambiguous letter gets
    /// the expected score of its residues.
    #[inline(always)]
    pub(crate) fn emissions(&self, code: usize, first: usize, scores: &mut [f32]) {
        let (frequencies, count) = (self.alphabet.frequencies(), scores.len());
        let row = |column: usize| &self.emissions[column * self.states() + first..][..count];
        match &self.alphabet.meanings()[code][..] {
            [] => scores.fill(f32::NEG_INFINITY),
            &[column] => scores.copy_from_slice(row(column)),
            columns => {
                scores.fill(0.0);
                let mut total = 0.0;
                for &column in columns {
                    let frequency = frequencies[column];
                    scores.iter_mut().zip(row(column)).for_each(|(sum, score)| *sum += score * frequency);
                    total += frequency;
                }
                scores.iter_mut().for_each(|sum| *sum /= total);
            }
        }
    }

    /// Every [`Profile::emission`], by code and then by state.
    pub(crate) fn emission_table(&self) -> Vec<f32> {
        let mut table = vec![0.0; SYMBOLS * self.states()];
        for (code, row) in table.chunks_mut(self.states()).enumerate() {
            self.emissions(code, 0, row);
        }
        table
    }
}

/// A negative probability spoils any sum that it is part of.
#[inline]
fn as_term(p: f32) -> f32 {
    if p < 0.0 { f32::NAN } else { p }
}

/// The likeliest residue, in upper case if the state is well conserved.
fn consensus_letter(alphabet: Alphabet, emissions: &[f32]) -> u8 {
    let best = (1..emissions.len()).fold(0, |best, c| if emissions[c] > emissions[best] { c } else { best });
    let letter = alphabet.residues()[best];
    let conserved = if alphabet == Alphabet::Amino { 0.5 } else { 0.9 };
    if emissions[best] >= conserved { letter } else { letter.to_ascii_lowercase() }
}

/// A local alignment enters at each match state in proportion to how often global paths use it.
fn entry_scores(transitions: &[[f32; 7]]) -> Result<Vec<f32>, &'static str> {
    let states = transitions.len() - 1;
    let mut occupancy = Vec::with_capacity(states);
    occupancy.push(transitions[0][1] + transitions[0][0]);
    for (state, t) in transitions[1..states].iter().enumerate() {
        let (used, skipped) = (occupancy[state], 1.0 - f64::from(occupancy[state]));
        occupancy.push((f64::from(used * (t[0] + t[1])) + skipped * f64::from(t[5])).max(0.0) as f32);
    }
    let total: f32 = occupancy.iter().enumerate().map(|(state, used)| used * (states - state) as f32).sum();
    occupancy.iter_mut().for_each(|used| *used /= total);
    ln_each(&mut occupancy, 1.0);
    (total > 0.0 && total.is_finite()).then_some(occupancy).ok_or("none of its match states can be reached")
}
