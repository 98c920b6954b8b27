use proptest::prelude::*;

use super::*;
use crate::align::grid::Tiling;
use crate::align::testing::{Case, MODES};
use crate::engine::Kernel;
use crate::engine::testing::{gpus, levels, seeded};

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn a_batch_gives_the_textbook_alignments_on_every_back_end(seed: u64) {
        let case = Case::new(seed, [2, 5], [300, 120]);
        let pairs: Vec<Pair> = case.pairs().map(Into::into).collect();
        for mode in MODES {
            let expected: Vec<_> = pairs.iter().map(|[query, target]| case.alignment(mode, query, target)).collect();
            let batch = Batch::new(Task { scoring: &case.scoring, mode, needs_paths: true }, pairs.clone());
            let all = 0..pairs.len();
            prop_assert_eq!(&batch.cpu(levels()[0], &all), &expected);
            for gpu in gpus().iter().step_by(2) {
                prop_assert_eq!(&batch.gpu(&mut Session::new(gpu), &all).unwrap(), &expected);
            }
        }
    }

    #[test]
    fn scores_alone_are_the_same(seed: u64) {
        let mut case = Case::new(seed, [2, 100], [80, 80]);
        case.queries.push(Vec::new());
        case.targets.push(Vec::new());
        let pairs: Vec<Pair> = case.pairs().map(Into::into).collect();
        for mode in MODES {
            let batch = Batch::new(Task { scoring: &case.scoring, mode, needs_paths: false }, pairs.clone());
            for (alignment, [query, target]) in batch.cpu(levels()[1], &(0..pairs.len())).iter().zip(&pairs) {
                prop_assert_eq!(alignment.score, case.alignment(mode, query, target).score);
            }
        }
    }

    #[test]
    fn a_gpu_sweeps_a_long_pair_as_the_cpu_does(seed: u64, parts in 2..9usize) {
        let case = Case::new(seed, [1, 1], [3000, 1500]);
        let (scoring, level) = (&case.scoring, levels()[1]);
        let (query, target) = case.pairs().next().unwrap();
        for (mode, gpu) in MODES.into_iter().zip(gpus()) {
            let is_first = std::cell::Cell::new(true);
            let sweep = |block: &Block, tiling: Tiling, keeps_tiles| {
                if !is_first.replace(false) && block.query.len() <= tiled::UNIT {
                    return Ok(Grid::sweep(level, scoring, block, tiling, keeps_tiles, &|_| {}));
                }
                let tiling = Tiling { rows: tiled::UNIT, ..tiling };
                let kernel = LongSweep { scoring, block, tiling, keeps_tiles, progress: &|_| {} };
                let grid = kernel.gpu(&mut Session::new(gpu), &()).unwrap();
                assert_eq!(kernel.check_all(level, grid.as_ref().unwrap()), Ok(()));
                Ok(grid)
            };
            let memory = parts * 8 * (query.len() + target.len());
            let tiled = Tiled { level, scoring, unit: 64, memory, sweep: &sweep };
            prop_assert_eq!(tiled.align(mode, query, target).unwrap(), case.alignment(mode, query, target));
        }
    }
}

#[test]
fn hopeless_cells_are_skipped() {
    let mut random = fastrand::Rng::with_seed(1);
    let codes: Vec<_> = (0..12_000).map(|_| random.u8(1..=4)).collect();
    let matrix = crate::score::Matrix::from_fn("plain", |a, b| if a == b { 2 } else { -3 });
    let scoring = &Scoring::new(matrix, crate::score::Gaps { open: 5, extend: 1 }).unwrap();
    let block = &Mode::Local.matrix(scoring.gaps, &codes, &codes);
    let tiling = Tiling { rows: tiled::UNIT, columns: 256 };
    let kernel = LongSweep { scoring, block, tiling, keeps_tiles: true, progress: &|_| {} };
    let far_off =
        |grid: &Grid| grid.tiles[tiling.number(block, (4000, 12_000))].as_ref().unwrap().left[1000].h;
    let whole = Block { ends: Ends::default(), ..*block };
    assert!(far_off(&Grid::sweep(levels()[0], scoring, &whole, tiling, true, &|_| {}).unwrap()) > 0);
    let on_gpus = gpus().iter().step_by(2).map(|gpu| kernel.gpu(&mut Session::new(gpu), &()).unwrap());
    for grid in on_gpus.chain([kernel.cpu(levels()[0], &())]).map(Option::unwrap) {
        assert_eq!((grid.end.score, far_off(&grid)), (24_000, 0));
        assert_eq!(kernel.check_all(levels()[0], &grid), Ok(()));
    }
}
