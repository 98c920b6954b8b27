//! `--filter words`

mod common;

use common::{Folder, example};

fn search(flags: &str) -> String {
    format!("seqwave search {} {} {flags}", example("queries.fa").display(), example("proteins.fa").display())
}

#[test]
fn clear_hits_are_those_of_the_exact_search_on_every_back_end() {
    let folder = Folder::new();
    let exact = folder.stdout(&search("--evalue 1e-8"));
    assert!(exact.lines().count() > 20);
    assert_eq!(folder.everywhere(&search("--evalue 1e-8 --filter words {engine}")), exact);
    let count =
        |filter: &str| folder.stdout(&search(&format!("--evalue inf --filter {filter}"))).lines().count();
    assert!(count("words") < count("exact"));
}

#[test]
fn faults_in_either_stage_do_not_reach_the_output() {
    for shader in ["word-hitting", "word-reduction"] {
        Folder::new().survives_faults(&search("--filter words {engine}"), shader);
    }
}

#[test]
fn what_needs_proteins_says_so() {
    let folder = Folder::new();
    folder.write("dna.fa", format!(">dna\n{}\n", "GATTACACGT".repeat(9)));
    for flags in ["--filter words", "--composition 2", "--mask"] {
        assert!(
            folder.error(&format!("seqwave search dna.fa dna.fa {flags}")).contains("proteins"),
            "{flags}"
        );
    }
}
