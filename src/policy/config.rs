//! A `[[policy]]` table as the user writes it.

use super::backoff::Backoff;
use super::budget::BudgetConfig;
use super::gate::{Adaptive, BreakerConfig, PaceConfig, Pause};
use super::hint::HintRule;
use super::select::Selection;
use retrylab_mock::base::{Count, Scalar, ScalarOr, Span};
use retrylab_mock::{keywords, scalar_setting};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A retry policy. Every part is optional, and `false` removes one that a preset brings.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PolicyConfig {
    /// As results show it; the preset's name unless set.
    pub(crate) name: Option<String>,
    /// The preset to start from, optionally pinned: `openai-python@3.77`.
    pub(crate) preset: Option<String>,
    /// What the policy models.
    pub(crate) about: About,
    /// Attempts of this loop, the first included; 3 unless set.
    pub(crate) max_attempts: Option<Count>,
    /// The time allowed for each attempt; 600s unless set, or none if this wraps another policy.
    pub(crate) timeout: Option<TimeLimit>,
    /// The time allowed in all, from when a client takes the job.
    pub(crate) give_up_after: Option<TimeLimit>,
    /// The replies to retry; those that can clear by waiting unless set.
    pub(crate) retry_on: Option<Selection>,
    /// Exceptions to `retry_on`.
    pub(crate) never_retry_on: Selection,
    /// Whether an `x-should-retry` header overrides `retry_on`.
    pub(crate) obey_should_retry: bool,
    /// Whether a stream that failed after sending output may be retried.
    pub(crate) retry_partial_output: bool,
    /// The waits between attempts.
    pub(crate) backoff: Backoff,
    /// What to do with the wait that a reply states.
    pub(crate) retry_after: HintRule,
    /// Limits retries across a client's jobs.
    pub(crate) budget: Option<BudgetConfig>,
    /// An inner policy, each run of which is one attempt of this one.
    #[schemars(with = "Option<ScalarOr<String, Box<PolicyConfig>>>")]
    pub(crate) wraps: Option<Box<PolicyConfig>>,
    /// On which of this loop's attempts the wrapped policy retries.
    pub(crate) inner_retries: InnerRetries,
    /// The most requests for one job, over all layers, fallbacks and requeues.
    pub(crate) total_attempts: Option<Count>,
    /// Stops sending while too many requests fail.
    pub(crate) breaker: Option<BreakerConfig>,
    /// A fixed limit on the rate of sending.
    pub(crate) pace: Option<PaceConfig>,
    /// Stops all of a client's sending after a refusal.
    pub(crate) pause: Option<Pause>,
    /// A limit that learns from replies.
    pub(crate) adaptive: Option<Adaptive>,
    /// Whether retries go ahead of new jobs when sending is held back.
    pub(crate) retries_first: bool,
    /// Clients begin work spread evenly over this long, from `clients_start` and from each burst.
    pub(crate) stagger: Option<Span>,
    /// Sends a job that gave up back to the queue.
    pub(crate) requeue: Option<Requeue>,
    /// Sends a job that gave up to another model.
    pub(crate) fallback: Option<Fallback>,
    /// Sends `deferrable` traffic through the Batch queue.
    pub(crate) batch: Option<Batching>,
    /// Sends each job at the first moment the server would admit it. Never ranked.
    pub(crate) ideal: bool,
}

/// What a policy models.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct About {
    /// One line for lists.
    pub(crate) summary: Option<String>,
    /// The version of the client that it models.
    pub(crate) version: Option<String>,
    /// Where the behaviour was read.
    pub(crate) source: Option<String>,
    /// How it differs from the original.
    pub(crate) approximation: Option<String>,
}

/// A duration above zero, or `"none"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TimeLimit(pub(crate) Span);

impl TryFrom<Scalar> for TimeLimit {
    type Error = String;

    fn try_from(scalar: Scalar) -> Result<Self, String> {
        let text = scalar.into_text();
        if text.eq_ignore_ascii_case("none") {
            return Ok(Self(Span::FOREVER));
        }
        match text.parse()? {
            Span::ZERO => Err("nothing can finish in no time\nfor no limit, write \"none\"".into()),
            span => Ok(Self(span)),
        }
    }
}

scalar_setting!(TimeLimit, "A duration such as \"30s\", or \"none\"");

keywords! {
    /// On which of an outer loop's attempts the inner loop retries.
    #[derive(Default)]
    pub(crate) enum InnerRetries as "choice" {
        /// On each, so that attempts multiply.
        #[default]
        EveryCall = "every-call",
        /// Only on the first, so that attempts add up.
        FirstCall = "first-call",
    }
}

/// Sends a job that gave up back to the queue, with a fresh set of attempts.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Requeue {
    /// The wait before it rejoins the queue; it holds no slot meanwhile.
    pub(crate) after: Span,
    /// How often one job may go back.
    pub(crate) times: Count,
}

impl Default for Requeue {
    fn default() -> Self {
        Self { after: Span::ZERO, times: Count(1) }
    }
}

/// Sends a job to another model, with a fresh set of attempts.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Fallback {
    /// The other model.
    pub(crate) model: String,
    /// The last replies after which to fall back; any unless set.
    pub(crate) on: Option<Selection>,
    /// Fall back after this many attempts, instead of when the policy gives up.
    pub(crate) after: Option<Count>,
    /// The pace towards the other model; the policy's own, in separate buckets, unless set.
    pub(super) pace: Option<PaceConfig>,
}

/// Sends deferrable jobs through the Batch queue, in chunks that fit it.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Batching {
    /// How long jobs are collected before a batch is sent.
    pub(crate) gather: Span,
    /// The most input tokens in one batch; whatever the queue has room for unless set.
    pub(crate) chunk: Option<Count>,
}

impl Default for Batching {
    fn default() -> Self {
        Self { gather: Span::MINUTE, chunk: None }
    }
}
