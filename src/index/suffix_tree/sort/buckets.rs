//! Sorts suffixes by their first [`DEPTH`] letters: into buckets, then by the digits of a packed
//! prefix, and where that ties by comparing the text.
//!
//! A packed prefix has two bits a base. Any other letter comes after T, so it and all that follows
//! it are packed as T. Prefixes that differ are then in the order of their suffixes.

use std::ops::Range;

use rayon::prelude::*;

use super::super::letters::{BASES, pack};
use super::DEPTH;
use crate::index::memory::prefetch;

/// About this many suffixes of a bucket are sorted within a core's own cache.
const BUCKET_SUFFIXES: usize = 8192;
/// With more buckets, the ends that are being filled no longer stay in the cache.
const MOST_BUCKET_BITS: u32 = 13;
/// The letters in a packed prefix.
const PREFIX: usize = 24;
const DIGITS: usize = 3;
const DIGIT_BITS: usize = 11;
/// An item holds the digits, and below them the suffix.
const SUFFIX_BITS: usize = 64 - DIGITS * DIGIT_BITS;
/// A tie of more than this share of the suffixes is left open, since one core would sort it.
const LARGEST_TIE: usize = 512;
/// How many suffixes ahead the text is prefetched.
const LOOKAHEAD: usize = 32;

pub(super) struct Bucket<'a> {
    pub number: usize,
    first_rank: usize,
    pub suffixes: &'a mut [u32],
}

pub(super) struct Sorter<'a> {
    /// The text with its padding.
    text: &'a [u8],
    length: usize,
    bucket_bits: u32,
}

impl<'a> Sorter<'a> {
    pub fn new(text: &'a [u8], length: usize) -> Self {
        let bucket_bits = (length / BUCKET_SUFFIXES).max(64).ilog2().min(MOST_BUCKET_BITS);
        Self { text, length, bucket_bits }
    }

    /// Fills `suffixes` bucket by bucket. The last holds those that do not begin with a base.
    pub fn distribute<'s>(&self, suffixes: &'s mut [u32]) -> Vec<Bucket<'s>> {
        let buckets = (1 << self.bucket_bits) + 1;
        let step = self.length.div_ceil(2 * rayon::current_num_threads());
        let stretches: Vec<_> =
            (0..self.length).step_by(step).map(|start| start..self.length.min(start + step)).collect();
        let count = |stretch: &Range<usize>| {
            let mut counts = vec![0u32; buckets];
            self.for_each_suffix(stretch, |_, bucket| counts[bucket] += 1);
            counts
        };
        let counts: Vec<_> = stretches.par_iter().map(count).collect();

        // Each stretch fills its own part of each bucket.
        let mut slots: Vec<_> = stretches.iter().map(|_| Vec::with_capacity(buckets)).collect();
        let mut rest = &mut *suffixes;
        for bucket in 0..buckets {
            for (slots, counts) in slots.iter_mut().zip(&counts) {
                slots.push(take(&mut rest, counts[bucket] as usize).iter_mut());
            }
        }
        stretches.par_iter().zip(slots).for_each(|(stretch, mut slots)| {
            self.for_each_suffix(stretch, |suffix, bucket| {
                *slots[bucket].next_back().expect("the suffixes were counted") = suffix as u32;
            });
        });

        let mut rest = suffixes;
        let bucket = |number| {
            let size = counts.iter().map(|counts: &Vec<u32>| counts[number] as usize).sum();
            Bucket { number, first_rank: self.length - rest.len(), suffixes: take(&mut rest, size) }
        };
        (0..buckets).map(bucket).collect()
    }

    /// Gives each suffix of a stretch, last first, with the number of its bucket.
    #[inline(always)]
    fn for_each_suffix(&self, stretch: &Range<usize>, mut visit: impl FnMut(usize, usize)) {
        let mut prefix = self.prefix(stretch.end);
        for (suffix, &letter) in stretch.clone().zip(&self.text[stretch.clone()]).rev() {
            prefix = prepend(letter, prefix);
            visit(suffix, (prefix >> (64 - self.bucket_bits)) as usize + usize::from(letter >= BASES));
        }
    }

    /// The packed prefix of a suffix, from the highest bit down.
    #[inline(always)]
    fn prefix(&self, suffix: usize) -> u64 {
        match pack(self.text, suffix, 16).zip(pack(self.text, suffix + 16, PREFIX - 16)) {
            Some((first, rest)) => (first as u64) << 32 | (rest as u64) << (64 - 2 * PREFIX),
            None => self.text[suffix..][..PREFIX].iter().rfold(0, |prefix, &letter| prepend(letter, prefix)),
        }
    }

    /// Sorts each bucket, and returns the ranges of ranks whose order is still open.
    pub fn sort(&self, buckets: Vec<Bucket>) -> Vec<Range<usize>> {
        let sort = |[items, spare]: &mut [Vec<u64>; 2], bucket: Bucket| {
            let Bucket { number, first_rank, suffixes } = bucket;
            let mut open = Vec::new();
            if number == 1 << self.bucket_bits {
                self.sort_tie(suffixes, first_rank, &mut open);
                return open;
            }
            self.sort_by_digits(suffixes, items, spare);
            suffixes.iter_mut().zip(&*items).for_each(|(suffix, &item)| *suffix = suffix_of(item));
            let ties: Vec<_> = runs(items, |a, b| a >> SUFFIX_BITS == b >> SUFFIX_BITS).collect();
            let mut ahead = ties.iter().cloned().flatten();
            let mut fetch = |count, suffixes: &[u32]| {
                for rank in ahead.by_ref().take(count) {
                    (0..3).for_each(|line| prefetch(self.text, suffixes[rank] as usize + 64 * line));
                }
            };
            fetch(LOOKAHEAD / 2, suffixes);
            for tie in &ties {
                fetch(tie.len(), suffixes);
                self.sort_tie(&mut suffixes[tie.clone()], first_rank + tie.start, &mut open);
            }
            open
        };
        buckets.into_par_iter().with_max_len(16).map_init(Default::default, sort).flatten_iter().collect()
    }

    /// Leaves an item for each suffix in `items`, sorted by the bits that follow the bucket's.
    fn sort_by_digits(&self, suffixes: &[u32], items: &mut Vec<u64>, spare: &mut Vec<u64>) {
        let digit =
            |item: u64, place| (item >> (SUFFIX_BITS + place * DIGIT_BITS)) as usize % (1 << DIGIT_BITS);
        let mut counts = [[0u32; 1 << DIGIT_BITS]; DIGITS];
        items.resize(suffixes.len(), 0);
        spare.resize(suffixes.len(), 0);
        for (i, (item, &suffix)) in items.iter_mut().zip(suffixes).enumerate() {
            if let Some(&ahead) = suffixes.get(i + LOOKAHEAD) {
                prefetch(self.text, ahead as usize);
                prefetch(self.text, ahead as usize + PREFIX - 1);
            }
            let digits = self.prefix(suffix as usize) << self.bucket_bits >> SUFFIX_BITS;
            *item = digits << SUFFIX_BITS | u64::from(suffix);
            (0..DIGITS).for_each(|place| counts[place][digit(*item, place)] += 1);
        }
        for (place, next) in counts.iter_mut().enumerate() {
            next.iter_mut().fold(0, |before, count| before + std::mem::replace(count, before));
            let sorted = &mut spare[..];
            for &item in items.iter() {
                let next = &mut next[digit(item, place)];
                sorted[*next as usize] = item;
                *next += 1;
            }
            std::mem::swap(items, spare);
        }
    }

    fn sort_tie(&self, suffixes: &mut [u32], first_rank: usize, open: &mut Vec<Range<usize>>) {
        if suffixes.len() > (self.length / LARGEST_TIE).max(DEPTH) {
            return open.push(first_rank..first_rank + suffixes.len());
        }
        let letters = |&suffix: &u32| &self.text[suffix as usize..self.length.min(suffix as usize + DEPTH)];
        suffixes.sort_unstable_by_key(letters);
        let same = runs(suffixes, |a, b| letters(a) == letters(b));
        open.extend(same.map(|same| first_rank + same.start..first_rank + same.end));
    }
}

/// Where two or more equal items follow each other.
fn runs<T>(items: &[T], equal: impl FnMut(&T, &T) -> bool) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    items.chunk_by(equal).filter_map(move |run| {
        end += run.len();
        (run.len() > 1).then(|| end - run.len()..end)
    })
}

#[inline(always)]
fn prepend(letter: u8, prefix: u64) -> u64 {
    if letter < BASES { u64::from(letter) << 62 | prefix >> 2 } else { u64::MAX }
}

fn suffix_of(item: u64) -> u32 {
    (item % (1 << SUFFIX_BITS)) as u32
}

fn take<'a>(rest: &mut &'a mut [u32], count: usize) -> &'a mut [u32] {
    rest.split_off_mut(..count).expect("the buckets add up to the text")
}
