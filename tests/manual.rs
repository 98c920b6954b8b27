//! What the manual and `--help` tell users to type.

mod common;

use std::path::Path;

use common::Folder;

/// Blocks marked `sh` run from the repository's root on the bundled example.
#[test]
fn the_examples_in_the_manual_run() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = std::fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut blocks = 0;
    for page in
        pages.chain([root.join("README.md")]).filter(|page| page.extension().is_some_and(|e| e == "md"))
    {
        let text = std::fs::read_to_string(&page).unwrap();
        let folder = Folder::new();
        folder.stdout(&format!("cp -r '{}' .", root.join("examples").display()));
        for block in text.split("```sh\n").skip(1) {
            folder.succeeds(&format!("set -e\n{}", block.split("```").next().unwrap()));
            blocks += 1;
        }
        for link in text.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap()) {
            assert!(
                link.contains("://") || page.with_file_name(link).exists() || link.is_empty(),
                "{}: {link}",
                page.display()
            );
        }
    }
    assert!(blocks >= 6);
}

/// Other platforms' CI compares with the same file.
#[test]
fn the_bundled_search_gives_the_bundled_hits() {
    let [queries, proteins, hits] = ["queries.fa", "proteins.fa", "hits.tsv"].map(common::example);
    let found = Folder::new().everywhere(&format!(
        "seqwave search '{}' '{}' {{engine}}",
        queries.display(),
        proteins.display()
    ));
    assert_eq!(found, std::fs::read_to_string(hits).unwrap());
}

#[test]
fn links_answer_version_probes_and_replace_nothing() {
    let folder = Folder::new();
    folder.stdout("seqwave links bin && seqwave links bin");
    for (probe, expected) in [
        ("blastp -version", "blastp: 2."),
        ("hmmsearch -h", "# HMMER 3."),
        ("hmmscan -h", "# HMMER 3."),
        ("mummer -h", "-maxmatch"),
    ] {
        let answer = folder.stdout(&format!("bin/{probe}"));
        assert!(answer.contains(expected) && answer.contains("seqwave"), "{probe}: {answer}");
    }
    folder.stdout("mkdir taken; echo original > taken/mummer");
    assert!(folder.error("seqwave links taken").contains("taken/mummer"));
    assert_eq!(folder.stdout("cat taken/*"), "original\n");
}

#[test]
fn every_commands_help_has_an_example() {
    let folder = Folder::new();
    let overview = folder.stdout("seqwave --help");
    let listed = overview.lines().skip_while(|&line| line != "Commands:").take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names: Vec<_> = names.filter(|&name| !["", "help"].contains(&name)).collect();
    assert!(names.len() >= 14, "{overview}");
    for name in names {
        let help = folder.stdout(&format!("seqwave {name} --help"));
        let examples = help.split_once("Example").unwrap_or_default().1;
        assert!(examples.contains(&format!("seqwave {name}")), "{help}");
    }
}

#[test]
fn errors_give_advice_that_helps() {
    let folder = Folder::with_example();
    assert!(folder.error("seqwave index db.fa -o missing/db.swx").contains("make its folder first"));
    let error = folder.error("seqwave mummer -k 3 db.fa q.fa");
    assert!(error.contains("'-k'") && error.contains("--help") && !error.contains("as a value"), "{error}");
    assert!(folder.error("seqwave mummer -maxmach db.fa q.fa").contains("'--maxmatch'"));
}

#[test]
fn completions_and_man_pages_cover_the_commands() {
    let folder = Folder::new();
    assert!(folder.stdout("source <(seqwave completions bash); declare -f _seqwave").contains("--max-hits"));
    assert!(folder.stdout("seqwave man man; cat man/seqwave-search.1").contains("evalue"));
}
