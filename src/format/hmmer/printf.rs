//! The parts of C's `printf` that Rust's formatting lacks.

use std::fmt;

/// C's `%g`, with this many significant digits.
pub struct General(pub f64, pub usize);

impl fmt::Display for General {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self(value, digits) = *self;
        let scientific = format!("{value:.0$e}", digits - 1);
        let Some((mantissa, exponent)) = scientific.split_once('e') else { return f.pad(&scientific) };
        let exponent: i32 = exponent.parse().map_err(|_| fmt::Error)?;
        fn trimmed(number: &str) -> &str {
            if number.contains('.') { number.trim_end_matches('0').trim_end_matches('.') } else { number }
        }
        if (-4..digits as i32).contains(&exponent) {
            f.pad(trimmed(&format!("{value:.0$}", (digits as i32 - 1 - exponent) as usize)))
        } else {
            f.pad(&format!("{}e{exponent:+03}", trimmed(mantissa)))
        }
    }
}

pub fn evalue(value: f64) -> General {
    General(value, 2)
}

/// Writes names as they are: they need not be UTF-8, and C counts their width in bytes.
pub trait Text {
    fn text(&mut self, text: impl AsRef<[u8]>) -> &mut Self;
    fn spaces(&mut self, count: usize) -> &mut Self;

    /// `text` at the left of a column, and the space that ends the column.
    fn left(&mut self, text: impl AsRef<[u8]>, width: usize) -> &mut Self {
        self.text(&text).spaces(width.saturating_sub(text.as_ref().len()) + 1)
    }

    fn right(&mut self, text: impl AsRef<[u8]>, width: usize) -> &mut Self {
        self.spaces(width.saturating_sub(text.as_ref().len())).text(text).spaces(1)
    }

    fn line(&mut self, text: impl AsRef<[u8]>) {
        self.text(text).text("\n");
    }
}

impl Text for Vec<u8> {
    fn text(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.extend_from_slice(text.as_ref());
        self
    }

    fn spaces(&mut self, count: usize) -> &mut Self {
        self.resize(self.len() + count, b' ');
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_print_as_in_c() {
        let cases = [
            (0.0, "0"),
            (1e-300, "1e-300"),
            (9.96e-5, "0.0001"),
            (1.25e-5, "1.3e-05"),
            (0.5, "0.5"),
            (10.0, "10"),
            (99.7, "1e+02"),
            (1234.0, "1.2e+03"),
        ];
        for (value, text) in cases {
            assert_eq!(evalue(value).to_string(), text);
        }
        assert_eq!(format!("{:>9}|{}", General(0.02, 6), General(-100_000.0, 6)), "     0.02|-100000");
    }
}
