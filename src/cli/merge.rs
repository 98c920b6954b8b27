//! `seqwave merge`, and the `--shard` flag whose outputs it joins.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use memmap2::Mmap;

use super::output::Output;
use crate::error::{Error, Result};
use crate::format::part::{Part, Shard};

#[derive(clap::Args, Clone, Copy)]
pub struct ShardArgs {
    /// Run part I of N of the queries, for `seqwave merge` to join
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
}

impl ShardArgs {
    pub fn shard(self) -> Shard {
        self.shard.unwrap_or(Shard::WHOLE)
    }

    /// Under `--shard`, makes `out` a part. `job` describes the inputs and all that decides the output.
    pub fn mark(self, out: &mut Output, job: impl FnOnce() -> String) -> Result<()> {
        let Some(shard) = self.shard else { return Ok(()) };
        let job = format!("{} {}", env!("CARGO_PKG_VERSION"), job());
        out.begin_part(shard, xxhash_rust::xxh3::xxh3_64(job.as_bytes()))
    }
}

/// Join the outputs of --shard runs into the bytes of a single run
#[derive(clap::Args)]
#[command(after_help = "Example:
  seqwave search queries.fa sprot.fa --shard 1/2 -o 1.part
  seqwave search queries.fa sprot.fa --shard 2/2 -o 2.part
  seqwave merge 1.part 2.part -o hits.tsv")]
pub struct Args {
    /// Every part of one job, in any order
    #[arg(required = true)]
    parts: Vec<PathBuf>,
    /// Write here instead of to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let paths: Vec<&Path> = self.parts.iter().map(PathBuf::as_path).collect();
        let mut out = Output::create(self.output.as_deref(), &paths)?;
        // SAFETY: a part gets its name when it is whole, and is not changed after that.
        let map = |path: &&Path| {
            File::open(path)
                .and_then(|file| unsafe { Mmap::map(&file) })
                .map_err(|e| Error::io(path.display(), e))
        };
        let files = paths.iter().map(map).collect::<Result<Vec<_>>>()?;
        let parts = files.iter().zip(paths).map(|(file, path)| match Part::parse(file) {
            Ok(part) => Ok((part, path)),
            Err(problem) => Err(Error::input(path.display(), problem)),
        });
        let mut parts = parts.collect::<Result<Vec<_>>>()?;
        parts.sort_by_key(|(part, _)| part.shard.number);
        check_set(&parts)?;
        parts.iter().try_for_each(|(part, _)| out.write_all(part.content)).map_err(Error::Output)?;
        out.finish()
    }
}

/// `parts` are sorted by number.
fn check_set(parts: &[(Part, &Path)]) -> Result<()> {
    for [(before, before_path), (part, path)] in parts.windows(2).map(|two| [&two[0], &two[1]]) {
        let other = before_path.display();
        if (part.job, part.shard.count) != (before.job, before.shard.count) {
            let problem =
                format!("not a part of the same job as {other}: inputs, options, version or N differ");
            return Err(Error::input(path.display(), problem));
        } else if part.shard == before.shard {
            return Err(Error::input(
                path.display(),
                format!("part {} is given twice, also as {other}", part.shard),
            ));
        }
    }
    let count = parts[0].0.shard.count;
    match (1..=count)
        .find(|&number| parts.get(number as usize - 1).is_none_or(|(part, _)| part.shard.number != number))
    {
        Some(number) => Err(Error::Options(format!("part {number}/{count} is missing"))),
        None => Ok(()),
    }
}
