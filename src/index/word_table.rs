//! The neighbourhood table of some protein queries: for each word of three residues, the places
//! in the queries that it resembles.

use crate::score::{Matrix, amino_acids};
use crate::seq::alphabet::{CODES, FINAL_STOP, SEPARATOR};

pub const WORD: usize = 3;
/// Words are numbered below this.
pub const WORDS: usize = CODES.pow(WORD as u32);

#[inline(always)]
pub fn word([a, b, c]: [u8; WORD]) -> usize {
    (usize::from(a) | usize::from(b) << 5 | usize::from(c) << 10) % WORDS
}

/// Which words resemble which: those that score at least a threshold, and each word itself.
pub struct Neighbourhoods {
    threshold: i32,
    /// For each query code, the amino acids with their scores, best first.
    ranked: [[(i32, u8); 20]; CODES],
}

impl Neighbourhoods {
    pub fn new(matrix: &Matrix, threshold: i32) -> Self {
        let ranked = std::array::from_fn(|query| {
            let mut scores = amino_acids().map(|target| (matrix.score(query as u8, target), target));
            scores.sort_unstable_by(|a, b| b.cmp(a));
            scores
        });
        Self { threshold, ranked }
    }

    /// Visits each word of standard amino acids that resembles `query`, once.
    pub fn visit(&self, query: [u8; WORD], mut visit: impl FnMut(usize)) {
        if query.iter().any(|code| [SEPARATOR, FINAL_STOP].contains(code)) {
            return;
        }
        let [firsts, seconds, thirds] = query.map(|code| &self.ranked[usize::from(code)]);
        for (first, a) in firsts.iter().take_while(|a| a.0 + seconds[0].0 + thirds[0].0 >= self.threshold) {
            for (second, b) in seconds.iter().take_while(|b| first + b.0 + thirds[0].0 >= self.threshold) {
                let thirds = thirds.iter().take_while(|c| first + second + c.0 >= self.threshold);
                thirds.for_each(|(_, c)| visit(word([*a, *b, *c])));
            }
        }
        let own = query.map(|code| Some(self.ranked[usize::from(code)].iter().find(|own| own.1 == code)?.0));
        if own.into_iter().sum::<Option<i32>>().is_some_and(|score| score < self.threshold) {
            visit(word(query));
        }
    }
}

pub struct WordTable<Row> {
    /// Where the rows of each word begin, and where those of the last end.
    pub starts: Vec<u32>,
    pub rows: Vec<Row>,
}

impl<Row: Copy + Default + TryFrom<usize>> WordTable<Row> {
    /// `codes` are queries parted by separators. Every place in them must fit in a `Row`.
    pub fn new(neighbourhoods: &Neighbourhoods, codes: &[u8]) -> Self {
        let (mut entries, mut starts) = (Vec::new(), vec![0_u32; WORDS + 1]);
        for (row, query) in codes.windows(WORD).enumerate() {
            let row = Row::try_from(row).ok().expect("the row type is wide enough");
            neighbourhoods.visit([query[0], query[1], query[2]], |word| {
                entries.push((word as u16, row));
                starts[word] += 1;
            });
        }
        (0..WORDS).for_each(|word| starts[word + 1] += starts[word]);
        let mut rows = vec![Row::default(); entries.len()];
        for &(word, row) in entries.iter().rev() {
            starts[usize::from(word)] -= 1;
            rows[starts[usize::from(word)] as usize] = row;
        }
        Self { starts, rows }
    }

    /// The places whose words resemble `word`, in rising order.
    #[inline(always)]
    pub fn rows(&self, word: usize) -> &[Row] {
        &self.rows[self.starts[word] as usize..self.starts[word + 1] as usize]
    }
}
