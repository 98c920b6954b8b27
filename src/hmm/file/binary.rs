//! The binary format of `hmmpress` (`.h3m`) and `hmmconvert -b`, as little-endian machines write it.

use std::borrow::Cow;
use std::io;

use super::HMMER2;
use super::source::Source;
use crate::error::{Error, Result};
use crate::hmm::statistics::{Calibration, Tail};
use crate::hmm::{Alphabet, Header, Hmm, MAX_STATES};

const _: () = assert!(cfg!(target_endian = "little"), "the floats of a file are used as they are");

/// Each record begins with one of these bytes, which names its format, and then `MAGIC`.
const FORMATS: [(u8, char); 7] =
    [(0xb5, '2'), (0xb6, 'a'), (0xb7, 'b'), (0xb8, 'c'), (0xb9, 'd'), (0xb0, 'e'), (0xba, 'f')];
const MAGIC: [u8; 3] = [0xed, 0xed, 0xe8];
const MAX_STRING_BYTES: usize = 16 << 20;

/// The bits of a record's flags that say which fields it has.
#[derive(Clone, Copy)]
enum Field {
    Description = 1,
    Reference = 2,
    Structure = 3,
    Calibration = 7,
    Map = 8,
    Accession = 9,
    Gathering = 10,
    Trusted = 11,
    Noise = 12,
    Accessibility = 13,
    Composition = 14,
    Consensus = 16,
    Mask = 17,
}

pub fn magics() -> [[u8; 4]; 7] {
    FORMATS.map(|(first, _)| [first, MAGIC[0], MAGIC[1], MAGIC[2]])
}

pub struct Records<'a> {
    file: &'a str,
    source: Source<'a>,
    count: usize,
}

impl Iterator for Records<'_> {
    type Item = Result<Hmm>;

    fn next(&mut self) -> Option<Self::Item> {
        self.count += 1;
        let record = match self.source.peek(1) {
            Ok([]) => return None,
            Ok(_) => self.record(),
            Err(cause) => Err(cause),
        };
        Some(record.map_err(|cause| Error::input(self.file, format!("profile {}: {cause}", self.count))))
    }
}

fn require(holds: bool, problem: impl ToString) -> io::Result<()> {
    if holds { Ok(()) } else { Err(io::Error::other(problem.to_string())) }
}

impl<'a> Records<'a> {
    pub fn new(file: &'a str, source: Source<'a>) -> Self {
        Self { file, source, count: 0 }
    }

    fn record(&mut self) -> io::Result<Hmm> {
        let [first, magic @ ..] = self.word()?.to_le_bytes();
        let format = FORMATS.iter().find(|format| format.0 == first && magic == MAGIC).map_or('?', |f| f.1);
        require(format != '?', "this is not the start of a profile; is the file damaged?")?;
        require(format != '2', HMMER2)?;
        require(format != 'a', "format 3/a is too old; convert it with hmmconvert")?;
        let (flags, states) = (self.word()?, self.word()? as usize);
        let has = |field: Field| flags >> field as u32 & 1 != 0;
        require(
            (1..=MAX_STATES).contains(&states),
            format_args!("its length must be from 1 to {MAX_STATES}"),
        )?;
        let alphabet = match self.word()? {
            1 => Alphabet::Rna,
            2 => Alphabet::Dna,
            3 => Alphabet::Amino,
            _ => return Err(io::Error::other("its alphabet is not amino, DNA or RNA")),
        };
        let columns = alphabet.residues().len();
        let emissions = self.source.probabilities(states * columns)?;
        let _insert_emissions = self.source.take(4 * (states + 1) * columns)?;
        let transitions = self.source.probabilities((states + 1) * 7)?;

        let mut header = Header { name: self.string(true)?, ..Header::default() };
        require(!header.name.is_empty(), "it has no name")?;
        header.accession = self.string(has(Field::Accession))?;
        header.description = self.string(has(Field::Description))?;
        header.reference = self.letters(has(Field::Reference), states)?;
        let _mask = self.letters(has(Field::Mask), states)?;
        header.consensus = self.letters(has(Field::Consensus), states)?;
        header.structure = self.letters(has(Field::Structure), states)?;
        let _accessibility = self.letters(has(Field::Accessibility), states)?;
        let _command_log = self.counted()?;
        let _sequence_counts_and_longest_hit = self.source.take(if format == 'b' { 8 } else { 12 })?;
        let _date = self.counted()?;
        let _map_and_checksum = self.source.take(if has(Field::Map) { 4 * (states + 2) } else { 4 })?;

        let (tails, cutoffs) = (self.floats(6)?, self.floats(6)?);
        let [msv, viterbi, forward] = [0, 2, 4].map(|at| Tail { location: tails[at], lambda: tails[at + 1] });
        let calibration = has(Field::Calibration).then_some(Calibration { msv, viterbi, forward });
        header.cutoffs = [(Field::Gathering, 0), (Field::Trusted, 2), (Field::Noise, 4)]
            .map(|(field, at)| has(field).then_some([cutoffs[at], cutoffs[at + 1]]));
        header.composition = self.floats(if has(Field::Composition) { columns } else { 0 })?;
        Ok(Hmm { header, alphabet, calibration, emissions, transitions })
    }

    fn word(&mut self) -> io::Result<u32> {
        Ok(u32::from_le_bytes(self.source.take(4)?.as_chunks().0[0]))
    }

    fn floats(&mut self, count: usize) -> io::Result<Vec<f32>> {
        Ok(bytemuck::pod_collect_to_vec(&self.source.take(4 * count)?))
    }

    /// A length, and that many bytes of which the last is NUL.
    fn counted(&mut self) -> io::Result<Cow<'a, [u8]>> {
        let length = self.word()? as usize;
        require(length <= MAX_STRING_BYTES, "it claims a line of more than 16 MiB; is the file damaged?")?;
        let bytes = self.source.take(length)?;
        require(bytes.last().is_none_or(|&last| last == 0), "a line does not end; is the file damaged?")?;
        Ok(bytes)
    }

    /// The same without the NUL.
    fn string(&mut self, is_present: bool) -> io::Result<Vec<u8>> {
        let bytes = if is_present { self.counted()? } else { Cow::default() };
        Ok(bytes[..bytes.len().saturating_sub(1)].to_vec())
    }

    /// A letter for each state, between a space and a NUL.
    fn letters(&mut self, is_present: bool, states: usize) -> io::Result<Vec<u8>> {
        Ok(if is_present { self.source.take(states + 2)?[1..=states].to_vec() } else { Vec::new() })
    }
}
