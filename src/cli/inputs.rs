//! Opens the two sequence files of a comparison.

use std::path::{Path, PathBuf};

use super::output::Output;
use crate::db::{BlastDb, Database, FinalStop};
use crate::engine::{Cost, Engine};
use crate::error::{Error, Result};
use crate::kernel::wavefront::Recurrence;
use crate::seq::alphabet::{Molecule, code};

/// A guess at the cost of a search from the bytes in its two files.
pub fn search_cost([queries, targets]: [u64; 2]) -> Cost {
    Recurrence::Bound.cost(queries, targets)
}

/// Reads both files, while the GPUs open if the `cost` of their sizes calls for that.
pub fn open_pair(
    engine: &Engine,
    paths: [&Path; 2],
    cost: impl Fn([u64; 2]) -> Cost,
) -> Result<(Database, Database)> {
    let open = |path| Database::open(path, FinalStop::Drop);
    open_with(engine, paths, cost, || open(paths[0]), || open(paths[1]))
}

/// [`open_pair`], for a command that has its own ways to read them.
pub fn open_with(
    engine: &Engine,
    paths: [&Path; 2],
    cost: impl Fn([u64; 2]) -> Cost,
    open_queries: impl FnOnce() -> Result<Database>,
    open_targets: impl FnOnce() -> Result<Database>,
) -> Result<(Database, Database)> {
    require_one_stdin(paths)?;
    let sizes =
        paths.map(|path| files(path).iter().map(|f| f.metadata().map_or(0, |f| f.len())).max().unwrap_or(0));
    engine.prepare(cost(sizes));
    // The queries come first, so that a mistake in them shows before a large database is read.
    let queries = engine.timed("reading", open_queries)?;
    let targets = engine.timed("reading", open_targets)?;
    targets.require_residues()?;
    if queries.is_empty() {
        log::warn!("{} holds no sequences, so there are no hits", queries.file());
    }
    Ok((queries, targets))
}

/// Refuses `-` for both files.
pub fn require_one_stdin(paths: [&Path; 2]) -> Result<()> {
    if paths == [Path::new("-"); 2] {
        return Err(Error::Options("only one of the two files can be standard input".into()));
    }
    Ok(())
}

/// The output of a search, which may replace none of its inputs.
pub fn output(path: Option<&Path>, inputs: &[&Path]) -> Result<Output> {
    let inputs: Vec<_> = inputs.iter().flat_map(|input| files(input)).collect();
    Output::create(path, &inputs.iter().map(PathBuf::as_path).collect::<Vec<_>>())
}

/// The file of that name, and those of the BLAST database of that name.
fn files(name: &Path) -> Vec<PathBuf> {
    let blast = BlastDb::open(name).ok().flatten();
    blast.iter().flat_map(BlastDb::files).chain([name.to_owned()]).collect()
}

/// Refuses nucleotides. A protein such as silk is mostly A and G too, so all four bases must show.
pub fn require_proteins(databases: [&Database; 2]) -> Result<()> {
    for database in databases {
        let residues = || (0..database.len()).flat_map(|record| database.sequence(record)).take(10_000);
        let is_common = |bases: &str| {
            residues().filter(|&&residue| bases.bytes().any(|base| code(base) == residue)).count() * 25
                > residues().count()
        };
        if database.molecule() == Some(Molecule::Nucleotide)
            && ["A", "C", "G", "TU"].into_iter().all(is_common)
        {
            return Err(Error::input(
                database.file(),
                "these are nucleotides, not proteins; `seqwave search` translates them",
            ));
        }
    }
    Ok(())
}
