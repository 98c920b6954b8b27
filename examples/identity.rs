//! Prints the identity of each global alignment: `cargo run --release --example identity A B`

use seqwave::pairwise::{Mode, Options, align};
use seqwave::{Database, Engine, EngineOptions, Error, FinalStop};

fn main() -> Result<(), Error> {
    let [_, a, b] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err(Error::Options("usage: identity A B".into()));
    };
    let engine = Engine::new(EngineOptions::default());
    let (a, b) = (Database::open(a, FinalStop::Drop)?, Database::open(b, FinalStop::Drop)?);
    let mut options = Options::default();
    options.mode = Mode::Global;
    align(&engine, &a, &b, &options, |results| {
        for result in results {
            for hit in &result.hits {
                let Some(alignment) = &hit.alignment else { continue };
                let columns = alignment.query.row.iter().zip(&alignment.target.row);
                let identity = columns.clone().filter(|(x, y)| x == y).count() as f64 / columns.len() as f64;
                let (query, target) =
                    (a.name(result.query).escape_ascii(), b.name(hit.target).escape_ascii());
                println!("{query} and {target}: {:.1}%", 100.0 * identity);
            }
        }
        Ok(())
    })
}
