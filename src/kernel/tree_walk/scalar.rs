//! The reference for tests: exact matches by their definition, with no index.

use crate::index::suffix_tree::{Match, Sequences};

/// Every match of at least `min_length` letters that cannot be extended, in order.
pub fn maximal_matches(reference: &Sequences, queries: &Sequences, min_length: usize) -> Vec<Match> {
    let (text, query) = (&reference.letters, &queries.letters);
    let mut matches = Vec::new();
    for q in 1..queries.len() {
        for r in (1..reference.len()).filter(|&r| text[r - 1] != query[q - 1]) {
            let length = text[r..].iter().zip(&query[q..]).take_while(|(a, b)| a == b).count();
            matches.extend((length >= min_length).then(|| Match::new(q, length, r)));
        }
    }
    matches.sort_by_key(Match::order);
    matches
}

/// How often the letters of `found` occur in `text`.
pub fn occurrences(found: &Match, reference: &Sequences, text: &[u8]) -> usize {
    let letters = &reference.letters[found.reference as usize..][..found.length as usize];
    text.windows(letters.len()).filter(|&window| window == letters).count()
}

/// Records for a reference and for queries, made of copies, mutations, runs and random letters.
pub fn related_records(seed: u64, letters: usize) -> [Vec<Vec<u8>>; 2] {
    let mut random = fastrand::Rng::with_seed(seed);
    let alphabets: [&[u8]; 5] = [b"ACGT", b"ACGT", b"AT", b"AAACCCGGGTTTNRy-", b"ACDEFGHIKLMNPQRSTVWY*"];
    let alphabet = alphabets[random.usize(..alphabets.len())];
    let mut pool = Vec::new();
    [(); 2].map(|()| {
        let start = pool.len();
        let end = start + random.usize(1..=letters);
        while pool.len() < end {
            let length = random.usize(1..=1 + letters / [3, 10, 40][random.clone().usize(..3)]);
            let (kind, period) = (random.usize(..8), random.usize(1..4));
            let from = random.usize(..=pool.len());
            for i in 0..length {
                let letter = match kind {
                    0..4 if from + i < pool.len() && random.usize(..letters / 8 + 2) > 0 => pool[from + i],
                    4 if i >= period => pool[pool.len() - period],
                    _ => alphabet[random.usize(..alphabet.len())],
                };
                pool.push(letter);
            }
        }
        let mut cuts: Vec<_> = (0..random.usize(..4)).map(|_| random.usize(start..=end)).collect();
        cuts.extend([start, end]);
        cuts.sort_unstable();
        cuts.windows(2).map(|cut| pool[cut[0]..cut[1]].to_vec()).collect()
    })
}
