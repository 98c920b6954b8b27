use proptest::prelude::*;

use super::super::plan7::{Algorithm, Msv};
use super::gpu::{Item, Owner, Params, Slice, Variant};
use super::*;
use crate::engine::testing::{gpus, levels, seeded};
use crate::gpu::portability::{all_capabilities, assert_portable, assert_same_layout};
use crate::hmm::statistics::bits;
use crate::hmm::testing;

/// Gives `test` some random profiles of at most `longest` states, and sequences for them.
fn with_random_job(seed: u64, longest: usize, test: impl Fn(&Ssv, Range<usize>)) {
    let random = &mut fastrand::Rng::with_seed(seed);
    let lengths = [1, random.usize(2..40), random.usize(40..130), random.usize(longest / 2..longest)];
    let profiles = lengths.map(|states| testing::profile(random, states));
    let db = testing::database(random, &profiles, 4, 700);
    let models = Models::new(&profiles);
    let ssv = Ssv::new(&models, &db.chunks()[0], [-9.0, -3.0, 2.0, -5.0]);
    test(&ssv, random.usize(..3)..db.len() - random.usize(..3));
}

/// Profiles that fit in a tile must have their exact scores, and the others must lose no candidate.
fn assert_scalar_results(ssv: &Ssv, records: Range<usize>, shape: Shape, output: &[Candidate]) {
    assert!(!output.is_empty());
    for (number, model) in (0..).zip(ssv.models.iter()) {
        for record in records.clone() {
            let (pair, score) =
                (Pair { model: number, record: record as u32 }, scalar(model, ssv.chunk.sequence(record)));
            ssv.check_pair(pair, score, output).unwrap();
            let is_at_ceiling = output.contains(&Candidate { pair, score: CEILING });
            assert!(shape.cuts(model) || is_at_ceiling == (score == CEILING), "{pair:?}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn every_level_and_depth_gives_the_scalar_scores(seed: u64) {
        with_random_job(seed, 2200, |ssv, records| {
            for (level, depth) in levels().into_iter().flat_map(|level| [2, 4, 6, 8, 12, 16].map(|d| (level, d))) {
                let shape = Shape { blocks: 64, depth };
                assert_scalar_results(ssv, records.clone(), shape, &simd::run(level, shape, ssv, records.clone()));
            }
        });
    }

    #[test]
    fn every_gpu_gives_the_scalar_scores(seed: u64) {
        with_random_job(seed, 900, |ssv, records| {
            let gpu = gpus().iter().cycle().nth(seed as usize % 4);
            for gpu in gpu.into_iter().chain(gpus().last()) {
                let output = ssv.gpu(&mut Session::new(gpu), &records).unwrap();
                assert_scalar_results(ssv, records.clone(), Variant::new(&gpu.capabilities()).shape(), &output);
            }
        });
    }

    #[test]
    fn no_pair_that_passes_msv_is_lost(seed: u64) {
        with_random_job(seed, 300, |ssv, records| {
            let output = ssv.cpu(Level::new(), &records);
            for ((number, model), least_bits) in (0..).zip(ssv.models.iter()).zip([-9.0, -3.0, 2.0, -5.0]) {
                for record in records.clone().filter(|&record| ssv.chunk.length(record) > 0) {
                    let sequence = ssv.chunk.sequence(record);
                    let nats = Msv::score(Level::new(), model, sequence);
let from_ssv = msv::from_ssv(model, sequence.len(), scalar(model, sequence));
assert_eq!(from_ssv.unwrap_or(nats), nats);
let score = bits(nats, LengthScores::of(sequence.len()).null);
                    let pair = Pair { model: number, record: record as u32 };
                    assert!(score < least_bits || output.iter().any(|candidate| candidate.pair == pair));
                }
            }
        });
    }
}

#[test]
fn every_variant_is_portable() {
    for capabilities in all_capabilities() {
        let shader = &Variant::new(&capabilities).shader();
        assert_portable(shader, &capabilities);
        assert_same_layout!(shader, Params { tiles, slice_count, slice_words, end_word });
        assert_same_layout!(shader, Slice { word, record });
        assert_same_layout!(shader, Need { alone, chained });
        assert_same_layout!(shader, Owner { model, need });
        assert_same_layout!(shader, Item { record, model_and_score });
    }
}
