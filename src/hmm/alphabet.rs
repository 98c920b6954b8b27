//! What each letter of a sequence means to a profile.

use std::sync::LazyLock;

use crate::seq::alphabet::{FINAL_STOP, Molecule, code, letter};

/// Residue codes that a stored sequence or its separators can have are below this number.
pub const SYMBOLS: usize = FINAL_STOP as usize + 1;

/// The kind of sequence that a profile models.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alphabet {
    /// Proteins.
    Amino,
    /// DNA, in which U reads as T.
    Dna,
    /// RNA, in which T reads as U.
    Rna,
}

/// HMMER's null model: the residue frequencies of Swiss-Prot 50.8.
const AMINO_FREQUENCIES: [f32; 20] = [
    0.0787945, 0.0151600, 0.0535222, 0.0668298, 0.0397062, 0.0695071, 0.0229198, 0.0590092, 0.0594422,
    0.0963728, 0.0237718, 0.0414386, 0.0482904, 0.0395639, 0.0540978, 0.0683364, 0.0540687, 0.0673417,
    0.0114135, 0.0304133,
];

/// For each code, the residues that it stands for, as rising columns of a profile file.
type Meanings = [Vec<usize>; SYMBOLS];

/// Each word of `synonyms` is a letter followed by the residues that it stands for.
fn meanings(residues: &[u8], synonyms: &str) -> Meanings {
    let mut meanings = Meanings::default();
    for (column, &residue) in residues.iter().enumerate() {
        meanings[usize::from(code(residue))] = vec![column];
    }
    for word in synonyms.split(' ').map(str::as_bytes) {
        let columns = (0..residues.len()).filter(|&column| word[1..].contains(&residues[column]));
        meanings[usize::from(code(word[0]))] = columns.collect();
    }
    meanings
}

impl Alphabet {
    /// The residues, in the order of a profile file's columns.
    pub(crate) fn residues(self) -> &'static [u8] {
        match self {
            Self::Amino => b"ACDEFGHIKLMNPQRSTVWY",
            Self::Dna => b"ACGT",
            Self::Rna => b"ACGU",
        }
    }

    pub(crate) fn frequencies(self) -> &'static [f32] {
        if self == Self::Amino { &AMINO_FREQUENCIES } else { &[0.25; 4] }
    }

    pub(crate) fn molecule(self) -> Molecule {
        if self == Self::Amino { Molecule::Protein } else { Molecule::Nucleotide }
    }

    /// The columns that each code stands for. `*`, separators and foreign letters have none.
    pub(crate) fn meanings(self) -> &'static Meanings {
        static AMINO: LazyLock<Meanings> =
            LazyLock::new(|| meanings(Alphabet::Amino.residues(), "BDN JIL ZEQ UC OK XACDEFGHIKLMNPQRSTVWY"));
        static NUCLEIC: LazyLock<Meanings> = LazyLock::new(|| {
            meanings(b"ACGT", "UT IA RAG YCT MAC KGT SCG WAT HACT BCGT VACG DAGT NACGT XACGT")
        });
        if self == Self::Amino { &AMINO } else { &NUCLEIC }
    }

    /// The upper-case letter that alignments show for a code.
    pub(crate) fn letter(self, code: u8) -> u8 {
        match (self, letter(code)) {
            (Self::Dna, b'U') => b'T',
            (Self::Rna, b'T') => b'U',
            (Self::Dna | Self::Rna, b'X') => b'N',
            (Self::Dna | Self::Rna, b'I') => b'A',
            (_, letter) => letter,
        }
    }
}
