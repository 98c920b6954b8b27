//! Opens the two sequence files of a comparison.

use std::path::Path;

use crate::db::{Database, FinalStop};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::kernel::wavefront::Recurrence;

/// Reads both files, while the GPUs open if their sizes call for that.
pub fn open_pair(engine: &Engine, paths: [&Path; 2], final_stop: FinalStop) -> Result<(Database, Database)> {
    if paths == [Path::new("-"); 2] {
        return Err(Error::Options("only one of the two files can be standard input".into()));
    }
    let [queries, targets] = paths.map(|path| path.metadata().map_or(0, |file| file.len()));
    engine.prepare(Recurrence::Bound.cost(queries.saturating_mul(targets)) / 2);
    // The queries come first, so that a mistake in them shows before a large database is read.
    let queries = engine.timed("reading", || Database::open(paths[0], final_stop))?;
    let targets = engine.timed("reading", || Database::open(paths[1], final_stop))?;
    targets.require_residues()?;
    if queries.is_empty() {
        log::warn!("{} holds no sequences, so there are no hits", queries.file());
    }
    Ok((queries, targets))
}
