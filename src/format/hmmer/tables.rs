//! The tables of `--tblout`, `--domtblout` and `--pfamtblout`.

use std::io::{Result, Write};

use super::printf::{Text, evalue};
use super::{Kind, Program, RELEASE, RELEASE_DATE, Run, column_width};
use crate::hmm::{Estimates, QueryResult, Span, Subject};

fn or_dash(text: &[u8]) -> &[u8] {
    if text.is_empty() { b"-" } else { text }
}

/// The columns that name the target and the query, and in a table of domains give their lengths.
struct Names {
    /// For the target and then the query: the widths of the name and the accession.
    widths: [[usize; 2]; 2],
    has_lengths: bool,
}

impl Names {
    fn new(result: &QueryResult, has_lengths: bool) -> Self {
        let target = [
            column_width(result, 20, |target| target.name),
            column_width(result, 10, |target| target.accession),
        ];
        Self {
            widths: [target, [result.query.name.len().max(20), result.query.accession.len().max(10)]],
            has_lengths,
        }
    }

    /// `rest` has what follows these columns in each of the three lines.
    fn header(&self, out: &mut Vec<u8>, rest: [&str; 3]) {
        let lengths = if self.has_lengths { 12 } else { 0 };
        out.text("#").spaces(self.widths.as_flattened().iter().sum::<usize>() + lengths + 3).line(rest[0]);
        for ([name, accession], labels) in
            self.widths.into_iter().zip([["# target name", " tlen "], ["query name", " qlen "]])
        {
            out.left(labels[0], name).left("accession", accession).text(if self.has_lengths {
                labels[1]
            } else {
                ""
            });
        }
        out.line(rest[1]);
        for ([name, accession], start) in self.widths.into_iter().zip(["#", ""]) {
            out.text(start)
                .right(&"--------------------"[start.len()..], name - start.len())
                .right("----------", accession);
            out.text(if self.has_lengths { "----- " } else { "" });
        }
        out.line(rest[2]);
    }

    fn row(&self, out: &mut Vec<u8>, subjects: [Subject; 2]) -> Result<()> {
        for (subject, [name, accession]) in subjects.into_iter().zip(self.widths) {
            out.left(subject.name, name).left(or_dash(subject.accession), accession);
            if self.has_lengths {
                write!(out, "{:5} ", subject.length)?;
            }
        }
        Ok(())
    }
}

fn score(out: &mut Vec<u8>, expected: f64, bits: f32, bias: f64) -> Result<()> {
    write!(out, "{:>9} {bits:6.1} {bias:5.1} ", evalue(expected))
}

pub fn sequences(out: &mut Vec<u8>, result: &QueryResult) -> Result<()> {
    const HEADER: [&str; 3] = [
        "--- full sequence ---- --- best 1 domain ---- --- domain number estimation ----",
        "  E-value  score  bias   E-value  score  bias   exp reg clu  ov env dom rep inc description of target",
        "--------- ------ ----- --------- ------ -----   --- --- --- --- --- --- --- --- ---------------------",
    ];
    let names = Names::new(result, false);
    if result.number == 0 {
        names.header(out, HEADER);
    }
    for &(target, ref hit) in &result.hits {
        let (best, Estimates { expected, regions, clustered, overlaps, envelopes }) =
            (hit.best_domain(), hit.estimates);
        names.row(out, [target, result.query])?;
        score(out, hit.p_value * result.search_space, hit.bits, hit.bias.into())?;
        score(out, best.p_value * result.search_space, best.bits, best.bias)?;
        write!(out, "{expected:5.1} ")?;
        let included = hit.domains.iter().filter(|domain| domain.included).count();
        for count in [
            regions,
            clustered,
            overlaps,
            envelopes,
            hit.domains.len(),
            hit.reported_domains().count(),
            included,
        ] {
            write!(out, "{count:3} ")?;
        }
        out.line(or_dash(target.description));
    }
    Ok(())
}

pub fn domains(out: &mut Vec<u8>, result: &QueryResult) -> Result<()> {
    const HEADER: [&str; 3] = [
        " --- full sequence --- -------------- this domain -------------   hmm coord   ali coord   env coord",
        "  E-value  score  bias   #  of  c-Evalue  i-Evalue  score  bias  from    to  from    to  from    to  acc description of target",
        "--------- ------ ----- --- --- --------- --------- ------ ----- ----- ----- ----- ----- ----- ----- ---- ---------------------",
    ];
    let names = Names::new(result, true);
    if result.number == 0 {
        names.header(out, HEADER);
    }
    for &(target, ref hit) in &result.hits {
        let (mut start, count) = (Vec::new(), hit.reported_domains().count());
        names.row(&mut start, [target, result.query])?;
        score(&mut start, hit.p_value * result.search_space, hit.bits, hit.bias.into())?;
        for (number, domain) in (1..).zip(hit.reported_domains()) {
            write!(
                out.text(&start),
                "{number:3} {count:3} {:>9} ",
                evalue(domain.p_value * result.domain_search_space)
            )?;
            score(out, domain.p_value * result.search_space, domain.bits, domain.bias)?;
            for Span { from, to } in [domain.alignment.states, domain.alignment.residues, domain.envelope] {
                write!(out, "{from:5} {to:5} ")?;
            }
            write!(out, "{:4.2} ", domain.accuracy())?;
            out.line(or_dash(target.description));
        }
    }
    Ok(())
}

pub fn pfam(out: &mut Vec<u8>, result: &QueryResult) -> Result<()> {
    const RULE: &str = "-------------------";
    let names = column_width(result, 20, |target| target.name);
    out.text("# Sequence scores\n# ---------------\n#\n# ").left("name", names - 1);
    out.text("  bits   E-value   n   exp  bias    description\n# ").right(RULE, names - 1);
    out.line("------ --------- --- ----- -----    ---------------------");
    for (target, hit) in &result.hits {
        write!(
            out.left(target.name, names),
            " {:6.1} {:>9} ",
            hit.bits,
            evalue(hit.p_value * result.search_space)
        )?;
        write!(out, "{:3} {:5.1} {:5.1}    ", hit.domains.len(), hit.estimates.expected, hit.bias)?;
        out.line(or_dash(target.description));
    }

    out.text("\n# Domain scores\n# -------------\n#\n# ").left(" name", names - 1);
    out.text("  bits   E-value   hit  bias env-st env-en ali-st ali-en hmm-st hmm-en     description\n# ")
        .right(RULE, names - 1);
    out.line(
        "------ --------- ----- ----- ------ ------ ------ ------ ------ ------      ---------------------",
    );
    let numbered = result
        .hits
        .iter()
        .map(|(target, hit)| (1..).zip(hit.reported_domains()).map(move |domain| (target, domain)));
    let mut domains: Vec<_> = numbered.flatten().collect();
    domains.sort_by_key(|&(target, (_, domain))| {
        result.ranking.key(domain.bits, domain.ln_p, target.name, domain)
    });
    for (target, (number, domain)) in domains {
        write!(
            out.left(target.name, names),
            " {:6.1} {:>9} ",
            domain.bits,
            evalue(domain.p_value * result.search_space)
        )?;
        write!(out, "{number:5} {:5.1} ", domain.bias)?;
        for Span { from, to } in [domain.envelope, domain.alignment.residues, domain.alignment.states] {
            write!(out, "{from:6} {to:6} ")?;
        }
        out.spaces(4).line(or_dash(target.description));
    }
    Ok(())
}

/// The folder and the date would differ between runs. Their lines stay, for parsers that count them.
pub fn trailer(out: &mut impl Write, run: &Run, kind: Kind) -> Result<()> {
    // HMMER calls a scan's Pfam table a search too.
    let mode = if run.program == Program::Scan && kind != Kind::Pfam { "SCAN" } else { "SEARCH" };
    let lines = [
        ("Program:", run.program.name()),
        ("Version:", &format!("{RELEASE} ({RELEASE_DATE})")),
        ("Pipeline mode:", mode),
        ("Query file:", &run.query_file),
        ("Target file:", &run.target_file),
        ("Option settings:", &run.command),
        ("Current dir:", "[unknown]"),
        ("Date:", "[unknown]"),
    ];
    writeln!(out, "#")?;
    lines.iter().try_for_each(|(label, value)| writeln!(out, "# {label:17}{value}"))?;
    writeln!(out, "# [ok]")
}
