//! `seqwave align`

use std::io;
use std::path::PathBuf;

use crate::cli::engine::EngineArgs;
use crate::cli::inputs::open_pair;
use crate::cli::output::Output;
use crate::cli::scoring::ScoringArgs;
use crate::error::{Error, Result};
use crate::format::paf::Paf;
use crate::format::pairwise::Pairwise;
use crate::format::sam::Sam;
use crate::format::tabular::Tabular;
use crate::format::{Context, Format};
use crate::hit::{Alignment, QueryHits};
use crate::search::pairwise::{self, Mode, Options, align};
use crate::seq::alphabet::Molecule;

/// Optimal local, global or semi-global alignments of proteins or DNA, from peptides to genomes
#[derive(clap::Args)]
#[command(after_help = "Examples:
  seqwave align a.fa b.fa --mode global
  seqwave align reads.fq windows.fa --paired --mode semi-global --format sam
  seqwave align genome1.fa genome2.fa --columns score")]
pub struct Args {
    /// The queries: FASTA or FASTQ, plain or compressed; - is standard input
    a: PathBuf,
    /// The targets; each is aligned with each query
    b: PathBuf,
    /// Write here instead of to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// How much of the sequences an alignment covers
    #[arg(long, value_enum, default_value_t)]
    mode: Mode,
    /// Align the first record of A with the first of B, the second with the second, and so on
    #[arg(long)]
    paired: bool,
    /// How to print the alignments [default: pairwise, or table with --columns]
    #[arg(long, value_enum)]
    format: Option<FormatName>,
    /// The table's columns, by BLAST's names, and cigar [default: std, and score unless local]
    #[arg(long, value_name = "NAME,...")]
    columns: Option<Tabular>,
    /// What the sequences are [default: judged from their letters]
    #[arg(long = "type", value_enum, value_name = "TYPE")]
    molecule: Option<Molecule>,
    #[command(flatten)]
    scoring: ScoringArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FormatName {
    /// Alignments for people to read
    Pairwise,
    /// Tab-separated columns, a line for each pair
    Table,
    /// minimap2's table, with a CIGAR
    Paf,
    /// With A as the reads and B as the references
    Sam,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let (format, is_sam) = (self.format()?, self.format == Some(FormatName::Sam));
        let mut out = Output::create(self.output.as_deref(), &[&self.a, &self.b, self.scoring.matrix()])?;
        self.engine.run(|engine| {
            let cost = |sizes| pairwise::guess_cost(sizes, self.paired);
            let (queries, targets) = open_pair(engine, [&self.a, &self.b], cost)?;
            let suits_dna = || self.scoring.scoring(Molecule::Nucleotide).is_ok();
            let molecule = super::molecule(self.molecule, [&queries, &targets], suits_dna)?;
            let options = Options {
                mode: self.mode,
                molecule,
                scoring: self.scoring.scoring(molecule)?,
                paired: self.paired,
                alignments: format.needs_alignments(),
                by_query: is_sam,
            };
            let context = Context { queries: &queries, targets: &targets, scoring: &options.scoring };
            if is_sam {
                Sam::write_header(&mut out, context)?;
            }
            align(engine, &queries, &targets, &options, |results| format.write(&mut out, context, results))?;
            out.finish()
        })
    }

    fn format(&self) -> Result<Box<dyn Format>> {
        Ok(match (self.format, &self.columns) {
            (None | Some(FormatName::Table), Some(columns)) => Box::new(columns.clone()),
            (_, Some(_)) => return Err(Error::Options("--columns is for --format table".into())),
            (Some(FormatName::Table), None) if self.mode == Mode::Local => Box::new(Tabular::default()),
            // Only local alignments have bit scores.
            (Some(FormatName::Table), None) => {
                Box::new("std,score".parse::<Tabular>().map_err(Error::Options)?)
            }
            (None | Some(FormatName::Pairwise), None) => Box::new(EachPair),
            (Some(FormatName::Paf), None) => Box::new(Paf),
            (Some(FormatName::Sam), None) => Box::new(Sam),
        })
    }
}

/// The pairwise view of single pairs, in which an empty alignment is no hit.
struct EachPair;

impl Format for EachPair {
    fn write_query(&self, out: &mut Vec<u8>, context: Context, result: &QueryHits) -> io::Result<()> {
        let is_empty =
            result.hits.iter().flat_map(|hit| &hit.alignment).map(Alignment::length).all(|n| n == 0);
        let no_hits = QueryHits { query: result.query, hits: Vec::new() };
        Pairwise.write_query(out, context, if is_empty { &no_hits } else { result })
    }
}
