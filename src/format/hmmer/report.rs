//! The text report.

use std::io::{Result, Write};

use super::printf::{General, Text, evalue};
use super::{Program, RELEASE, RELEASE_DATE, Run, alignment, column_width, stockholm};
use crate::hmm::{Hit, QueryResult, Span};

const RULE: &str = "# - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - -";
/// Descriptions are never cut shorter than this.
const LEAST_DESCRIPTION: usize = 32;

/// Parsers and version probes read the first two lines.
pub fn banner(program: Program) -> String {
    let job = program.pick(
        "search profile(s) against a sequence database",
        "search sequence(s) against a profile database",
    );
    let (name, version) = (program.name(), env!("CARGO_PKG_VERSION"));
    format!(
        "# {name} :: {job}\n\
         # HMMER {RELEASE} ({RELEASE_DATE}); http://hmmer.org/\n\
         # This is seqwave {version}, not HMMER. It is an independent program that follows\n\
         # the results and reports of that release.\n\
         {RULE}"
    )
}

pub fn header(out: &mut impl Write, run: &Run) -> Result<()> {
    writeln!(out, "{}", banner(run.program))?;
    writeln!(out, "# {:33}{}", run.program.pick("query HMM file:", "query sequence file:"), run.query_file)?;
    writeln!(
        out,
        "# {:33}{}",
        run.program.pick("target sequence database:", "target HMM database:"),
        run.target_file
    )?;
    run.settings.iter().try_for_each(|setting| writeln!(out, "# {setting}"))?;
    writeln!(out, "{RULE}\n")
}

pub fn query(out: &mut Vec<u8>, run: &Run, result: &QueryResult) -> Result<()> {
    let query = result.query;
    writeln!(
        out.text("Query:       ").text(query.name),
        "  [{}={}]",
        run.program.pick('M', 'L'),
        query.length
    )?;
    for (label, text) in [("Accession:", query.accession), ("Description:", query.description)] {
        if !text.is_empty() {
            out.left(label, 12).line(text);
        }
    }
    targets(out, run, result)?;
    let alignments = if run.shows_alignments { " (and alignments)" } else { "" };
    writeln!(out, "\n\nDomain annotation for each {}{alignments}:", run.program.pick("sequence", "model"))?;
    for &(target, ref hit) in &result.hits {
        let name = run.shown_name(target);
        out.text(">> ").text(name).spaces(2).line(shortened(run, target.description, name.len() + 5));
        domains(out, run, result, hit)?;
    }
    if result.hits.is_empty() {
        out.line("\n   [No targets detected that satisfy reporting thresholds]");
    }
    statistics(out.text("\n\n"), run, result)?;
    match (&run.stockholm_file, stockholm::included(result).count()) {
        (None, _) => Ok(()),
        (Some(_), 0) => writeln!(out, "# No hits satisfy inclusion thresholds; no alignment saved"),
        (Some(file), count) => {
            writeln!(out, "# Alignment of {count} hits satisfying inclusion thresholds saved to: {file}")
        }
    }
}

/// As much of a description as fits on a line of which `taken` bytes are used.
fn shortened<'a>(run: &Run, description: &'a [u8], taken: usize) -> &'a [u8] {
    let room = run.width.map_or(usize::MAX, |width| width.saturating_sub(taken).max(LEAST_DESCRIPTION));
    &description[..description.len().min(room)]
}

fn targets(out: &mut Vec<u8>, run: &Run, result: &QueryResult) -> Result<()> {
    let names = column_width(result, 8, |target| run.shown_name(target));
    writeln!(
        out,
        "Scores for complete {} (score includes all domains):",
        run.program.pick("sequences", "sequence")
    )?;
    out.line("   --- full sequence ---   --- best 1 domain ---    -#dom-");
    out.text("    E-value  score  bias    E-value  score  bias    exp  N  ");
    out.left(run.program.pick("Sequence", "Model"), names).line("Description");
    out.text("    ------- ------ -----    ------- ------ -----   ---- --  ")
        .left("--------", names)
        .line("-----------");
    let first_excluded = result.hits.iter().position(|(_, hit)| !hit.included);
    for (rank, &(target, ref hit)) in result.hits.iter().enumerate() {
        if first_excluded == Some(rank) {
            out.line("  ------ inclusion threshold ------");
        }
        let best = hit.best_domain();
        for (p_value, bits, bias) in
            [(hit.p_value, hit.bits, hit.bias.into()), (best.p_value, best.bits, best.bias)]
        {
            write!(out, "  {:>9} {bits:6.1} {bias:5.1}", evalue(p_value * result.search_space))?;
        }
        write!(out, "  {:5.1} {:2}  ", hit.estimates.expected, hit.reported_domains().count())?;
        out.left(run.shown_name(target), names).spaces(1).line(shortened(
            run,
            target.description,
            names + 61,
        ));
    }
    if result.hits.is_empty() {
        out.line("\n   [No hits detected that satisfy reporting thresholds]");
    }
    Ok(())
}

fn domains(out: &mut Vec<u8>, run: &Run, result: &QueryResult, hit: &Hit) -> Result<()> {
    if hit.reported_domains().next().is_none() {
        return writeln!(
            out,
            "   [No individual domains that satisfy reporting thresholds (although complete target did)]\n"
        );
    }
    out.line("   #    score  bias  c-Evalue  i-Evalue hmmfrom  hmm to    alifrom  ali to    envfrom  env to     acc");
    out.line(" ---   ------ ----- --------- --------- ------- -------    ------- -------    ------- -------    ----");
    for (number, domain) in (1..).zip(hit.reported_domains()) {
        let [conditional, independent] =
            [result.domain_search_space, result.search_space].map(|space| evalue(domain.p_value * space));
        let mark = if domain.included { '!' } else { '?' };
        write!(
            out,
            " {number:3} {mark} {:6.1} {:5.1} {conditional:>9} {independent:>9}",
            domain.bits, domain.bias
        )?;
        let (aligned, residues) = (&domain.alignment, hit.sequence.len());
        for (Span { from, to }, length) in [
            (aligned.states, hit.profile.states()),
            (aligned.residues, residues),
            (domain.envelope, residues),
        ] {
            let (open, close) = (if from == 1 { '[' } else { '.' }, if to == length { ']' } else { '.' });
            write!(out, " {from:7} {to:7} {open}{close}")?;
        }
        writeln!(out, " {:4.2}", domain.accuracy())?;
    }
    out.line("");
    if run.shows_alignments {
        out.line("  Alignments for each domain:");
        for (number, domain) in (1..).zip(hit.reported_domains()) {
            let conditional = evalue(domain.p_value * result.domain_search_space);
            writeln!(
                out,
                "  == domain {number}  score: {:.1} bits;  conditional E-value: {conditional}",
                domain.bits
            )?;
            alignment::write(out, run, hit, &domain.alignment)?;
            out.line("");
        }
    }
    Ok(())
}

fn statistics(out: &mut Vec<u8>, run: &Run, result: &QueryResult) -> Result<()> {
    out.line("Internal pipeline statistics summary:\n-------------------------------------");
    let (targets, target_length) = run.targets;
    let labels = run
        .program
        .pick(["Query model(s):", "Target sequences:"], ["Query sequence(s):", "Target model(s):"]);
    let units = run.program.pick(["nodes", "residues searched"], ["residues searched", "nodes"]);
    writeln!(out, "{:29}{:15}  ({} {})", labels[0], 1, result.query.length, units[0])?;
    writeln!(out, "{:29}{targets:15}  ({target_length} {})", labels[1], units[1])?;
    let [first, second, third] = run.filters;
    let filters =
        [("MSV filter:", first), ("bias filter:", first), ("Vit filter:", second), ("Fwd filter:", third)];
    for ((label, limit), passed) in filters.into_iter().zip(result.passed) {
        let (share, expected) = (General(passed as f64 / targets as f64, 6), limit * targets as f64);
        writeln!(
            out,
            "Passed {label:22}{passed:15}  ({share}); expected {expected:.1} ({})",
            General(limit, 6)
        )?;
    }
    let [has_z, has_domain_z] = run.has_search_spaces;
    let source = if has_z { "as set by --Z on cmdline" } else { "actual number of targets" };
    writeln!(out, "Initial search space (Z):    {:15.0}  [{source}]", result.search_space)?;
    let source = if has_domain_z {
        "as set by --domZ on cmdline"
    } else {
        "number of targets reported over threshold"
    };
    writeln!(out, "Domain search space  (domZ): {:15.0}  [{source}]", result.domain_search_space)?;
    // Times would differ between runs. The lines stay, for parsers that count them.
    writeln!(out, "# CPU time: 0.00u 0.00s 00:00:00.00 Elapsed: 00:00:00.00\n# Mc/sec: 0.00\n//")
}
