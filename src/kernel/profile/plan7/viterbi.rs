//! The Viterbi filter on the CPU, in saturating 16-bit lanes.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i16x32};
use fearless_simd_macros::simd;

use super::super::Model;
use super::super::lanes::{Lanes, Scratch, Words, stripe};
use super::steps::{Step, Steps, Weight};
use super::{Algorithm, msv};
use crate::hmm::statistics::{LengthScores, WORDS_PER_NAT};

/// The value that stands for 0 bits.
const BASE: i16 = 12_000;
/// Half of the paths that end a domain go on to another: one bit.
const EXIT: i16 = -500;

/// Its raw score is that of the best match state, and HMMER's filter gives the same.
pub struct Viterbi;

impl Algorithm for Viterbi {
    type Weight = i16;

    const NAME: &'static str = "Viterbi";
    const SUMS: bool = false;
    const START: i16 = BASE;
    const EXIT: i16 = EXIT;
    const CELLS_PER_COST: u64 = 8;
    const TOLERANCE: i32 = 0;

    fn cpu(level: Level, model: &Model, sequence: &[u8]) -> i32 {
        let tables = model.viterbi.get_or_init(|| Tables::new(model));
        dispatch!(level, simd => best_match(simd, tables, sequence)).into()
    }

    fn limit(raw: i32, _: &Model, _: usize) -> i32 {
        raw.clamp(i16::MIN.into(), i16::MAX.into())
    }

    fn nats(raw: i32, _: &Model, length: usize) -> f32 {
        if raw >= i16::MAX.into() {
            return f32::INFINITY;
        }
        let words = raw as f32 + f32::from(EXIT - BASE) + f32::from(LengthScores::of(length).leave_word);
        words / WORDS_PER_NAT - msv::FLANKS
    }

    fn emissions(model: &Model) -> Vec<i16> {
        model.words()
    }

    fn leave(length: usize) -> i16 {
        LengthScores::of(length).leave_word
    }
}

pub struct Tables {
    steps: Vec<Step<Words>>,
    emissions: Vec<Words>,
    through: Words,
    /// The most that the delete state which opens each block can gain over entering afresh.
    advantage: Words,
}

impl Tables {
    fn new(model: &Model) -> Self {
        let steps = Steps::<i16>::new(&model.nodes(), 32, model.states().div_ceil(32));
        let mut advantage = vec![i16::ZERO; steps.states.len()];
        for state in (0..model.states() - 1).rev() {
            let (step, next) = (&steps.states[state], &steps.states[state + 1]);
            let at_once = step.delete_match.saturating_sub(next.entry);
            advantage[state] = at_once.max(step.delete_delete.times(advantage[state + 1]));
        }
        Self {
            emissions: stripe(&model.words(), model.states(), i16::ZERO),
            through: Lanes::from_fn(|lane| steps.through[lane]),
            advantage: Lanes::from_fn(|lane| advantage[lane * steps.depth]),
            steps: steps.vectors(|weight| weight),
        }
    }
}

#[simd]
fn best_match<S: Simd>(simd: S, tables: &Tables, sequence: &[u8]) -> i16 {
    let (steps, leave) = (&tables.steps[..], Viterbi::leave(sequence.len()));
    let depth = steps.len();
    let zero = i16x32::splat(simd, i16::ZERO);
    let mut row = Scratch::new([Lanes([i16::ZERO; 32]); 2]);
    let row = row.of_length(depth);
    let mut begin = i16x32::splat(simd, BASE + leave);
    let mut raises_begin = i16x32::splat(simd, BASE - EXIT);
    let mut useless = begin.saturating_sub(tables.advantage.load(simd));
    let (mut best, mut carry, mut last) = (zero, zero, zero);
    for &code in sequence {
        let emissions = &tables.emissions[usize::from(code) * depth..][..depth];
        last = last.max(carry.saturating_add(steps[depth - 1].carried.load(simd)));
        let (mut diagonal, mut delete) = (last.shift_elements_right::<1>(i16::ZERO), zero);
        for ((step, emission), [onward, insert]) in steps.iter().zip(emissions).zip(&mut *row) {
            let entered = diagonal.max(begin.saturating_add(step.entry.load(simd)));
            let (matched, inserted) = (entered.saturating_add(emission.load(simd)), insert.load(simd));
            best = best.max(matched);
            diagonal = onward.load(simd).max(carry.saturating_add(step.carried.load(simd)));
            last = inserted.max(matched.saturating_add(step.match_match.load(simd)));
            last = last.max(delete.saturating_add(step.delete_match.load(simd)));
            onward.store(last);
            let extended = inserted.saturating_add(step.insert_insert.load(simd));
            insert.store(extended.max(matched.saturating_add(step.match_insert.load(simd))));
            delete = delete.saturating_add(step.delete_delete.load(simd));
            delete = delete.max(matched.saturating_add(step.match_delete.load(simd)));
        }
        if best.simd_gt(raises_begin).any_true() {
            let best = best.reduce_max();
            if best == i16::MAX {
                return best;
            }
            begin = i16x32::splat(simd, best + EXIT + leave);
            raises_begin = i16x32::splat(simd, best);
            useless = begin.saturating_sub(tables.advantage.load(simd));
        }
        // Few chains are worth carrying through a whole block, so the scan goes one lane at a time.
        carry = delete.shift_elements_right::<1>(i16::ZERO);
        loop {
            let further =
                carry.saturating_add(tables.through.load(simd)).shift_elements_right::<1>(i16::ZERO);
            if !further.simd_gt(carry.max(useless)).any_true() {
                break;
            }
            carry = carry.max(further);
        }
    }
    best.reduce_max()
}
