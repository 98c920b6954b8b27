//! `seqwave dotplot`

use std::path::{Path, PathBuf};

use clap::ValueEnum;

use crate::cli::engine::EngineArgs;
use crate::cli::output::Output;
use crate::db::{Database, FinalStop};
use crate::error::{Error, Result};
use crate::score::Matrix;
use crate::search::dotplot::{ImageFormat, Options, plot};
use crate::seq::alphabet::Molecule;

/// Draws two genomes from their exact matches, or two proteins from windowed scores
#[derive(clap::Args)]
#[command(after_help = "Examples:
  seqwave dotplot reference.fa assembly.fa -o plot.svg
  seqwave dotplot protein.fa protein.fa --window 31 -o repeats.png")]
pub struct Args {
    /// The x axis: FASTA or FASTQ, plain or compressed; - is standard input
    a: PathBuf,
    /// The y axis
    b: PathBuf,
    /// The picture, whose name ends in .svg or .png; - is standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The kind of picture [default: by the name of the output]
    #[arg(long, value_enum)]
    format: Option<ImageFormat>,
    /// What the sequences are [default: judged from their letters]
    #[arg(long = "type", value_enum, value_name = "TYPE")]
    molecule: Option<Molecule>,
    /// The shortest match to draw [default: by the sizes; about 20 for bacteria]
    #[arg(short = 'l', long, value_name = "N", help_heading = "Nucleotides")]
    min_length: Option<usize>,
    /// Leave out repeats: draw only matches that occur once in A
    #[arg(long, help_heading = "Nucleotides")]
    unique: bool,
    /// The residues in a window [default: 21]
    #[arg(long, value_name = "N", help_heading = "Proteins")]
    window: Option<usize>,
    /// The lowest score to draw [default: by the matrix and the window; 29 for the defaults]
    #[arg(long, value_name = "SCORE", value_parser = clap::value_parser!(u32).range(1..), help_heading = "Proteins")]
    threshold: Option<u32>,
    /// BLOSUM45, 50, 62, 80 or 90, PAM30, 70 or 250, or a file in NCBI's format [default: BLOSUM62]
    #[arg(long, value_name = "NAME|FILE", help_heading = "Proteins")]
    matrix: Option<PathBuf>,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let by_name = || ImageFormat::from_str(self.output.extension()?.to_str()?, true).ok();
        let format = self.format.or_else(by_name).ok_or_else(|| {
            Error::input(
                self.output.display(),
                "the name must end in .svg or .png, unless --format says which",
            )
        })?;
        let mut out = Output::create(
            Some(&self.output),
            &[&self.a, &self.b, self.matrix.as_deref().unwrap_or(&self.a)],
        )?;
        self.engine.run(|engine| {
            let open = |path: &Path| engine.timed("reading", || Database::open(path, FinalStop::Drop));
            // A file against itself is read once, so it may be a pipe.
            let (x, other) = (open(&self.a)?, (self.a != self.b).then(|| open(&self.b)).transpose()?);
            let y = other.as_ref().unwrap_or(&x);
            let molecule =
                super::molecule(self.molecule, [&x, y], || self.options(Molecule::Nucleotide).is_ok())?;
            let plot = plot(engine, &x, y, &self.options(molecule)?)?;
            engine.timed("drawing", || plot.write(&mut out, format))?;
            out.finish()
        })
    }

    fn options(&self, molecule: Molecule) -> Result<Options> {
        let &Self { min_length, unique, window, threshold, .. } = self;
        let refuse = |problem: &str| Err(Error::Options(problem.into()));
        match molecule {
            Molecule::Nucleotide if window.is_some() || threshold.is_some() || self.matrix.is_some() => {
                refuse("--window, --threshold and --matrix are for proteins; nucleotides take --min-length")
            }
            Molecule::Protein if min_length.is_some() || unique => refuse(
                "--min-length and --unique are for nucleotides; proteins take --window and --threshold",
            ),
            Molecule::Nucleotide => Ok(Options::Matches { min_length, unique }),
            Molecule::Protein => {
                let matrix = Matrix::open(self.matrix.as_deref().unwrap_or(Path::new("BLOSUM62")))?;
                Ok(Options::Windows { matrix: matrix.into(), window, threshold })
            }
        }
    }
}
