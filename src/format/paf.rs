//! PAF, minimap2's table of alignments.

use std::io::{self, Write};

use super::sam::write_tags;
use super::tabular::write_cigar;
use super::{Context, Format};
use crate::hit::QueryHits;

/// For alignments of forward strands. One that lacks residues of either sequence has no line.
pub struct Paf;

impl Format for Paf {
    fn write_query(&self, out: &mut Vec<u8>, context: Context, result: &QueryHits) -> io::Result<()> {
        let Context { queries, targets, .. } = context;
        for hit in &result.hits {
            let alignment = hit.alignment.as_ref().expect("the format asked for alignments");
            let (query, target) = (&alignment.query.range, &alignment.target.range);
            if query.is_empty() || target.is_empty() {
                continue;
            }
            out.extend(queries.name(result.query));
            write!(out, "\t{}\t{}\t{}\t+\t", queries.length(result.query), query.start, query.end)?;
            out.extend(targets.name(hit.target));
            write!(out, "\t{}\t{}\t{}", targets.length(hit.target), target.start, target.end)?;
            write!(out, "\t{}\t{}\t255", alignment.identities(), alignment.length())?;
            write_tags(out, alignment)?;
            out.extend(b"\tcg:Z:");
            write_cigar(out, alignment)?;
            out.push(b'\n');
        }
        Ok(())
    }
}
