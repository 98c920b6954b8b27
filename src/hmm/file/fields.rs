//! The lines, words and numbers of a text file.

use super::quote;

/// What is wrong at the present line.
pub type Parsed<T> = Result<T, String>;

/// The lines that are neither blank nor comments, without their leading white space.
pub struct Lines<'a> {
    text: &'a [u8],
    /// Where the line that was last returned starts and ends.
    pub start: usize,
    end: usize,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a [u8]) -> Self {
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
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    pub fn word(&mut self) -> Parsed<&'a [u8]> {
        let rest = self.0.trim_ascii_start();
        let word;
        (word, self.0) = rest.split_at(rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len()));
        if word.is_empty() { Err("the line has too few fields".into()) } else { Ok(word) }
    }

    /// Pfam ends some numbers with `;`.
    pub fn number(&mut self) -> Parsed<f64> {
        let word = self.word()?;
        let number = str::from_utf8(word).ok().and_then(|word| word.trim_end_matches(';').parse().ok());
        number
            .filter(|number: &f64| number.is_finite())
            .ok_or_else(|| format!("'{}' is not a number", quote(word)))
    }

    /// Fills `row` with the logarithms of probabilities, which are written negated, or as `*` for 0.
    #[inline]
    pub fn logarithms(&mut self, row: &mut [f32]) -> Parsed<()> {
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

    pub fn yes_or_no(mut self) -> Parsed<bool> {
        match &self.word()?.to_ascii_lowercase()[..] {
            b"yes" => Ok(true),
            b"no" => Ok(false),
            _ => Err("expected yes or no".into()),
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
