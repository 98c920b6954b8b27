//! BLAST's tab-separated table, with its column names.

use std::io::{self, Write};

use clap::ValueEnum;

use super::{Context, Format, numbers};
use crate::db::Defline;
use crate::hit::{Alignment, GAP, Hit, QueryHits};
use crate::seq::name_of;

/// Stands for a bit score or an E-value where there are no statistics.
const UNKNOWN: &str = "NA";

/// Those up to `Evalue` need no alignment.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, ValueEnum)]
pub enum Column {
    Qseqid,
    Qacc,
    Qaccver,
    Qgi,
    Qtitle,
    Sseqid,
    Sacc,
    Saccver,
    Sgi,
    Stitle,
    Staxid,
    Sallseqid,
    Sallacc,
    Sallgi,
    Salltitles,
    Staxids,
    Qlen,
    Slen,
    Score,
    Bitscore,
    Evalue,
    Qstart,
    Qend,
    Sstart,
    Send,
    Length,
    Pident,
    Nident,
    Mismatch,
    Positive,
    Ppos,
    Gapopen,
    Gaps,
    Qframe,
    Sframe,
    Frames,
    Sstrand,
    Qcovs,
    Qcovhsp,
    Qseq,
    Sseq,
    Btop,
    Cigar,
}

use Column::*;

impl Column {
    fn heading(self) -> &'static str {
        match self {
            Qseqid => "query id",
            Qacc => "query acc.",
            Qaccver => "query acc.ver",
            Qgi => "query gi",
            Qtitle => "query title",
            Sseqid => "subject id",
            Sacc => "subject acc.",
            Saccver => "subject acc.ver",
            Sgi => "subject gi",
            Stitle => "subject title",
            Staxid => "subject tax id",
            Sallseqid => "subject ids",
            Sallacc => "subject accs.",
            Sallgi => "subject gis",
            Salltitles => "subject titles",
            Staxids => "subject tax ids",
            Qlen => "query length",
            Slen => "subject length",
            Score => "score",
            Bitscore => "bit score",
            Evalue => "evalue",
            Qstart => "q. start",
            Qend => "q. end",
            Sstart => "s. start",
            Send => "s. end",
            Length => "alignment length",
            Pident => "% identity",
            Nident => "identical",
            Mismatch => "mismatches",
            Positive => "positives",
            Ppos => "% positives",
            Gapopen => "gap opens",
            Gaps => "gaps",
            Qframe => "query frame",
            Sframe => "sbjct frame",
            Frames => "query/sbjct frames",
            Sstrand => "subject strand",
            Qcovs => "% query coverage per subject",
            Qcovhsp => "% query coverage per hsp",
            Qseq => "query seq",
            Sseq => "subject seq",
            Btop => "BTOP",
            Cigar => "CIGAR",
        }
    }
}

const STANDARD: [Column; 12] =
    [Qaccver, Saccver, Pident, Length, Mismatch, Gapopen, Qstart, Qend, Sstart, Send, Evalue, Bitscore];

#[derive(Clone, Debug)]
pub struct Tabular {
    columns: Vec<Column>,
    separator: String,
}

impl Tabular {
    /// With any separator but a tab, fields that hold it or a quote are quoted, as in CSV.
    pub fn parted_by(self, separator: &str) -> Self {
        Self { separator: if separator.is_empty() { self.separator } else { separator.to_owned() }, ..self }
    }

    /// What BLAST calls the columns in its comments.
    pub fn headings(&self) -> Vec<&'static str> {
        self.columns.iter().map(|column| column.heading()).collect()
    }

    /// Quotes the field from `start` on, if it needs that.
    fn quote(&self, out: &mut Vec<u8>, start: usize) {
        let holds = |text: &str| memchr::memmem::find(&out[start..], text.as_bytes()).is_some();
        if self.separator != "\t" && (holds(&self.separator) || holds("\"")) {
            let field = out.split_off(start);
            out.extend(
                [b"\"", &field.split(|&byte| byte == b'"').collect::<Vec<_>>().join(&b"\"\""[..])[..], b"\""]
                    .concat(),
            );
        }
    }
}

impl Default for Tabular {
    fn default() -> Self {
        Self { columns: STANDARD.into(), separator: "\t".into() }
    }
}

impl std::str::FromStr for Tabular {
    type Err = String;

    /// Names parted by commas or spaces. `std` stands for the 12 default columns.
    fn from_str(names: &str) -> Result<Self, String> {
        let mut columns = Vec::new();
        for name in names.split([',', ' ']).filter(|name| !name.is_empty()) {
            if name == "std" {
                columns.extend(STANDARD);
                continue;
            }
            columns.push(Column::from_str(name, true).map_err(|_| {
                let known =
                    Column::value_variants().iter().map(|column| format!("{column:?}").to_lowercase());
                format!("there is no column {name}; there are std, {}", known.collect::<Vec<_>>().join(", "))
            })?);
        }
        Ok(if columns.is_empty() { Self::default() } else { Self { columns, ..Self::default() } })
    }
}

impl Format for Tabular {
    fn needs_alignments(&self) -> bool {
        self.columns.iter().any(|&column| column > Evalue)
    }

    fn write_query(&self, out: &mut Vec<u8>, context: Context, result: &QueryHits) -> io::Result<()> {
        for same_target in result.hits.chunk_by(|a, b| a.target == b.target) {
            let covered = if self.columns.contains(&Qcovs) { covered(same_target) } else { 0 };
            for hit in same_target {
                let row = Row { context, query: result.query, hit, covered };
                for &column in &self.columns {
                    let start = out.len();
                    row.write(out, column)?;
                    self.quote(out, start);
                    out.extend(self.separator.as_bytes());
                }
                out.truncate(out.len() - self.separator.len());
                out.push(b'\n');
            }
        }
        Ok(())
    }
}

/// The query positions in any of `hits`.
fn covered(hits: &[Hit]) -> usize {
    let mut ranges: Vec<_> =
        hits.iter().filter_map(|hit| Some(hit.alignment.as_ref()?.query.range.clone())).collect();
    ranges.sort_unstable_by_key(|range| range.start);
    let add = |(sum, end): (usize, usize), range: std::ops::Range<usize>| {
        (sum + range.end.saturating_sub(range.start.max(end)), end.max(range.end))
    };
    ranges.into_iter().fold((0, 0), add).0
}

struct Row<'a> {
    context: Context<'a>,
    query: usize,
    hit: &'a Hit,
    covered: usize,
}

impl Row<'_> {
    fn write(&self, out: &mut Vec<u8>, column: Column) -> io::Result<()> {
        let Self { context: Context { queries, targets, scoring }, query, hit, covered } = *self;
        let alignment = || hit.alignment.as_ref().expect("the format asked for alignments");
        let share = |count: usize| 100.0 * count as f64 / alignment().length().max(1) as f64;
        // A tab in a title would add a column.
        let title = |title: &[u8]| {
            title.iter().map(|&byte| if byte == b'\t' { b' ' } else { byte }).collect::<Vec<_>>()
        };
        // BLAST gives a protein frame 1 against another protein, and 0 against a translation.
        let frames = || match (alignment().query.frame, alignment().target.frame) {
            (0, 0) => (1, 1),
            frames => frames,
        };
        match column {
            Qseqid | Qacc | Qaccver if queries.name(query).is_empty() => write!(out, "Query_{}", query + 1),
            Qseqid | Qacc | Qaccver => out.write_all(queries.name(query)),
            Qgi => write!(out, "0"),
            Saccver => out.write_all(targets.name(hit.target)),
            Sseqid | Sacc | Sgi | Stitle | Staxid => {
                out.write_all(&title(&entry(&targets.deflines(hit.target)[0], column)))
            }
            Sallseqid | Sallacc | Sallgi | Salltitles | Staxids => {
                let mut deflines = targets.deflines(hit.target);
                if column == Staxids {
                    deflines.sort_by_key(|defline| defline.taxid);
                    deflines.dedup_by_key(|defline| defline.taxid);
                }
                let fields: Vec<_> = deflines.iter().map(|defline| entry(defline, column)).collect();
                out.write_all(&title(&fields.join(if column == Salltitles { "<>" } else { ";" }.as_bytes())))
            }
            Qtitle => out.write_all(&title(queries.title(query))),
            Qlen => write!(out, "{}", queries.length(query)),
            Slen => write!(out, "{}", targets.length(hit.target)),
            Score => write!(out, "{}", hit.score),
            Bitscore => write!(out, "{}", hit.significance.map_or(UNKNOWN.into(), |s| numbers::bits(s.bits))),
            Evalue => {
                write!(out, "{}", hit.significance.map_or(UNKNOWN.into(), |s| numbers::evalue(s.evalue, 2)))
            }
            Qstart => write!(out, "{}", alignment().query.ends().0),
            Qend => write!(out, "{}", alignment().query.ends().1),
            Sstart => write!(out, "{}", alignment().target.ends().0),
            Send => write!(out, "{}", alignment().target.ends().1),
            Length => write!(out, "{}", alignment().length()),
            Pident => write!(out, "{:.3}", share(alignment().identities())),
            Nident => write!(out, "{}", alignment().identities()),
            Mismatch => {
                write!(out, "{}", alignment().length() - alignment().identities() - alignment().gaps())
            }
            Positive => write!(out, "{}", alignment().positives(scoring)),
            Ppos => write!(out, "{:.2}", share(alignment().positives(scoring))),
            Gapopen => write!(out, "{}", alignment().gap_openings()),
            Gaps => write!(out, "{}", alignment().gaps()),
            Qframe => write!(out, "{}", frames().0),
            Sframe => write!(out, "{}", frames().1),
            Frames => write!(out, "{}/{}", frames().0, frames().1),
            Sstrand => {
                write!(out, "{}", ["minus", "N/A", "plus"][(alignment().target.frame.signum() + 1) as usize])
            }
            Qcovs => write!(out, "{}", numbers::percent(covered, queries.length(query))),
            Qcovhsp => {
                write!(out, "{}", numbers::percent(alignment().query.range.len(), queries.length(query)))
            }
            Qseq => out.write_all(&alignment().query.row),
            Sseq => out.write_all(&alignment().target.row),
            Btop => write_btop(out, alignment()),
            Cigar => write_cigar(out, alignment()),
        }
    }
}

/// What `column` says of one of a target's entries.
fn entry(Defline { title, id, gi, taxid }: &Defline, column: Column) -> Vec<u8> {
    match (column, id) {
        (Sgi | Sallgi, _) => gi.to_string().into(),
        (Staxid, _) if *taxid == 0 => "N/A".into(),
        (Staxid | Staxids, _) => taxid.to_string().into(),
        (Stitle | Salltitles, Some(_)) if title.is_empty() => "N/A".into(),
        (Stitle | Salltitles, _) => title.clone(),
        (Sacc | Sallacc, Some(id)) => id.accession.clone().into(),
        (_, Some(id)) => id.full.clone().into(),
        (_, None) => name_of(title).into(),
    }
}

/// BLAST's trace-back operations: the length of each run of identities, and every other column.
fn write_btop(out: &mut Vec<u8>, alignment: &Alignment) -> io::Result<()> {
    let columns: Vec<_> = alignment.columns().collect();
    columns.chunk_by(|a, b| a.0 == a.1 && b.0 == b.1).try_for_each(|run| match run[0] {
        (query, target) if query == target => write!(out, "{}", run.len()),
        (query, target) => out.write_all(&[query, target]),
    })
}

/// Runs of M (a pair), I (a residue of the query alone) and D (one of the target alone).
pub fn write_cigar(out: &mut Vec<u8>, alignment: &Alignment) -> io::Result<()> {
    let (query, target) = (&alignment.query.row, &alignment.target.row);
    let mut done = 0;
    while done < alignment.length() {
        let (query, target) = (&query[done..], &target[done..]);
        let gap = |row: &[u8]| row.iter().take_while(|&&letter| letter == GAP).count();
        let pairs = |row: &[u8]| memchr::memchr(GAP, row).unwrap_or(row.len());
        let (length, operation) = match (query[0], target[0]) {
            (_, GAP) => (gap(target), b'I'),
            (GAP, _) => (gap(query), b'D'),
            _ => (pairs(&query[..pairs(target)]), b'M'),
        };
        write!(out, "{length}")?;
        out.push(operation);
        done += length;
    }
    Ok(())
}
