//! Sets of sequences, held in chunks that the CPU and the GPU read as they are.

mod blast;
mod chunk;
mod index_file;
mod load;
mod stretches;

use std::io::{self, Read, Seek};
use std::path::Path;

pub use blast::{BlastDb, Defline};
pub use chunk::{Chunk, ChunkBuilder, stored_bytes};
pub use stretches::Stretch;

use crate::error::{Error, Result};
use crate::seq::alphabet::Molecule;
use crate::seq::spill::{temporary_error, temporary_file};
use crate::seq::{Input, name_of};

/// Whether a `*` that ends a sequence is one of its residues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FinalStop {
    /// It is a residue, as in BLAST and HMMER.
    Keep,
    /// It only marks the end of a translation.
    Drop,
}

/// The FASTA or FASTQ that a database was read from, to be read again.
pub enum Text {
    Stream(Input),
    /// One for each chunk.
    Stretches(Vec<Stretch>),
}

/// The sequences of one file, queries or targets, numbered from 0 in file order.
pub struct Database {
    file: String,
    chunks: Vec<Chunk>,
    len: usize,
    residues: u64,
    blast: Option<BlastDb>,
}

impl Database {
    /// Opens FASTA, FASTQ (both plain or compressed) or an index. `-` is standard input. If there
    /// is no such file, it opens the BLAST database of that name, here or in the folders of `BLASTDB`.
    pub fn open(path: impl AsRef<Path>, final_stop: FinalStop) -> Result<Self> {
        let path = path.as_ref();
        match Input::open(path) {
            Ok(input) => Self::from_input(path, input, final_stop),
            Err(error) if path.is_file() => Err(error),
            Err(error) => Self::open_blast(path, final_stop)?.ok_or(error),
        }
    }

    /// As `blastp -db` does, prefers a BLAST database to the file that it was made from.
    pub(crate) fn open_blast_first(path: &Path, final_stop: FinalStop) -> Result<Self> {
        Self::open_blast(path, final_stop)?.map_or_else(|| Self::open(path, final_stop), Ok)
    }

    fn open_blast(name: &Path, final_stop: FinalStop) -> Result<Option<Self>> {
        let Some(blast) = BlastDb::open(name)? else { return Ok(None) };
        let database = Self::from_chunks(name.display().to_string(), blast.chunks()?, final_stop)?;
        Ok(Some(Self { blast: Some(blast), ..database }))
    }

    /// As `blastp -query` does, also takes a sequence that has no header line.
    pub(crate) fn open_headless(path: &Path) -> Result<Self> {
        let Ok(input) = Input::open(path) else { return Self::open(path, FinalStop::Keep) };
        if [&index_file::MAGIC[..], b"HMMER3/", b">"].iter().any(|start| input.starts_with(start)) {
            return Self::from_input(path, input, FinalStop::Keep);
        }
        let (name, mut head, mut text) = (input.name().to_owned(), Vec::new(), input.text());
        text.by_ref().take(1024).read_to_end(&mut head).map_err(|e| Error::io(&name, e))?;
        if head.trim_ascii_start().first().is_some_and(u8::is_ascii_alphanumeric) {
            head.splice(..0, *b">\n");
        }
        Self::from_input(path, Input::new(&name, io::Cursor::new(head).chain(text))?, FinalStop::Keep)
    }

    /// Also opens the text of FASTA or FASTQ a second time. A pipe goes through a temporary file.
    pub(crate) fn open_with_text(path: &Path, final_stop: FinalStop) -> Result<(Self, Option<Text>)> {
        let input = match Input::open(path) {
            Ok(input) if input.starts_with(index_file::MAGIC) => {
                return Ok((Self::from_input(path, input, final_stop)?, None));
            }
            Ok(input) => input,
            Err(_) => return Ok((Self::open(path, final_stop)?, None)),
        };
        if path.is_file() && path != Path::new("-") {
            let text = match Stretch::cut(path, load::CHUNK_BYTES) {
                Some(stretches) => Text::Stretches(stretches),
                None => Text::Stream(Input::open(path)?),
            };
            return Ok((Self::from_input(path, input, final_stop)?, Some(text)));
        }
        let name = input.name().to_owned();
        let mut copy = temporary_file().map_err(temporary_error)?;
        let input = input.copied_to(copy.try_clone().map_err(temporary_error)?);
        let database = Self::from_input(path, input, final_stop)?;
        copy.rewind().map_err(temporary_error)?;
        Ok((database, Some(Text::Stream(Input::new(&name, copy)?))))
    }

    /// Goes on with a file that has been opened to see what it holds.
    pub(crate) fn from_input(path: &Path, input: Input, final_stop: FinalStop) -> Result<Self> {
        let file = input.name().to_owned();
        let chunks = if input.starts_with(index_file::MAGIC) {
            index_file::open(path, input)?
        } else {
            load::parse_file(path, input)?
        };
        Self::from_chunks(file, chunks, final_stop)
    }

    /// Reads FASTA or FASTQ from memory. Errors call it `name`.
    pub fn from_text(name: &str, text: impl Into<Vec<u8>>, final_stop: FinalStop) -> Result<Self> {
        let input = Input::new(name, std::io::Cursor::new(text.into()))?;
        Self::from_chunks(name.to_owned(), load::parse(input)?, final_stop)
    }

    pub(crate) fn from_chunks(file: String, mut chunks: Vec<Chunk>, final_stop: FinalStop) -> Result<Self> {
        chunks.retain(|chunk| chunk.len() > 0);
        let (mut len, mut residues) = (0, 0);
        for chunk in &mut chunks {
            chunk.place(len, final_stop);
            len += chunk.len();
            residues += (0..chunk.len()).map(|i| chunk.length(i) as u64).sum::<u64>();
        }
        if len > u32::MAX as usize {
            return Err(Error::input(file, format!("more than {} records", u32::MAX)));
        }
        Ok(Self { file, chunks, len, residues, blast: None })
    }

    /// A database of `count` untitled sequences for each record, made on all cores. `derive`
    /// gives one of them from the record's codes and a number below `count`.
    pub(crate) fn derive(
        &self,
        count: usize,
        derive: impl Fn(&[u8], usize) -> Vec<u8> + Sync,
    ) -> Result<Self> {
        let chunks = load::generate(
            self.len * count,
            |i| self.length(i / count),
            |i| derive(self.sequence(i / count), i % count),
        )?;
        Self::from_chunks(self.file.clone(), chunks, FinalStop::Keep)
    }

    /// Writes the sequences as an index, which [`Database::open`] maps without parsing.
    pub fn write_index(&self, out: &mut impl std::io::Write) -> Result<()> {
        index_file::write(&self.chunks, out).map_err(Error::Output)
    }

    /// The file's name, as the user gave it.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The number of records.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there is no record.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The summed length of the sequences.
    pub fn residues(&self) -> u64 {
        self.residues
    }

    /// The length of a sequence.
    pub fn length(&self, record: usize) -> usize {
        let (chunk, i) = self.locate(record);
        chunk.length(i)
    }

    /// The length of the longest sequence, or 0.
    pub(crate) fn longest(&self) -> usize {
        self.chunks.iter().flat_map(|chunk| (0..chunk.len()).map(|i| chunk.length(i))).max().unwrap_or(0)
    }

    /// The header line of a record, without its marker.
    pub fn title(&self, record: usize) -> &[u8] {
        let (chunk, i) = self.locate(record);
        chunk.title(i)
    }

    /// The first word of a record's header line.
    pub fn name(&self, record: usize) -> &[u8] {
        name_of(self.title(record))
    }

    /// The BLAST database that the records come from, if they do.
    pub(crate) fn blast(&self) -> Option<&BlastDb> {
        self.blast.as_ref()
    }

    /// The entries that share a record's sequence: at least one, and more only in a BLAST database.
    pub(crate) fn deflines(&self, record: usize) -> Vec<Defline> {
        let stored = self.blast.as_ref().map(|blast| blast.deflines(record)).filter(|all| !all.is_empty());
        stored.unwrap_or_else(|| vec![Defline { title: self.title(record).to_vec(), ..Defline::default() }])
    }

    /// The residue codes of a record.
    pub(crate) fn sequence(&self, record: usize) -> &[u8] {
        let (chunk, i) = self.locate(record);
        chunk.sequence(i)
    }

    /// What the sequences are made of, judged on records from all over the file. `None` means
    /// that they are too few and short to tell.
    pub fn molecule(&self) -> Option<Molecule> {
        const SAMPLE: usize = 200;
        let records = (0..self.len).step_by(self.len.div_ceil(SAMPLE).max(1));
        Molecule::of(records.flat_map(|record| {
            let sequence = self.sequence(record);
            sequence.iter().step_by(sequence.len().div_ceil(1000).max(1)).copied()
        }))
    }

    /// Refuses a database with nothing to search.
    pub(crate) fn require_residues(&self) -> Result<()> {
        match self.residues {
            0 => Err(Error::input(&self.file, "the database holds no sequences")),
            _ => Ok(()),
        }
    }

    pub(crate) fn chunks(&self) -> &[Chunk] {
        &self.chunks
    }

    fn locate(&self, record: usize) -> (&Chunk, usize) {
        let chunk = &self.chunks[self.chunks.partition_point(|c| c.first() <= record) - 1];
        (chunk, record - chunk.first())
    }
}
