//! Failures that have nothing to do with the caller's limits: overload and scripted incidents.

use super::ReplyKind;
use crate::base::{Count, Problem, Share, Span, Stream, Time};
use schemars::JsonSchema;
use serde::Deserialize;
use std::ops::Range;

fn certain() -> Share {
    Share::WHOLE
}

/// Sources of 503s. Each model has its own capacity and episodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Overload {
    /// The chance that any request gets a 503.
    pub probability: Share,
    /// Spells of overload at random times.
    pub episodes: Option<Episodes>,
    /// Requests in flight beyond which the reply is a 503.
    pub capacity: Option<Count>,
    /// Added to a request's latency for each other request in flight when it is admitted.
    pub slowdown: Span,
    /// The wait that a 503 states; none unless set.
    pub retry_after: Option<Span>,
}

impl Overload {
    pub(super) fn check(&self) -> Result<(), Problem> {
        self.probability.at_most_whole("probability")?;
        self.episodes.iter().try_for_each(Episodes::check).map_err(|it| it.within("episodes"))
    }

    #[inline]
    pub(super) fn depends_on_load(&self) -> bool {
        self.capacity.is_some() || self.slowdown > Span::ZERO
    }
}

/// Spells of overload at random times.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Episodes {
    /// The mean time from the start of one to the start of the next.
    pub every: Span,
    /// The length of each.
    pub lasting: Span,
    /// The chance of a 503 during one.
    #[serde(default = "certain")]
    pub probability: Share,
}

impl Episodes {
    fn check(&self) -> Result<(), Problem> {
        Problem::require(self.every >= Span::SECOND, "every", "this is too often\nuse 1s or more")?;
        let fits = Span::ZERO < self.lasting && self.lasting < self.every;
        let advice = "this length cannot work\nuse one above zero and shorter than `every`";
        Problem::require(fits, "lasting", advice)?;
        self.probability.at_most_whole("probability")
    }
}

/// The times of one model's overload episodes. They depend on the seed and on nothing else.
#[derive(Clone, Debug)]
pub struct Outages {
    episodes: Episodes,
    stream: Stream,
    current: Range<Time>,
}

impl Outages {
    /// The episodes of `model` under `seed`.
    pub fn new(episodes: Episodes, seed: u64, model: &str) -> Self {
        let stream = Stream::new(seed, &["episodes", model]);
        Self { episodes, stream, current: Time::ZERO..Time::ZERO }
    }

    /// The episode under way at `now`, or else the next.
    #[inline]
    pub fn upcoming(&mut self, now: Time) -> Range<Time> {
        while self.current.end <= now && self.current.end < Time::NEVER {
            let calm = self.episodes.every - self.episodes.lasting;
            let start = self.current.end + calm.scaled(self.stream.exponential());
            self.current = start..start + self.episodes.lasting;
        }
        self.current.clone()
    }

    /// The end of the episode under way, and the chance of a 503 until then.
    #[inline]
    pub(super) fn active(&mut self, now: Time) -> Option<(Time, Share)> {
        let episode = self.upcoming(now);
        episode.contains(&now).then_some((episode.end, self.episodes.probability))
    }
}

crate::keywords! {
    /// What can be wrong with the limit headers.
    pub enum HeaderFault as "header fault" {
        /// None are sent.
        Missing = "missing",
        /// Limit and remaining are `-1`, and reset is `0`.
        Negative = "negative",
    }
}

/// What happens to one request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fault {
    /// The reply; `Ok` leaves it alone.
    pub error: ReplyKind,
    /// The wait that it states.
    pub retry_after: Option<Span>,
    /// Its `x-should-retry` header.
    pub should_retry: Option<bool>,
    /// Whether a stream error comes halfway through the output rather than before it.
    pub after_first_token: bool,
    /// What happens to the limit headers.
    pub headers: Option<HeaderFault>,
}

impl Fault {
    /// The usual reply of this kind, without a hint.
    pub fn of(error: ReplyKind) -> Self {
        Self {
            error,
            retry_after: None,
            should_retry: None,
            after_first_token: false,
            headers: None,
        }
    }
}

/// A scripted failure.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Incident {
    /// When it starts.
    #[serde(default)]
    pub at: Span,
    /// How long it goes on.
    pub lasting: Span,
    /// The reply: `timeout` is a stall, `connection` a dropped connection, `ok` no failure.
    pub error: ReplyKind,
    /// The share of requests that it hits.
    #[serde(default = "certain")]
    pub probability: Share,
    /// The only model that it hits; all unless set.
    pub model: Option<String>,
    /// The wait that the reply states; none unless set.
    pub retry_after: Option<Span>,
    /// The reply's `x-should-retry` header; none unless set.
    pub should_retry: Option<bool>,
    /// Whether a `stream_error` comes halfway through the output rather than before it.
    #[serde(default)]
    pub after_first_token: bool,
    /// What happens to the limit headers.
    pub headers: Option<HeaderFault>,
}

impl Incident {
    /// When it applies.
    #[inline]
    pub fn period(&self) -> Range<Time> {
        let start = Time::ZERO + self.at;
        start..start + self.lasting
    }

    /// Refuses an incident that could not do what it says.
    pub fn check(&self) -> Result<(), Problem> {
        let never = "an incident of no length never happens\nuse a duration such as \"2m\"";
        Problem::require(self.lasting > Span::ZERO, "lasting", never)?;
        let harmless = "this incident does nothing\nname a failure, or set `headers`";
        Problem::require(self.error != ReplyKind::Ok || self.headers.is_some(), "error", harmless)?;
        let streamed = self.error == ReplyKind::StreamError || !self.after_first_token;
        let advice = "only a stream can fail after its first token\nset `error = \"stream_error\"`";
        Problem::require(streamed, "after_first_token", advice)?;
        self.probability.at_most_whole("probability")
    }

    pub(crate) fn fault(&self) -> Fault {
        let Self { error, retry_after, should_retry, after_first_token, headers, .. } = *self;
        Fault { error, retry_after, should_retry, after_first_token, headers }
    }
}
