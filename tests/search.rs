//! `seqwave search`, against its peers and on every back end.

mod common;

use std::collections::{BTreeMap, BTreeSet};

use common::{Folder, has};

const SCORES: &str = "--evalue inf --columns qseqid,sseqid,score";

fn rows(table: &str) -> Vec<Vec<&str>> {
    table.lines().map(|line| line.split('\t').collect()).collect()
}

fn random_text(random: &mut fastrand::Rng, letters: &str, length: usize) -> String {
    (0..length).map(|_| char::from(letters.as_bytes()[random.usize(..letters.len())])).collect()
}

fn reverse_complement(dna: &str) -> String {
    dna.chars().rev().map(|base| char::from(b"TGCA"["ACGT".find(base).unwrap()])).collect()
}

#[test]
fn scores_equal_those_of_ssearch36() {
    let folder = Folder::with_example();
    // ssearch36 has an older table for the letters B and Z.
    folder.stdout("sed -i '/>/!y/BZ/DE/' db.fa");
    for (ours, theirs) in [
        ("", "-s BP62 -f -11 -g -1"),
        ("--matrix blosum62 --gap-open 3 --gap-extend 2", "-s BP62 -f -3 -g -2"),
    ] {
        let table = folder.everywhere(&format!(
            "seqwave search q.fa db.fa {SCORES} {ours} {{engine}} 2> >(grep -v statistics >&2)"
        ));
        if !has("ssearch36") {
            continue;
        }
        let report =
            folder.stdout(&format!("ssearch36 -q -p {theirs} -z -1 -b =999 -d 999 -m 10 q.fa db.fa"));
        let (mut query, mut target, mut expected) = ("", "", BTreeMap::new());
        for line in report.lines() {
            let word =
                |prefix: &str| line.strip_prefix(prefix).and_then(|rest| rest.split([' ', ',']).next());
            if let Some(name) = word(">>>") {
                query = name;
            } else if let Some(name) = word(">>") {
                target = name;
            } else if let Some(score) = word("; sw_score: ") {
                expected.entry((query, target)).or_insert(score);
            }
        }
        let found: BTreeMap<_, _> = rows(&table).iter().map(|row| ((row[0], row[1]), row[2])).collect();
        assert_eq!(found.len(), 4 * 56);
        assert_eq!(found, expected);
    }
}

#[test]
fn statistics_and_order_equal_those_of_blastp() {
    let folder = Folder::with_example();
    if !has("blastp") {
        return;
    }
    folder.stdout("makeblastdb -in db.fa -dbtype prot");
    for matrix in ["BLOSUM45", "BLOSUM50", "BLOSUM62", "BLOSUM80", "BLOSUM90", "PAM30", "PAM70", "PAM250"] {
        let columns = "qseqid sseqid score bitscore evalue qlen slen";
        let ours = folder.stdout(&format!(
            "seqwave search q.fa db.fa --evalue 1e-20 --matrix {matrix} --columns '{columns}'"
        ));
        let flags = format!("-evalue 1e-20 -comp_based_stats 0 -matrix {matrix} -outfmt '6 {columns}'");
        let theirs = folder.stdout(&format!("blastp -query q.fa -db db.fa {flags}"));
        assert!(theirs.lines().count() > 10);
        // blastp misses a few: it gives up in the long gaps of insulins.
        let mut ours = ours.lines();
        theirs.lines().for_each(|row| assert!(ours.any(|line| line == row), "{matrix}: {row}"));
    }
    let columns = "std nident positive ppos gaps qseq sseq btop qcovs qcovhsp frames sstrand stitle";
    let ours = folder
        .everywhere(&format!("seqwave search q.fa db.fa --max-hits 2 --columns '{columns}' {{engine}}"));
    let flags =
        format!("-comp_based_stats 0 -max_target_seqs 2 -max_hsps 1 -outfmt '6 {columns}' 2>/dev/null");
    assert_eq!(ours, folder.stdout(&format!("blastp -query q.fa -db db.fa {flags}")));
}

#[test]
fn limits_and_filters_only_cut_the_full_list() {
    let folder = Folder::with_example();
    let search = "seqwave search q.fa db.fa --columns qseqid,sseqid,evalue,score";
    let all = folder.stdout(&format!("{search} --evalue inf --filter none"));
    let all = rows(&all);
    for (flags, most, evalue) in [
        ("--evalue inf --max-hits 1", 1, f64::INFINITY),
        ("--max-hits 12", 12, 10.0),
        ("--evalue 0.05", 500, 0.05),
    ] {
        let by_query = all.chunk_by(|a, b| a[0] == b[0]);
        let expected = by_query
            .flat_map(|hits| hits.iter().take(most).filter(|row| row[2].parse::<f64>().unwrap() <= evalue));
        let found = folder.everywhere(&format!("{search} {flags} {{engine}}"));
        assert_eq!(rows(&found), expected.cloned().collect::<Vec<_>>(), "{flags}");
    }
}

/// Here the first guess at the E-value of the last hit is far too low.
#[test]
fn a_query_with_few_chance_hits_still_gets_its_best() {
    let folder = Folder::new();
    let mut random = fastrand::Rng::with_seed(1);
    let targets: String =
        (0..3000).map(|i| format!(">t{i}\n{}\n", random_text(&mut random, "DEKPY", 30))).collect();
    folder.write("q.fa", ">q\nFFFFFFFFFFFFFFFFFFFFFFFFF\n").write("db.fa", targets);
    let all = folder.stdout(&format!("seqwave search q.fa db.fa {SCORES} --max-hits 3000"));
    let best = folder.everywhere(&format!("seqwave search q.fa db.fa {SCORES} --max-hits 4 {{engine}}"));
    assert_eq!(best.lines().collect::<Vec<_>>(), all.lines().take(4).collect::<Vec<_>>());
}

#[test]
fn a_scoring_without_statistics_ranks_by_score() {
    let folder = Folder::with_example();
    let (table, message) =
        folder.succeeds("seqwave search q.fa db.fa --gap-open 0 --max-hits 5 --columns qseqid,score,evalue");
    assert!(message.contains("no statistics") && message.lines().count() == 1);
    assert_eq!(table.lines().count(), 20);
    for hits in rows(&table).chunk_by(|a, b| a[0] == b[0]) {
        assert!(hits.is_sorted_by_key(|row| -row[1].parse::<i32>().unwrap()) && hits[0][2] == "NA");
    }
}

#[test]
fn a_matrix_file_gives_the_same_as_its_name() {
    let folder = Folder::with_example();
    if has("blastp") {
        folder.stdout("sed 's/$/\\r/' /usr/share/ncbi/data/PAM70 > crlf.mat");
        let search = |matrix| folder.stdout(&format!("seqwave search q.fa db.fa --matrix {matrix}"));
        assert_eq!(search("crlf.mat"), search("pam70"));
    }
    folder.write("bad.mat", "# note\n  A C\nA 1 -1\nC 1\n");
    assert!(
        folder.error("seqwave search q.fa db.fa --matrix bad.mat -o bad.mat").contains("replace an input")
    );
    assert!(folder.error("seqwave search q.fa db.fa --matrix bad.mat").contains("bad.mat: line 4"));
}

#[test]
fn long_sequences_get_their_exact_scores() {
    let folder = Folder::with_example();
    let mut random = fastrand::Rng::with_seed(2);
    let long = random_text(&mut random, "WCHAEL", 13_000);
    let score: usize = long.chars().map(|residue| [11, 9, 8, 4, 5, 4]["WCHAEL".find(residue).unwrap()]).sum();
    folder.write("long.fa", format!(">long\n{long}\n"));
    let found = folder.stdout("seqwave search long.fa long.fa --columns score,length,qstart,send");
    assert_eq!(found, format!("{score}\t13000\t1\t13000\n"));

    let filler = random_text(&mut random, "DGKPST", 60_000);
    folder.write("q.fa", format!(">q\n{}\n", &long[..30]));
    folder.write("huge.fa", format!("{}>huge\n{filler}{}{filler}\n", folder.read("db.fa"), &long[..30]));
    let found =
        folder.everywhere("seqwave search q.fa huge.fa --max-hits 1 --columns sseqid,sstart,send {engine}");
    assert_eq!(found, "huge\t60001\t60030\n");
}

#[test]
fn faults_never_reach_the_output() {
    let folder = Folder::with_example();
    folder.survives_faults("seqwave search q.fa db.fa {engine}", "score-bound");
    folder.survives_faults("seqwave search q.fa db.fa --filter none {engine}", "exact-scan");
    folder.survives_faults("seqwave search q.fa db.fa {engine}", "smith-waterman");
    folder.survives_faults(&format!("seqwave search q.fa db.fa {SCORES} {{engine}}"), "smith-waterman");
    if common::has_gpu() {
        let message = folder
            .error("seqwave search q.fa db.fa --device gpu --verify all --inject-fault wrong-value -o out");
        assert!(message.contains("cross-check failed") && !folder.path("out").exists());
        let capped = folder.stdout("seqwave search q.fa db.fa --device gpu --gpu-memory 100K");
        assert_eq!(capped, folder.stdout("seqwave search q.fa db.fa"));
    }
}

#[test]
fn reciprocal_hits_are_best_in_both_directions() {
    let folder = Folder::with_example();
    folder.stdout("awk '/>/ { n++ } { print > (n % 2 ? \"a.fa\" : \"b.fa\") }' db.fa");
    let best = |files| folder.stdout(&format!("seqwave search {files} --max-hits 1 --columns qseqid,sseqid"));
    let (forward, back) = (best("a.fa b.fa"), best("b.fa a.fa"));
    let (mut expected, back) = (rows(&forward), rows(&back));
    expected.retain(|pair| back.contains(&vec![pair[1], pair[0]]));
    assert!(!expected.is_empty() && expected.len() < forward.lines().count());
    assert_eq!(
        rows(&folder.stdout("seqwave search a.fa b.fa --reciprocal --columns qseqid,sseqid")),
        expected
    );
}

/// A chromosome with three copies of a gene, one of them reversed, among a few short records.
fn with_genome() -> Folder {
    let mut random = fastrand::Rng::with_seed(3);
    let codons = [
        "GCT", "TGT", "GAT", "GAA", "TTT", "GGT", "CAT", "ATT", "AAA", "CTG", "ATG", "AAT", "CCG", "CAG",
        "CGT", "TGG",
    ];
    let picks: Vec<_> = (0..40).map(|_| random.usize(..16)).collect();
    let protein: String = picks.iter().map(|&i| char::from(b"ACDEFGHIKLMNPQRW"[i])).collect();
    let gene: String = picks.iter().map(|&i| codons[i]).collect();
    let mut filler = |length| random_text(&mut random, "ACGT", length);
    let changed = format!("{}{}", &gene[..60], &gene[66..]);
    let chromosome = [
        filler(3530),
        gene.clone(),
        filler(301),
        reverse_complement(&gene),
        filler(4300),
        changed,
        filler(50),
    ]
    .concat();
    // A smaller database would not be scanned.
    let others: String = (0..14).map(|i| format!(">other{i}\n{}\n", filler(4000))).collect();
    let folder = Folder::new();
    folder.write("genome.fa", format!(">chromosome\n{chromosome}\n{others}"));
    folder.write("gene.fa", format!(">gene\n{gene}\n")).write("protein.fa", format!(">protein\n{protein}\n"));
    folder
}

#[test]
fn nucleotide_and_translated_searches_report_each_locus_as_blast_does() {
    let folder = with_genome();
    let columns = "qseqid sseqid qstart qend sstart send score frames pident gaps";
    let searches = [
        ("gene.fa", "genome.fa", "blastn -task blastn -dust no"),
        ("genome.fa", "gene.fa", "blastn -task blastn -dust no"),
        ("protein.fa", "genome.fa", "tblastn -seg no -comp_based_stats 0"),
        ("genome.fa", "protein.fa", "blastx -seg no -comp_based_stats 0"),
    ];
    for (query, db, peer) in searches {
        let ours = folder.everywhere(&format!(
            "seqwave search {query} {db} --evalue 1e-5 --columns '{columns}' {{engine}}"
        ));
        assert_eq!(ours.lines().count(), 3, "{query} {db}\n{ours}");
        if has("blastn") {
            let theirs = folder
                .stdout(&format!("{peer} -query {query} -subject {db} -evalue 1e-5 -outfmt '6 {columns}'"));
            assert_eq!(ours.lines().collect::<BTreeSet<_>>(), theirs.lines().collect(), "{peer}");
        }
    }
}

#[test]
fn copies_in_either_sequence_are_reported() {
    let folder = with_genome();
    let gene = folder.read("gene.fa").lines().nth(1).unwrap().to_owned();
    folder.write("twice.fa", format!(">twice\n{gene}{}{gene}\n", "N".repeat(50)));
    let found = folder
        .everywhere("seqwave search twice.fa genome.fa --evalue 1e-20 --columns qstart,qend {engine} | sort");
    assert_eq!(found, ["1\t120\n".repeat(3), "171\t290\n".repeat(3)].concat());

    folder.write("tandem.fa", format!(">tandem\n{}\n", gene.repeat(300)));
    let starts: String = (0..300).map(|copy| format!("{}\n", 120 * copy + 1)).collect();
    assert_eq!(folder.stdout("seqwave search gene.fa tandem.fa --evalue 1e-20 --columns sstart"), starts);
}

#[test]
fn nucleotide_statistics_equal_those_of_blastn() {
    let folder = with_genome();
    if !has("blastn") {
        return;
    }
    folder.stdout(
        "makeblastdb -in genome.fa -dbtype nucl; sed '2s/G/N/; 2s/A/R/; 2s/T/u/g' gene.fa > vague.fa",
    );
    for [reward, penalty, open, extend] in
        [[2, -3, 5, 2], [1, -3, 5, 2], [1, -2, 2, 1], [4, -5, 6, 5], [4, -6, 10, 4]]
    {
        // Where gaps are too dear to matter, blastn lets vague letters change its parameters.
        let query = if penalty == -3 && reward == 1 { "gene.fa" } else { "vague.fa" };
        let flags = format!("--match {reward} --mismatch {penalty} --gap-open {open} --gap-extend {extend}");
        let ours = folder.stdout(&format!(
            "seqwave search {query} genome.fa --evalue 1e-5 {flags} --columns score,bitscore,evalue"
        ));
        let flags = format!(
            "-task blastn -dust no -reward {reward} -penalty {penalty} -gapopen {open} -gapextend {extend}"
        );
        let theirs = folder.stdout(&format!(
            "blastn -query {query} -db genome.fa -evalue 1e-5 {flags} -outfmt '6 score bitscore evalue'"
        ));
        assert_eq!(ours, theirs, "{flags}");
    }
}

#[test]
fn the_pairwise_view_has_the_lines_of_blast() {
    let folder = with_genome();
    let lines = "grep -E -A1 '^(Query |Sbjct | Identities)' | grep -v -e '^--' | sort";
    for (query, peer) in
        [("gene.fa", "blastn -task blastn -dust no"), ("protein.fa", "tblastn -seg no -comp_based_stats 0")]
    {
        let ours = folder
            .stdout(&format!("seqwave search {query} genome.fa --evalue 1e-20 --format pairwise | {lines}"));
        assert!(ours.contains("Sbjct  3531"));
        if has("blastn") {
            let theirs =
                folder.stdout(&format!("{peer} -query {query} -subject genome.fa -evalue 1e-20 | {lines}"));
            let ungapped = |text: &str| {
                text.lines()
                    .filter(|l| {
                        l.contains("Identities")
                            || l.contains("Strand")
                            || l.contains("Frame")
                            || l.contains("Sbjct  3")
                            || l.contains("Sbjct  40")
                    })
                    .map(str::to_owned)
                    .collect::<Vec<_>>()
            };
            assert_eq!(ungapped(&ours), ungapped(&theirs));
        }
    }
}

#[test]
fn devices_tests_every_kernel() {
    let folder = Folder::new();
    assert!(folder.stdout("seqwave devices").starts_with("cpu: "));
    assert!(folder.error("seqwave devices --device 99").contains("no adapter 99"));
    if common::has_gpu() {
        let report = folder.stdout("seqwave devices --test --device gpu");
        assert!(
            ["score-bound", "exact-scan", "smith-waterman"].iter().all(|kernel| report.contains(kernel)),
            "{report}"
        );
        folder.error("seqwave devices --test --inject-fault wrong-value");
        folder.error("seqwave devices --test --inject-fault bad-shader");
    }
}

#[test]
fn without_a_vulkan_driver_the_cpu_does_the_work() {
    let folder = Folder::with_example();
    let hidden = "VK_ICD_FILENAMES=/dev/null VK_DRIVER_FILES=/dev/null";
    if cfg!(target_os = "linux") {
        assert!(folder.stdout(&format!("{hidden} seqwave devices")).contains("Jobs will run on the CPU"));
        assert!(
            folder
                .error(&format!("{hidden} seqwave search q.fa db.fa --device gpu"))
                .contains("no GPU was found")
        );
    }
}
