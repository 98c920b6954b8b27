//! The commands that stand in for hmmer.

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self) -> crate::Result<()> {
        match self {}
    }
}
