//! `--shard`, `seqwave merge`, and the Snakemake workflow that uses them.

mod common;

use common::{Folder, has};

#[test]
fn merged_parts_are_the_bytes_of_a_single_run() {
    let folder = Folder::with_example();
    let commands = [
        "search queries.fa proteins.fa",
        "search proteins.fa queries.fa --reciprocal --format pairwise",
        "blastp -query queries.fa -db proteins.fa -outfmt 5",
        "hmmsearch domains.hmm proteins.fa",
        "hmmscan domains.hmm queries.fa",
    ];
    for command in commands {
        let whole = folder.stdout(&format!("seqwave {command}"));
        // With 7 shards, some are empty.
        for count in [1, 3, 7] {
            let shards =
                format!("for i in $(seq {count}); do seqwave {command} --shard $i/{count} > $i.part; done");
            assert_eq!(
                folder.stdout(&format!("rm -f *.part; {shards}; seqwave merge $(ls -r *.part)")),
                whole,
                "{command}"
            );
        }
    }
}

#[test]
fn parts_that_do_not_make_a_whole_are_refused() {
    let folder = Folder::with_example();
    folder.stdout(
        "search='seqwave search queries.fa'; $search proteins.fa --shard 1/2 -o 1; $search proteins.fa --shard 2/2 -o 2
         $search proteins.fa --shard 2/3 -o thirds; $search proteins.fa --shard 2/2 --evalue 1 -o options
         $search <(sed 2s/M/W/ proteins.fa) --shard 2/2 -o inputs; head -c -40 2 > short; sed '2s/P/Q/' 2 > changed",
    );
    let refusals = [
        ("1", "2/2 is missing"),
        ("2", "1/2 is missing"),
        ("1 2 1", "twice"),
        ("1 thirds", "same job"),
        ("1 options", "same job"),
        ("1 inputs", "same job"),
        ("1 short", "short: the part is cut short"),
        ("1 changed", "damaged"),
        ("1 queries.fa", "not the output"),
    ];
    for (parts, cause) in refusals {
        let message = folder.error(&format!("seqwave merge {parts} -o merged"));
        assert!(message.contains(cause) && !folder.path("merged").exists(), "{parts}: {message}");
    }
}

#[test]
fn the_workflow_gives_the_reports_of_single_runs() {
    if !has("snakemake") {
        return;
    }
    let folder = Folder::with_example();
    folder.stdout("mv proteins.fa 'my $proteins.fa'");
    let snakefile = concat!(env!("CARGO_MANIFEST_DIR"), "/workflow/Snakefile");
    let snakemake = format!(
        "snakemake -s '{snakefile}' --cores 2 --resources gpu=1 --config shards=2 db='my $proteins.fa'"
    );
    folder.succeeds(&format!("{snakemake} queries=queries.fa options='--columns \"qseqid sseqid evalue\"'"));
    let single = folder.stdout("seqwave search queries.fa my* --columns qseqid,sseqid,evalue");
    assert_eq!(folder.read("results/seqwave.tsv"), single);

    folder.succeeds(&format!("{snakemake} command=hmmsearch queries=domains.hmm"));
    folder.stdout("seqwave hmmsearch -o /dev/null --domtblout single domains.hmm my*");
    let rows = |name: &str| folder.stdout(&format!("grep -v '^#' {name}"));
    assert_eq!(rows("results/seqwave.domtbl"), rows("single"));
}
