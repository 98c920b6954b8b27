//! `seqwave align` against parasail, EMBOSS and samtools, on every back end.

mod common;

use common::{Folder, has};

const MODES: [&str; 3] = ["local", "global", "semi-global"];
const AMINO_ACIDS: &[u8] = b"ACDEFGHIKLMNPQRSTVWY";

/// `a.fa` and `b.fa`, in which records of the same number are related.
fn relatives(letters: &[u8], lengths: &[usize]) -> Folder {
    let mut random = fastrand::Rng::with_seed(lengths[0] as u64);
    let (mut a, mut b) = (String::new(), String::new());
    for (number, &length) in lengths.iter().enumerate() {
        let mut fresh =
            |count| (0..count).map(|_| char::from(*random.choice(letters).unwrap())).collect::<String>();
        let (ancestor, other) = (fresh(length), fresh(2 * length));
        a += &format!(">a{number}\n{ancestor}\n");
        b += &format!(">b{number}\n{}", &other[..length / 10]);
        let mut at = 0;
        while at < length {
            match random.u8(..100) {
                0 => at += random.usize(..length / 20 + 3).min(30),
                1 => b += &other[length + at..][..random.usize(..20).min(length - at)],
                kind => {
                    b += &(if kind < 15 { &other } else { &ancestor })[at..=at];
                    at += 1;
                }
            }
        }
        b += "\n";
    }
    let folder = Folder::new();
    folder.write("a.fa", a).write("b.fa", b);
    folder
}

fn proteins() -> Folder {
    relatives(AMINO_ACIDS, &[300, 3, 45, 129, 260])
}

fn reads() -> Folder {
    relatives(b"ACGT", &[150, 20, 64, 333])
}

/// Enough for the wavefront, and for two levels of tiles.
fn long_pair() -> Folder {
    relatives(b"ACGT", &[4600])
}

/// The scores of all pairs, query by query.
fn parasail(folder: &Folder, mode: &str, flags: &str) -> String {
    let function = ["sw", "nw", "sg"][MODES.iter().position(|&known| known == mode).unwrap()];
    folder.stdout(&format!(
        "parasail_aligner -x -t 1 -a {function}_scan_32 {flags} -q a.fa -f b.fa -g out.csv <&- >/dev/null \
         && sort -t, -k1,1n -k2,2n out.csv | cut -d, -f5"
    ))
}

#[test]
fn scores_are_parasails_in_every_mode() {
    if !has("parasail_aligner") {
        return;
    }
    let cases = [
        (proteins(), "", "-o 12 -e 1"),
        (proteins(), "--matrix PAM250 --gap-open 1 --gap-extend 3", "-m pam250 -o 4 -e 3"),
        (reads(), "", "-d -M 2 -X 3 -o 7 -e 2"),
        (relatives(b"ACGT", &[9000]), "--match 9 --mismatch 4 --gap-open 0", "-d -M 9 -X 4 -o 2 -e 2"),
    ];
    for (folder, ours, theirs) in cases {
        for mode in MODES {
            let expected = parasail(&folder, mode, theirs);
            let line = format!("seqwave align a.fa b.fa --mode {mode} {ours} --columns");
            assert_eq!(folder.stdout(&format!("{line} score")), expected, "{line}");
            assert_eq!(folder.stdout(&format!("{line} score,cigar | cut -f1")), expected, "{line}");
        }
    }
}

#[test]
fn scores_are_those_of_water_and_needle() {
    if !has("water") {
        return;
    }
    let folder = proteins();
    let programs = ["water", "needle -endweight -endopen 12 -endextend 1", "needle"];
    for (mode, program) in MODES.into_iter().zip(programs) {
        let theirs = folder.stdout(&format!(
            "for i in 0 2 3 4; do {program} a.fa:a$i b.fa:b$i -gapopen 12 -gapextend 1 -auto -stdout; done \
             | sed -n 's/^# Score: \\(.*\\)\\.0$/\\1/p'"
        ));
        let ours = format!("seqwave align a.fa b.fa --paired --mode {mode} --columns score | sed 2d");
        assert_eq!(folder.stdout(&ours), theirs, "{mode}");
    }
}

#[test]
fn printed_alignments_score_to_their_scores_on_every_back_end() {
    for (folder, mode) in MODES.into_iter().flat_map(|mode| [(reads(), mode), (long_pair(), mode)]) {
        let line = format!("seqwave align a.fa b.fa --mode {mode} {{engine}} --columns score,qseq,sseq");
        for row in folder.everywhere(&line).lines() {
            let [score, query, target] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
            let column = |(a, b): (u8, u8)| {
                if a == b'-' || b == b'-' {
                    -2
                } else if a == b {
                    2
                } else {
                    -3
                }
            };
            let openings = |row: &str| row.split(|c| c != '-').filter(|gap| !gap.is_empty()).count() as i32;
            let sum: i32 = query.bytes().zip(target.bytes()).map(column).sum();
            assert_eq!((sum - 5 * (openings(query) + openings(target))).to_string(), score);
        }
    }
}

#[test]
fn scores_and_views_are_the_same_on_every_back_end() {
    long_pair().everywhere("seqwave align a.fa b.fa {engine} --columns score,bitscore,evalue");
    proteins().everywhere("seqwave align a.fa b.fa {engine} --columns score --mode semi-global");
    assert_eq!(proteins().everywhere("seqwave align a.fa b.fa {engine}").matches("Query= ").count(), 25);
}

#[test]
fn faults_never_reach_the_output() {
    proteins().survives_faults("seqwave align a.fa b.fa {engine}", "short-pairs");
    long_pair().survives_faults("seqwave align a.fa b.fa {engine} --format paf", "long-pair");
    long_pair().survives_faults("seqwave align a.fa b.fa {engine} --columns score", "long-pair");
}

#[test]
fn a_small_gpu_gives_the_same_bytes() {
    for folder in [reads(), long_pair()].iter().filter(|_| common::has_gpu()) {
        let run = |flags| folder.stdout(&format!("seqwave align a.fa b.fa --format paf {flags}"));
        assert_eq!(run("--device gpu --gpu-memory 400K"), run("--device cpu"));
    }
}

#[test]
fn formats_show_one_alignment() {
    let folder = Folder::new();
    folder.write("a.fa", ">read\nTTGACGTACGGATCCATGCAAAGTCTGC\n");
    folder.write("b.fa", ">ref one\nCCCCGACGTACGGATCCTATGCAAAGTCAA\n>empty\n");
    let run = |flags: &str| folder.stdout(&format!("seqwave align a.fa b.fa {flags}"));
    assert_eq!(
        run("--format paf"),
        "read\t28\t2\t25\t+\tref\t30\t4\t28\t23\t24\t255\tNM:i:1\tAS:i:39\tcg:Z:13M1D10M\n"
    );
    assert_eq!(
        run("--format sam | grep -v ^@"),
        "read\t0\tref\t5\t255\t2S13M1D10M3S\t*\t0\t0\tTTGACGTACGGATCCATGCAAAGTCTGC\t*\tNM:i:1\tAS:i:39\n"
    );
    assert_eq!(run("--columns sseqid,qstart,qend,cigar"), "ref\t3\t25\t13M1D10M\nempty\t1\t0\t\n");
    assert_eq!(run("--mode global --format table | cut -f2,11- | tail -1"), "empty\tNA\tNA\t-61\n");
    let view = run("");
    assert!(
        view.contains("Query  3   GACGTACGGATCC-ATGCAAAGTC  25\n") && view.contains("No hits found"),
        "{view}"
    );
}

#[test]
fn samtools_reads_the_sam_and_agrees_with_its_edit_distances() {
    if !has("samtools") {
        return;
    }
    let folder = reads();
    folder.write("a.fa", folder.read("a.fa") + ">empty\n>unknown\nNNNN\n");
    for mode in MODES {
        folder.stdout(&format!("seqwave align a.fa b.fa --mode {mode} --format sam -o out.sam"));
        // calmd tells on standard error of each edit distance that it would change.
        folder.stdout("samtools sort out.sam | samtools calmd - b.fa > /dev/null");
        let primaries = folder.stdout("samtools view -F 256 out.sam | cut -f1,3");
        assert_eq!(primaries.lines().count(), 6);
        assert!(primaries.starts_with("a0\tb0\na1\tb1\na2\tb2\na3\tb3\nempty\t*\n"), "{mode}: {primaries}");
    }
}

#[test]
fn a_query_has_one_primary_record_across_batches() {
    let folder = Folder::new();
    let targets: String =
        (0..40_000).map(|i| format!(">t{i}\n{}\n", ["ACG", "ACGTT"][usize::from(i == 39_999)])).collect();
    folder.write("a.fa", ">x\nACGTT\n>y\nCGTT\n").write("b.fa", targets);
    let line = "seqwave align a.fa b.fa --format sam | awk '!/^@/ && $2 == 0 { print $1, $3 }'";
    assert_eq!(folder.stdout(line), "x t39999\ny t39999\n");
}

#[test]
fn files_as_users_save_them_give_the_same_result() {
    let folder = proteins();
    let expected = folder.stdout("seqwave align a.fa b.fa --mode global");
    for variant in ["sed 's/$/\\r/' a.fa | gzip", "sed '/>/!s/.*/\\L&*/' a.fa"] {
        assert_eq!(folder.stdout(&format!("{variant} | seqwave align - b.fa --mode global")), expected);
    }
}

#[test]
fn scores_pass_16_bits_and_lengths_may_be_far_apart() {
    let folder = relatives(AMINO_ACIDS, &[3000]);
    folder.write("w.fa", format!(">w\n{}\n", "W".repeat(3500)));
    assert_eq!(folder.stdout("seqwave align w.fa w.fa --columns score,cigar"), "38500\t3500M\n");
    folder.write("long.fa", format!(">long\n{}WWW{}\n", "P".repeat(110_000), "P".repeat(50)));
    folder.write("short.fa", ">short\nWWW\n");
    let run =
        |files: &str| folder.stdout(&format!("seqwave align {files} --mode global --columns score,cigar"));
    assert_eq!(run("long.fa short.fa"), "-110039\t110000I3M50I\n");
    assert_eq!(run("short.fa long.fa"), "-110039\t110000D3M50D\n");
}

#[test]
fn a_few_bases_are_dna_unless_the_flags_are_for_proteins() {
    let folder = Folder::new();
    folder.write("a.fa", ">a\nGATTACA\n");
    assert_eq!(folder.stdout("seqwave align a.fa a.fa --columns score"), "14\n");
    assert_eq!(folder.stdout("seqwave align a.fa a.fa --columns score --matrix BLOSUM62"), "37\n");
}

#[test]
fn mistakes_are_named() {
    let folder = proteins();
    folder
        .write("dna.fa", reads().read("a.fa"))
        .write("empty.fa", "")
        .write("same.fa", ">x\nMKVLE\n>x\nMKWLE\n");
    folder.write("huge.fa", format!(">huge\n{}\n", "MKVLE".repeat(500_000)));
    for (arguments, message) in [
        ("a.fa dna.fa", "dna.fa holds nucleotides and a.fa proteins"),
        ("a.fa same.fa --paired", "same.fa: 2 records cannot be paired with the 5 of a.fa"),
        ("a.fa same.fa --format sam", "same.fa: record 2: in SAM different targets need different names"),
        ("a.fa b.fa --format paf --columns score", "--columns is for --format table"),
        ("a.fa empty.fa", "empty.fa"),
        ("huge.fa huge.fa --mode global --gap-extend 1000", "2^31"),
    ] {
        let error = folder.error(&format!("seqwave align {arguments} -o out.txt"));
        assert!(error.contains(message) && !folder.path("out.txt").exists(), "{error}");
    }
    assert!(folder.error("seqwave align a.fa b.fa -o b.fa").contains("would replace an input"));
    let (stdout, stderr) = folder.succeeds("seqwave align empty.fa b.fa");
    assert_eq!((stdout.as_str(), stderr.lines().count()), ("", 1));
}
