//! The Forward matrix that alignments are sampled from.
//!
//! One draw that falls the other way changes all later ones, and with them the envelopes. So this
//! matrix is not the fast one: it rounds exactly as HMMER's does, with four lanes that each own a
//! quarter of the states, and with no fused operations.

use bytemuck::{Pod, Zeroable};
use fearless_simd::f32x4;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::super::Model;
use super::super::model::odds;
use super::super::plan7::forward::{Flanks, Mode};
use super::AlignmentTables;
use super::null2::Odds;
use crate::hmm::{Node, SYMBOLS};

/// A value for each lane.
pub type Quad = [f32; 4];

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Cells {
    pub matched: Quad,
    pub deleted: Quad,
    pub inserted: Quad,
}

/// The odds of the ways into a match state, and of those that leave its node for an insert or a delete.
#[repr(C, align(64))]
pub struct Transitions {
    from_begin: Quad,
    from_match: Quad,
    from_insert: Quad,
    from_delete: Quad,
    match_insert: Quad,
    insert_insert: Quad,
    match_delete: Quad,
    delete_delete: Quad,
}

/// The same for one state, as a walk back reads them.
#[derive(Clone, Copy)]
pub struct Ways {
    /// Where the state's odds are among the floats of a row, and where those of the state before are.
    pub offset: u32,
    pub offset_before: u32,
    /// From the begin state, and from the match, insert and delete state before.
    pub to_match: [f32; 4],
    /// From the node's match state, and from its insert or delete state.
    pub to_insert: [f32; 2],
    pub to_delete: [f32; 2],
}

/// State `lane * depth + place` is at `[place][lane]`.
pub struct Tables {
    pub(super) transitions: Vec<Transitions>,
    emissions: Vec<Quad>,
    pub(super) ways: Vec<Ways>,
    /// The summed null2 odds of the states before each one.
    pub(super) odds_before: Vec<Odds>,
}

impl Tables {
    pub(super) fn of<'a>(model: &'a Model) -> &'a Self {
        model.sampling.get_or_init(|| {
            let (states, depth) = (model.states(), model.states().div_ceil(4).max(2));
            let nodes = model.nodes();
            let quad = |place: usize, back: usize, score: fn(&Node) -> f32| -> Quad {
                let node = |lane: usize| nodes.get((lane * depth + place).wrapping_sub(back));
                std::array::from_fn(|lane| node(lane).map_or(0.0, |node| odds(score(node))))
            };
            let transitions = |place| Transitions {
                from_begin: quad(place, 0, |node| node.entry),
                from_match: quad(place, 1, |node| node.match_match),
                from_insert: quad(place, 1, |node| node.insert_match),
                from_delete: quad(place, 1, |node| node.delete_match),
                match_insert: quad(place, 0, |node| node.match_insert),
                insert_insert: quad(place, 0, |node| node.insert_insert),
                match_delete: quad(place, 0, |node| node.match_delete),
                delete_delete: quad(place, 0, |node| node.delete_delete),
            };
            let mut emissions: Vec<Quad> = Vec::with_capacity(SYMBOLS * depth);
            for row in model.odds().chunks(states) {
                let quad = |place: usize| {
                    std::array::from_fn(|lane| row.get(lane * depth + place).copied().unwrap_or(0.0))
                };
                emissions.extend((0..depth).map(quad));
            }
            let mut odds_before = Vec::with_capacity(states + 1);
            odds_before.push(Odds::ZERO);
            for (state, &odds) in AlignmentTables::of(model).state_odds.iter().enumerate() {
                odds_before.push(odds_before[state].plus(odds));
            }
            let transitions: Vec<_> = (0..depth).map(transitions).collect();
            let (mut ways, mut offset_before) = (Vec::with_capacity(4 * depth), 0);
            for lane in 0..4 {
                for (offset, t) in (lane as u32..).step_by(Cells::FLOATS).zip(&transitions) {
                    ways.push(Ways {
                        offset,
                        offset_before: std::mem::replace(&mut offset_before, offset),
                        to_match: [
                            t.from_begin[lane],
                            t.from_match[lane],
                            t.from_insert[lane],
                            t.from_delete[lane],
                        ],
                        to_insert: [t.match_insert[lane], t.insert_insert[lane]],
                        to_delete: [t.match_delete[lane], t.delete_delete[lane]],
                    });
                }
            }
            Self { transitions, emissions, ways, odds_before }
        })
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, quad: &Quad) -> f32x4<S> {
    f32x4::load_array_ref(simd, quad)
}

#[inline(always)]
fn entering<S: Simd>(simd: S, begin: f32, before: [f32x4<S>; 3], t: &Transitions) -> f32x4<S> {
    let [matched, inserted, deleted] = before;
    let sum = load(simd, &t.from_begin) * begin + matched * load(simd, &t.from_match);
    sum + inserted * load(simd, &t.from_insert) + deleted * load(simd, &t.from_delete)
}

impl Cells {
    pub const FLOATS: usize = 12;

    /// The match and then the delete states' odds, times `share`.
    #[inline(always)]
    pub fn endings(&self, share: f32) -> [f64; 8] {
        let mut shares = [0.0; 8];
        for (wide, odds) in shares.iter_mut().zip([self.matched, self.deleted].as_flattened()) {
            *wide = f64::from(odds * share);
        }
        shares
    }

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> [f32x4<S>; 3] {
        [load(simd, &self.matched), load(simd, &self.inserted), load(simd, &self.deleted)]
    }
}

/// Fills `matrix` from row 0, and returns each row's flanks.
#[simd]
pub fn fill<S: Simd>(
    simd: S,
    tables: &Tables,
    codes: &[u8],
    mode: Mode,
    matrix: &mut [Cells],
) -> Vec<Flanks> {
    let (transitions, zero) = (&tables.transitions[..], f32x4::splat(simd, 0.0));
    let depth = transitions.len();
    let mut flanks = Vec::with_capacity(codes.len() + 1);
    flanks.push(Flanks::first(mode));
    matrix[..depth].fill(Cells::zeroed());
    for (i, &code) in codes.iter().enumerate() {
        let (above, row) = matrix[i * depth..][..2 * depth].split_at_mut(depth);
        let (emissions, begin) = (&tables.emissions[usize::from(code) * depth..][..depth], flanks[i].b);
        // The first delete of a lane comes from the last match of the lane before.
        let last = entering(simd, begin, above[depth - 2].load(simd), &transitions[depth - 1])
            * load(simd, &emissions[depth - 1]);
        let mut opened =
            (last * load(simd, &transitions[depth - 1].match_delete)).shift_elements_right::<1>(0.0);
        let mut before = above[depth - 1].load(simd);
        for cell in &mut before {
            *cell = cell.shift_elements_right::<1>(0.0);
        }
        let (mut end, mut chain) = (zero, zero);
        for (((cells, above), t), emission) in row.iter_mut().zip(&*above).zip(transitions).zip(emissions) {
            let (matched, deleted) =
                (entering(simd, begin, before, t) * load(simd, emission), opened + chain);
            before = above.load(simd);
            let inserted = before[0] * load(simd, &t.match_insert) + before[1] * load(simd, &t.insert_insert);
            *cells = Cells { matched: *matched, deleted: *deleted, inserted: *inserted };
            (opened, chain) = (matched * load(simd, &t.match_delete), deleted * load(simd, &t.delete_delete));
            end += matched;
        }
        carry_deletes(simd, chain, transitions, row);
        for cells in &*row {
            end += load(simd, &cells.deleted);
        }
        let next = flanks[i].next((end[0] + end[1]) + (end[2] + end[3]), mode);
        if next.scale > 1.0 {
            let factor = next.scale.recip();
            bytemuck::cast_slice_mut(row).iter_mut().for_each(|odds: &mut f32| *odds *= factor);
        }
        flanks.push(next);
    }
    flanks
}

/// Takes each lane's chain on through the later lanes. A chain's share of the cells never grows,
/// so once it is too small to change any of them, it is done.
#[inline(always)]
fn carry_deletes<S: Simd>(simd: S, mut chain: f32x4<S>, transitions: &[Transitions], row: &mut [Cells]) {
    const LOST_IN_ROUNDING: f32 = f32::EPSILON / 8.0;
    for _ in 1..4 {
        chain = chain.shift_elements_right::<1>(0.0);
        for (cells, transitions) in row.chunks_mut(8).zip(transitions.chunks(8)) {
            if !chain.simd_gt(load(simd, &cells[0].deleted) * LOST_IN_ROUNDING).any_true() {
                return;
            }
            for (cells, t) in cells.iter_mut().zip(transitions) {
                cells.deleted = *(load(simd, &cells.deleted) + chain);
                chain *= load(simd, &t.delete_delete);
            }
        }
    }
}
