//! Residue codes, and the one reader of FASTA and FASTQ.

pub mod alphabet;
mod blocks;
mod input;
mod record;
pub mod spill;
pub mod translation;

pub use blocks::Blocks;
pub use input::Input;
pub use record::{Block, count_lines, name_of};

/// The longest sequence that is read, in residues.
pub const MAX_SEQUENCE_LENGTH: usize = 2_000_000_000;
