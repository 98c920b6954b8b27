//! The flags that choose how alignments are scored.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::score::{Gaps, Matrix, Scoring};
use crate::seq::alphabet::Molecule;

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Scoring")]
pub struct ScoringArgs {
    /// BLOSUM45, 50, 62, 80 or 90, PAM30, 70 or 250, or a file in NCBI's format [default: BLOSUM62]
    #[arg(long, value_name = "NAME|FILE", conflicts_with_all = ["reward", "mismatch"])]
    matrix: Option<PathBuf>,
    /// The score of two equal nucleotides [default: 2]
    #[arg(long = "match", value_name = "SCORE", value_parser = clap::value_parser!(i8).range(1..))]
    reward: Option<i8>,
    /// The score of two different nucleotides; the sign may be left out [default: -3]
    #[arg(long, value_name = "SCORE", allow_negative_numbers = true, value_parser = clap::value_parser!(i8).range(-127..))]
    mismatch: Option<i8>,
    /// A gap of k residues costs OPEN + k * EXTEND [default: BLAST's for the matrix: 11 for BLOSUM62, 5 for DNA]
    #[arg(long, value_name = "OPEN", allow_negative_numbers = true)]
    gap_open: Option<i32>,
    /// [default: BLAST's for the matrix: 1 for BLOSUM62, 2 for DNA]
    #[arg(long, value_name = "EXTEND", allow_negative_numbers = true)]
    gap_extend: Option<i32>,
}

impl ScoringArgs {
    /// What `--matrix` names, which may be a file.
    pub fn matrix(&self) -> &Path {
        self.matrix.as_deref().unwrap_or(Path::new(""))
    }

    /// The scoring for comparing two sequences of `molecule`.
    pub fn scoring(&self, molecule: Molecule) -> Result<Scoring> {
        let matrix = match (&self.matrix, molecule) {
            (Some(name), _) => Matrix::open(name)?,
            (None, Molecule::Nucleotide) => {
                Matrix::nucleotide(self.reward.unwrap_or(2), -self.mismatch.unwrap_or(3).abs())
            }
            (None, Molecule::Protein) if self.reward.or(self.mismatch).is_some() => {
                return Err(Error::Options(
                    "--match and --mismatch are for nucleotides; proteins take --matrix".into(),
                ));
            }
            (None, Molecule::Protein) => Scoring::default().matrix,
        };
        if molecule == Molecule::Nucleotide && Matrix::named(matrix.name()).is_some() {
            let name = matrix.name();
            return Err(Error::Options(format!(
                "{name} is for proteins; nucleotides take --match and --mismatch"
            )));
        }
        let usual =
            if molecule == Molecule::Protein { matrix.usual_gaps() } else { Gaps { open: 5, extend: 2 } };
        Scoring::new(
            matrix,
            Gaps {
                open: self.gap_open.unwrap_or(usual.open),
                extend: self.gap_extend.unwrap_or(usual.extend),
            },
        )
    }
}
