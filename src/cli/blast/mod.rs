//! `seqwave blastp` and `seqwave prefilter`

mod blastp;
mod prefilter;

#[derive(clap::Subcommand)]
pub enum Command {
    Blastp(Box<blastp::Args>),
    Prefilter(Box<prefilter::Args>),
}

impl Command {
    pub fn run(self) -> crate::error::Result<()> {
        match self {
            Self::Blastp(args) => args.run(),
            Self::Prefilter(args) => args.run(),
        }
    }
}
