//! The commands that stand in for mummer.

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self) -> crate::Result<()> {
        match self {}
    }
}
