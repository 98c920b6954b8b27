//! `seqwave links`, `seqwave completions` and `seqwave man`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::CommandFactory;

use super::LINK_NAMES;
use crate::error::{Error, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make links named blastp, hmmsearch, hmmscan and mummer, for pipelines to call
    #[command(after_help = "Example:\n  seqwave links ~/seqwave-bin && export PATH=~/seqwave-bin:$PATH")]
    Links {
        /// Where to make them; put it before the original programs in PATH
        folder: PathBuf,
    },
    /// Print a script that completes seqwave's commands and flags in a shell
    #[command(after_help = "Example:\n  source <(seqwave completions bash)")]
    Completions {
        /// The shell that will read the script
        shell: clap_complete::Shell,
    },
    /// Write a man page for each command
    #[command(after_help = "Example:\n  seqwave man ~/.local/share/man/man1")]
    Man {
        /// Where to write them; it is made if need be
        folder: PathBuf,
    },
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Links { folder } => make_links(&folder),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut super::Command::command(), "seqwave", &mut script);
                io::stdout().write_all(&script).map_err(Error::Output)
            }
            Self::Man { folder } => std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(super::Command::command(), &folder))
                .map_err(|e| Error::io(folder.display(), e)),
        }
    }
}

fn make_links(folder: &Path) -> Result<()> {
    let binary = std::env::current_exe().map_err(|e| Error::io("the seqwave binary", e))?;
    let mut links =
        LINK_NAMES.map(|name| folder.join(name).with_extension(std::env::consts::EXE_EXTENSION)).to_vec();
    links.retain(|link| !same_file::is_same_file(link, &binary).unwrap_or(false));
    if let Some(taken) = links.iter().find(|link| link.symlink_metadata().is_ok()) {
        return Err(Error::input(
            taken.display(),
            "this exists already; remove it, or choose another folder",
        ));
    }
    std::fs::create_dir_all(folder).map_err(|e| Error::io(folder.display(), e))?;
    // Windows keeps symbolic links for administrators.
    #[cfg(not(unix))]
    use std::fs::hard_link as make_link;
    #[cfg(unix)]
    use std::os::unix::fs::symlink as make_link;
    links.iter().try_for_each(|link| make_link(&binary, link).map_err(|e| Error::io(link.display(), e)))
}
