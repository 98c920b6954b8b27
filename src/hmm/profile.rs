//! A model as its file gives it, and as scores for local alignment.

use super::statistics::{Calibration, ln};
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
    /// Log odds in nats, laid out as [`Hmm::emissions`].
    emissions: Vec<f32>,
}

impl Profile {
    /// Fails with what is wrong with the model.
    pub(crate) fn new(hmm: Hmm) -> Result<Self, &'static str> {
        let Hmm { mut header, alphabet, calibration, mut emissions, transitions } = hmm;
        let calibration =
            calibration.ok_or("it has no STATS lines, so E-values are unknown; hmmbuild adds them")?;
        if !calibration.is_sound() {
            return Err("its STATS lines hold impossible values");
        }
        let frequencies = alphabet.frequencies();
        // Files round to five decimals, and some tools that edit them are less careful.
        let sums_to_one =
            |row: &[f32]| row.iter().all(|&p| p >= 0.0) && (row.iter().sum::<f32>() - 1.0).abs() < 0.1;
        let inner = &transitions[1..transitions.len() - 1];
        let is_sound = emissions.chunks(frequencies.len()).all(sums_to_one)
            && transitions[..transitions.len() - 1].iter().all(|t| sums_to_one(&t[..3]))
            && inner.iter().all(|t| sums_to_one(&t[3..5]) && sums_to_one(&t[5..]))
            && (header.composition.is_empty() || sums_to_one(&header.composition));
        if !is_sound {
            return Err("some of its probabilities do not add up to 1");
        }
        let states = emissions.chunks(frequencies.len());
        if header.consensus.is_empty() {
            header.consensus = states.clone().map(|state| consensus_letter(alphabet, state)).collect();
        }
        if header.composition.is_empty() {
            let mean = |column| states.clone().map(|state| state[column]).sum::<f32>() / states.len() as f32;
            header.composition = (0..frequencies.len()).map(mean).collect();
        }
        for state in emissions.chunks_mut(frequencies.len()) {
            for (emission, &frequency) in state.iter_mut().zip(frequencies) {
                *emission = libm::log(f64::from(*emission) / f64::from(frequency)) as f32;
            }
        }
        let exits = inner.iter().map(|t| t.map(|p| ln(p.min(1.0)))).chain([[f32::NEG_INFINITY; 7]]);
        let nodes =
            entry_scores(&transitions)?.zip(exits).map(|(entry, exits)| Node::new(entry, exits)).collect();
        Ok(Self { header, alphabet, calibration, nodes, emissions })
    }

    /// The NAME line.
    pub fn name(&self) -> &[u8] {
        &self.header.name
    }

    /// The number of match states.
    pub fn states(&self) -> usize {
        self.nodes.len()
    }

    /// The score of a residue code in a match state, both numbered from 0. An ambiguous letter
    /// gets the expected score of its residues.
    #[inline]
    pub(crate) fn emission(&self, state: usize, code: usize) -> f32 {
        let frequencies = self.alphabet.frequencies();
        let scores = &self.emissions[state * frequencies.len()..];
        match &self.alphabet.meanings()[code][..] {
            [] => f32::NEG_INFINITY,
            &[column] => scores[column],
            columns => {
                let total = |value: &dyn Fn(usize) -> f32| columns.iter().map(|&c| value(c)).sum::<f32>();
                total(&|c| scores[c] * frequencies[c]) / total(&|c| frequencies[c])
            }
        }
    }

    /// Every [`Profile::emission`], by code and then by state.
    pub(crate) fn emission_table(&self) -> Vec<f32> {
        let mut table = Vec::with_capacity(SYMBOLS * self.states());
        for code in 0..SYMBOLS {
            match self.alphabet.meanings()[code][..] {
                [column] => {
                    table.extend(self.emissions[column..].iter().step_by(self.alphabet.residues().len()))
                }
                _ => table.extend((0..self.states()).map(|state| self.emission(state, code))),
            }
        }
        table
    }
}

/// The likeliest residue, in upper case if the state is well conserved.
fn consensus_letter(alphabet: Alphabet, emissions: &[f32]) -> u8 {
    let best = (1..emissions.len()).fold(0, |best, c| if emissions[c] > emissions[best] { c } else { best });
    let letter = alphabet.residues()[best];
    let conserved = if alphabet == Alphabet::Amino { 0.5 } else { 0.9 };
    if emissions[best] >= conserved { letter } else { letter.to_ascii_lowercase() }
}

/// A local alignment enters at each match state in proportion to how often global paths use it.
fn entry_scores(transitions: &[[f32; 7]]) -> Result<impl Iterator<Item = f32>, &'static str> {
    let states = transitions.len() - 1;
    let mut occupancy = vec![transitions[0][1] + transitions[0][0]];
    for (state, t) in transitions[1..states].iter().enumerate() {
        let (used, skipped) = (occupancy[state], 1.0 - f64::from(occupancy[state]));
        occupancy.push((f64::from(used * (t[0] + t[1])) + skipped * f64::from(t[5])).max(0.0) as f32);
    }
    let total: f32 = occupancy.iter().enumerate().map(|(state, used)| used * (states - state) as f32).sum();
    let scores = occupancy.into_iter().map(move |used| ln(used / total));
    (total > 0.0 && total.is_finite()).then_some(scores).ok_or("none of its match states can be reached")
}
