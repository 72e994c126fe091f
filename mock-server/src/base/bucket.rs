//! Use that wears off continuously.

use super::limiter::{Quota, Weight};
use super::{Span, Time};

#[derive(Clone, Debug, Default)]
pub(super) struct Bucket {
    in_use: Weight,
    as_of: Time,
}

impl Bucket {
    #[inline]
    pub(super) fn advance(&mut self, quota: &Quota, now: Time) -> Weight {
        self.in_use = self.in_use.saturating_sub(quota.refill(now - self.as_of));
        self.as_of = self.as_of.max(now);
        self.in_use
    }

    #[inline]
    pub(super) fn time_to_free(quota: &Quota, weight: Weight) -> Span {
        // Dividing 128 bits is a library call, and a wait of minutes seldom needs them.
        match u64::try_from(weight) {
            Ok(narrow) => Span(narrow.div_ceil(quota.limit)),
            Err(_) => Span(weight.div_ceil(quota.limit.into()).try_into().unwrap_or(u64::MAX)),
        }
    }

    #[inline]
    pub(super) fn take(&mut self, weight: Weight) {
        self.in_use += weight;
    }

    pub(super) fn refund(&mut self, weight: Weight) {
        self.in_use = self.in_use.saturating_sub(weight);
    }
}
