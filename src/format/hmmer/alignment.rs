//! A domain's alignment as the text report shows it.

use std::io::{Result, Write};

use super::Run;
use super::printf::Text;
use crate::hmm::{Alignment, Column, Hit, Subject};
use crate::seq::alphabet::code;

/// Alignments are never wrapped to fewer columns, however long the names are.
const LEAST_COLUMNS: usize = 40;

pub fn probability_letter(tenths: u8) -> u8 {
    b"0123456789*"[usize::from(tenths)]
}

/// Each column with its state and its residue, both from 0. An insert has the state before it,
/// and a delete the residue after it.
pub fn walk(alignment: &Alignment) -> impl Iterator<Item = (Column, usize, usize)> {
    let (mut state, mut residue) = (alignment.states.from - 1, alignment.residues.from - 1);
    alignment.columns.iter().map(move |&column| {
        let this_residue = residue;
        state += usize::from(!matches!(column, Column::Insert(_)));
        residue += usize::from(column != Column::Delete);
        (column, state - 1, this_residue)
    })
}

/// The lines of an alignment, unwrapped. Annotation that the profile lacks is empty.
#[derive(Default)]
struct Lines {
    structure: Vec<u8>,
    reference: Vec<u8>,
    consensus: Vec<u8>,
    agreement: Vec<u8>,
    residues: Vec<u8>,
    probabilities: Vec<u8>,
}

impl Lines {
    fn new(hit: &Hit, alignment: &Alignment) -> Self {
        let (header, alphabet) = (&hit.profile.header, hit.profile.alphabet);
        let annotation = |letters: &[u8]| {
            let letter =
                |(column, state, _)| if let Column::Insert(_) = column { b'.' } else { letters[state] };
            if letters.is_empty() { Vec::new() } else { walk(alignment).map(letter).collect() }
        };
        let [structure, reference, consensus] =
            [&header.structure, &header.reference, &header.consensus].map(|l| annotation(l));
        let [agreement, residues, probabilities] = [(); 3].map(|()| Vec::with_capacity(consensus.len()));
        let mut lines = Self { structure, reference, consensus, agreement, residues, probabilities };
        for (column, state, at) in walk(alignment) {
            let (letter, usual) = (alphabet.letter(hit.sequence[at]), header.consensus[state]);
            let (agreement, residue, probability) = match column {
                Column::Match(tenths) => {
                    let is_usual = usual.is_ascii_alphabetic() && alphabet.letter(code(usual)) == letter;
                    let is_favoured = || hit.profile.emission(state, hit.sequence[at].into()) > 0.0;
                    (
                        if is_usual { usual } else { b" +"[usize::from(is_favoured())] },
                        letter,
                        probability_letter(tenths),
                    )
                }
                Column::Insert(tenths) => (b' ', letter.to_ascii_lowercase(), probability_letter(tenths)),
                Column::Delete => (b' ', b'-', b'.'),
            };
            lines.agreement.push(agreement);
            lines.residues.push(residue);
            lines.probabilities.push(probability);
        }
        lines
    }
}

pub fn write(out: &mut Vec<u8>, run: &Run, hit: &Hit, alignment: &Alignment) -> Result<()> {
    let (lines, count) = (Lines::new(hit, alignment), alignment.columns.len());
    let (profile, sequence) =
        (run.shown_name(Subject::profile(hit.profile)), Subject::sequence(hit.title, 0).name);
    let names = profile.len().max(sequence.len());
    let digits = alignment.states.to.max(alignment.residues.to).ilog10() as usize + 1;
    let width =
        run.width.map_or(count, |width| width.saturating_sub(names + 2 * digits + 5).max(LEAST_COLUMNS));
    let (mut state, mut residue) = (alignment.states.from, alignment.residues.from);
    for start in (0..count).step_by(width) {
        let part = start..count.min(start + width);
        let unnumbered = |out: &mut Vec<u8>, line: &[u8], label: &str| {
            if !line.is_empty() {
                out.spaces(names + digits + 4).text(&line[part.clone()]).line(label);
            }
        };
        let numbered = |out: &mut Vec<u8>, name: &[u8], line: &[u8], next: &mut usize, gap: u8| {
            let (line, first) = (&line[part.clone()], *next);
            *next += line.iter().filter(|&&letter| letter != gap).count();
            out.spaces(2).right(name, names);
            if *next == first && gap == b'-' {
                out.right("-", digits).text(line).spaces(digits).line("-");
                return Ok(());
            }
            write!(out, "{first:digits$} ")?;
            writeln!(out.text(line), " {:<digits$}", *next - 1)
        };
        if start > 0 {
            out.line("");
        }
        unnumbered(out, &lines.structure, " CS");
        unnumbered(out, &lines.reference, " RF");
        numbered(out, profile, &lines.consensus, &mut state, b'.')?;
        unnumbered(out, &lines.agreement, "");
        numbered(out, sequence, &lines.residues, &mut residue, b'-')?;
        unnumbered(out, &lines.probabilities, " PP");
    }
    Ok(())
}
