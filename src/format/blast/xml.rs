//! BLAST's XML, `-outfmt 5`.

use std::fmt::Display;
use std::io::{self, Write};

use super::{REFERENCE, Search, VERSION, tidied};
use crate::format::numbers::general;
use crate::format::{Context, Format, LEAST_EVALUE, pairwise};
use crate::hit::{Hit, QueryHits};

const PROLOGUE: &str = r#"<?xml version="1.0"?>
<!DOCTYPE BlastOutput PUBLIC "-//NCBI//NCBI BlastOutput/EN" "http://www.ncbi.nlm.nih.gov/dtd/NCBI_BlastOutput.dtd">
<BlastOutput>"#;

pub struct Xml(pub Search);

/// Text in which no byte can be taken for markup, or be illegal in XML.
fn escaped(text: impl AsRef<[u8]>) -> String {
    let mut out = String::new();
    for character in String::from_utf8_lossy(text.as_ref()).chars() {
        match character {
            '&' => out += "&amp;",
            '<' => out += "&lt;",
            '>' => out += "&gt;",
            '"' => out += "&quot;",
            '\'' => out += "&apos;",
            ..' ' | '\u{fffe}' | '\u{ffff}' => out.push(' '),
            _ => out.push(character),
        }
    }
    out
}

/// Writes `<parent_name>value</parent_name>` for each field.
fn write_fields(
    out: &mut dyn Write,
    indent: usize,
    parent: &str,
    fields: &[(&str, &dyn Display)],
) -> io::Result<()> {
    fields.iter().try_for_each(|(name, value)| {
        writeln!(out, "{:indent$}<{parent}_{name}>{value}</{parent}_{name}>", "")
    })
}

fn write_query_fields(out: &mut dyn Write, parent: &str, context: Context, query: usize) -> io::Result<()> {
    let queries = context.queries;
    let (title, length) =
        if query < queries.len() { (queries.title(query), queries.length(query)) } else { (&[][..], 0) };
    let title = escaped(if title.is_empty() { b"unnamed protein product" } else { title });
    let id = format!("Query_{}", query + 1);
    write_fields(out, 2, parent, &[("query-ID", &id), ("query-def", &title), ("query-len", &length)])
}

impl Xml {
    /// A target's identifier, title and accession.
    fn names(&self, context: Context, target: usize) -> [String; 3] {
        let deflines = context.targets.deflines(target);
        let mut title =
            if self.0.is_subject { tidied(&deflines[0].title) } else { deflines[0].title.clone() };
        for other in &deflines[1..] {
            let id = other.id.as_ref().map_or("", |id| &id.full);
            let kind = if id.contains('|') { "" } else { "lcl|" };
            title.extend([format!(" >{kind}{id} ").as_bytes(), &other.title].concat());
        }
        let title = escaped(if title.is_empty() { b"No definition line" } else { &title[..] });
        match &deflines[0].id {
            Some(id) => {
                let tag = id.accession.split_once(':').filter(|_| id.full.starts_with("gnl|"));
                [escaped(&id.full), title, escaped(tag.map_or(&id.accession[..], |(_, tag)| tag))]
            }
            None if self.0.is_subject => {
                [escaped(context.targets.name(target)), title, format!("Subject_{}", target + 1)]
            }
            None => [format!("gnl|BL_ORD_ID|{target}"), title, target.to_string()],
        }
    }
}

fn write_hsp(out: &mut Vec<u8>, context: Context, number: usize, hit: &Hit, masked: &[u8]) -> io::Result<()> {
    let alignment = hit.alignment.as_ref().expect("the format asked for alignments");
    let significance = hit.significance.expect("blastp has statistics");
    let (query, target) = (&alignment.query, &alignment.target);
    let text = String::from_utf8_lossy;
    writeln!(out, "    <Hsp>")?;
    let fields: &[(&str, &dyn Display)] = &[
        ("num", &number),
        ("bit-score", &general(significance.bits)),
        ("score", &hit.score),
        ("evalue", &general(if significance.evalue < LEAST_EVALUE { 0.0 } else { significance.evalue })),
        ("query-from", &query.ends().0),
        ("query-to", &query.ends().1),
        ("hit-from", &target.ends().0),
        ("hit-to", &target.ends().1),
        ("query-frame", &0),
        ("hit-frame", &0),
        ("identity", &alignment.identities()),
        ("positive", &alignment.positives(context.scoring)),
        ("gaps", &alignment.gaps()),
        ("align-len", &alignment.length()),
        ("qseq", &escaped(pairwise::masked_row(query, masked, |_| b'X'))),
        ("hseq", &text(&target.row)),
        ("midline", &escaped(pairwise::marks(alignment, context.scoring))),
    ];
    write_fields(out, 6, "Hsp", fields)?;
    writeln!(out, "    </Hsp>")
}

impl Format for Xml {
    fn write_header(&self, out: &mut dyn Write, context: Context) -> io::Result<()> {
        let (search, scoring) = (&self.0, context.scoring);
        writeln!(out, "{PROLOGUE}")?;
        let fields: &[(&str, &dyn Display)] = &[
            ("program", &"blastp"),
            ("version", &format!("BLASTP {VERSION}+")),
            ("reference", &escaped(REFERENCE)),
            ("db", &escaped(if search.is_subject { "" } else { &search.database })),
        ];
        write_fields(out, 2, "BlastOutput", fields)?;
        write_query_fields(out, "BlastOutput", context, 0)?;
        writeln!(out, "  <BlastOutput_param>\n    <Parameters>")?;
        let fields: &[(&str, &dyn Display)] = &[
            ("matrix", &scoring.matrix.name()),
            ("expect", &general(search.evalue)),
            ("gap-open", &scoring.gaps.open),
            ("gap-extend", &scoring.gaps.extend),
            ("filter", &if search.mask.is_some() { "L;" } else { "F" }),
        ];
        write_fields(out, 6, "Parameters", fields)?;
        writeln!(out, "    </Parameters>\n  </BlastOutput_param>\n<BlastOutput_iterations>")
    }

    fn write_query(&self, out: &mut Vec<u8>, context: Context, result: &QueryHits) -> io::Result<()> {
        let (search, targets) = (&self.0, context.targets);
        writeln!(out, "<Iteration>")?;
        write_fields(out, 2, "Iteration", &[("iter-num", &(result.query + 1))])?;
        write_query_fields(out, "Iteration", context, result.query)?;
        writeln!(out, "<Iteration_hits>")?;
        let masked = search.masked(context, result.query);
        for (number, hits) in (1..).zip(result.hits.chunk_by(|a, b| a.target == b.target)) {
            let ([id, title, accession], length) =
                (self.names(context, hits[0].target), targets.length(hits[0].target));
            writeln!(out, "<Hit>")?;
            let fields: &[(&str, &dyn Display)] = &[
                ("num", &number),
                ("id", &id),
                ("def", &title),
                ("accession", &accession),
                ("len", &length),
            ];
            write_fields(out, 2, "Hit", fields)?;
            writeln!(out, "  <Hit_hsps>")?;
            (1..).zip(hits).try_for_each(|(number, hit)| write_hsp(out, context, number, hit, &masked))?;
            writeln!(out, "  </Hit_hsps>\n</Hit>")?;
        }
        writeln!(out, "</Iteration_hits>\n  <Iteration_stat>\n    <Statistics>")?;
        let (chance_length, space) = search.space(context, result.query);
        let (records, residues) =
            if search.is_subject { (0, 0) } else { (targets.len(), targets.residues()) };
        let fields: &[(&str, &dyn Display)] = &[
            ("db-num", &records),
            ("db-len", &residues),
            ("hsp-len", &chance_length),
            ("eff-space", &space),
            ("kappa", &search.statistics.k),
            ("lambda", &search.statistics.lambda),
            ("entropy", &search.statistics.entropy),
        ];
        write_fields(out, 6, "Statistics", fields)?;
        writeln!(out, "    </Statistics>\n  </Iteration_stat>")?;
        if result.hits.is_empty() {
            write_fields(out, 2, "Iteration", &[("message", &"No hits found")])?;
        }
        writeln!(out, "</Iteration>")
    }

    fn write_trailer(&self, out: &mut dyn Write, _: Context) -> io::Result<()> {
        writeln!(out, "</BlastOutput_iterations>\n</BlastOutput>\n")
    }
}
