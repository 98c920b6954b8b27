//! `seqwave blastp` against NCBI's.

mod common;

use std::collections::HashMap;

use common::{Folder, has};

const GLOBIN: &str =
    "MVLSPADKTNVKAAWGKVGAHAGEYGAEALERMFLSFPTTKTYFPHFDLSHGSAQVKGHGKKVADALTNAVAHVDDMPNALSALSDLHAHKLRVDPVNFK";
const THIOREDOXIN: &str =
    "MSDKIIHLTDDSFDTDVLKADGAILVDFWAEWCGPCKMIAPILDEIADEYQGKLTVAKLNIDQNPGTAPKYGIRGIPTLLLFKNGEVAATKV";
const ALL_COLUMNS: &str = "qseqid qgi qacc qaccver qlen sseqid sallseqid sgi sallgi sacc saccver sallacc slen qstart \
    qend sstart send qseq sseq evalue bitscore score length pident nident mismatch positive gapopen gaps ppos frames \
    qframe sframe btop staxid staxids stitle salltitles sstrand qcovs qcovhsp";

/// A folder with the bundled example as `q.fa` and `db.fa`.
/// A folder whose `db.fa` has every kind of identifier, and whose `q.fa` has queries without hits.
fn with_identifiers() -> Folder {
    let long = "long title word ".repeat(12);
    let titles = [
        "sp|P12345|NAME_HUMAN A title, with \"quotes\" & <marks>",
        "gi|123|ref|NP_000001.2| Some protein [Homo sapiens]",
        "plain two  spaces.",
        "gnl|db|tag5 general",
        "tr|A0A000|A0A000_9ACT unreviewed",
        "pdb|1ABC|A chain",
        "WP_012345678.1 first",
        "12345 numeric",
        "untitled",
        "gb|AAA12345.1|LOCUS genbank",
        "pir||S12345 no accession",
        &format!("long {}", long.trim_end()),
    ];
    let records = titles.iter().enumerate().map(|(i, title)| format!(">{title}\n{}\n", &GLOBIN[i..]));
    let folder = Folder::new();
    folder.write("db.fa", records.collect::<String>());
    folder.write("q.fa", format!(">sp|Q1|Q1_X {}\n{GLOBIN}\n>none\nWWWWCWWW\n", long.trim_end()));
    folder
}

fn assert_same(folder: &Folder, flags: &str) {
    // Each program cites itself.
    let uncited = "sed -e '/^Reference/,/^Database/{/^Database/!d}' -e '/_reference>/d'";
    folder.succeeds(&format!("blastp {flags} | {uncited} > theirs"));
    folder.stdout(&format!("seqwave blastp {flags} | {uncited} > ours"));
    assert!(folder.read("theirs").contains("e-"), "{flags}");
    let differences = folder.run("diff theirs ours");
    assert!(differences.status.success(), "{flags}\n{}", String::from_utf8_lossy(&differences.stdout));
}

#[test]
fn every_format_is_blastps_with_every_kind_of_database() {
    if !has("blastp") {
        return;
    }
    let folder = with_identifiers();
    for flags in ["", "-blastdb_version 4", "-parse_seqids -taxid 9606", "-parse_seqids -blastdb_version 4"] {
        folder.stdout(&format!("rm -f made.*; makeblastdb -in db.fa -dbtype prot -out made {flags}"));
        for format in ["0", "5", "6", &format!("'7 {ALL_COLUMNS}'"), "'10 delim=@ saccver evalue'"] {
            assert_same(&folder, &format!("-query q.fa -db made -outfmt {format}"));
        }
    }
    for flags in
        ["-outfmt 0", "-outfmt 5", "-outfmt 7", "-num_descriptions 3 -num_alignments 2", "-outfmt 10"]
    {
        assert_same(&folder, &format!("-query q.fa -subject db.fa {flags}"));
    }
}

#[test]
fn scores_are_blastps_under_every_option() {
    if !has("blastp") {
        return;
    }
    let folder = Folder::with_example();
    folder.stdout("makeblastdb -in db.fa -dbtype prot");
    let matrices = ["BLOSUM45", "BLOSUM50", "BLOSUM80", "BLOSUM90", "PAM30", "PAM70", "PAM250"];
    let others = [
        "",
        "-comp_based_stats 0",
        "-comp_based_stats 1",
        "-comp_based_stats 3",
        "-seg yes",
        "-gapopen 10 -gapextend 2",
        "-dbsize 1000000",
        "-qcov_hsp_perc 95",
        "-max_target_seqs 5",
        "-task blastp-short",
    ];
    for flags in matrices.map(|name| format!("-matrix {name}")).into_iter().chain(others.map(String::from)) {
        let flags = format!("-query q.fa -db db.fa -evalue 1e-3 -outfmt '6 std score' {flags}");
        let [theirs, ours] =
            ["blastp", "seqwave blastp"].map(|program| folder.stdout(&format!("{program} {flags}")));
        let score = |row: &str| row.rsplit('\t').next().unwrap().parse::<i32>().unwrap();
        let pair = |row: &str| row.split('\t').take(2).collect::<Vec<_>>().join(" ");
        let best: HashMap<_, _> = ours.lines().rev().map(|row| (pair(row), score(row))).collect();
        assert!(
            theirs.lines().all(|row| best.get(&pair(row)).is_some_and(|&best| best >= score(row))),
            "{flags}"
        );
        let same = theirs.lines().filter(|row| ours.lines().any(|own| own == *row)).count();
        assert!(same >= 10 && same * 100 >= theirs.lines().count() * 95, "{flags}\n{theirs}\n{ours}");
    }
}

#[test]
fn regions_masks_and_rare_letters_are_blastps() {
    if !has("blastp") {
        return;
    }
    let folder = Folder::new();
    let (poor, linker) = (
        "QQQQQQQPQQQQQQQHQQQQ",
        "MTEYKLVVVGAGGVGKSALTIQLIQNHFVDEYDPTIEDSYRKQVVIDGETCLLDILDTAGQEEYSAMRDQYMRTGEGF",
    );
    let rare = GLOBIN.replace("KV", "UO").replace("DL", "BJ").replace("AE", "XZ").replace("FP", "*P");
    folder.write("q.fa", format!(">two\n{GLOBIN}{THIOREDOXIN}\n>poor\n{poor}{GLOBIN}{poor}\n"));
    let targets = [
        format!(
            ">apart\n{GLOBIN}{linker}{THIOREDOXIN}\n>swapped\n{THIOREDOXIN}{GLOBIN}\n>twice\n{GLOBIN}{}\n",
            &GLOBIN[9..]
        ),
        format!(">poor\n{poor}{GLOBIN}{poor}\n>cousin\n{poor}{}\n", GLOBIN.replace('A', "S")),
    ];
    folder.write("db.fa", targets.concat());
    for flags in [
        "",
        "-seg yes",
        "-seg yes -outfmt 5",
        "-seg '10 1.8 2.1' -outfmt 6",
        "-comp_based_stats 0",
        "-max_hsps 1",
    ] {
        assert_same(&folder, &format!("-query q.fa -subject db.fa -evalue 1e-10 {flags}"));
    }
    folder.write("rare.fa", format!(">rare\n{rare}*\n>usual\n{GLOBIN}\n"));
    for mode in 0..3 {
        assert_same(&folder, &format!("-query rare.fa -subject rare.fa -outfmt 6 -comp_based_stats {mode}"));
    }
    folder.write("bare.fa", format!("{GLOBIN}\n"));
    assert_same(&folder, "-subject db.fa -evalue 1e-10 -outfmt 7 < bare.fa");
}

#[test]
fn hits_with_an_evalue_of_zero_rank_by_score() {
    if !has("blastp") {
        return;
    }
    let folder = Folder::new();
    let mut random = fastrand::Rng::with_seed(1);
    let mut protein = |length: usize| -> String {
        (0..length).map(|_| char::from(b"ACDEFGHIKLMNPQRSTVWY"[random.usize(..20)])).collect()
    };
    let query = protein(350);
    // Tails of many lengths give equal scores unequal E-values.
    let targets = (0..120).map(|i| format!(">t{i}\n{}{}\n", &query[i % 3..], protein(i * 37 % 400)));
    folder.write("db.fa", targets.collect::<String>()).write("q.fa", format!(">q\n{query}\n"));
    for flags in ["", "-max_target_seqs 7", "-comp_based_stats 0", "-comp_based_stats 0 -max_target_seqs 7"] {
        let flags =
            format!("-query q.fa -subject db.fa -evalue 1e-9 -outfmt '6 sseqid evalue score' {flags}");
        let theirs = folder.stdout(&format!("blastp {flags}"));
        assert!(theirs.lines().count() >= 7 && theirs.lines().all(|row| row.contains("\t0.0\t")));
        assert_eq!(folder.stdout(&format!("seqwave blastp {flags}")), theirs, "{flags}");
    }
}

#[test]
fn targets_that_adjustment_rejects_do_not_crowd_out_a_hit() {
    let folder = Folder::new();
    let poor = "Q".repeat(60);
    let decoys: String = (0..1200).map(|i| format!(">decoy{i}\nMKW{poor}DAC\n")).collect();
    folder.write("q.fa", format!(">q\n{GLOBIN}{poor}\n"));
    folder.write("db.fa", format!("{decoys}>relative\n{}\n", &GLOBIN[..40]));
    // Also shows that -db takes a pipe.
    let flags = "-query q.fa -db <(cat db.fa) -evalue 1e-5 -outfmt '6 sseqid'";
    assert_eq!(folder.stdout(&format!("seqwave blastp {flags}")), "relative\n");
}

#[test]
fn volumes_aliases_and_blastdb_serve_every_command() {
    if !has("makeblastdb") {
        return;
    }
    let folder = Folder::with_example();
    folder.stdout(
        "mkdir store; awk '/^>/ { n++ } { print > (n <= 20 ? \"a.fa\" : \"b.fa\") }' db.fa
        makeblastdb -in db.fa -dbtype prot -out store/split -max_file_sz 2KB && test -e store/split.02.pin &&
        makeblastdb -in a.fa -dbtype prot -out store/a && makeblastdb -in b.fa -dbtype prot -out store/b &&
        cd store && blastdb_aliastool -dblist 'a b' -dbtype prot -out both -title both 2> log",
    );
    for command in ["blastp -outfmt 6 -query q.fa -db", "search q.fa"] {
        let expected = folder.stdout(&format!("seqwave {command} db.fa"));
        for name in ["store/split", "split", "both", "'a b'", "'both a'"] {
            assert_eq!(
                folder.stdout(&format!("BLASTDB=nowhere:store seqwave {command} {name}")),
                expected,
                "{name}"
            );
        }
    }
    assert!(
        folder.error("seqwave blastp -query q.fa -db store/a -out store/a.psq").contains("replace an input")
    );
    for (alias, message) in [
        ("DBLIST a\nOIDLIST a.msk\n", "OIDLIST is not supported"),
        ("DBLIST gone\n", "gone.pin"),
        ("TITLE none\n", "no DBLIST"),
        ("DBLIST other\n", "circle"),
    ] {
        folder.write("store/odd.pal", alias).write("store/other.pal", "DBLIST odd\n");
        assert!(folder.error("seqwave blastp -query q.fa -db store/odd").contains(message), "{alias}");
    }
    for extension in ["pin", "phr", "psq"] {
        let cut =
            format!("for e in pin phr psq; do cp store/a.$e cut.$e; done; truncate -s -3 cut.{extension}");
        let message = folder.error(&format!("{cut}; seqwave blastp -query q.fa -db cut"));
        assert!(message.contains(&format!("cut.{extension}: the BLAST database is damaged")), "{message}");
    }
}

#[test]
fn every_back_end_and_every_way_to_save_a_file_give_the_same_bytes() {
    let folder = Folder::with_example();
    let expected = folder.everywhere("seqwave blastp -query q.fa -db db.fa -outfmt 6 {engine}");
    assert!(expected.lines().count() > 20);
    for line in [
        "(printf '\\xef\\xbb\\xbf'; sed -e '/^>/!y/ACDE/acde/' -e 's/$/\\r/' q.fa) | seqwave blastp -db db.fa -outfmt 6",
        "gzip -c q.fa | seqwave blastp -query - -subject <(gzip -c db.fa) -outfmt 6",
        "seqwave index db.fa -o db.swx && seqwave blastp -query q.fa -db db.swx -outfmt 6 -out out && cat out",
        "ln -s \"$(command -v seqwave)\" blastp && ./blastp -query q.fa -db db.fa -outfmt 6 -num_threads 2",
        "seqwave search q.fa db.fa --composition 2 --max-alignments 1000",
    ] {
        assert_eq!(folder.stdout(line), expected, "{line}");
    }
    folder.survives_faults("seqwave blastp -query q.fa -db db.fa -outfmt 6 {engine}", "score-bound");
}

#[test]
fn shards_merge_into_the_bytes_of_one_run() {
    let folder = Folder::with_example();
    let blastp = [0, 5, 7].map(|format| format!("blastp -query q.fa -db db.fa -outfmt {format}"));
    for command in
        blastp.iter().map(String::as_str).chain(["search q.fa db.fa", "search q.fa db.fa --reciprocal"])
    {
        let parts = format!("for i in 1 2 3 4 5 6; do seqwave {command} --shard $i/6 > $i.part; done");
        let whole = folder.stdout(&format!("seqwave {command}"));
        assert_eq!(folder.stdout(&format!("{parts}; seqwave merge *.part")), whole, "{command}");
        let other = format!("seqwave {command} --evalue 1 --shard 2/6 > 2.part; seqwave merge *.part");
        assert!(folder.error(&other).contains("same job"));
    }
}

#[test]
fn odd_queries_and_names_do_no_harm() {
    let folder = Folder::new();
    folder.write(
        "db.fa",
        [b">a,\"b\"<&\xff\x01 \xc3\xa9\n", GLOBIN.as_bytes(), b"\n>empty\n>x\nXXXXXX\n"].concat(),
    );
    folder.write("q.fa", format!(">empty\n>short\nMV\n>x\nXXXXXXXXXXXX\n>real\n{GLOBIN}\n"));
    let run = |format: &str| {
        folder.stdout(&format!("seqwave blastp -query q.fa -db db.fa -evalue 1e-3 -outfmt {format}"))
    };
    assert_eq!(run("'10 qseqid sseqid length'"), "real,\"a,\"\"b\"\"<&\u{fffd}\u{1}\",100\n");
    assert!(run("5").contains("<Hit_def>a,&quot;b&quot;&lt;&amp;\u{fffd}  \u{e9}</Hit_def>"));
    assert_eq!(run("0").matches("No hits found").count(), 3);
    let (stdout, stderr) = folder.succeeds("seqwave blastp -db db.fa -outfmt 6 < /dev/null");
    assert_eq!((stdout.as_str(), stderr.lines().count()), ("", 1));
}

#[test]
fn biopython_reads_the_formats() {
    let folder = Folder::with_example();
    if !has("python3") || !folder.run("python3 -c 'import Bio'").status.success() {
        assert!(std::env::var_os("SEQWAVE_TEST_ALL").is_none(), "Biopython is missing");
        return eprintln!("skipped: Biopython is missing");
    }
    let rows = folder.stdout("seqwave blastp -query q.fa -db db.fa -outfmt 6").lines().count();
    for (format, reader) in [(5, "'blast-xml'"), (6, "'blast-tab'"), (7, "'blast-tab', comments=True")] {
        let count = format!(
            "from Bio import SearchIO; print(sum(len(q.hsps) for q in SearchIO.parse('out', {reader})))"
        );
        let line = format!(
            "seqwave blastp -query q.fa -db db.fa -outfmt {format} -out out && python3 -c \"{count}\""
        );
        assert_eq!(folder.succeeds(&line).0, format!("{rows}\n"));
    }
}

#[test]
fn mistakes_are_refused_by_name() {
    let folder = Folder::with_example();
    assert!(folder.stdout("seqwave blastp -version").starts_with("blastp: 2.12.0+\n"));
    assert!(folder.stdout("seqwave blastp -version").contains("seqwave"));
    folder.write("dna.fa", format!(">dna\n{}\n", "GATTACACGT".repeat(9))).write("page.fa", "<html>");
    for (flags, message) in [
        ("-query q.fa -db db.fa -culling_limit 1", "culling_limit"),
        ("-query q.fa -db db.fa -outfmt 11", "0, 5, 6, 7 and 10"),
        ("-query q.fa -db db.fa -outfmt '6 sscinames'", "no column sscinames"),
        ("-query q.fa -db db.fa -gapopen 3", "no E-values are known"),
        ("-query q.fa -db db.fa -matrix BLOSUM1", "BLOSUM1 is none of"),
        ("-query q.fa -db db.fa -seg maybe", "yes, no"),
        ("-query q.fa -db missing", "missing"),
        ("-query q.fa -db db.fa -out q.fa", "replace an input"),
        ("-query dna.fa -db db.fa", "seqwave search"),
        ("-query q.fa -subject dna.fa", "seqwave search"),
        ("-query page.fa -db db.fa", "HTML"),
    ] {
        assert!(folder.error(&format!("seqwave blastp {flags}")).contains(message), "{flags}");
    }
}

/// Prokka asks for one hit with a high cover. A better but shorter hit hides it only if blastp has that one too.
#[test]
fn a_hit_that_fails_the_cover_takes_a_place_only_if_it_has_seeds() {
    let folder = Folder::new();
    let query = "AEETKSSRLRARKVVQTQIQSAATITVVQKQKLLAKTKKQQTQQKIVQTRTTIKVIQLISIQQTIITRQIILTKRSISSQQQQRRVSLIQTRETALEARA";
    let copy = |is_kept: fn(usize) -> bool| -> String {
        query.chars().enumerate().map(|(i, residue)| if is_kept(i) { residue } else { 'P' }).collect()
    };
    let whole = copy(|i| !(12..88).contains(&i) || i % 4 == 0);
    folder.write("q.fa", format!(">q\n{query}\n"));
    let flags = "-query q.fa -db db.fa -comp_based_stats 0 -max_target_seqs 1 -outfmt '6 sseqid'";
    for (part, expected) in [(query.to_owned(), ""), (copy(|i| i % 3 < 2), "whole\n")] {
        folder.write("db.fa", format!(">part\n{}\n>whole\n{whole}\n", &part[..74]));
        if has("blastp") {
            folder.stdout("makeblastdb -in db.fa -dbtype prot");
            assert_eq!(folder.stdout(&format!("blastp {flags} -qcov_hsp_perc 80 2>/dev/null")), expected);
        }
        assert_eq!(folder.stdout(&format!("seqwave blastp {flags}")), "part\n");
        assert_eq!(folder.stdout(&format!("seqwave blastp {flags} -qcov_hsp_perc 80")), expected);
    }
}
