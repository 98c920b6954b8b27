//! Reverse complements, and translation by NCBI's genetic codes.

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
        // A codon with IUPAC codes gives the narrowest letter that covers all of its readings.
        let amino_acid = |sets: usize| {
            let fits =
                |codon: &usize| (0..3).all(|place| sets >> (4 * place + (codon >> (2 * place) & 3)) & 1 == 1);
            let mut readings: Vec<u8> = (0..64).filter(fits).map(|codon| table[codon]).collect();
            readings.sort_unstable();
            readings.dedup();
            code(match &readings[..] {
                &[only] => only,
                b"DN" => b'B',
                b"EQ" => b'Z',
                b"IL" => b'J',
                _ => b'X',
            })
        };
        Some(Self { amino_acids: (0..1 << 12).map(amino_acid).collect() })
    }

    /// The codes of the amino acids of each whole codon.
    pub(crate) fn translate(&self, codes: &[u8]) -> impl Iterator<Item = u8> {
        let sets: [usize; CODES] = std::array::from_fn(|code| bases(code as u8).into());
        let index = move |codon: &[u8; 3]| {
            codon.iter().fold(0, |all, &code| all << 4 | sets[usize::from(code) % CODES])
        };
        codes.as_chunks().0.iter().map(move |codon| self.amino_acids[index(codon)])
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
        assert_eq!(text(GeneticCode::default().translate(&codes).collect()), "M*ABX");
        assert_eq!(text(GeneticCode::numbered(4).unwrap().translate(&codes).collect()), "MWABX");
        assert_eq!(text(reverse_complement(&codes)), "TANNNRTYNGCTCACAT");
    }
}
