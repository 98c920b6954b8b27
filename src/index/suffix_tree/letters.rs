//! The codes that exact matching works on, and how stretches of them are compared.
//!
//! The four bases come first, since a node has a slot for each of them. References and queries
//! end with different codes, so that no comparison runs from one record into the next.

/// Letters below this code are A, C, G and T.
pub const BASES: u8 = 4;
/// Ends a query, and stands for a query letter that may not match.
pub const QUERY_END: u8 = 31;
/// Ends a reference record, and stands for a reference letter that may not match. It is the only
/// code with this bit, and does not even match itself.
pub const REFERENCE_END: u8 = 32;
/// End codes after a text, so that it can be read a word at a time.
pub const PADDING: usize = 32;

/// Every letter in the order of its code, and the complement of each.
const LETTERS: &[u8] = b"acgtnrykmswbdhvefijlopquxz*-.";
const COMPLEMENTS: &[u8] = b"tgcanyrmkswvhdbnnnnnnnnnnnnnn";
/// The letters that a sequence reader would otherwise leave out.
pub const GAPS: &[u8] = b"-.";

/// The code of each byte. With `bases_only`, all but A, C, G and T become `end`.
pub fn codes(bases_only: bool, end: u8) -> [u8; 256] {
    let mut codes = [end; 256];
    let letters = if bases_only { &LETTERS[..BASES.into()] } else { LETTERS };
    for (code, &letter) in (0..).zip(letters) {
        codes[usize::from(letter)] = code;
        codes[usize::from(letter.to_ascii_uppercase())] = code;
    }
    codes
}

/// The complement of each query code.
pub fn complements() -> [u8; 256] {
    let (codes, mut complements) = (codes(false, QUERY_END), [QUERY_END; 256]);
    for (slot, &letter) in complements.iter_mut().zip(COMPLEMENTS) {
        *slot = codes[usize::from(letter)];
    }
    complements
}

/// The lower-case letter of a code that is no end.
pub fn letter(code: u8) -> Option<u8> {
    LETTERS.get(usize::from(code)).copied()
}

const fn in_each_byte(byte: u8) -> u64 {
    u64::from_ne_bytes([byte; 8])
}

#[inline(always)]
fn eight(text: &[u8], at: usize) -> [u8; 8] {
    text[at..at + 8].try_into().expect("the slice has eight bytes")
}

/// How many letters, up to `most`, are the same from `reference[r]` and `other[o]` on.
#[inline(always)]
pub fn common_prefix(reference: &[u8], r: usize, other: &[u8], o: usize, most: usize) -> usize {
    let mut length = 0;
    while length < most {
        let word = u64::from_le_bytes(eight(reference, r + length));
        let differing = word ^ u64::from_le_bytes(eight(other, o + length));
        let stops = differing | word & in_each_byte(REFERENCE_END);
        if stops != 0 {
            return most.min(length + stops.trailing_zeros() as usize / 8);
        }
        length += 8;
    }
    most
}

/// How many letters, up to `most`, are the same just before `reference[r]` and `query[q]`.
#[inline(always)]
pub fn common_suffix(reference: &[u8], r: usize, query: &[u8], q: usize, most: usize) -> usize {
    let pairs = reference[..r].iter().rev().zip(query[..q].iter().rev());
    pairs.take(most).take_while(|(a, b)| a == b).count()
}

/// The `count` letters from `text[at]` on, 1 to 16, as a number in base 4, if they are all bases.
#[inline(always)]
pub fn pack(text: &[u8], at: usize, count: usize) -> Option<usize> {
    let letters = u128::from_be_bytes(text[at..at + 16].try_into().expect("the slice has 16 bytes"));
    let letters = letters >> (128 - 8 * count);
    let (high, low) = ((letters >> 64) as u64, letters as u64);
    let squeeze = |word: u64| {
        let word = (word | word >> 6) & 0x000f_000f_000f_000f;
        let word = (word | word >> 12) & 0x0000_00ff_0000_00ff;
        (word | word >> 24) as u16 as usize
    };
    ((high | low) & !in_each_byte(BASES - 1) == 0).then(|| squeeze(high) << 16 | squeeze(low))
}
