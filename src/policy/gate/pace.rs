//! A fixed limit on the rate of sending, for a client that knows its share in advance.

use retrylab_mock::base::{Limiter, LimiterKind, Number, Problem, Quota, Span, Time, Tokens};
use retrylab_mock::model::Size;
use schemars::JsonSchema;
use serde::Deserialize;

retrylab_mock::keywords! {
    /// How a pacer counts a request that sets `max_tokens`.
    pub(crate) enum TokenCount as "way to count tokens" {
        /// The larger of input and `max_tokens`, as OpenAI does at admission.
        Larger = "larger",
        /// Input plus `max_tokens`.
        Sum = "sum",
    }
}

/// Buckets of requests and tokens that start full.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PaceConfig {
    /// Requests per minute.
    rpm: Option<Number>,
    /// Tokens per minute.
    tpm: Option<Number>,
    /// How much of the allowance can be used at once.
    window: Span,
    /// Whether all clients draw on the same buckets.
    pub(super) shared: bool,
    /// How a request that sets `max_tokens` is counted.
    count: TokenCount,
    /// Tokens added to the input of a request that sets no `max_tokens`.
    expected_output: Tokens,
}

impl Default for PaceConfig {
    fn default() -> Self {
        Self {
            rpm: None,
            tpm: None,
            window: Span::SECOND,
            shared: false,
            count: TokenCount::Larger,
            expected_output: Tokens(0),
        }
    }
}

/// The buckets count thousandths, because a client's share of a limit is seldom a whole number.
const PARTS: u64 = 1000;

impl PaceConfig {
    pub(super) fn check(&self) -> Result<(), Problem> {
        if self.rpm.is_none() && self.tpm.is_none() {
            return Err(Problem::new("this pace limits nothing\nset `rpm`, `tpm` or both"));
        }
        for (key, limit) in [("rpm", self.rpm), ("tpm", self.tpm)] {
            let sends = limit.is_none_or(|limit| limit.0 * PARTS as f64 >= 1.0);
            Problem::require(sends, key, "nothing would ever be sent\nuse 0.001 or more")?;
        }
        Problem::require(
            self.window > Span::ZERO,
            "window",
            "this cannot be zero\nuse \"1ms\" or more",
        )
    }
}

/// Spaces requests out, first come first served.
#[derive(Clone, Debug)]
pub(crate) struct Pacer {
    config: PaceConfig,
    requests: Option<Limiter>,
    tokens: Option<Limiter>,
    /// The latest turn given out; a shared pacer gives out turns in the future.
    last_turn: Time,
}

impl Pacer {
    pub(super) fn new(config: PaceConfig) -> Self {
        let bucket = |Number(limit)| {
            let quota = Quota::per_minute((limit * PARTS as f64).round() as u64, config.window);
            Limiter::new(LimiterKind::Bucket, quota)
        };
        Self {
            config,
            requests: config.rpm.map(bucket),
            tokens: config.tpm.map(bucket),
            last_turn: Time::ZERO,
        }
    }

    #[inline]
    fn charges(&mut self, size: &Size) -> impl Iterator<Item = (&mut Limiter, u64)> {
        let tokens = match (size.max_tokens(), self.config.count) {
            (Some(cap), TokenCount::Larger) => size.input.max(cap).count(),
            (cap, _) => size.input.count() + cap.unwrap_or(self.config.expected_output).count(),
        };
        let requests = self.requests.as_mut().map(|bucket| (bucket, PARTS));
        requests.into_iter().chain(self.tokens.as_mut().map(|bucket| (bucket, tokens * PARTS)))
    }

    /// The first moment from `now` at which a request of this size may go.
    #[inline]
    pub(crate) fn ready_at(&mut self, now: Time, size: &Size) -> Time {
        let from = now.max(self.last_turn);
        let wait = self.charges(size).map(|(bucket, amount)| bucket.wait(from, amount)).max();
        from + wait.unwrap_or_default()
    }

    /// Gives the turn at `at` to a request of this size.
    #[inline]
    pub(crate) fn take(&mut self, at: Time, size: &Size) {
        self.last_turn = at;
        self.charges(size).for_each(|(bucket, amount)| bucket.take(at, amount));
    }
}
