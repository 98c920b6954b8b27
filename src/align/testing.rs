//! Random alignment problems, and the textbook answer to them.

use crate::db::{ChunkBuilder, Database, FinalStop};
use crate::score::{Gaps, Matrix, Scoring};

pub struct Case {
    pub scoring: Scoring,
    pub queries: Vec<Vec<u8>>,
    pub targets: Vec<Vec<u8>>,
}

impl Case {
    /// `counts` queries and targets of up to `lengths` residues. Many targets are mutated parts
    /// of a query, so that alignments are long and have gaps.
    pub fn new(seed: u64, counts: [usize; 2], lengths: [usize; 2]) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let matrix = match random.u8(..4) {
            0 => Matrix::named("BLOSUM62").unwrap(),
            1 => Matrix::named("PAM30").unwrap(),
            2 => Matrix::from_fn(
                "wide",
                |a, b| if a == b { random.i16(0..=127) } else { random.i16(-127..30) },
            ),
            _ => Matrix::from_fn("narrow", |a, b| if a == b { random.i16(0..9) } else { random.i16(-6..3) }),
        };
        let most =
            if random.u8(..8) == 0 { Gaps { open: 300, extend: 200 } } else { Gaps { open: 13, extend: 4 } };
        let gaps = Gaps { open: random.i32(0..=most.open), extend: random.i32(0..=most.extend) };
        let letters = 1..=if random.bool() { 4 } else { 27 };
        let fresh = |random: &mut fastrand::Rng, longest: usize| -> Vec<u8> {
            (0..random.usize(1..=longest)).map(|_| random.u8(letters.clone())).collect()
        };
        let queries: Vec<_> = (0..counts[0]).map(|_| fresh(&mut random, lengths[0])).collect();
        let mut target = || {
            let (mut target, query) =
                (fresh(&mut random, lengths[1]), &queries[random.usize(..queries.len())]);
            let mut at = random.usize(..2 * query.len());
            for residue in &mut target {
                match random.u8(..16) {
                    0 => at += random.usize(..12),
                    1..4 => {}
                    _ => (*residue, at) = (query.get(at).copied().unwrap_or(*residue), at + 1),
                }
            }
            target
        };
        let targets = (0..counts[1]).map(|_| target()).collect();
        Self { scoring: Scoring::new(matrix, gaps).unwrap(), queries, targets }
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.queries.iter().flat_map(|query| self.targets.iter().map(move |target| (&query[..], &target[..])))
    }

    /// Whether a sequence is long enough for kernels to cut it.
    pub fn is_long(&self) -> bool {
        self.queries.iter().chain(&self.targets).any(|sequence| sequence.len() > 4000)
    }

    pub fn database(&self) -> Database {
        let mut builder = ChunkBuilder::default();
        self.targets.iter().for_each(|target| builder.push(b"target", target.iter().copied()));
        Database::from_chunks("targets".into(), vec![builder.finish()], FinalStop::Keep).unwrap()
    }

    /// The Smith-Waterman score, from Gotoh's three full matrices.
    pub fn score(&self, query: &[u8], target: &[u8]) -> i32 {
        let Gaps { open, extend } = self.scoring.gaps;
        let mut h = vec![vec![0; target.len() + 1]; query.len() + 1];
        let (mut e, mut f) = (h.clone(), h.clone());
        for i in 1..=query.len() {
            for j in 1..=target.len() {
                e[i][j] = e[i][j - 1].max(h[i][j - 1] - open) - extend;
                f[i][j] = f[i - 1][j].max(h[i - 1][j] - open) - extend;
                let matched = h[i - 1][j - 1] + self.scoring.matrix.score(query[i - 1], target[j - 1]);
                h[i][j] = matched.max(e[i][j]).max(f[i][j]).max(0);
            }
        }
        h.into_iter().flatten().max().unwrap()
    }
}
