//! The multiple alignment of a profile's significant domains (`-A`), in Stockholm format.

use std::collections::HashSet;
use std::io::{Result, Write};

use super::alignment::{probability_letter, walk};
use super::printf::Text;
use super::{RELEASE, Run};
use crate::hmm::{Alignment, Column, Hit, QueryResult, Subject};

const BLOCK_COLUMNS: usize = 200;

pub fn included<'a>(
    result: &'a QueryResult,
) -> impl Iterator<Item = (Subject<'a>, &'a Hit<'a>, &'a Alignment)> {
    result.hits.iter().flat_map(|(target, hit)| {
        hit.domains
            .iter()
            .filter(|domain| domain.included)
            .map(move |domain| (*target, hit, &domain.alignment))
    })
}

/// The runs of inserts, each as the state before it and its length.
fn inserts(alignment: &Alignment) -> Vec<(usize, usize)> {
    let states: Vec<_> =
        walk(alignment).filter(|step| matches!(step.0, Column::Insert(_))).map(|step| step.1).collect();
    states.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).collect()
}

/// Where each state's column is, with the total width last. After each state there is room for
/// the longest insert.
fn layout(result: &QueryResult) -> Vec<usize> {
    let mut widths = vec![1; result.query.length];
    for (state, length) in included(result).flat_map(|(_, _, alignment)| inserts(alignment)) {
        widths[state] = widths[state].max(1 + length);
    }
    let mut columns = vec![0];
    widths.iter().for_each(|width| columns.push(columns[columns.len() - 1] + width));
    columns
}

/// A row's residues and their probabilities. Half of an insert stands at each end of its room.
fn row(hit: &Hit, alignment: &Alignment, columns: &[usize]) -> [Vec<u8>; 2] {
    let (&width, states) = columns.split_last().expect("a profile has a state");
    let [mut residues, mut probabilities] = [vec![b'.'; width], vec![b'.'; width]];
    states.iter().for_each(|&column| residues[column] = b'-');
    let mut places = inserts(alignment).into_iter().flat_map(|(state, length)| {
        let (start, end) = (columns[state] + 1, columns[state + 1]);
        (start..start + length / 2).chain(end - length.div_ceil(2)..end)
    });
    for (column, state, at) in walk(alignment) {
        let letter = hit.profile.alphabet.letter(hit.sequence[at]);
        let (place, letter, tenths) = match column {
            Column::Match(tenths) => (columns[state], letter, tenths),
            Column::Insert(tenths) => {
                (places.next().expect("an insert has a place"), letter.to_ascii_lowercase(), tenths)
            }
            Column::Delete => continue,
        };
        (residues[place], probabilities[place]) = (letter, probability_letter(tenths));
    }
    [residues, probabilities]
}

/// Each state's mean probability, and the line that marks the states. HMMER averages the digits.
fn summary(result: &QueryResult, columns: &[usize]) -> [Vec<u8>; 2] {
    let mut sums = vec![(0.0, 0); result.query.length];
    for (column, state, _) in included(result).flat_map(|(_, _, alignment)| walk(alignment)) {
        if let Column::Match(tenths) = column {
            let probability = if tenths == 0 { 0.01 } else { f32::from(tenths) / 10.0 };
            sums[state] = (sums[state].0 + f64::from(probability), sums[state].1 + 1);
        }
    }
    let [mut means, mut marks] = [(); 2].map(|()| vec![b'.'; columns[sums.len()]]);
    for (&column, (sum, count)) in columns.iter().zip(sums) {
        marks[column] = b'x';
        if count > 0 {
            means[column] = probability_letter(Column::tenths((sum / f64::from(count)) as f32));
        }
    }
    [means, marks]
}

pub fn query(out: &mut Vec<u8>, run: &Run, result: &QueryResult) -> Result<()> {
    let name = |(target, _, alignment): (Subject, &Hit, &Alignment)| {
        [target.name, format!("/{}-{}", alignment.residues.from, alignment.residues.to).as_bytes()].concat()
    };
    let mut names: Vec<_> = included(result).map(name).collect();
    if names.is_empty() {
        return Ok(());
    }
    out.line("# STOCKHOLM 1.0");
    if names.iter().collect::<HashSet<_>>().len() < names.len() {
        out.line("# WARNING: seq names have been made unique by adding a prefix of \"<seq#>|\"");
        let digits = names.len().ilog10() as usize + 1;
        names
            .iter_mut()
            .enumerate()
            .for_each(|(number, name)| _ = name.splice(..0, format!("{number:0digits$}|").bytes()));
    }
    for (tag, text) in
        [("ID", result.query.name), ("AC", result.query.accession), ("DE", result.query.description)]
    {
        if !text.is_empty() {
            out.text("#=GF ").left(tag, 2).line(text);
        }
    }
    writeln!(out, "#=GF AU hmmsearch (HMMER {RELEASE})\n")?;
    let longest = names.iter().map(Vec::len).fold(0, usize::max);
    for (name, (target, _, _)) in names.iter().zip(included(result)) {
        let source = if target.description.is_empty() { target.name } else { target.description };
        out.text("#=GS ").left(name, longest).text("DE [subseq from] ").line(source);
    }

    let columns = layout(result);
    let rows: Vec<_> = included(result).map(|(_, hit, alignment)| row(hit, alignment, &columns)).collect();
    let [means, marks] = summary(result, &columns);
    let (margin, block) = ((longest + 8).max(12), run.width.map_or(marks.len(), |_| BLOCK_COLUMNS));
    for start in (0..marks.len()).step_by(block) {
        let part = start..marks.len().min(start + block);
        out.line("");
        for (name, [residues, probabilities]) in names.iter().zip(&rows) {
            out.left(name, margin).line(&residues[part.clone()]);
            out.text("#=GR ")
                .left(name, longest)
                .left("PP", margin - longest - 6)
                .line(&probabilities[part.clone()]);
        }
        out.left("#=GC PP_cons", margin).line(&means[part.clone()]);
        out.left("#=GC RF", margin).line(&marks[part]);
    }
    writeln!(out, "//")
}
