//! The table with comment lines, `-outfmt 7`.

use std::io::{self, Write};

use super::{Search, VERSION};
use crate::format::tabular::Tabular;
use crate::format::{Context, Format};
use crate::hit::QueryHits;

pub struct Commented {
    pub search: Search,
    pub table: Tabular,
}

impl Format for Commented {
    fn write_query(&self, out: &mut Vec<u8>, context: Context, result: &QueryHits) -> io::Result<()> {
        write!(out, "# BLASTP {VERSION}+\n# Query: ")?;
        out.extend(context.queries.title(result.query));
        writeln!(out, "\n# Database: {}", self.search.label())?;
        if !result.hits.is_empty() {
            writeln!(out, "# Fields: {}", self.table.headings().join(", "))?;
        } else if self.search.ungapped(context, result.query).is_none() {
            return Ok(());
        }
        writeln!(out, "# {} hits found", result.hits.len())?;
        self.table.write_query(out, context, result)
    }

    fn write_trailer(&self, out: &mut dyn Write, context: Context) -> io::Result<()> {
        writeln!(out, "# BLAST processed {} queries", context.queries.len())
    }
}
