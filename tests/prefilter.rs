//! `seqwave prefilter`, and NCBI's blastp on what it keeps.

mod common;

use common::{Folder, example, has};

/// The bundled example as `q.fa` and `db.fa`, the latter with 300 random proteins more.
fn folder() -> Folder {
    let mut random = fastrand::Rng::with_seed(1);
    let mut database = std::fs::read_to_string(example("proteins.fa")).unwrap();
    for number in 0..300 {
        let letters = (0..60).map(|_| char::from(b"ACDEFGHIKLMNPQRSTVWY"[random.usize(..20)]));
        database += &format!(">random{number}\n{}\n", letters.collect::<String>());
    }
    let folder = Folder::new();
    folder.write("q.fa", std::fs::read(example("queries.fa")).unwrap()).write("db.fa", database);
    folder
}

#[test]
fn blastp_finds_the_same_hits_in_what_is_kept() {
    if !has("blastp") {
        return;
    }
    let folder = folder();
    folder.stdout("makeblastdb -in db.fa -dbtype prot");
    for evalue in ["10", "0.1", "1e-20"] {
        let summary =
            folder.succeeds(&format!("seqwave prefilter q.fa db.fa --evalue {evalue} -o kept.fa")).1;
        assert!(evalue == "10" || folder.read("kept.fa").matches('>').count() < 100, "{summary}");
        let (size, blastp) = (
            summary.split_whitespace().last().unwrap(),
            format!("blastp -query q.fa -outfmt 6 -evalue {evalue}"),
        );
        let kept = folder.stdout(&format!(
            "makeblastdb -in kept.fa -dbtype prot > log && {blastp} -db kept.fa -dbsize {size}"
        ));
        assert!(!kept.is_empty());
        assert_eq!(kept, folder.stdout(&format!("{blastp} -db db.fa")));
    }
}

#[test]
fn records_come_out_unchanged_and_in_order() {
    let folder = folder();
    folder.stdout("sed -i '/^>/!y/ACDE/acde/' db.fa");
    let kept = folder.everywhere("seqwave prefilter q.fa db.fa --evalue 1e-5 {engine} 2> summary");
    let (database, count) = (folder.read("db.fa"), kept.matches('>').count());
    let mut records = database.split('>');
    assert!(count > 10 && kept.split('>').all(|record| records.any(|known| known == record)));
    assert!(folder.read("summary").contains(&format!("kept {count} of {} ", database.matches('>').count())));
    assert_eq!(
        folder.succeeds("sed 's/$/\\r/' db.fa | gzip | seqwave prefilter q.fa - --evalue 1e-5").0,
        kept
    );
    let indexed =
        folder.succeeds("seqwave index db.fa -o db.swx && seqwave prefilter q.fa db.swx --evalue 1e-5").0;
    assert_eq!(indexed.to_uppercase().replace('\n', ""), kept.to_uppercase().replace('\n', ""));
}

#[test]
fn likelihood_is_the_share_of_a_blocks_words_that_hit() {
    let folder = Folder::new();
    // Half of the words of "half" are the query's. Only the last block of "late" is.
    let (same, other) = ("W".repeat(258), "D".repeat(600));
    folder.write("q.fa", ">q\nWWWWW\n");
    folder.write(
        "db.fa",
        format!(">none\n{other}\n>half\n{}{}\n>late\n{other}{same}\n>tiny\nW\n", &same[..51], &other[..51]),
    );
    for (percent, names) in [(40, ">half\n>late\n"), (60, ">late\n"), (100, ">late\n")] {
        assert_eq!(
            folder.succeeds(&format!("seqwave prefilter q.fa db.fa --likelihood {percent} | grep '>'")).0,
            names
        );
    }
    assert!(folder.error("seqwave prefilter q.fa db.fa --likelihood 101").contains("0 to 100"));
    assert!(folder.error("seqwave prefilter q.fa db.fa -o db.fa").contains("replace an input"));
}
