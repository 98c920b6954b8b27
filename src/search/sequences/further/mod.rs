//! The separate regions that two proteins share. They are found and thinned out as blastp
//! does it, since pipelines count them: seeds grow with the plain matrix, and what is still
//! promising grows again with the pair's own.

mod seeds;
mod x_drop;

use std::cmp::Reverse;
use std::f64::consts::LN_2;

use fearless_simd::Level;
pub use seeds::Seeder;

use crate::hit::{Alignment, GAP};
use crate::score::Scoring;
use crate::seq::alphabet::code;

const FIRST_DROP_BITS: f64 = 15.0;
const FINAL_DROP_BITS: f64 = 25.0;
const BRIDGED_BITS: f64 = 20.0;

/// A pair as one round of extension sees it.
#[derive(Clone, Copy)]
pub struct Round<'a> {
    pub level: Level,
    pub scoring: &'a Scoring,
    /// The nats in one unit of score.
    pub lambda: f64,
    pub pair: [&'a [u8]; 2],
}

impl Round<'_> {
    /// Whether `alignment` joins regions over a stretch that loses more than an extension would
    /// cross, or nearly as much.
    pub fn bridges_a_drop(&self, alignment: &Alignment) -> bool {
        let (Scoring { matrix, gaps }, mut loss, mut before) = (self.scoring, 0, (0, 0));
        let drop = self.score(BRIDGED_BITS);
        alignment.columns().any(|(a, b)| {
            let opens = (a == GAP && before.0 != GAP) || (b == GAP && before.1 != GAP);
            let score = if a == GAP || b == GAP { -gaps.extend } else { matrix.score(code(a), code(b)) };
            (loss, before) = (0.max(loss - score + i32::from(opens) * gaps.open), (a, b));
            loss > drop
        })
    }

    /// The anchors of the alignments outside `best` that have a `promising` score, best first.
    pub fn anchors(
        &self,
        seeder: &Seeder,
        best: Option<&Alignment>,
        mut promising: impl FnMut(i32) -> bool,
    ) -> Vec<[usize; 2]> {
        let (mut frames, mut found) = (Vec::from_iter(best.map(Frame::of)), Vec::new());
        let whole = Frame { start: [0, 0], end: self.pair.map(<[u8]>::len) };
        if frames.iter().any(|frame| frame.holds(&whole)) {
            return Vec::new();
        }
        for seed in seeder.seeds(self.pair[1]) {
            let frame = Frame { start: seed.start, end: seed.start.map(|start| start + seed.length) };
            if !frames.iter().any(|earlier| earlier.holds(&frame)) {
                let anchor = seeder.anchor(self.pair[1], &seed);
                let alignment = self.extend::<false>(anchor, FIRST_DROP_BITS);
                if promising(alignment.score) {
                    frames.push(Frame::of(&alignment));
                    found.push((alignment, anchor));
                }
            }
        }
        unshadowed(best, found, |(alignment, _)| alignment).into_iter().map(|(_, anchor)| anchor).collect()
    }

    /// The distinct alignments through `anchors` that add something to `best`, best first.
    pub fn alignments(&self, anchors: &[[usize; 2]], best: Option<&Alignment>) -> Vec<Alignment> {
        let grow = |&anchor| self.extend::<true>(anchor, FINAL_DROP_BITS);
        unshadowed(best, anchors.iter().map(grow).filter(|grown| grown.score > 0).collect(), |grown| grown)
    }

    fn extend<const TRACE: bool>(&self, anchor: [usize; 2], drop_bits: f64) -> Alignment {
        x_drop::extend::<TRACE>(self.level, self.scoring, self.pair, anchor, self.score(drop_bits))
    }

    fn score(&self, bits: f64) -> i32 {
        (bits * LN_2 / self.lambda) as i32
    }
}

/// The part of a pair's matrix that an alignment spans.
#[derive(Clone, Copy)]
struct Frame {
    start: [usize; 2],
    end: [usize; 2],
}

impl Frame {
    fn of(Alignment { query, target, .. }: &Alignment) -> Self {
        Self { start: [query.range.start, target.range.start], end: [query.range.end, target.range.end] }
    }

    fn holds(&self, other: &Self) -> bool {
        (0..2).all(|side| self.start[side] <= other.start[side] && other.end[side] <= self.end[side])
    }

    /// Whether `other`, which scores no more, adds nothing.
    fn shadows(&self, other: &Self) -> bool {
        self.start == other.start || self.end == other.end || self.holds(other)
    }
}

fn unshadowed<T>(best: Option<&Alignment>, mut found: Vec<T>, alignment: fn(&T) -> &Alignment) -> Vec<T> {
    found.sort_by_key(|item| {
        let Frame { start, end } = Frame::of(alignment(item));
        (Reverse(alignment(item).score), start[1], Reverse(end[1]), start[0], Reverse(end[0]))
    });
    let mut kept = Vec::from_iter(best.map(Frame::of));
    found.retain(|item| {
        let frame = Frame::of(alignment(item));
        let is_new = !kept.iter().any(|better| better.shadows(&frame));
        kept.extend(is_new.then_some(frame));
        is_new
    });
    found
}
