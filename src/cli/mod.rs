//! The command line: flags to options, progress and exit codes.

mod blast;
mod devices;
mod engine;
mod hmmer;
mod index;
mod inputs;
mod install;
mod merge;
mod mummer;
mod output;
mod pairs;
mod peer_flags;
mod progress;
mod scoring;
mod search;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::path::Path;

use clap::error::ContextKind;
use clap::{CommandFactory, Parser};

use crate::error::{Error, Result};

/// Called through a link with one of these names, the binary is that command.
const LINK_NAMES: [&str; 4] = ["blastp", "hmmscan", "hmmsearch", "mummer"];
/// These commands take long flags with one dash, as the programs that they replace do.
const SINGLE_DASH_COMMANDS: [&str; 2] = ["blastp", "mummer"];

/// Biological sequence search on any GPU: the same answers, much sooner
#[derive(Parser)]
#[command(name = "seqwave", bin_name = "seqwave", version)]
enum Command {
    Search(search::Args),
    #[command(flatten)]
    Blast(blast::Command),
    #[command(flatten)]
    Pairs(pairs::Command),
    Index(index::Args),
    Merge(merge::Args),
    Devices(devices::Args),
    #[command(flatten)]
    Hmmer(hmmer::Command),
    Mummer(mummer::Args),
    #[command(flatten)]
    Install(install::Command),
}

impl Command {
    fn run(self) -> Result<()> {
        match self {
            Self::Search(args) => args.run(),
            Self::Blast(command) => command.run(),
            Self::Pairs(command) => command.run(),
            Self::Merge(args) => args.run(),
            Self::Install(command) => command.run(),
            Self::Devices(args) => args.run(),
            Self::Index(args) => args.run(),
            Self::Hmmer(command) => command.run(),
            Self::Mummer(args) => args.run(),
        }
    }
}

/// Runs the command line, and ends the process.
pub fn main() -> ! {
    // Mesa's layer for choosing a display GPU prints errors where there is no display.
    // SAFETY: no other thread has started.
    unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    env_logger::Builder::new()
        .filter_module("seqwave", log::LevelFilter::Info)
        .parse_env("SEQWAVE_LOG")
        .format(|out, record| writeln!(out, "seqwave: {}", record.args()))
        .init();
    let command =
        Command::try_parse_from(arguments()).unwrap_or_else(|error| without_false_tip(error).exit());
    let status = match command.run() {
        Ok(()) => 0,
        Err(Error::Output(cause)) if cause.kind() == ErrorKind::BrokenPipe => 0,
        Err(error) => {
            log::error!("error: {error}");
            1
        }
    };
    _ = std::io::stdout().flush();
    // A driver may still be opening a device or compiling on another thread, and its exit
    // handlers would race with that. SAFETY: all output is written.
    unsafe { libc::_exit(status) }
}

/// clap tells how to pass an unknown flag as a value. It is far more likely a flag of a peer.
fn without_false_tip(mut error: clap::Error) -> clap::Error {
    if error.kind() == clap::error::ErrorKind::UnknownArgument {
        error.remove(ContextKind::Suggested);
    }
    error
}

/// The process's arguments, in the form that clap reads.
fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    let called_as = arguments.first().and_then(|program| Path::new(program).file_stem());
    if let Some(name) = LINK_NAMES.iter().find(|&&name| called_as.is_some_and(|called| called == name)) {
        arguments.insert(1, name.into());
    }
    let name =
        arguments.get(1).and_then(|name| name.to_str()).filter(|name| SINGLE_DASH_COMMANDS.contains(name));
    if let Some(command) = name.and_then(|name| Command::command().find_subcommand(name).cloned()) {
        peer_flags::double_the_dashes(&command, &mut arguments[2..]);
    }
    arguments
}
