//! A `[[traffic]]` table as the user writes it.

use super::trace::TraceConfig;
use retrylab_mock::base::{Count, Distribution, Rate, Share, Span, Tokens};
use retrylab_mock::model::ServiceTier;
use schemars::JsonSchema;
use serde::Deserialize;

/// One kind of work, and the clients that carry it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TrafficConfig {
    /// As results show it.
    pub(crate) name: Option<String>,
    /// When jobs arrive. They never wait for replies.
    pub(crate) arrivals: ArrivalsConfig,
    /// Input tokens per job; a trace brings its own.
    pub(crate) input_tokens: Option<Distribution<Tokens>>,
    /// Output tokens per job, before `max_tokens` cuts them; a trace brings its own.
    pub(crate) output_tokens: Option<Distribution<Tokens>>,
    /// The cap on output that each request states; none unless set.
    pub(crate) max_tokens: Option<Distribution<Tokens>>,
    /// The share of input that is cached: cheaper, but counted in full against limits.
    pub(crate) cached_share: Option<Share>,
    /// Independent processes, each with its own policy state; 1 unless set.
    pub(crate) clients: Option<Count>,
    /// Jobs that each client works on at once; unlimited unless set.
    pub(crate) concurrency: Option<Count>,
    /// Clients are down until then, and all start together.
    pub(crate) clients_start: Option<Span>,
    /// A job that is not done this long after its arrival fails.
    pub(crate) deadline: Option<Span>,
    /// A policy or preset that this traffic keeps, whichever is on trial.
    pub(crate) policy: Option<String>,
    /// The model that it calls; gpt-6-astra unless set.
    pub(crate) model: Option<String>,
    /// One of `server.projects`.
    pub(crate) project: Option<String>,
    /// Sets the price.
    #[serde(default)]
    pub(crate) service_tier: ServiceTier,
    /// Whether replies are streamed.
    #[serde(default)]
    pub(crate) stream: bool,
    /// Whether a policy with `batch` may send it through the Batch queue.
    #[serde(default)]
    pub(crate) deferrable: bool,
}

/// When jobs arrive.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ArrivalsConfig {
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
pub(crate) struct Burst {
    /// Jobs in each burst.
    pub(crate) count: Count,
    /// When the first burst starts.
    #[serde(default)]
    pub(crate) at: Span,
    /// The jobs are evenly spaced over this long; all at once unless set.
    #[serde(default)]
    pub(crate) over: Span,
    /// The time from the start of one burst to the next; only one unless set.
    pub(crate) every: Option<Span>,
}
