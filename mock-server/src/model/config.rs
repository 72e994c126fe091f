//! The `[server]` table as the user writes it.

use super::{Charge, HintForm, Incident, Latency, Limits, LongContext, Overload, Price, Tier};
use crate::base::{Count, Distribution, LimiterKind, Number, Share, Span, Stream, Tokens, Usd};
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeMap;

/// The API that the traffic meets. State `tier`, or both `rpm` and `tpm`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ServerConfig {
    /// The usage tier, which sets the limits.
    #[serde(deserialize_with = "Tier::deserialize_name")]
    #[schemars(
        schema_with = "Tier::name_schema",
        default,
        skip_serializing_if = "Option::is_none"
    )]
    pub tier: Option<&'static Tier>,
    /// Requests per minute, in place of the tier's.
    pub rpm: Option<Count>,
    /// Tokens per minute, in place of the tier's.
    pub tpm: Option<Count>,
    /// Requests per day; off unless set.
    pub rpd: Option<Count>,
    /// Tokens per day; off unless set.
    pub tpd: Option<Count>,
    /// Input tokens that unfinished batches may hold, in place of the tier's.
    pub batch_queue: Option<Count>,
    /// How use of a limit wears off.
    pub limiter: LimiterKind,
    /// How much of a per-minute allowance can be used at once.
    pub window: Span,
    /// Which tokens count against the limit, and when.
    pub charge: Charge,
    /// How the wait of a 429 is conveyed.
    pub retry_after: HintForm,
    /// How long replies take.
    pub latency: LatencyConfig,
    /// The `slow_down` limit on growth.
    pub ramp: Option<RampConfig>,
    /// Sources of 503s.
    pub overload: Overload,
    /// Scripted failures.
    pub incident: Vec<Incident>,
    /// Projects with limits of their own under the organisation's.
    pub projects: BTreeMap<String, ProjectConfig>,
    /// Further models, or other settings for the default one.
    pub models: BTreeMap<String, ModelConfig>,
    /// Dollars after which every request is refused.
    pub spend_limit: Option<Usd>,
    /// How long a batch takes.
    pub batch_turnaround: Distribution<Span>,
    /// Mock server only: the length of a reply whose request does not state one by header.
    pub default_output_tokens: Tokens,
    /// Mock server only: the organisation's API keys. With none here or in a project, any will do.
    pub keys: Vec<String>,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            tier: None,
            rpm: None,
            tpm: None,
            rpd: None,
            tpd: None,
            batch_queue: None,
            limiter: LimiterKind::default(),
            window: Span::MINUTE,
            charge: Charge::default(),
            retry_after: HintForm::default(),
            latency: LatencyConfig::default(),
            ramp: None,
            overload: Overload::default(),
            incident: Vec::new(),
            projects: BTreeMap::new(),
            models: BTreeMap::new(),
            spend_limit: None,
            batch_turnaround: Distribution::lognormal(Span::MINUTE * 20, Span::HOUR * 6),
            default_output_tokens: Tokens(16),
            keys: Vec::new(),
        }
    }
}

impl ServerConfig {
    pub(super) fn limits(&self) -> Limits {
        let Self { rpm, tpm, rpd, tpd, batch_queue, .. } = *self;
        Limits { rpm, tpm, rpd, tpd, batch_queue }
    }
}

/// How long replies take.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LatencyConfig {
    /// Until the first token.
    pub first_token: Distribution<Span>,
    /// For each token of output.
    pub per_token: Distribution<Span>,
    /// Until a refusal.
    pub refusal: Distribution<Span>,
}

impl Default for LatencyConfig {
    fn default() -> Self {
        Self {
            first_token: Distribution::lognormal(Span::millis(600), Span::secs(3)),
            per_token: Distribution::Constant(Span::millis(15)),
            refusal: Distribution::Constant(Span::millis(30)),
        }
    }
}

impl LatencyConfig {
    /// The latencies of one job.
    #[inline]
    pub fn sample(&self, stream: &mut Stream) -> Latency {
        Latency {
            first_token: self.first_token.sample(stream),
            per_token: self.per_token.sample(stream),
            refusal: self.refusal.sample(stream),
        }
    }
}

/// The limit on how fast input tokens per minute may grow.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RampConfig {
    /// Whether the limit applies.
    pub enabled: bool,
    /// Input tokens per minute that are always allowed.
    pub floor: Count,
    /// How much the allowance may grow in each `per`.
    pub growth: Share,
    /// The period of `growth`.
    pub per: Span,
    /// How much of the allowance can be used at once.
    pub window: Span,
    /// Input tokens per minute before time zero; the steady traffic's unless set.
    pub established: Option<Number>,
}

impl Default for RampConfig {
    fn default() -> Self {
        Self {
            enabled: true,
            floor: Count(1_000_000),
            growth: Share(0.5),
            per: Span::MINUTE * 15,
            window: Span::MINUTE,
            established: None,
        }
    }
}

impl RampConfig {
    /// Input tokens per minute that are allowed at time zero.
    pub fn first_allowance(&self) -> f64 {
        (self.floor.0 as f64).max((1.0 + self.growth.0) * self.established.unwrap_or_default().0)
    }
}

/// A project's limits, which hold for each model separately.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProjectConfig {
    /// Requests per minute.
    pub rpm: Option<Count>,
    /// Tokens per minute.
    pub tpm: Option<Count>,
    /// Requests per day.
    pub rpd: Option<Count>,
    /// Tokens per day.
    pub tpd: Option<Count>,
    /// Dollars, over all models, after which the project is refused.
    pub spend_limit: Option<Usd>,
    /// Mock server only: API keys that belong to this project.
    #[serde(default)]
    pub keys: Vec<String>,
}

impl ProjectConfig {
    /// The limits that it sets.
    pub fn limits(&self) -> Limits {
        let Self { rpm, tpm, rpd, tpd, .. } = *self;
        Limits { rpm, tpm, rpd, tpd, batch_queue: None }
    }
}

/// A model's own settings. What is unset comes from `[server]` and the published figures.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelConfig {
    /// Shares limits with the model of this name, and with every model that names the same pool.
    pub pool: Option<String>,
    /// Requests per minute.
    pub rpm: Option<Count>,
    /// Tokens per minute.
    pub tpm: Option<Count>,
    /// Requests per day.
    pub rpd: Option<Count>,
    /// Tokens per day.
    pub tpd: Option<Count>,
    /// Input tokens that unfinished batches may hold.
    pub batch_queue: Option<Count>,
    /// Whether the organisation may call it; as the tier says unless set.
    pub access: Option<bool>,
    /// The most that input and `max_tokens` may add up to.
    pub context_window: Option<Tokens>,
    /// The longest input.
    pub max_input: Option<Tokens>,
    /// The longest output.
    pub max_output: Option<Tokens>,
    /// Dollars per million tokens.
    pub price: Option<Price>,
    /// The price of long requests; none if `price` is set and this is not.
    pub long_context: Option<LongContext>,
    /// In place of `server.latency`.
    pub latency: Option<LatencyConfig>,
    /// In place of `server.overload`.
    pub overload: Option<Overload>,
}

impl ModelConfig {
    pub(super) fn limits(&self) -> Limits {
        let Self { rpm, tpm, rpd, tpd, batch_queue, .. } = *self;
        Limits { rpm, tpm, rpd, tpd, batch_queue }
    }
}
