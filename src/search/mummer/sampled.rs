//! All maximal matches without a tree, for a reference that has no high-copy repeats.
//!
//! A table holds the reference's words at every `stride`-th position, so that each match of the
//! minimum length has at least one. A match is reported from the first of its words. The work grows
//! with the copies of a word, which is why other references need the tree. Where it applies, this
//! takes several times less time and memory than building the tree does.

use std::iter::successors;

use rayon::prelude::*;

use crate::index::memory::{Array, prefetch};
use crate::index::suffix_tree::letters::{REFERENCE_END, common_suffix};
use crate::index::suffix_tree::{Match, Sequences};

const WORD: usize = 16;
/// Under the first, the table is no quicker than a tree. Past the second, it gains nothing more.
const STRIDES: [usize; 2] = [4, 64];
const MOST_IN_BUCKET: u32 = 32;
/// The query positions of a task, and the tasks whose matches are in memory together.
const STRETCH: usize = 8192;
const WAVE_TASKS: usize = 64;
/// The buckets whose last two words are brought into the cache together.
const PREFETCHED: usize = 32;

/// A sampled word's number plus 1, or 0 for none, and the words in its bucket up to that one.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Link {
    sample: u32,
    count: u32,
}

pub(super) struct SampledWords<'a> {
    reference: &'a Sequences,
    min_length: usize,
    stride: usize,
    /// A bit for each hash, which turns nearly all words of a query away.
    present: Array<u32>,
    /// The last word in the bucket of the same 32 hashes, and the one before each word.
    last: Array<Link>,
    previous: Array<u32>,
}

#[inline(always)]
fn word(text: &[u8], at: usize) -> u128 {
    u128::from_le_bytes(text[at..at + WORD].try_into().expect("the slice is a word"))
}

impl<'a> SampledWords<'a> {
    /// `None` if the matches are too short for this, or some word is too common.
    pub fn new(reference: &'a Sequences, min_length: usize) -> Option<Self> {
        let stride =
            (min_length + 1).checked_sub(WORD).filter(|&stride| stride >= STRIDES[0])?.min(STRIDES[1]);
        let samples = reference.len().div_ceil(stride);
        let (present, last, previous) =
            (Array::zeroed(samples).ok()?, Array::zeroed(samples).ok()?, Array::zeroed(samples).ok()?);
        let mut table = Self { reference, min_length, stride, present, last, previous };
        for sample in 0..samples {
            let word = word(&reference.letters, sample * stride);
            if word & u128::from_ne_bytes([REFERENCE_END; WORD]) == 0 {
                let (bucket, bit) = table.hash(word);
                let last = table.last[bucket];
                if last.count == MOST_IN_BUCKET {
                    return None;
                }
                table.present[bucket] |= 1 << bit;
                table.previous[sample] = last.sample;
                table.last[bucket] = Link { sample: sample as u32 + 1, count: last.count + 1 };
            }
        }
        Some(table)
    }

    /// A bucket, and a bit of it.
    #[inline(always)]
    fn hash(&self, word: u128) -> (usize, u32) {
        // Codes have five bits, so the halves of a word of bases do not overlap.
        let folded = word as u64 ^ ((word >> 64) as u64).rotate_left(3);
        let hash = (folded ^ folded >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        let place = (hash * 32 * self.present.len() as u64) >> 32;
        (place as usize / 32, place as u32 % 32)
    }

    /// The matches whose first sampled word is at `q`: where that word is in the reference, and
    /// how many letters of the match come before it.
    #[inline(always)]
    fn openings(&self, queries: &Sequences, q: usize) -> impl Iterator<Item = (usize, usize)> {
        let (text, wanted) = (&self.reference.letters, word(&queries.letters, q));
        let sample = |link: u32| (link as usize).checked_sub(1);
        successors(sample(self.last[self.hash(wanted).0].sample), move |&last| sample(self.previous[last]))
            .map(|sample| sample * self.stride)
            .filter(move |&r| word(text, r) == wanted)
            .map(move |r| (r, common_suffix(text, r, &queries.letters, q, self.stride)))
            .filter(|&(_, before)| before < self.stride)
    }

    /// For each stretch of the queries, the positions at which a match may have its first sampled word.
    pub fn seeds(&self, queries: &Sequences) -> Vec<Vec<u32>> {
        let in_stretch = |start: usize| {
            // Without a branch, the table is read for many words at once.
            let (mut known, mut count) = ([(0, 0); STRETCH], 0);
            for q in start..queries.len().min(start + STRETCH) {
                let (bucket, bit) = self.hash(word(&queries.letters, q));
                known[count % STRETCH] = (q as u32, bucket as u32);
                count += (self.present[bucket] >> bit & 1) as usize;
            }
            let mut seeds = Vec::new();
            for known in known[..count].chunks(PREFETCHED) {
                let mut samples = [0; PREFETCHED];
                for (sample, &(_, bucket)) in samples.iter_mut().zip(known) {
                    *sample = self.last[bucket as usize].sample as usize - 1;
                }
                for _ in 0..2 {
                    for sample in &mut samples {
                        prefetch(&self.reference.letters, *sample * self.stride);
                        *sample = (self.previous[*sample] as usize).saturating_sub(1);
                    }
                }
                let places = known.iter().map(|&(q, _)| q);
                seeds.extend(places.filter(|&q| self.openings(queries, q as usize).next().is_some()));
            }
            seeds
        };
        (0..queries.len()).into_par_iter().step_by(STRETCH).map(in_stretch).collect()
    }

    /// The matches in order, made a wave at a time.
    pub fn matches(&self, queries: &Sequences, seeds: &[Vec<u32>]) -> impl Iterator<Item = Match> {
        let begun_in = move |stretch: usize| {
            let (starts, mut matches) = (stretch * STRETCH..(stretch + 1) * STRETCH, Vec::new());
            let near = seeds[stretch..].iter().take(2).flatten().map(|&q| q as usize);
            for q in near.take_while(|&q| q < starts.end + self.stride) {
                for (r, before) in
                    self.openings(queries, q).filter(|(_, before)| starts.contains(&(q - before)))
                {
                    let length = before + self.reference.extend_right(r, queries, q);
                    matches.extend(
                        (length >= self.min_length).then(|| Match::new(q - before, length, r - before)),
                    );
                }
            }
            matches.sort_unstable_by_key(Match::order);
            matches
        };
        let wave = move |first: usize| {
            (first..seeds.len().min(first + WAVE_TASKS)).into_par_iter().map(begun_in).collect::<Vec<_>>()
        };
        (0..seeds.len()).step_by(WAVE_TASKS).flat_map(wave).flatten()
    }
}
