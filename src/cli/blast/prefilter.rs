//! `seqwave prefilter`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::parse_percent;
use crate::cli::engine::EngineArgs;
use crate::cli::inputs::{self, require_proteins};
use crate::cli::scoring::ScoringArgs;
use crate::cli::search::parse_evalue;
use crate::db::{Database, FinalStop};
use crate::error::Result;
use crate::format::fasta;
use crate::search::sequences::{Filter, Options, prefilter, prefilter_by_likelihood};
use crate::seq::alphabet::Molecule;

/// Write the proteins of a database that are worth searching, for any other tool
#[derive(clap::Args)]
#[command(after_help = "Example:
  seqwave prefilter queries.fa sprot.fa --evalue 1e-5 -o kept.fa
  makeblastdb -in kept.fa -dbtype prot
  blastp -query queries.fa -db kept.fa -evalue 1e-5 -dbsize SIZE   # the size that was printed")]
pub struct Args {
    /// FASTA, plain or compressed; - is standard input
    query: PathBuf,
    /// The same, or a database made by makeblastdb or `seqwave index`
    db: PathBuf,
    /// Write here instead of to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The cut-off of the search that follows
    #[arg(long, default_value = "10", value_parser = parse_evalue)]
    evalue: f64,
    /// Keep only this many targets for each query, the best by plain score [default: all]
    #[arg(long, value_name = "N")]
    max_hits: Option<NonZeroUsize>,
    /// How pairs are ruled out before they are scored
    #[arg(long, value_enum, default_value_t)]
    filter: Filter,
    /// Keep instead what has a block in which this share of the words resembles a query's; loses hits
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent, conflicts_with_all = ["evalue", "max_hits", "filter"])]
    likelihood: Option<f64>,
    #[command(flatten)]
    scoring: ScoringArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let options = Options {
            scoring: self.scoring.scoring(Molecule::Protein)?,
            evalue: self.evalue,
            max_hits: self.max_hits.map_or(usize::MAX, NonZeroUsize::get),
            filter: self.filter,
            ..Options::default()
        };
        let mut out =
            inputs::output(self.output.as_deref(), &[&self.query, &self.db, self.scoring.matrix()])?;
        self.engine.run(|engine| {
            let mut text = None;
            let open_targets = || {
                let targets;
                (targets, text) = Database::open_with_text(&self.db, FinalStop::Keep)?;
                Ok(targets)
            };
            let open_queries = || Database::open_headless(&self.query);
            let (queries, targets) = inputs::open_with(
                engine,
                [&self.query, &self.db],
                inputs::search_cost,
                open_queries,
                open_targets,
            )?;
            require_proteins([&queries, &targets])?;
            let kept = match self.likelihood {
                Some(percent) => {
                    prefilter_by_likelihood(&queries, &targets, &options.scoring.matrix, percent)
                }
                None => prefilter(engine, &queries, &targets, &options)?,
            };
            engine.timed("writing", || match text {
                Some(text) => fasta::copy_kept(&mut out, &targets, text, &kept),
                None => fasta::write_kept(&mut out, &targets, &kept),
            })?;
            out.finish()?;
            summarise(&targets, &kept);
            Ok(())
        })
    }
}

fn summarise(targets: &Database, kept: &[bool]) {
    let lengths =
        (0..targets.len()).filter(|&record| kept[record]).map(|record| targets.length(record) as u64);
    let (count, residues) = lengths.fold((0, 0), |(count, sum), length| (count + 1, sum + length));
    let removed = |part: u64, whole: u64| 100.0 * (whole - part) as f64 / whole as f64;
    log::info!(
        "kept {count} of {} sequences; removed {:.2}% of the sequences and {:.2}% of the residues",
        targets.len(),
        removed(count, targets.len() as u64),
        removed(residues, targets.residues())
    );
    log::info!("for the E-values of the whole database, give blastp -dbsize {}", targets.residues());
}
