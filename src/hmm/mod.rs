//! Profile hidden Markov models: their files, scores and statistics, and the hits that they find.
//!
//! HMMER's filters round scores to integers, so its hits depend on the last bit of a float. The
//! casts between `f32` and `f64` in this module and its users are where HMMER has them.

mod alphabet;
mod digest;
pub mod elementary;
mod file;
mod hits;
mod probabilities;
mod profile;
mod scores;
pub mod statistics;
pub mod testing;
mod transpose;

pub use alphabet::{Alphabet, SYMBOLS};
pub use file::Profiles;
pub use hits::{Alignment, Column, Domain, Estimates, Hit, Passed, QueryResult, Ranking, Span, Subject};
use probabilities::Probabilities;
pub use profile::{Cutoff, Profile};
use profile::{Header, Hmm};
pub use scores::Node;
pub use transpose::transpose;

/// The most match states that a profile may have, as in HMMER.
pub const MAX_STATES: usize = 100_000;
