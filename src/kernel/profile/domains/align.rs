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
use crate::hmm::elementary::ln_each;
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
            let steps = Steps::<Gate>::new(&model.nodes(), 16, model.states().div_ceil(16));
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
    /// From row 1: the best sum that comes to each match state from the node before. The sums in
    /// the states themselves follow from these, and are worked out again only along the best path.
    arriving: &'a mut [Floats],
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
    with_matrix(3 * codes.len() * depth, |room| {
        let (posteriors, arriving) = room.split_at_mut(2 * codes.len() * depth);
        let posteriors = posteriors.as_chunks_mut().0;
        let mut forward = Vec::with_capacity(codes.len() + 1);
        let [nats] = dispatch!(level, simd => forward::run(simd, odds, [codes], [mode], |_, row| forward.push(row), posteriors));
        let [backward] =
            dispatch!(level, simd => backward::run(simd, odds, [codes], [mode], [&forward], posteriors));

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
        let mut matrices = Matrices { depth, posteriors, arriving, rows };
        let null2 = match tables.has_shut_gates {
            true => dispatch!(level, simd => fill::<_, true>(simd, tables, &mut matrices)),
            false => dispatch!(level, simd => fill::<_, false>(simd, tables, &mut matrices)),
        };
        let mut null2: [_; SYMBOLS] = std::array::from_fn(|code| null2.of(code as u8) as f32);
        if !null2.iter().all(|odds| odds.is_finite()) {
            return None;
        }
        ln_each(&mut null2);
        let mut alignment = Tracer { tables, matrices: &matrices }.trace()?;
        alignment.residues = alignment.residues.shifted(span.from - 1);
        Some(Aligned { nats, null2, alignment })
    })
}

#[inline(always)]
fn through<S: Simd, const GATED: bool>(sum: f32x16<S>, gate: &Floats) -> f32x16<S> {
    if GATED { sum + gate.load(sum.simd) } else { sum }
}

/// Fills in the best sums, by Forward's recurrence with maxima. Returns the null2 odds, for which
/// it reads the same probabilities.
#[simd]
fn fill<S: Simd, const GATED: bool>(simd: S, tables: &Tables, matrices: &mut Matrices) -> Odds {
    let Matrices { depth, posteriors, ref mut arriving, ref mut rows } = *matrices;
    let (gates, shut) = (&tables.gates[..depth], f32x16::splat(simd, SHUT));
    let mut row = Scratch::new([Lanes([SHUT; 16]), Lanes([SHUT; 16]), Floats::zeroed()]);
    let (row, mut inserts, mut carry) = (row.of_length(depth), f32x16::splat(simd, 0.0), shut);
    for (i, (posteriors, arriving)) in
        posteriors.chunks_exact(depth).zip(arriving.chunks_exact_mut(depth)).enumerate()
    {
        let (begin, factor) = (f32x16::splat(simd, rows[i].unbegun), rows[i + 1].factor);
        let last = row[depth - 1][0].load(simd).max(through::<S, GATED>(carry, &gates[depth - 1].carried));
        let (mut diagonal, mut delete, mut ending) = (last.shift_elements_right::<1>(SHUT), shut, shut);
        for ((([onward, insert, uses], posterior), gate), arriving) in
            row.iter_mut().zip(posteriors).zip(gates).zip(arriving)
        {
            let (as_match, as_insert) = (posterior[0].load(simd) * factor, posterior[1].load(simd) * factor);
            uses.store(uses.load(simd) + as_match);
            inserts += as_insert;
            arriving.store(diagonal);
            // `exit` shuts the states that only fill up the vectors.
            let matched =
                diagonal.max(through::<S, GATED>(begin, &gate.entry)) + (as_match + gate.exit.load(simd));
            let inserted = insert.load(simd) + as_insert;
            diagonal = onward.load(simd).max(through::<S, GATED>(carry, &gate.carried));
            let undeleted = through::<S, GATED>(matched, &gate.match_match).max(inserted);
            onward.store(undeleted.max(through::<S, GATED>(delete, &gate.delete_match)));
            let opened = through::<S, GATED>(matched, &gate.match_insert);
            insert.store(opened.max(through::<S, GATED>(inserted, &gate.insert_insert)));
            delete = through::<S, GATED>(matched, &gate.match_delete)
                .max(through::<S, GATED>(delete, &gate.delete_delete));
            ending = if GATED { ending.max(matched) } else { delete };
        }
        let [one, two, four, eight] = &tables.spans;
        let delete = delete.max(through::<S, GATED>(delete.shift_elements_right::<1>(SHUT), one));
        let delete = delete.max(through::<S, GATED>(delete.shift_elements_right::<2>(SHUT), two));
        let delete = delete.max(through::<S, GATED>(delete.shift_elements_right::<4>(SHUT), four));
        let delete = delete.max(through::<S, GATED>(delete.shift_elements_right::<8>(SHUT), eight));
        carry = delete.shift_elements_right::<1>(SHUT);
        rows[i + 1].ending = ending.reduce_max();
    }
    let outside: f32 = rows.iter().map(|row| row.before + row.after).sum();
    let mut mixture = Odds::ONE.times((inserts.reduce_sum() + outside).into());
    for (lane, block) in tables.state_odds.chunks(depth).enumerate() {
        for (odds, [_, _, uses]) in block.iter().zip(&*row) {
            mixture = mixture.plus(odds.times(uses.0[lane].into()));
        }
    }
    mixture.times(1.0 / (rows.len() - 1) as f64)
}

/// Follows the best path back, breaking ties as HMMER does. Rows count from 1, and states from 0.
struct Tracer<'a> {
    tables: &'a Tables,
    matrices: &'a Matrices<'a>,
}

/// Where a state is in a row of vectors.
#[derive(Clone, Copy)]
struct At {
    place: usize,
    lane: usize,
}

impl Tracer<'_> {
    #[inline]
    fn locate(&self, state: usize) -> At {
        let (state, depth) = (state as u32, self.matrices.depth as u32);
        At { place: (state % depth) as usize, lane: (state / depth) as usize % 16 }
    }

    #[inline]
    fn gate(&self, at: At, field: fn(&Step<Floats>) -> &Floats) -> f32 {
        field(&self.tables.gates[at.place]).0[at.lane]
    }

    /// Of the match state and of the insert state.
    #[inline]
    fn posteriors(&self, i: usize, at: At) -> [f32; 2] {
        let Matrices { depth, posteriors, rows, .. } = self.matrices;
        let [matched, inserted] = &posteriors[(i - 1) * depth + at.place];
        [matched.0[at.lane] * rows[i].factor, inserted.0[at.lane] * rows[i].factor]
    }

    #[inline]
    fn arriving(&self, i: usize, at: At) -> f32 {
        self.matrices.arriving[(i - 1) * self.matrices.depth + at.place].0[at.lane]
    }

    #[inline]
    fn beginning(&self, i: usize, at: At) -> f32 {
        self.matrices.rows[i - 1].unbegun + self.gate(at, |gate| &gate.entry)
    }

    #[inline]
    fn matched(&self, i: usize, at: At) -> f32 {
        self.arriving(i, at).max(self.beginning(i, at)) + self.posteriors(i, at)[0]
    }

    /// If the best path that leaves a node in row `i` is in its insert state, the row of the match before.
    fn insert_opening(&self, i: usize, node: At, next: At) -> Option<usize> {
        let opening = |row| self.matched(row, node) + self.gate(node, |gate| &gate.match_insert);
        // No insert state has more than the best sum that leaves its node.
        let leaving = |row| self.arriving(row + 1, next);
        if i == 1 || opening(i - 1).max(leaving(i - 1)) + self.posteriors(i, node)[1] < leaving(i) {
            return None;
        }
        let earliest = (1..i).rfind(|&row| opening(row) >= leaving(row)).unwrap_or(1);
        let (mut opened, mut sum) = (earliest, SHUT);
        for row in earliest..i {
            sum += self.gate(node, |gate| &gate.insert_insert);
            if opening(row) >= sum {
                (opened, sum) = (row, opening(row));
            }
            sum += self.posteriors(row + 1, node)[1];
        }
        (sum == leaving(i)).then_some(opened)
    }

    /// The row and the state where the best path leaves the domain, and that path's sum.
    fn best_end(&self) -> Option<(usize, usize, f32)> {
        let extend = |(end, sum): (usize, f32), (i, row): (usize, &Row)| {
            if sum + row.after > row.ending { (end, sum + row.after) } else { (i, row.ending) }
        };
        let (rows, states) = (&self.matrices.rows, self.tables.state_odds.len());
        let (i, sum) =
            Some(rows.iter().enumerate().fold((0, SHUT), extend)).filter(|end| end.1.is_finite())?;
        let stripe = states.div_ceil(4).max(2);
        let ends = (0..states).filter(|&state| self.matched(i, self.locate(state)) == rows[i].ending);
        Some((i, ends.max_by_key(|state| (state % stripe, state / stripe))?, sum))
    }

    fn trace(&self) -> Option<Alignment> {
        let (last_row, last_state, correct) = self.best_end()?;
        let (mut i, mut state, mut columns) = (last_row, last_state, Vec::with_capacity(last_row));
        loop {
            let at = self.locate(state);
            columns.push(Column::Match(Column::tenths(self.posteriors(i, at)[0])));
            let sum = self.arriving(i, at);
            if state == 0 || i == 1 || self.beginning(i, at) > sum {
                break;
            }
            (i, state) = (i - 1, state - 1);
            let node = self.locate(state);
            if self.matched(i, node) + self.gate(node, |gate| &gate.match_match) >= sum {
                continue;
            }
            if let Some(opened) = self.insert_opening(i, node, at) {
                let insert = |row| Column::Insert(Column::tenths(self.posteriors(row, node)[1]));
                columns.extend((opened + 1..=i).rev().map(insert));
                i = opened;
            } else {
                let opens = |at| self.matched(i, at) + self.gate(at, |gate| &gate.match_delete) >= sum;
                let opened = (0..state).rfind(|&state| opens(self.locate(state)))?;
                columns.resize(columns.len() + state - opened, Column::Delete);
                state = opened;
            }
        }
        columns.reverse();
        let (states, residues) =
            (Span { from: state + 1, to: last_state + 1 }, Span { from: i, to: last_row });
        Some(Alignment { states, residues, columns, correct })
    }
}
