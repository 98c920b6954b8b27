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
            let batch = Batch::<true>::new(Task { scoring: &case.scoring, mode, needs_paths: true }, pairs.clone(), Vec::new());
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
            let batch = Batch::<true>::new(Task { scoring: &case.scoring, mode, needs_paths: false }, pairs.clone(), Vec::new());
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
                if !is_first.replace(false) && block.query.len() <= long_gpu::BAND_ROWS {
                    return Ok(Grid::sweep(level, scoring, block, tiling, keeps_tiles, &|_| {}));
                }
                let tiling = Tiling { rows: long_gpu::BAND_ROWS, ..tiling };
                let kernel = LongSweep { scoring, block, tiling, keeps_tiles, progress: &|_| {} };
                let grid = kernel.gpu(&mut Session::new(gpu), &()).unwrap();
                let ours = Grid::sweep(level, scoring, block, tiling, true, &|_| {}).unwrap();
                let theirs = grid.as_ref().unwrap();
                assert_eq!(theirs.end, ours.end);
                assert!(theirs.tiles.iter().zip(&ours.tiles).all(|(tile, ours)| tile.is_none() || tile == ours));
                Ok(grid)
            };
            let memory = parts * 8 * (query.len() + target.len());
            let tiled = Tiled { level, scoring, unit: 64, memory, sweep: &sweep };
            prop_assert_eq!(tiled.align(mode, query, target).unwrap(), case.alignment(mode, query, target));
        }
    }
}
