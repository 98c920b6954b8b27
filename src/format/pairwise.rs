//! Alignments for people to read, laid out as BLAST lays them out.

use std::io::{self, Write};

use super::{Context, Format, numbers};
use crate::hit::{Alignment, GAP, Hit, QueryHits, Span};
use crate::score::{Adjustment, Scoring};
use crate::seq::alphabet::{code, letter};

const LINE_COLUMNS: usize = 60;

pub struct Pairwise;

impl Format for Pairwise {
    fn write_query(&self, out: &mut Vec<u8>, context: Context, result: &QueryHits) -> io::Result<()> {
        let Context { queries, targets, scoring } = context;
        out.extend([b"Query= ", queries.title(result.query)].concat());
        writeln!(out, "\nLength={}\n", queries.length(result.query))?;
        if result.hits.is_empty() {
            writeln!(out, "No hits found\n\n")?;
        }
        for hits in result.hits.chunk_by(|a, b| a.target == b.target) {
            out.extend([b"> ", targets.title(hits[0].target)].concat());
            writeln!(out, "\nLength={}\n", targets.length(hits[0].target))?;
            hits.iter().try_for_each(|hit| write_masked_hit(out, hit, scoring, None))?;
        }
        Ok(())
    }
}

/// The query's residues that are X in `masked` come out in lower case.
pub(super) fn write_masked_hit(
    out: &mut Vec<u8>,
    hit: &Hit,
    scoring: &Scoring,
    masked: Option<&[u8]>,
) -> io::Result<()> {
    let method = match hit.adjustment {
        Some(Adjustment::Adjusted) => ", Method: Compositional matrix adjust.",
        Some(Adjustment::Scaled) => ", Method: Composition-based stats.",
        None => "",
    };
    let alignment = hit.alignment.as_ref().expect("the format asked for alignments");
    match hit.significance {
        Some(s) => writeln!(
            out,
            " Score = {} bits ({}),  Expect = {}{method}",
            numbers::bits(s.bits),
            hit.score,
            numbers::evalue(s.evalue, 0)
        )?,
        None => writeln!(out, " Score = {}", hit.score)?,
    }
    let length = alignment.length();
    let share = |count: usize| format!("{count}/{length} ({}%)", numbers::percent(count, length));
    let (query_frame, target_frame) = (alignment.query.frame, alignment.target.frame);
    let is_nucleotide = query_frame != 0 && target_frame != 0;
    write!(out, " Identities = {}", share(alignment.identities()))?;
    if !is_nucleotide {
        write!(out, ", Positives = {}", share(alignment.positives(scoring)))?;
    }
    writeln!(out, ", Gaps = {}", share(alignment.gaps()))?;
    if is_nucleotide {
        writeln!(out, " Strand=Plus/{}", if target_frame < 0 { "Minus" } else { "Plus" })?;
    } else if query_frame + target_frame != 0 {
        writeln!(out, " Frame = {:+}", query_frame + target_frame)?;
    }
    let mut shown = alignment.query.clone();
    if let Some(masked) = masked {
        shown.row = masked_row(&shown, masked, |letter| letter.to_ascii_lowercase());
    }
    write_rows(out, &shown, &alignment.target, &marks(alignment, scoring))
}

/// A protein's row, with `hide` applied to the letters that differ in `masked`.
pub(super) fn masked_row(span: &Span, masked: &[u8], hide: fn(u8) -> u8) -> Vec<u8> {
    let mut row = span.row.clone();
    let letters = row.iter_mut().filter(|shown| **shown != GAP).zip(&masked[span.range.clone()]);
    letters.filter(|(shown, code)| **shown != letter(**code)).for_each(|(shown, _)| *shown = hide(*shown));
    row
}

/// The line between the two rows.
pub(super) fn marks(alignment: &Alignment, scoring: &Scoring) -> Vec<u8> {
    let is_nucleotide = alignment.query.frame != 0 && alignment.target.frame != 0;
    let mark = |(query, target): (u8, u8)| match query == target {
        true if is_nucleotide => b'|',
        true => query,
        false if is_nucleotide || query == GAP || target == GAP => b' ',
        false => {
            if scoring.matrix.score(code(query), code(target)) > 0 {
                b'+'
            } else {
                b' '
            }
        }
    };
    alignment.columns().map(mark).collect()
}

fn write_rows(out: &mut Vec<u8>, query: &Span, target: &Span, marks: &[u8]) -> io::Result<()> {
    // BLAST counts from 0 when it sizes this column.
    let width = query.range.end.max(target.range.end).saturating_sub(1).to_string().len();
    for ((query, target), marks) in lines(query).zip(lines(target)).zip(marks.chunks(LINE_COLUMNS)) {
        let text = String::from_utf8_lossy;
        writeln!(out, "\nQuery  {:<width$}  {}  {}", query.0, text(query.1), query.2)?;
        writeln!(out, "       {:width$}  {}", "", text(marks))?;
        writeln!(out, "Sbjct  {:<width$}  {}  {}", target.0, text(target.1), target.2)?;
    }
    writeln!(out, "\n")
}

/// The first position, letters and last position of each line. A line of gaps has no positions.
fn lines(span: &Span) -> impl Iterator<Item = (String, &[u8], String)> {
    let direction = if span.frame < 0 { -1 } else { 1 };
    let codon = (span.range.len() / span.residues().max(1)) as isize;
    let mut next = span.ends().0 as isize;
    span.row.chunks(LINE_COLUMNS).map(move |letters| {
        let (first, residues) = (next, letters.iter().filter(|&&letter| letter != GAP).count() as isize);
        next += direction * codon * residues;
        let shown = |position: isize| if residues == 0 { String::new() } else { position.to_string() };
        (shown(first), letters, shown(next - direction))
    })
}
