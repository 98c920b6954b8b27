//! SEG (Wootton and Federhen 1993): finds the stretches of a protein that have few different letters.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use super::amino_acids;
use crate::error::{Error, Result};
use crate::seq::alphabet::{CODES, code};

/// A window with more letters than this that are no standard amino acid is never masked.
const MOST_UNKNOWN: usize = 2;
/// A segment loses fewer residues than this when it is trimmed.
const MOST_TRIMMED: usize = 50;
/// Logarithms are held as whole millionths, so that sliding sums do not drift.
const MILLION: f64 = 1e6;

/// The settings of SEG. The default is that of `blastp -seg yes`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Seg {
    window: usize,
    trigger: f64,
    extension: f64,
}

impl Default for Seg {
    fn default() -> Self {
        Self { window: 12, trigger: 2.2, extension: 2.5 }
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Complexity {
    Triggers,
    Extends,
    High,
}

impl Seg {
    /// What BLAST hides in a target before it looks at its composition.
    pub(crate) const STRICT: Self = Self { window: 10, trigger: 1.8, extension: 2.1 };

    /// A `window` of at most `trigger` bits of entropy begins a segment, which grows through
    /// windows of at most `extension` bits. Fails unless `window` is from 1 to 1000.
    pub fn new(window: usize, trigger: f64, extension: f64) -> Result<Self> {
        if !((1..=1000).contains(&window) && trigger >= 0.0 && extension >= 0.0) {
            return Err(Error::Options(
                "SEG needs a window from 1 to 1000 and two cut-offs from 0 on".into(),
            ));
        }
        Ok(Self { window, trigger, extension: extension.max(trigger) })
    }

    /// `sequence` with X in its segments of low complexity.
    pub(crate) fn mask<'a>(&self, sequence: &'a [u8]) -> Cow<'a, [u8]> {
        let mut masked = Cow::Borrowed(sequence);
        self.segments(sequence).into_iter().for_each(|segment| masked.to_mut()[segment].fill(code(b'X')));
        masked
    }

    fn segments(&self, sequence: &[u8]) -> Vec<Range<usize>> {
        let windows = self.complexities(sequence);
        let (mut segments, mut from) = (Vec::new(), 0);
        while let Some(trigger) = (from..windows.len()).find(|&i| windows[i] == Complexity::Triggers) {
            let is_low = |&i: &usize| windows[i] <= Complexity::Extends;
            let first = (from..trigger).rev().take_while(is_low).last().unwrap_or(trigger);
            let last = (trigger..windows.len()).take_while(is_low).last().unwrap_or(trigger);
            let shifted = |range: Range<usize>| first + range.start..first + range.end;
            let segment = shifted(least_likely(&sequence[first..last + self.window]));
            // If trimming cut off the trigger, that part gets another look. BLAST keeps only the
            // last segment that this finds.
            if trigger + self.window <= segment.start {
                segments.extend(self.segments(&sequence[first..segment.start]).pop().map(shifted));
            }
            from = (last + 1).min(segment.end).max(trigger + 1);
            segments.push(segment);
        }
        segments
    }

    /// The complexity of the window at each position.
    fn complexities(&self, sequence: &[u8]) -> Vec<Complexity> {
        let fixed = |bits: f64| (bits * MILLION * MILLION) as i64;
        let n_log_n: Vec<_> =
            (0..=self.window).map(|n| fixed(n as f64 * libm::log2(n.max(1) as f64))).collect();
        let (trigger, extension) = (fixed(self.trigger.min(5.0)), fixed(self.extension.min(5.0)));
        let (mut counts, mut known, mut sum, letters) = ([0; 21], 0, 0, &*LETTERS);
        let mut complexities = Vec::with_capacity(sequence.len());
        for (i, &entering) in sequence.iter().enumerate() {
            if let letter @ ..20 = letters[usize::from(entering)] {
                sum += n_log_n[counts[letter] + 1] - n_log_n[counts[letter]];
                (counts[letter], known) = (counts[letter] + 1, known + 1);
            }
            let Some(start) = (i + 1).checked_sub(self.window) else { continue };
            complexities.push(match n_log_n[known] - sum {
                _ if known + MOST_UNKNOWN < self.window => Complexity::High,
                bits if bits <= trigger * known as i64 => Complexity::Triggers,
                bits if bits <= extension * known as i64 => Complexity::Extends,
                _ => Complexity::High,
            });
            if let letter @ ..20 = letters[usize::from(sequence[start])] {
                sum += n_log_n[counts[letter] - 1] - n_log_n[counts[letter]];
                (counts[letter], known) = (counts[letter] - 1, known - 1);
            }
        }
        complexities
    }
}

/// The number of each code among the amino acids, or 20.
static LETTERS: LazyLock<[usize; CODES]> = LazyLock::new(|| {
    std::array::from_fn(|code| {
        amino_acids().iter().position(|&known| usize::from(known) == code).unwrap_or(20)
    })
});

/// ln n! for each n up to `last` at least.
fn log_factorials(last: usize) -> Cow<'static, [i64]> {
    fn table(last: usize) -> Vec<i64> {
        (0..=last).map(|n| (libm::lgamma(n as f64 + 1.0) * MILLION).round() as i64).collect()
    }
    static SMALL: LazyLock<Vec<i64>> = LazyLock::new(|| table(2048));
    if last < SMALL.len() { Cow::Borrowed(&SMALL) } else { table(last).into() }
}

/// The part of `segment` whose letter counts are least likely by chance; among equals the
/// longest, and then the first.
fn least_likely(segment: &[u8]) -> Range<usize> {
    let log_factorials = &*log_factorials(segment.len());
    let segment: Vec<_> = segment.iter().map(|&code| LETTERS[usize::from(code)]).collect();
    let letters_with = vec![0; segment.len() + 1];
    let mut tally = Tally { counts: [0; 20], letters_with, log_symmetries: 0, log_factorials };
    tally.letters_with[0] = 20;
    segment.iter().for_each(|&letter| tally.change(letter, 1));
    let mut best = (f64::INFINITY, 0..segment.len());
    for length in (segment.len().saturating_sub(MOST_TRIMMED).max(1) + 1..=segment.len()).rev() {
        let log_choices = length as f64 * libm::log(20.0) * MILLION;
        let starts = 0..segment.len() - length;
        for start in starts.start..=starts.end {
            let log_chance = (log_factorials[length] - tally.log_symmetries) as f64 - log_choices;
            if log_chance < best.0 {
                best = (log_chance, start..start + length);
            }
            if start < starts.end {
                tally.change(segment[start], -1);
                tally.change(segment[start + length], 1);
            }
        }
        for start in starts.rev() {
            tally.change(segment[start + length], -1);
            tally.change(segment[start], 1);
        }
        tally.change(segment[length - 1], -1);
    }
    best.1
}

/// The letter counts of a sliding window.
struct Tally<'a> {
    counts: [usize; 20],
    /// How many letters have each count.
    letters_with: Vec<usize>,
    /// The sum of ln n! over both of these, up to a constant.
    log_symmetries: i64,
    log_factorials: &'a [i64],
}

impl Tally<'_> {
    #[inline(always)]
    fn change(&mut self, letter: usize, by: isize) {
        let Some(count) = self.counts.get_mut(letter) else { return };
        let mut add = |n: &mut usize, by: isize| {
            self.log_symmetries -= self.log_factorials[*n];
            *n = n.wrapping_add_signed(by);
            self.log_symmetries += self.log_factorials[*n];
        };
        add(&mut self.letters_with[*count], -1);
        add(count, by);
        add(&mut self.letters_with[*count], 1);
    }
}
