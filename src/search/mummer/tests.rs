use proptest::prelude::*;

use super::sampled::SampledWords;
use super::search::SHORTEST_SAMPLED;
use super::*;
use crate::engine::EngineOptions;
use crate::engine::testing::seeded;
use crate::format::mummer::Report;
use crate::index::suffix_tree::Match;
use crate::kernel::tree_walk::scalar::{maximal_matches, occurrences, related_records};

/// The report that the definitions give.
fn expected(reference: &Sequences, queries: &Sequences, options: &Options) -> Vec<u8> {
    let mut matches = maximal_matches(reference, queries, options.min_length);
    if options.mode != Mode::All {
        matches.retain(|found| occurrences(found, reference, &reference.letters) == 1);
    }
    if options.mode == Mode::Unique {
        let strand = |found: &Match| queries.strand_at(found.query as usize);
        let letters = |strand| &queries.letters[queries.starts[strand]..queries.starts[strand + 1]];
        matches.retain(|found| occurrences(found, reference, letters(strand(found))) == 1);
        matches.retain(|found| (found.reference, found.length) != (1, 1));
        matches.sort_by_key(|found| (strand(found), found.reference));
    }
    let mut report = Vec::new();
    Report::new(reference, options.strands, options.columns)
        .write(queries, matches.into_iter(), &mut report)
        .unwrap();
    report
}

/// Compares a search, with a batch for each query and tiny pieces, with the definitions.
fn agrees(
    [reference, queries]: [Vec<Vec<u8>>; 2],
    options: &Options,
    piece: usize,
) -> Result<(), TestCaseError> {
    let reference =
        Encoder::for_reference(options.bases_only).encode_records(reference.iter().map(Vec::as_slice));
    let encoder = Encoder::for_queries(options.strands, options.bases_only);
    let batches = || queries.iter().map(|query| encoder.encode_records([&query[..]]));
    let engine = Engine::new(EngineOptions::default());
    let mut search = Search::new(&engine, &reference, options, 0);
    (search.rules.piece, search.rules.overlap) = (piece, options.min_length + piece / 2);
    let mut report = Vec::new();
    search.run(batches().map(Ok), &mut report).unwrap();
    let expected: Vec<_> = batches().flat_map(|queries| expected(&reference, &queries, options)).collect();
    prop_assert_eq!(String::from_utf8(report), String::from_utf8(expected));
    Ok(())
}

const MODES: [Mode; 3] = [Mode::Unique, Mode::UniqueInReference, Mode::All];

proptest! {
    #![proptest_config(seeded(250))]

    #[test]
    fn pages_and_pieces_do_not_change_the_matches(
        seed: u64,
        mode in 0..3usize,
        min_length in 1..25usize,
        page_length in 20..700usize,
        piece in 1..60usize,
        bases_only: bool,
    ) {
        let (mode, strands) = (MODES[mode], Strands::Both);
        let options = Options { mode, min_length, page_length, bases_only, strands, ..Options::default() };
        agrees(related_records(seed, 500), &options, piece)?;
    }

    #[test]
    fn sampled_words_find_every_match(seed: u64, min_length in 19..100usize, bases_only: bool, shift in 7700..8200usize) {
        let [reference, mut queries] = related_records(seed, 500);
        // This puts the queries across the border between two tasks.
        queries.insert(0, vec![b'x'; shift / 2]);
        let reference = Encoder::for_reference(bases_only).encode_records(reference.iter().map(Vec::as_slice));
        let queries = Encoder::for_queries(Strands::Both, bases_only).encode_records(queries.iter().map(Vec::as_slice));
        let words = SampledWords::new(&reference, min_length);
        prop_assume!(words.is_some());
        let (words, expected) = (words.unwrap(), maximal_matches(&reference, &queries, min_length));
        prop_assert_eq!(words.matches(&queries, &words.seeds(&queries)).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn long_runs_are_jumped_over_correctly() {
    let record = |runs: &[(&str, usize)]| {
        runs.iter().flat_map(|(unit, count)| unit.repeat(*count).into_bytes()).collect()
    };
    let reference = record(&[("GATTACA", 1), ("N", 1900), ("CG", 700), ("ACT", 500), ("TTGA", 1)]);
    let query = record(&[("TACA", 1), ("N", 1700), ("CG", 700), ("ACT", 450), ("N", 1400), ("GC", 800)]);
    for (mode, page_length) in MODES.into_iter().flat_map(|mode| [(mode, 2000), (mode, usize::MAX)]) {
        let options = Options { mode, page_length, min_length: 600, ..Options::default() };
        agrees([vec![Vec::clone(&reference)], vec![Vec::clone(&query)]], &options, 200).unwrap();
    }
}

#[test]
fn the_self_test_runs() {
    self_test(&Engine::new(EngineOptions::default())).unwrap();
}

#[test]
fn sampled_words_give_the_trees_report() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut letters: Vec<_> = (0..SHORTEST_SAMPLED).map(|_| b"ACGT"[random.usize(..4)]).collect();
    letters.extend_from_within(..5000);
    let reference = Encoder::for_reference(false).encode_records([&letters[..]]);
    (0..2000).for_each(|_| letters[random.usize(..SHORTEST_SAMPLED)] = b'A');
    let engine = Engine::new(EngineOptions::default());
    let [sampled, paged] = [usize::MAX, SHORTEST_SAMPLED].map(|page_length| {
        let options = Options { mode: Mode::All, page_length, ..Options::default() };
        let queries = Encoder::for_queries(options.strands, false).encode_records([&letters[..]]);
        let (search, mut report) = (Search::new(&engine, &reference, &options, 0), Vec::new());
        search.run([Ok(queries)].into_iter(), &mut report).unwrap();
        (search.sampled_words().is_some(), report)
    });
    assert!(sampled.0 && !paged.0 && sampled.1.len() > 10_000 && sampled.1 == paged.1);
}
