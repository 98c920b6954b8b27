//! `hmmsearch` and `hmmscan` beside HMMER, and on every back end.

mod common;

use common::{Folder, example, has};

const FILES: &str = "-o report --tblout hits --domtblout domains --pfamtblout pfam";

/// The example profiles as `p.hmm`, and the example proteins as `s.fa`.
fn folder() -> Folder {
    let folder = Folder::new();
    let [profiles, proteins] = ["domains.hmm", "proteins.fa"].map(|name| example(name).display().to_string());
    folder.stdout(&format!("cp '{profiles}' p.hmm; cp '{proteins}' s.fa"));
    folder
}

/// Adds sequences that HMMER draws from the profiles: several domains each, fragments, repeats that
/// touch, and odd letters.
fn folder_with_drawn_sequences() -> Folder {
    let folder = folder();
    folder.stdout(
        "hmmemit -p -L 40 -N 12 --seed 1 p.hmm | sed '/>/s/$/ drawn from a profile, with a description that \
           is long enough to be cut short where the report lists it/' >> s.fa
         hmmemit -N 3 --seed 2 p.hmm | sed '/>/d' | sed '1i>tandem' >> s.fa
         hmmemit -N 2 --seed 3 p.hmm | sed '/>/!{s/L/J/;s/D/B/;s/E/Z/;s/K/O/;s/C/U/;s/A/X/;s/$/*/}; s/>/>odd/' >> s.fa
         printf '>empty\\n>short\\nMK\\n>unknown\\nXXXXXXXXXXXXXXXXXXXXXXXX\\n' >> s.fa
         head -4 s.fa >> s.fa",
    );
    folder
}

/// Without the lines that name the program or the run.
fn stable_lines(text: &str) -> Vec<&str> {
    const OWN: [&str; 10] = [
        "# Copyright",
        "# Freely",
        "# This is seqwave",
        "# the results",
        "# number of worker",
        "# CPU time",
        "# Mc/sec",
        "# Option settings",
        "# Current dir",
        "# Date",
    ];
    text.lines().filter(|line| !OWN.iter().any(|own| line.starts_with(own))).collect()
}

/// Runs both programs, and compares all the files that they write.
fn assert_same_as_hmmer(folder: &Folder, program: &str, arguments: &str) {
    let alignment = if program == "hmmsearch" { "-A alignment" } else { "" };
    let names = ["report", "hits", "domains", "pfam", "alignment"];
    let run = |command: &str| {
        folder.stdout(&format!("echo > alignment; {command} {FILES} {alignment} {arguments}"));
        names.map(|name| folder.read(name))
    };
    let (theirs, ours) = (run(&format!("{program} --cpu 0")), run(&format!("seqwave {program}")));
    // HMMER's clustering can place no domain of a single state, but its filters still count.
    let has_hits = theirs[1].lines().any(|line| !line.starts_with('#'));
    assert!(has_hits || theirs[0].contains("[M=1]"), "{program} {arguments} finds nothing");
    for ((name, theirs), ours) in names.iter().zip(&theirs).zip(&ours) {
        let (theirs, ours) = (stable_lines(theirs), stable_lines(ours));
        for (number, (theirs, ours)) in theirs.iter().zip(&ours).enumerate() {
            assert_eq!(ours, theirs, "{program} {arguments}: {name}, line {number}");
        }
        assert_eq!(ours.len(), theirs.len(), "{program} {arguments}: {name}");
    }
}

#[test]
fn every_flag_gives_hmmers_files() {
    if !has("hmmsearch") {
        return;
    }
    let folder = folder_with_drawn_sequences();
    folder.stdout("cp p.hmm pressed.hmm; hmmpress pressed.hmm");
    for flags in [
        "",
        "--cut_ga --acc",
        "--cut_tc --noali --notextw",
        "--cut_nc --textw 150",
        "-E 1e-5 --domE 1e-3 --incE 1e-20 --incdomE 1e-10",
        "-T -5 --domT 3 --incT 40 --incdomT 25.5",
        "-Z 45638612 --domZ 1000 --seed 7",
        "--nobias --nonull2",
        "--max",
        "--max -E 1000 --domE 1000",
        "--F1 1",
        "--F1 0.5 --F2 0.2 --F3 0.1",
        "--F1 1e-6 --F2 1",
    ] {
        assert_same_as_hmmer(&folder, "hmmsearch", &format!("{flags} p.hmm s.fa"));
        assert_same_as_hmmer(&folder, "hmmscan", &format!("{flags} pressed.hmm s.fa"));
    }
    assert_same_as_hmmer(&folder, "hmmsearch", "--tformat fasta p.hmm s.fa");
    assert_same_as_hmmer(&folder, "hmmscan", "--qformat fasta pressed.hmm - < s.fa");
}

/// This many profiles take several batches, and several tiles in each.
#[test]
fn many_profiles_give_hmmers_files() {
    if !has("hmmsearch") {
        return;
    }
    let folder = folder();
    folder.stdout(
        "for copy in $(seq 70); do sed \"/^NAME\\|^ACC/s/$/_$copy/\" p.hmm; done > many.hmm
         hmmpress many.hmm",
    );
    assert_same_as_hmmer(&folder, "hmmsearch", "many.hmm s.fa");
    assert_same_as_hmmer(&folder, "hmmscan", "many.hmm s.fa");
}

/// Letters that are the same in every run.
fn random_letters(letters: &[u8], seed: u64, count: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| char::from(letters[random.usize(..letters.len())])).collect()
}

const AMINO: &[u8] = b"ACDEFGHIKLMNPQRSTVWY";

#[test]
fn nucleotide_profiles_and_profiles_of_any_length_give_hmmers_files() {
    if !has("hmmsearch") {
        return;
    }
    for (alphabet, letters, states, flags) in [
        ("dna", &b"ACGT"[..], 120, ""),
        ("rna", b"ACGU", 70, ""),
        ("amino", AMINO, 1, "--max -E 1000"),
        ("amino", AMINO, 5, "--max -E 1000"),
        ("amino", AMINO, 5000, ""),
    ] {
        let folder = Folder::new();
        let (seed, noise) = (random_letters(letters, 1, states), random_letters(letters, 2, 90));
        let piece = |from: usize, count: usize| {
            &seed[from * states / 100..][..count.min(states - from * states / 100)]
        };
        let (start, middle, end) = (piece(0, 50), piece(40, 40), piece(70, 60));
        let odd = middle.replacen('A', "N", 2).replacen('G', "R", 1).replace('T', "u");
        folder.write("seed.fa", format!(">seed\n{seed}\n"));
        folder.write(
            "s.fa",
            format!(
                ">a\n{noise}{start}{end}\n>b\n{noise}\n>c\n{odd}{noise}{middle}{middle}\n>d\n{start}{end}\n"
            ),
        );
        // Few, short sequences keep the calibration of a long profile quick.
        let calibration = "--EmN 20 --EvN 20 --EfN 20";
        folder.stdout(&format!("hmmbuild --{alphabet} {calibration} --informat afa p.hmm seed.fa"));
        assert_same_as_hmmer(&folder, "hmmsearch", &format!("{flags} p.hmm s.fa"));
        folder.everywhere(&format!("seqwave hmmsearch {{engine}} {flags} p.hmm s.fa"));
    }
}

#[test]
fn biopython_reads_the_same_objects_as_from_hmmer() {
    let folder = folder();
    let python = ["python3", "/usr/bin/python3"]
        .into_iter()
        .find(|python| folder.run(&format!("{python} -c 'import Bio.SearchIO'")).status.success());
    if !has("hmmsearch") || !has(if python.is_some() { "python3" } else { "Biopython" }) {
        return;
    }
    let folder = folder_with_drawn_sequences();
    folder.stdout("hmmpress p.hmm");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hmmer_searchio.py");
    for program in ["hmmsearch", "hmmscan"] {
        let objects = |command: &str| {
            folder.stdout(&format!("{command} {FILES} p.hmm s.fa"));
            [("hmmer3-text", "report"), ("hmmer3-tab", "hits"), (&format!("{program}3-domtab"), "domains")]
                .map(|(format, file)| {
                    folder.stdout(&format!("{} -W ignore '{script}' {format} {file}", python.unwrap()))
                })
        };
        let theirs = objects(&format!("{program} --cpu 0"));
        assert!(theirs.iter().all(|objects| objects.matches("HSP ").count() > 30));
        assert_eq!(objects(&format!("seqwave {program}")), theirs);
    }
}

#[test]
fn every_back_end_gives_the_same_bytes() {
    let folder = folder();
    for (program, flags) in [("hmmsearch", "-A -"), ("hmmscan", "--F1 0.3"), ("hmmsearch", "--max")] {
        let line = format!("seqwave {program} {{engine}} {flags} --domtblout - p.hmm s.fa");
        assert!(folder.everywhere(&line).contains("Alignments for each domain"));
    }
}

#[test]
fn gpu_faults_never_reach_the_output() {
    let folder = folder();
    for shader in ["ssv", "viterbi", "forward"] {
        folder.survives_faults("seqwave hmmsearch {engine} --F1 0.3 --F2 0.05 p.hmm s.fa", shader);
    }
}

#[test]
fn a_database_larger_than_gpu_memory_gives_the_same_bytes() {
    let folder = folder();
    if common::has_gpu() {
        let run = |flags: &str| folder.succeeds(&format!("seqwave hmmsearch {flags} p.hmm s.fa")).0;
        assert_eq!(run("--device gpu --gpu-memory 20K"), run("--device cpu"));
    }
}

/// The rows of the domain table.
fn rows(folder: &Folder, before: &str, arguments: &str) -> String {
    folder
        .stdout(&format!("{before} seqwave hmmsearch -o /dev/null --domtblout - {arguments} | grep -v '^#'"))
}

#[test]
fn files_as_users_save_them_give_the_same_rows() {
    let folder = folder();
    let clean = rows(&folder, "", "p.hmm s.fa");
    assert!(clean.contains("P0AA25") && clean.contains("Cytochrom_C"));
    for filter in [
        "sed 's/$/\\r/'",
        "tr '\\n' '\\r'",
        "sed '1s/^/\\xef\\xbb\\xbf/'",
        "sed G",
        "head -c -1",
        "iconv -t UTF-16",
        "gzip",
        "bzip2",
        "xz",
        "split -l 50 --filter gzip",
    ] {
        if ["bzip2", "xz"].contains(&filter) && !has(filter) {
            continue;
        }
        folder.stdout(&format!("{filter} < p.hmm > saved.hmm; {filter} < s.fa > saved.fa"));
        assert_eq!(rows(&folder, "", "saved.hmm saved.fa"), clean, "{filter}");
    }
    assert_eq!(rows(&folder, "cat p.hmm |", "- s.fa"), clean);
    assert_eq!(rows(&folder, "sed '/>/!s/.*/\\L&/' s.fa |", "p.hmm -"), clean);
    assert_eq!(rows(&folder, "seqwave index s.fa -o s.swx 2> log;", "p.hmm s.swx"), clean);
    assert_eq!(rows(&folder, "", &format!("'{}' s.fa", example("domains.h3m").display())), clean);
    if has("hmmconvert") {
        for format in ["b", "c", "d", "e"] {
            for binary in ["", "-b"] {
                let convert = format!("hmmconvert {binary} --outfmt 3/{format} p.hmm |");
                assert_eq!(rows(&folder, &convert, "- s.fa"), clean, "{convert}");
            }
        }
        assert_eq!(rows(&folder, "hmmpress p.hmm > log; rm p.hmm;", "p.hmm s.fa"), clean);
    }
}

#[test]
fn names_are_printed_unchanged() {
    let folder = folder();
    let name = format!("sp|\"a,b\"|é{}", "x".repeat(10_000));
    folder.write("s.fa", folder.read("s.fa").replace(">P0AA25", &format!(">{name}")));
    let report = folder.stdout("seqwave hmmsearch -A - --tblout - p.hmm s.fa");
    assert!(report.contains(&format!(">> {name}  \n")) && report.contains(&format!("\n{name} - ")));
}

/// HMMER refuses a sequence of more than 100,000 residues.
#[test]
fn a_very_long_target_is_searched_to_its_end() {
    let folder = folder();
    let proteins = folder.read("s.fa");
    let thioredoxin = proteins.split(">P0AA25").nth(1).and_then(|rest| rest.split('>').next()).unwrap();
    folder.write("long.fa", format!(">long\n{}{thioredoxin}", random_letters(AMINO, 1, 120_000)));
    let line =
        "seqwave hmmsearch {engine} -o /dev/null --domtblout - --domE 1e-10 p.hmm long.fa | grep -v '^#'";
    let long = folder.everywhere(line);
    let alone = rows(&folder, "", "p.hmm s.fa");
    let ends = |row: &str| {
        row.split_whitespace().skip(17).take(2).map(|n| n.parse().unwrap()).collect::<Vec<usize>>()
    };
    let alone =
        ends(alone.lines().find(|row| row.starts_with("P0AA25") && row.contains("Thioredoxin")).unwrap());
    assert_eq!(ends(&long), [alone[0] + 120_000, alone[1] + 120_000]);
}

#[test]
fn no_queries_is_no_error() {
    let folder = folder();
    folder.write("empty", "");
    for line in ["seqwave hmmsearch empty s.fa", "seqwave hmmscan p.hmm empty"] {
        let (report, message) = folder.succeeds(line);
        assert!(report.ends_with("[ok]\n") && !report.contains("Query:"));
        assert_eq!(message, "seqwave: empty holds no queries\n");
    }
}

#[test]
fn version_probes_are_answered_and_told_the_truth() {
    let folder = folder();
    for program in ["hmmsearch", "hmmscan"] {
        let help = folder.stdout(&format!("ln -s \"$(command -v seqwave)\" {program}; ./{program} -h"));
        let lines: Vec<_> = help.lines().collect();
        assert!(
            lines[1].starts_with("# HMMER 3.3.2 (") && lines[2].starts_with("# This is seqwave"),
            "{help}"
        );
    }
    assert_eq!(
        folder.stdout("for i in $(seq 30); do cat p.hmm; done | ./hmmsearch - s.fa | head -1 | wc -l").trim(),
        "1"
    );
}

#[test]
fn bad_input_is_named_and_leaves_earlier_output_whole() {
    let folder = folder();
    folder.write("old", "earlier results").write("empty", "").write("page", "<html>Not found</html>");
    folder.write("dna.fa", format!(">gene\n{}\n", random_letters(b"ACGT", 1, 300)));
    folder.write("two.hmm", "HMMER2.0  [2.3.2]\nNAME  old\n").write("binary", [0, 159, 146, 150, 0, 1]);
    let edit = |edit: &str| format!("<(sed '{edit}' p.hmm) s.fa");
    for (arguments, message) in [
        ("s.fa p.hmm".into(), "s.fa: line 1: this holds sequences where profiles belong"),
        ("page s.fa".into(), "page: line 1: this is HTML"),
        ("binary s.fa".into(), "binary: line 1: expected a profile"),
        ("two.hmm s.fa".into(), "hmmconvert"),
        ("missing s.fa".into(), "missing: No such file"),
        (". s.fa".into(), ".: Is a directory"),
        ("p.hmm empty".into(), "empty: the database holds no sequences"),
        ("p.hmm dna.fa".into(), "dna.fa: these are nucleotides, but p.hmm has protein profiles"),
        (
            "p.hmm <(echo '>huge'; head -c 10000001 /dev/zero | tr '\\0' M)".into(),
            "record huge is longer than 10000000",
        ),
        ("- -".into(), "only one of the two files"),
        ("<(head -n 340 p.hmm) s.fa".into(), "line 340, profile TPR_1: the file ends inside this profile"),
        ("<(gzip < p.hmm | head -c 20000) s.fa".into(), "/dev/fd/"),
        (format!("--cut_ga {}", edit("/^GA/d")), "profile Cytochrom_C has no GA line"),
        (edit("/^STATS/d"), "profile Cytochrom_C: it has no STATS lines"),
        (edit("s/^LENG .*/LENG 4000000000/"), "line 5, profile Cytochrom_C: LENG must be from 1 to 100000"),
        (edit("s/^LENG .*/LENG 93/"), "expected state 93 of 93"),
        (edit("s/^      2   ./      2   x/"), "is not a number"),
        ("--cut_ga -E 1 p.hmm s.fa".into(), "cannot be used with"),
        ("--max --F1 0.1 p.hmm s.fa".into(), "cannot be used with"),
        ("--mpi p.hmm s.fa".into(), "--mpi"),
        ("--tformat embl p.hmm s.fa".into(), "embl"),
        ("-E 0 p.hmm s.fa".into(), "above 0"),
        ("-o s.fa p.hmm s.fa".into(), "s.fa: the output would replace an input"),
        ("-o old p.hmm s.fa".into(), "old: two outputs would replace each other"),
        ("--domtblout /dev/full p.hmm s.fa".into(), "No space left"),
    ] {
        let error = folder.error(&format!("seqwave hmmsearch --tblout old {arguments}"));
        assert!(error.contains(message), "{arguments}: {error}");
        assert_eq!(folder.read("old"), "earlier results");
    }
    assert!(folder.error("seqwave hmmscan empty s.fa").contains("empty: the file holds no profiles"));
    if has("hmmbuild") {
        folder.stdout("hmmbuild --dna --informat afa dna.hmm dna.fa; sed '2s/A/E/' dna.fa > odd.fa");
        assert!(folder.error("seqwave hmmsearch dna.hmm s.fa").contains("s.fa: these are proteins"));
        assert!(
            folder.error("seqwave hmmsearch dna.hmm odd.fa").contains("record gene: 'E' is not a nucleotide")
        );
        assert!(folder.error("cat p.hmm dna.hmm | seqwave hmmsearch - s.fa").contains("another alphabet"));
    }
}

#[test]
fn every_merged_file_is_a_single_runs_without_the_output_names() {
    let folder = folder();
    let files = "-o report$i --tblout hits$i --domtblout domains$i --pfamtblout pfam$i";
    let names = ["report", "hits", "domains", "pfam", "alignment"];
    for (command, names) in [("hmmsearch -A alignment$i", &names[..]), ("hmmscan", &names[..4])] {
        let run = format!("seqwave {command} {files} -E 5 p.hmm s.fa");
        folder.stdout(&format!("i=; {run}; for i in $(seq 7); do {run} --shard $i/7; done"));
        for name in names {
            let single = folder.stdout(&format!(
                "sed -E '/^# (output directed|MSA of all|per-(seq|dom) hits|pfam-style)/d; \
                 s/ -o report .* pfam / /; s/saved to: alignment/saved to: [unknown]/' {name}"
            ));
            assert_eq!(folder.stdout(&format!("seqwave merge {name}[1-7]")), single, "{command}: {name}");
        }
    }
}

#[test]
fn parts_of_other_jobs_or_reports_are_refused() {
    let folder = folder();
    folder.stdout("seqwave hmmsearch --shard 1/2 -o first p.hmm s.fa");
    for arguments in [
        "hmmscan -o second p.hmm s.fa",
        "hmmsearch --tblout second p.hmm s.fa",
        "hmmsearch -o second --noali p.hmm s.fa",
        "hmmsearch -o second -A alignment p.hmm s.fa",
        "hmmsearch -o second p.hmm <(sed 2s/M/W/ s.fa)",
        "hmmsearch -o second <(sed -E 's/^(      2   [0-9.]{5})../\\100/' p.hmm) s.fa",
    ] {
        folder.stdout(&format!("seqwave {arguments} --shard 2/2"));
        assert!(folder.error("seqwave merge first second").contains("same job"), "{arguments}");
    }
    folder.stdout(
        "gzip < p.hmm | seqwave hmmsearch --shard 2/2 --cpu 1 - s.fa > second; seqwave merge first second",
    );
    let error = folder.error("seqwave hmmsearch --shard 1/2 --tblout /dev/stdout p.hmm s.fa > both");
    assert!(error.contains("only one report"), "{error}");
}
