//! Which recurrence a scan should use, and what it costs.

use rayon::prelude::*;

use crate::db::Database;
use crate::engine::Cost;
use crate::kernel::wavefront::{Model, Recurrence, Stretch, scalar};
use crate::score::Scoring;

impl Recurrence {
    /// The cost of scanning `residues` with query `rows`. Reading the residues costs as much as some rows do.
    pub fn cost(self, rows: u64, residues: u64) -> Cost {
        (rows + 128).saturating_mul(residues) / if self == Self::Bound { 128 } else { 56 }
    }

    /// The bound, unless gaps are so cheap that it would let most pairs through. A few short
    /// pairs tell how far it lies above the score.
    pub fn suited_to(scoring: &Scoring, queries: &Database, targets: &Database) -> Self {
        let pairs = targets.len().min(12);
        let models = [Self::Bound, Self::Exact].map(|recurrence| Model::upper_bound(scoring, recurrence));
        let pick = |database: &'_ Database, i: usize| -> Vec<u8> {
            let sequence = database.sequence(i * database.len() / pairs);
            sequence[sequence.len().saturating_sub(200) * i / pairs..].iter().take(200).copied().collect()
        };
        let [bounds, scores] = models.map(|model| -> i32 {
            let score = |i: usize| {
                // Reversed, so that the two are never related.
                let mut query = pick(queries, i);
                query.reverse();
                scalar::score(&model, &Stretch::whole(&query).rows(), Stretch::whole(&pick(targets, i)))
            };
            (0..pairs).into_par_iter().map(score).sum()
        });
        if (bounds - scores) * 4 > scores { Self::Exact } else { Self::Bound }
    }
}
