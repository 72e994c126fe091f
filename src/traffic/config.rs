//! A `[[traffic]]` table as the user writes it.

use super::trace::TraceConfig;
use retrylab_mock::base::{Count, Distribution, Rate, Share, Span, Tokens};
use retrylab_mock::model::ServiceTier;
use schemars::JsonSchema;
use serde::Deserialize;

/// One kind of work, and the clients that carry it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TrafficConfig {
    /// As results show it.
    pub name: Option<String>,
    /// When jobs arrive. They never wait for replies.
    pub arrivals: ArrivalsConfig,
    /// Input tokens per job; a trace brings its own.
    pub input_tokens: Option<Distribution<Tokens>>,
    /// Output tokens per job, before `max_tokens` cuts them; a trace brings its own.
    pub output_tokens: Option<Distribution<Tokens>>,
    /// The cap on output that each request states; none unless set.
    pub max_tokens: Option<Distribution<Tokens>>,
    /// The share of input that is cached: cheaper, but counted in full against limits.
    pub cached_share: Option<Share>,
    /// Independent processes, each with its own policy state; 1 unless set.
    pub clients: Option<Count>,
    /// Jobs that each client works on at once; unlimited unless set.
    pub concurrency: Option<Count>,
    /// Clients are down until then, and all start together.
    pub clients_start: Option<Span>,
    /// A job that is not done this long after its arrival fails.
    pub deadline: Option<Span>,
    /// A policy or preset that this traffic keeps, whichever is on trial.
    pub policy: Option<String>,
    /// The model that it calls; gpt-6-astra unless set.
    pub model: Option<String>,
    /// One of `server.projects`.
    pub project: Option<String>,
    /// Sets the price.
    #[serde(default)]
    pub service_tier: ServiceTier,
    /// Whether replies are streamed.
    #[serde(default)]
    pub stream: bool,
    /// Whether a policy with `batch` may send it through the Batch queue.
    #[serde(default)]
    pub deferrable: bool,
}

/// When jobs arrive.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ArrivalsConfig {
    /// At random, at this mean rate.
    Poisson(Rate),
    /// Evenly spaced, from time zero.
    Constant(Rate),
    /// Many together.
    Burst(Burst),
    /// At random, at a rate that is linear between these times and level outside them.
    Profile(Vec<(Span, Rate)>),
    /// As a file records them.
    Trace(Box<TraceConfig>),
}

/// Many jobs together.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Burst {
    /// Jobs in each burst.
    pub count: Count,
    /// When the first burst starts.
    #[serde(default)]
    pub at: Span,
    /// The jobs are evenly spaced over this long; all at once unless set.
    #[serde(default)]
    pub over: Span,
    /// The time from the start of one burst to the next; only one unless set.
    pub every: Option<Span>,
}
