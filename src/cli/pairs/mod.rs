//! The commands that compare the sequences of two files with each other.

mod align;

use crate::db::Database;
use crate::error::{Error, Result};
use crate::seq::alphabet::Molecule;

#[derive(clap::Subcommand)]
pub enum Command {
    Align(align::Args),
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Align(args) => args.run(),
        }
    }
}

/// What both files hold, unless the user has `chosen`. As in `search`, sequences that are too
/// short to tell are taken to be like the others, or else to be proteins.
fn molecule(chosen: Option<Molecule>, [a, b]: [&Database; 2]) -> Result<Molecule> {
    match (chosen, a.molecule(), b.molecule()) {
        (None, Some(first), Some(second)) if first != second => {
            let [dna, protein] = if first == Molecule::Nucleotide { [a, b] } else { [b, a] }.map(Database::file);
            let remedy = "`seqwave search` translates, and --type says what both are";
            Err(Error::Options(format!("{dna} holds nucleotides and {protein} proteins; {remedy}")))
        }
        (chosen, first, second) => Ok(chosen.or(first).or(second).unwrap_or(Molecule::Protein)),
    }
}
