//! The gapless segments from which BLAST grows its alignments (Altschul et al. 1997): two similar
//! words on one diagonal, extended both ways until the score drops.

use std::f64::consts::LN_2;

use crate::index::word_table::{Neighbourhoods, WORD, WordTable, word};
use crate::score::{Matrix, Ungapped};

const LEAST_BITS: f64 = 22.0;
const DROP_BITS: f64 = 7.0;
/// An alignment is anchored in the middle of a seed's best stretch of this length.
const ANCHOR_WINDOW: usize = 11;

#[derive(Clone, Copy)]
pub struct Seed {
    pub score: i32,
    /// In the query and in the target.
    pub start: [usize; 2],
    pub length: usize,
}

pub struct Seeder<'a> {
    matrix: &'a Matrix,
    query: &'a [u8],
    table: WordTable<u32>,
    window: usize,
    least: i32,
    drop: i32,
}

impl<'a> Seeder<'a> {
    /// A seed that scores `enough` always counts. `None` for a query without statistics.
    pub fn new(matrix: &'a Matrix, query: &'a [u8], enough: i32) -> Option<Self> {
        let (ungapped, (threshold, window)) = (Ungapped::of(matrix, query)?, matrix.usual_words());
        Some(Self {
            matrix,
            query,
            table: WordTable::new(&Neighbourhoods::new(matrix, threshold), query),
            window,
            least: ungapped.score(LEAST_BITS).min(enough),
            drop: (DROP_BITS * LN_2 / ungapped.lambda).ceil() as i32,
        })
    }

    /// The seeds of a pair, best first.
    pub fn seeds(&self, target: &[u8]) -> Vec<Seed> {
        // For each diagonal the last hit's column, counted from `window` so that 0 is out of
        // reach; or, with the low bit set, how far an extension has come.
        let mut diagonals = vec![0_u32; self.query.len() + target.len()];
        let mut seeds = Vec::new();
        for (column, codes) in target.windows(WORD).enumerate() {
            let here = column + self.window;
            for &row in self.table.rows(word([codes[0], codes[1], codes[2]])) {
                let state = &mut diagonals[row as usize + target.len() - column];
                let (last, is_extended) = (*state as usize / 2, *state & 1 != 0);
                if here < last + if is_extended { 0 } else { WORD } {
                    continue;
                }
                *state = 2 * here as u32;
                if !is_extended && here - last < self.window {
                    let (seed, reached) = self.extend(target, [row as usize, column], here - last);
                    reached.inspect(|reached| *state = 2 * (reached + self.window + 1 - WORD) as u32 + 1);
                    seeds.extend((seed.score >= self.least).then_some(seed));
                }
            }
        }
        seeds.sort_unstable_by_key(|seed| {
            (-seed.score, seed.start[1], usize::MAX - seed.length, seed.start[0])
        });
        seeds
    }

    /// Extends a hit to the left; and to the right if that reaches the hit `distance` before it,
    /// in which case the last column that was looked at is returned too.
    fn extend(&self, target: &[u8], [row, column]: [usize; 2], distance: usize) -> (Seed, Option<usize>) {
        let score = |(&a, &b): (&u8, &u8)| self.matrix.score(a, b);
        let rightward = |by: usize| self.query[row + by..].iter().zip(&target[column + by..]).map(score);
        let (_, in_word, _) = climb(rightward(0).take(WORD), 0, |_, _| false);
        let (left_query, left_target) = (&self.query[..row + in_word], &target[..column + in_word]);
        let leftward = left_query.iter().rev().zip(left_target.iter().rev()).map(score);
        let (score, length, _) = climb(leftward, 0, |sum, best| best - sum >= self.drop);
        let seed = Seed { score, start: [row + in_word - length, column + in_word - length], length };
        if length + WORD < distance + in_word {
            return (seed, None);
        }
        let (score, more, seen) =
            climb(rightward(in_word), score, |sum, best| sum <= 0 || best - sum >= self.drop);
        (Seed { score, length: length + more, ..seed }, Some(column + in_word + seen))
    }

    /// The pair of residues from which an alignment with gaps grows.
    pub fn anchor(&self, target: &[u8], seed: &Seed) -> [usize; 2] {
        let score = |i: usize| self.matrix.score(self.query[seed.start[0] + i], target[seed.start[1] + i]);
        let mut offset = seed.length / 2;
        if seed.length > ANCHOR_WINDOW {
            let loss = |&first: &usize| -(first..first + ANCHOR_WINDOW).map(score).sum::<i32>();
            offset = (0..=seed.length - ANCHOR_WINDOW).min_by_key(loss).unwrap_or(0) + ANCHOR_WINDOW / 2;
        }
        seed.start.map(|start| start + offset)
    }
}

/// Adds up `scores` until `stops` at a sum and the best sum so far. Returns that best, the number
/// of scores in it, and the number before the stop.
fn climb(
    scores: impl Iterator<Item = i32>,
    start: i32,
    stops: impl Fn(i32, i32) -> bool,
) -> (i32, usize, usize) {
    let (mut sum, mut best, mut length, mut seen) = (start, start, 0, 0);
    for score in scores {
        sum += score;
        if sum > best {
            (best, length) = (sum, seen + 1);
        }
        if stops(sum, best) {
            break;
        }
        seen += 1;
    }
    (best, length, seen)
}
