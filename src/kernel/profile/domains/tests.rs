use proptest::prelude::*;

use super::super::plan7::tests::scalar_forward;
use super::*;
use crate::engine::testing::{levels, seeded};
use crate::hmm::{Column, testing};

proptest! {
    #![proptest_config(seeded(60))]

    /// HMMER itself is the reference for the envelopes and alignments, in `tests/hmmer.rs`.
    #[test]
    fn every_level_finds_the_same_sound_domains(seed: u64, states in 1..150_usize) {
        let random = &mut fastrand::Rng::with_seed(seed);
        let profile = testing::profile(random, states);
        let (model, sequence) = (Model::new(&profile), testing::sequence(random, &profile, 300));
        let (other, is_first) = (testing::sequence(random, &profile, 300), random.bool());
        let find = |level, is_alone: bool| {
            let (parse, rows) = if is_alone {
                let [parse] = Parse::new(level, &model, [&sequence]);
                let [rows] = Parse::decode([&parse]);
                (parse, rows)
            } else {
                let parses = Parse::new(level, &model, if is_first { [&sequence, &other] } else { [&other, &sequence] });
                let rows = Parse::decode(parses.each_ref());
                parses.into_iter().zip(rows).nth(usize::from(!is_first)).unwrap()
            };
            let Domains { envelopes, estimates, null2 } = parse.domains(&rows, 42).unwrap();
            let envelopes: Vec<_> = envelopes.into_iter().map(|e| (e.span, e.nats, e.null2, e.alignment)).collect();
            (parse.nats, estimates, null2, envelopes)
        };
        let found = find(Level::new(), true);
        for level in levels() {
            prop_assert_eq!(&find(level, true), &found);
            prop_assert_eq!(&find(level, false), &found);
        }
        let is_close = |nats: f32, expected: f64| (f64::from(nats) - expected).abs() < 1e-3;
        prop_assert!(is_close(found.0, scalar_forward(&profile, &sequence, Mode::many_domains(sequence.len()))));
        for (span, nats, _, Alignment { states, residues, columns, correct }) in found.3 {
            let mode = Mode::one_domain(sequence.len());
            prop_assert!(is_close(nats, scalar_forward(&profile, &sequence[span.range()], mode)));
            prop_assert!(span.from <= residues.from && residues.to <= span.to);
            prop_assert!(correct <= span.len() as f32 + 0.01);
            let count = |is_counted: fn(&&Column) -> bool| columns.iter().filter(is_counted).count();
            prop_assert_eq!(count(|&&column| column != Column::Delete), residues.len());
            prop_assert_eq!(count(|column| !matches!(column, Column::Insert(_))), states.len());
        }
    }

    #[test]
    fn as_many_domains_end_as_begin(seed: u64, states in 1..150_usize) {
        let random = &mut fastrand::Rng::with_seed(seed);
        let profile = testing::profile(random, states);
        let (model, sequence) = (Model::new(&profile), testing::sequence(random, &profile, 300));
        let last = Parse::decode(Parse::new(Level::new(), &model, [&sequence]).each_ref())[0][sequence.len()];
        prop_assert!(last.begun > 0.999 && (last.begun - last.ended).abs() < 1e-3);
    }
}
