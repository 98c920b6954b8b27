//! `seqwave blastp` and `seqwave prefilter`

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self) -> crate::Result<()> {
        match self {}
    }
}
