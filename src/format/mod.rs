//! Writers, one for each output format.

pub mod hmmer;
pub mod mummer;
