use proptest::prelude::*;

use super::gpu::{Job, Layout, Task};
use super::*;
use crate::engine::testing::{gpus, levels, seeded};
use crate::gpu::portability::{all_capabilities, assert_portable, assert_same_layout};
use crate::hmm::statistics::WORDS_PER_NAT;
use crate::hmm::{Profile, testing};

/// Plan7 as the textbook has it, in scores. `plus` joins two paths, and `flank` has the scores of
/// staying in a flanking state, leaving it, and going from a domain's end to J and to C.
pub fn scalar(
    profile: &Profile,
    sequence: &[u8],
    score: fn(f32) -> f64,
    plus: fn(f64, f64) -> f64,
    flank: [f64; 4],
) -> f64 {
    const NONE: f64 = f64::NEG_INFINITY;
    let [stay, leave, repeat, finish] = flank;
    let (mut n, mut j, mut c) = (0.0, NONE, NONE);
    let (nodes, mut above) = (profile.nodes(), vec![[NONE; 3]; profile.states()]);
    for &code in sequence {
        let (begin, mut end, mut row) = (plus(n, j) + leave, NONE, above.clone());
        for (k, node) in nodes.iter().enumerate() {
            let (mut entered, mut deleted) = (begin + score(node.entry), NONE);
            if k > 0 {
                let (before, [m, i, d]) = (&nodes[k - 1], above[k - 1]);
                let ways = [
                    m + score(before.match_match),
                    i + score(before.insert_match),
                    d + score(before.delete_match),
                ];
                entered = ways.into_iter().fold(entered, plus);
                deleted = plus(
                    row[k - 1][0] + score(before.match_delete),
                    row[k - 1][2] + score(before.delete_delete),
                );
            }
            let inserted =
                plus(above[k][0] + score(node.match_insert), above[k][1] + score(node.insert_insert));
            row[k] = [entered + score(profile.emission(k, code.into())), inserted, deleted];
            end = plus(end, plus(row[k][0], deleted));
        }
        (n, j, c, above) = (n + stay, plus(j + stay, end + repeat), plus(c + stay, end + finish), row);
    }
    c + leave
}

pub fn scalar_forward(profile: &Profile, sequence: &[u8], mode: forward::Mode) -> f64 {
    let log_sum = |a: f64, b: f64| {
        if a.min(b) == f64::NEG_INFINITY { a.max(b) } else { a.max(b) + (-(a - b).abs()).exp().ln_1p() }
    };
    let flank = [mode.stay, mode.leave, mode.repeat, mode.finish].map(|p| f64::from(p).ln());
    scalar(profile, sequence, f64::from, log_sum, flank)
}

trait Reference: Algorithm {
    /// The raw score, before it is limited.
    fn reference(model: &Model, sequence: &[u8]) -> i32;
}

impl Reference for Msv {
    fn reference(model: &Model, sequence: &[u8]) -> i32 {
        let enter = i32::from(Self::leave(sequence.len()) + model.entry_byte);
        let (mut row, mut best) = (vec![0; model.states() + 1], 0);
        for &code in sequence {
            let begin = (best + i32::from(Self::EXIT)).max(Self::START.into()) + enter;
            for (state, &emission) in model.byte_row(code.into()).iter().enumerate().rev() {
                row[state + 1] = row[state].max(begin) + i32::from(emission);
                best = best.max(row[state + 1]);
            }
        }
        best
    }
}

impl Reference for Viterbi {
    fn reference(model: &Model, sequence: &[u8]) -> i32 {
        let (leave, exit) = (f64::from(Self::leave(sequence.len())), f64::from(Self::EXIT));
        let words =
            scalar(model.profile, sequence, |nats| i16::of(nats).into(), f64::max, [0.0, leave, exit, exit]);
        (words - leave - exit) as i32 + i32::from(Self::START)
    }
}

impl Reference for Forward {
    fn reference(model: &Model, sequence: &[u8]) -> i32 {
        let nats = scalar_forward(model.profile, sequence, forward::Mode::many_domains(sequence.len()));
        (nats * f64::from(WORDS_PER_NAT)).round() as i32
    }
}

/// Compares what `run` gives for each profile on its own sequences with the reference.
fn compare<A: Reference>(
    profiles: &[Profile],
    db: &crate::Database,
    run: impl Fn(&Plan7<A>, Range<usize>) -> Vec<i32>,
) {
    let models = Models::new(profiles);
    let mut pairs: Vec<_> = (0..db.len() as u32 - 1)
        .map(|record| Pair { model: record % profiles.len() as u32, record })
        .collect();
    pairs.sort();
    let kernel = Plan7::<A>::new(&models, &db.chunks()[0], pairs);
    let scores = run(&kernel, 0..kernel.pairs.len());
    assert_eq!(scores.len(), kernel.pairs.len());
    for (at, found) in scores.into_iter().enumerate() {
        let (model, sequence) = kernel.pair(at);
        let expected = A::limit(A::reference(model, sequence), model, sequence.len());
        assert!(
            (found - expected).abs() <= A::TOLERANCE / 2,
            "{} of {} states: {found}, not {expected}",
            A::NAME,
            model.states()
        );
    }
}

/// Each algorithm, in every layout and on every adapter.
fn compare_gpus(profiles: &[Profile], db: &crate::Database) {
    let Some((core, best)) = gpus().first().zip(gpus().last()) else { return };
    for (gpu, depth) in [(core, 8), (best, 8), (best, 16)] {
        let layout = Layout { depth, ..Layout::new(&gpu.capabilities()) };
        compare::<Msv>(profiles, db, |kernel, pairs| {
            gpu::run(&mut Session::new(gpu), layout, kernel, pairs).unwrap()
        });
        compare::<Viterbi>(profiles, db, |kernel, pairs| {
            gpu::run(&mut Session::new(gpu), layout, kernel, pairs).unwrap()
        });
        compare::<Forward>(profiles, db, |kernel, pairs| {
            gpu::run(&mut Session::new(gpu), layout, kernel, pairs).unwrap()
        });
    }
}

fn compare_levels(profiles: &[Profile], db: &crate::Database) {
    for level in levels() {
        compare::<Msv>(profiles, db, |kernel, pairs| kernel.cpu(level, &pairs));
        compare::<Viterbi>(profiles, db, |kernel, pairs| kernel.cpu(level, &pairs));
        compare::<Forward>(profiles, db, |kernel, pairs| kernel.cpu(level, &pairs));
    }
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn levels_and_gpus_give_the_scalar_scores(seed: u64) {
        let random = &mut fastrand::Rng::with_seed(seed);
        let profiles = [1..3, 3..33, 33..65, 65..129, 129..257].map(|range| {
            let states = random.usize(range);
            testing::profile(random, states)
        });
        let db = testing::database(random, &profiles, 5, 60);
        compare_levels(&profiles, &db);
        compare_gpus(&profiles, &db);
    }
}

/// Each sequence has the profile's first states and then a few from further on, so its best path
/// deletes everything between. Together the chains end at every state.
#[test]
fn delete_chains_cross_every_block_border() {
    for (states, stride) in [(64, 1), (200, 3), (1100, 67)] {
        let random = &mut fastrand::Rng::with_seed(states as u64);
        let transitions = |extend| [0.9, 0.05, 0.37, 0.5, 0.5, 0.37, extend];
        let profile = testing::with_transitions(&testing::profile(random, states), transitions(0.998));
        let codes =
            |part: &[u8]| part.iter().map(|&letter| crate::seq::alphabet::code(letter)).collect::<Vec<_>>();
        let (consensus, mut chunk) = (&profile.header.consensus, crate::db::ChunkBuilder::default());
        for resume in (6..states - 4).step_by(stride) {
            chunk.push(b"", codes(&[&consensus[..4], &consensus[resume..][..4]].concat()));
        }
        chunk.push(b"", []);
        let db = crate::Database::from_chunks(String::new(), vec![chunk.finish()], crate::FinalStop::Keep)
            .unwrap();
        let unchained = testing::with_transitions(&profile, transitions(0.007));
        let furthest = db.sequence(db.len() - 2);
        assert!(
            Viterbi::reference(&Model::new(&profile), furthest)
                > Viterbi::reference(&Model::new(&unchained), furthest)
        );
        let profiles = [profile];
        compare_levels(&profiles, &db);
        compare_gpus(&profiles, &db);
    }
}

#[test]
fn every_variant_is_portable() {
    for capabilities in all_capabilities().filter(|capabilities| !capabilities.f16) {
        for shader in &usual_shaders(&capabilities) {
            assert_portable(shader, &capabilities);
            assert_same_layout!(shader, Task { table, lanes, first_job, job_count, rows, start, exit });
            assert_same_layout!(shader, Job { word, length, leave, place });
        }
    }
}
