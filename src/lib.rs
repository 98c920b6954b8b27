//! Biological sequence search on any GPU, with the same results on every device.

mod align;
mod cli;
mod db;
mod engine;
mod error;
mod format;
mod gpu;
mod hit;
mod hmm;
mod index;
mod kernel;
mod score;
mod search;
mod seq;

#[doc(hidden)]
pub use cli::main;
pub use db::{Database, FinalStop};
pub use engine::{Device, Engine, EngineOptions, Verify};
pub use error::{Error, Result};
pub use gpu::FeatureSet;
pub use hit::{Alignment, Hit, QueryHits, Significance, Span};
pub use score::{Gaps, Matrix, Scoring};
pub use search::{dotplot, hmmer, mummer, pairwise, sequences};
pub use seq::alphabet::Molecule;
pub use seq::translation::GeneticCode;
