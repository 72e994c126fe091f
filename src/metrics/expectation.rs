//! Expectations such as `success_rate >= 99%`.

use super::{Metrics, Tally, Unit};
use retrylab_mock::base::{Number, Scalar, Share, Span, Usd, find_keyword};
use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::sync::LazyLock;

static METRICS: LazyLock<Vec<String>> = LazyLock::new(|| Metrics::new(&Tally::default()).names());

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
pub(crate) struct Expectation {
    /// As the user wrote it.
    pub(crate) text: String,
    /// The metric's name in the results.
    pub(crate) metric: String,
    /// The bound, in the metric's unit.
    pub(crate) bound: f64,
    accepted: &'static [Ordering],
}

impl Expectation {
    /// Whether `value` meets the bound. A metric without a value meets none.
    pub(crate) fn holds(&self, value: Option<f64>) -> bool {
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
        let names: Vec<&str> = METRICS.iter().map(String::as_str).collect();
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
