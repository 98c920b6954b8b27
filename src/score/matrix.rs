//! Substitution matrices over residue codes.

use std::io::Read;
use std::path::Path;

use super::Gaps;
use super::published::{LETTERS, MATRICES, amino_acids, from_triangle};
use crate::error::{Error, Result};
use crate::seq::Input;
use crate::seq::alphabet::{CODES, FINAL_STOP, STOP, bases, code, letter};

/// The score of each pair of residues. Users' scores are from -127 to 127.
#[derive(Clone, Debug)]
pub struct Matrix {
    name: String,
    /// By query code, then target code. Codes that are no residue score `i16::MIN`.
    scores: [[i16; CODES]; CODES],
}

impl Matrix {
    /// A built-in matrix: BLOSUM45, 50, 62, 80 or 90, or PAM30, 70 or 250.
    pub fn named(name: &str) -> Option<Self> {
        let (name, _, triangle) = MATRICES.iter().find(|(known, ..)| known.eq_ignore_ascii_case(name))?;
        Some(Self::over_letters(name, LETTERS, |a, b| from_triangle(triangle, a, b)))
    }

    /// The built-in matrix of that name, or else the matrix in that file, in NCBI's format.
    pub fn open(name_or_file: &Path) -> Result<Self> {
        if let Some(matrix) = name_or_file.to_str().and_then(Self::named) {
            return Ok(matrix);
        }
        if !name_or_file.exists() {
            let names = MATRICES.map(|(name, ..)| name).join(", ");
            return Err(Error::input(name_or_file.display(), format!("neither a file nor one of {names}")));
        }
        let input = Input::open(name_or_file)?;
        let (file, mut text) = (input.name().to_owned(), Vec::new());
        input.text().take(1 << 20).read_to_end(&mut text).map_err(|e| Error::io(&file, e))?;
        Self::parse(&file, &String::from_utf8_lossy(&text)).map_err(|problem| Error::input(file, problem))
    }

    /// Scores for DNA and RNA. As in blastn, IUPAC codes that share a base score the rounded mean
    /// over the bases of the vaguer one. Other letters count as N.
    pub fn nucleotide(reward: i8, penalty: i8) -> Self {
        Self::from_fn(&format!("match {reward}, mismatch {penalty}"), |a, b| {
            let (a, b) = (bases(a), bases(b));
            let choices = f64::from(a.count_ones().max(b.count_ones()));
            let mean = (f64::from(reward) + (choices - 1.0) * f64::from(penalty)) / choices;
            if a & b == 0 { penalty.into() } else { mean.round() as i16 }
        })
    }

    /// A matrix from the scores of codes 1 to [`STOP`].
    pub(crate) fn from_fn(name: &str, mut score: impl FnMut(u8, u8) -> i16) -> Self {
        let mut scores = [[i16::MIN; CODES]; CODES];
        for a in 1..=STOP {
            let row = &mut scores[usize::from(a)];
            (1..=STOP).for_each(|b| row[usize::from(b)] = score(a, b));
            row[usize::from(FINAL_STOP)] = row[usize::from(STOP)];
        }
        scores[usize::from(FINAL_STOP)] = scores[usize::from(STOP)];
        Self { name: name.to_owned(), scores }
    }

    /// A matrix from scores by place in `letters`. As in BLAST, U scores as C and other missing
    /// letters as X. With no X either, they get the lowest score.
    fn over_letters(name: &str, letters: &[u8], score: impl Fn(usize, usize) -> i8) -> Self {
        let find = |wanted: u8| letters.iter().position(|&known| code(known) == code(wanted));
        let is_protein = find(b'L').is_some();
        let place = |code: u8| {
            let twin = if letter(code) != b'U' {
                b'X'
            } else if is_protein {
                b'C'
            } else {
                b'T'
            };
            find(letter(code)).or(find(twin)).or(find(b'X'))
        };
        let pairs = (0..letters.len()).flat_map(|a| (0..letters.len()).map(move |b| (a, b)));
        let lowest = pairs.map(|(a, b)| score(a, b)).min().unwrap_or(0);
        Self::from_fn(name, |a, b| place(a).zip(place(b)).map_or(lowest, |(a, b)| score(a, b)).into())
    }

    fn parse(file: &str, text: &str) -> Result<Self, String> {
        let lines =
            text.lines().zip(1..).flat_map(|(line, number)| line.split('\r').map(move |part| (part, number)));
        let mut lines = lines.filter(|(line, _)| !line.trim().is_empty() && !line.trim().starts_with('#'));
        let residue = |word: &str| match word.as_bytes() {
            &[byte] if byte.is_ascii_alphabetic() || byte == b'*' => Some(byte.to_ascii_uppercase()),
            _ => None,
        };
        let (header, number) = lines.next().ok_or("the file holds no matrix")?;
        let letters: Option<Vec<u8>> = header.split_whitespace().map(residue).collect();
        let letters = letters.filter(|letters| letters.len() <= usize::from(STOP));
        let letters =
            letters.ok_or(format!("line {number}: expected the letters of the matrix's columns"))?;
        let mut rows = vec![Vec::new(); letters.len()];
        for (line, number) in lines {
            let mut words = line.split_whitespace();
            let row =
                words.next().and_then(residue).and_then(|l| letters.iter().position(|&known| known == l));
            let row = row.filter(|&row| rows[row].is_empty());
            let row =
                row.ok_or(format!("line {number}: a row must begin with a column's letter, once each"))?;
            let scores: Option<Vec<i8>> =
                words.map(|word| word.parse().ok().filter(|&s| s != i8::MIN)).collect();
            rows[row] = scores.filter(|scores| scores.len() == letters.len()).ok_or_else(|| {
                format!("line {number}: expected {} whole numbers from -127 to 127", letters.len())
            })?;
        }
        if let Some(missing) = rows.iter().position(Vec::is_empty) {
            return Err(format!("the matrix has no row for {}", char::from(letters[missing])));
        }
        let matrix = Self::over_letters(file, &letters, |a, b| rows[a][b]);
        // A copy of a built-in matrix has its statistics, whatever it does with rare letters.
        let standard = || amino_acids().into_iter();
        let agrees =
            |known: &Self| standard().all(|a| standard().all(|b| known.score(a, b) == matrix.score(a, b)));
        let known = MATRICES.iter().filter_map(|(name, ..)| Self::named(name)).find(agrees);
        Ok(Self { name: known.map_or(matrix.name, |known| known.name), scores: matrix.scores })
    }

    /// The matrix's name, or the file that it came from.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The gap costs that blastp uses with this matrix; 11 and 1 for one that it does not know.
    pub fn usual_gaps(&self) -> Gaps {
        let known = MATRICES.iter().find(|(name, ..)| *name == self.name);
        known.map_or(Gaps { open: 11, extend: 1 }, |&(_, gaps, _)| gaps)
    }

    /// BLAST's threshold for similar words with this matrix, and how far apart two hits may be.
    pub(crate) fn usual_words(&self) -> (i32, usize) {
        match self.name() {
            "BLOSUM45" => (14, 60),
            "BLOSUM80" => (12, 25),
            "PAM30" => (16, 15),
            "PAM70" => (14, 20),
            _ => (11, 40),
        }
    }

    #[inline]
    pub(crate) fn score(&self, query: u8, target: u8) -> i32 {
        self.scores[usize::from(query) % CODES][usize::from(target) % CODES].into()
    }

    /// The scores of a query code, by target code.
    #[inline]
    pub(crate) fn row(&self, query: u8) -> &[i16; CODES] {
        &self.scores[usize::from(query) % CODES]
    }

    pub(crate) fn is_symmetric(&self) -> bool {
        (0..CODES).all(|a| (0..a).all(|b| self.scores[a][b] == self.scores[b][a]))
    }

    pub(crate) fn lowest(&self) -> i32 {
        // Codes that are no residue wrap around to the top.
        let scores = self.scores.as_flattened().iter().map(|score| score.wrapping_sub(1));
        scores.min().map_or(0, |lowest| i32::from(lowest) + 1)
    }

    pub(crate) fn highest(&self) -> i32 {
        self.scores.as_flattened().iter().copied().max().map_or(0, i32::from)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::engine::testing::{fuzzed, mutate};

    proptest! {
        #![proptest_config(fuzzed(2000))]

        #[test]
        fn a_damaged_matrix_is_refused_or_fits_in_8_bits(seed: u64) {
            let mut text = b"# note\n   A  L  X  *\nA  4 -1 0 -4\nL -1 127 -1 -4\nX 0 -1 -1 -127\n* -4 -4 -4 1\n".to_vec();
            mutate(&mut text, seed);
            for matrix in Matrix::parse("file", &String::from_utf8_lossy(&text)).iter() {
                prop_assert!((1..=FINAL_STOP).all(|a| (1..=FINAL_STOP).all(|b| matrix.score(a, b).abs() <= 127)));
            }
        }
    }
}
