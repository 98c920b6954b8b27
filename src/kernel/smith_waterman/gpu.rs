//! The exact scores of pairs on a GPU: each job is one query against some of its targets.

use super::{NAME, Pair, Scored, by_query};
use crate::gpu::{Capabilities, Fault, Session, Shader};
use crate::kernel::wavefront::bins::Pool;
use crate::kernel::wavefront::gpu::{Job, Launch, Variant, admit_words};
use crate::kernel::wavefront::slices::{MAX_STEPS, Slices, place, words_of};
use crate::kernel::wavefront::{Model, Stretch};
use crate::score::Scoring;

/// Longer queries would keep one workgroup busy for too long.
const LONGEST_QUERY: usize = 8192;
/// The same for targets, in words.
const LONGEST_SLICE: usize = 4 * MAX_STEPS;
/// A workgroup sweeps at least 8 targets of one query side by side, and idles with many fewer.
const FEWEST_TARGETS: usize = 4;
/// A launch has few jobs, so short ones balance it better than full slices do.
const JOB_STEPS: usize = 256;

/// Whether a GPU suits a pair whose query has so many `targets`.
pub fn takes(pair: &Pair, targets: usize) -> bool {
    targets >= FEWEST_TARGETS
        && (1..=LONGEST_QUERY).contains(&pair.query.len())
        && words_of(Stretch::whole(pair.target)) <= LONGEST_SLICE
}

/// A launch takes at least as long as its longest pair, so each pair gets as many lanes as it can.
fn variant<'m>(model: &'m Model, capabilities: &Capabilities) -> Variant<'m> {
    Variant::new(model, capabilities, false).widened(capabilities)
}

/// The same for every scoring.
pub fn shader(capabilities: &Capabilities) -> Shader {
    variant(&Model::exact(&Scoring::default()), capabilities).shader(NAME)
}

pub fn scores(model: &Model, session: &mut Session, pairs: &[Pair]) -> Result<Vec<Scored>, Fault> {
    let variant = variant(model, &session.capabilities());
    let (mut tiles, width) = (variant.tiles(), variant.width());
    let (mut jobs, mut packings, mut cutoffs, mut next) = (Vec::new(), Vec::new(), Vec::new(), 0);
    let mut starts = vec![0];
    for run in by_query(pairs) {
        let band = tiles.add(&[Stretch::whole(run[0].query).rows()], cutoffs.len()).remove(0);
        let mut pool: Pool<usize> =
            run.iter().map(|pair| words_of(Stretch::whole(pair.target))).zip(next..).collect();
        while let Some(longest) = pool.largest() {
            let steps = pool.total().div_ceil(width).min(JOB_STEPS).max(longest);
            starts.push(starts[jobs.len()] + steps * width);
            jobs.push(Job::new(&band, jobs.len() * width, starts[jobs.len()], steps));
            packings.push(Slices::take(&mut pool, steps, width));
        }
        cutoffs.push(0);
        next += run.len();
    }
    admit_words(starts[jobs.len()], &session.capabilities())?;
    let words = session.upload_parts(&starts, |job, words| {
        packings[job].gather(0..width, words, |i, _| (Stretch::whole(pairs[i].target), 0))
    })?;
    let launch = Launch { tiles: &tiles, jobs, words, cutoffs: &cutoffs, classes: 1, capacity: pairs.len() };
    let mut scores = vec![None; pairs.len()];
    let places = place(width, 0);
    for item in variant.run(NAME, session, launch)? {
        let slices = packings.get((item.place / places) as usize);
        if let Some(pair) = slices.and_then(|slices| slices.at(item.place % places, &(0..width))) {
            scores[pair] = Some(Scored { score: item.score, is_checked: false });
        }
    }
    scores.into_iter().collect::<Option<_>>().ok_or(Fault::Garbled("a score is missing".into()))
}
