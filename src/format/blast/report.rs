//! The report for people to read, `-outfmt 0`.

use std::io::{self, Write};

use super::{REFERENCE, Search, VERSION, tidied};
use crate::db::Defline;
use crate::format::{Context, Format, numbers, pairwise};
use crate::hit::{Hit, QueryHits};
use crate::score::Ungapped;

/// The columns of a title in the list of hits, and of wrapped text.
const WIDTH: usize = 68;
/// A target's title breaks at the first space after each multiple of this.
const TITLE_WIDTH: usize = 60;

pub struct Report {
    pub search: Search,
    /// How many targets are listed, and how many are shown with their alignments.
    pub descriptions: usize,
    pub alignments: usize,
}

impl Report {
    fn database_title(&self, context: Context) -> String {
        match context.targets.blast() {
            Some(database) => database.title.clone(),
            None => format!("{}{}", self.search.label(), if self.search.is_subject { "." } else { "" }),
        }
    }

    fn write_list(&self, out: &mut Vec<u8>, context: Context, targets: &[&[Hit]]) -> io::Result<()> {
        writeln!(
            out,
            "{:70}Score     E\n{:69}(Bits)  Value\n",
            "", "Sequences producing significant alignments:"
        )?;
        let listed = targets.iter().take(self.descriptions).map(|hits| {
            let significance = hits[0].significance.expect("blastp has statistics");
            (hits[0].target, numbers::bits(significance.bits), numbers::evalue(significance.evalue, 0))
        });
        let listed: Vec<_> = listed.collect();
        let width = listed.iter().map(|(.., evalue)| evalue.len()).fold(5, usize::max);
        for (target, bits, evalue) in listed {
            let (name, title) = &titles(context, target)[0];
            let mut line = tidied(&[&name[..], title].concat());
            if line.len() > WIDTH {
                line.splice(boundary(&line, WIDTH - 3).., *b"...");
            }
            line.resize(WIDTH, b' ');
            out.extend(line);
            writeln!(out, "  {bits:6}  {evalue:width$}")?;
        }
        writeln!(out, "\n")
    }

    fn write_title(&self, out: &mut Vec<u8>, context: Context, target: usize) -> io::Result<()> {
        for (i, (name, title)) in titles(context, target).into_iter().enumerate() {
            write!(
                out,
                "{}{}",
                if i == 0 { ">" } else { " " },
                if self.search.is_subject { " " } else { "" }
            )?;
            out.extend(name);
            let title = if self.search.is_subject { tidied(&title) } else { title };
            let mut is_due = false;
            for (column, &byte) in title.iter().enumerate() {
                out.push(byte);
                is_due |= column > 0 && column % TITLE_WIDTH == 0;
                if is_due && byte.is_ascii_whitespace() {
                    out.push(b'\n');
                    is_due = false;
                }
            }
            out.push(b'\n');
        }
        writeln!(out, "Length={}\n", context.targets.length(target))
    }

    fn write_statistics(&self, out: &mut Vec<u8>, context: Context, query: usize) -> io::Result<()> {
        let Some(Ungapped { lambda, k, entropy }) = self.search.ungapped(context, query) else {
            let unknown = "Lambda      K        H\n   -1.00    -1.00    -1.00 \n";
            return writeln!(out, "\n{unknown}\nGapped\n{unknown}\nEffective search space used: 0\n\n");
        };
        let row = |values: &[f64]| {
            values.iter().map(|&value| format!("{:>8} ", numbers::significant(value, 3))).collect()
        };
        let (gapped, heading) = (&self.search.statistics, "Lambda      K        H        a         alpha");
        let [[ungapped_a, ungapped_alpha, _], [a, alpha, sigma]] = gapped.length_slopes;
        let rows: [String; 2] = [
            row(&[lambda, k, entropy, ungapped_a, ungapped_alpha]),
            row(&[gapped.lambda, gapped.k, gapped.entropy, a, alpha, sigma]),
        ];
        writeln!(out, "\n{heading}\n{}\n\nGapped\n{heading}    sigma\n{}\n", rows[0], rows[1])?;
        writeln!(out, "Effective search space used: {}\n\n", self.search.space(context, query).1)
    }
}

impl Format for Report {
    fn write_header(&self, out: &mut dyn Write, context: Context) -> io::Result<()> {
        writeln!(out, "BLASTP {VERSION}+\n\n")?;
        write_wrapped(out, format!("Reference: {REFERENCE}").as_bytes())?;
        write!(out, "\n\n\nDatabase: ")?;
        write_wrapped(out, self.database_title(context).as_bytes())?;
        let [records, residues] =
            [context.targets.len() as u64, context.targets.residues()].map(numbers::grouped);
        writeln!(out, "           {records} sequences; {residues} total letters\n\n\n")
    }

    fn write_query(&self, out: &mut Vec<u8>, context: Context, result: &QueryHits) -> io::Result<()> {
        write!(out, "Query= ")?;
        write_wrapped(out, context.queries.title(result.query))?;
        writeln!(out, "\nLength={}", context.queries.length(result.query))?;
        let targets: Vec<_> = result.hits.chunk_by(|a, b| a.target == b.target).collect();
        if targets.is_empty() {
            writeln!(out, "\n\n***** No hits found *****\n\n")?;
        } else if self.descriptions > 0 {
            self.write_list(out, context, &targets)?;
        } else {
            writeln!(out, "\n")?;
        }
        let masked = self.search.masked(context, result.query);
        for hits in targets.into_iter().take(self.alignments) {
            self.write_title(out, context, hits[0].target)?;
            hits.iter()
                .try_for_each(|hit| pairwise::write_masked_hit(out, hit, context.scoring, Some(&masked)))?;
        }
        self.write_statistics(out, context, result.query)
    }

    fn write_trailer(&self, out: &mut dyn Write, context: Context) -> io::Result<()> {
        let Context { targets, scoring, .. } = context;
        write!(out, "  Database: ")?;
        write_wrapped(out, self.database_title(context).as_bytes())?;
        writeln!(out, "    Posted date:  {}", targets.blast().map_or("Unknown", |database| database.date()))?;
        writeln!(out, "  Number of letters in database: {}", numbers::grouped(targets.residues()))?;
        writeln!(
            out,
            "  Number of sequences in database:  {}\n\n\n",
            numbers::grouped(targets.len() as u64)
        )?;
        writeln!(out, "Matrix: {}", scoring.matrix.name())?;
        writeln!(out, "Gap Penalties: Existence: {}, Extension: {}", scoring.gaps.open, scoring.gaps.extend)?;
        let (threshold, window) = scoring.matrix.usual_words();
        writeln!(out, "Neighboring words threshold: {threshold}\nWindow for multiple hits: {window}")
    }
}

/// Each entry's accession and a space, if it has one, and its title.
fn titles(context: Context, target: usize) -> Vec<(Vec<u8>, Vec<u8>)> {
    let entry = |Defline { id, title, .. }| match id {
        Some(id) => {
            let name = if id.full.contains("||") { id.full } else { id.versioned } + " ";
            (name.into(), if title.is_empty() { b"unnamed protein product".into() } else { title })
        }
        None => (Vec::new(), title),
    };
    context.targets.deflines(target).into_iter().map(entry).collect()
}

/// The last place up to `at` that is not inside a UTF-8 character.
fn boundary(text: &[u8], at: usize) -> usize {
    (at - 3..=at).rfind(|&i| text[i] & 0xc0 != 0x80).unwrap_or(at)
}

/// Breaks lines at spaces, or else at punctuation, or else anywhere.
fn write_wrapped(out: &mut dyn Write, mut text: &[u8]) -> io::Result<()> {
    while !text.is_empty() {
        let mut end = text.len();
        if end > WIDTH {
            let space = text[..=WIDTH].iter().rposition(u8::is_ascii_whitespace).filter(|&at| at > 0);
            let mark = text[..WIDTH].iter().rposition(|byte| byte.is_ascii_punctuation() && *byte != b'_');
            end = space.or(mark.map(|at| at + 1)).unwrap_or(boundary(text, WIDTH));
        }
        out.write_all(&[&text[..end], b"\n"].concat())?;
        text = text[end..].trim_ascii_start();
    }
    Ok(())
}
