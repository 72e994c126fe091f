//! What each metric is measured in, and how it is written for people.

use crate::numbers::{count, dollars, duration, or_none, percent, price, ratio};

/// What a metric is measured in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    /// Seconds.
    Time,
    /// A share from 0 to 1.
    Share,
    /// US dollars.
    Dollars,
    /// A count or a ratio.
    Number,
}

impl Unit {
    /// The unit of the metric called `name`.
    pub(crate) fn of(name: &str) -> Self {
        match name.split('.').next().unwrap_or(name) {
            "latency" | "first_token" | "finish" | "recovery" => Self::Time,
            "success_rate" => Self::Share,
            name if name.ends_with("_usd") => Self::Dollars,
            _ => Self::Number,
        }
    }
}

/// A metric with enough digits to compare it with a bound.
pub(crate) fn exact(value: Option<f64>, unit: Unit) -> String {
    let digits =
        |value: f64| format!("{value:.6}").trim_end_matches('0').trim_end_matches('.').to_owned();
    match (value, unit) {
        (None, _) => "no value".to_owned(),
        (Some(value), Unit::Time) if value >= 60.0 => format!("{value:.3}s ({})", duration(value)),
        (Some(value), Unit::Time) => format!("{}s", digits(value)),
        (Some(value), Unit::Share) => format!("{}%", digits(value * 100.0)),
        (Some(value), Unit::Dollars) => format!("${}", digits(value)),
        (Some(value), Unit::Number) => digits(value),
    }
}

/// A metric in few digits.
pub(crate) fn brief(value: Option<f64>, metric: &str) -> String {
    let show = match Unit::of(metric) {
        Unit::Time => duration,
        Unit::Share => percent,
        Unit::Dollars if metric == "cost_per_success_usd" => price,
        Unit::Dollars => dollars,
        Unit::Number if ["attempts_per_job", "peak_amplification"].contains(&metric) => ratio,
        Unit::Number => count,
    };
    or_none(value, show)
}
