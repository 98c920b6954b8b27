//! `seqwave mummer` against MUMmer 3 and its tools, on every back end.

mod common;

use std::fmt::Write;

use common::{Folder, example, has, has_gpu};

/// A folder with two stretches of related genomes, as `ref.fa` and `query.fa`.
fn genomes() -> Folder {
    let folder = Folder::new();
    folder.write("ref.fa", std::fs::read(example("pylori-g27.fa")).unwrap());
    folder.write("query.fa", std::fs::read(example("pylori-sjm180.fa")).unwrap());
    folder
}

/// Adds `contigs.fa` and `reads.fa`, which have many records, repeats, runs and odd letters.
fn with_records(folder: Folder) -> Folder {
    let mut random = fastrand::Rng::with_seed(1);
    let genome: String = folder.read("ref.fa").lines().skip(1).collect();
    let odd = format!("{}RYKMSWBDHV{}U-.*X{}", "N".repeat(60), &genome[..40], "ac".repeat(30));
    let contigs = [&genome[..9000], &odd, "", &genome[8000..20_000], &genome[500..900], &odd[30..]];
    let mut text = String::new();
    contigs
        .iter()
        .enumerate()
        .for_each(|(i, contig)| writeln!(text, ">{} note\n{contig}", "c".repeat(i + 1)).unwrap());
    folder.write("contigs.fa", &text);

    let pool = contigs.concat() + &odd.repeat(40);
    text.clear();
    for number in 0..300 {
        let start = random.usize(..pool.len() - 200);
        let mut read = pool[start..start + random.usize(..200)].to_owned();
        if number % 3 == 0 {
            let complement = |base| "TGCA".chars().nth("ACGT".find(base).unwrap_or(4)).unwrap_or(base);
            read = read.chars().rev().map(complement).collect();
        }
        read.insert(random.usize(..=read.len()), 'G');
        writeln!(text, ">read{number}\n{}", read.repeat(1 + usize::from(number % 10 == 0))).unwrap();
    }
    folder.write("reads.fa", text);
    folder
}

/// Sorts the matches below each header: mummer gives the ties of `-maxmatch` in no fixed order.
fn without_tie_order(report: &str) -> Vec<Vec<&str>> {
    let mut blocks: Vec<Vec<_>> = report.split('>').map(|block| block.lines().collect()).collect();
    blocks.iter_mut().for_each(|lines| lines.sort_unstable());
    blocks
}

#[test]
fn every_flag_gives_what_mummer_gives() {
    let folder = with_records(genomes());
    folder.write("proteins.fa", std::fs::read(example("proteins.fa")).unwrap());
    let flags = ["", "-b -c -L", "-r -F -s -l 13", "-n -b -l 12", "-l 9 -r -c", "-l 150 -b"];
    let files = ["ref.fa query.fa", "contigs.fa reads.fa query.fa"];
    let mut lines: Vec<_> =
        flags.iter().flat_map(|flags| files.map(|files| format!("{flags} {files}"))).collect();
    folder.stdout("head -60 proteins.fa | tr W F > mutants.fa");
    lines.push("-l 7 proteins.fa mutants.fa".into());
    for line in lines.iter().filter(|_| has("mummer")) {
        for mode in ["-mum", "-mumreference", "-mumcand", "-maxmatch"] {
            let theirs = folder.succeeds(&format!("mummer {mode} {line}")).0;
            let ours = folder.stdout(&format!("seqwave mummer {mode} {line}"));
            assert!(theirs.lines().any(|line| !line.starts_with('>')), "{line}");
            if mode == "-maxmatch" {
                assert_eq!(without_tie_order(&ours), without_tie_order(&theirs), "{mode} {line}");
            } else {
                assert_eq!(ours, theirs, "{mode} {line}");
            }
        }
    }
}

#[test]
fn back_ends_and_pages_do_not_change_the_report() {
    let folder = with_records(genomes());
    for mode in ["-mum", "-mumreference", "-maxmatch"] {
        let line = format!("seqwave mummer {mode} -b -l 14 {{engine}} contigs.fa reads.fa query.fa");
        let report = folder.everywhere(&line);
        assert!(report.lines().count() > 1000);
        assert_eq!(folder.stdout(&line.replace("{engine}", "--page-length 3000")), report);
        if has_gpu() {
            let small = "--device gpu --verify all --gpu-memory 800K -v";
            let (paged, log) = folder.succeeds(&line.replace("{engine}", small));
            assert_eq!(paged, report);
            assert!(log.contains("pages: 2") && log.contains("tree walk on GPU"), "{log}");
        }
    }
}

#[test]
fn shards_merge_into_the_report_of_one_run() {
    let folder = with_records(genomes());
    folder.stdout("gzip < reads.fa > reads.gz");
    for flags in ["-mum -b -c -L", "-maxmatch -n -s", "-r"] {
        let line = format!("seqwave mummer {flags} contigs.fa reads.fa contigs.fa reads.fa");
        // How a shard's files are saved and its reference is paged does not decide the report.
        folder.stdout(&format!("{line} --shard 1/3 -o 1.part; {line} --shard 2/3 --page-length 9k > 2.part"));
        folder.stdout(&format!("{} --shard 3/3 -o 3.part", line.replace("reads.fa", "reads.gz")));
        assert_eq!(folder.stdout("seqwave merge 3.part 1.part 2.part"), folder.stdout(&line));
        assert!(["1.part", "2.part", "3.part"].iter().all(|part| folder.read(part).contains("> ")));
    }

    // One query cannot be divided, so some shards have nothing to do.
    folder.stdout("for i in 1 2 3; do seqwave mummer ref.fa query.fa --shard $i/3 -o $i.part; done");
    assert_eq!(folder.stdout("seqwave merge ?.part"), folder.stdout("seqwave mummer ref.fa query.fa"));
    for other in ["-l 21 ref.fa query.fa", "-F ref.fa query.fa", "contigs.fa query.fa", "ref.fa reads.fa"] {
        folder.stdout(&format!("seqwave mummer {other} --shard 3/3 -o 3.part"));
        assert!(folder.error("seqwave merge ?.part").contains("same job"), "{other}");
    }
}

#[test]
fn gpu_faults_do_not_reach_the_report() {
    let folder = genomes();
    for mode in ["-mum", "-maxmatch"] {
        folder.survives_faults(&format!("seqwave mummer {mode} {{engine}} ref.fa query.fa"), "tree_walk");
    }
}

#[test]
fn mummers_own_tools_work_with_a_link() {
    if !["nucmer", "dnadiff", "mummerplot", "mgaps"].into_iter().all(has) {
        return;
    }
    let folder = with_records(genomes());
    folder.stdout("ln -s $(command -v seqwave) mummer");
    // nucmer and promer call mummer by a path that is fixed when they are installed.
    for (tool, flags) in [("nucmer", ""), ("nucmer", "--mum"), ("nucmer", "--maxmatch"), ("promer", "")] {
        folder.stdout(&format!(
            "sed 's|$BIN_DIR/mummer\"|./mummer\"|' $(which {tool}) > ours; grep -q '\"./mummer' ours"
        ));
        let delta = |program: &str| {
            folder.succeeds(&format!("{program} {flags} -p out contigs.fa query.fa"));
            folder.read("out.delta")
        };
        let theirs = delta(tool);
        assert!(theirs.lines().count() > 20);
        assert_eq!(delta("perl ours"), theirs, "{tool} {flags}");
    }
    // dnadiff calls nucmer in the same way. Its report lists the kinds of SNP in the order of a hash.
    folder.stdout("sed 's|$BIN_DIR/nucmer\"|./ours\"|' $(which dnadiff) > diff; grep -q '\"./ours' diff");
    folder.stdout("sed 's|$BIN_DIR/mummer\"|./mummer\"|' $(which nucmer) > ours; chmod +x ours");
    let [theirs, ours] = ["dnadiff", "perl diff"].map(|program| {
        folder.succeeds(&format!("{program} ref.fa query.fa && sort out.report && cat out.snps")).0
    });
    assert!(theirs.lines().count() > 200);
    assert_eq!(ours, theirs);
    assert!(folder.stdout("./mummer -b ref.fa query.fa | mgaps").lines().count() > 100);
    // It fails at its last step where gnuplot is missing, but the points are written by then.
    folder.run("./mummer -mum -b -c ref.fa query.fa > out.mums; mummerplot -t png -p plot out.mums");
    assert!(folder.read("plot.fplot").lines().count() > 100);
}

#[test]
fn a_file_as_users_save_it_gives_the_same_report() {
    let folder = with_records(genomes());
    folder.stdout("sed -i '/>/!s/[-.*]//g' contigs.fa reads.fa");
    let clean = folder.stdout("seqwave mummer -b -s contigs.fa reads.fa");
    let changes = [
        "sed 's/$/\\r/' FILE",
        "tr '\\n' '\\r' < FILE",
        "printf '\\xef\\xbb\\xbf'; sed G FILE | head -c -2",
        "sed '/>/!y/ACGTN/acgtn/' FILE",
        "sed '/>/!s/......../& 10\\t/g' FILE",
        "head -4 FILE | gzip; tail -n +5 FILE | gzip",
        "paste - - < FILE | awk -F'\\t' '{q = $2; gsub(/./, \"@\", q); print \"@\" substr($1, 2) \"\\n\" $2 \"\\n+\\n\" q}'",
        "seqwave index FILE -o -",
    ];
    for change in changes {
        let [contigs, reads] = ["contigs.fa", "reads.fa"].map(|file| change.replace("FILE", file));
        folder.stdout(&format!("({contigs}) > a; ({reads}) > b"));
        for line in ["seqwave mummer -b -s a b", "cat b | seqwave mummer -b -s <(cat a) -"] {
            assert_eq!(folder.stdout(line), clean, "{change}: {line}");
        }
    }
}

#[test]
fn odd_records_are_reported() {
    let folder = Folder::new();
    let name = format!("a|b,\"é\"{}", "x".repeat(10_000));
    folder.write("ref.fa", format!(">{name}\nGATTACA\n"));
    folder.write("query.fa", ">same\nGATT\n>same\nGATT\n>empty\n>short\nG\n>masked\nXXXXXX\n");
    let block = format!("> same\n  {name}         1         1         4\n");
    let expected = format!("{block}{block}> empty\n> short\n> masked\n");
    assert_eq!(folder.everywhere("seqwave mummer -F -l 3 {engine} ref.fa query.fa"), expected);

    let (report, note) = folder.write("none.fa", "").succeeds("seqwave mummer ref.fa none.fa");
    assert_eq!((report.as_str(), note.lines().count()), ("", 1));
}

#[test]
fn runs_of_one_letter_take_linear_time() {
    const RUN: usize = 400_000;
    let folder = Folder::new();
    folder.write("ref.fa", format!(">r\nC{}G\n", "N".repeat(RUN)));
    folder.write("query.fa", format!(">q\nA{}T\n", "N".repeat(2 * RUN)));
    for pages in ["", "--page-length 150k"] {
        let count = |mode: &str| {
            let lines = folder.stdout(&format!("seqwave mummer {mode} {pages} ref.fa query.fa | wc -l"));
            lines.trim().parse::<usize>().unwrap() - 1
        };
        assert_eq!(count("-mum"), 0);
        assert_eq!(count("-mumreference"), RUN + 1);
        assert_eq!(count("-maxmatch"), 3 * RUN - 39);
    }
}

#[test]
fn billions_of_matches_stream_and_a_closed_pipe_is_quiet() {
    let folder = Folder::new();
    let copies =
        |between: &str| format!(">copies\n{}\n", format!("GATTACAGGCTTAACCGTAC{between}").repeat(60_000));
    folder.write("ref.fa", copies("A")).write("query.fa", copies("T"));
    let lines = folder.stdout("seqwave mummer -maxmatch ref.fa query.fa | head -2000000 | wc -l");
    assert_eq!(lines.trim(), "2000000");
}

#[test]
fn bad_input_is_refused_by_name() {
    let folder = genomes();
    folder.write("protein.fa", std::fs::read(example("proteins.fa")).unwrap());
    folder.write("empty.fa", ">nothing\n").write("page.fa", "<html>").write("nul.fa", ">a\nAC\n>b\nA\0C\n");
    folder.write("old.txt", "earlier").stdout("gzip < query.fa > whole.gz; head -c 3000 whole.gz > cut.gz");
    let cases = [
        ("ref.fa query.fa missing.fa", "missing.fa"),
        ("empty.fa query.fa", "empty.fa: the reference holds no sequences"),
        ("- query.fa", "standard input: the reference holds no sequences"),
        ("page.fa query.fa", "HTML"),
        ("ref.fa nul.fa", "nul.fa: line 4, record b"),
        ("ref.fa cut.gz", "cut.gz"),
        ("--page-length 9k ref.fa cut.gz", "cut.gz"),
        ("ref.fa .", "directory"),
        ("ref.fa protein.fa", "protein.fa: the queries are protein"),
        ("protein.fa ref.fa", "ref.fa: the queries are DNA"),
        ("- -", "standard input"),
        ("--shard 1/2 ref.fa -", "standard input: --shard"),
        ("--shard 1/2 ref.fa <(cat query.fa)", "not a pipe"),
        ("--shard 1/2 ref.fa query.fa cut.gz", "cut.gz"),
        ("-l 0 ref.fa query.fa", "minimum length"),
        ("-mum -maxmatch ref.fa query.fa", "maxmatch"),
        ("-b -r ref.fa query.fa", "-r"),
        ("-c ref.fa query.fa", "-b"),
        ("-save index ref.fa query.fa", "save"),
        ("-o query.fa ref.fa query.fa", "would replace an input"),
    ];
    for (arguments, message) in cases {
        let error = folder.error(&format!("seqwave mummer -o old.txt {arguments} < /dev/null"));
        assert!(error.contains(message), "{arguments}: {error}");
        assert_eq!(folder.read("old.txt"), "earlier");
    }
    if cfg!(target_os = "linux") {
        assert!(folder.error("seqwave mummer ref.fa query.fa > /dev/full").contains("cannot write"));
    }
}
