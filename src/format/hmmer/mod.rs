//! HMMER's reports. Each file is a header, a block for each query, and a trailer. A table's column
//! names belong to the block of query 0, since their widths are that query's.

mod alignment;
mod printf;
mod report;
mod stockholm;
mod tables;

use std::io::{Result, Write};

pub use printf::General;
pub use report::banner;

use crate::hmm::{QueryResult, Subject};

/// The release whose results and layout are followed, as version probes expect it.
const RELEASE: &str = "3.3.2";
const RELEASE_DATE: &str = "Nov 2020";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Program {
    Search,
    Scan,
}

impl Program {
    pub fn name(self) -> &'static str {
        self.pick("hmmsearch", "hmmscan")
    }

    pub fn pick<T>(self, for_search: T, for_scan: T) -> T {
        if self == Self::Search { for_search } else { for_scan }
    }
}

/// The files that a run can write.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Report,
    Stockholm,
    Sequences,
    Domains,
    Pfam,
}

/// What the reports say about a run, apart from its results. Nothing here may differ between machines.
pub struct Run {
    pub program: Program,
    pub query_file: String,
    pub target_file: String,
    /// A line for each option that was changed, for the report's header.
    pub settings: Vec<String>,
    /// The same as a command line, for the tables' trailers.
    pub command: String,
    /// The number of targets, and their residues or states.
    pub targets: (usize, u64),
    pub filters: [f64; 3],
    /// Whether `-Z` and `--domZ` were given.
    pub has_search_spaces: [bool; 2],
    pub prefers_accessions: bool,
    pub shows_alignments: bool,
    /// The width to which lines are cut and alignments wrapped.
    pub width: Option<usize>,
    pub stockholm_file: Option<String>,
}

impl Run {
    pub fn write_header(&self, out: &mut impl Write, kind: Kind) -> Result<()> {
        if kind == Kind::Report { report::header(out, self) } else { Ok(()) }
    }

    pub fn write_query(&self, out: &mut Vec<u8>, kind: Kind, result: &QueryResult) -> Result<()> {
        match kind {
            Kind::Report => report::query(out, self, result),
            Kind::Stockholm => stockholm::query(out, self, result),
            Kind::Sequences => tables::sequences(out, result),
            Kind::Domains => tables::domains(out, result),
            Kind::Pfam => tables::pfam(out, result),
        }
    }

    pub fn write_trailer(&self, out: &mut impl Write, kind: Kind) -> Result<()> {
        match kind {
            Kind::Report => writeln!(out, "[ok]"),
            Kind::Stockholm => Ok(()),
            _ => tables::trailer(out, self, kind),
        }
    }

    fn shown_name<'a>(&self, subject: Subject<'a>) -> &'a [u8] {
        if self.prefers_accessions && !subject.accession.is_empty() {
            subject.accession
        } else {
            subject.name
        }
    }
}

/// The width of a column that holds `field` of each target.
fn column_width<'a>(
    result: &QueryResult<'a>,
    least: usize,
    field: impl Fn(Subject<'a>) -> &'a [u8],
) -> usize {
    let targets = result.hits.iter().map(|(target, _)| target).chain(&result.near_misses);
    targets.map(|&target| field(target).len()).fold(least, usize::max)
}
