//! A small search that runs every kernel of this job.

use super::{Filter, Options, search};
use crate::db::{Database, FinalStop};
use crate::engine::Engine;
use crate::error::Result;

pub(crate) fn self_test(engine: &Engine) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let ancestor: Vec<_> = (0..400).map(|_| random.uppercase()).collect();
    let mut relatives = |count: usize, lengths: std::ops::Range<usize>| {
        let mut text = String::new();
        for _ in 0..count {
            let (length, kinship) = (random.usize(lengths.clone()), random.f32());
            text += ">relative\n";
            text.extend(
                ancestor[..length]
                    .iter()
                    .map(|&same| if random.f32() < kinship { same } else { random.uppercase() }),
            );
            text += "\n";
        }
        Database::from_text("the self-test", text, FinalStop::Drop)
    };
    let (queries, targets) = (relatives(3, 20..400)?, relatives(80, 5..80)?);
    [Filter::Exact, Filter::Words, Filter::None].into_iter().try_for_each(|filter| {
        search(engine, &queries, &targets, &Options { filter, ..Options::default() }, |_| Ok(()))
    })
}
