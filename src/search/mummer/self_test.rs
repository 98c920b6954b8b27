//! A small seeded search for `seqwave devices --test`.

use super::input::Encoder;
use super::{Mode, Options, Search, Strands};
use crate::engine::Engine;
use crate::error::Result;

/// Runs each variant of the walk on a reference with repeats and ambiguity codes, and a mutated copy.
pub(crate) fn self_test(engine: &Engine) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut reference = Vec::new();
    while reference.len() < 20_000 {
        reference.extend((0..300).map(|_| b"ACGT"[random.usize(..4)]));
        let start = random.usize(..reference.len() - 100);
        reference.extend_from_within(start..start + 100);
        reference.extend(std::iter::repeat_n(b"NRA"[random.usize(..3)], random.usize(..30)));
    }
    let mut query = reference.clone();
    (0..200).for_each(|_| query[random.usize(..reference.len())] = b'A');

    let reference = Encoder::for_reference(false).encode_records([&reference[..]]);
    for (mode, page_length) in [(Mode::Unique, usize::MAX), (Mode::Unique, 12_000), (Mode::All, usize::MAX)] {
        let options = Options { mode, page_length, strands: Strands::Both, ..Options::default() };
        let queries = Encoder::for_queries(options.strands, false).encode_records([&query[..]]);
        Search::new(engine, &reference, &options, 0).run([Ok(queries)].into_iter(), &mut std::io::sink())?;
    }
    Ok(())
}
