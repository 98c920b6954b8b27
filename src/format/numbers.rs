//! E-values and bit scores, rounded as BLAST rounds them.

use std::fmt::Write;

/// BLAST prints lower E-values as 0, and ranks such hits by their scores alone.
pub const LEAST_EVALUE: f64 = 1e-180;

/// As C's `%.*e`: the exponent has a sign and at least two digits.
fn scientific(value: f64, decimals: usize) -> String {
    let mut text = String::with_capacity(24);
    _ = write!(text, "{value:.decimals$e}");
    let Some(letter) = text.rfind('e') else { return text };
    if !text[letter..].starts_with("e-") {
        text.insert(letter + 1, '+');
    }
    if text.len() == letter + 3 {
        text.insert(letter + 2, '0');
    }
    text
}

/// Tables give small E-values 2 `decimals`, and the pairwise view none.
pub fn evalue(value: f64, decimals: usize) -> String {
    match value {
        ..LEAST_EVALUE => "0.0".into(),
        ..0.0009 => scientific(value, decimals),
        ..0.1 => format!("{value:.3}"),
        ..1.0 => format!("{value:.2}"),
        ..10.0 => format!("{value:.1}"),
        _ => format!("{value:.0}"),
    }
}

pub fn bits(value: f64) -> String {
    match value {
        ..=99.9 => format!("{value:.1}"),
        ..=99_999.0 => (value as i64).to_string(),
        _ => scientific(value, 3),
    }
}

/// As C's `%#.*g`: `digits` significant digits, trailing zeros included.
pub fn significant(value: f64, digits: usize) -> String {
    let text = scientific(value, digits - 1);
    match text.rsplit_once('e').and_then(|(_, exponent)| exponent.parse::<isize>().ok()) {
        Some(exponent) if (-4..digits as isize).contains(&exponent) => {
            let decimals = (digits as isize - 1 - exponent) as usize;
            format!("{value:.decimals$}{}", if decimals == 0 { "." } else { "" })
        }
        _ => text,
    }
}

/// As C's `%g`.
pub fn general(value: f64) -> String {
    let text = significant(value, 6);
    let (digits, exponent) = text.split_at(text.find('e').unwrap_or(text.len()));
    format!("{}{exponent}", digits.trim_end_matches('0').trim_end_matches('.'))
}

/// With commas between the thousands.
pub fn grouped(value: u64) -> String {
    if value < 1000 { value.to_string() } else { format!("{},{:03}", grouped(value / 1000), value % 1000) }
}

/// A whole percentage that is 100 only if `part` is all of `whole`.
pub fn percent(part: usize, whole: usize) -> usize {
    if part == whole { 100 } else { ((200 * part + whole) / (2 * whole)).min(99) }
}
