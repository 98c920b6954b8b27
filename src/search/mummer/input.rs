//! Reads the reference whole, and the queries a batch at a time, on all cores.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};

use super::Strands;
use crate::db::{Database, FinalStop};
use crate::engine::runs;
use crate::error::{Error, Result};
use crate::index::suffix_tree::Sequences;
use crate::index::suffix_tree::letters::{self, GAPS, PADDING, QUERY_END, REFERENCE_END};
use crate::seq::alphabet::{self, Molecule};
use crate::seq::{Block, Blocks, Input};

/// The most batches that are read before they are needed.
const MOST_AHEAD: usize = 16;

/// Some records as they were read.
enum Source {
    Text(Block),
    Index(Arc<Database>, Range<usize>),
}

/// The records of one file, about `bytes` at a time.
fn sources(input: Input, path: &Path, bytes: usize) -> Result<Box<dyn Iterator<Item = Result<Source>>>> {
    if !input.starts_with(b"SEQWAVE\0") {
        return Ok(Box::new(Blocks::new(input, bytes).map(|block| block.map(Source::Text))));
    }
    let database = Arc::new(Database::from_input(path, input, FinalStop::Keep)?);
    let size = |record| (database.length(record) + database.title(record).len() + 1) as u64;
    let parts: Vec<_> = runs(0..database.len(), std::iter::repeat(bytes as u64), size).collect();
    Ok(Box::new(parts.into_iter().map(move |records| Ok(Source::Index(database.clone(), records)))))
}

/// Turns records into letter codes.
#[derive(Clone, Copy)]
pub(super) struct Encoder {
    end: u8,
    strands: Strands,
    codes: [u8; 256],
    complements: [u8; 256],
}

impl Encoder {
    pub fn for_reference(bases_only: bool) -> Self {
        Self::new(REFERENCE_END, Strands::Forward, bases_only)
    }

    pub fn for_queries(strands: Strands, bases_only: bool) -> Self {
        Self::new(QUERY_END, strands, bases_only)
    }

    fn new(end: u8, strands: Strands, bases_only: bool) -> Self {
        Self { end, strands, codes: letters::codes(bases_only, end), complements: letters::complements() }
    }

    /// Sequences without a record. They lack their padding until they are [finished](Self::finish).
    fn start(&self, capacity: usize) -> Sequences {
        let mut letters = Vec::with_capacity(capacity + 1 + PADDING);
        letters.push(self.end);
        Sequences::new(letters, vec![1], Vec::new(), vec![0])
    }

    fn finish(&self, mut sequences: Sequences) -> Sequences {
        sequences.letters.extend([self.end; PADDING]);
        sequences
    }

    fn encode(&self, source: &Source) -> Result<Sequences> {
        let mut sequences;
        match source {
            Source::Text(block) => {
                sequences = self.start(block.bytes() * if self.strands == Strands::Both { 2 } else { 1 });
                for record in block.records() {
                    let record = record?;
                    record.push_letters(&mut sequences.letters, GAPS)?;
                    self.end_record(record.name(), &mut sequences);
                }
            }
            Source::Index(database, records) => {
                sequences = self.start(0);
                for record in records.clone() {
                    sequences
                        .letters
                        .extend(database.sequence(record).iter().map(|&code| alphabet::letter(code)));
                    self.end_record(database.name(record), &mut sequences);
                }
            }
        }
        Ok(self.finish(sequences))
    }

    /// Encodes records in memory, and names them by their numbers.
    pub fn encode_records<'a>(&self, records: impl IntoIterator<Item = &'a [u8]>) -> Sequences {
        let mut sequences = self.start(0);
        for (number, letters) in records.into_iter().enumerate() {
            sequences.letters.extend_from_slice(letters);
            self.end_record(number.to_string().as_bytes(), &mut sequences);
        }
        self.finish(sequences)
    }

    /// Encodes the letters that were appended since the last record.
    fn end_record(&self, name: &[u8], sequences: &mut Sequences) {
        let Sequences { letters, starts, names, name_starts, .. } = sequences;
        names.extend_from_slice(name);
        name_starts.push(names.len());
        let forward = starts[starts.len() - 1]..letters.len();
        letters[forward.clone()].iter_mut().for_each(|letter| *letter = self.codes[usize::from(*letter)]);
        if self.strands == Strands::Both {
            letters.push(self.end);
            starts.push(letters.len());
            letters.extend_from_within(forward);
        }
        if self.strands != Strands::Forward {
            let reverse = &mut letters[starts[starts.len() - 1]..];
            reverse.reverse();
            reverse.iter_mut().for_each(|code| *code = self.complements[usize::from(*code)]);
        }
        letters.push(self.end);
        starts.push(letters.len());
    }
}

/// The batches of some files, in order, each with the name of its file. A thread reads ahead,
/// and rayon encodes.
pub(super) fn batches(
    paths: Vec<PathBuf>,
    encoder: Encoder,
    bytes: usize,
) -> impl Iterator<Item = Result<(Arc<str>, Sequences)>> {
    type Batch = Result<(Arc<str>, Sequences)>;
    let (batches, in_order) = sync_channel::<(Receiver<Batch>, Permit)>(MOST_AHEAD);
    let read = move || {
        let mut unused = VecDeque::new();
        let mut submit = |file: Arc<str>, source: Result<Source>| {
            let size = match &source {
                Ok(Source::Text(block)) => block.bytes(),
                _ => bytes,
            };
            let (encoded, batch) = sync_channel(1);
            rayon::spawn(move || _ = encoded.send(source.and_then(|s| Ok((file, encoder.encode(&s)?)))));
            let (permit, taken) = sync_channel(0);
            unused.push_back((size, taken));
            batches.send((batch, permit)).ok()?;
            // One record may be a whole chromosome, so the bytes that wait are limited too.
            while unused.iter().map(|(size, _)| size).sum::<usize>() > MOST_AHEAD * bytes {
                _ = unused.pop_front()?.1.recv();
            }
            Some(())
        };
        for path in &paths {
            let opened =
                Input::open(path).and_then(|input| Ok((input.name().into(), sources(input, path, bytes)?)));
            let (file, sources): (Arc<str>, _) = match opened {
                Ok(opened) => opened,
                Err(error) => return submit("".into(), Err(error)),
            };
            let mut sources = sources.peekable();
            if sources.peek().is_none() && encoder.end == QUERY_END {
                log::warn!("{file}: there are no queries");
            }
            sources.try_for_each(|source| submit(file.clone(), source))?;
        }
        Some(())
    };
    // The thread is not joined after an error, since it may be waiting for a pipe.
    let mut reader = Some(std::thread::spawn(read));
    std::iter::from_fn(move || match in_order.recv() {
        Ok((batch, _permit)) => Some(batch.recv().expect("rayon runs every task")),
        Err(_) => reader.take()?.join().map_or_else(|panic| std::panic::resume_unwind(panic), |_| None),
    })
}

/// Dropped when a batch is taken, which lets the reader go on.
type Permit = std::sync::mpsc::SyncSender<()>;

/// What messages call a file.
pub(super) fn name_of(path: &Path) -> String {
    if path == Path::new("-") { "standard input".into() } else { path.display().to_string() }
}

pub(super) fn read_reference(path: &Path, bases_only: bool, block_bytes: usize) -> Result<Sequences> {
    let encoder = Encoder::for_reference(bases_only);
    let mut whole = encoder.start(0);
    for part in batches(vec![path.to_owned()], encoder, block_bytes) {
        let (_, part) = part?;
        let (letters, names) = (whole.letters.len() - 1, whole.names.len());
        whole.starts.extend(part.starts[1..].iter().map(|start| start + letters));
        whole.name_starts.extend(part.name_starts[1..].iter().map(|start| start + names));
        whole.letters.extend_from_slice(&part.letters[1..part.len()]);
        whole.names.extend(part.names);
    }
    if whole.letters.len() == whole.starts.len() {
        return Err(Error::input(name_of(path), "the reference holds no sequences"));
    }
    Ok(encoder.finish(whole))
}

/// What the sequences are made of, if there is no doubt.
pub(super) fn molecule(sequences: &Sequences) -> Option<Molecule> {
    const SAMPLE: usize = 10_000;
    const FEWEST: usize = 50;
    let sample = sequences.letters.iter().step_by(sequences.len().div_ceil(SAMPLE));
    let sample: Vec<_> = sample.filter_map(|&code| letters::letter(code)).collect();
    let share = |of: &[u8]| 100 * sample.iter().filter(|letter| of.contains(letter)).count() / sample.len();
    match sample.len() {
        ..FEWEST => None,
        _ if share(b"efilpq") >= 15 => Some(Molecule::Protein),
        _ => (share(b"acgtu") >= 95).then_some(Molecule::Nucleotide),
    }
}
