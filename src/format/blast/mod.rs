//! The reports of blastp that say more than its table: `-outfmt` 0, 5 and 7.

mod commented;
mod report;
mod xml;

use std::borrow::Cow;

pub use commented::Commented;
pub use report::Report;
pub use xml::Xml;

use super::Context;
use crate::score::{DatabaseSize, Seg, Statistics, Ungapped};

/// The release whose output is followed. Parsers choose their rules by it.
pub const VERSION: &str = "2.12.0";
const REFERENCE: &str = concat!(
    "seqwave ",
    env!("CARGO_PKG_VERSION"),
    ", an exhaustive search with the statistics and formats of NCBI BLAST+; not NCBI's program."
);

/// What a report says about its search.
#[derive(Clone)]
pub struct Search {
    /// As the user named it.
    pub database: String,
    /// Whether that was by `-subject`.
    pub is_subject: bool,
    /// The residues for E-values, if not the true number.
    pub database_size: Option<u64>,
    pub evalue: f64,
    pub mask: Option<Seg>,
    pub statistics: Statistics,
}

impl Search {
    fn label(&self) -> Cow<'_, str> {
        match self.is_subject {
            true => format!("User specified sequence set (Input: {})", self.database).into(),
            false => self.database.as_str().into(),
        }
    }

    fn masked<'a>(&self, context: Context<'a>, query: usize) -> Cow<'a, [u8]> {
        let sequence = context.queries.sequence(query);
        self.mask.map_or(sequence.into(), |seg| seg.mask(sequence))
    }

    /// `None` for a query that BLAST calls invalid, such as one of Xs alone.
    fn ungapped(&self, context: Context, query: usize) -> Option<Ungapped> {
        Ungapped::of(&context.scoring.matrix, &self.masked(context, query))
    }

    /// The length of a chance alignment, and the search space that it leaves.
    fn space(&self, context: Context, query: usize) -> (u64, u64) {
        let residues = self.database_size.unwrap_or(context.targets.residues());
        let size = DatabaseSize { residues, records: context.targets.len() as u64 };
        let (length, space) = self.statistics.search_space(context.queries.length(query), size);
        (length as u64, space as u64)
    }
}

/// With single spaces, and no punctuation at the end.
fn tidied(title: &[u8]) -> Vec<u8> {
    let words: Vec<_> = title.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect();
    let mut line = words.join(&b' ');
    line.truncate(line.iter().rposition(|byte| !b".,;~ ".contains(byte)).map_or(0, |last| last + 1));
    line
}
