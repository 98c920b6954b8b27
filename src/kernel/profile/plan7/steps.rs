//! Plan7's transitions, arranged so that a row can be computed in blocks of states at once.
//!
//! Viterbi and Forward are one recurrence, in which a product is a sum of scores or a product of
//! odds, and a sum is a maximum or a sum. For the states `k` of a row, in rising order:
//!
//! ```text
//! match        = (onward[k-1] of the row above + begin * entry) * emission
//! onward[k]    = match * match_match + insert[k] + delete * delete_match
//! insert[k]    = match * match_insert + insert[k] * insert_insert      (for the next row)
//! delete       = match * match_delete + delete * delete_delete         (for the next state)
//! ```
//!
//! Only `delete` runs along the row. Each lane owns a block of states, and works out its chain
//! as if nothing came in. A scan over the lanes then finds the `carry` that does come in, and
//! the next row adds `carry * carried` to each `onward` as it reads it.

use super::super::lanes::Lanes;
use super::super::model::odds;
use crate::hmm::Node;
use crate::hmm::statistics::{WORDS_PER_NAT, quantize};

/// The weight of a path.
pub trait Weight: Copy {
    const ZERO: Self;
    const ONE: Self;

    fn of(nats: f32) -> Self;
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    /// As a shader reads it.
    fn bits(self) -> u32;

    /// The weight of staying in an insert state.
    fn of_loop(nats: f32) -> Self {
        Self::of(nats)
    }
}

/// Integer scores, which `of` gives in 500ths of a bit. As in HMMER, the lowest stands for minus infinity.
impl Weight for i16 {
    const ZERO: Self = i16::MIN;
    const ONE: Self = 0;

    #[inline(always)]
    fn of(nats: f32) -> Self {
        quantize(nats, WORDS_PER_NAT)
    }

    fn plus(self, other: Self) -> Self {
        self.max(other)
    }

    fn times(self, other: Self) -> Self {
        self.saturating_add(other)
    }

    fn bits(self) -> u32 {
        i32::from(self) as u32
    }

    fn of_loop(nats: f32) -> Self {
        Self::of(nats).min(-1)
    }
}

/// Forward's odds.
impl Weight for f32 {
    const ZERO: Self = 0.0;
    const ONE: Self = 1.0;

    #[inline(always)]
    fn of(nats: f32) -> Self {
        odds(nats)
    }

    fn plus(self, other: Self) -> Self {
        self + other
    }

    fn times(self, other: Self) -> Self {
        // The same result whether or not the CPU flushes subnormals.
        Some(self * other).filter(|product| product.is_normal()).unwrap_or(0.0)
    }

    fn bits(self) -> u32 {
        self.to_bits()
    }
}

/// The weights of one state, or of one state in each lane.
#[derive(Clone, Copy)]
pub struct Step<T> {
    pub entry: T,
    /// From the delete state that opens the block to the match state after this one.
    pub carried: T,
    pub match_match: T,
    pub delete_match: T,
    /// This includes the way back from the insert state, which every insert takes once.
    pub match_insert: T,
    pub insert_insert: T,
    pub match_delete: T,
    pub delete_delete: T,
    /// From the match state to the end, at once or through deletes.
    pub exit: T,
    /// From the match state to the delete state that opens the next block.
    pub carried_back: T,
}

pub struct Steps<W> {
    pub depth: usize,
    /// By state, filled up to whole blocks.
    pub states: Vec<Step<W>>,
    /// For each lane, the weight of deleting its whole block.
    pub through: Vec<W>,
}

impl<W: Weight> Steps<W> {
    pub fn new(nodes: &[Node], lanes: usize, depth: usize) -> Self {
        let step = |node: &Node| Step {
            entry: W::of(node.entry),
            carried: W::ZERO,
            match_match: W::of(node.match_match),
            delete_match: W::of(node.delete_match),
            match_insert: W::of(node.match_insert).times(W::of(node.insert_match)),
            insert_insert: W::of_loop(node.insert_insert),
            match_delete: W::of(node.match_delete),
            delete_delete: W::of(node.delete_delete),
            exit: W::ZERO,
            carried_back: W::ZERO,
        };
        let mut states: Vec<_> = nodes.iter().map(step).collect();
        let mut delete_exit = W::ZERO;
        for step in states.iter_mut().rev() {
            step.exit = W::ONE.plus(step.match_delete.times(delete_exit));
            delete_exit = W::ONE.plus(step.delete_delete.times(delete_exit));
        }
        states.resize(lanes * depth, step(&Node::CLOSED));
        let through = states.chunks_mut(depth).map(|block| {
            block.iter_mut().rfold(W::ONE, |after, step| {
                step.carried_back = step.match_delete.times(after);
                step.delete_delete.times(after)
            });
            block.iter_mut().fold(W::ONE, |before, step| {
                step.carried = before.times(step.delete_match);
                before.times(step.delete_delete)
            })
        });
        Self { depth, through: through.collect(), states }
    }

    /// The weight of deleting the blocks of `count` lanes, from lane `first` on. A scan's step of
    /// that distance multiplies by it. It is zero where there are no such lanes.
    pub fn span(&self, first: Option<usize>, count: usize) -> W {
        let lanes = first.and_then(|first| self.through.get(first..first + count));
        lanes.map_or(W::ZERO, |lanes| lanes.iter().fold(W::ONE, |product, &lane| product.times(lane)))
    }

    /// What a lane multiplies by when it takes a sum from `distance` lanes before it.
    pub fn span_before(&self, lane: usize, distance: usize) -> W {
        self.span(lane.checked_sub(distance).map(|sender| sender + 1), distance)
    }

    /// One step for each place in a block, with a lane for each block.
    pub fn vectors<U: Copy, const N: usize>(&self, convert: impl Fn(W) -> U) -> Vec<Step<Lanes<U, N>>> {
        let step = |place: usize| {
            let gather = |field: fn(&Step<W>) -> W| {
                Lanes::from_fn(|lane| convert(field(&self.states[lane * self.depth + place])))
            };
            Step {
                entry: gather(|step| step.entry),
                carried: gather(|step| step.carried),
                match_match: gather(|step| step.match_match),
                delete_match: gather(|step| step.delete_match),
                match_insert: gather(|step| step.match_insert),
                insert_insert: gather(|step| step.insert_insert),
                match_delete: gather(|step| step.match_delete),
                delete_delete: gather(|step| step.delete_delete),
                exit: gather(|step| step.exit),
                carried_back: gather(|step| step.carried_back),
            }
        };
        (0..self.depth).map(step).collect()
    }
}
