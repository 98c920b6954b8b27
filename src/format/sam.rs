//! SAM, with the queries as reads and the targets as references.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{self, Write};

use super::tabular::write_cigar;
use super::{Context, Format};
use crate::db::Database;
use crate::error::{Error, Result};
use crate::hit::{Alignment, QueryHits};
use crate::seq::alphabet::letter;

const UNMAPPED: u16 = 4;
const SECONDARY: u16 = 256;
const LONGEST_QUERY_NAME: usize = 254;

/// For alignments of forward strands. It needs all of a query's hits at once: the first of the best
/// is the primary record, and comes first.
pub struct Sam;

impl Sam {
    /// Refuses names that SAM cannot hold.
    pub fn write_header(out: &mut dyn Write, context: Context) -> Result<()> {
        let Context { queries, targets, .. } = context;
        let refuse = |database: &Database, record: usize, problem: &str| {
            Err(Error::input(
                database.file(),
                format!("record {}: {problem}; --format paf has no such rule", record + 1),
            ))
        };
        let is_unfit = |name: &[u8]| name.len() > LONGEST_QUERY_NAME || name.starts_with(b"@");
        if let Some(query) = (0..queries.len()).find(|&query| is_unfit(queries.name(query))) {
            return refuse(
                queries,
                query,
                "in SAM a query's name has at most 254 bytes, and does not begin with @",
            );
        }
        let (mut text, mut seen) = (b"@HD\tVN:1.6\tSO:unsorted\tGO:query\n".to_vec(), HashMap::new());
        for target in (0..targets.len()).filter(|&target| targets.length(target) > 0) {
            let (name, sequence) = (targets.name(target), targets.sequence(target));
            match seen.insert(name, sequence) {
                _ if matches!(name, b"" | b"*" | b"=") => {
                    return refuse(targets, target, "in SAM a target needs a name");
                }
                Some(earlier) if earlier == sequence => {}
                Some(_) => return refuse(targets, target, "in SAM different targets need different names"),
                None => {
                    text.extend([b"@SQ\tSN:", name, format!("\tLN:{}\n", sequence.len()).as_bytes()].concat())
                }
            }
        }
        text.extend(concat!("@PG\tID:seqwave\tPN:seqwave\tVN:", env!("CARGO_PKG_VERSION"), "\n").bytes());
        out.write_all(&text).map_err(Error::Output)
    }
}

impl Format for Sam {
    fn write_query(&self, out: &mut Vec<u8>, context: Context, result: &QueryHits) -> io::Result<()> {
        let (name, sequence) = (context.queries.name(result.query), context.queries.sequence(result.query));
        let name = if name.is_empty() { b"*" } else { name };
        let is_nucleotide = result.hits.iter().flat_map(|hit| &hit.alignment).any(|a| a.query.frame != 0);
        // SEQ may hold only letters, and BAM has no U.
        let shown = |&code: &u8| match letter(code) {
            b'*' => b'X',
            b'U' if is_nucleotide => b'T',
            other => other,
        };
        let mut letters: Vec<_> = sequence.iter().map(shown).collect();
        letters.extend(sequence.is_empty().then_some(b'*'));
        let mut mapped: Vec<_> = (result.hits.iter())
            .map(|hit| (hit.target, hit.alignment.as_ref().expect("the format asked for alignments")))
            .filter(|(_, alignment)| !alignment.query.range.is_empty() && !alignment.target.range.is_empty())
            .collect();
        let Some(best) = (0..mapped.len()).min_by_key(|&i| Reverse(mapped[i].1.score)) else {
            let fields = format!("\t{UNMAPPED}\t*\t0\t0\t*\t*\t0\t0\t");
            return out.write_all(&[name, fields.as_bytes(), &letters, b"\t*\n"].concat());
        };
        mapped[..=best].rotate_right(1);
        for (rank, (target, alignment)) in mapped.into_iter().enumerate() {
            let clip =
                |out: &mut Vec<u8>, length: usize| if length > 0 { write!(out, "{length}S") } else { Ok(()) };
            out.extend(name);
            write!(out, "\t{}\t", if rank == 0 { 0 } else { SECONDARY })?;
            out.extend(context.targets.name(target));
            write!(out, "\t{}\t255\t", alignment.target.range.start + 1)?;
            clip(out, alignment.query.range.start)?;
            write_cigar(out, alignment)?;
            clip(out, sequence.len() - alignment.query.range.end)?;
            out.extend(b"\t*\t0\t0\t");
            out.extend(&letters);
            out.extend(b"\t*");
            write_tags(out, alignment)?;
            out.push(b'\n');
        }
        Ok(())
    }
}

/// The edit distance and the score.
pub(super) fn write_tags(out: &mut Vec<u8>, alignment: &Alignment) -> io::Result<()> {
    write!(out, "\tNM:i:{}\tAS:i:{}", alignment.length() - alignment.identities(), alignment.score)
}
