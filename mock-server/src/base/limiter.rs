//! One allowance under any of three algorithms. All arithmetic is in integers, so a wait is exact:
//! a request that comes back after it fits, and one that comes a nanosecond sooner does not.

use super::bucket::Bucket;
use super::window::{FixedWindow, SlidingWindow};
use super::{Span, Time};

crate::keywords! {
    /// How use of an allowance wears off.
    #[derive(Default)]
    pub enum LimiterKind as "limiter" {
        /// Starts full and refills continuously.
        #[default]
        Bucket = "bucket",
        /// Starts afresh at each multiple of the window.
        FixedWindow = "fixed-window",
        /// Each use counts for one window.
        SlidingWindow = "sliding-window",
    }
}

/// `limit` units in each `period`, of which `window`'s worth may be used at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quota {
    /// Requests or tokens; at least one.
    pub limit: u64,
    /// A minute or a day.
    pub period: Span,
    /// How much of the allowance can be saved up; above zero.
    pub window: Span,
}

/// Units multiplied by the period's nanoseconds, which makes a nanosecond's refill a whole number.
pub(super) type Weight = u128;

impl Quota {
    /// A limit per minute.
    pub fn per_minute(limit: u64, window: Span) -> Self {
        Self { limit, period: Span::MINUTE, window }
    }

    #[inline]
    pub(super) fn weigh(&self, units: u64) -> Weight {
        Weight::from(units) * Weight::from(self.period.0)
    }

    #[inline]
    pub(super) fn refill(&self, during: Span) -> Weight {
        Weight::from(self.limit) * Weight::from(during.0)
    }

    #[inline]
    pub(super) fn capacity(&self) -> Weight {
        self.refill(self.window)
    }

    /// How much of `in_use` must wear off before `units` fit. What is larger than the whole
    /// capacity fits when nothing is in use.
    #[inline]
    pub(super) fn excess(&self, in_use: Weight, units: u64) -> Weight {
        let capacity = self.capacity();
        (in_use + self.weigh(units).min(capacity)).saturating_sub(capacity)
    }
}

/// What the `x-ratelimit-*` headers say about one limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gauge {
    /// The allowance per period.
    pub limit: u64,
    /// What could be used right now.
    pub remaining: u64,
    /// The time until nothing is in use, in whole milliseconds.
    pub reset: Span,
}

/// The state of one allowance. Time never goes backwards between calls.
#[derive(Clone, Debug)]
pub struct Limiter {
    quota: Quota,
    usage: Usage,
}

#[derive(Clone, Debug)]
enum Usage {
    Bucket(Bucket),
    Fixed(FixedWindow),
    Sliding(SlidingWindow),
}

impl Limiter {
    /// A limiter with nothing in use.
    pub fn new(kind: LimiterKind, quota: Quota) -> Self {
        let usage = match kind {
            LimiterKind::Bucket => Usage::Bucket(Bucket::default()),
            LimiterKind::FixedWindow => Usage::Fixed(FixedWindow::default()),
            LimiterKind::SlidingWindow => Usage::Sliding(SlidingWindow::default()),
        };
        Self { quota, usage }
    }

    /// The allowance per period.
    #[inline]
    pub fn limit(&self) -> u64 {
        self.quota.limit
    }

    #[inline(always)]
    fn in_use(&mut self, now: Time) -> Weight {
        match &mut self.usage {
            Usage::Bucket(bucket) => bucket.advance(&self.quota, now),
            Usage::Fixed(window) => window.advance(&self.quota, now),
            Usage::Sliding(window) => window.advance(&self.quota, now),
        }
    }

    #[inline(always)]
    fn time_to_free(&self, now: Time, weight: Weight) -> Span {
        match &self.usage {
            _ if weight == 0 => Span::ZERO,
            Usage::Bucket(_) => Bucket::time_to_free(&self.quota, weight),
            Usage::Fixed(window) => window.freed_at(&self.quota, weight) - now,
            Usage::Sliding(window) => window.freed_at(&self.quota, weight) - now,
        }
    }

    /// The time until `units` fit, if nobody else takes anything; zero if they fit now.
    #[inline(always)]
    pub fn wait(&mut self, now: Time, units: u64) -> Span {
        let in_use = self.in_use(now);
        self.time_to_free(now, self.quota.excess(in_use, units))
    }

    /// Uses `units`. What does not fit is carried as debt.
    #[inline]
    pub fn take(&mut self, now: Time, units: u64) {
        self.in_use(now);
        let weight = self.quota.weigh(units);
        match &mut self.usage {
            Usage::Bucket(bucket) => bucket.take(weight),
            Usage::Fixed(window) => window.take(weight),
            Usage::Sliding(window) => window.take(&self.quota, now, weight),
        }
    }

    /// Corrects a charge of `taken`, made at `taken_at`, to `used`. A window gives back only what
    /// it still counts.
    pub fn settle(&mut self, now: Time, taken_at: Time, taken: u64, used: u64) {
        if used >= taken {
            return self.take(now, used - taken);
        }
        self.in_use(now);
        let quota = &self.quota;
        let (taken, unused) = (quota.weigh(taken), quota.weigh(taken - used));
        match &mut self.usage {
            Usage::Bucket(bucket) => bucket.refund(unused),
            Usage::Fixed(window) => window.refund(quota, taken_at, taken, unused),
            Usage::Sliding(window) => window.refund(quota, now, taken_at, taken, unused),
        }
    }

    /// Whole units in use, debt included, rounded up.
    pub fn used(&mut self, now: Time) -> u64 {
        let in_use = self.in_use(now).div_ceil(self.quota.period.0.into());
        in_use.try_into().unwrap_or(u64::MAX)
    }

    /// The header values at `now`.
    pub fn gauge(&mut self, now: Time) -> Gauge {
        let in_use = self.in_use(now);
        let free = self.quota.capacity().saturating_sub(in_use);
        Gauge {
            limit: self.quota.limit,
            remaining: (free / Weight::from(self.quota.period.0)) as u64,
            reset: Span::millis(self.time_to_free(now, in_use).as_millis()),
        }
    }
}
