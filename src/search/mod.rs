//! One pipeline for each job.

pub mod dotplot;
pub mod hmmer;
pub mod mummer;
pub mod pairwise;
pub mod sequences;

use crate::engine::Engine;
use crate::error::Result;

/// Runs every kernel on a small input.
pub fn self_test(engine: &Engine) -> Result<()> {
    [sequences::self_test, pairwise::self_test, hmmer::self_test, mummer::self_test]
        .iter()
        .try_for_each(|test| test(engine))
}
