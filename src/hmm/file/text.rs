//! HMMER's text formats 3/b to 3/f.

use super::blocks::Block;
use super::fields::{Fields, Lines, Parsed};
use super::{HMMER2, quote};
use crate::error::{Error, Result};
use crate::hmm::elementary::exp_each;
use crate::hmm::statistics::{Calibration, Tail};
use crate::hmm::{Alphabet, Header, Hmm, MAX_STATES, Probabilities};

const CUT_SHORT: &str = "the file ends inside this profile; is it cut short?";

impl Block<'_> {
    pub fn models(&self, file: &str) -> impl Iterator<Item = Result<Hmm>> {
        let mut lines = Lines::new(&self.text);
        std::iter::from_fn(move || {
            let first = lines.next()?;
            let mut parser = Parser { lines: &mut lines, header: Header::default() };
            Some(parser.model(first).map_err(|problem| {
                let name = parser.header.name;
                let line = self.line_at(parser.lines.start);
                let profile =
                    if name.is_empty() { String::new() } else { format!(", profile {}", quote(&name)) };
                Error::input(file, format!("line {line}{profile}: {problem}"))
            }))
        })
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
        let [emissions, transitions] = [emissions, transitions.into_flattened()].map(Probabilities::Held);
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
