//! Adds runs up, in any order, into the results of a scenario.

use super::{CheckResult, Metrics, Record, Tally, Timeline, ranking};
use crate::policy::About;
use crate::scenario::{Check, Scenario};
use crate::traffic::trace::TraceSummary;
use retrylab_mock::model::Assumption;
use serde::Serialize;
use std::collections::BTreeMap;

/// The comparison of a scenario's policies: what `results.json` holds.
#[derive(Clone, Debug, Serialize)]
pub struct Results {
    /// The version of this format.
    pub format: u32,
    /// The version of retrylab.
    pub version: &'static str,
    /// What was run.
    pub scenario: ScenarioInfo,
    /// The seeds that every policy met.
    pub seeds: Vec<u64>,
    /// In the scenario's order.
    pub policies: Vec<PolicyResult>,
    /// Each expectation, for each policy that it applies to.
    pub checks: Vec<CheckResult>,
    /// The server's settings, and how far each can be trusted.
    pub assumptions: Vec<Assumption>,
    /// `None` for a simulation.
    #[serde(flatten)]
    pub live: Option<super::LiveResults>,
}

/// What was run.
#[derive(Clone, Debug, Serialize)]
pub struct ScenarioInfo {
    /// The scenario's `name`.
    pub name: String,
    /// Of the file, followed by any `--set` options.
    pub sha256: String,
    /// The `--set` options.
    pub set: Vec<String>,
    /// Input tokens per minute that the ramp had seen before time zero; `None` without a ramp.
    pub established_input_tpm: Option<f64>,
    /// What was understood of each trace.
    pub traces: Vec<TraceSummary>,
}

/// How one policy did.
#[derive(Clone, Debug, Serialize)]
pub struct PolicyResult {
    /// The policy's name.
    pub name: String,
    /// The preset that it starts from, with the version modelled.
    pub preset: Option<String>,
    /// What it models.
    pub about: About,
    /// From 1 for the best; `None` for a reference row.
    pub rank: Option<usize>,
    /// All traffic together, pinned traffic included.
    pub totals: Metrics,
    /// By the name of the traffic.
    pub traffic: BTreeMap<String, Metrics>,
    /// The totals of each seed, in the order of [`Results::seeds`].
    #[serde(skip)]
    pub by_seed: Vec<Metrics>,
    /// The raw counts behind `totals`.
    #[serde(skip)]
    pub tally: Tally,
    /// Sums over all seeds.
    #[serde(skip)]
    pub timeline: Timeline,
}

impl Results {
    /// The checks that failed.
    pub fn failed_checks(&self) -> impl Iterator<Item = &CheckResult> {
        self.checks.iter().filter(|check| check.passed == Some(false))
    }
}

#[derive(Clone)]
struct Sums {
    totals: Tally,
    traffic: Vec<Tally>,
    by_seed: BTreeMap<u64, Metrics>,
    timeline: Timeline,
}

/// Results in the making.
pub struct Collector<'a> {
    scenario: &'a Scenario,
    policies: Vec<Sums>,
}

impl<'a> Collector<'a> {
    /// With no runs yet.
    pub fn new(scenario: &'a Scenario) -> Self {
        let empty = Sums {
            totals: Tally::default(),
            traffic: vec![Tally::default(); scenario.traffic.len()],
            by_seed: BTreeMap::new(),
            timeline: Timeline::default(),
        };
        Self { scenario, policies: vec![empty; scenario.policies.len()] }
    }

    /// Adds a run of the policy at this position in the scenario.
    pub fn add(&mut self, policy: usize, seed: u64, record: Record) {
        let sums = &mut self.policies[policy];
        let totals = record.totals();
        sums.totals.add_run(&totals);
        sums.by_seed.insert(seed, Metrics::of_run(&totals));
        sums.traffic.iter_mut().zip(&record.traffic).for_each(|(sum, run)| sum.add_run(run));
        sums.timeline.merge(record.timeline);
    }

    /// Evaluates the checks and ranks the policies.
    pub fn finish(self) -> Results {
        let scenario = self.scenario;
        let names = || scenario.traffic.iter().map(|traffic| traffic.name.clone());
        let policies =
            scenario.policies.iter().zip(self.policies).map(|(policy, sums)| PolicyResult {
                name: policy.name.clone(),
                preset: policy.preset.clone(),
                about: policy.about.clone(),
                rank: (!policy.ideal).then_some(1),
                totals: Metrics::new(&sums.totals),
                traffic: names().zip(sums.traffic.iter().map(Metrics::new)).collect(),
                by_seed: sums.by_seed.into_values().collect(),
                tally: sums.totals,
                timeline: sums.timeline,
            });
        let mut policies: Vec<PolicyResult> = policies.collect();
        let checks: Vec<CheckResult> =
            scenario.checks.iter().flat_map(|check| evaluate(check, &policies)).collect();
        ranking::rank(&mut policies, &checks);
        Results {
            format: 1,
            version: env!("CARGO_PKG_VERSION"),
            scenario: ScenarioInfo {
                name: scenario.name.clone(),
                sha256: scenario.sha256.clone(),
                set: scenario.set.clone(),
                established_input_tpm: scenario
                    .server
                    .ramp
                    .and_then(|ramp| ramp.established)
                    .map(|it| it.0),
                traces: scenario.traces().cloned().collect(),
            },
            seeds: scenario.seeds.clone().collect(),
            policies,
            checks,
            assumptions: scenario.server.assumptions(),
            live: None,
        }
    }
}

/// A check that names no policy applies to each that is ranked.
fn evaluate(check: &Check, policies: &[PolicyResult]) -> Vec<CheckResult> {
    let ranked = policies.iter().filter(|policy| policy.rank.is_some()).map(|policy| &policy.name);
    let names: Vec<&String> =
        check.policy.as_ref().map_or_else(|| ranked.collect(), |name| vec![name]);
    let mut results = Vec::new();
    for name in names {
        let policy = policies.iter().find(|policy| policy.name == *name);
        let metrics = policy
            .map(|policy| check.traffic.as_ref().map_or(&policy.totals, |it| &policy.traffic[it]));
        for expectation in &check.expect {
            let value = metrics.and_then(|metrics| metrics.get(&expectation.metric));
            results.push(CheckResult {
                policy: name.clone(),
                traffic: check.traffic.clone(),
                expect: expectation.text.clone(),
                metric: expectation.metric.clone(),
                value,
                passed: metrics.map(|_| expectation.holds(value)),
                skipped: metrics.is_none(),
            });
        }
    }
    results
}
