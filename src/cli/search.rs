//! `seqwave search`

use std::fmt::Debug;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::engine::EngineArgs;
use super::inputs::{self, open_pair};
use super::merge::ShardArgs;
use super::output::Output;
use super::scoring::ScoringArgs;
use crate::db::Database;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::format::pairwise::Pairwise;
use crate::format::tabular::Tabular;
use crate::format::{Context, Format};
use crate::search::sequences::{Comparison, Composition, Filter, Options, Seg, search};
use crate::seq::alphabet::Molecule;
use crate::seq::translation::GeneticCode;

/// Exact Smith-Waterman search of proteins, DNA, or DNA translated in six frames
#[derive(clap::Args)]
#[command(after_help = "Examples:
  seqwave search queries.fa sprot.fa.gz -o hits.tsv
  seqwave search queries.fa sprot.fa --evalue 1e-5 --columns qseqid,sseqid,evalue
  seqwave search protein.fa genome.fa --format pairwise")]
pub struct Args {
    /// FASTA or FASTQ, plain or compressed; - is standard input
    query: PathBuf,
    /// The same, or a database made by `seqwave index` or makeblastdb
    db: PathBuf,
    /// Write here instead of to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    job: JobArgs,
    #[command(flatten)]
    shard: ShardArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

/// The flags that decide the output.
#[derive(clap::Args, Debug)]
struct JobArgs {
    /// The highest E-value to report; inf for no limit
    #[arg(long, default_value = "10", value_parser = parse_evalue)]
    evalue: f64,
    /// The most targets to report for each query
    #[arg(long, default_value = "500", value_name = "N")]
    max_hits: NonZeroUsize,
    /// Report only pairs in which each is the other's best hit
    #[arg(long)]
    reciprocal: bool,
    /// How to print the hits
    #[arg(long, value_enum, default_value = "table")]
    format: FormatName,
    /// The table's columns, by BLAST's names [default: std, BLAST's 12]
    #[arg(long, value_name = "NAME,...")]
    columns: Option<Tabular>,
    /// How pairs are ruled out before they are scored
    #[arg(long, value_enum, default_value_t)]
    filter: Filter,
    /// Correct the scores of two proteins for their compositions, as blastp does
    #[arg(long, value_enum, default_value_t, value_name = "HOW")]
    composition: Composition,
    /// Hide the stretches of low complexity in the queries' proteins, by SEG
    #[arg(long)]
    mask: bool,
    /// The most alignments to report for each target [default: 1 for two proteins, or else all]
    #[arg(long, value_name = "N")]
    max_alignments: Option<NonZeroUsize>,
    /// What the queries are [default: judged from their letters]
    #[arg(long, value_enum, value_name = "TYPE")]
    query_type: Option<Molecule>,
    /// What the database is [default: judged from its letters]
    #[arg(long, value_enum, value_name = "TYPE")]
    db_type: Option<Molecule>,
    /// NCBI's number of the code that translates nucleotides
    #[arg(long, default_value = "1", value_name = "N", value_parser = parse_genetic_code)]
    genetic_code: GeneticCode,
    /// Compute E-values as if the database had this many residues
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(3..))]
    db_size: Option<u64>,
    #[command(flatten)]
    scoring: ScoringArgs,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum FormatName {
    /// Tab-separated columns
    Table,
    /// Alignments for people to read
    Pairwise,
}

pub fn parse_evalue(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&evalue| evalue >= 0.0).ok_or("expected a number such as 1e-5, or inf")
}

fn parse_genetic_code(text: &str) -> Result<GeneticCode, &'static str> {
    text.parse().ok().and_then(GeneticCode::numbered).ok_or("NCBI has no genetic code of that number")
}

impl Args {
    pub fn run(self) -> Result<()> {
        let format = self.job.format()?;
        let out =
            inputs::output(self.output.as_deref(), &[&self.query, &self.db, self.job.scoring.matrix()])?;
        self.engine.run(|engine| {
            let (queries, targets) = open_pair(engine, [&self.query, &self.db], inputs::search_cost)?;
            let options = Options { alignments: format.needs_alignments(), ..self.job.options(&queries, &targets)? };
            if !options.has_statistics() {
                log::warn!("no statistics are known for this scoring: hits are ranked by score, and --evalue has no effect");
            }
            let context = Context { queries: &queries, targets: &targets, scoring: &options.scoring };
            report(engine, context, &options, &*format, (self.shard, &self.job), out)
        })
    }
}

/// Searches, and prints a shard's share of the report. `flags` are all that decide the output.
pub fn report(
    engine: &Engine,
    context: Context,
    options: &Options,
    format: &dyn Format,
    (shard_args, flags): (ShardArgs, &dyn Debug),
    mut out: Output,
) -> Result<()> {
    let (Context { queries, targets, scoring }, shard) = (context, shard_args.shard());
    shard_args
        .mark(&mut out, || format!("{flags:?} {scoring:?} {} {}", queries.digest(), targets.digest()))?;
    let share = shard.share(queries.len(), |query| queries.length(query));
    if shard.is_first() {
        format.write_header(&mut out, context).map_err(Error::Output)?;
    }
    let options = Options { queries: Some(share), ..options.clone() };
    search(engine, queries, targets, &options, |results| format.write(&mut out, context, results))?;
    if shard.is_last() {
        format.write_trailer(&mut out, context).map_err(Error::Output)?;
    }
    out.finish()
}

impl JobArgs {
    fn format(&self) -> Result<Box<dyn Format>> {
        match (self.format, &self.columns) {
            (FormatName::Table, columns) => Ok(Box::new(columns.clone().unwrap_or_default())),
            (FormatName::Pairwise, None) => Ok(Box::new(Pairwise)),
            (FormatName::Pairwise, Some(_)) => Err(Error::Options("--columns is for --format table".into())),
        }
    }

    fn options(&self, queries: &Database, targets: &Database) -> Result<Options> {
        let comparison =
            Comparison::between(self.query_type.or(queries.molecule()), self.db_type.or(targets.molecule()));
        let compared =
            if comparison == Comparison::Nucleotide { Molecule::Nucleotide } else { Molecule::Protein };
        Ok(Options {
            comparison,
            scoring: self.scoring.scoring(compared)?,
            genetic_code: self.genetic_code.clone(),
            evalue: self.evalue,
            max_hits: self.max_hits.get(),
            filter: self.filter,
            composition: self.composition,
            mask: self.mask.then(Seg::default),
            max_alignments: self.max_alignments.map(NonZeroUsize::get),
            parts_regions: self.max_alignments.is_some_and(|most| most.get() > 1),
            reciprocal: self.reciprocal,
            database_size: self.db_size,
            ..Options::default()
        })
    }
}
