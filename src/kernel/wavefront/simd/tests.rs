use proptest::prelude::*;

use super::*;
use crate::align::testing::Case;
use crate::engine::testing::{levels, seeded};
use crate::kernel::wavefront::slices::{Slices, words_of};
use crate::kernel::wavefront::{Stretch, WARM_UP, scalar};

/// Sweeps every pair in both scales at every width. Sequences that are longer than a warm-up are hot.
fn assert_sweeps_are_right(case: &Case, recurrence: Recurrence) {
    let model = Model::upper_bound(&case.scoring, recurrence);
    let stretch = |codes| Stretch { codes, is_hot: <[u8]>::len(codes) > WARM_UP };
    let targets: Vec<_> = case.targets.iter().map(|target| stretch(target)).collect();
    let rows: Vec<_> = case.queries.iter().map(|query| stretch(query).rows()).collect();
    let queries = Queries { first: 0, queries: &rows, cutoffs: &vec![[0; CLASSES]; rows.len()] };
    let reference = |query| {
        let both = |&target| (scalar::score(&model, query, target), scalar::peak(&model, query, target));
        targets.iter().map(both).collect::<Vec<_>>()
    };
    let expected: Vec<_> = rows.iter().map(reference).collect();
    // Few slices, so that targets follow one another.
    let slices = Slices::pack(targets.iter().map(|&target| words_of(target)).zip(0..), 3);
    for scale in Scale::wrapping(&model).into_iter().chain([Scale::SATURATING]) {
        for level in levels() {
            let (mut words, mut items) = (Vec::new(), Vec::new());
            slices.gather(0..width(level), &mut words, |target: usize, _| (targets[target], 0));
            sweep_in(scale, level, &model, queries, 0, &words, &mut items);
            assert_eq!(items.len(), rows.len() * targets.len());
            items.sort_unstable();
            for (i, item) in items.iter().enumerate() {
                let target = slices.at(item.place, &(0..slices.len())).unwrap();
                let (score, peak) = expected[item.query as usize][target];
                if peak >= scale.ceiling {
                    assert_eq!(item.score, LIMIT);
                } else if !scale.wraps() && i > 0 && items[i - 1].score >= LEAK {
                    assert!(item.score >= score);
                } else {
                    assert_eq!(item.score, score);
                }
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn short_pairs_get_the_scalar_score_or_the_limit(seed: u64) {
        let case = Case::new(seed, [4, 30], [90, 90]);
        assert_sweeps_are_right(&case, Recurrence::Bound);
        assert_sweeps_are_right(&case, Recurrence::Exact);
    }
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn so_do_pieces_of_long_ones(seed: u64) {
        let case = Case::new(seed, [2, 8], [800, 800]);
        assert_sweeps_are_right(&case, Recurrence::Bound);
        assert_sweeps_are_right(&case, Recurrence::Exact);
    }
}
