//! Sorts the suffixes of a text on all cores, in near-linear time whatever it repeats.
//!
//! The suffixes go into buckets by their first few bases, and each bucket is sorted by the first
//! [`DEPTH`] letters. That settles nearly all suffixes of a genome. The stretches that hold the
//! others go to libsais, which takes one core but is not slowed by repeats.

mod buckets;
mod repeats;

use std::ops::Range;

use rayon::prelude::*;

use crate::error::Result;
use crate::index::memory::Array;
use buckets::Sorter;

/// The most letters of two suffixes that are compared.
const DEPTH: usize = 256;
/// One bucket in this many is sorted first, to see how repetitive the text is. It is odd, so that
/// these buckets end with all kinds of bases.
const TRIAL: usize = 31;
/// If more than one suffix in this many is left open, libsais alone is faster.
const MOST_OPEN: usize = 4;

/// The suffix array of the first `length` letters of `text`. The last of them is an end code, and
/// padding follows.
pub(super) fn suffix_array(text: &[u8], length: usize) -> Result<Array<u32>> {
    let mut suffixes = Array::zeroed(length)?;
    match sort_to_depth(&Sorter::new(text, length), &mut suffixes) {
        Some(open) => repeats::settle(&text[..length], &mut suffixes, &open)?,
        None => repeats::sort_by_induction(&text[..length], &mut suffixes)?,
    }
    Ok(suffixes)
}

/// The ranges of ranks whose order is still open, in order. Gives up if they would be too many.
fn sort_to_depth(sorter: &Sorter, suffixes: &mut [u32]) -> Option<Vec<Range<usize>>> {
    let length = suffixes.len();
    let mut buckets = sorter.distribute(suffixes);
    let others = buckets.pop().expect("the last bucket is for the letters that are no bases");
    let (trial, mut rest): (Vec<_>, Vec<_>) =
        buckets.into_iter().partition(|b| b.number % TRIAL == TRIAL / 2);
    let tried: usize = trial.iter().map(|bucket| bucket.suffixes.len()).sum();
    let mut open = sorter.sort(trial);
    let left: usize = open.iter().map(Range::len).sum();
    if left > tried / MOST_OPEN || others.suffixes.len() > length / 2 {
        return None;
    }
    rest.insert(0, others);
    open.extend(sorter.sort(rest));
    open.par_sort_unstable_by_key(|ranks| ranks.start);
    Some(open)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::letters::{PADDING, REFERENCE_END};
    use super::*;
    use crate::engine::testing::seeded;

    /// Random bases, with copies, runs, other letters and ends. `plain` sets how much is random.
    fn text(seed: u64, length: usize, plain: usize) -> Vec<u8> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = vec![REFERENCE_END];
        while text.len() < length {
            let most = [30, DEPTH + 9, 6 * DEPTH][random.usize(..3)];
            let (count, end) = (random.usize(1..=most), text.len());
            let back = [random.usize(1..=end), random.usize(1..=end.min(4))][random.usize(..2)];
            match random.usize(..5 + plain) {
                0..3 => (end..end + count).for_each(|at| text.push(text[at - back])),
                3 => text.extend([3].repeat(count % 30)),
                4 => text.push([4, 9, REFERENCE_END][random.usize(..3)]),
                _ => text.extend((0..count).map(|_| random.u8(..4))),
            }
        }
        text.extend([REFERENCE_END; 1 + PADDING]);
        text
    }

    proptest! {
        #![proptest_config(seeded(150))]

        #[test]
        fn the_order_is_that_of_libsais(seed: u64, scale in 0..18u32, plain in 0..30usize) {
            let text = text(seed, 1 << scale, plain);
            let length = text.len() - PADDING;
            let mut expected = vec![0; length];
            repeats::sort_by_induction(&text[..length], &mut expected).unwrap();
            prop_assert!(suffix_array(&text, length).unwrap()[..] == expected);
        }
    }

    #[test]
    fn only_a_very_repetitive_text_goes_to_libsais_whole() {
        let open = |text: &[u8]| {
            let length = text.len() - PADDING;
            sort_to_depth(&Sorter::new(text, length), &mut vec![0; length]).map(|open| open.len())
        };
        let genome = text(1, 200_000, 40);
        assert!(open(&genome).is_some_and(|ranges| ranges > 100));
        assert_eq!(open(&genome.repeat(2)), None);
    }
}
