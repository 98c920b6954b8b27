//! Proves on the CPU that a long pair reaches its score, at a small share of the cost of its path.
//!
//! A GPU names waypoints: the best cell of every few hundredth row. Most lie on the best path. A
//! link computes the rectangle between two of them from the first one's value alone. If that gives
//! the second one's value, the second is reached whenever the first is. So a chain of links from
//! the start to the end proves the score, whatever the GPU made up.

use fearless_simd::Level;
use rayon::prelude::*;

use super::ROW_MULTIPLE;
use super::block::{Block, End, Ends, Side};
use super::grid::{Grid, Tiling};
use crate::score::Scoring;

/// The cells that are spent on a waypoint before it is known to be needed.
const GUESSED_CELLS: u64 = 64 << 20;
/// The side of the smallest square in which a local alignment may begin, and how far the last link
/// looks past its end.
const NEAR: usize = 512;

pub struct Witness<'a> {
    pub level: Level,
    pub scoring: &'a Scoring,
    pub matrix: &'a Block<'a>,
    /// Cells of the matrix, by rising row. The last is the end, with a bound on its row if it is local.
    pub waypoints: &'a [End],
}

/// Where a link begins.
#[derive(Clone, Copy)]
enum Source {
    Start,
    Waypoint(usize),
}

impl<'a> Witness<'a> {
    /// Whether a chain is found within about `budget` cells. If not, the score may still be right.
    pub fn proves_the_end(&self, mut budget: u64) -> bool {
        let Some(mut at) = self.waypoints.len().checked_sub(1) else { return false };
        let guess = |to: usize| self.link(to, &mut if self.rises(to + 1) { GUESSED_CELLS } else { 0 });
        let guessed = std::cell::LazyCell::new(|| {
            (0..self.waypoints.len()).into_par_iter().map(guess).collect::<Vec<_>>()
        });
        let mut source = self.link(at, &mut budget);
        while let Some(Source::Waypoint(from)) = source {
            at = from;
            source = guessed[at].or_else(|| self.link(at, &mut budget));
        }
        source.is_some()
    }

    /// Past the end of a similar region the best cells fall, and are seldom on the path.
    fn rises(&self, to: usize) -> bool {
        to == 0 || self.waypoints.get(to).is_some_and(|point| point.score > self.waypoints[to - 1].score)
    }

    /// Tries ever larger rectangles, for as long as the `budget` lasts.
    fn link(&self, to: usize, budget: &mut u64) -> Option<Source> {
        let mut links = self.links(to).filter(|_| *budget > 0).collect::<Vec<_>>();
        links.sort_by_key(|(_, block)| block.cells());
        for (source, block) in links {
            *budget = budget.checked_sub(block.cells())?;
            let tiling = Tiling::new(&block, 1, ROW_MULTIPLE);
            let grid = Grid::sweep(self.level, self.scoring, &block, tiling, false, &|_| {})?;
            if grid.end.score == self.waypoints[to].score {
                return Some(source);
            }
        }
        None
    }

    /// The rectangles that may lead to a waypoint.
    fn links(&self, to: usize) -> impl Iterator<Item = (Source, Block<'a>)> {
        let (matrix, gaps, point) = (self.matrix, self.scoring.gaps, self.waypoints[to]);
        let is_anywhere = matrix.ends.anywhere && to + 1 == self.waypoints.len();
        let past = if is_anywhere { NEAR } else { 0 };
        let (rows, columns) =
            (matrix.query.len().min(point.rows + past), matrix.target.len().min(point.columns + past));
        let ends = Ends { anywhere: is_anywhere, corner: !is_anywhere, ..Ends::default() };
        let from = move |row: usize, column: usize| Block {
            query: &matrix.query[row..rows],
            target: &matrix.target[column..columns],
            ends,
            ..*matrix
        };
        let highest = i64::from(self.scoring.matrix.highest());
        let may_gain = move |pairs: usize, gain: i32| pairs as i64 * highest >= gain.into();

        // A local alignment may begin anywhere, and others only on the matrix's borders.
        let sides = std::iter::successors(Some(NEAR), |side| Some(2 * side));
        let squares = sides
            .take_while(move |&side| matrix.ends.anywhere && side < point.rows.max(point.columns))
            .filter(move |&side| may_gain(side, point.score))
            .map(move |side| from(point.rows.saturating_sub(side), point.columns.saturating_sub(side)));
        let starts = squares.chain([from(0, 0)]).map(|block| (Source::Start, block));

        let may_lead = move |&before: &usize| {
            let earlier = self.waypoints[before];
            let pairs =
                point.rows.saturating_sub(earlier.rows).min(point.columns.saturating_sub(earlier.columns));
            pairs > 0 && may_gain(pairs, point.score.saturating_sub(earlier.score)) && self.rises(before)
        };
        let spread =
            (0..to).rev().filter(may_lead).zip(1usize..).filter(|(_, count)| count.is_power_of_two());
        starts.chain(spread.map(move |(before, _)| {
            let End { rows, columns, score } = self.waypoints[before];
            let side = Side::Ramp { h: score - gaps.first(), slope: gaps.extend, opening: gaps.first() };
            (Source::Waypoint(before), Block { corner: score, top: side, left: side, ..from(rows, columns) })
        }))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::align::testing::{Case, MODES};
    use crate::engine::testing::seeded;

    proptest! {
        #![proptest_config(seeded(40))]

        #[test]
        fn only_a_score_that_is_reached_is_proved(seed: u64, lie in 1..50) {
            let case = Case::new(seed, [1, 1], [1200, 1200]);
            let (query, target) = case.pairs().next().unwrap();
            for mode in MODES {
                let matrix = mode.matrix(case.scoring.gaps, query, target);
                let (h, best) = (case.matrix(mode, query, target), case.alignment(mode, query, target));
                let point = |rows: usize, columns: usize| End { rows, columns, score: matrix.corner + h[rows][columns] };
                let peak = |rows| (1..=target.len()).map(|columns| point(rows, columns)).fold(point(rows, 1), End::or_better);
                let mut waypoints: Vec<_> = (1..best.query.range.end).step_by(50).map(peak).collect();
                waypoints.push(point(best.query.range.end.max(1), best.target.range.end.max(1)));
                let proves = |waypoints: &[End]| {
                    Witness { level: Level::new(), scoring: &case.scoring, matrix: &matrix, waypoints }.proves_the_end(u64::MAX)
                };
                prop_assert!(proves(&waypoints) || best.score == 0);
                // A value that is too high stays so in all rows below it.
                let first = seed as usize % waypoints.len();
                waypoints[first..].iter_mut().for_each(|point| point.score += lie);
                prop_assert!(!proves(&waypoints));
            }
        }
    }
}
