//! `seqwave mummer`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::engine::EngineArgs;
use super::merge::ShardArgs;
use super::output::Output;
use crate::error::Result;
use crate::format::part::Shard;
use crate::search::mummer::{Columns, Job, Mode, Options, Strands};

/// Find maximal exact matches, with the flags and the report of MUMmer's mummer
#[derive(clap::Args)]
#[command(
    version,
    args_override_self = true,
    after_help = "Long flags take one dash or two.\n\nExample:\n  seqwave mummer -mum -b -c reference.fa query.fa > out.mums"
)]
pub struct Args {
    /// FASTA or FASTQ, plain or compressed, or an index; - is standard input
    reference: PathBuf,
    /// Files of the same kinds
    #[arg(required = true, value_name = "QUERY")]
    queries: Vec<PathBuf>,
    /// Report matches that are unique in the reference and in the query
    #[arg(long, group = "mode")]
    mum: bool,
    /// Report matches that are unique in the reference [default]
    #[arg(long, visible_alias = "mumcand", group = "mode")]
    mumreference: bool,
    /// Report all maximal matches
    #[arg(long, group = "mode")]
    maxmatch: bool,
    /// The length of the shortest match
    #[arg(short = 'l', value_name = "LENGTH", default_value_t = Options::default().min_length)]
    min_length: usize,
    /// Match only a, c, g and t
    #[arg(short = 'n')]
    bases_only: bool,
    /// Match both strands of each query
    #[arg(short = 'b', group = "reverse_strand")]
    both: bool,
    /// Match only the reverse complement of each query
    #[arg(short = 'r', group = "reverse_strand")]
    reverse: bool,
    /// Give the position of a reverse match on the query as it was read
    #[arg(short = 'c', requires = "reverse_strand")]
    forward_positions: bool,
    /// Name the reference record, even if there is only one
    #[arg(short = 'F')]
    reference_name: bool,
    /// Give each query's length in its header
    #[arg(short = 'L')]
    query_length: bool,
    /// Print the letters of each match
    #[arg(short = 's')]
    matched_text: bool,
    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The most reference letters in one suffix tree, such as 20M; each takes about 32 bytes [default: 134M]
    #[arg(long, env = "SEQWAVE_PAGE_LENGTH", value_name = "LETTERS", value_parser = |text: &str| parse_size::parse_size(text))]
    page_length: Option<u64>,
    /// MUMmer4's second count of threads
    #[arg(long, hide = true)]
    qthreads: Option<NonZeroUsize>,
    #[command(flatten)]
    shard: ShardArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Args {
    fn options(&self) -> Options {
        let defaults = Options::default();
        Options {
            mode: match (self.mum, self.maxmatch) {
                (true, _) => Mode::Unique,
                (_, true) => Mode::All,
                _ => Mode::UniqueInReference,
            },
            min_length: self.min_length,
            strands: match (self.both, self.reverse) {
                (true, _) => Strands::Both,
                (_, true) => Strands::Reverse,
                _ => Strands::Forward,
            },
            bases_only: self.bases_only,
            columns: Columns {
                forward_positions: self.forward_positions,
                reference_name: self.reference_name,
                query_length: self.query_length,
                matched_text: self.matched_text,
            },
            page_length: self.page_length.map_or(defaults.page_length, |letters| letters as usize),
        }
    }

    pub fn run(mut self) -> Result<()> {
        let inputs: Vec<_> = self.queries.iter().chain([&self.reference]).map(PathBuf::as_path).collect();
        let mut out = Output::create(self.output.as_deref(), &inputs)?;
        self.engine.threads = self.engine.threads.max(self.qthreads);
        let shard = Some(self.shard.shard()).filter(|&shard| shard != Shard::WHOLE);
        self.engine.run(|engine| {
            let options = self.options();
            let job = Job::open(engine, &self.reference, &self.queries, &options, shard)?;
            self.shard.mark(&mut out, || job.description())?;
            job.write(&mut out)?;
            out.finish()
        })
    }
}
