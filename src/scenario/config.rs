//! A scenario file as the user writes it.

use crate::metrics::{Expectation, SizeClass};
use crate::policy::PolicyConfig;
use crate::traffic::TrafficConfig;
use retrylab_mock::base::{Count, Number, ScalarOr, Span};
use retrylab_mock::model::ServerConfig;
use schemars::JsonSchema;
use serde::Deserialize;

/// A retrylab scenario: traffic, the API that it meets, and the retry policies to compare.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ScenarioConfig {
    /// The version of this file format: 1.
    pub(crate) format: Option<Count>,
    /// The title of the results; the file's name unless set.
    pub(crate) name: Option<String>,
    /// When arrivals stop; optional for bursts, profiles and traces.
    pub(crate) duration: Option<Span>,
    /// How long work may go on after that; 24h unless set. What is left is unfinished.
    pub(crate) drain: Option<Span>,
    /// How many seeds each policy meets; 10 unless set.
    pub(crate) runs: Option<Count>,
    /// The first seed; 1 unless set.
    pub(crate) seed: Option<u64>,
    /// What the amount of all traffic is multiplied by; 1 unless set.
    pub(crate) scale: Option<Number>,
    /// The API that the traffic meets.
    pub(crate) server: ServerConfig,
    /// The kinds of work.
    pub(crate) traffic: Vec<TrafficConfig>,
    /// The candidates.
    pub(crate) policy: Vec<PolicyConfig>,
    /// What must hold, or else the exit code is 1.
    pub(crate) check: Vec<CheckConfig>,
}

/// What must hold.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CheckConfig {
    /// The policy that it is about; each one unless set.
    pub(crate) policy: Option<String>,
    /// The traffic that it is about; all together unless set.
    pub(crate) traffic: Option<String>,
    /// The size of request that it is about, by input tokens; all together unless set.
    pub(crate) size: Option<SizeClass>,
    /// Whether it must hold under each seed by itself, and not only over all of them.
    #[serde(default)]
    pub(crate) every_seed: bool,
    /// Bounds on metrics, under their names in the results.
    pub(crate) expect: ScalarOr<Expectation, Vec<Expectation>>,
}
