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
        // By the number of amino acids in a window, the least sums that trigger and extend.
        let least = |known: usize, bits: f64| match known + MOST_UNKNOWN < self.window {
            true => i64::MAX,
            false => n_log_n[known] - fixed(bits.min(5.0)) * known as i64,
        };
        let least: Vec<_> = (0..=self.window)
            .map(|known| [least(known, self.trigger), least(known, self.extension)])
            .collect();
        let rises: Vec<_> = n_log_n.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let (mut counts, mut known, mut sum, letters) = ([0; 20], 0, 0, &*LETTERS);
        let mut complexities = vec![Complexity::High; (sequence.len() + 1).saturating_sub(self.window)];
        for (i, &entering) in sequence.iter().enumerate() {
            if let Some(count) = counts.get_mut(letters[usize::from(entering) % CODES]) {
                (sum, *count, known) = (sum + rises[*count], *count + 1, known + 1);
            }
            let Some(start) = (i + 1).checked_sub(self.window) else { continue };
            let [trigger, extension] = least[known];
            if sum >= extension {
                complexities[start] = if sum >= trigger { Complexity::Triggers } else { Complexity::Extends };
            }
            if let Some(count) = counts.get_mut(letters[usize::from(sequence[start]) % CODES]) {
                (sum, *count, known) = (sum - rises[*count - 1], *count - 1, known - 1);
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
    let (log_factorials, log_choices) = (&*log_factorials(segment.len()), libm::log(20.0));
    let segment: Vec<_> = segment.iter().map(|&code| LETTERS[usize::from(code)]).collect();
    let mut from_start = Tally::of(&segment, log_factorials);
    let mut tally = from_start.clone();
    let shortest = segment.len().saturating_sub(MOST_TRIMMED).max(1) + 1;
    let mut best = (f64::INFINITY, 0..segment.len());
    for start in 0..(segment.len() + 1).saturating_sub(shortest) {
        (tally.counts, tally.log_symmetries) = (from_start.counts, from_start.log_symmetries);
        tally.letters_with.copy_from_slice(&from_start.letters_with);
        for length in (shortest..=segment.len() - start).rev() {
            let log_chance = (log_factorials[length] - tally.log_symmetries) as f64
                - length as f64 * log_choices * MILLION;
            if log_chance < best.0 || log_chance == best.0 && length > best.1.len() {
                best = (log_chance, start..start + length);
            }
            tally.remove(segment[start + length - 1], log_factorials);
        }
        from_start.remove(segment[start], log_factorials);
    }
    best.1
}

/// The letter counts of a shrinking window.
#[derive(Clone)]
struct Tally {
    counts: [usize; 20],
    /// How many letters have each count.
    letters_with: Vec<usize>,
    /// The sum of ln n! over both of these.
    log_symmetries: i64,
}

impl Tally {
    fn of(letters: &[usize], log_factorials: &[i64]) -> Self {
        let mut counts = [0; 20];
        letters.iter().filter(|&&letter| letter < 20).for_each(|&letter| counts[letter] += 1);
        let mut letters_with = vec![0; counts.into_iter().fold(0, usize::max) + 1];
        counts.iter().for_each(|&count| letters_with[count] += 1);
        let log_symmetries = counts.iter().chain(&letters_with).map(|&n| log_factorials[n]).sum();
        Self { counts, letters_with, log_symmetries }
    }

    #[inline(always)]
    fn remove(&mut self, letter: usize, log_factorials: &[i64]) {
        let Some(count) = self.counts.get_mut(letter) else { return };
        let log = |n: usize| log_factorials[n] - log_factorials[n - 1];
        let (fewer, same) = (self.letters_with[*count - 1] + 1, self.letters_with[*count]);
        self.log_symmetries += log(fewer) - log(same) - log(*count);
        (self.letters_with[*count - 1], self.letters_with[*count]) = (fewer, same - 1);
        *count -= 1;
    }
}
