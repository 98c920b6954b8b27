//! Prints the unique matches of two genomes: `cargo run --release --example anchors REFERENCE QUERY`

use std::path::Path;

use seqwave::mummer::{Mode, Options, run};
use seqwave::{Engine, EngineOptions, Error};

fn main() -> Result<(), Error> {
    let [_, reference, query] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err(Error::Options("usage: anchors REFERENCE QUERY".into()));
    };
    let engine = Engine::new(EngineOptions::default());
    let options = Options { mode: Mode::Unique, ..Options::default() };
    run(&engine, Path::new(reference), &[Path::new(query)], &options, &mut std::io::stdout())
}
