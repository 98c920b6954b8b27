//! One pipeline for each job.

pub mod hmmer;
pub mod mummer;
