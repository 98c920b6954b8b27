use proptest::prelude::*;

use super::*;
use crate::align::testing::Case;
use crate::engine::testing::{gpus, levels, seeded};

#[test]
fn pairs_are_turned_only_if_that_keeps_their_scores() {
    let mut turns = [0, 0];
    for seed in 0..8 {
        let case = Case::new(seed, [FULL_RUN, 3], [40, 90]);
        let pairs: Vec<_> = case.pairs().map(|(query, target)| Pair { query, target }).collect();
        turns[usize::from(std::ptr::eq(oriented(&case.scoring, &pairs).0[0].query, pairs[0].query))] += 1;
        let expected: Vec<_> = case.pairs().map(|(query, target)| case.score(query, target)).collect();
        let (kernel, order) = SmithWaterman::new(&case.scoring, &pairs);
        let scores = kernel.cpu(Level::new(), &(0..pairs.len()));
        assert!(order.into_iter().zip(scores).all(|(pair, scored)| scored.score == expected[pair]));
    }
    assert!(turns[0] > 0 && turns[1] > 0);
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn every_back_end_gives_the_reference_score(seed: u64) {
        let mut case = Case::new(seed, [3, 60], [270, 40]);
        if seed % 4 == 0 {
            case.targets.push(case.targets.concat().into_iter().cycle().take(4200).collect());
        }
        let pairs: Vec<_> = case.pairs().map(|(query, target)| Pair { query, target }).collect();
        let (kernel, _) = SmithWaterman::new(&case.scoring, &pairs);
        let input = 0..kernel.gpu_pairs;
        let expected: Vec<_> = kernel.pairs[input.clone()].iter().map(|p| case.score(p.query, p.target)).collect();
        let on_cpu = levels().into_iter().map(|level| kernel.cpu(level, &input));
        let on_gpu = gpus().iter().map(|gpu| kernel.gpu(&mut Session::new(gpu), &input).unwrap());
        for scores in on_cpu.chain(on_gpu) {
            prop_assert_eq!(&scores.iter().map(|scored| scored.score).collect::<Vec<_>>(), &expected);
        }
    }
}
