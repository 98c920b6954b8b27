//! Biological sequence search on any GPU, with the same results on every device.
//!
//! Each job has a module, with an example. All of them run on an [`Engine`], and most read a [`Database`].
//!
//! | Module | Job |
//! |---|---|
//! | [`sequences`] | Exact Smith-Waterman search of a database |
//! | [`hmmer`] | Profile search, as `hmmsearch` and `hmmscan` |
//! | [`mummer`] | Maximal exact matches |
//! | [`pairwise`] | Local, global and semi-global alignment |
//! | [`dotplot`] | Dot plots |

#![warn(missing_docs)]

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
