//! The stages of a profile search, from the cheapest filter to alignment.

pub mod bias;
pub mod domains;
mod lanes;
mod model;
pub mod plan7;
pub mod ssv;
mod subnormals;

pub use model::{Model, Models};

/// Domain definition is a quarter of the CPU's work and cannot move. So once a GPU does the filters
/// this many times as fast as all cores, they do better to leave the filters alone.
const HELP_RATIO: u64 = 2;

/// A profile of a batch and a sequence of a chunk, each by its number there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pair {
    pub model: u32,
    pub record: u32,
}
