//! What a search for exact matches looks for.

use crate::format::mummer::{Columns, Strands};
use crate::index::suffix_tree::LONGEST_TEXT;

/// The largest minimum length. Pages overlap by that much.
pub const MAX_MIN_LENGTH: usize = 10_000_000;

/// Which maximal matches are reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Those that occur once in the reference and once in the query's strand (`-mum`).
    Unique,
    /// Those that occur once in the reference (`-mumreference`).
    #[default]
    UniqueInReference,
    /// All of them (`-maxmatch`).
    All,
}

/// What to look for and what to print.
#[derive(Clone, Debug)]
pub struct Options {
    /// Which matches are reported.
    pub mode: Mode,
    /// The length of the shortest match, from 1 to [`MAX_MIN_LENGTH`].
    pub min_length: usize,
    /// Which strands of the queries are matched.
    pub strands: Strands,
    /// Whether only A, C, G and T match (`-n`). Otherwise every letter matches itself.
    pub bases_only: bool,
    /// What the report shows.
    pub columns: Columns,
    /// The most letters in one suffix tree. Fewer need less memory and more passes over the queries.
    pub page_length: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            mode: Mode::default(),
            min_length: 20,
            strands: Strands::default(),
            bases_only: false,
            columns: Columns::default(),
            page_length: LONGEST_TEXT,
        }
    }
}
