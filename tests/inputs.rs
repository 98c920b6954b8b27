//! Files as users bring them, and outputs that go wrong, for every command that reads sequences.

mod common;

use common::{Folder, example, has};

/// Each command, with `{}` for the file under test, and a clean file that suits it.
const COMMANDS: [(&str, &str); 15] = [
    ("seqwave search {} proteins.fa", "queries.fa"),
    ("seqwave search queries.fa {}", "proteins.fa"),
    ("seqwave blastp -query {} -subject proteins.fa -outfmt 6", "queries.fa"),
    ("seqwave blastp -query queries.fa -subject {} -outfmt 6", "proteins.fa"),
    ("SEQWAVE_LOG=seqwave=warn seqwave prefilter {} proteins.fa --evalue 1e-5", "queries.fa"),
    ("SEQWAVE_LOG=seqwave=warn seqwave prefilter queries.fa {} --evalue 1e-5 | sed '/>/!d'", "proteins.fa"),
    ("seqwave align {} queries.fa --columns std,cigar", "queries.fa"),
    ("seqwave align queries.fa {} --columns std,cigar", "queries.fa"),
    ("seqwave hmmsearch -o /dev/null --tblout /dev/stdout domains.hmm {} | sed '/^#/d'", "proteins.fa"),
    ("seqwave hmmscan -o /dev/null --tblout /dev/stdout domains.hmm {} | sed '/^#/d'", "queries.fa"),
    ("seqwave mummer -maxmatch -l 12 {} queries.fa", "proteins.fa"),
    ("seqwave mummer -maxmatch -l 12 proteins.fa {}", "queries.fa"),
    // The axes bear the files' names.
    ("seqwave dotplot {} queries.fa --format svg -o - | sed '/ records /d' | cksum", "queries.fa"),
    ("seqwave dotplot queries.fa {} --format svg -o - | sed '/ records /d' | cksum", "queries.fa"),
    ("seqwave index {} -o /dev/stdout | cksum", "proteins.fa"),
];
const MEMORY_CAP: &str = "ulimit -d 1048576 -f 1048576; export SEQWAVE_THREADS=2";

/// Runs each command on what each filter makes of its clean file.
fn for_each_variant(filters: &[&str], check: impl Fn(&Folder, &str, &str)) {
    let folder = Folder::with_example();
    for (command, clean) in COMMANDS {
        let expected = folder.stdout(&command.replace("{}", clean));
        assert!(!expected.is_empty(), "{command}");
        for filter in filters {
            folder.stdout(&format!("set +o pipefail; F={clean}; ( {filter} ) < {clean} > 'an input'"));
            check(&folder, &format!("{} # {filter}", command.replace("{}", "'an input'")), &expected);
        }
    }
}

fn assert_same_result(filters: &[&str]) {
    for_each_variant(filters, |folder, line, expected| assert_eq!(folder.stdout(line), expected, "{line}"));
}

#[test]
fn layouts_give_the_result_of_the_clean_file() {
    assert_same_result(&[
        r"sed 's/$/\r/'",
        r"tr '\n' '\r'",
        r"printf '\xef\xbb\xbf'; cat",
        "iconv -t UTF-16",
        r"echo; sed 's/$/\n/'",
        "head -c -1",
        r"sed '/>/!s/./\L&/2g'",
        r"sed '/>/!s/.\{10\}/& /g; />/!s/^/ 61\t/'",
        r"sed '/>/!s/./&\n/g'",
        r#"awk '/>/ { print (NR > 1 ? "\n" : "") $0; next } { printf "%s", $0 }'"#,
        concat!(
            r#"awk 'function out() { q = s; gsub(/./, "@", q); if (t) print "@" t "\n" s "\n+\n" q } "#,
            r#"/>/ { out(); t = substr($0, 2); s = ""; next } { s = s $0 } END { out() }'"#,
        ),
        "seqwave index - -o /dev/stdout",
    ]);
}

#[test]
fn every_member_of_a_compressed_file_is_read() {
    for tool in ["gzip", "bgzip", "bzip2", "xz", "zstd"].into_iter().filter(|tool| has(tool)) {
        assert_same_result(&[&format!("head -c 300 $F | {tool}; tail -c +301 $F | {tool}")]);
    }
}

#[test]
fn pipes_give_the_result_of_files() {
    let folder = Folder::with_example();
    for (command, clean) in COMMANDS {
        let expected = folder.stdout(&command.replace("{}", clean));
        assert_eq!(
            folder.stdout(&format!("gzip < {clean} | {}", command.replace("{}", "-"))),
            expected,
            "{command}"
        );
        assert_eq!(folder.stdout(&command.replace("{}", &format!("<(cat {clean})"))), expected, "{command}");
    }
}

#[test]
fn damaged_files_are_refused_by_name_within_a_memory_cap() {
    let filters = [
        "gzip | head -c -20",
        r"gzip | sed '1s/^\(.\{90\}\)./\1\1/'; echo junk",
        "cat; head -c 100 /dev/zero",
        r"sed '3s/^/\x00/'",
        "echo '<!DOCTYPE html><title>404</title>'",
        "head -c 4000 /bin/sh",
        "cat domains.hmm",
        "seqwave index - -o /dev/stdout | head -c -9",
        "seqwave index - -o /dev/stdout | LC_ALL=C sed s/P69905/P69906/",
        r"printf 'SEQWAVE\0\1\0\0\0\xff\xff\xff\xff'; head -c 64 /dev/zero | tr '\0' '\177'",
        r"printf 'SEQWAVE\0\x09\0\0\0\0\0\0\0'",
    ];
    for_each_variant(&filters, |folder, line, _| {
        let message = folder.error(&format!("{MEMORY_CAP}; {line}"));
        assert!(message.contains("an input") && message.lines().count() == 1, "{line}: {message}");
    });
    let folder = Folder::with_example();
    for (command, _) in COMMANDS {
        for path in ["/usr", "missing.fa", "/dev/zero"] {
            let line = format!("{MEMORY_CAP}; {}", command.replace("{}", path));
            assert!(folder.error(&line).contains(path), "{line}");
        }
    }
}

#[test]
fn records_without_an_end_are_refused_within_a_memory_cap() {
    let folder = Folder::with_example();
    let endless = [
        (r"printf '>'; tr '\0' n < /dev/zero", "line 1: the header line is longer than 16 MiB"),
        ("cat queries.fa /dev/zero", "NUL"),
    ];
    for command in ["search queries.fa", "prefilter queries.fa", "mummer queries.fa"] {
        for (source, cause) in endless {
            let line = format!("{MEMORY_CAP}; seqwave {command} <({source})");
            assert!(folder.error(&line).contains(cause), "{line}");
        }
    }
    // A download that reserved its room and then broke off.
    let line = format!("{MEMORY_CAP}; seqwave search queries.fa db.fa");
    folder.stdout("truncate -s 1100M db.fa");
    assert!(folder.error(&line).contains("NUL"));
    let line =
        "ulimit -d 200000; seqwave search queries.fa <(echo '>a'; yes MKVLAAGIW) --device cpu --threads 1";
    assert!(folder.error(line).contains("line 1: a record does not fit in memory"));
}

#[test]
fn absurd_sizes_in_headers_are_refused_within_a_memory_cap() {
    let folder = Folder::with_example();
    let pressed = std::fs::read(example("domains.h3m")).unwrap();
    let claiming = |states: u32| [&pressed[..8], &states.to_le_bytes(), &pressed[12..]].concat();
    folder.write("most.h3m", claiming(100_000)).write("more.h3m", claiming(u32::MAX));
    folder.write("db.pin", [4, 1, 0, 0, u32::MAX, 0, 0, 0].map(u32::to_be_bytes).concat());
    folder.write("db.phr", "0").write("db.psq", "0");
    for (command, cause) in [
        ("hmmsearch most.h3m db.fa", "most.h3m: profile 1: the file is cut short"),
        ("hmmscan more.h3m q.fa", "more.h3m: profile 1: its length must be from 1 to 100000"),
        ("hmmsearch <(sed 's/^LENG .*/LENG 100001/' domains.hmm) db.fa", "LENG must be from 1 to 100000"),
        ("hmmscan <(head -n 9 domains.hmm; yes) q.fa", "within 96 MiB"),
        ("blastp -query q.fa -db db", "db.pin: the BLAST database is damaged"),
        ("search q.fa db.fa --matrix /dev/zero", "/dev/zero: line 1"),
        ("search q.fa db.fa --gap-open 1001", "1000"),
        ("mummer -l 10000001 db.fa q.fa", "10000000"),
        ("merge /dev/zero", "/dev/zero"),
    ] {
        let message = folder.error(&format!("{MEMORY_CAP}; seqwave {command}"));
        assert!(message.contains(cause), "{command}: {message}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_database_may_be_larger_than_the_memory_that_the_process_may_have() {
    let folder = Folder::with_example();
    folder.write("q.fa", ">q\nWCWHWCWH\n");
    // Long titles make 360 MB that take no time to search.
    let filler = "yes $'>filler '$(printf %090000d 0)$'\\nMKVLE' | head -n 8000";
    let search = format!("seqwave search q.fa <({filler}; cat q.fa) --max-hits 1 --columns sseqid,length");
    // A driver and each thread need memory of their own.
    let alone = "--device cpu --threads 1";
    assert_eq!(folder.stdout(&format!("ulimit -d 300000; TMPDIR=/dev/shm {search} {alone}")), "q\t8\n");
    let message = folder.error(&format!("ulimit -d 300000; TMPDIR=/missing {search} {alone}"));
    assert!(message.contains("a temporary file in /missing"), "{message}");
}

/// Beside ordinary records, in a file with CRLF line ends, in lower case and compressed.
#[test]
fn odd_records_give_the_same_bytes_on_every_back_end() {
    let folder = Folder::with_example();
    let name = format!("sp|a,b\"c'é{}", "n".repeat(10_000));
    let thioredoxin =
        folder.read("queries.fa").split('>').nth(3).unwrap().split_once('\n').unwrap().1.to_owned();
    let rare = thioredoxin.replacen("K", "UOJBZX*", 1);
    let odd = format!(">empty\n>one\nW\n>five\nMVLSP\n>masked\n{}\n", "X".repeat(80));
    folder.write("odd.fa", format!("{odd}>twin\n{thioredoxin}>twin\n{thioredoxin}>{name}\n{rare}"));
    folder.stdout(r"sed '/>/!s/.*/\L&/; s/$/\r/' odd.fa | gzip > saved");
    for command in [
        "search {} {} --evalue 1e-5",
        "search {} {} --evalue 1e-5 --filter words",
        "search {} {} --gap-open 0 --gap-extend 2 2> >(grep -v statistics >&2)",
        "blastp -query {} -subject {} -evalue 1e-5 -outfmt 6",
        "align {} {} --gap-open 1 --gap-extend 3",
        "hmmsearch -o /dev/null --tblout - domains.hmm {}",
        "hmmscan -o /dev/null --tblout - domains.hmm {}",
        "mummer -maxmatch {} {}",
    ] {
        let line = |file: &str| {
            let command = command.replace("{}", file);
            format!("SEQWAVE_LOG=seqwave=warn seqwave {command} {{engine}} | sed '/^#/d'")
        };
        let found = folder.everywhere(&line("saved"));
        assert_eq!(found, folder.stdout(&line("odd.fa").replace("{engine}", "")), "{command}");
        assert!(found.contains(&name) && found.matches("twin").count() >= 2, "{command}");
        let names_every_query = command.contains("--gap-open") || command.starts_with("mummer");
        assert!(
            names_every_query || ["empty", "one", "five", "masked"].iter().all(|odd| !found.contains(odd))
        );
    }
}

#[test]
fn odd_records_do_not_disturb_the_others() {
    let folder = Folder::with_example();
    let name = format!("sp|a,b\"c'é{}", "n".repeat(10_000));
    let queries = folder.read("queries.fa");
    let odd = format!(">empty\n>one\nW\n>masked\n{}\n{}", "X".repeat(80), queries.replace("P69905", &name));
    folder.write("odd.fa", odd);
    let expected = folder
        .stdout("seqwave search queries.fa proteins.fa --evalue 1e-3")
        .replace("P69905\t", "\0\t")
        .replace("\t\0", "\tP69905")
        .replace('\0', &name);
    assert_eq!(folder.everywhere("seqwave search odd.fa proteins.fa --evalue 1e-3 {engine}"), expected);

    let clean = folder.stdout("seqwave search queries.fa proteins.fa --columns std,qlen,slen");
    let marked = r"sed -z 's/\n>/*&/g; s/\n$/*/; s/\n\([A-Z]\)/\n-.\1/g'";
    assert_eq!(
        folder.everywhere(&format!(
            "seqwave search <({marked} queries.fa) <({marked} proteins.fa) --columns std,qlen,slen {{engine}}"
        )),
        clean
    );

    let twice = folder.stdout(
        "seqwave search queries.fa <(cat proteins.fa proteins.fa) --max-hits 2 --columns qseqid,score",
    );
    assert!(
        twice.lines().collect::<Vec<_>>().chunks(2).all(|pair| pair[0] == pair[1])
            && twice.lines().count() == 8
    );
}

#[test]
fn rare_letters_score_as_in_blastp() {
    let folder = Folder::new();
    folder.write("a.fa", ">a\nMKWVTFUSLLOLFSSAYJRGVFRRDBHKSEZAHRFKXLGEE*FKALVLIAFAQYLQQCPF\n");
    folder.write("b.fa", ">b\nMKWVTFCSLLKLFSSAYLRGVFRRDDHKSEEAHRFKDLGEE*FKAJVLIAFUQYLQQUPF\n");
    if has("blastp") {
        let theirs = folder.stdout(
            "blastp -query a.fa -subject b.fa -comp_based_stats 0 -outfmt '6 score length' 2>/dev/null",
        );
        assert_eq!(folder.stdout("seqwave search a.fa b.fa --columns score,length"), theirs);
    }
}

#[test]
fn empty_queries_are_no_error_and_an_empty_database_is() {
    let folder = Folder::with_example();
    folder.write("empty.fa", "");
    for (command, clean) in COMMANDS {
        let line = command.replace("{}", "empty.fa");
        let is_query =
            clean == "queries.fa" && !["dotplot", "align queries.fa"].iter().any(|c| line.contains(c));
        let message = if is_query { folder.succeeds(&line).1 } else { folder.error(&line) };
        assert!(message.lines().count() == 1 && message.contains("empty.fa"), "{line}: {message}");
    }
}

#[test]
fn a_short_peptide_is_a_protein_beside_proteins() {
    let folder = Folder::with_example();
    folder.write("short.fa", ">short\nGATTACA\n");
    let frames =
        folder.stdout("seqwave search short.fa proteins.fa --evalue inf --max-hits 1 --columns sstrand");
    assert_eq!(frames, "N/A\n");
}

#[test]
fn an_older_output_survives_a_failure() {
    let writers = [
        "seqwave search queries.fa {} -o",
        "seqwave blastp -query queries.fa -subject {} -out",
        "seqwave prefilter queries.fa {} -o",
        "seqwave align queries.fa {} -o",
        "seqwave hmmsearch domains.hmm {} -o",
        "seqwave hmmscan domains.hmm {} -o",
        "seqwave dotplot queries.fa {} --format svg -o",
        "seqwave mummer -maxmatch -l 5 queries.fa {} -o",
        "seqwave index {} -o",
    ];
    let folder = Folder::with_example();
    let proteins = folder.read("proteins.fa");
    folder.write("old", "older results").stdout("mkfifo slow");
    for writer in writers {
        let with = |input: &str, output: &str| format!("{} {output}", writer.replace("{}", input));
        folder.error(&with("proteins.fa", "./proteins.fa"));
        folder.error(&format!("{} < proteins.fa", with("-", "proteins.fa")));
        folder.error(&with("proteins.fa", "/dev/full"));
        // With this limit on a file's size, writing fails as on a full disk.
        folder.error(&format!("trap '' XFSZ; ulimit -f 1; {}", with("proteins.fa", "old")));
        assert_eq!(folder.stdout("ls -A | grep -c partial || true"), "0\n", "{writer}");
        // The pipe opens for writing only once the job is under way. Background jobs ignore Ctrl-C by default.
        for (signal, status) in [("INT", 130), ("TERM", 143), ("KILL", 137)] {
            let kill = format!("timeout 5 sh -c \"exec 3> slow; kill -{signal} $!; sleep 0.05\"");
            let output =
                folder.run(&format!("env --default-signal {} & {kill}; wait $!", with("slow", "old")));
            assert_eq!(output.status.code(), Some(status), "{writer}");
        }
        // Other file systems have no files without a name.
        if folder.run("stat -f -c %T . | grep -Eq 'ext|xfs|btrfs|tmpfs'").status.success() {
            assert_eq!(folder.stdout("ls -A | grep -c partial || true"), "0\n", "{writer}");
        }
        folder.stdout("rm -f .*.partial");
        assert_eq!(
            (&*folder.read("old"), &folder.read("proteins.fa")),
            ("older results", &proteins),
            "{writer}"
        );
    }
}

/// Each command's own tests inject faults into its usual kernels.
#[test]
fn faults_reach_no_output_of_the_other_commands() {
    let folder = Folder::with_example();
    folder.stdout("head -n 4 queries.fa > globin.fa");
    let genome = example("pylori-g27.fa").display().to_string();
    folder.stdout(&format!("head -n 30 '{genome}' > dna.fa"));
    for (command, shader) in [
        ("hmmscan domains.hmm proteins.fa", "ssv"),
        // MSV has the same shader and would meet the fault first, but only strong matches need it.
        ("hmmsearch --F1 1 --F2 0.01 domains.hmm globin.fa", "viterbi"),
        ("prefilter queries.fa proteins.fa --evalue 1e-5", "score-bound"),
        ("dotplot dna.fa dna.fa --format svg -o -", "tree_walk"),
    ] {
        folder.survives_faults(&format!("SEQWAVE_LOG=seqwave=warn seqwave {command} {{engine}}"), shader);
    }
}

#[test]
fn a_closed_pipe_is_a_quiet_exit() {
    let folder = Folder::with_example();
    folder.stdout("for i in 1 2 3 4 5 6; do cat proteins.fa; done > many.fa");
    for command in [
        "search --format pairwise --evalue inf proteins.fa proteins.fa",
        "blastp -query proteins.fa -subject proteins.fa",
        "prefilter proteins.fa many.fa",
        "align proteins.fa proteins.fa",
        "hmmscan domains.hmm many.fa",
        "mummer -maxmatch -l 2 proteins.fa proteins.fa",
        "index many.fa -o -",
    ] {
        assert_eq!(
            folder.stdout(&format!("SEQWAVE_LOG=seqwave=warn seqwave {command} | head -c 1")).len(),
            1
        );
    }
}

#[test]
fn an_index_of_version_1_opens() {
    let index = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/version-1.swx");
    let table = Folder::new()
        .stdout(&format!("seqwave search '{index}' '{index}' --max-hits 1 --columns qtitle,qseq"));
    assert_eq!(table, "first a title\tMKVLAAGIW\nthird\tACDEFGHIKLMNPQ\n");
}
