//! A scenario file as the user writes it.

use crate::policy::PolicyConfig;
use crate::results::{Expectation, SizeClass};
use crate::traffic::TrafficConfig;
use retrylab_mock::base::{Count, Number, ScalarOr, Span};
use retrylab_mock::model::ServerConfig;
use schemars::JsonSchema;
use serde::Deserialize;

/// A retrylab scenario: traffic, the API that it meets, and the retry policies to compare.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ScenarioConfig {
    /// The version of this file format: 1.
    pub format: Option<Count>,
    /// The title of the results; the file's name unless set.
    pub name: Option<String>,
    /// When arrivals stop; optional for bursts, profiles and traces.
    pub duration: Option<Span>,
    /// How long work may go on after that; 24h unless set. What is left is unfinished.
    pub drain: Option<Span>,
    /// How many seeds each policy meets; 10 unless set.
    pub runs: Option<Count>,
    /// The first seed; 1 unless set.
    pub seed: Option<u64>,
    /// What the amount of all traffic is multiplied by; 1 unless set.
    pub scale: Option<Number>,
    /// The API that the traffic meets.
    pub server: ServerConfig,
    /// The kinds of work.
    pub traffic: Vec<TrafficConfig>,
    /// The candidates.
    pub policy: Vec<PolicyConfig>,
    /// What must hold, or else the exit code is 1.
    pub check: Vec<CheckConfig>,
}

/// What must hold.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckConfig {
    /// The policy that it is about; each one unless set.
    pub policy: Option<String>,
    /// The traffic that it is about; all together unless set.
    pub traffic: Option<String>,
    /// The size of request that it is about, by input tokens; all together unless set.
    pub size: Option<SizeClass>,
    /// Whether it must hold under each seed by itself, and not only over all of them.
    #[serde(default)]
    pub every_seed: bool,
    /// Bounds on metrics, under their names in the results.
    pub expect: ScalarOr<Expectation, Vec<Expectation>>,
}
