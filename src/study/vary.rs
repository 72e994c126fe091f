//! `KEY=A,B,C` and `KEY=FROM..TO:STEP`: one dimension of a sweep.

use crate::limits;
use crate::scenario::setting_without_keys;
use retrylab_mock::base::{Count, Number, Span};
use serde::Serialize;
use std::str::FromStr;

/// Values in a range that states no step.
const USUAL_VALUES: f64 = 7.0;
const FORMS: &str =
    "write KEY=A,B,C or KEY=FROM..TO:STEP, as in scale=1..4:0.5; a step of x2 doubles";

/// A scenario key, and the values to give it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Vary {
    /// As `--set` takes it.
    pub(crate) key: String,
    /// As `--set` takes them.
    pub(crate) values: Vec<String>,
}

impl FromStr for Vary {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (key, list) = text.split_once('=').ok_or(format!("this varies nothing\n{FORMS}"))?;
        let mut values = Vec::new();
        for item in items(list) {
            match item.split_once("..").filter(|_| item.starts_with(|c: char| c.is_ascii_digit())) {
                Some((from, rest)) => values.extend(range(from, rest)?),
                None if item.is_empty() => return Err(format!("a value is missing\n{FORMS}")),
                None => values.push(item.to_owned()),
            }
            if values.len() as u64 > limits::SWEEP_POINTS {
                return Err(too_many());
            }
        }
        if let Some(at) = (1..values.len()).find(|&at| values[..at].contains(&values[at])) {
            return Err(format!(
                "`{}` is given twice\nwrite numbers without separators, as in 10000 or 10K",
                values[at]
            ));
        }
        if let Some(value) = values
            .iter()
            .find(|it| it.len() == 3 && it.starts_with('0') && it.parse::<u16>().is_ok())
        {
            return Err(format!(
                "`{value}` looks like part of a number\ncommas separate values, so write 10000 or 10K"
            ));
        }
        let mut settings = values.iter().map(|value| format!("{key}={value}"));
        if settings.any(|setting| setting_without_keys(&setting) != setting) {
            return Err(
                "API keys change no result, and a report would list them\nleave them out".into()
            );
        }
        Ok(Self { key: key.trim().to_owned(), values })
    }
}

impl Vary {
    /// The values as numbers, if all are of one unit. Durations are seconds.
    pub(crate) fn numbers(&self) -> Option<Vec<f64>> {
        let amounts: Vec<_> =
            self.values.iter().map(|value| amount(value)).collect::<Option<_>>()?;
        let unit = common_unit(&amounts)?;
        amounts
            .iter()
            .map(|(number, own)| (*own == unit || *number == 0.0).then_some(*number))
            .collect()
    }
}

pub(super) fn too_many() -> String {
    format!(
        "too many points in this sweep\nthe limit is {}; use a larger step",
        Count(limits::SWEEP_POINTS)
    )
}

/// Splits at the commas that are outside brackets and quotes.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut quoted) = (0, false);
    let is_separator = move |c| {
        quoted ^= c == '"';
        depth += i32::from(!quoted && matches!(c, '[' | '{'))
            - i32::from(!quoted && matches!(c, ']' | '}'));
        c == ',' && depth == 0 && !quoted
    };
    list.split(is_separator).map(str::trim)
}

/// A number and what follows it; a duration is seconds, followed by `s`.
fn amount(text: &str) -> Option<(f64, &str)> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.find(['%', '/']).unwrap_or(text.len()));
    // `5M` is five million and `5m` five minutes.
    let duration = || text.parse::<Span>().ok().filter(|_| !text.ends_with('M') && text != "0");
    duration()
        .map(|span| (span.as_secs(), "s"))
        .or_else(|| Some((number.parse::<Number>().ok()?.0, unit)))
}

/// A bare zero goes with any unit.
fn common_unit<'a>(amounts: &[(f64, &'a str)]) -> Option<&'a str> {
    let mut units = amounts.iter().filter(|it| **it != (0.0, "")).map(|it| it.1);
    let first = units.next().unwrap_or("");
    units.all(|unit| unit == first).then_some(first)
}

fn range(from: &str, rest: &str) -> Result<Vec<String>, String> {
    let (to, step) =
        rest.split_once(':').map_or((rest, None), |(to, step)| (to, Some(step.trim())));
    let read = |text| {
        amount(text)
            .ok_or(format!("`{text}` is not a number, a share, a rate or a duration\n{FORMS}"))
    };
    let factor =
        step.and_then(|step| step.strip_prefix(['x', '*'])).map(read).transpose()?.map(|it| it.0);
    let step = step.filter(|_| factor.is_none()).map(read).transpose()?;
    let amounts: Vec<_> = [read(from)?, read(to)?].into_iter().chain(step).collect();
    let unit = common_unit(&amounts).ok_or(
        "the parts of this range have different units\ngive each the same, as in 10s..1m:10s",
    )?;
    let (from, to) = (amounts[0].0, amounts[1].0);
    let even = (to - from) / (USUAL_VALUES - 1.0);
    let whole = from.fract() == 0.0 && to.fract() == 0.0;
    let step = step.map_or(if whole { even.ceil() } else { even }, |step| step.0);
    if to <= from || factor.map_or(step <= 0.0, |factor| factor <= 1.0 || from == 0.0) {
        return Err(format!("this range does not rise\n{FORMS}"));
    }
    let value = |at: f64| factor.map_or(from + at * step, |factor| from * libm::pow(factor, at));
    let values = (0..=limits::SWEEP_POINTS)
        .map(|at| value(at as f64))
        .take_while(|it| *it <= to * (1.0 + 1e-9));
    let mut values: Vec<f64> = values.map(|value| (value * 1e6).round() / 1e6).collect();
    // Without a stated step, the end that the user named must not be lost to rounding.
    values.extend(
        (!rest.contains(':') && values.last().is_some_and(|last| to - last > 1e-5)).then_some(to),
    );
    let show = |value: f64| {
        if unit == "s" { Span::from_secs(value).to_string() } else { format!("{value}{unit}") }
    };
    Ok(values.into_iter().map(show).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(list: &str) -> Result<String, String> {
        format!("key={list}").parse().map(|vary: Vary| vary.values.join(" "))
    }

    #[test]
    fn reads_lists_and_ranges() {
        for (list, expected) in [
            ("tier-1, tier-2", "tier-1 tier-2"),
            ("[0.5,1],{a=1,b=2},\"a,b\"", "[0.5,1] {a=1,b=2} \"a,b\""),
            ("0.1..0.5:0.1", "0.1 0.2 0.3 0.4 0.5"),
            ("1..4", "1 2 3 4"),
            ("1..50", "1 10 19 28 37 46 50"),
            ("1..20:x2,100", "1 2 4 8 16 100"),
            ("0..2m:40s", "0s 40s 1m20s 2m"),
            ("1M..2M:500K", "1000000 1500000 2000000"),
            ("10%..30%:10%", "10% 20% 30%"),
            ("100/min..200/min:100/min", "100/min 200/min"),
            ("../a.csv,../b.csv", "../a.csv ../b.csv"),
        ] {
            assert_eq!(values(list).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn refuses_what_would_hang_or_mislead() {
        for (list, cause) in [
            ("1..2:0", "does not rise"),
            ("0..8:x2", "does not rise"),
            ("4..1", "does not rise"),
            ("1..1000000000:1", "too many"),
            ("1s..10:1", "different units"),
            ("1,,2", "missing"),
            ("10,000", "part of a number"),
            ("1..nan", "not a number"),
        ] {
            assert!(values(list).unwrap_err().contains(cause), "{list}");
        }
    }
}
