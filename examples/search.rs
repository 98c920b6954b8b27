//! Prints the best hit of each protein query: `cargo run --release --example search QUERY DB`

use seqwave::sequences::{Options, search};
use seqwave::{Database, Engine, EngineOptions, Error, FinalStop};

fn main() -> Result<(), Error> {
    let [_, queries, targets] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err(Error::Options("usage: search QUERY DB".into()));
    };
    let engine = Engine::new(EngineOptions::default());
    let queries = Database::open(queries, FinalStop::Drop)?;
    let targets = Database::open(targets, FinalStop::Drop)?;
    search(&engine, &queries, &targets, &Options::default(), |results| {
        for result in results {
            if let Some(best) = result.hits.first() {
                let (query, target) = (queries.name(result.query), targets.name(best.target));
                println!(
                    "{} is most like {}: score {}",
                    query.escape_ascii(),
                    target.escape_ascii(),
                    best.score
                );
            }
        }
        Ok(())
    })
}
