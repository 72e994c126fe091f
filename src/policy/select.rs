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
pub(crate) struct Selection {
    /// One bit for each [`ReplyKind`].
    kinds: u32,
    statuses: Vec<RangeInclusive<u16>>,
    errors: Vec<&'static str>,
}

impl From<ScalarOr<Selector, Vec<Selector>>> for Selection {
    fn from(written: ScalarOr<Selector, Vec<Selector>>) -> Self {
        match written {
            ScalarOr::Scalar(one) => Self::of([one]),
            ScalarOr::Compound(many) => Self::of(many),
        }
    }
}

impl Selection {
    fn of(selectors: impl IntoIterator<Item = Selector>) -> Self {
        let mut selection = Self::default();
        for selector in selectors {
            match selector {
                Selector::Kinds(kinds) => selection.kinds |= kinds,
                Selector::Statuses(range) => selection.statuses.push(range),
                Selector::Error(word) => selection.errors.push(word),
            }
        }
        selection
    }

    /// The failures that waiting can clear.
    pub(crate) fn transient() -> Self {
        Self::of([Selector::Kinds(kinds(ReplyKind::can_clear))])
    }

    /// Every 429.
    pub(crate) fn throttled() -> Self {
        Self::of([Selector::Statuses(429..=429)])
    }

    /// Whether `reply` is in the set.
    #[inline(always)]
    pub(crate) fn contains(&self, reply: &Reply) -> bool {
        let by_status = |status| self.statuses.iter().any(|range| range.contains(&status));
        let by_error = |error: &ApiError| {
            self.errors.iter().any(|&word| error.code == Some(word) || error.error_type == word)
        };
        self.kinds & (1 << reply.kind as u32) != 0
            || reply.status.is_some_and(by_status)
            || reply.error.is_some_and(by_error)
    }
}
