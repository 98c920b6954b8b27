use proptest::prelude::*;

use super::gpu::{Params, Record};
use super::*;
use crate::align::testing::Case;
use crate::engine::testing::{gpus, levels, seeded};
use crate::gpu::portability::{all_capabilities, assert_portable, assert_same_layout};
use crate::index::word_table::word;

/// The definition, one pair and one diagonal at a time. A final `*` is no residue.
fn reference(model: &Model, query: &[u8], target: &[u8]) -> i32 {
    let [query, target] = [query, target].map(|codes| codes.strip_suffix(&[STOP]).unwrap_or(codes));
    let mut hits = std::collections::BTreeSet::new();
    let target_words: Vec<_> = target.windows(3).map(|w| word([w[0], w[1], w[2]])).collect();
    for (row, w) in query.windows(3).enumerate() {
        model.neighbourhoods.visit([w[0], w[1], w[2]], |similar| {
            let columns = (0..target_words.len()).filter(|&column| target_words[column] == similar);
            hits.extend(columns.map(|column| (row as isize - column as isize, column as isize / 4)));
        });
    }
    let triggers = hits
        .iter()
        .filter(|&&(d, group)| APART.into_iter().any(|by| hits.contains(&(d, group - by as isize))));
    let segment = |&(diagonal, group): &(isize, isize)| -> i32 {
        let side = |(first, direction): (isize, isize)| {
            let (mut sum, mut best) = (0, 0);
            for step in 0..4 * REACH as isize {
                let column = first + step * direction;
                let (Some(&a), Some(&b)) =
                    (query.get((column + diagonal) as usize), target.get(column as usize))
                else {
                    break;
                };
                if step % 4 == 0 && best - sum > model.drop {
                    break;
                }
                sum += model.scores[usize::from(a)][usize::from(b)];
                best = best.max(sum);
            }
            best
        };
        side((4 * group + 3, -1)) + side((4 * group + 4, 1))
    };
    triggers.map(segment).max().unwrap_or(0)
}

fn compare(mut case: Case, matrix: &str) -> Result<usize, TestCaseError> {
    case.queries.iter_mut().for_each(|query| query.push(1));
    let (model, database) = (Model::new(&Matrix::named(matrix).unwrap(), 1).unwrap(), case.database());
    let queries: Vec<_> = case.queries.iter().map(|query| &query[..]).collect();
    let (words, chunk) = (Words::new(&model, &queries), &database.chunks()[0]);
    let input = Input { chunk, records: 1..chunk.len() };
    let pairs = (0..queries.len()).flat_map(|query| input.records.clone().map(move |record| (query, record)));
    let expected: Vec<_> = pairs
        .map(|(query, record)| (query, record, reference(&model, queries[query], &case.targets[record])))
        .filter(|&(query, record, score)| {
            score >= words.cutoffs[query] + model.length_term(chunk.length(record))
        })
        .map(|(query, record, score)| Item { query: query as u32, record: record as u32, score })
        .collect();
    let on_cpu = levels().into_iter().map(|level| words.cpu(level, &input));
    let on_gpu = gpus().iter().take(1).map(|gpu| words.gpu(&mut Session::new(gpu), &input).unwrap());
    for items in on_cpu.chain(on_gpu) {
        prop_assert_eq!(&items, &expected);
    }
    Ok(expected.len())
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn every_back_end_keeps_the_pairs_of_the_definition(seed: u64, matrix in "BLOSUM62|PAM30") {
        compare(Case::new(seed, [5, 12], [150, 150]), &matrix)?;
    }
}

#[test]
fn queries_may_be_cut_between_tiles() {
    let mut random = fastrand::Rng::with_seed(1);
    let query: Vec<_> = (0..9000).map(|_| random.u8(1..=26)).collect();
    let parts = (0..9000 - 150).step_by(50).filter(|start| (start + 400) % 1900 < 800);
    let targets: Vec<_> = parts.map(|start| query[start..start + 150].to_vec()).collect();
    let count = targets.len() - 1;
    let case = Case { scoring: Default::default(), queries: vec![query], targets };
    assert_eq!(compare(case, "BLOSUM62").unwrap(), count);
}

#[test]
fn the_shaders_are_portable() {
    for capabilities in all_capabilities() {
        let [hitting, reduction] = gpu::shaders(&capabilities);
        assert_portable(&hitting, &capabilities);
        assert_portable(&reduction, &capabilities);
        assert_same_layout!(&hitting, Params { first, end, records, drop, floor });
        assert_same_layout!(&hitting, Record { first_group, cutoff });
        assert_same_layout!(&reduction, Record { first_group, cutoff });
        assert_same_layout!(&reduction, Item { query, record, score });
    }
}
