//! A limit on requests in flight that grows by one and shrinks by a factor.

use super::{Verdict, is_pushback};
use retrylab_mock::base::{Count, Problem, Share, Span, Time};
use retrylab_mock::model::Reply;
use schemars::JsonSchema;
use serde::Deserialize;

/// Additive increase and multiplicative decrease of concurrency.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct AimdConfig {
    /// The first limit.
    initial: Count,
    /// The lowest limit.
    min: Count,
    /// The highest limit.
    max: Count,
    /// What a 429, a 503 or a timeout multiplies the limit by.
    decrease: Share,
    /// A reply slower than this also lowers the limit.
    slow_after: Option<Span>,
}

impl Default for AimdConfig {
    fn default() -> Self {
        Self {
            initial: Count(20),
            min: Count(1),
            max: Count(200),
            decrease: Share(0.9),
            slow_after: None,
        }
    }
}

impl AimdConfig {
    pub(super) fn check(&self) -> Result<(), Problem> {
        Problem::require(
            self.min <= self.max,
            "max",
            "this is below `min`\nraise it, or lower `min`",
        )?;
        self.decrease.at_most_whole("decrease")
    }
}

#[derive(Clone, Debug)]
pub(super) struct Aimd {
    config: AimdConfig,
    limit: u64,
    in_flight: u64,
}

impl Aimd {
    pub(super) fn new(config: AimdConfig) -> Self {
        Self { config, limit: config.initial.clamp(config.min, config.max).0, in_flight: 0 }
    }

    pub(super) fn check(&self) -> Verdict {
        if self.in_flight < self.limit { Verdict::Go } else { Verdict::Hold(Time::NEVER) }
    }

    pub(super) fn on_send(&mut self) {
        self.in_flight += 1;
    }

    pub(super) fn on_reply(&mut self, took: Span, reply: &Reply) {
        if is_pushback(reply) || self.config.slow_after.is_some_and(|limit| took > limit) {
            self.limit = (self.limit as f64 * self.config.decrease.0) as u64;
        } else if self.in_flight * 2 >= self.limit {
            self.limit += 1;
        }
        self.limit = self.limit.clamp(self.config.min.0, self.config.max.0);
        self.in_flight -= 1;
    }
}
