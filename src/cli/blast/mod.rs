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

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|percent| (0.0..=100.0).contains(percent))
        .ok_or("expected a number from 0 to 100")
}
