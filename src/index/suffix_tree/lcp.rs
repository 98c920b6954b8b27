//! The suffix array of a page, and the common prefixes of its neighbours (LCP).

use std::ops::Range;

use rayon::prelude::*;

use super::letters::{PADDING, REFERENCE_END, common_prefix};
use super::sort::suffix_array;
use super::{LONGEST_TEXT, Sequences};
use crate::error::Result;
use crate::index::memory::{Array, Shared};

/// One position in this many has its LCP worked out beforehand.
const SAMPLING: usize = 64;
/// Up to this length, comparing is cheaper than a look at the samples.
const SHORT: usize = 64;

/// A stretch of the reference with its suffixes in order.
pub struct SortedText {
    /// The stretch, with an end code before it, and one and [`PADDING`] after it.
    pub(super) text: Array<u8>,
    pub(super) suffixes: Array<u32>,
    /// How many suffixes begin with a letter. They come first.
    pub(super) count: usize,
    /// The place of `text[0]` in the reference.
    pub(super) origin: usize,
}

impl SortedText {
    /// Sorts the suffixes of a stretch that does not include the reference's first end code.
    pub fn new(reference: &Sequences, stretch: Range<usize>) -> Result<Self> {
        assert!(stretch.len() <= LONGEST_TEXT);
        let length = stretch.len() + 2;
        let mut text = Array::zeroed(length + PADDING)?;
        text[0] = REFERENCE_END;
        text[1..length - 1].copy_from_slice(&reference.letters[stretch.clone()]);
        text[length - 1..].fill(REFERENCE_END);
        let suffixes = suffix_array(&text, length)?;
        let count = suffixes.partition_point(|&suffix| text[suffix as usize] != REFERENCE_END);
        Ok(Self { text, suffixes, count, origin: stretch.start - 1 })
    }
}

/// Gives the LCP array a value at a time, in linear time even where the text repeats itself.
///
/// A suffix shares at least one letter less with its predecessor than the suffix before it in the
/// text does. So a sample of text positions gives a head start at all others.
pub(super) struct Lcp<'a> {
    text: &'a [u8],
    samples: Shared<1>,
}

impl<'a> Lcp<'a> {
    pub fn new(text: &'a [u8], suffixes: &[u32]) -> Result<Self> {
        let samples = Shared::zeroed((text.len() - PADDING).div_ceil(SAMPLING))?;
        // A sample first holds its predecessor. Without one it holds 0, where an end code is.
        suffixes.par_windows(2).filter(|pair| (pair[1] as usize).is_multiple_of(SAMPLING)).for_each(|pair| {
            samples[pair[1] as usize / SAMPLING][0].set(pair[0]);
        });
        let share = samples.len().div_ceil(4 * rayon::current_num_threads());
        samples.par_chunks(share).enumerate().for_each(|(part, samples)| {
            let mut length = 0usize;
            for (position, [sample]) in (part * share * SAMPLING..).step_by(SAMPLING).zip(samples) {
                let predecessor = sample.get() as usize;
                length = length.saturating_sub(SAMPLING);
                length += common_prefix(text, predecessor + length, text, position + length, usize::MAX);
                sample.set(length as u32);
            }
        });
        Ok(Self { text, samples })
    }

    /// The letters that `suffix` shares with its `predecessor` in the suffix array.
    #[inline(always)]
    pub fn between(&self, predecessor: usize, suffix: usize) -> usize {
        let length = common_prefix(self.text, predecessor, self.text, suffix, SHORT);
        if length < SHORT {
            return length;
        }
        let known = (self.samples[suffix / SAMPLING][0].get() as usize).saturating_sub(suffix % SAMPLING);
        let known = known.max(SHORT);
        known + common_prefix(self.text, predecessor + known, self.text, suffix + known, usize::MAX)
    }
}
