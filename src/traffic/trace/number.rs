//! Numbers as programs and spreadsheets write them: `1500`, `1500.0`, `1.5E+03`, `1 500,0`.

use super::config::DecimalMark;

/// In two parts, because a float cannot hold a Unix time to the nanosecond.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Decimal {
    pub(super) whole: i64,
    /// Has the sign of the number.
    pub(super) fraction: f64,
}

/// The value of a run of digits.
#[inline]
pub(super) fn digits(text: &[u8]) -> Option<i64> {
    let append = |value: i64, byte: &u8| {
        value.checked_mul(10)?.checked_add(byte.is_ascii_digit().then(|| byte - b'0')?.into())
    };
    text.iter().try_fold(0, append).filter(|_| !text.is_empty())
}

/// Digits in threes: `1,234,567`. One kind of mark, so that `1 234,567` is not taken for this.
fn grouped(text: &str, decimal: char) -> Option<i64> {
    let marks = ['.', ',', ' ', '\'', '’', '_', '\u{a0}', '\u{202f}'];
    let mark = text.chars().find(|c| marks.contains(c) && *c != decimal)?;
    let mut groups = text.split(mark);
    let first = groups.next().filter(|first| first.len() <= 3 && !first.starts_with('0'))?;
    groups.try_fold(digits(first.as_bytes())?, |value, group| {
        let group = digits(group.as_bytes()).filter(|_| group.len() == 3)?;
        value.checked_mul(1_000)?.checked_add(group)
    })
}

pub(super) fn parse(text: &[u8], mark: DecimalMark) -> Option<Decimal> {
    let decimal = if mark == DecimalMark::Point { '.' } else { ',' };
    let text = str::from_utf8(text).ok()?.trim();
    let (sign, text) = match text.strip_prefix(['-', '−']) {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    };
    let (text, exponent) = match text.split_once(['e', 'E']) {
        Some((text, exponent)) => (text, exponent.parse::<i8>().ok()?),
        None => (text, 0),
    };
    let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
    let whole = match whole {
        "" if !fraction.is_empty() => 0,
        _ => digits(whole.as_bytes()).or_else(|| grouped(whole, decimal))?,
    };
    if !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let fraction = &fraction.as_bytes()[..fraction.len().min(18)];
    let (mut whole, mut above) = (whole, digits(fraction).unwrap_or(0));
    let mut below = 10_i64.pow(fraction.len() as u32);
    // Moving the point a digit at a time keeps 4.808E+03 a whole number.
    for _ in 0..exponent {
        below = (below / 10).max(1);
        whole = whole.checked_mul(10)?.checked_add(above / below)?;
        above %= below;
    }
    let mut fraction = above as f64 / below as f64;
    for _ in exponent..0 {
        fraction = ((whole % 10) as f64 + fraction) / 10.0;
        whole /= 10;
    }
    Some(Decimal { whole: sign * whole, fraction: sign as f64 * fraction })
}
