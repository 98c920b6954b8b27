//! Sweeps one query and its targets backwards, to find where their best local alignments begin.
//!
//! The targets lie end to end in one stream, of which each lane sweeps an equal slice, as if nothing
//! came after it. So no lane waits for a long target. A slice's end is then swept again from the
//! state in which the next slice was left, until that makes no more difference.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;

use super::bytes::{Arithmetic, Scale};
use super::{COLUMNS, Columns, Scores, exact, width};
use crate::kernel::wavefront::Model;
use crate::kernel::wavefront::slices::END;

/// The two sweeps are compared after each part of so many steps, in so many parts at most.
const PART_STEPS: usize = 8;
const MOST_PARTS: usize = 12;
/// The second sweep gives up the targets in the last one of so many lanes.
const GIVEN_UP: usize = 32;

/// The best local score of a pair. No alignment with it begins before `column`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Start {
    pub score: i32,
    pub column: usize,
}

/// The scores from which [`starts`] finds none.
pub fn ceiling(level: Level, model: &Model) -> i32 {
    Scale::fastest(level, model).ceiling
}

/// The start in each of `targets`, but for a few. There must be some, and the query must
/// [suit](super::suits) a sweep.
pub fn starts(level: Level, model: &Model, query: &[u8], targets: &[&[u8]]) -> Vec<Option<Start>> {
    starts_in(Scale::fastest(level, model), level, model, query, targets)
}

fn starts_in(
    scale: Scale,
    level: Level,
    model: &Model,
    query: &[u8],
    targets: &[&[u8]],
) -> Vec<Option<Start>> {
    // A step of separators clears the state between two targets.
    let separators: [u8; COLUMNS] = bytemuck::cast([END.to_be_bytes(); 2]);
    let mut stream = Vec::new();
    let append = |target: &&[u8]| {
        let first = stream.len() / COLUMNS;
        stream.extend_from_slice(target);
        stream.resize(stream.len().next_multiple_of(COLUMNS), 0);
        let steps = first..stream.len() / COLUMNS;
        stream.extend(separators);
        steps
    };
    let targets: Vec<_> = targets.iter().map(append).collect();
    stream.resize(stream.len().next_multiple_of(COLUMNS * width(level)), 0);
    let peaks = dispatch!(level, simd => match scale.wraps() {
        true => peaks::<_, true>(simd, model, scale, query, &stream),
        false => peaks::<_, false>(simd, model, scale, query, &stream),
    });
    let start = |steps: Range<usize>| {
        let peaks = &peaks[steps];
        let best = *peaks.iter().max()?;
        let column = peaks.iter().position(|&peak| peak == best)? * COLUMNS;
        Some(Start { score: scale.value(best), column }).filter(|start| start.score < scale.ceiling)
    };
    targets.into_iter().map(start).collect()
}

/// The highest cell in each step of `stream`. Where a lane was given up, it is the highest byte.
#[simd]
fn peaks<S: Simd, const WRAPS: bool>(
    simd: S,
    model: &Model,
    scale: Scale,
    query: &[u8],
    stream: &[u8],
) -> Vec<i8> {
    let lanes = S::i8s::LEN;
    let steps = stream.len() / COLUMNS / lanes;
    let mut words = vec![0; 2 * steps * lanes];
    for (lane, slice) in stream.as_chunks().0.chunks(2 * steps).enumerate() {
        let words = words[lane..].iter_mut().step_by(lanes);
        words.zip(slice.iter().rev()).for_each(|(word, codes)| *word = u32::from_be_bytes(*codes));
    }
    let parts = || words.chunks(PART_STEPS * 2 * lanes);
    let zero = S::i8s::splat(simd, scale.byte(0));
    let columns = Columns::new(simd, model, scale, query.iter());
    let sweep = Sweep { model, zero, columns: &columns, rows: columns.rows(query.iter().rev()) };
    let (mut state, mut peaks) = (vec![zero; 2 * query.len()], vec![zero; steps]);

    let compared = parts().len().min(MOST_PARTS);
    let mut states = Vec::with_capacity(compared * state.len());
    for (part, (words, peaks)) in parts().zip(peaks.chunks_mut(PART_STEPS)).enumerate() {
        advance::<S, WRAPS>(simd, &sweep, &mut state, words, peaks);
        states.extend_from_slice(if part < compared { &state } else { &[] });
    }
    for values in &mut state {
        *values = values.shift_elements_left::<1>(scale.byte(0));
    }
    for (part, (words, peaks)) in parts().zip(peaks.chunks_mut(PART_STEPS)).enumerate() {
        advance::<S, WRAPS>(simd, &sweep, &mut state, words, peaks);
        let mut differences = S::i8s::splat(simd, 0);
        for (&second, &first) in state.iter().zip(&states[part * state.len()..]) {
            differences |= second ^ first;
        }
        let agree = differences.simd_eq(0);
        if part + 1 == compared || lanes - agree.to_bitmask().count_ones() as usize <= lanes / GIVEN_UP {
            let last = &mut peaks[peaks.len() - 1];
            *last = agree.select(*last, S::i8s::splat(simd, i8::MAX));
            break;
        }
    }

    let mut in_order = vec![0; steps * lanes];
    for (lane, slice) in in_order.chunks_exact_mut(steps).enumerate() {
        slice.iter_mut().rev().zip(&peaks).for_each(|(peak, peaks)| *peak = peaks.as_slice()[lane]);
    }
    in_order
}

struct Sweep<'a, S: Simd> {
    model: &'a Model,
    zero: S::i8s,
    columns: &'a Columns<S>,
    rows: Vec<&'a Scores<S>>,
}

/// Takes a step for each of `peaks`.
#[simd]
fn advance<S: Simd, const WRAPS: bool>(
    simd: S,
    sweep: &Sweep<S>,
    state: &mut [S::i8s],
    words: &[u32],
    peaks: &mut [S::i8s],
) {
    for (words, peak) in words.chunks_exact(2 * S::i8s::LEN).zip(peaks) {
        let [ends, _] = sweep.columns.load(simd, words.split_at(S::i8s::LEN).into());
        let bytes = Arithmetic::<S, WRAPS> { simd, zero: sweep.zero, ends };
        let [_, [early, late]] = exact::advance(bytes, sweep.model, 0, &sweep.rows, state);
        *peak = early.max(late);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::align::testing::Case;
    use crate::align::{Aligner, Mode};
    use crate::engine::testing::levels;

    #[test]
    fn a_start_leads_to_the_textbook_alignment() {
        let (mut found, mut fitting) = (0, 0);
        for seed in 0..60 {
            let case = Case::new(seed, [1, 70], [90, [60, 400, 1600][seed as usize % 3]]);
            let (query, model) = (&case.queries[0], Model::exact(&case.scoring));
            if case.scoring.gaps.first() > i8::MAX.into() {
                continue;
            }
            let targets: Vec<_> = case.targets.iter().map(Vec::as_slice).collect();
            let expected: Vec<_> = targets.iter().map(|t| case.alignment(Mode::Local, query, t)).collect();
            let scales = Scale::wrapping(&model).into_iter().chain([Scale::SATURATING]);
            for (scale, level) in
                scales.flat_map(|scale| levels().into_iter().map(move |level| (scale, level)))
            {
                let aligner = Aligner::new(level, &case.scoring, query);
                let starts = starts_in(scale, level, &model, query, &targets);
                for ((start, target), expected) in starts.into_iter().zip(&targets).zip(&expected) {
                    fitting += usize::from(expected.score < scale.ceiling);
                    let Some(Start { score, column }) = start else { continue };
                    assert_eq!(&aligner.align_from(target, column, score), expected, "seed {seed}");
                    found += 1;
                }
            }
        }
        assert!(3 * found > 2 * fitting, "{found} of {fitting}");
    }
}
