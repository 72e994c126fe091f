//! A circuit breaker: while most requests fail, sending more only delays the recovery.

use super::Verdict;
use crate::policy::GiveUp;
use crate::policy::rolling::Rolling;
use crate::policy::select::Selection;
use retrylab_mock::base::{Count, Problem, Share, Span, Time};
use retrylab_mock::model::Reply;
use schemars::JsonSchema;
use serde::Deserialize;

retrylab_mock::keywords! {
    /// What an open breaker does with jobs.
    pub(crate) enum WhenOpen as "action" {
        /// They fail at once.
        Fail = "fail",
        /// They wait until it closes.
        Hold = "hold",
    }
}

/// Stops sending while too many requests fail, then probes.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct BreakerConfig {
    /// The replies that count as failures.
    on: Selection,
    /// The share of failures at which it opens.
    failure_rate: Share,
    /// How long replies are remembered.
    window: Span,
    /// It stays closed with fewer replies than this in the window.
    min_requests: Count,
    /// The time until it lets probes through.
    open_for: Span,
    /// How many probes go; all must succeed for it to close.
    probes: Count,
    /// What happens to jobs meanwhile.
    when_open: WhenOpen,
}

impl Default for BreakerConfig {
    fn default() -> Self {
        Self {
            on: Selection::transient(),
            failure_rate: Share(0.5),
            window: Span::secs(10),
            min_requests: Count(10),
            open_for: Span::secs(30),
            probes: Count(1),
            when_open: WhenOpen::Fail,
        }
    }
}

impl BreakerConfig {
    pub(super) fn check(&self) -> Result<(), Problem> {
        Problem::require(
            self.window > Span::ZERO,
            "window",
            "this cannot be zero\nuse a duration such as \"10s\"",
        )?;
        self.failure_rate.at_most_whole("failure_rate")
    }
}

#[derive(Clone, Copy, Debug)]
enum State {
    Closed,
    Open { until: Time },
    Probing { sent: u64, passed: u64 },
}

#[derive(Clone, Debug)]
pub(super) struct Breaker<'a> {
    config: &'a BreakerConfig,
    state: State,
    /// Replies to requests sent before this say nothing about the present state.
    since: Time,
    /// Failures are the marked events.
    recent: Rolling,
}

impl<'a> Breaker<'a> {
    pub(super) fn new(config: &'a BreakerConfig) -> Self {
        Self {
            config,
            state: State::Closed,
            since: Time::ZERO,
            recent: Rolling::new(config.window),
        }
    }

    fn enter(&mut self, now: Time, state: State) {
        (self.state, self.since) = (state, now);
        self.recent.clear();
    }

    pub(super) fn check(&mut self, now: Time) -> Verdict {
        if matches!(self.state, State::Open { until } if until <= now) {
            self.enter(now, State::Probing { sent: 0, passed: 0 });
        }
        let blocked_until = match self.state {
            State::Open { until } => until,
            State::Probing { sent, .. } if sent >= self.config.probes.0 => Time::NEVER,
            State::Probing { .. } | State::Closed => return Verdict::Go,
        };
        match self.config.when_open {
            WhenOpen::Fail => Verdict::Refuse(GiveUp::Breaker),
            WhenOpen::Hold => Verdict::Hold(blocked_until),
        }
    }

    pub(super) fn on_send(&mut self) {
        if let State::Probing { sent, .. } = &mut self.state {
            *sent += 1;
        }
    }

    pub(super) fn on_reply(&mut self, now: Time, sent_at: Time, reply: &Reply) {
        let failed = self.config.on.contains(reply);
        let open = State::Open { until: now + self.config.open_for };
        match &mut self.state {
            _ if sent_at < self.since => {}
            State::Open { .. } => {}
            State::Probing { .. } if failed => self.enter(now, open),
            State::Probing { passed, .. } => {
                *passed += 1;
                if *passed >= self.config.probes.0 {
                    self.enter(now, State::Closed);
                }
            }
            State::Closed => {
                self.recent.count(now, failed);
                let (others, failures) = self.recent.totals(now);
                let replies = others + failures;
                let enough = replies >= self.config.min_requests.0 as f64;
                if failed && enough && failures >= replies * self.config.failure_rate.0 {
                    self.enter(now, open);
                }
            }
        }
    }
}
