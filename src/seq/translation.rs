//! Reverse complements, and translation by NCBI's genetic codes.

use std::sync::LazyLock;

use rayon::prelude::*;

use super::alphabet::{CODES, bases, code, of_bases};

/// Each code's number, and the amino acid of each codon from AAA, AAC, AAG and AAT to TTT.
#[rustfmt::skip]
const TABLES: &[(u8, &[u8; 64])] = &[
    (1, b"KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSS*CWCLFLF"),
    (2, b"KNKNTTTT*S*SMIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSSWCWCLFLF"),
    (3, b"KNKNTTTTRSRSMIMIQHQHPPPPRRRRTTTTEDEDAAAAGGGGVVVV*Y*YSSSSWCWCLFLF"),
    (4, b"KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSSWCWCLFLF"),
    (5, b"KNKNTTTTSSSSMIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSSWCWCLFLF"),
    (6, b"KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVVQYQYSSSS*CWCLFLF"),
    (9, b"NNKNTTTTSSSSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSSWCWCLFLF"),
    (10, b"KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSSCCWCLFLF"),
    (11, b"KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSS*CWCLFLF"),
    (12, b"KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLSLEDEDAAAAGGGGVVVV*Y*YSSSS*CWCLFLF"),
    (13, b"KNKNTTTTGSGSMIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSSWCWCLFLF"),
    (14, b"NNKNTTTTSSSSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVVYY*YSSSSWCWCLFLF"),
    (15, b"KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*YQYSSSS*CWCLFLF"),
    (16, b"KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*YLYSSSS*CWCLFLF"),
    (21, b"NNKNTTTTSSSSMIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSSWCWCLFLF"),
    (22, b"KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*YLY*SSS*CWCLFLF"),
    (23, b"KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSS*CWC*FLF"),
    (24, b"KNKNTTTTSSKSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSSWCWCLFLF"),
    (25, b"KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSSGCWCLFLF"),
    (26, b"KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLALEDEDAAAAGGGGVVVV*Y*YSSSS*CWCLFLF"),
    (27, b"KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVVQYQYSSSSWCWCLFLF"),
    (28, b"KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVVQYQYSSSSWCWCLFLF"),
    (29, b"KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVVYYYYSSSS*CWCLFLF"),
    (30, b"KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVVEYEYSSSS*CWCLFLF"),
    (31, b"KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVVEYEYSSSSWCWCLFLF"),
    (32, b"KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*YWYSSSS*CWCLFLF"),
    (33, b"KNKNTTTTSSKSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVVYY*YSSSSWCWCLFLF"),
];

/// The code of the nucleotide that pairs with `code`.
pub fn complement(code: u8) -> u8 {
    of_bases(bases(code).reverse_bits() >> 4)
}

pub fn reverse_complement(codes: &[u8]) -> Vec<u8> {
    let complements: [u8; CODES] = std::array::from_fn(|code| complement(code as u8));
    codes.iter().rev().map(|&code| complements[usize::from(code) % CODES]).collect()
}

/// Turns codons into amino acids.
#[derive(Clone, Debug)]
pub struct GeneticCode {
    /// By the sets of bases in a codon's three places, 4 bits each.
    amino_acids: Vec<u8>,
}

impl GeneticCode {
    /// The code with this NCBI number: 1 is the standard code, and 11 that of bacteria.
    pub fn numbered(number: u8) -> Option<Self> {
        let (_, table) = TABLES.iter().find(|&&(known, _)| known == number)?;
        // For each codon of sets, a bit for the code of each of its readings.
        let mut readings = vec![0_u32; 1 << 12];
        for (codon, &letter) in table.iter().enumerate() {
            let [a, b, c] = [4, 2, 0].map(|shift| 1 << (codon >> shift & 3));
            readings[a << 8 | b << 4 | c] = 1 << code(letter);
        }
        for shift in [0, 4, 8] {
            for sets in 0..readings.len() {
                let set = sets & 15 << shift;
                let first = set & set.wrapping_neg();
                readings[sets] |= readings[sets - first] | readings[sets - set + first];
            }
        }
        // A codon with IUPAC codes gives the narrowest letter that covers all of its readings.
        let twins = [b"BDN", b"ZEQ", b"JIL"].map(|letters| letters.map(code));
        let amino_acid = |readings: u32| {
            let twin = twins.iter().find(|[_, a, b]| readings == 1 << a | 1 << b).map(|twin| twin[0]);
            if readings.is_power_of_two() { readings.ilog2() as u8 } else { twin.unwrap_or(code(b'X')) }
        };
        Some(Self { amino_acids: readings.into_iter().map(amino_acid).collect() })
    }

    /// The amino acids of the whole codons in a `frame`: 1 to 3, or on the other strand -1 to -3.
    pub(crate) fn translate(&self, codes: &[u8], frame: i8) -> Vec<u8> {
        const CODONS_FOR_A_THREAD: usize = 1 << 16;
        static SETS: LazyLock<[[u8; CODES]; 2]> = LazyLock::new(|| {
            [|code| code, complement].map(|read| std::array::from_fn(|code| bases(read(code as u8))))
        });
        let (sets, skipped) = (&SETS[usize::from(frame < 0)], usize::from(frame.unsigned_abs()) - 1);
        let amino_acid = |codon: [u8; 3]| {
            let [a, b, c] = codon.map(|code| usize::from(sets[usize::from(code) % CODES]));
            self.amino_acids[a << 8 | b << 4 | c]
        };
        if frame < 0 {
            let codons = codes[..codes.len().saturating_sub(skipped)].as_rchunks().1.par_iter().rev();
            codons.with_min_len(CODONS_FOR_A_THREAD).map(|&[c, b, a]| amino_acid([a, b, c])).collect()
        } else {
            let codons = codes[codes.len().min(skipped)..].as_chunks().0.par_iter();
            codons.with_min_len(CODONS_FOR_A_THREAD).map(|&codon| amino_acid(codon)).collect()
        }
    }
}

impl Default for GeneticCode {
    fn default() -> Self {
        Self::numbered(1).expect("the standard code is built in")
    }
}

#[cfg(test)]
mod tests {
    use super::super::alphabet::letter;
    use super::*;

    #[test]
    fn codons_and_complements() {
        let codes = b"ATGUGAGCNRAYNNNTA".map(code);
        let text = |codes: Vec<u8>| String::from_utf8(codes.into_iter().map(letter).collect()).unwrap();
        assert_eq!(text(GeneticCode::default().translate(&codes, 1)), "M*ABX");
        assert_eq!(text(GeneticCode::numbered(4).unwrap().translate(&codes, 1)), "MWABX");
        assert_eq!(text(reverse_complement(&codes)), "TANNNRTYNGCTCACAT");
        for frame in 1..=3 {
            let other = &reverse_complement(&codes)[frame as usize - 1..];
            assert_eq!(
                GeneticCode::default().translate(&codes, -frame),
                GeneticCode::default().translate(other, 1)
            );
            assert!(GeneticCode::default().translate(&codes[..1], -frame).is_empty());
        }
    }

    #[test]
    fn vague_codons_give_the_narrowest_letter() {
        let protein = GeneticCode::default().translate(&b"YTRMGRTRASARMTTWSNTGS".map(code), 1);
        assert_eq!(protein, b"LR*ZJXX".map(code));
    }
}
