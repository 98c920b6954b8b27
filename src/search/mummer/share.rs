//! The queries of one shard. They stream, so a first pass measures them.

use std::ops::Range;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::Xxh3;

use super::input::{self, Encoder};
use crate::error::{Error, Result};
use crate::format::part::Shard;
use crate::index::suffix_tree::Sequences;

/// The records whose middles lie in one stretch of the text that all queries make together.
pub(super) struct Share {
    /// The files that reach into the stretch.
    pub paths: Vec<PathBuf>,
    /// Counted from the start of the first of `paths`.
    stretch: Range<usize>,
    /// Of the queries of all shards.
    pub digest: u64,
}

/// The same for the same records, however they are saved or cut into batches.
#[derive(Default)]
pub(super) struct Digest {
    letters: Xxh3,
    names: Xxh3,
    lengths: Xxh3,
}

impl Digest {
    pub fn add(&mut self, sequences: &Sequences) -> &Self {
        self.letters.update(&sequences.letters[1..sequences.len()]);
        self.names.update(&sequences.names);
        for record in 0..sequences.records() {
            let letters = sequences.record_start(record + 1) - sequences.record_start(record);
            let lengths = [sequences.name(record).len(), letters].map(|length| (length as u64).to_le_bytes());
            self.lengths.update(lengths.as_flattened());
        }
        self
    }

    pub fn value(&self) -> u64 {
        self.letters.digest() ^ self.names.digest().rotate_left(1) ^ self.lengths.digest().rotate_left(2)
    }
}

impl Share {
    pub fn measure(paths: &[PathBuf], encoder: Encoder, batch_bytes: usize, shard: Shard) -> Result<Self> {
        let is_pipe = |path: &&PathBuf| *path == Path::new("-") || !(path.is_file() || path.is_dir());
        if let Some(pipe) = paths.iter().find(is_pipe) {
            let problem = "--shard reads the queries twice, so give a file, not a pipe";
            return Err(Error::input(input::name_of(pipe), problem));
        }
        let (mut digest, mut files, mut total) = (Digest::default(), Vec::new(), 0);
        for path in paths {
            let start = total;
            for batch in input::batches(vec![path.clone()], encoder, batch_bytes) {
                let (_, queries) = batch?;
                digest.add(&queries);
                total += queries.len() - 1;
            }
            files.push((path, start..total));
        }
        let [start, end] = [shard.number - 1, shard.number]
            .map(|shards| (total as u128 * u128::from(shards) / u128::from(shard.count)) as usize);
        files.retain(|(_, text)| text.start.max(start) < text.end.min(end));
        let skipped = files.first().map_or(start, |(_, text)| text.start);
        let paths = files.into_iter().map(|(path, _)| path.clone()).collect();
        Ok(Self { paths, stretch: start - skipped..end - skipped, digest: digest.value() })
    }

    /// Keeps this share of the batches of `paths`.
    pub fn select(
        &self,
        mut batches: impl Iterator<Item = Result<Sequences>>,
    ) -> impl Iterator<Item = Result<Sequences>> {
        let mut passed = 0;
        let mut next = move || {
            while passed < self.stretch.end {
                let shrunk = || Error::Options("the query files changed while they were read".into());
                let queries = batches.next().ok_or_else(shrunk)??;
                let start = |record| queries.record_start(record) - 1;
                let before = |place| {
                    let is_before =
                        |&record: &usize| passed + (start(record) + start(record + 1)) / 2 < place;
                    (0..queries.records()).take_while(is_before).count()
                };
                let records = before(self.stretch.start)..before(self.stretch.end);
                passed += queries.len() - 1;
                if !records.is_empty() {
                    return Ok(Some(queries.only(records)));
                }
            }
            Ok(None)
        };
        std::iter::from_fn(move || next().transpose())
    }
}

#[cfg(test)]
mod tests {
    use super::super::Strands;
    use super::*;

    #[test]
    fn shares_hold_each_record_once_whatever_the_batches() {
        let folder = tempfile::tempdir().unwrap();
        let record = |i: usize| format!(">{i}\n{}\n", "ACG".repeat(i * i % 23));
        let paths = [0..9, 9..10, 10..40].map(|records| {
            let path = folder.path().join(records.start.to_string());
            std::fs::write(&path, records.map(record).collect::<String>()).unwrap();
            path
        });
        for (strands, count) in [(Strands::Forward, 7), (Strands::Both, 3), (Strands::Forward, 900)] {
            let encoder = Encoder::for_queries(strands, false);
            let mut selected = Digest::default();
            let mut digests = Vec::new();
            for number in 1..=count {
                let bytes = 20 + 37 * (number as usize % 9);
                let share = Share::measure(&paths, encoder, bytes, Shard { number, count }).unwrap();
                let batches = input::batches(share.paths.clone(), encoder, bytes).map(|batch| Ok(batch?.1));
                share.select(batches).for_each(|queries| _ = selected.add(&queries.unwrap()));
                digests.push(share.digest);
            }
            assert_eq!(digests, vec![selected.value(); count as usize]);
        }
    }
}
