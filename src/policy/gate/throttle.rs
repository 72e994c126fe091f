//! Client-side throttling from Google's SRE book: even refusing a request costs the server
//! something, so a client refuses its own once it sends far more than is accepted.

use super::{Verdict, is_pushback};
use crate::policy::GiveUp;
use crate::policy::rolling::Rolling;
use retrylab_mock::base::{Number, Problem, Share, Span, Stream, Time};
use retrylab_mock::model::Reply;
use schemars::JsonSchema;
use serde::Deserialize;

/// Refuses jobs locally in proportion to recent refusals.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ThrottleConfig {
    /// Requests per accepted request above which the client starts refusing.
    multiplier: Number,
    /// How long requests are remembered.
    window: Span,
}

impl Default for ThrottleConfig {
    fn default() -> Self {
        Self { multiplier: Number(2.0), window: Span::MINUTE * 2 }
    }
}

impl ThrottleConfig {
    pub(super) fn check(&self) -> Result<(), Problem> {
        let advice = "the client would refuse jobs that the server accepts\nuse 1 or more";
        Problem::require(self.multiplier.0 >= 1.0, "multiplier", advice)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Throttle {
    multiplier: f64,
    /// Accepted requests are the marked events. A request counts once its fate is known, so that
    /// slow replies do not look like refusals.
    recent: Rolling,
}

impl Throttle {
    pub(super) fn new(config: ThrottleConfig) -> Self {
        Self { multiplier: config.multiplier.0, recent: Rolling::new(config.window) }
    }

    pub(super) fn check(&mut self, now: Time, jitter: &mut Stream) -> Verdict {
        let (refused, accepted) = self.recent.totals(now);
        let requests = refused + accepted;
        if jitter.chance(Share((requests - self.multiplier * accepted) / (requests + 1.0))) {
            self.recent.count(now, false);
            return Verdict::Refuse(GiveUp::Shed);
        }
        Verdict::Go
    }

    pub(super) fn on_reply(&mut self, now: Time, reply: &Reply) {
        self.recent.count(now, !is_pushback(reply));
    }
}
