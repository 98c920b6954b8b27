//! Grows an alignment with gaps both ways from one pair of residues, through the cells whose score
//! is within a given drop of the best so far (Zhang, Berman and Miller 1998).

use crate::hit::{Alignment, GAP, Span};
use crate::score::Scoring;
use crate::seq::alphabet::letter;

/// Below every score, with room to subtract gap costs.
const DEAD: i32 = i32::MIN / 2;

/// A cell's trace: where its score came from, and whether the gaps that leave it were open already.
const FROM_ABOVE: u8 = 1;
const FROM_LEFT: u8 = 2;
const CONTINUES_DOWN: u8 = 4;
const CONTINUES_RIGHT: u8 = 8;

/// The best alignment that BLAST finds through `anchor`. Its rows are empty unless `TRACE`.
pub fn extend<const TRACE: bool>(
    scoring: &Scoring,
    pair: [&[u8]; 2],
    anchor: [usize; 2],
    drop: i32,
) -> Alignment {
    let ([query, target], [row, column]) = (pair, anchor);
    let left =
        Half::grow::<TRACE>(scoring, [row + 1, column + 1], |i| query[row - i], |j| target[column - j], drop);
    let (after_query, after_target) = (&query[row + 1..], &target[column + 1..]);
    let lengths = [after_query.len(), after_target.len()];
    let right = Half::grow::<TRACE>(scoring, lengths, |i| after_query[i], |j| after_target[j], drop);
    let span = |side: usize| {
        let range = anchor[side] + 1 - left.end[side]..anchor[side] + 1 + right.end[side];
        let mut letters = pair[side][range.clone()].iter().map(|&code| letter(code));
        let skips = [FROM_LEFT, FROM_ABOVE][side];
        let steps = left.steps.iter().chain(right.steps.iter().rev());
        let row = steps.filter_map(|&step| if step == skips { Some(GAP) } else { letters.next() }).collect();
        Span { range, frame: 0, row }
    };
    let mut alignment = Alignment { score: left.score + right.score, query: span(0), target: span(1) };
    if TRACE {
        trim_outer_gaps(&mut alignment);
        // The halves may also meet in one gap, which each has paid to open.
        alignment.score = alignment.path_score(scoring) as i32;
    }
    alignment
}

/// If one half is empty, the other may begin with a gap.
fn trim_outer_gaps(alignment: &mut Alignment) {
    let pairs = alignment.query.row.iter().zip(&alignment.target.row).map(|(&a, &b)| a != GAP && b != GAP);
    let start = pairs.clone().position(|is_pair| is_pair).unwrap_or(0);
    let end = pairs.clone().rposition(|is_pair| is_pair).map_or(0, |last| last + 1);
    for span in [&mut alignment.query, &mut alignment.target] {
        span.range.end -= span.row.drain(end..).filter(|&letter| letter != GAP).count();
        span.range.start += span.row.drain(..start).filter(|&letter| letter != GAP).count();
    }
}

struct Half {
    score: i32,
    /// The residues taken from the query and from the target.
    end: [usize; 2],
    /// From the far end back to the anchor.
    steps: Vec<u8>,
}

impl Half {
    fn grow<const TRACE: bool>(
        scoring: &Scoring,
        [rows, columns]: [usize; 2],
        query: impl Fn(usize) -> u8,
        target: impl Fn(usize) -> u8,
        drop: i32,
    ) -> Self {
        let (open, extend) = (scoring.gaps.first(), scoring.gaps.extend);
        let drop = drop.max(open);
        let mut half = Self { score: 0, end: [0, 0], steps: Vec::new() };
        // For each live column: its score in the row above, the gap that comes down, and the
        // residue after it.
        let mut cells: Vec<(i32, i32, u8)> = Vec::new();
        // The traces of all rows, and for each row the place there of its column 0.
        let (mut traces, mut origins) = (Vec::new(), Vec::new());
        let cell = |j: usize, score: i32, down: i32| (score, down, if j < columns { target(j) } else { 0 });
        cells.push(cell(0, DEAD, DEAD));
        let mut first = 0;
        for i in 0..=rows {
            let residue = i.checked_sub(1).map_or(0, &query);
            let (mut diagonal, mut right) = (if i == 0 { 0 } else { DEAD }, DEAD);
            let start = traces.len();
            if TRACE {
                origins.push(start.wrapping_sub(first));
                traces.resize(start + cells.len() - first, 0);
            }
            for (k, (above, down, next)) in cells[first..].iter_mut().enumerate() {
                let score = diagonal.max(*down).max(right);
                let from = if score == diagonal { 0 } else { 1 + u8::from(score != *down) };
                diagonal = *above + scoring.matrix.score(residue, *next);
                if score > half.score {
                    (half.score, half.end) = (score, [i, first + k]);
                }
                *above = if score < half.score - drop { DEAD } else { score };
                let opened = *above - open;
                (*down, right) = (*down - extend, right - extend);
                if TRACE {
                    let continues = |gap: i32, flag: u8| if gap >= opened { flag } else { 0 };
                    traces[start + k] =
                        from | continues(*down, CONTINUES_DOWN) | continues(right, CONTINUES_RIGHT);
                }
                (*down, right) = (opened.max(*down), opened.max(right));
            }
            while right >= half.score - drop && cells.len() <= columns {
                cells.push(cell(cells.len(), right, right - open));
                traces.extend(TRACE.then_some(FROM_LEFT | CONTINUES_RIGHT));
                right -= extend;
            }
            let Some(last) = cells[first..].iter().rposition(|cell| cell.0 != DEAD) else { break };
            cells.truncate(first + last + 1);
            first += cells[first..].iter().take_while(|cell| cell.0 == DEAD).count();
            if cells.len() <= columns {
                cells.push(cell(cells.len(), DEAD, DEAD));
            }
        }
        let ([mut i, mut j], mut step) = (half.end, 0);
        while TRACE && i + j > 0 {
            let trace = traces[origins[i].wrapping_add(j)];
            if trace & [0, CONTINUES_DOWN, CONTINUES_RIGHT][usize::from(step)] == 0 {
                step = trace & (FROM_ABOVE | FROM_LEFT);
            }
            half.steps.push(step);
            (i, j) = (i - usize::from(step != FROM_LEFT), j - usize::from(step != FROM_ABOVE));
        }
        half
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::align::Aligner;
    use crate::align::testing::Case;
    use crate::engine::testing::{levels, seeded};

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn paths_reach_their_scores_and_a_wide_drop_finds_the_optimum(seed: u64, drop in 0..80) {
            let case = Case::new(seed, [1, 2], [80, 80]);
            for (query, target) in case.pairs() {
                let anchor = [seed as usize % query.len(), (seed >> 32) as usize % target.len()];
                let narrow = extend::<true>(&case.scoring, [query, target], anchor, drop);
                prop_assert!(narrow.score >= extend::<false>(&case.scoring, [query, target], anchor, drop).score);
                prop_assert_eq!(narrow.query.residues(), narrow.query.range.len());
                let best = Aligner::new(levels()[0], &case.scoring, query).align(target);
                let anchor = [best.query.range.start, best.target.range.start];
                prop_assert_eq!(extend::<true>(&case.scoring, [query, target], anchor, 1 << 20).score, best.score);
            }
        }
    }
}
