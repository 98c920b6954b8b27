//! The commands that compare the sequences of two files with each other.

mod align;
mod dotplot;

use crate::db::Database;
use crate::error::{Error, Result};
use crate::seq::alphabet::{Molecule, letter};

#[derive(clap::Subcommand)]
pub enum Command {
    Align(align::Args),
    Dotplot(dotplot::Args),
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Align(args) => args.run(),
            Self::Dotplot(args) => args.run(),
        }
    }
}

/// What both files hold, unless the user has `chosen`. Sequences that are too short to tell are
/// taken to be like the others, or else to be nucleotides if their letters and the flags allow it.
fn molecule(
    chosen: Option<Molecule>,
    [a, b]: [&Database; 2],
    suits_dna: impl Fn() -> bool,
) -> Result<Molecule> {
    let is_bases = |database: &Database| {
        (0..database.len()).flat_map(|i| database.sequence(i)).all(|&code| b"ACGTUN".contains(&letter(code)))
    };
    match (chosen, a.molecule(), b.molecule()) {
        (None, Some(first), Some(second)) if first != second => {
            let [dna, protein] =
                if first == Molecule::Nucleotide { [a, b] } else { [b, a] }.map(Database::file);
            let remedy = "`seqwave search` translates, and --type says what both are";
            Err(Error::Options(format!("{dna} holds nucleotides and {protein} proteins; {remedy}")))
        }
        (None, None, None) if is_bases(a) && is_bases(b) && suits_dna() => Ok(Molecule::Nucleotide),
        (chosen, first, second) => Ok(chosen.or(first).or(second).unwrap_or(Molecule::Protein)),
    }
}
