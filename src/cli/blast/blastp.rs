//! `seqwave blastp`

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use crate::cli::engine::EngineArgs;
use crate::cli::inputs::{self, require_proteins};
use crate::cli::merge::ShardArgs;
use crate::cli::search::{parse_evalue, report};
use crate::db::{Database, FinalStop};
use crate::error::{Error, Result};
use crate::format::LEAST_EVALUE;
use crate::format::blast::{Commented, Report, Search, VERSION, Xml};
use crate::format::tabular::Tabular;
use crate::format::{Context, Format};
use crate::score::{Gaps, Matrix, Scoring};
use crate::search::sequences::{Composition, Filter, Options, Seg};

/// An exhaustive protein search with the flags, statistics and formats of NCBI's blastp
#[derive(clap::Args)]
#[command(
    rename_all = "snake_case",
    after_help = "Flags take one dash or two. Examples:
  seqwave blastp -query queries.fa -db swissprot -outfmt 6 -evalue 1e-5
  seqwave blastp -query queries.fa -subject proteins.fa -outfmt '7 qseqid sseqid evalue'"
)]
pub struct Args {
    /// FASTA, plain or compressed; - is standard input
    #[arg(long, default_value = "-", value_name = "FILE")]
    query: PathBuf,
    /// A database made by makeblastdb or `seqwave index`, or FASTA
    #[arg(long, value_name = "NAME", required_unless_present_any = ["subject", "version"])]
    db: Option<PathBuf>,
    /// FASTA to search instead of a database
    #[arg(long, value_name = "FILE", conflicts_with = "db")]
    subject: Option<PathBuf>,
    /// Write here instead of to standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The same as --threads
    #[arg(long, value_name = "N")]
    num_threads: Option<NonZeroUsize>,
    /// Print the version of blastp that is followed, and seqwave's own
    #[arg(long)]
    version: bool,
    #[command(flatten)]
    job: JobArgs,
    #[command(flatten)]
    shard: ShardArgs,
    #[command(flatten)]
    unused: UnusedArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

/// The flags that decide the output.
#[derive(clap::Args, Debug)]
#[command(rename_all = "snake_case")]
struct JobArgs {
    /// 0 (pairwise), 5 (XML), or 6 (table), 7 (with comments) or 10 (CSV) and perhaps their columns
    #[arg(long, default_value = "0", value_name = "FORMAT", value_parser = parse_layout)]
    outfmt: Layout,
    /// The highest E-value to report
    #[arg(long, default_value = "10", value_parser = parse_evalue)]
    evalue: f64,
    /// The most targets to report for each query [default: 500]
    #[arg(long, value_name = "N", conflicts_with_all = ["num_descriptions", "num_alignments"])]
    max_target_seqs: Option<NonZeroUsize>,
    /// The most targets to list in format 0 [default: 500]
    #[arg(long, value_name = "N")]
    num_descriptions: Option<usize>,
    /// The most targets to show alignments of [default: 250 in format 0]
    #[arg(long, value_name = "N")]
    num_alignments: Option<usize>,
    /// The most alignments to report for each target [default: all]
    #[arg(long, value_name = "N")]
    max_hsps: Option<NonZeroUsize>,
    /// The least share of its query that an alignment must span
    #[arg(long, default_value = "0", value_name = "PERCENT", value_parser = super::parse_percent)]
    qcov_hsp_perc: f64,
    /// How scores are corrected for composition: 0, 1, 2 or 3
    #[arg(long, value_enum, default_value = "2", value_name = "MODE", hide_possible_values = true)]
    comp_based_stats: Composition,
    /// Hide stretches of low complexity in the queries: yes, no, or 'WINDOW LOCUT HICUT'
    #[arg(long, default_value = "no", value_parser = parse_seg)]
    seg: std::option::Option<Seg>,
    /// Let -seg hide them only from blastp's seeds, and so not from this search
    #[arg(long, default_value = "false", value_name = "BOOL", action = clap::ArgAction::Set,
        value_parser = clap::builder::BoolishValueParser::new())]
    soft_masking: bool,
    /// blastp-short makes PAM30 the default matrix
    #[arg(long, default_value = "blastp", value_parser = ["blastp", "blastp-fast", "blastp-short"])]
    task: String,
    /// BLOSUM45, 50, 62, 80 or 90, or PAM30, 70 or 250 [default: BLOSUM62]
    #[arg(long, value_name = "NAME")]
    matrix: Option<String>,
    /// A gap of k residues costs OPEN + k * EXTEND [default: 11 for BLOSUM62]
    #[arg(long, value_name = "OPEN")]
    gapopen: Option<i32>,
    /// [default: 1 for BLOSUM62]
    #[arg(long, value_name = "EXTEND")]
    gapextend: Option<i32>,
    /// Compute E-values as if the database had this many residues
    #[arg(long, value_name = "N")]
    dbsize: Option<u64>,
    /// How pairs are ruled out before they are scored; not a flag of blastp
    #[arg(long, env = "SEQWAVE_FILTER", value_enum, default_value_t)]
    filter: Filter,
}

#[derive(clap::Args)]
#[command(rename_all = "snake_case", next_help_heading = "Accepted, but of no use to an exhaustive search")]
struct UnusedArgs {
    #[arg(long, value_name = "N")]
    word_size: Option<u32>,
    #[arg(long, value_name = "SCORE")]
    threshold: Option<f64>,
    #[arg(long, value_name = "N")]
    window_size: Option<u32>,
    #[arg(long, value_name = "MODE")]
    mt_mode: Option<u32>,
    #[arg(long)]
    use_sw_tback: bool,
}

#[derive(Clone, Debug)]
enum Layout {
    Report,
    Xml,
    Table(Tabular),
    Commented(Tabular),
}

fn parse_layout(text: &str) -> Result<Layout, String> {
    let mut words = text.trim_matches(['"', '\'']).split_whitespace().peekable();
    let number = words.next().unwrap_or_default();
    let separator = words.next_if(|word| word.starts_with("delim=")).map(|word| &word["delim=".len()..]);
    let columns = words.collect::<Vec<_>>().join(" ");
    let table = |usual| Ok::<_, String>(columns.parse::<Tabular>()?.parted_by(separator.unwrap_or(usual)));
    match number {
        "0" => Ok(Layout::Report),
        "5" => Ok(Layout::Xml),
        "6" => table("\t").map(Layout::Table),
        "7" => table("\t").map(Layout::Commented),
        "10" => table(",").map(Layout::Table),
        _ => Err("the formats are 0, 5, 6, 7 and 10".into()),
    }
}

fn parse_seg(text: &str) -> Result<Option<Seg>, String> {
    let expected = || "expected yes, no, or three numbers such as '12 2.2 2.5'".to_owned();
    match text.split_whitespace().collect::<Vec<_>>()[..] {
        ["no"] => Ok(None),
        ["yes"] => Ok(Some(Seg::default())),
        [window, trigger, extension] => match (window.parse(), trigger.parse(), extension.parse()) {
            (Ok(window), Ok(trigger), Ok(extension)) => {
                Seg::new(window, trigger, extension).map(Some).map_err(|e| e.to_string())
            }
            _ => Err(expected()),
        },
        _ => Err(expected()),
    }
}

impl Args {
    pub fn run(mut self) -> Result<()> {
        let Some(name) = self.db.as_ref().or(self.subject.as_ref()).filter(|_| !self.version) else {
            let ours = env!("CARGO_PKG_VERSION");
            let text = format!(
                "blastp: {VERSION}+\n Package: blast {VERSION}, as followed by seqwave {ours} (not NCBI's program)"
            );
            return writeln!(std::io::stdout(), "{text}").map_err(Error::Output);
        };
        let options = self.job.options()?;
        let format = self.job.format(&options, name, self.subject.is_some())?;
        let out = inputs::output(self.out.as_deref(), &[&self.query, name])?;
        self.engine.threads = self.engine.threads.or(self.num_threads);
        self.engine.run(|engine| {
            let open_targets = || match self.subject {
                Some(_) => Database::open_headless(name),
                None => Database::open_blast_first(name, FinalStop::Keep),
            };
            let open_queries = || Database::open_headless(&self.query);
            let (queries, targets) = inputs::open_with(
                engine,
                [&self.query, name],
                inputs::search_cost,
                open_queries,
                open_targets,
            )?;
            require_proteins([&queries, &targets])?;
            let context = Context { queries: &queries, targets: &targets, scoring: &options.scoring };
            // Reports name the database.
            let flags = (&self.job, &self.db, &self.subject);
            report(engine, context, &options, &*format, (self.shard, &flags), out)
        })
    }
}

impl JobArgs {
    /// How many targets are listed, and how many are shown with their alignments.
    fn limits(&self) -> (usize, usize) {
        let most = self.max_target_seqs.map(NonZeroUsize::get);
        match self.outfmt {
            Layout::Report => {
                (most.or(self.num_descriptions).unwrap_or(500), most.or(self.num_alignments).unwrap_or(250))
            }
            _ => (0, most.or(self.num_alignments).unwrap_or(500)),
        }
    }

    fn options(&self) -> Result<Options> {
        let name =
            self.matrix.as_deref().unwrap_or(if self.task == "blastp-short" { "PAM30" } else { "BLOSUM62" });
        let unknown = || {
            Error::Options(format!("{name} is none of BLOSUM45, 50, 62, 80 and 90, and PAM30, 70 and 250"))
        };
        let matrix = Matrix::named(name).ok_or_else(unknown)?;
        let usual = matrix.usual_gaps();
        let gaps =
            Gaps { open: self.gapopen.unwrap_or(usual.open), extend: self.gapextend.unwrap_or(usual.extend) };
        let (descriptions, alignments) = self.limits();
        if descriptions.max(alignments) == 0 {
            return Err(Error::Options("-num_alignments 0 leaves nothing to report".into()));
        }
        Ok(Options {
            scoring: Scoring::new(matrix, gaps)?,
            evalue: self.evalue,
            least_evalue: LEAST_EVALUE,
            max_hits: descriptions.max(alignments),
            filter: self.filter,
            composition: self.comp_based_stats,
            mask: self.seg.filter(|_| !self.soft_masking),
            max_alignments: Some(self.max_hsps.map_or(usize::MAX, NonZeroUsize::get)),
            parts_regions: true,
            query_cover: self.qcov_hsp_perc,
            database_size: self.dbsize.filter(|&size| size > 0),
            ..Options::default()
        })
    }

    fn format(&self, options: &Options, database: &Path, is_subject: bool) -> Result<Box<dyn Format>> {
        let statistics = options.statistics().ok_or_else(|| {
            let (name, Gaps { open, extend }) = (options.scoring.matrix.name(), options.scoring.gaps);
            let usual = options.scoring.matrix.usual_gaps();
            Error::Options(format!(
                "no E-values are known for {name} with -gapopen {open} -gapextend {extend}; its usual costs are {} and {}",
                usual.open, usual.extend
            ))
        })?;
        let Options { database_size, evalue, mask, .. } = *options;
        let search = Search {
            database: database.display().to_string(),
            is_subject,
            database_size,
            evalue,
            mask,
            statistics,
        };
        let (descriptions, alignments) = self.limits();
        Ok(match self.outfmt.clone() {
            Layout::Report => Box::new(Report { search, descriptions, alignments }),
            Layout::Xml => Box::new(Xml(search)),
            Layout::Table(table) => Box::new(table),
            Layout::Commented(table) => Box::new(Commented { search, table }),
        })
    }
}
