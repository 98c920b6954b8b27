use proptest::prelude::*;

use super::gpu::{Params, shader};
use super::scalar::{maximal_matches, occurrences, related_records};
use super::*;
use crate::engine::testing::{gpus, seeded};
use crate::gpu::portability::{all_capabilities, assert_portable, assert_same_layout};
use crate::index::suffix_tree::SortedText;
use crate::index::suffix_tree::letters::{PADDING, QUERY_END, REFERENCE_END, codes};

const GOALS: [Goal; 3] = [Goal::Unique, Goal::Longest, Goal::Seeds];

fn joined(records: &[Vec<u8>], end: u8) -> Sequences {
    let text = [b" ", &records.join(&b' ')[..], &[b' '; 1 + PADDING]].concat();
    let codes = codes(false, end);
    let letters = text.iter().map(|&letter| codes[usize::from(letter)]).collect();
    Sequences::new(letters, Vec::new(), Vec::new(), Vec::new())
}

struct Case {
    reference: Sequences,
    queries: Sequences,
    tree: SuffixTree,
    rules: Rules,
}

impl Case {
    fn new(seed: u64, rules: Rules) -> Self {
        let [reference, queries] = related_records(seed, 900);
        let (reference, queries) = (joined(&reference, REFERENCE_END), joined(&queries, QUERY_END));
        let sorted = SortedText::new(&reference, 1..reference.len()).unwrap();
        let tree = SuffixTree::build(sorted, rules.min_length, true).unwrap();
        Self { reference, queries, tree, rules }
    }

    fn walk(&self) -> TreeWalk<'_> {
        TreeWalk::new(&self.tree, &self.queries, &self.rules)
    }
}

fn cases() -> impl Strategy<Value = (u64, usize, usize, usize, usize)> {
    (any::<u64>(), 0..3usize, 1..30usize, 1..70usize, 0..40usize)
}

fn case((seed, goal, min_length, piece, beyond): (u64, usize, usize, usize, usize)) -> Case {
    Case::new(seed, Rules { piece, overlap: min_length + beyond, ..Rules::new(GOALS[goal], min_length) })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn the_walk_finds_what_the_definition_does(parameters in cases()) {
        let case = case(parameters);
        let Case { reference, queries, tree, rules } = &case;
        let walk = case.walk();
        let hits = walk.finish(walk.cpu(Level::new(), &walk.pieces()));
        let mut expected = maximal_matches(reference, queries, rules.min_length);
        let mut found = Vec::new();
        for hit in &hits {
            let (q, length) = (hit.query as usize, hit.length as usize);
            found.extend(hit.below.position().map(|r| (q, r, length)));
            if rules.goal == Goal::Seeds && hit.below.position().is_none() {
                let leaves = tree.leaves().unwrap().not_after(hit.below, queries.letters[q - 1]);
                found.extend(leaves.map(|r| (q, r, length)));
            }
        }
        if rules.goal == Goal::Seeds {
            expected.iter_mut().for_each(|seed| seed.length = rules.min_length as u32);
        } else {
            expected.retain(|found| occurrences(found, reference, &reference.letters) == 1);
        }
        let mut expected: Vec<_> =
            expected.iter().map(|m| (m.query as usize, m.reference as usize, m.length as usize)).collect();
        expected.sort_unstable();
        found.sort_unstable();
        prop_assert_eq!(found, expected);
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn the_shader_agrees_with_the_cpu(parameters in cases(), first in 0..4usize) {
        let case = case(parameters);
        let walk = case.walk();
        let pieces = first.min(walk.pieces().end - 1)..walk.pieces().end;
        // The shader has no optional features, so the plainest and the fullest device will do.
        for gpu in gpus().iter().step_by(3) {
            // The append buffer overflows at once.
            case.rules.hits_a_piece.store(0, std::sync::atomic::Ordering::Relaxed);
            let hits = walk.gpu(&mut Session::new(gpu), &pieces).unwrap();
            prop_assert_eq!(hits, walk.cpu(Level::new(), &pieces));
        }
    }
}

#[test]
fn a_piece_that_takes_too_long_is_left_to_the_cpu() {
    let run = [b"A".repeat(3000)];
    let (reference, queries) = (joined(&run, REFERENCE_END), joined(&run, QUERY_END));
    let tree = SuffixTree::build(SortedText::new(&reference, 1..reference.len()).unwrap(), 20, true).unwrap();
    let rules = Rules { piece: 3000, ..Rules::new(Goal::Seeds, 20) };
    let walk = TreeWalk::new(&tree, &queries, &rules);
    for gpu in gpus().iter().take(1) {
        let hits = walk.gpu(&mut Session::new(gpu), &walk.pieces()).unwrap();
        assert!(hits.iter().any(Hit::is_unfinished) && walk.confirms(&hits));
        assert_eq!(walk.finish(hits), walk.cpu(Level::new(), &walk.pieces()));
    }
}

#[test]
fn a_hit_that_is_changed_in_any_way_is_not_confirmed() {
    let case = Case::new(7, Rules::new(Goal::Unique, 8));
    let walk = case.walk();
    let mut hits = walk.cpu(Level::new(), &walk.pieces());
    hits.retain(|hit| !hit.is_unfinished());
    assert!(hits.len() > 2 && walk.confirms(&hits));
    for hit in hits {
        let next = Child::leaf(hit.below.position().unwrap() + 1);
        let changed = [
            Hit { length: hit.length + 1, ..hit },
            Hit { length: hit.length - 1, ..hit },
            Hit { below: next, ..hit },
            Hit { query: hit.query + 1, below: next, length: hit.length - 1 },
        ];
        assert!(changed.iter().all(|&hit| !walk.confirms(&[hit])));
    }
}

#[test]
fn every_variant_is_portable() {
    let core = all_capabilities().next().unwrap();
    for goal in GOALS {
        assert_portable(&shader(goal), &core);
    }
    let shader = shader(Goal::Unique);
    assert_same_layout!(&shader, Hit { query, below, length });
    assert_same_layout!(
        &shader,
        Params {
            first_start,
            last_end,
            text_end,
            piece,
            overlap,
            min_length,
            probe_length,
            report_repeats,
            jump_table,
            jump_depth,
            width_bits
        }
    );
}
