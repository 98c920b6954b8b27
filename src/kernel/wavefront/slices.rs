//! Packs targets end to end into slices of equal length. A lane of a SIMD vector, or a group of
//! GPU lanes, streams through one slice, so none waits for another's long target.
//!
//! A word holds 4 residues in the low 5 bits of its bytes, and flags in the high bits. Each
//! target's last word ends in at least two separators.

use std::array::from_fn;
use std::ops::Range;

use super::bins::Pool;
use super::{Cutting, HOT, Stretch, WARM_UP};
use crate::db::stored_bytes;

/// The words in a full slice.
pub const MAX_STEPS: usize = 1024;
/// Cuts targets into pieces that fit in a slice.
pub const TARGET_CUTTING: Cutting = Cutting { core: (MAX_STEPS - 2) * 4 - WARM_UP };
/// Marks a target's last word.
pub const END: u32 = 1 << 7;
/// Marks the first word that counts after a warm-up.
pub const RESTART: u32 = 1 << 15;
/// A target's last word also holds its class, which chooses among a query's cut-offs.
pub const CLASSES: usize = 64;
pub const PLACE_BITS: u32 = MAX_STEPS.ilog2();
/// Slices are gathered in multiples of this many.
const BUNDLE: usize = 8;

/// Names the target at `ordinal` in `slice`.
pub fn place(slice: usize, ordinal: usize) -> u32 {
    (slice << PLACE_BITS | ordinal) as u32
}

pub fn class_in(word: u32) -> usize {
    (word >> 21 & 7 | word >> 26 & 56) as usize
}

pub fn words_of(target: Stretch) -> usize {
    usize::from(target.is_hot) + stored_bytes(target.codes.len()) / 4
}

/// Which targets lie in which slice. `T` names a target.
pub struct Slices<T> {
    steps: usize,
    targets: Vec<T>,
    /// Where each slice begins in `targets`, and where the last ends.
    starts: Vec<u32>,
}

impl<T: Copy> Slices<T> {
    /// Packs targets of the given sizes in words. Slices are shorter than `MAX_STEPS` only if
    /// that is needed to fill `width` of them.
    pub fn pack(targets: impl Iterator<Item = (usize, T)>, width: usize) -> Self {
        let mut words = 0;
        let mut pool: Pool<T> = targets.inspect(|(size, _)| words += size).collect();
        // Whole rounds of `width` slices, with a little room for what packing wastes.
        let words = words + words / 64;
        let slices = words.div_ceil(MAX_STEPS).max(1).next_multiple_of(width);
        let steps = words.div_ceil(slices).max(pool.largest().unwrap_or(1)).next_multiple_of(2);
        Self::take(&mut pool, steps, usize::MAX)
    }

    /// Fills up to `count` slices of `steps` words, which must hold the pool's largest target.
    pub fn take(pool: &mut Pool<T>, steps: usize, count: usize) -> Self {
        let (mut targets, mut starts) = (Vec::new(), vec![0]);
        while pool.largest().is_some() && starts.len() <= count {
            targets.extend(pool.fill(steps).take(1 << PLACE_BITS).map(|(_, target)| target));
            starts.push(targets.len() as u32);
        }
        Self { steps, targets, starts }
    }

    /// The words in each slice; after [`Slices::pack`], an even number.
    pub fn steps(&self) -> usize {
        self.steps
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.targets[..]) + size_of_val(&self.starts[..])
    }

    /// The targets in some slices. Slices past the last are empty.
    pub fn targets(&self, slices: Range<usize>) -> &[T] {
        let start = |slice: usize| self.starts[slice.min(self.len())] as usize;
        &self.targets[start(slices.start)..start(slices.end)]
    }

    /// The target at a [`place`], if there is one in `slices`.
    pub fn at(&self, place: u32, slices: &Range<usize>) -> Option<T> {
        let (slice, ordinal) = ((place >> PLACE_BITS) as usize, place as usize % MAX_STEPS);
        slices.contains(&slice).then(|| self.targets(slice..slice + 1).get(ordinal).copied())?
    }

    /// Appends the words of `slices` to `out`: the first word of each, then the second, and so
    /// on. `lookup` gives the residues and class of a target from its name and place.
    pub fn gather<'a>(
        &self,
        slices: Range<usize>,
        out: &mut Vec<u32>,
        lookup: impl Fn(T, u32) -> (Stretch<'a>, usize),
    ) {
        let (first, width) = (out.len(), slices.len());
        out.resize(first + self.steps * width, 0);
        // Copying a few slices whole and then interleaving them is three times as fast as placing each word.
        let mut rows = vec![[0; 4]; BUNDLE * self.steps];
        for (start, lane) in slices.step_by(BUNDLE).zip((0..).step_by(BUNDLE)) {
            rows.fill([0; 4]);
            // All lookups come first, so that their cache misses overlap.
            let targets = |slice: usize| self.targets(slice..slice + 1).iter().enumerate();
            let found: [Vec<_>; BUNDLE] = from_fn(|i| {
                targets(start + i)
                    .map(|(ordinal, &target)| lookup(target, place(start + i, ordinal)))
                    .collect()
            });
            for (found, mut row) in found.into_iter().zip(rows.chunks_exact_mut(self.steps)) {
                for (stretch, class) in found {
                    let words =
                        row.split_off_mut(..words_of(stretch)).expect("the slice was packed to hold it");
                    write_target(stretch, class as u32, words);
                }
            }
            let rows: [_; BUNDLE] = from_fn(|i| &rows[i * self.steps..][..self.steps]);
            for (step, words) in (0..self.steps).zip(out[first..].chunks_exact_mut(width)) {
                words[lane..][..BUNDLE].copy_from_slice(&rows.map(|row| u32::from_le_bytes(row[step])));
            }
        }
    }
}

fn write_target(target: Stretch, class: u32, words: &mut [[u8; 4]]) {
    words[usize::from(target.is_hot)..].as_flattened_mut()[..target.codes.len()]
        .copy_from_slice(target.codes);
    let last = words.len() - 1;
    let mut mark =
        |word: usize, bits: u32| words[word] = (u32::from_le_bytes(words[word]) | bits).to_le_bytes();
    if target.is_hot {
        mark(0, u32::from(HOT) << 16);
        mark(1 + WARM_UP / 4, RESTART);
    }
    mark(last, END | (class & 7) << 21 | (class & 56) << 26);
}
