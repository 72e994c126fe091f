//! The AWS SDKs' adaptive mode: from the first 429 on, a send rate that drops at each further one
//! and climbs back along a cubic curve.

use super::Verdict;
use retrylab_mock::base::{Number, Problem, Share, Span, Time};
use retrylab_mock::model::Reply;
use schemars::JsonSchema;
use serde::Deserialize;

const SLOT: Span = Span::millis(500);
const NEWEST_WEIGHT: f64 = 0.8;
const LOWEST_RATE: f64 = 0.5;

/// A send rate that follows a cubic curve.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CubicConfig {
    /// What a 429 multiplies the rate by.
    decrease: Share,
    /// The curve's steepness, in requests per second per cubed second.
    scale: Number,
}

impl Default for CubicConfig {
    fn default() -> Self {
        Self { decrease: Share(0.7), scale: Number(0.4) }
    }
}

impl CubicConfig {
    pub(super) fn check(&self) -> Result<(), Problem> {
        Problem::require(
            self.scale.0 > 0.0,
            "scale",
            "the rate would never recover\nuse a number above zero",
        )?;
        self.decrease.at_most_whole("decrease")
    }
}

/// Rates are in requests per second.
#[derive(Clone, Debug, Default)]
pub(super) struct Cubic {
    config: CubicConfig,
    measured: f64,
    slot: Option<Time>,
    replies_in_slot: f64,
    throttled_at: Option<Time>,
    rate_when_throttled: f64,
    /// Seconds after a 429 at which the curve is back at `rate_when_throttled`.
    recovery: f64,
    rate: f64,
    level: f64,
    refilled: Time,
}

impl Cubic {
    pub(super) fn new(config: CubicConfig) -> Self {
        Self { config, ..Self::default() }
    }

    fn refill(&mut self, now: Time) {
        self.level =
            (self.level + self.rate * (now - self.refilled).as_secs()).min(self.rate.max(1.0));
        self.refilled = now;
    }

    pub(super) fn check(&mut self, now: Time) -> Verdict {
        self.refill(now);
        if self.throttled_at.is_none() || self.level >= 1.0 {
            return Verdict::Go;
        }
        Verdict::Hold(now + Span::from_secs((1.0 - self.level) / self.rate) + Span::NANOSECOND)
    }

    pub(super) fn on_send(&mut self, now: Time) {
        self.slot.get_or_insert(slot_of(now));
        if self.throttled_at.is_some() {
            self.level -= 1.0;
        }
    }

    fn measure(&mut self, now: Time) {
        self.replies_in_slot += 1.0;
        let elapsed = slot_of(now) - self.slot.unwrap_or_default();
        if elapsed > Span::ZERO {
            let newest = std::mem::take(&mut self.replies_in_slot) / elapsed.as_secs();
            self.measured = NEWEST_WEIGHT * newest + (1.0 - NEWEST_WEIGHT) * self.measured;
            self.slot = Some(slot_of(now));
        }
    }

    pub(super) fn on_reply(&mut self, now: Time, reply: &Reply) {
        self.measure(now);
        self.refill(now);
        let (decrease, scale) = (self.config.decrease.0, self.config.scale.0);
        let wanted = if reply.is_throttled() {
            let allowed = if self.throttled_at.is_some() { self.rate } else { f64::INFINITY };
            self.rate_when_throttled = self.measured.min(allowed);
            self.recovery = libm::cbrt(self.rate_when_throttled * (1.0 - decrease) / scale);
            self.throttled_at = Some(now);
            self.rate_when_throttled * decrease
        } else {
            let past = (now - self.throttled_at.unwrap_or_default()).as_secs() - self.recovery;
            scale * past * past * past + self.rate_when_throttled
        };
        self.rate = wanted.min(2.0 * self.measured).max(LOWEST_RATE);
    }
}

fn slot_of(now: Time) -> Time {
    Time(now.0 - now.0 % SLOT.0)
}
