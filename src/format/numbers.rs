//! E-values and bit scores, rounded as BLAST rounds them.

/// As C's `%.*e`: the exponent has a sign and at least two digits.
fn scientific(value: f64, decimals: usize) -> String {
    let text = format!("{value:.decimals$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or(0))
}

/// Tables give small E-values 2 `decimals`, and the pairwise view none.
pub fn evalue(value: f64, decimals: usize) -> String {
    match value {
        ..1e-180 => "0.0".into(),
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

/// A whole percentage that is 100 only if `part` is all of `whole`.
pub fn percent(part: usize, whole: usize) -> usize {
    if part == whole { 100 } else { ((200 * part + whole) / (2 * whole)).min(99) }
}
