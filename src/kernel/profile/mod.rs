//! The stages of a profile search, from the cheapest filter to alignment.

pub mod bias;
pub mod domains;
mod lanes;
mod model;

pub mod plan7;
pub mod ssv;

pub use model::{Model, Models};

/// A profile of a batch and a sequence of a chunk, each by its number there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pair {
    pub model: u32,
    pub record: u32,
}
