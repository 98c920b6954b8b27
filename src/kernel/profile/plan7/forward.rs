//! The Forward algorithm on the CPU, in odds. Every printed score comes from here.
//!
//! A row whose odds grow large is divided by them, and Backward divides by the same numbers.

use bytemuck::Zeroable;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};
use fearless_simd_macros::simd;

use super::super::Model;
use super::super::lanes::{Floats, Lanes, Scratch, stripe};
use super::super::subnormals::without_subnormals;
use super::Algorithm;
use super::steps::{Step, Steps};
use crate::hmm::statistics::WORDS_PER_NAT;
use crate::seq::alphabet::SEPARATOR;

pub const RESCALE_OVER: f32 = 1e4;
/// The filter's scores stay within these 500ths of a bit, which spares a GPU all rescaling.
const FILTER_RANGE: [i32; 2] = [-30_000, 10_000];

/// As a filter, its raw score is in 500ths of a bit, and devices differ in the last few.
pub struct Forward;

impl Forward {
    /// More nats than a filter's score can be off by.
    pub const MARGIN: f32 = 0.03;
}

impl Algorithm for Forward {
    type Weight = f32;

    const NAME: &'static str = "Forward";
    const SUMS: bool = true;
    const START: f32 = 1.0;
    const EXIT: f32 = 0.5;
    const CELLS_PER_COST: u64 = 3;
    const TOLERANCE: i32 = 2;

    fn cpu(level: Level, model: &Model, sequence: &[u8]) -> i32 {
        let (tables, mode) = (Tables::of(model), Mode::many_domains(sequence.len()));
        let [nats] = without_subnormals(
            || dispatch!(level, simd => run(simd, tables, [sequence], [mode], |_, _| {}, &mut [])),
        );
        Self::limit((nats * WORDS_PER_NAT).round() as i32, model, sequence.len())
    }

    fn limit(raw: i32, _: &Model, _: usize) -> i32 {
        raw.clamp(FILTER_RANGE[0], FILTER_RANGE[1])
    }

    fn nats(raw: i32, _: &Model, _: usize) -> f32 {
        if raw >= FILTER_RANGE[1] - Self::TOLERANCE { f32::INFINITY } else { raw as f32 / WORDS_PER_NAT }
    }

    fn emissions(model: &Model) -> Vec<f32> {
        model.odds().to_vec()
    }

    fn leave(length: usize) -> f32 {
        Mode::many_domains(length).leave
    }
}

pub struct Tables {
    pub steps: Vec<Step<Floats>>,
    emissions: Vec<Floats>,
    /// The factors of a scan's four steps, towards higher lanes and towards lower ones.
    pub(super) spans: [Floats; 4],
    pub(super) spans_back: [Floats; 4],
}

impl Tables {
    pub fn of<'a>(model: &'a Model) -> &'a Self {
        model.forward.get_or_init(|| {
            let steps = Steps::<f32>::new(&model.nodes(), 16, model.states().div_ceil(16));
            Self {
                emissions: stripe(model.odds(), model.states(), 0.0),
                spans: [1, 2, 4, 8].map(|distance| Lanes::from_fn(|lane| steps.span_before(lane, distance))),
                spans_back: [1, 2, 4, 8]
                    .map(|distance| Lanes::from_fn(|lane| steps.span(Some(lane), distance))),
                steps: steps.vectors(|weight| weight),
            }
        })
    }

    #[inline(always)]
    pub(super) fn emissions(&self, code: u8) -> &[Floats] {
        &self.emissions[usize::from(code) * self.steps.len()..][..self.steps.len()]
    }
}

/// The probabilities outside the profile's own states.
#[derive(Clone, Copy)]
pub struct Mode {
    /// A flanking state (N, J or C) emits another residue, or is left.
    pub stay: f32,
    pub leave: f32,
    /// After a domain comes another (through J), or none (through C).
    pub repeat: f32,
    pub finish: f32,
}

impl Mode {
    pub fn many_domains(length: usize) -> Self {
        let leave = 3.0 / (length as f32 + 3.0);
        Self { stay: 1.0 - leave, leave, repeat: 0.5, finish: 0.5 }
    }

    pub fn one_domain(length: usize) -> Self {
        let leave = 2.0 / (length as f32 + 2.0);
        Self { stay: 1.0 - leave, leave, repeat: 0.0, finish: 1.0 }
    }
}

/// A row's states outside the profile, by their names in Plan7, after division by `scale`.
#[derive(Clone, Copy, Default)]
pub struct Flanks {
    pub n: f32,
    pub b: f32,
    pub e: f32,
    pub j: f32,
    pub c: f32,
    pub scale: f32,
}

impl Flanks {
    pub fn first(mode: Mode) -> Self {
        Self { n: 1.0, b: mode.leave, scale: 1.0, ..Self::default() }
    }

    /// The next row, in which domains end with odds `e`.
    #[inline(always)]
    pub fn next(self, e: f32, mode: Mode) -> Self {
        let (n, j, c) =
            (self.n * mode.stay, self.j * mode.stay + e * mode.repeat, self.c * mode.stay + e * mode.finish);
        let next = Self { n, b: j * mode.leave + n * mode.leave, e, j, c, scale: 1.0 };
        if e > RESCALE_OVER { next.divided(e) } else { next }
    }

    #[inline(always)]
    pub(super) fn divided(self, scale: f32) -> Self {
        let Self { n, b, e, j, c, .. } = self;
        Self { n: n / scale, b: b / scale, e: e / scale, j: j / scale, c: c / scale, scale }
    }
}

/// What a row holds of one place in the blocks, for each of `N` sequences.
pub(super) type Cell<const N: usize> = [[Floats; 2]; N];

#[inline(always)]
pub(super) fn multiply<S: Simd, const N: usize>(simd: S, row: &mut [Cell<N>], n: usize, factor: f32) {
    for cell in row {
        for odds in &mut cell[n] {
            odds.store(odds.load(simd) * factor);
        }
    }
}

/// Returns each sequence's score in nats, and gives `keep` its number and the flanks of its rows 0
/// to the last. Unless `matrix` is empty, it gets the first sequence's match and insert odds of rows
/// 1 to the last, before each is rescaled.
///
/// Two sequences share the reading of the transitions, and each fills the time in which the other
/// waits for its scan.
#[simd]
pub fn run<S: Simd, const N: usize>(
    simd: S,
    tables: &Tables,
    sequences: [&[u8]; N],
    modes: [Mode; N],
    mut keep: impl FnMut(usize, Flanks),
    matrix: &mut [[Floats; 2]],
) -> [f32; N] {
    let (steps, zero) = (&tables.steps[..], f32x16::splat(simd, 0.0));
    let mut row = Scratch::new([[Floats::zeroed(); 2]; N]);
    let row = row.of_length(steps.len());
    let mut kept_rows = matrix.chunks_exact_mut(steps.len());
    let (mut flanks, mut nats, mut carry) = (modes.map(Flanks::first), [0.0; N], [zero; N]);
    (0..N).for_each(|n| keep(n, flanks[n]));
    for i in 0..sequences.iter().fold(0, |longest, sequence| sequence.len().max(longest)) {
        let (mut emissions, mut begin) = ([&[][..]; N], [0.0; N]);
        for n in 0..N {
            emissions[n] = tables.emissions(sequences[n].get(i).copied().unwrap_or(SEPARATOR));
            begin[n] = flanks[n].b;
        }
        let (delete, end) = match kept_rows.next() {
            Some(kept) => next_row::<S, N, true>(simd, steps, emissions, begin, carry, row, kept),
            None => next_row::<S, N, false>(simd, steps, emissions, begin, carry, row, &mut []),
        };
        for n in 0..N {
            let ([one, two, four, eight], delete) = (&tables.spans, delete[n]);
            let delete = delete.shift_elements_right::<1>(0.0).mul_add_precise(one.load(simd), delete);
            let delete = delete.shift_elements_right::<2>(0.0).mul_add_precise(two.load(simd), delete);
            let delete = delete.shift_elements_right::<4>(0.0).mul_add_precise(four.load(simd), delete);
            let delete = delete.shift_elements_right::<8>(0.0).mul_add_precise(eight.load(simd), delete);
            carry[n] = delete.shift_elements_right::<1>(0.0);
        }
        for n in 0..N {
            if i >= sequences[n].len() {
                continue;
            }
            flanks[n] = flanks[n].next(end[n].reduce_sum(), modes[n]);
            let scale = flanks[n].scale;
            if scale > 1.0 {
                multiply(simd, row, n, scale.recip());
                carry[n] *= scale.recip();
                nats[n] = (f64::from(nats[n]) + libm::log(scale.into())) as f32;
            }
            keep(n, flanks[n]);
        }
    }
    for n in 0..N {
        nats[n] = (f64::from(nats[n]) + libm::log((flanks[n].c * modes[n].leave).into())) as f32;
    }
    nats
}

/// Returns the delete state that leaves each block, and each block's odds of ending a domain.
#[inline(always)]
fn next_row<S: Simd, const N: usize, const KEEPS: bool>(
    simd: S,
    steps: &[Step<Floats>],
    emissions: [&[Floats]; N],
    begin: [f32; N],
    carry: [f32x16<S>; N],
    row: &mut [Cell<N>],
    kept: &mut [[Floats; 2]],
) -> ([f32x16<S>; N], [f32x16<S>; N]) {
    let (zero, last) = ([f32x16::splat(simd, 0.0); N], steps.len() - 1);
    let (mut diagonal, mut delete, mut end) = (zero, zero, zero);
    for n in 0..N {
        let onward = carry[n].mul_add_precise(steps[last].carried.load(simd), row[last][n][0].load(simd));
        diagonal[n] = onward.shift_elements_right::<1>(0.0);
    }
    for (place, (step, cell)) in steps.iter().zip(row).enumerate() {
        let step = step.load(simd);
        for (n, [onward, insert]) in cell.iter_mut().enumerate() {
            let matched = step.entry.mul_add_precise(begin[n], diagonal[n]) * emissions[n][place].load(simd);
            let inserted = insert.load(simd);
            if KEEPS && n == 0 {
                kept[place][0].store(matched);
                kept[place][1].store(inserted);
            }
            end[n] = matched.mul_add_precise(step.exit, end[n]);
            diagonal[n] = carry[n].mul_add_precise(step.carried, onward.load(simd));
            let undeleted = matched.mul_add_precise(step.match_match, inserted);
            onward.store(delete[n].mul_add_precise(step.delete_match, undeleted));
            insert.store(matched.mul_add_precise(step.match_insert, inserted * step.insert_insert));
            delete[n] = delete[n].mul_add_precise(step.delete_delete, matched * step.match_delete);
        }
    }
    (delete, end)
}

impl Step<Floats> {
    #[inline(always)]
    pub(super) fn load<S: Simd>(&self, simd: S) -> Step<f32x16<S>> {
        Step {
            entry: self.entry.load(simd),
            carried: self.carried.load(simd),
            match_match: self.match_match.load(simd),
            delete_match: self.delete_match.load(simd),
            match_insert: self.match_insert.load(simd),
            insert_insert: self.insert_insert.load(simd),
            match_delete: self.match_delete.load(simd),
            delete_delete: self.delete_delete.load(simd),
            exit: self.exit.load(simd),
            carried_back: self.carried_back.load(simd),
        }
    }
}
