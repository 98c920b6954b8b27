//! HMMER's text formats 3/b to 3/f.

use std::io::Read;

use super::{HMMER2, quote};
use crate::error::{Error, Result};
use crate::hmm::statistics::{Calibration, Tail};
use crate::hmm::{Alphabet, Header, Hmm, MAX_STATES};
use crate::seq::Input;

/// Small enough to be parsed while it is still in the reading core's cache.
const BLOCK_BYTES: usize = 512 << 10;
/// Twice what HMMER writes for a profile of `MAX_STATES`.
const MAX_PROFILE_BYTES: usize = 96 << 20;
const CUT_SHORT: &str = "the file ends inside this profile; is it cut short?";

/// What is wrong at the present line.
type Parsed<T> = Result<T, String>;

/// The text of some whole profiles.
pub struct Block {
    first_line: usize,
    text: Vec<u8>,
}

/// Cuts a file after `//` lines.
pub struct Blocks {
    file: String,
    reader: Box<dyn Read + Send>,
    rest: Vec<u8>,
    line: usize,
    ended: bool,
}

fn count_lines(text: &[u8]) -> usize {
    let count = |end| memchr::memchr_iter(end, text).count();
    Some(count(b'\n')).filter(|&lines| lines > 0).unwrap_or_else(|| count(b'\r'))
}

impl Blocks {
    pub fn new(input: Input) -> Self {
        let file = input.name().to_owned();
        Self { file, reader: Box::new(input.text()), rest: Vec::new(), line: 1, ended: false }
    }

    /// Reads on to the end of a profile. Text that is not a profile is left for the parser to name.
    fn read_block(&mut self) -> std::io::Result<Block> {
        let mut text = std::mem::take(&mut self.rest);
        while !self.ended {
            let old = text.len();
            text.reserve(BLOCK_BYTES);
            let count = self.reader.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut text)?;
            let mut slashes = memchr::memmem::rfind_iter(&text[old..], b"//").map(|at| old + at);
            if let Some(at) = slashes.find(|&at| matches!(text[..at].last(), Some(b'\n' | b'\r'))) {
                self.rest = text.split_off(at + 2);
                break;
            }
            let is_foreign =
                old == 0 && Lines::new(&text).next().is_some_and(|line| !line.starts_with(b"HMMER3"));
            self.ended = count < BLOCK_BYTES || text.len() > MAX_PROFILE_BYTES || is_foreign;
        }
        let first_line = self.line;
        self.line += count_lines(&text);
        if text.len() > MAX_PROFILE_BYTES {
            return Err(std::io::Error::other(format!(
                "line {first_line}: no // line follows within 96 MiB"
            )));
        }
        Ok(Block { first_line, text })
    }
}

impl Iterator for Blocks {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Result<Block>> {
        (!self.ended).then(|| self.read_block().map_err(|cause| Error::io(&self.file, cause)))
    }
}

impl Block {
    pub fn models(&self, file: &str) -> impl Iterator<Item = Result<Hmm>> {
        let mut lines = Lines::new(&self.text);
        std::iter::from_fn(move || {
            let first = lines.next()?;
            let mut parser = Parser { lines: &mut lines, header: Header::default() };
            Some(parser.model(first).map_err(|problem| {
                let name = parser.header.name;
                let line = self.first_line + count_lines(&self.text[..parser.lines.start]);
                let profile =
                    if name.is_empty() { String::new() } else { format!(", profile {}", quote(&name)) };
                Error::input(file, format!("line {line}{profile}: {problem}"))
            }))
        })
    }
}

/// The lines that are neither blank nor comments, without their leading white space.
struct Lines<'a> {
    text: &'a [u8],
    /// Where the line that was last returned starts and ends.
    start: usize,
    end: usize,
}

impl<'a> Lines<'a> {
    fn new(text: &'a [u8]) -> Self {
        Self { text, start: 0, end: 0 }
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        loop {
            let rest = self.text[self.end..].trim_ascii_start();
            // Files that were joined by `cat` can have a byte-order mark before each profile.
            let rest = rest.strip_prefix(b"\xef\xbb\xbf").unwrap_or(rest);
            let first = *rest.first()?;
            self.start = self.text.len() - rest.len();
            self.end = self.start + memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
            if first != b'#' {
                return Some(&self.text[self.start..self.end]);
            }
        }
    }
}

/// What is left of a line.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn word(&mut self) -> Parsed<&'a [u8]> {
        let rest = self.0.trim_ascii_start();
        let word;
        (word, self.0) = rest.split_at(rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len()));
        if word.is_empty() { Err("the line has too few fields".into()) } else { Ok(word) }
    }

    /// Pfam ends some numbers with `;`.
    fn number(&mut self) -> Parsed<f64> {
        let word = self.word()?;
        let number = str::from_utf8(word).ok().and_then(|word| word.trim_end_matches(';').parse().ok());
        number
            .filter(|number: &f64| number.is_finite())
            .ok_or_else(|| format!("'{}' is not a number", quote(word)))
    }

    /// A probability, written as its negative logarithm or as `*` for 0.
    #[inline]
    fn probability(&mut self) -> Parsed<f32> {
        let nats = match self.0.trim_ascii_start() {
            // The form of nearly every field. The quotient of two exact numbers is correctly rounded.
            [units @ b'0'..=b'9', b'.', rest @ ..]
                if rest.len() > 5 && rest[5] == b' ' && rest[..5].iter().all(u8::is_ascii_digit) =>
            {
                self.0 = &rest[6..];
                let digits =
                    rest[..5].iter().fold(u32::from(units - b'0'), |n, d| 10 * n + u32::from(d - b'0'));
                f64::from(digits) / 1e5
            }
            [b'*', ..] => self.word().map(|_| f64::INFINITY)?,
            _ => self.number()?,
        };
        Ok(libm::exp((-nats as f32).into()) as f32)
    }

    fn transitions(mut self) -> Parsed<[f32; 7]> {
        let mut transitions = [0.0; 7];
        for transition in &mut transitions {
            *transition = self.probability()?;
        }
        Ok(transitions)
    }

    fn yes_or_no(mut self) -> Parsed<bool> {
        match &self.word()?.to_ascii_lowercase()[..] {
            b"yes" => Ok(true),
            b"no" => Ok(false),
            _ => Err("expected yes or no".into()),
        }
    }
}

/// What the lines before `HMM` say about the lines after it.
#[derive(Default)]
struct Layout {
    states: Option<usize>,
    alphabet: Option<Alphabet>,
    tails: [Option<Tail>; 3],
    has_consensus: bool,
    has_reference: bool,
    has_structure: bool,
}

struct Parser<'a, 'text> {
    lines: &'a mut Lines<'text>,
    header: Header,
}

/// The letter after `HMMER3/`.
fn format_letter(first_line: &[u8]) -> Parsed<u8> {
    match first_line {
        [b'H', b'M', b'M', b'E', b'R', b'3', b'/', letter, ..] => match letter {
            b'b'..=b'f' => Ok(*letter),
            _ => Err("only formats 3/b to 3/f are read; convert this profile with hmmconvert"),
        },
        _ if first_line.starts_with(b"HMMER2") => Err(HMMER2),
        [b'>' | b'@', ..] => Err("this holds sequences where profiles belong; the profile file comes first"),
        [b'<', ..] => Err("this is HTML, not profiles; did a download fail?"),
        _ => Err("expected a profile, which begins with HMMER3/"),
    }
    .map_err(str::to_owned)
}

impl<'text> Parser<'_, 'text> {
    fn line(&mut self) -> Parsed<Fields<'text>> {
        self.lines.next().map(Fields).ok_or_else(|| CUT_SHORT.into())
    }

    fn model(&mut self, first_line: &[u8]) -> Parsed<Hmm> {
        let format = format_letter(first_line)?;
        let layout = self.header_lines()?;
        let (Some(states), Some(alphabet), false) =
            (layout.states, layout.alphabet, self.header.name.is_empty())
        else {
            return Err("a profile needs NAME, LENG and ALPH lines".into());
        };
        let columns = alphabet.residues().len();
        let _transition_names = self.line()?;
        let mut fields = self.line()?;
        if fields.word()? == b"COMPO" {
            self.header.composition = (0..columns).map(|_| fields.probability()).collect::<Parsed<_>>()?;
            let _insert_emissions = self.line()?;
        }
        let mut emissions = Vec::with_capacity(states * columns);
        let mut transitions = Vec::with_capacity(states + 1);
        transitions.push(self.line()?.transitions()?);
        for state in 1..=states {
            let mut fields = self.line()?;
            if !fields.number().is_ok_and(|number| number == state as f64) {
                return Err(format!("expected state {state} of {states}"));
            }
            for _ in 0..columns {
                emissions.push(fields.probability()?);
            }
            self.annotation(fields, format, &layout)?;
            // HMMER scores every insert as the background.
            let _insert_emissions = self.line()?;
            transitions.push(self.line()?.transitions()?);
        }
        if self.line()?.word()? != b"//" {
            return Err(format!("expected // after state {states}"));
        }
        let calibration = match layout.tails {
            [Some(msv), Some(viterbi), Some(forward)] => Some(Calibration { msv, viterbi, forward }),
            _ => None,
        };
        Ok(Hmm { header: std::mem::take(&mut self.header), alphabet, calibration, emissions, transitions })
    }

    /// The fields after a state's emissions: MAP, CONS (from 3/e), RF, MM (from 3/f) and CS.
    fn annotation(&mut self, mut fields: Fields, format: u8, layout: &Layout) -> Parsed<()> {
        fields.word()?;
        if format >= b'e' {
            self.header.consensus.extend(Some(fields.word()?[0]).filter(|_| layout.has_consensus));
        }
        self.header.reference.extend(Some(fields.word()?[0]).filter(|_| layout.has_reference));
        if format >= b'f' {
            fields.word()?;
        }
        self.header.structure.extend(Some(fields.word()?[0]).filter(|_| layout.has_structure));
        Ok(())
    }

    fn header_lines(&mut self) -> Parsed<Layout> {
        let mut layout = Layout::default();
        loop {
            let mut fields = self.line()?;
            match fields.word()? {
                b"NAME" => self.header.name = fields.word()?.to_vec(),
                b"ACC" => self.header.accession = fields.word()?.to_vec(),
                b"DESC" => self.header.description = fields.0.trim_ascii().to_vec(),
                b"LENG" => {
                    let states = Some(fields.number()? as usize).filter(|n| (1..=MAX_STATES).contains(n));
                    layout.states = Some(states.ok_or(format!("LENG must be from 1 to {MAX_STATES}"))?);
                }
                b"ALPH" => {
                    layout.alphabet = Some(match &fields.word()?.to_ascii_lowercase()[..] {
                        b"amino" => Alphabet::Amino,
                        b"dna" => Alphabet::Dna,
                        b"rna" => Alphabet::Rna,
                        _ => return Err("the alphabet must be amino, DNA or RNA".into()),
                    });
                }
                b"CONS" => layout.has_consensus = fields.yes_or_no()?,
                b"RF" => layout.has_reference = fields.yes_or_no()?,
                b"CS" => layout.has_structure = fields.yes_or_no()?,
                tag @ (b"GA" | b"TC" | b"NC") => {
                    let sequence = fields.number()? as f32;
                    // Profiles for nhmmer have one cut-off, and HMMER ignores a second.
                    let has_one = matches!(layout.alphabet, Some(Alphabet::Dna | Alphabet::Rna));
                    let domain = if has_one { sequence } else { fields.number()? as f32 };
                    let kind = [b"GA", b"TC", b"NC"].iter().take_while(|&&known| known != tag).count();
                    self.header.cutoffs[kind] = Some([sequence, domain]);
                }
                b"STATS" => {
                    let kind = match &[fields.word()?, fields.word()?].join(&b' ').to_ascii_uppercase()[..] {
                        b"LOCAL MSV" => 0,
                        b"LOCAL VITERBI" => 1,
                        b"LOCAL FORWARD" => 2,
                        _ => return Err("expected STATS LOCAL and then MSV, VITERBI or FORWARD".into()),
                    };
                    let (location, lambda) = (fields.number()? as f32, fields.number()? as f32);
                    layout.tails[kind] = Some(Tail { location, lambda });
                }
                b"HMM" => return Ok(layout),
                tag if tag == b"//" || tag.starts_with(b"HMMER3/") => {
                    return Err("the profile has no HMM line".into());
                }
                _ => {}
            }
        }
    }
}
