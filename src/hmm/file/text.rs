//! HMMER's text formats 3/b to 3/f.

use std::borrow::Cow;

use super::source::Source;
use super::{HMMER2, quote};
use crate::error::{Error, Result};
use crate::hmm::elementary::exp_each;
use crate::hmm::statistics::{Calibration, Tail};
use crate::hmm::{Alphabet, Header, Hmm, MAX_STATES};
use crate::seq::count_lines;

/// A block has at least this much text. Its end is looked for in steps.
const BLOCK_BYTES: usize = 512 << 10;
const STEP_BYTES: usize = 64 << 10;
/// Twice what HMMER writes for a profile of `MAX_STATES`.
const MAX_PROFILE_BYTES: usize = 96 << 20;
const CUT_SHORT: &str = "the file ends inside this profile; is it cut short?";

/// What is wrong at the present line.
type Parsed<T> = Result<T, String>;

/// The text of some whole profiles.
pub struct Block<'a> {
    /// What comes before: lines that were counted, and text whose lines only an error needs.
    lines_before: usize,
    text_before: &'a [u8],
    text: Cow<'a, [u8]>,
}

/// Cuts a file after `//` lines.
pub struct Blocks<'a> {
    file: &'a str,
    source: Source<'a>,
    counted_lines: usize,
    ended: bool,
}

impl<'a> Blocks<'a> {
    pub fn new(file: &'a str, source: Source<'a>) -> Self {
        Self { file, source, counted_lines: 0, ended: false }
    }

    /// The bytes up to the end of a profile. Text that is not a profile is left for the parser to name.
    fn block_length(&mut self) -> std::io::Result<Option<usize>> {
        let first_line = Lines::new(self.source.peek(STEP_BYTES)?).next();
        let is_foreign = first_line.is_some_and(|line| !b"HMMER3".starts_with(&line[..line.len().min(6)]));
        for searched in (BLOCK_BYTES..MAX_PROFILE_BYTES).step_by(STEP_BYTES) {
            let text = self.source.peek(searched + STEP_BYTES + 1)?;
            let slashes = memchr::memmem::find_iter(text.get(searched..).unwrap_or_default(), b"//");
            let end = slashes.map(|at| searched + at).find(|&at| matches!(text[at - 1], b'\n' | b'\r'));
            self.ended = end.is_none() && (is_foreign || text.len() <= searched + STEP_BYTES);
            if end.is_some() || self.ended {
                return Ok(Some(end.map_or(text.len(), |at| at + 2)));
            }
        }
        Ok(None)
    }

    fn block(&mut self) -> std::io::Result<Block<'a>> {
        let (lines_before, history) = (self.counted_lines, self.source.history());
        let text_before = history.unwrap_or_default();
        let length = self.block_length()?.ok_or_else(|| {
            let line = 1 + lines_before + count_lines(text_before);
            std::io::Error::other(format!("line {line}: no // line follows within 96 MiB"))
        })?;
        let text = self.source.take(length)?;
        self.counted_lines += if history.is_none() { count_lines(&text) } else { 0 };
        Ok(Block { lines_before, text_before, text })
    }
}

impl<'a> Iterator for Blocks<'a> {
    type Item = Result<Block<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.ended).then(|| self.block().map_err(|cause| Error::io(self.file, cause)))
    }
}

impl Block<'_> {
    pub fn models(&self, file: &str) -> impl Iterator<Item = Result<Hmm>> {
        let mut lines = Lines::new(&self.text);
        std::iter::from_fn(move || {
            let first = lines.next()?;
            let mut parser = Parser { lines: &mut lines, header: Header::default() };
            Some(parser.model(first).map_err(|problem| {
                let name = parser.header.name;
                let before = [self.text_before, &self.text[..parser.lines.start]];
                let line = 1 + self.lines_before + before.map(count_lines).iter().sum::<usize>();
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

/// A digit and five decimals, as nearly every number has. All its bytes are worked on at once.
#[inline]
fn usual_number(word: &[u8; 7]) -> Option<f32> {
    let [a, b, c, d, e, f, g] = *word;
    let digits = u64::from_le_bytes([a, b, c, d, e, f, g, 0]) ^ u64::from_le_bytes(*b"0.00000\0");
    // Only a digit over 9, or something else for the point, sets the top bit of its byte.
    let is_usual = (digits | (digits + 0x0076_7676_7676_7f76)) & 0x0080_8080_8080_8080 == 0;
    let digits = (digits & 0xff) << 16 | (digits & !0xff) << 8;
    let pairs = digits.wrapping_mul(10).wrapping_add(digits >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100).wrapping_add(pairs >> 16) & 0x0000_ffff_0000_ffff;
    // The quotient of two exact numbers is correctly rounded.
    is_usual.then(|| (fours as i32 * 10_000 + (fours >> 32) as i32) as f32 / 1e5)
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

    /// Fills `row` with the logarithms of probabilities, which are written negated, or as `*` for 0.
    #[inline]
    fn logarithms(&mut self, row: &mut [f32]) -> Parsed<()> {
        for nats in row {
            self.0 = self.0.strip_prefix(b"  ").unwrap_or(self.0).trim_ascii_start();
            *nats = -if let Some((word, rest @ ([] | [b' ', ..]))) = self.0.split_first_chunk()
                && let Some(number) = usual_number(word)
            {
                self.0 = rest;
                number
            } else if self.0.starts_with(b"*") {
                self.word().map(|_| f32::INFINITY)?
            } else {
                self.number()? as f32
            };
        }
        Ok(())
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
            self.header.composition = vec![0.0; columns];
            fields.logarithms(&mut self.header.composition)?;
            let _insert_emissions = self.line()?;
        }
        let (mut emissions, mut transitions) = (vec![0.0; states * columns], vec![[0.0; 7]; states + 1]);
        self.line()?.logarithms(&mut transitions[0])?;
        for (state, row) in (1..).zip(emissions.chunks_mut(columns)) {
            let mut fields = self.line()?;
            let digit = |number: usize, digit: &u8| {
                number.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)? as usize)
            };
            if fields.word()?.iter().try_fold(0, digit) != Some(state) {
                return Err(format!("expected state {state} of {states}"));
            }
            fields.logarithms(row)?;
            self.annotation(fields, format, &layout)?;
            // HMMER scores every insert as the background.
            let _insert_emissions = self.line()?;
            self.line()?.logarithms(&mut transitions[state])?;
        }
        if self.line()?.word()? != b"//" {
            return Err(format!("expected // after state {states}"));
        }
        [&mut self.header.composition[..], &mut emissions[..], transitions.as_flattened_mut()]
            .into_iter()
            .for_each(exp_each);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_numbers_are_read_as_any_other() {
        for digits in (0..1_000_000).step_by(7) {
            let word = format!("{}.{:05}", digits / 100_000, digits % 100_000);
            let number = usual_number(word.as_bytes().try_into().unwrap());
            assert_eq!(number, Some(word.parse::<f64>().unwrap() as f32));
        }
        for (at, byte) in (0..7).flat_map(|at| (0..=u8::MAX).map(move |byte| (at, byte))) {
            let mut word = *b"9.99999";
            word[at] = byte;
            assert_eq!(
                usual_number(&word).is_some(),
                if at == 1 { byte == b'.' } else { byte.is_ascii_digit() }
            );
        }
    }
}
