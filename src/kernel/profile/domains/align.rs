//! Scores one envelope, and finds its optimal-accuracy alignment: the path with the greatest sum
//! of posterior probabilities.

use bytemuck::Zeroable;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};
use fearless_simd_macros::simd;

use super::super::Model;
use super::super::lanes::{Floats, Lanes, Scratch};
use super::super::plan7::backward;
use super::super::plan7::forward::{self, Mode};
use super::super::plan7::steps::{Step, Steps, Weight};
use super::memory::{TooLarge, with_matrix};
use super::null2::Odds;
use crate::hmm::statistics::ln;
use crate::hmm::{Alignment, Column, SYMBOLS, Span};

const SHUT: f32 = f32::NEG_INFINITY;

/// A transition adds nothing to a path's accuracy, but an impossible one shuts the path.
#[derive(Clone, Copy)]
struct Gate(f32);

impl Weight for Gate {
    const ZERO: Self = Self(SHUT);
    const ONE: Self = Self(0.0);

    fn of(nats: f32) -> Self {
        if f32::of(nats) > 0.0 { Self::ONE } else { Self::ZERO }
    }

    fn plus(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }

    fn times(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }

    fn bits(self) -> u32 {
        self.0.to_bits()
    }
}

pub struct Tables {
    gates: Vec<Step<Floats>>,
    spans: [Floats; 4],
    /// Nearly all profiles allow every transition, and their gates need not be read.
    has_shut_gates: bool,
    pub(super) state_odds: Vec<Odds>,
}

impl Tables {
    pub(super) fn of<'a>(model: &'a Model) -> &'a Self {
        model.alignment.get_or_init(|| {
            let steps = Steps::<Gate>::new(&model.profile.nodes, 16, model.states().div_ceil(16));
            let (last, inner) = steps.states[..model.states()].split_last().expect("a profile has a state");
            let gates = |s: &Step<Gate>| {
                [
                    s.entry,
                    s.match_match,
                    s.delete_match,
                    s.match_insert,
                    s.insert_insert,
                    s.match_delete,
                    s.delete_delete,
                ]
            };
            Self {
                has_shut_gates: inner.iter().flat_map(gates).chain([last.entry]).any(|gate| gate.0 == SHUT),
                gates: steps.vectors(|gate| gate.0),
                spans: [1, 2, 4, 8]
                    .map(|distance| Lanes::from_fn(|lane| steps.span_before(lane, distance).0)),
                state_odds: Odds::of_states(model),
            }
        })
    }
}

pub struct Aligned {
    pub nats: f32,
    /// The null2 score of each code.
    pub null2: [f32; SYMBOLS],
    pub alignment: Alignment,
}

/// A row's posterior probabilities outside the profile, and the best sums that reach them.
#[derive(Clone, Copy)]
struct Row {
    /// Turns the row of `Matrices::posteriors` into probabilities.
    factor: f32,
    before: f32,
    after: f32,
    /// The best sum for a path that is still before the domain, and for one that ends it here.
    unbegun: f32,
    ending: f32,
}

struct Matrices<'a> {
    depth: usize,
    /// From row 1: match and insert.
    posteriors: &'a [[Floats; 2]],
    /// From row 0: the best sums in match, insert and delete.
    sums: &'a mut [[Floats; 3]],
    rows: Vec<Row>,
}

/// `None` means that the odds left the range of an `f32`; HMMER drops such an envelope too.
pub fn envelope(
    level: Level,
    model: &Model,
    sequence: &[u8],
    span: Span,
) -> Result<Option<Aligned>, TooLarge> {
    let (odds, tables) = (forward::Tables::of(model), Tables::of(model));
    let (mode, codes, depth) = (Mode::one_domain(sequence.len()), &sequence[span.range()], odds.steps.len());
    with_matrix((5 * codes.len() + 3) * depth, |room| {
        let (posteriors, sums) = room.split_at_mut(2 * codes.len() * depth);
        let (posteriors, sums) = (posteriors.as_chunks_mut().0, sums.as_chunks_mut().0);
        let (mut forward, mut backward) = (Vec::with_capacity(codes.len() + 1), Vec::new());
        let nats = dispatch!(level, simd => forward::run(simd, odds, codes, mode, |row| forward.push(row), posteriors));
        dispatch!(level, simd => backward::run(simd, odds, codes, mode, &forward, &mut backward, posteriors));

        let (mut rows, mut above) = (Vec::with_capacity(forward.len()), forward::Flanks::default());
        let mut unbegun = 0.0;
        for ((f, b), factor) in forward.iter().zip(&backward).zip(backward::row_factors(&forward, &backward))
        {
            let (before, after) = (above.n * b.n * mode.stay * factor, above.c * b.c * mode.stay * factor);
            unbegun += before;
            rows.push(Row { factor, before, after, unbegun, ending: SHUT });
            above = *f;
        }
        if !nats.is_finite() || !rows.iter().all(|row| (row.factor + row.before + row.after).is_finite()) {
            return None;
        }
        let mut matrices = Matrices { depth, posteriors, sums, rows };
        let null2 = match tables.has_shut_gates {
            true => dispatch!(level, simd => fill::<_, true>(simd, tables, &mut matrices)),
            false => dispatch!(level, simd => fill::<_, false>(simd, tables, &mut matrices)),
        };
        let null2: [_; SYMBOLS] = std::array::from_fn(|code| null2.of(code as u8) as f32);
        let mut alignment = matrices.trace(tables).filter(|_| null2.iter().all(|odds| odds.is_finite()))?;
        alignment.residues = alignment.residues.shifted(span.from - 1);
        Some(Aligned { nats, null2: null2.map(ln), alignment })
    })
}

#[inline(always)]
fn through<S: Simd, const GATED: bool>(sum: f32x16<S>, gate: &Floats) -> f32x16<S> {
    if GATED { sum + gate.load(sum.simd) } else { sum }
}

/// Fills in the best sums. Returns the null2 odds, for which it reads the same probabilities.
#[simd]
fn fill<S: Simd, const GATED: bool>(simd: S, tables: &Tables, matrices: &mut Matrices) -> Odds {
    let Matrices { depth, posteriors, ref mut sums, ref mut rows } = *matrices;
    let (gates, shut) = (&tables.gates[..depth], f32x16::splat(simd, SHUT));
    let mut matches = Scratch::new(Floats::zeroed());
    let (matches, mut inserts) = (matches.of_length(depth), f32x16::splat(simd, 0.0));
    sums[..depth].fill([Lanes([SHUT; 16]); 3]);
    for (i, posteriors) in posteriors.chunks_exact(depth).enumerate() {
        let (above, row) = sums[i * depth..][..2 * depth].split_at_mut(depth);
        let (begin, factor) = (f32x16::splat(simd, rows[i].unbegun), rows[i + 1].factor);
        let mut diagonal =
            onward::<S, GATED>(simd, &above[depth - 1], &gates[depth - 1]).shift_elements_right::<1>(SHUT);
        let (mut delete, mut ending) = (shut, shut);
        for ((((cell, above), posterior), gate), uses) in
            row.iter_mut().zip(&*above).zip(posteriors).zip(gates).zip(&mut *matches)
        {
            let (as_match, as_insert) = (posterior[0].load(simd) * factor, posterior[1].load(simd) * factor);
            uses.store(uses.load(simd) + as_match);
            inserts += as_insert;
            // `exit` shuts the states that only fill up the vectors.
            let matched =
                diagonal.max(through::<S, GATED>(begin, &gate.entry)) + (as_match + gate.exit.load(simd));
            let opened = through::<S, GATED>(above[0].load(simd), &gate.match_insert);
            let inserted =
                opened.max(through::<S, GATED>(above[1].load(simd), &gate.insert_insert)) + as_insert;
            diagonal = onward::<S, GATED>(simd, above, gate);
            cell[0].store(matched);
            cell[1].store(inserted);
            cell[2].store(delete);
            delete = through::<S, GATED>(matched, &gate.match_delete)
                .max(through::<S, GATED>(delete, &gate.delete_delete));
            ending = ending.max(matched);
        }
        let [one, two, four, eight] = &tables.spans;
        let delete = delete.max(through::<S, GATED>(delete.shift_elements_right::<1>(SHUT), one));
        let delete = delete.max(through::<S, GATED>(delete.shift_elements_right::<2>(SHUT), two));
        let delete = delete.max(through::<S, GATED>(delete.shift_elements_right::<4>(SHUT), four));
        let delete = delete.max(through::<S, GATED>(delete.shift_elements_right::<8>(SHUT), eight));
        let mut carry = delete.shift_elements_right::<1>(SHUT);
        for (cell, gate) in row.iter_mut().zip(gates) {
            cell[2].store(cell[2].load(simd).max(carry));
            carry = through::<S, GATED>(carry, &gate.delete_delete);
        }
        rows[i + 1].ending = ending.reduce_max();
    }
    let outside: f32 = rows.iter().map(|row| row.before + row.after).sum();
    let mut mixture = Odds::ONE.times((inserts.reduce_sum() + outside).into());
    for (lane, block) in tables.state_odds.chunks(depth).enumerate() {
        for (odds, uses) in block.iter().zip(&*matches) {
            mixture = mixture.plus(odds.times(uses.0[lane].into()));
        }
    }
    mixture.times(1.0 / (rows.len() - 1) as f64)
}

/// The best sum with which a path can leave a node for the next match state.
#[inline(always)]
fn onward<S: Simd, const GATED: bool>(simd: S, cell: &[Floats; 3], gate: &Step<Floats>) -> f32x16<S> {
    let matched = through::<S, GATED>(cell[0].load(simd), &gate.match_match);
    matched.max(cell[1].load(simd)).max(through::<S, GATED>(cell[2].load(simd), &gate.delete_match))
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Match,
    Insert,
    Delete,
}

impl Matrices<'_> {
    /// The row where the best path leaves the domain, and that path's sum. Ties go to the later row.
    fn best_end(&self) -> (usize, f32) {
        let extend = |(end, sum): (usize, f32), (i, row): (usize, &Row)| {
            if sum + row.after > row.ending { (end, sum + row.after) } else { (i, row.ending) }
        };
        self.rows.iter().enumerate().fold((0, SHUT), extend)
    }

    /// Breaks ties as HMMER does.
    fn trace(&self, tables: &Tables) -> Option<Alignment> {
        let (depth, states) = (self.depth, tables.state_odds.len());
        let place = |state: usize| (state as u32 % depth as u32) as usize;
        let lane = |state: usize| (state as u32 / depth as u32) as usize;
        let sums =
            |i: usize, state| self.sums[i * depth + place(state)].each_ref().map(|sums| sums.0[lane(state)]);
        let gate =
            |state, field: fn(&Step<Floats>) -> &Floats| field(&tables.gates[place(state)]).0[lane(state)];
        let tenths = |i: usize, state, kind: usize| {
            Column::tenths(
                self.posteriors[(i - 1) * depth + place(state)][kind].0[lane(state)] * self.rows[i].factor,
            )
        };

        let (last_row, correct) = self.best_end();
        let stripe = states.div_ceil(4).max(2);
        let ends = (0..states).filter(|&state| sums(last_row, state)[0] == self.rows[last_row].ending);
        let last_state =
            ends.max_by_key(|state| (state % stripe, state / stripe)).filter(|_| correct.is_finite())?;
        let (mut i, mut state, mut kind) = (last_row, last_state, State::Match);
        let mut columns = Vec::with_capacity(last_row);
        loop {
            match kind {
                State::Match => {
                    columns.push(Column::Match(tenths(i, state, 0)));
                    if state == 0 || i == 1 {
                        break;
                    }
                    let [matched, inserted, deleted] = sums(i - 1, state - 1);
                    let ways = [
                        (Some(State::Match), matched + gate(state - 1, |g| &g.match_match)),
                        (Some(State::Insert), inserted),
                        (Some(State::Delete), deleted + gate(state - 1, |g| &g.delete_match)),
                        (None, self.rows[i - 1].unbegun + gate(state, |g| &g.entry)),
                    ];
                    let Some(best) =
                        ways.into_iter().reduce(|best, way| if way.1 > best.1 { way } else { best })?.0
                    else {
                        break;
                    };
                    (i, state, kind) = (i - 1, state - 1, best);
                }
                State::Insert => {
                    columns.push(Column::Insert(tenths(i, state, 1)));
                    i = Some(i - 1).filter(|&i| i > 0)?;
                    let [matched, inserted, _] = sums(i, state);
                    if matched + gate(state, |g| &g.match_insert)
                        >= inserted + gate(state, |g| &g.insert_insert)
                    {
                        kind = State::Match;
                    }
                }
                State::Delete => {
                    columns.push(Column::Delete);
                    state = state.checked_sub(1)?;
                    let [matched, _, deleted] = sums(i, state);
                    if matched + gate(state, |g| &g.match_delete)
                        >= deleted + gate(state, |g| &g.delete_delete)
                    {
                        kind = State::Match;
                    }
                }
            }
        }
        columns.reverse();
        let (states, residues) =
            (Span { from: state + 1, to: last_state + 1 }, Span { from: i, to: last_row });
        Some(Alignment { states, residues, columns, correct })
    }
}
