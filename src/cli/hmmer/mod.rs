//! The commands that stand in for HMMER's `hmmsearch` and `hmmscan`.

mod flags;

use std::collections::HashSet;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::engine::EngineArgs;
use super::inputs::require_one_stdin;
use super::merge::ShardArgs;
use super::output::Output;
use crate::db::Database;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::format::hmmer::{Kind, Program, Run, banner};
use crate::search::hmmer::{self, Options, Profiles, QueryResult, Search};
use flags::{Echo, Flags};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Search sequences with profiles, as HMMER's hmmsearch
    #[command(before_help = banner(Program::Search), allow_negative_numbers = true)]
    #[command(after_help = "Examples:
  seqwave hmmsearch globin.hmm proteins.fa
  seqwave hmmsearch --cut_ga -o /dev/null --domtblout domains.tbl Pfam-A.hmm.gz proteins.fa")]
    Hmmsearch {
        #[command(flatten)]
        args: Args,
        /// Write an alignment of the significant domains, in Stockholm format
        #[arg(short = 'A', value_name = "FILE", help_heading = "Output")]
        stockholm: Option<PathBuf>,
        /// The format of the sequences, which is also recognised without this
        #[arg(long, value_name = "FORMAT", value_parser = ["fasta"], ignore_case = true, help_heading = None)]
        tformat: Option<String>,
    },
    /// Search profiles with sequences, as HMMER's hmmscan
    #[command(before_help = banner(Program::Scan), allow_negative_numbers = true)]
    #[command(after_help = "Examples:
  seqwave hmmscan Pfam-A.hmm protein.fa
  seqwave hmmscan -E 1e-5 --noali --tblout hits.tbl Pfam-A.hmm proteins.fa")]
    Hmmscan {
        #[command(flatten)]
        args: Args,
        /// The format of the sequences, which is also recognised without this
        #[arg(long, value_name = "FORMAT", value_parser = ["fasta"], ignore_case = true, help_heading = None)]
        qformat: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct Args {
    /// HMMER 3 profiles, as text or binary; - is standard input
    profiles: PathBuf,
    /// FASTA, FASTQ or an index; - is standard input
    sequences: PathBuf,
    #[command(flatten)]
    flags: Box<Flags>,
    #[command(flatten)]
    shard: ShardArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Command {
    pub fn run(self) -> Result<()> {
        let (program, mut args, stockholm, format) = match self {
            Self::Hmmsearch { args, stockholm, tformat } => (Program::Search, args, stockholm, tformat),
            Self::Hmmscan { args, qformat } => (Program::Scan, args, None, qformat),
        };
        let threads = args.flags.cpu.map(|cpu| NonZeroUsize::new(cpu).unwrap_or(NonZeroUsize::MIN));
        args.engine.threads = args.engine.threads.or(threads);
        let job = Job { program, args, stockholm, format };
        job.args.engine.run(|engine| job.run(engine))
    }
}

struct Job {
    program: Program,
    args: Args,
    stockholm: Option<PathBuf>,
    format: Option<String>,
}

impl Job {
    fn run(&self, engine: &Engine) -> Result<()> {
        let Args { profiles, sequences, flags, .. } = &self.args;
        require_one_stdin([profiles, sequences])?;
        let mut outputs = self.outputs()?;
        let interleaves = self.files().iter().filter(|(_, path)| is_stream(path)).count() > 1;
        // Freeing all of Pfam takes longer than ending the process does.
        let (profiles, sequences) = &*Box::leak(Box::new(hmmer::open(engine, profiles, sequences)?));
        let options = flags.options(self.program);
        let search = Search::new(profiles, sequences, &options)?;
        let is_part = self.mark_parts(&mut outputs, profiles, sequences)?;
        let run = self.describe(profiles, sequences, &options, is_part);
        if search.queries() == 0 {
            log::warn!("{} holds no queries", self.program.pick(profiles.file(), sequences.file()));
        }

        let shard = self.args.shard.shard();
        if shard.is_first() {
            outputs
                .iter_mut()
                .try_for_each(|(kind, out)| run.write_header(out, *kind))
                .map_err(Error::Output)?;
        }
        let share = shard.share(search.queries(), |query| search.query_length(query));
        search.run_queries(engine, share, |results| {
            engine.timed("writing", || write(&run, &mut outputs, interleaves, results)).map_err(Error::Output)
        })?;
        if shard.is_last() {
            outputs
                .iter_mut()
                .try_for_each(|(kind, out)| run.write_trailer(out, *kind))
                .map_err(Error::Output)?;
        }
        // No file gets its name until all of them are known to be whole.
        outputs.iter_mut().try_for_each(|(_, out)| out.flush()).map_err(Error::Output)?;
        outputs.into_iter().try_for_each(|(_, out)| out.finish())
    }

    /// The files to write. One that goes to `/dev/null` is not even formatted.
    fn files(&self) -> Vec<(Kind, &Path)> {
        let flags = &self.args.flags;
        let files = [
            (Kind::Report, flags.report.as_deref().or(Some(Path::new("-")))),
            (Kind::Stockholm, self.stockholm.as_deref()),
            (Kind::Sequences, flags.tblout.as_deref()),
            (Kind::Domains, flags.domtblout.as_deref()),
            (Kind::Pfam, flags.pfamtblout.as_deref()),
        ];
        let files = files.into_iter().filter_map(|(kind, path)| Some((kind, path?)));
        files.filter(|&(_, path)| path != Path::new("/dev/null")).collect()
    }

    fn outputs(&self) -> Result<Vec<(Kind, Output)>> {
        let Args { profiles, sequences, .. } = &self.args;
        let inputs = [profiles.as_path(), &Profiles::source(profiles), sequences];
        let mut taken = HashSet::new();
        let create = |(kind, path)| {
            if !is_stream(path) && !taken.insert(std::path::absolute(path).unwrap_or_default()) {
                return Err(Error::input(
                    path.display(),
                    "two outputs would replace each other; choose another name",
                ));
            }
            Ok((kind, Output::create(Some(path), &inputs)?))
        };
        self.files().into_iter().map(create).collect()
    }

    /// Under `--shard`, makes each output a part. Returns whether it did.
    fn mark_parts(
        &self,
        outputs: &mut [(Kind, Output)],
        profiles: &Profiles,
        sequences: &Database,
    ) -> Result<bool> {
        let describe = || {
            let flags = (self.program, self.echo(Echo::default()).words, self.stockholm.is_some());
            format!("{flags:?} {} {}", profiles.digest(), sequences.digest())
        };
        let mut job = None;
        for (kind, out) in outputs {
            self.args.shard.mark(out, || format!("{kind:?} {}", job.get_or_insert_with(describe)))?;
        }
        let is_stdout = |(_, path): &(Kind, &Path)| matches!(path.to_str(), Some("-" | "/dev/stdout"));
        if job.is_some() && self.files().into_iter().filter(is_stdout).count() > 1 {
            return Err(Error::Options("with --shard, only one report can go to standard output".into()));
        }
        Ok(job.is_some())
    }

    /// Adds every flag that decides what the files hold to `outputs`.
    fn echo(&self, outputs: Echo) -> Echo {
        let mut echo = self.args.flags.echo(self.program, outputs);
        let (flag, label) = self.program.pick(
            ("--tformat", "targ <seqfile> format asserted"),
            ("--qformat", "input seqfile format asserted"),
        );
        echo.text(flag, self.format.as_ref(), label);
        echo
    }

    /// A part names no output file: the names differ between shards, and none is the merged file's.
    fn describe(&self, profiles: &Profiles, sequences: &Database, options: &Options, is_part: bool) -> Run {
        let (program, flags, stockholm) = (self.program, &self.args.flags, self.stockholm.as_ref());
        let echo = self.echo(if is_part { Echo::default() } else { flags.echo_outputs(stockholm) });
        let files = [&self.args.profiles, &self.args.sequences].map(|path| path.display().to_string());
        Run {
            program,
            query_file: files[program.pick(0, 1)].clone(),
            target_file: files[program.pick(1, 0)].clone(),
            settings: echo.lines,
            command: [&["seqwave".into(), program.name().into()], &echo.words[..], &files].concat().join(" "),
            targets: program.pick(
                (sequences.len(), sequences.residues()),
                (profiles.as_slice().len(), profiles.states()),
            ),
            filters: options.filters,
            has_search_spaces: [options.search_space.is_some(), options.domain_search_space.is_some()],
            prefers_accessions: flags.acc,
            shows_alignments: !flags.noali,
            width: flags.width(),
            stockholm_file: stockholm
                .map(|path| if is_part { "[unknown]".into() } else { path.display().to_string() }),
        }
    }
}

/// Makes the text on all cores, and writes it one query after another, since files may share a pipe.
fn write(
    run: &Run,
    outputs: &mut [(Kind, Output)],
    interleaves: bool,
    results: &[QueryResult],
) -> std::io::Result<()> {
    const QUERIES_AT_ONCE: usize = 4096;
    let kinds: Vec<_> = outputs.iter().map(|&(kind, _)| kind).collect();
    let texts = |result| {
        let text = |&kind| {
            let mut text = Vec::new();
            run.write_query(&mut text, kind, result).map(|()| text)
        };
        kinds.iter().map(text).collect::<std::io::Result<Vec<_>>>()
    };
    for results in results.chunks(QUERIES_AT_ONCE) {
        for texts in results.par_iter().map(texts).collect::<Vec<_>>() {
            for (text, (_, out)) in texts?.iter().zip(&mut *outputs) {
                out.write_all(text)?;
                if interleaves {
                    out.flush()?;
                }
            }
        }
    }
    Ok(())
}

/// Whether output goes to a stream, which others may write to as well.
fn is_stream(path: &Path) -> bool {
    path == Path::new("-") || path.starts_with("/dev") && !path.starts_with("/dev/shm")
}
