//! Random alignment problems, and the textbook answer to them.

use super::Mode;
use crate::db::{ChunkBuilder, Database, FinalStop};
use crate::hit::{Alignment, GAP, Span};
use crate::score::{Gaps, Matrix, Scoring};
use crate::seq::alphabet::letter;

pub const MODES: [Mode; 3] = [Mode::Local, Mode::Global, Mode::SemiGlobal];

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

    /// The Smith-Waterman score.
    pub fn score(&self, query: &[u8], target: &[u8]) -> i32 {
        self.matrix(Mode::Local, query, target).into_iter().flatten().max().unwrap()
    }

    /// H, from Gotoh's three full matrices.
    pub fn matrix(&self, mode: Mode, query: &[u8], target: &[u8]) -> Vec<Vec<i32>> {
        const NEVER: i32 = i32::MIN / 2;
        let Gaps { open, extend } = self.scoring.gaps;
        let mut h = vec![vec![NEVER; target.len() + 1]; query.len() + 1];
        let (mut e, mut f) = (h.clone(), h.clone());
        for i in 0..=query.len() {
            for j in 0..=target.len() {
                if i == 0 || j == 0 {
                    let is_gap = mode == Mode::Global && i + j > 0;
                    h[i][j] = if is_gap { -open - extend * (i + j) as i32 } else { 0 };
                    continue;
                }
                e[i][j] = e[i][j - 1].max(h[i][j - 1] - open) - extend;
                f[i][j] = f[i - 1][j].max(h[i - 1][j] - open) - extend;
                let matched = h[i - 1][j - 1] + self.scoring.matrix.score(query[i - 1], target[j - 1]);
                h[i][j] = matched.max(e[i][j]).max(f[i][j]).max(if mode == Mode::Local { 0 } else { NEVER });
            }
        }
        h
    }

    /// The alignment that the tie rule of [`Aligner::realign`](super::Aligner::realign) describes.
    pub fn alignment(&self, mode: Mode, query: &[u8], target: &[u8]) -> Alignment {
        let (h, m, n) = (self.matrix(mode, query, target), query.len(), target.len());
        let cost = |length: usize| self.scoring.gaps.open + self.scoring.gaps.extend * length as i32;
        let ends = (0..=n).flat_map(|j| (0..=m).map(move |i| (i, j))).filter(|&(i, j)| match mode {
            Mode::Local => true,
            Mode::Global => (i, j) == (m, n),
            Mode::SemiGlobal => i > 0 && j > 0 && (i == m || j == n),
        });
        let end = ends.min_by_key(|&(i, j)| -h[i][j]).unwrap_or_default();
        let ((mut i, mut j), mut columns) = (end, Vec::new());
        while [h[i][j] > 0, i + j > 0, i > 0 && j > 0][mode as usize] {
            let paired = |i: usize, j: usize| h[i][j] + self.scoring.matrix.score(query[i], target[j]);
            if i > 0 && j > 0 && h[i][j] == paired(i - 1, j - 1) {
                (i, j) = (i - 1, j - 1);
                columns.push((letter(query[i]), letter(target[j])));
            } else if let Some(length) = (1..=i).find(|&k| h[i - k][j] - cost(k) == h[i][j]) {
                columns.extend(query[i - length..i].iter().rev().map(|&code| (letter(code), GAP)));
                i -= length;
            } else {
                let length = (1..=j).find(|&k| h[i][j - k] - cost(k) == h[i][j]).unwrap();
                columns.extend(target[j - length..j].iter().rev().map(|&code| (GAP, letter(code))));
                j -= length;
            }
        }
        let (query_row, target_row) = columns.into_iter().rev().unzip();
        Alignment {
            score: h[end.0][end.1],
            query: Span { range: i..end.0, frame: 0, row: query_row },
            target: Span { range: j..end.1, frame: 0, row: target_row },
        }
    }
}
