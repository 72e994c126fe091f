//! Sets of replies, named by kind, by status or by error type or code.

use retrylab_mock::base::{Scalar, ScalarOr, find_keyword};
use retrylab_mock::model::{ApiError, Reply, ReplyKind};
use retrylab_mock::scalar_setting;
use schemars::JsonSchema;
use serde::Deserialize;
use std::ops::RangeInclusive;

#[derive(Clone, Debug, PartialEq)]
enum Selector {
    Kinds(u32),
    Statuses(RangeInclusive<u16>),
    Error(&'static str),
}

fn kinds(wanted: impl Fn(ReplyKind) -> bool) -> u32 {
    let failures = ReplyKind::ALL.iter().filter(|&&kind| kind != ReplyKind::Ok && wanted(kind));
    failures.map(|&kind| 1 << kind as u32).sum()
}

impl TryFrom<Scalar> for Selector {
    type Error = String;

    fn try_from(scalar: Scalar) -> Result<Self, String> {
        let text = scalar.into_text();
        if let Ok(status) = text.parse::<f64>() {
            return match status as u16 {
                whole @ 400..600 if f64::from(whole) == status => Ok(Self::Statuses(whole..=whole)),
                _ => Err(format!("`{text}` is not an error status\nuse one from 400 to 599")),
            };
        }
        let mut known = vec![
            ("any", Self::Kinds(kinds(|_| true))),
            ("transient", Self::Kinds(kinds(ReplyKind::can_clear))),
            ("4xx", Self::Statuses(400..=499)),
            ("5xx", Self::Statuses(500..=599)),
        ];
        let failures = ReplyKind::ALL.iter().filter(|&&kind| kind != ReplyKind::Ok);
        known.extend(failures.map(|&kind| (kind.name(), Self::Kinds(kinds(|it| it == kind)))));
        for word in
            ApiError::ALL.iter().flat_map(|error| [error.code, Some(error.error_type)]).flatten()
        {
            if known.iter().all(|(name, _)| *name != word) {
                known.push((word, Self::Error(word)));
            }
        }
        let names: Vec<&str> = known.iter().map(|(name, _)| *name).collect();
        find_keyword("reply", &text, &names).map(|found| known.swap_remove(found).1)
    }
}

scalar_setting!(
    Selector,
    "A reply name, a status, \"4xx\", \"5xx\", an error type or code, \"transient\" or \"any\""
);

/// A set of replies.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(from = "ScalarOr<Selector, Vec<Selector>>")]
pub struct Selection(Vec<Selector>);

impl From<ScalarOr<Selector, Vec<Selector>>> for Selection {
    fn from(written: ScalarOr<Selector, Vec<Selector>>) -> Self {
        match written {
            ScalarOr::Scalar(one) => Self(vec![one]),
            ScalarOr::Compound(many) => Self(many),
        }
    }
}

impl Selection {
    /// The failures that waiting can clear.
    pub fn transient() -> Self {
        Self(vec![Selector::Kinds(kinds(ReplyKind::can_clear))])
    }

    /// Every 429.
    pub fn throttled() -> Self {
        Self(vec![Selector::Statuses(429..=429)])
    }

    /// Whether `reply` is in the set.
    #[inline]
    pub fn contains(&self, reply: &Reply) -> bool {
        self.0.iter().any(|selector| match selector {
            Selector::Kinds(kinds) => kinds & (1 << reply.kind as u32) != 0,
            Selector::Statuses(range) => reply.status.is_some_and(|status| range.contains(&status)),
            Selector::Error(word) => reply
                .error
                .is_some_and(|error| error.code == Some(word) || error.error_type == *word),
        })
    }
}
