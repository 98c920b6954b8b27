//! The output of one shard of a job: its share of the bytes, between a line that says which
//! share of which job they are and a line with their checksum.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

const MAGIC: &str = "#seqwave-part";
const VERSION: &str = "1";

/// Part `number` of `count`, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub number: u32,
    pub count: u32,
}

impl Shard {
    pub const WHOLE: Self = Self { number: 1, count: 1 };

    /// This shard's run of `items`. The runs are consecutive, and about equal in `weight`.
    pub fn share(self, items: usize, weight: impl Fn(usize) -> usize) -> Range<usize> {
        let total: u128 = (0..items).map(|item| weight(item) as u128 + 1).sum();
        let border = |shards: u32| {
            let mut before = 0;
            let is_before = |&item: &usize| {
                let middle = 2 * before + weight(item) as u128 + 1;
                before += weight(item) as u128 + 1;
                middle * u128::from(self.count) < 2 * total * u128::from(shards)
            };
            (0..items).take_while(is_before).count()
        };
        border(self.number - 1)..border(self.number)
    }

    /// The first shard prints a report's header.
    pub fn is_first(self) -> bool {
        self.number == 1
    }

    /// The last shard prints a report's trailer.
    pub fn is_last(self) -> bool {
        self.number == self.count
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        let shard = numbers.map(|(number, count)| Self { number, count });
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.number))
            .ok_or("expected I/N, with I from 1 to N")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.number, self.count)
    }
}

/// `job` is a digest of the inputs and of all that decides the output.
pub fn header(shard: Shard, job: u64) -> String {
    format!("{MAGIC} {VERSION} {shard} {job:016x}\n")
}

/// `checksum` is the XXH3 of all bytes before the trailer.
pub fn trailer(checksum: u64) -> String {
    format!("#end-of-part {checksum:016x}\n")
}

pub struct Part<'a> {
    pub shard: Shard,
    pub job: &'a str,
    pub content: &'a [u8],
}

impl<'a> Part<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, &'static str> {
        const DAMAGED: &str = "the part is cut short or damaged; run its shard again";
        if !bytes.starts_with(MAGIC.as_bytes()) {
            return Err("not the output of a run with --shard");
        }
        let header_end = memchr::memchr(b'\n', bytes).ok_or(DAMAGED)?;
        let words: Vec<_> = str::from_utf8(&bytes[..header_end]).or(Err(DAMAGED))?.split(' ').collect();
        let [_, VERSION, shard, job] = words[..] else {
            return Err("the part's format is not known to this seqwave; upgrade it");
        };
        let end = bytes.len().checked_sub(trailer(0).len()).filter(|&end| end > header_end).ok_or(DAMAGED)?;
        if bytes[end..] != *trailer(xxhash_rust::xxh3::xxh3_64(&bytes[..end])).as_bytes() {
            return Err(DAMAGED);
        }
        Ok(Self { shard: shard.parse()?, job, content: &bytes[header_end + 1..end] })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_follow_each_other_and_cover_everything() {
        let weights = [0, 900, 3, 3, 0, 50, 50, 800];
        for count in 1..12 {
            let shares = (1..=count).flat_map(|number| Shard { number, count }.share(8, |i| weights[i]));
            assert!(shares.eq(0..8));
        }
        assert_eq!(Shard { number: 2, count: 2 }.share(8, |i| weights[i]), 3..8);
    }
}
