use proptest::prelude::*;

use super::*;
use crate::align::testing::Case;
use crate::engine::testing::{gpus, levels, seeded};
use crate::kernel::wavefront::{Stretch, scalar};

const RECURRENCES: [Recurrence; 2] = [Recurrence::Bound, Recurrence::Exact];

/// Runs a scan of `case` with one cut-off on every SIMD level, and on every shader variant if
/// `on_gpu`. Each must agree with the scalar reference, and keep every pair that scores enough.
fn assert_scan_is_right(case: &Case, recurrence: Recurrence, cutoff: i32, on_gpu: bool) {
    let database = case.database();
    let targets = Targets::new(&database);
    let queries: Vec<_> = case.queries.iter().map(Vec::as_slice).collect();
    let mut scan = Scan::new(&queries, &targets, &case.scoring, recurrence);
    scan.set_cutoffs(|_, _| cutoff);
    let input = Input { part: targets.cursor().take(1 << 30).remove(0), queries: 0..scan.queries.len() };
    let reference = |item: &Item| {
        let target = input.part.stretch(input.part.at(item.place).unwrap());
        scalar::score(&scan.model, &scan.queries[item.query as usize], target)
    };
    let mut outputs = Vec::new();
    for level in levels() {
        let output = scan.cpu(level, &input);
        let leaks = output.items.iter().any(|item| item.score >= simd::LEAK);
        for item in &output.items {
            assert!(item.score >= reference(item).min(output.limit) || case.is_long());
            assert!(item.score == reference(item) || leaks || case.is_long());
        }
        outputs.push(output);
    }
    for gpu in gpus().iter().filter(|_| on_gpu) {
        let output = scan.gpu(&mut Session::new(gpu), &input).unwrap();
        output
            .items
            .iter()
            .for_each(|item| assert_eq!(item.score.min(output.limit), reference(item).min(output.limit)));
        outputs.push(output);
    }
    for (q, query) in (0..).zip(&case.queries) {
        for (t, target) in (0..).zip(&case.targets) {
            let score = case.score(query, target);
            for output in outputs.iter().filter(|_| score >= cutoff) {
                let covers = |c: &Candidate| (c.query, c.target) == (q, t) && c.bound >= score;
                assert!(output.candidates.iter().any(covers), "pair {q}, {t} scores {score}");
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn the_bound_is_never_below_the_score(seed: u64) {
        let case = Case::new(seed, [2, 3], [70, 70]);
        let (bound, exact) = (Model::upper_bound(&case.scoring, Recurrence::Bound), Model::exact(&case.scoring));
        for (query, target) in case.pairs() {
            let sweep = |model| scalar::score(model, &Stretch::whole(query).rows(), Stretch::whole(target));
            let score = case.score(query, target);
            prop_assert_eq!(sweep(&exact), score);
            prop_assert!(sweep(&bound) >= score);
        }
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn every_simd_level_agrees_with_the_reference(seed: u64, cutoff in 1..60) {
        let case = Case::new(seed, [4, 200], [50, 40]);
        RECURRENCES.into_iter().for_each(|r| assert_scan_is_right(&case, r, cutoff, false));
    }
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn every_shader_agrees_with_the_reference(seed: u64, cutoff in 1..40) {
        let case = Case::new(seed, [4, 90], [330, 30]);
        RECURRENCES.into_iter().for_each(|r| assert_scan_is_right(&case, r, cutoff, true));
    }
}

/// A weak and a strong copy of a short sequence lie across each border between the pieces of a long one.
fn case_with_cuts(cutting: Cutting, length: usize, shift: usize) -> (Vec<Vec<u8>>, Vec<Vec<u8>>) {
    let mut random = fastrand::Rng::with_seed(shift as u64);
    let mut residues = |length: usize| -> Vec<u8> { (0..length).map(|_| random.u8(1..=26)).collect() };
    let (mut long, short) = (residues(length), vec![residues(16), residues(60)]);
    for (border, copy) in [cutting.core, cutting.core + 512].into_iter().zip(short.iter().cycle().skip(shift))
    {
        long[border - shift % copy.len()..][..copy.len()].copy_from_slice(copy);
    }
    (short, vec![long])
}

#[test]
fn alignments_across_cuts_are_kept() {
    for shift in 0..40 {
        for recurrence in RECURRENCES {
            let on_gpu = shift == 7;
            let (queries, targets) = case_with_cuts(TARGET_CUTTING, 4300, shift);
            assert_scan_is_right(
                &Case { scoring: Scoring::default(), queries, targets },
                recurrence,
                50,
                on_gpu,
            );
            let (targets, queries) = case_with_cuts(QUERY_CUTTING, 8400, shift);
            assert_scan_is_right(
                &Case { scoring: Scoring::default(), queries, targets },
                recurrence,
                50,
                on_gpu,
            );
        }
    }
}

/// The two halves lie in different pieces and farther apart than the warm-up, and only their
/// sum reaches the cut-off.
#[test]
fn an_alignment_longer_than_the_warm_up_is_kept() {
    let matrix = crate::score::Matrix::named("BLOSUM62").unwrap();
    let scoring = Scoring::new(matrix, crate::score::Gaps { open: 11, extend: 0 }).unwrap();
    let query = [[b'W' & 31; 5], [b'C' & 31; 5]].concat();
    let mut target = vec![b'D' & 31; 9000];
    target[100..105].copy_from_slice(&query[..5]);
    target[8900..8905].copy_from_slice(&query[5..]);
    let case = Case { scoring, queries: vec![query], targets: vec![target] };
    assert_eq!(case.score(&case.queries[0], &case.targets[0]), 89);
    RECURRENCES.into_iter().for_each(|r| assert_scan_is_right(&case, r, 89, false));
}

/// Scores far past 16 bits must neither be lost nor spill into the pairs that follow them.
#[test]
fn huge_scores_are_unbounded() {
    let matrix = crate::score::Matrix::from_fn("huge", |a, b| if a == b { 45 } else { -45 });
    let scoring = Scoring::new(matrix, crate::score::Gaps { open: 43, extend: 1 }).unwrap();
    let sequences = vec![vec![1; 540], vec![1; 92], vec![1; 91], vec![2; 5]];
    assert!(fits_halves(
        &Model::upper_bound(&scoring, Recurrence::Bound),
        &Stretch::whole(&sequences[0]).rows()
    ));
    let targets = [&sequences[..], &[vec![1; 530], vec![3; 600], vec![1; 400], vec![3; 130]]].concat();
    let case = Case { scoring, queries: sequences, targets };
    RECURRENCES.into_iter().for_each(|r| assert_scan_is_right(&case, r, 600, true));
}

/// The cap lowers what a strong alignment leaves behind it. That is no fault, but any other change is.
#[test]
fn the_check_allows_for_a_cap_in_the_warm_up() {
    let matrix = crate::score::Matrix::from_fn("huge", |a, b| if a == b { 45 } else { -45 });
    let scoring = Scoring::new(matrix, crate::score::Gaps { open: 40, extend: 4 }).unwrap();
    let mut target = vec![2; 4300];
    target[TARGET_CUTTING.core + 180..][..40].fill(1);
    let case = Case { scoring, queries: vec![vec![1; 40]], targets: vec![target] };
    let database = case.database();
    let targets = Targets::new(&database);
    let scan = Scan::new(&[&case.queries[0]], &targets, &case.scoring, Recurrence::Bound);
    let input = Input { part: targets.cursor().take(1 << 30).remove(0), queries: 0..1 };
    for gpu in gpus() {
        let mut output = scan.gpu(&mut Session::new(gpu), &input).unwrap();
        let check = |output: &Output| scan.check(Level::new(), &input, output, &mut Sample::everything());
        assert_eq!(check(&output), Ok(()));
        output.items.iter_mut().min_by_key(|item| item.score).unwrap().score += 900;
        assert!(check(&output).is_err());
    }
}

/// Pieces are no use if their head start grows, or outlasts the warm-up in an ordinary pair.
#[test]
fn the_head_start_dies_away() {
    let mut random = fastrand::Rng::with_seed(1);
    let usual = b"AAAARRRNNDDDCQQEEEGGGGHIIILLLLLKKKMFFPPSSSSTTTWYYVVVV";
    let mut protein = |length: usize| (0..length).map(|_| usual[random.usize(..usual.len())] & 31).collect();
    let (short, long): (Vec<u8>, Vec<u8>) = (protein(200), protein(2000));
    let (hot, cold) = (Stretch { codes: &long, is_hot: true }, Stretch::whole(&long[512..]));
    for recurrence in RECURRENCES {
        let model = Model::upper_bound(&Scoring::default(), recurrence);
        let score = |query: Stretch, target| scalar::score(&model, &query.rows(), target);
        let short = Stretch::whole(&short);
        assert_eq!(score(short, hot), score(short, cold));
        assert_eq!(score(hot, short), score(cold, short));
    }
}

#[test]
fn rounds_of_any_size_take_each_slice_once() {
    let case = Case { scoring: Scoring::default(), queries: Vec::new(), targets: vec![vec![1; 2100]; 1000] };
    let database = case.database();
    let targets = Targets::new(&database);
    let all = targets.cursor().take(usize::MAX / 2).remove(0).slices;
    for (residues, least_rounds) in [(0, 8), (300_000, 4), (1_500_000, 1)] {
        let (mut cursor, mut rounds) = (targets.cursor(), Vec::new());
        while !cursor.is_done() {
            rounds.extend(cursor.take(residues).into_iter().map(|part| part.slices));
        }
        assert!(rounds.len() >= least_rounds && rounds.iter().all(|slices| slices.start % SHEET == 0));
        assert!(rounds.into_iter().flatten().eq(all.clone()));
    }
}

#[test]
fn a_chunk_of_any_size_has_enough_witnesses() {
    for count in [20, 64, 130, 2000, 4100] {
        let case =
            Case { scoring: Scoring::default(), queries: Vec::new(), targets: vec![vec![1; 2100]; count] };
        let database = case.database();
        let part = Targets::new(&database).cursor().take(1 << 30).remove(0);
        let witnesses = part.packing.witnesses(part.slices.clone());
        assert!((count.min(48)..=128).contains(&witnesses.len()), "{count}: {}", witnesses.len());
        assert!(witnesses.is_sorted() && witnesses.iter().all(|&place| part.at(place).is_some()));
    }
}
