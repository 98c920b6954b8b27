//! `seqwave index`

use std::path::PathBuf;

use super::engine::EngineArgs;
use super::output::Output;
use crate::db::{Database, FinalStop};
use crate::error::Result;

/// Write a database file that opens at once; any command takes it in place of FASTA
#[derive(clap::Args)]
#[command(after_help = "Example:\n  seqwave index sprot.fa.gz -o sprot.swx")]
pub struct Args {
    /// FASTA or FASTQ, plain or compressed; - is standard input
    db: PathBuf,
    /// The index to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let mut out = Output::create(Some(&self.output), &[&self.db])?;
        self.engine.run(|engine| {
            let database = engine.timed("reading", || Database::open(&self.db, FinalStop::Keep))?;
            database.require_residues()?;
            engine.timed("writing", || database.write_index(&mut out))?;
            out.finish()
        })
    }
}
