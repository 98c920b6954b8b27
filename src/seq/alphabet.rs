//! Residue codes. Proteins and nucleotides share them: a letter's code is its place in the
//! Latin alphabet, and each scoring system decides what the letter means.

/// Codes are below this number.
pub const CODES: usize = 32;
/// Fills the space between stored sequences.
pub const SEPARATOR: u8 = 0;
/// A `*` inside a sequence.
pub const STOP: u8 = 27;
/// A `*` that ends a sequence. It has a code of its own because commands differ on whether it
/// counts, and all of them read the same stored bytes.
pub const FINAL_STOP: u8 = 28;

/// The code of an ASCII letter of either case, or of `*`.
pub const fn code(letter: u8) -> u8 {
    if letter == b'*' { STOP } else { letter & 31 }
}

/// The upper-case letter of a code.
pub const fn letter(code: u8) -> u8 {
    if code >= STOP { b'*' } else { code | 64 }
}

/// A letter's place here is its set of bases, one bit each for A, C, G and T.
const IUPAC: &[u8; 16] = b"-ACMGRSVTWYHKDBN";

/// The bases that a nucleotide's code may stand for. Letters that are no IUPAC code count as N.
pub fn bases(code: u8) -> u8 {
    let letter = if letter(code) == b'U' { b'T' } else { letter(code) };
    IUPAC.iter().position(|&known| known == letter).unwrap_or(15) as u8
}

/// The code for a set of bases that is not empty.
pub fn of_bases(bases: u8) -> u8 {
    code(IUPAC[usize::from(bases)])
}

/// What a set of sequences is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Molecule {
    /// Amino acids.
    Protein,
    /// DNA or RNA.
    #[value(alias = "dna")]
    Nucleotide,
}

impl Molecule {
    /// Judges by composition. `None` means that the residues could be either, as `GATTACA` can.
    pub(crate) fn of(codes: impl Iterator<Item = u8>) -> Option<Self> {
        const LONGEST_AMBIGUOUS: usize = 17;
        const LONGEST_PRIMER: usize = 200;
        let mut counts = [0; CODES];
        codes.for_each(|code| counts[usize::from(code)] += 1);
        let count = |letters: &[u8]| -> usize { letters.iter().map(|&l| counts[usize::from(code(l))]).sum() };
        // N and X mask both kinds of sequence, so they are no evidence.
        let (bases, ambiguous, amino) = (count(b"ACGTU"), count(b"RYSWKMBDHV"), count(b"EFIJLOPQZ"));
        let total = bases + ambiguous + amino;
        // Degenerate primers hold inosine, or up to one IUPAC code in two.
        let is_vague = amino > 0 || bases * 4 < total * 3;
        let may_be_primer = is_vague && total <= LONGEST_PRIMER && amino == count(b"I") && bases * 2 >= total;
        // Silk and antifreeze proteins are spelled with three of the four bases.
        let has_every_base = [&b"A"[..], b"C", b"G", b"TU"].into_iter().all(|base| count(base) > 0);
        if may_be_primer && has_every_base {
            None
        } else if amino * 50 > total || (bases * 4 < total * 3 && total > LONGEST_AMBIGUOUS) {
            Some(Self::Protein)
        } else {
            (total > LONGEST_AMBIGUOUS && has_every_base).then_some(Self::Nucleotide)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn composition_tells_the_molecule() {
        let of = |text: &str| Molecule::of(text.bytes().map(code));
        assert_eq!(of("GATTACA"), None);
        assert_eq!(of("XXXXXXXXXXXXXXXXXXXXXXXXXXXXXX"), None);
        assert_eq!(of("GGWACWGGWTGAACWGTWTAYCCYCC"), None);
        assert_eq!(of("TAIACYTCIGGRTGICCRAARAAYCA"), None);
        assert_eq!(of("AATAATAATAATAATAATAATAATAATAATA"), None);
        assert_eq!(of("MKVLE"), Some(Molecule::Protein));
        assert_eq!(of("acgtnnnnRYacguacgtacgtacgt"), Some(Molecule::Nucleotide));
    }
}
