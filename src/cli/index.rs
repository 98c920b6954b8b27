//! `seqwave index`

use std::fs::File;
use std::path::{Path, PathBuf};

use indicatif::ProgressBar;

use super::engine::EngineArgs;
use super::output::Output;
use crate::db::{Database, FinalStop};
use crate::engine::Engine;
use crate::error::Result;
use crate::seq::Input;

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
        // Plain FASTA is read on all cores, and its time goes to writing an index of about its
        // size. Any other file takes its time to read.
        let [read, written] = [(); 2].map(|()| ProgressBar::hidden());
        let size = self.db.metadata().map_or(0, |file| file.len());
        let share = |_: &Engine| match size {
            0 => 0.0,
            _ => read.position().max(written.position()) as f64 / size as f64,
        };
        self.engine.run_with(share, |engine| {
            let database = engine.timed("reading", || open(&self.db, &read))?;
            database.require_residues()?;
            engine.timed("writing", || database.write_index(&mut written.wrap_write(&mut out)))?;
            out.finish()
        })
    }
}

/// Adds the bytes that stream from a file to `read`.
fn open(path: &Path, read: &ProgressBar) -> Result<Database> {
    match Input::map(path).and_then(|_| File::open(path).ok()) {
        Some(file) => {
            let input = Input::new(&path.display().to_string(), read.wrap_read(file))?;
            Database::from_input(path, input, FinalStop::Keep)
        }
        None => Database::open(path, FinalStop::Keep),
    }
}
