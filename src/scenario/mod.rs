//! From a file to a checked [`Scenario`], or to an error that points at the line.

mod build;
mod config;
mod document;
mod error;
mod secrets;
mod set;
mod source;

pub(crate) use config::ScenarioConfig;
pub use error::InputError;
pub(crate) use secrets::setting_without_keys;
pub use source::Source;

use crate::metrics::{Expectation, Scope};
use crate::policy::Policy;
use crate::traffic::trace::TraceSummary;
use crate::traffic::{Arrivals, Extent, Jobs, Traffic};
use document::Document;
use retrylab_mock::base::{Span, Time};
use retrylab_mock::model::{ModelId, ServerSpec};
use secrets::Secrets;
use std::{ops::RangeInclusive, sync::Arc};

/// What the command line changes about a scenario.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `KEY=VALUE` settings, applied in order.
    pub set: Vec<String>,
    /// The only policies to run, each of the file or else a preset; all of the file's if empty.
    pub policies: Vec<String>,
    /// The first seed.
    pub seed: Option<u64>,
    /// How many seeds.
    pub runs: Option<u64>,
}

/// What must hold.
#[derive(Clone, Debug)]
pub(crate) struct Check {
    /// The policy that it is about; each one if `None`.
    pub(crate) policy: Option<String>,
    /// The jobs that it is about.
    pub(crate) scope: Scope,
    /// Whether it must hold under each seed by itself.
    pub(crate) every_seed: bool,
    /// The bounds.
    pub(crate) expect: Vec<Expectation>,
}

/// Traffic, the API that it meets, and the policies to compare. Cheap to clone: traces are shared.
#[derive(Clone, Debug)]
pub struct Scenario {
    /// The title of the results.
    pub(crate) name: String,
    /// The text that it was made from, without any API keys.
    pub(crate) source: Source,
    /// What the command line changed.
    pub(crate) options: Options,
    /// Of the text, followed by the `--set` options.
    pub(crate) sha256: String,
    /// When arrivals stop, and how much traffic there is.
    pub(crate) extent: Extent,
    /// How long work may go on after arrivals stop.
    pub(crate) drain: Span,
    /// One for each run of each policy.
    pub(crate) seeds: RangeInclusive<u64>,
    /// The API.
    pub(crate) server: ServerSpec,
    /// The kinds of work.
    pub(crate) traffic: Vec<Traffic>,
    /// For each kind of work, the policy that it keeps whichever is on trial.
    pub(crate) pinned: Vec<Option<Arc<Policy>>>,
    /// The policies on trial.
    pub(crate) policies: Vec<Arc<Policy>>,
    /// What must hold.
    pub(crate) checks: Vec<Check>,
}

impl Scenario {
    /// Checks a scenario and reads its traces.
    pub fn load(source: &Source, options: &Options) -> Result<Self, InputError> {
        Self::build(source, options, &[])
    }

    /// The scenario with further `KEY=VALUE` settings. Traces that they leave alone are shared.
    pub fn vary(&self, set: &[String]) -> Result<Self, InputError> {
        let options = Options { set: [&self.options.set, set].concat(), ..self.options.clone() };
        Self::build(&self.source, &options, &self.traffic)
    }

    fn build(source: &Source, options: &Options, earlier: &[Traffic]) -> Result<Self, InputError> {
        let document = Document::new(source, options)?;
        build::scenario(&document, options, earlier).map_err(|problem| document.blame(&problem))
    }

    /// Reads only the server and the seed, from a scenario or from a file with only `[server]`.
    /// The server starts with no established traffic unless `ramp.established` states some.
    pub(crate) fn load_server(
        source: &Source,
        options: &Options,
    ) -> Result<(ServerSpec, u64), InputError> {
        let document = Document::new(source, options)?;
        let loaded =
            document.config().and_then(|config| Ok((build::server(&config)?, config.seed)));
        let (server, seed) = loaded.map_err(|problem| document.blame(&problem))?;
        Ok((server, options.seed.or(seed).unwrap_or(1)))
    }

    /// Every run to make: a position in `policies`, and a seed.
    pub(crate) fn runs(&self) -> impl Iterator<Item = (usize, u64)> + '_ {
        (0..self.policies.len())
            .flat_map(|policy| self.seeds.clone().map(move |seed| (policy, seed)))
    }

    /// The jobs of one seed.
    pub(crate) fn jobs(&self, seed: u64) -> Jobs<'_> {
        Jobs::new(&self.traffic, self.extent, &self.server, seed)
    }

    /// About how many jobs arrive in one run.
    pub(crate) fn expected_jobs(&self) -> f64 {
        self.traffic.iter().map(|traffic| traffic.arrivals.expected_jobs(self.extent)).sum()
    }

    /// When pending jobs become unfinished.
    pub(crate) fn end_of_drain(&self, last_arrival: Time) -> Time {
        self.extent.duration.map_or(last_arrival, |duration| Time::ZERO + duration) + self.drain
    }

    /// The policy that the traffic at this position follows while `on_trial` is tried. The
    /// `ideal` sender carries all traffic: by taking each token the moment it came back, it would
    /// otherwise starve pinned traffic and be no bound on anything.
    pub(crate) fn policy_of<'a>(&'a self, traffic: usize, on_trial: &'a Policy) -> &'a Policy {
        self.pinned[traffic].as_deref().filter(|_| !on_trial.ideal).unwrap_or(on_trial)
    }

    /// The model that `policy` falls back to.
    pub(crate) fn fallback_of(&self, policy: &Policy) -> Option<ModelId> {
        self.server.find_model(&policy.fallback.as_ref()?.model)
    }

    /// What was understood of each trace.
    pub(crate) fn traces(&self) -> impl Iterator<Item = &TraceSummary> {
        self.traffic.iter().filter_map(|traffic| match &traffic.arrivals {
            Arrivals::Trace(trace) => Some(trace.summary()),
            _ => None,
        })
    }
}
