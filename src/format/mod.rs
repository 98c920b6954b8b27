//! Writers, one for each output format.

pub mod blast;
pub mod fasta;
pub mod hmmer;
pub mod mummer;
mod numbers;
pub mod paf;
pub mod pairwise;
pub mod part;
pub mod plot;
pub mod sam;
pub mod tabular;

use std::io::{self, Write};

use rayon::prelude::*;

pub use numbers::LEAST_EVALUE;

use crate::db::Database;
use crate::error::{Error, Result};
use crate::hit::QueryHits;
use crate::score::Scoring;

/// What the hits of a search refer to.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub queries: &'a Database,
    pub targets: &'a Database,
    pub scoring: &'a Scoring,
}

/// A way to print hits. Each query's text stands alone, so that it can be made on any thread.
pub trait Format: Sync {
    /// If not, a search may skip the traceback.
    fn needs_alignments(&self) -> bool {
        true
    }

    /// What stands before the first query.
    fn write_header(&self, _out: &mut dyn Write, _context: Context) -> io::Result<()> {
        Ok(())
    }

    /// What stands after the last query.
    fn write_trailer(&self, _out: &mut dyn Write, _context: Context) -> io::Result<()> {
        Ok(())
    }

    fn write_query(&self, out: &mut Vec<u8>, context: Context, result: &QueryHits) -> io::Result<()>;

    /// Makes the text of `results` on all cores, and writes it in order.
    fn write(&self, out: &mut dyn Write, context: Context, results: &[QueryHits]) -> Result<()> {
        let texts = results.par_iter().try_fold(Vec::new, |mut text, result| {
            self.write_query(&mut text, context, result).map(|()| text)
        });
        let texts: io::Result<Vec<_>> = texts.collect();
        texts.and_then(|texts| texts.iter().try_for_each(|text| out.write_all(text))).map_err(Error::Output)
    }
}
