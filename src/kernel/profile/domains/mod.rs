//! Finds the domains of a sequence, by HMMER's posterior heuristics.
//!
//! Posterior decoding marks regions that are likely to be homologous. A region that may hold
//! several domains is split into envelopes by sampling alignments and clustering them. Each
//! envelope is then scored and aligned alone. Along the way, each residue gets a null2 score: how
//! well the mere composition of the aligned states explains it.

mod align;
mod cluster;
mod memory;
mod null2;
mod random;
mod sample;
mod sampling_matrix;
#[cfg(test)]
mod tests;

use fearless_simd::{Level, dispatch};

pub use align::Tables as AlignmentTables;
pub use memory::TooLarge;
pub use sampling_matrix::Tables as SamplingTables;

use super::Model;
use super::plan7::backward;
use super::plan7::forward::{self, Flanks, Mode};
use super::subnormals::without_subnormals;
use crate::engine::Cost;
use crate::hmm::{Alignment, Estimates, Span};

/// A region needs a residue that is this likely to be in a domain.
const REGION_PEAK: f32 = 0.25;
/// It reaches as far as residues are this likely.
const REGION_EDGE: f32 = 0.10;
/// It is split if this many domains are expected to end before as many begin.
const SECOND_DOMAIN: f32 = 0.20;

pub struct Envelope {
    pub span: Span,
    /// Forward's score for the envelope as one domain.
    pub nats: f32,
    /// The sum of its residues' null2 scores.
    pub null2: f32,
    pub alignment: Alignment,
}

pub struct Domains {
    pub envelopes: Vec<Envelope>,
    pub estimates: Estimates,
    /// The sum of all residues' null2 scores.
    pub null2: f32,
}

/// About what finding the domains of a pair costs, if it has one or two.
pub fn cost(model: &Model, length: usize) -> Cost {
    (model.states() as u64 + 100) * length as u64
}

/// Whether sequences of these lengths are worth taking through Forward and Backward together.
pub fn go_together(longer: usize, shorter: usize) -> bool {
    // Very long ones would only double a thread's memory.
    longer <= 50_000 && 3 * longer <= 4 * shorter
}

/// A sequence after Forward.
pub struct Parse<'a> {
    level: Level,
    model: &'a Model<'a>,
    sequence: &'a [u8],
    forward: Vec<Flanks>,
    pub nats: f32,
}

/// For each row, from 0: the domains that are expected to have begun and ended, and the
/// probability that the residue is in one.
#[derive(Clone, Copy, Default)]
pub struct Decoded {
    begun: f32,
    ended: f32,
    inside: f32,
}

impl<'a> Parse<'a> {
    /// Two sequences of about the same length take less time together than apart.
    pub fn new<const N: usize>(level: Level, model: &'a Model<'a>, sequences: [&'a [u8]; N]) -> [Self; N] {
        let (tables, modes) = (forward::Tables::of(model), sequences.map(|s| Mode::many_domains(s.len())));
        let mut rows = sequences.map(|sequence| Vec::with_capacity(sequence.len() + 1));
        let nats = without_subnormals(
            || dispatch!(level, simd => forward::run(simd, tables, sequences, modes, |n, row| rows[n].push(row), &mut [])),
        );
        std::array::from_fn(|n| Self {
            level,
            model,
            sequence: sequences[n],
            forward: std::mem::take(&mut rows[n]),
            nats: nats[n],
        })
    }

    /// Runs Backward on parses by one model.
    pub fn decode<const N: usize>(parses: [&Self; N]) -> [Vec<Decoded>; N] {
        let (&Self { level, model, .. }, sequences) = (parses[0], parses.map(|parse| parse.sequence));
        let (tables, modes) = (forward::Tables::of(model), sequences.map(|s| Mode::many_domains(s.len())));
        let forward = parses.map(|parse| &parse.forward[..]);
        without_subnormals(|| {
            let backward =
                dispatch!(level, simd => backward::run(simd, tables, sequences, modes, forward, &mut []));
            std::array::from_fn(|n| decode(forward[n], &backward[n], modes[n]))
        })
    }

    /// Each region's sampling starts afresh from `seed`.
    pub fn domains(&self, rows: &[Decoded], seed: u32) -> Result<Domains, TooLarge> {
        without_subnormals(|| {
            let Self { level, model, sequence, .. } = *self;
            let mut estimates = Estimates { expected: rows[sequence.len()].begun, ..Estimates::default() };
            let (mut envelopes, mut null2) = (Vec::new(), vec![0.0; sequence.len()]);
            for region in regions(rows) {
                let is_split = may_hold_several(rows, region);
                let spans = match is_split {
                    true => {
                        sample::envelopes(level, model, sequence, region, seed, &mut null2[region.range()])?
                    }
                    false => vec![region],
                };
                estimates.regions += 1;
                estimates.clustered += usize::from(is_split);
                estimates.envelopes += spans.len();
                let mut last_end = 0;
                for span in spans {
                    estimates.overlaps += usize::from(span.from <= last_end);
                    let Some(aligned) = align::envelope(level, model, sequence, span)? else { continue };
                    last_end = span.to;
                    let null2 = &mut null2[span.range()];
                    if !is_split {
                        let scores =
                            sequence[span.range()].iter().map(|&code| aligned.null2[usize::from(code)]);
                        null2.iter_mut().zip(scores).for_each(|(null2, score)| *null2 = score);
                    }
                    let (nats, alignment) = (aligned.nats, aligned.alignment);
                    envelopes.push(Envelope { span, nats, null2: null2.iter().sum(), alignment });
                }
            }
            Ok(Domains {
                envelopes,
                estimates,
                null2: null2.iter().copied().map(f64::from).sum::<f64>() as f32,
            })
        })
    }
}

fn decode(forward: &[Flanks], backward: &[Flanks], mode: Mode) -> Vec<Decoded> {
    let mut rows = Vec::with_capacity(forward.len());
    let (mut row, mut above, mut begins) = (Decoded::default(), Flanks::default(), 0.0);
    for ((f, b), factor) in forward.iter().zip(backward).zip(backward::row_factors(forward, backward)) {
        let outside = |before: f32, after: f32| before * after * mode.stay * factor;
        row.inside = 1.0 - (outside(above.n, b.n) + outside(above.j, b.j) + outside(above.c, b.c));
        row.begun += begins;
        row.ended += f.e * b.e * f.scale * factor;
        rows.push(row);
        (above, begins) = (*f, f.b * b.b * f.scale * factor);
    }
    rows
}

fn regions(rows: &[Decoded]) -> Vec<Span> {
    let (mut regions, mut from, mut has_peak) = (Vec::new(), None, false);
    for (i, pair) in (1..).zip(rows.windows(2)) {
        let (above, row) = (pair[0], pair[1]);
        if !has_peak {
            if from.is_none() || row.inside - (row.begun - above.begun) < REGION_EDGE {
                from = Some(i);
            }
            has_peak = row.inside >= REGION_PEAK;
        } else if row.inside - (row.ended - above.ended) < REGION_EDGE {
            regions.extend(from.take().map(|from| Span { from, to: i }));
            has_peak = false;
        }
    }
    regions
}

fn may_hold_several(rows: &[Decoded], region: Span) -> bool {
    let (before, last) = (rows[region.from - 1], rows[region.to]);
    (region.from..=region.to)
        .any(|i| (rows[i].ended - before.ended).min(last.begun - rows[i - 1].begun) >= SECOND_DOMAIN)
}
