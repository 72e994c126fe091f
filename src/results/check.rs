//! Expectations such as `success_rate >= 99%`.

use super::{Metrics, Tally, Unit};
use retrylab_mock::base::{Number, Scalar, Share, Span, Usd, find_keyword};
use serde::Serialize;
use std::cmp::Ordering::{self, Equal, Greater, Less};

/// The longer operators come first, so that `<=` is not read as `<`.
const OPERATORS: [(&str, &[Ordering]); 9] = [
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("==", &[Equal]),
    ("!=", &[Less, Greater]),
    ("≤", &[Less, Equal]),
    ("≥", &[Greater, Equal]),
    ("<", &[Less]),
    (">", &[Greater]),
    ("=", &[Equal]),
];

/// A bound on one metric.
#[derive(Clone, Debug, PartialEq)]
pub struct Expectation {
    /// As the user wrote it.
    pub text: String,
    /// The metric's name in the results.
    pub metric: String,
    /// The bound, in the metric's unit.
    pub bound: f64,
    accepted: &'static [Ordering],
}

impl Expectation {
    /// Whether `value` meets the bound. A metric without a value meets none.
    pub fn holds(&self, value: Option<f64>) -> bool {
        value.is_some_and(|value| self.accepted.contains(&value.total_cmp(&self.bound)))
    }
}

impl TryFrom<Scalar> for Expectation {
    type Error = String;

    fn try_from(scalar: Scalar) -> Result<Self, String> {
        let text = scalar.into_text();
        let split =
            OPERATORS.iter().find_map(|&(sign, accepted)| Some((text.split_once(sign)?, accepted)));
        let Some(((name, bound), accepted)) = split else {
            return Err(format!(
                "`{text}` compares nothing\nwrite it like \"success_rate >= 99%\" or \"latency.p99 < 30s\""
            ));
        };
        let known = Metrics::new(&Tally::default()).named();
        let names: Vec<&str> = known.iter().map(|(name, _)| name.as_str()).collect();
        let metric = names[find_keyword("metric", name.trim(), &names)?].to_owned();
        let bound = match Unit::of(&metric) {
            Unit::Time => bound.parse::<Span>()?.as_secs(),
            Unit::Dollars => bound.parse::<Usd>()?.dollars(),
            Unit::Number => bound.parse::<Number>()?.0,
            Unit::Share => match bound.parse()? {
                Share(share) if share <= 1.0 => share,
                Share(_) => {
                    let number = bound.trim().trim_end_matches('%');
                    return Err(format!(
                        "`{metric}` is never above 100%\nwrite a share like 0.99 or 99%, not {number}"
                    ));
                }
            },
        };
        Ok(Self { text, metric, bound, accepted })
    }
}

retrylab_mock::scalar_setting!(Expectation, "A bound on a metric, such as \"success_rate >= 99%\"");

/// One expectation applied to one policy.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CheckResult {
    /// The policy.
    pub policy: String,
    /// The traffic; `None` for all of it together.
    pub traffic: Option<String>,
    /// The expectation as the user wrote it.
    pub expect: String,
    /// The metric's name.
    pub metric: String,
    /// The metric's value.
    pub value: Option<f64>,
    /// `None` if the check was skipped.
    pub passed: Option<bool>,
    /// Whether the policy was left out of this run.
    pub skipped: bool,
}
