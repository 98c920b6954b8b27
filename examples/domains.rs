//! Prints where profiles match proteins: `cargo run --release --example domains PROFILES PROTEINS`

use seqwave::hmmer::{Options, Profiles, Search};
use seqwave::{Database, Engine, EngineOptions, Error, FinalStop};

fn main() -> Result<(), Error> {
    let [_, profiles, proteins] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err(Error::Options("usage: domains PROFILES PROTEINS".into()));
    };
    let engine = Engine::new(EngineOptions::default());
    let (profiles, proteins) = (Profiles::open(profiles)?, Database::open(proteins, FinalStop::Keep)?);
    Search::new(&profiles, &proteins, &Options::default())?.run(&engine, |results| {
        for result in results {
            for (protein, hit) in &result.hits {
                let (protein, profile) = (protein.name.escape_ascii(), result.query.name.escape_ascii());
                for domain in hit.reported_domains() {
                    println!(
                        "{protein} has {profile} from {} to {}",
                        domain.envelope.from, domain.envelope.to
                    );
                }
            }
        }
        Ok(())
    })
}
