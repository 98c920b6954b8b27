//! The flags that `hmmsearch` and `hmmscan` share, and how the reports repeat them.

use std::path::PathBuf;

use crate::format::hmmer::{General, Program};
use crate::search::hmmer::{Cutoff, Options, Queries, Threshold, Thresholds};

const WIDTH: usize = 120;

fn number(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| !number.is_nan()).ok_or("expected a number")
}

fn positive(text: &str) -> Result<f64, &'static str> {
    number(text).ok().filter(|&number| number > 0.0).ok_or("expected a number above 0")
}

#[derive(clap::Args)]
pub struct Flags {
    /// Write the report to this file, not to standard output
    #[arg(short = 'o', value_name = "FILE", help_heading = "Output")]
    pub report: Option<PathBuf>,
    /// Write a table with a row for each hit
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub tblout: Option<PathBuf>,
    /// Write a table with a row for each domain
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub domtblout: Option<PathBuf>,
    /// Write hits and domains in Pfam's table format
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub pfamtblout: Option<PathBuf>,
    /// Show a profile's accession in place of its name
    #[arg(long, help_heading = "Output")]
    pub acc: bool,
    /// Leave alignments out of the report
    #[arg(long, help_heading = "Output")]
    pub noali: bool,
    /// Do not limit the width of lines
    #[arg(long, conflicts_with = "textw", help_heading = "Output")]
    notextw: bool,
    /// The width of the report's lines [default: 120]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(WIDTH as i64..), help_heading = "Output")]
    textw: Option<u32>,

    /// Report hits up to this E-value [default: 10]
    #[arg(short = 'E', value_name = "X", value_parser = positive, conflicts_with_all = ["bits", "cutoff"], help_heading = "Thresholds")]
    evalue: Option<f64>,
    /// Report hits from this score up
    #[arg(short = 'T', value_name = "X", value_parser = number, conflicts_with = "cutoff", help_heading = "Thresholds")]
    bits: Option<f64>,
    /// Report domains up to this conditional E-value [default: 10]
    #[arg(long = "domE", value_name = "X", value_parser = positive, conflicts_with_all = ["domain_bits", "cutoff"], help_heading = "Thresholds")]
    domain_evalue: Option<f64>,
    /// Report domains from this score up
    #[arg(long = "domT", value_name = "X", value_parser = number, conflicts_with = "cutoff", help_heading = "Thresholds")]
    domain_bits: Option<f64>,
    /// Count hits up to this E-value as significant [default: 0.01]
    #[arg(long = "incE", value_name = "X", value_parser = positive, conflicts_with_all = ["include_bits", "cutoff"], help_heading = "Thresholds")]
    include_evalue: Option<f64>,
    /// Count hits from this score up as significant
    #[arg(long = "incT", value_name = "X", value_parser = number, conflicts_with = "cutoff", help_heading = "Thresholds")]
    include_bits: Option<f64>,
    /// Count domains up to this conditional E-value as significant [default: 0.01]
    #[arg(long = "incdomE", value_name = "X", value_parser = positive, conflicts_with_all = ["include_domain_bits", "cutoff"], help_heading = "Thresholds")]
    include_domain_evalue: Option<f64>,
    /// Count domains from this score up as significant
    #[arg(long = "incdomT", value_name = "X", value_parser = number, conflicts_with = "cutoff", help_heading = "Thresholds")]
    include_domain_bits: Option<f64>,
    /// Take all thresholds from each profile's GA (gathering) line
    #[arg(long = "cut_ga", group = "cutoff", help_heading = "Thresholds")]
    cut_ga: bool,
    /// Take all thresholds from each profile's NC (noise) line
    #[arg(long = "cut_nc", group = "cutoff", help_heading = "Thresholds")]
    cut_nc: bool,
    /// Take all thresholds from each profile's TC (trusted) line
    #[arg(long = "cut_tc", group = "cutoff", help_heading = "Thresholds")]
    cut_tc: bool,

    /// Turn all filters off
    #[arg(long, conflicts_with_all = ["f1", "f2", "f3", "nobias"], help_heading = "Filters")]
    max: bool,
    /// The greatest P-value that passes MSV [default: 0.02]
    #[arg(long = "F1", value_name = "P", value_parser = number, help_heading = "Filters")]
    f1: Option<f64>,
    /// The greatest P-value that passes Viterbi [default: 0.001]
    #[arg(long = "F2", value_name = "P", value_parser = number, help_heading = "Filters")]
    f2: Option<f64>,
    /// The greatest P-value that passes Forward [default: 0.00001]
    #[arg(long = "F3", value_name = "P", value_parser = number, help_heading = "Filters")]
    f3: Option<f64>,
    /// Turn the filter for biased composition off
    #[arg(long, help_heading = "Filters")]
    nobias: bool,

    /// Do not correct scores for biased composition
    #[arg(long)]
    nonull2: bool,
    /// The number of comparisons, for E-values [default: the number of targets]
    #[arg(short = 'Z', value_name = "X", value_parser = positive)]
    search_space: Option<f64>,
    /// The number of hits, for conditional E-values [default: the number reported]
    #[arg(long = "domZ", value_name = "X", value_parser = positive)]
    domain_search_space: Option<f64>,
    /// The seed for sampling alignments; 0 picks one at random [default: 42]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// CPU threads, unless --threads is set; 0 means 1
    #[arg(long, env = "HMMER_NCPU", value_name = "N")]
    pub cpu: Option<usize>,
}

/// The flags that were given, as the words of a command and as lines for the report's header.
#[derive(Default)]
pub struct Echo {
    pub words: Vec<String>,
    pub lines: Vec<String>,
}

impl Echo {
    fn switch(&mut self, flag: &str, is_on: bool, label: &str, state: &str) {
        if is_on {
            self.words.push(flag.into());
            self.lines.push(format!("{:33}{state}", format!("{label}:")));
        }
    }

    pub fn text(&mut self, flag: &str, value: Option<impl ToString>, label: &str) {
        if let Some(value) = value.map(|value| value.to_string()) {
            self.switch(&format!("{flag} {value}"), true, label, &value);
        }
    }

    /// HMMER's header leaves out a number that is the default.
    fn number(&mut self, flag: &str, value: Option<f64>, default: f64, line: impl Fn(f64) -> String) {
        self.words.extend(value.map(|value| format!("{flag} {}", General(value, 15))));
        self.lines.extend(value.filter(|&value| value != default).map(line));
    }
}

impl Flags {
    pub fn width(&self) -> Option<usize> {
        (!self.notextw).then(|| self.textw.map_or(WIDTH, |width| width as usize))
    }

    pub fn options(&self, program: Program) -> Options {
        let default = Options::default();
        let threshold = |evalue: Option<f64>, bits: Option<f64>, default| {
            bits.map(Threshold::Bits).or(evalue.map(Threshold::Evalue)).unwrap_or(default)
        };
        let cutoffs =
            [(self.cut_ga, Cutoff::Gathering), (self.cut_nc, Cutoff::Noise), (self.cut_tc, Cutoff::Trusted)];
        let filter =
            |stage: usize| [self.f1, self.f2, self.f3][stage].unwrap_or(default.filters[stage]).min(1.0);
        Options {
            queries: program.pick(Queries::Profiles, Queries::Sequences),
            report: Thresholds {
                sequence: threshold(self.evalue, self.bits, default.report.sequence),
                domain: threshold(self.domain_evalue, self.domain_bits, default.report.domain),
            },
            include: Thresholds {
                sequence: threshold(self.include_evalue, self.include_bits, default.include.sequence),
                domain: threshold(
                    self.include_domain_evalue,
                    self.include_domain_bits,
                    default.include.domain,
                ),
            },
            cutoff: cutoffs.into_iter().find_map(|(is_chosen, cutoff)| is_chosen.then_some(cutoff)),
            filters: if self.max { [1.0; 3] } else { std::array::from_fn(filter) },
            bias_filter: !self.max && !self.nobias,
            null2: !self.nonull2,
            search_space: self.search_space,
            domain_search_space: self.domain_search_space,
            seed: self.seed.map_or(default.seed, |seed| if seed == 0 { fastrand::u32(1..) } else { seed }),
        }
    }

    /// The flags that name output files, which come first.
    pub fn echo_outputs(&self, stockholm: Option<&PathBuf>) -> Echo {
        let mut echo = Echo::default();
        for (flag, file, label) in [
            ("-o", self.report.as_ref(), "output directed to file"),
            ("-A", stockholm, "MSA of all hits saved to file"),
            ("--tblout", self.tblout.as_ref(), "per-seq hits tabular output"),
            ("--domtblout", self.domtblout.as_ref(), "per-dom hits tabular output"),
            ("--pfamtblout", self.pfamtblout.as_ref(), "pfam-style tabular hit output"),
        ] {
            echo.text(flag, file.map(|file| file.display()), label);
        }
        echo
    }

    /// Adds the other flags in HMMER's order. Threads and devices are left out, since they change no result.
    pub fn echo(&self, program: Program, mut echo: Echo) -> Echo {
        echo.switch("--acc", self.acc, "prefer accessions over names", "yes");
        echo.switch("--noali", self.noali, "show alignments in output", "no");
        echo.switch("--notextw", self.notextw, "max ASCII text line length", "unlimited");
        echo.text(
            "--textw",
            self.textw.filter(|&width| width as usize != WIDTH),
            "max ASCII text line length",
        );
        let target = program.pick("sequence", "profile");
        for (prefix, evalue, bits, default, what) in [
            ("-", self.evalue, self.bits, 10.0, format!("{target} reporting")),
            ("--dom", self.domain_evalue, self.domain_bits, 10.0, "domain reporting".into()),
            ("--inc", self.include_evalue, self.include_bits, 0.01, format!("{target} inclusion")),
            (
                "--incdom",
                self.include_domain_evalue,
                self.include_domain_bits,
                0.01,
                "domain inclusion".into(),
            ),
        ] {
            let label = format!("{what} threshold:");
            echo.number(&format!("{prefix}E"), evalue, default, |x| {
                format!("{label:33}E-value <= {}", General(x, 6))
            });
            echo.number(&format!("{prefix}T"), bits, f64::NAN, |x| {
                format!("{label:33}score >= {}", General(x, 6))
            });
        }
        echo.switch("--cut_ga", self.cut_ga, "model-specific thresholding", "GA cutoffs");
        echo.switch("--cut_nc", self.cut_nc, "model-specific thresholding", "NC cutoffs");
        echo.switch("--cut_tc", self.cut_tc, "model-specific thresholding", "TC cutoffs");
        echo.switch("--max", self.max, "Max sensitivity mode", "on [all heuristic filters off]");
        let (filters, default) = (
            [("--F1", self.f1, "MSV"), ("--F2", self.f2, "Vit"), ("--F3", self.f3, "Fwd")],
            Options::default(),
        );
        for ((flag, value, name), default) in filters.into_iter().zip(default.filters) {
            echo.number(flag, value, default, |p| {
                format!("{name} filter P threshold:       <= {}", General(p, 6))
            });
        }
        echo.switch("--nobias", self.nobias, "biased composition HMM filter", "off");
        echo.switch("--nonull2", self.nonull2, "null2 bias corrections", "off");
        echo.number("-Z", self.search_space, f64::NAN, |z| {
            format!("sequence search space set to:    {z:.0}")
        });
        echo.number("--domZ", self.domain_search_space, f64::NAN, |z| {
            format!("domain search space set to:      {z:.0}")
        });
        echo.number("--seed", self.seed.map(f64::from), default.seed.into(), |seed| match seed {
            0.0 => "random number seed:              one-time arbitrary".into(),
            _ => format!("random number seed set to:       {seed}"),
        });
        echo
    }
}
