//! What `results.json` holds.

use super::statistics::Interval;
use super::{BaselineComparison, BySeed, CheckResult, Comparison, Demand, Finding};
use super::{LiveResults, Robustness, TierFit, Timeline, Verdict};
use crate::metrics::{Metrics, Scope, SizeClass, Tally};
use crate::policy::About;
use crate::scenario::Scenario;
use crate::traffic::trace::TraceSummary;
use retrylab_mock::model::Assumption;
use serde::Serialize;
use std::collections::BTreeMap;

/// The comparison of a scenario's policies.
#[derive(Clone, Debug, Serialize)]
pub struct Results {
    /// The version of this format.
    pub(crate) format: u32,
    /// The version of retrylab.
    pub(crate) version: &'static str,
    /// What was run.
    pub(crate) scenario: ScenarioInfo,
    /// The seeds that the policies met.
    pub seeds: Vec<u64>,
    /// In the scenario's order.
    pub policies: Vec<PolicyResult>,
    /// Each expectation, for each policy that it applies to.
    pub checks: Vec<CheckResult>,
    /// Which policy is best, if that can be said.
    pub verdict: Verdict,
    /// Each pair of ranked policies.
    pub(crate) comparisons: Vec<Comparison>,
    /// What a reader should know, the most useful first.
    pub findings: Vec<Finding>,
    /// For each pool of models.
    pub(crate) demand: Vec<Demand>,
    /// The demand against each published tier.
    pub(crate) tiers: Vec<TierFit>,
    /// The server's settings, and how far each can be trusted.
    pub(crate) assumptions: Vec<Assumption>,
    /// The ranking under other assumptions, if that was considered.
    pub(crate) robustness: Option<Robustness>,
    /// The changes from earlier results, if there are some to compare with.
    pub(crate) baseline: Option<BaselineComparison>,
    /// `None` for a simulation.
    #[serde(flatten)]
    pub(crate) live: Option<LiveResults>,
}

/// What was run.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct ScenarioInfo {
    /// The scenario's `name`.
    pub(crate) name: String,
    /// Of the file, followed by any `--set` options.
    pub(crate) sha256: String,
    /// The `--set` options.
    pub(crate) set: Vec<String>,
    /// Input tokens per minute that the ramp had seen before time zero; `None` without a ramp.
    pub(crate) established_input_tpm: Option<f64>,
    /// What was understood of each trace.
    pub(crate) traces: Vec<TraceSummary>,
}

impl ScenarioInfo {
    /// Describes `scenario`.
    pub(crate) fn of(scenario: &Scenario) -> Self {
        let established = scenario.server.ramp.and_then(|ramp| ramp.established);
        Self {
            name: scenario.name.clone(),
            sha256: scenario.sha256.clone(),
            set: scenario.options.set.clone(),
            established_input_tpm: established.map(|tokens| tokens.0),
            traces: scenario.traces().cloned().collect(),
        }
    }
}

/// How one policy did.
#[derive(Clone, Debug, Serialize)]
pub struct PolicyResult {
    /// The policy's name.
    pub name: String,
    /// The preset that it starts from, with the version modelled.
    pub(crate) preset: Option<String>,
    /// What it models.
    pub(crate) about: About,
    /// From 1 for the best, and shared where no difference is clear; `None` for a reference row.
    pub rank: Option<usize>,
    /// Its row in the comparison, from zero.
    #[serde(skip)]
    pub(super) place: usize,
    /// All traffic together, pinned traffic included.
    pub totals: Metrics,
    /// By the name of the traffic.
    pub traffic: BTreeMap<String, Metrics>,
    /// By the sizes that occur.
    pub sizes: BTreeMap<SizeClass, Metrics>,
    /// Seconds from the end of each incident to health; `None` if it did not return in some seed.
    pub(crate) recoveries: Vec<Option<f64>>,
    /// For the totals' headline metrics, given two seeds or more.
    pub intervals: BTreeMap<String, Interval>,
    /// What the intervals and comparisons are made from.
    pub(crate) by_seed: BySeed,
    /// The seed with the lowest success, and of those the highest p99.
    pub(crate) worst_seed: Option<WorstSeed>,
    /// The job with the most attempts in any seed, and of those the one that took longest.
    pub(crate) worst_job: Option<WorstJob>,
    /// The raw counts behind `totals`.
    #[serde(skip)]
    pub(crate) tally: Tally,
    /// Sums over all seeds, by pool.
    #[serde(skip)]
    pub(crate) timelines: Vec<Timeline>,
}

/// The run that went worst.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct WorstSeed {
    /// The seed.
    pub(crate) seed: u64,
    /// Its success rate.
    pub(crate) success_rate: f64,
    /// Its p99 latency.
    pub(crate) latency_p99: Option<f64>,
    /// Whether it is far from the median seed, so that a mean would hide it.
    pub(crate) collapsed: bool,
}

/// The job that went worst. Times are seconds.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct WorstJob {
    /// The seed of its run.
    pub(crate) seed: u64,
    /// Its number in that run, as `--attempts` gives it.
    pub(crate) job: u32,
    /// The name of its traffic.
    pub(crate) traffic: String,
    /// When it arrived.
    pub(crate) arrival: f64,
    /// From then to its end.
    pub(crate) took: f64,
    /// Its attempts.
    pub(crate) attempts: u32,
    /// `succeeded`, `unfinished`, or the cause of its failure.
    pub(crate) ending: &'static str,
    /// Its attempts one by one, if its run was replayed for a report.
    #[serde(skip)]
    pub(crate) steps: Vec<Step>,
}

/// One attempt of a [`WorstJob`], in seconds from the job's arrival.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Step {
    /// When it was sent.
    pub(crate) sent: f64,
    /// When it ended.
    pub(crate) ended: f64,
    /// The name of its reply.
    pub(crate) reply: &'static str,
}

impl PolicyResult {
    /// `None` for a size that never occurred.
    pub(crate) fn metrics(&self, scope: &Scope) -> Option<&Metrics> {
        match scope {
            Scope::All => Some(&self.totals),
            Scope::Traffic(name) => self.traffic.get(name),
            Scope::Size(size) => self.sizes.get(size),
        }
    }

    /// Sums over all seeds and pools.
    pub(crate) fn timeline(&self) -> Timeline {
        Timeline::sum(&self.timelines)
    }
}

impl Results {
    /// The checks that failed.
    pub fn failed_checks(&self) -> impl Iterator<Item = &CheckResult> {
        self.checks.iter().filter(|check| check.passed == Some(false))
    }

    /// Whether no check failed and nothing regressed.
    pub fn passed(&self) -> bool {
        let regressed = self.baseline.as_ref().is_some_and(|it| it.regressions().next().is_some());
        self.failed_checks().next().is_none() && !regressed
    }

    /// How many of a policy's checks passed, and how many it has.
    pub(crate) fn checks_of(&self, policy: &str) -> (usize, usize) {
        let own = self.checks.iter().filter(|check| check.policy == policy);
        let outcomes = own.filter_map(|check| check.passed);
        outcomes.fold((0, 0), |(passed, all), outcome| (passed + usize::from(outcome), all + 1))
    }

    /// The policies from best to worst, and then the references, each with its position.
    pub(crate) fn ranked(&self) -> Vec<(usize, &PolicyResult)> {
        let mut ranked: Vec<_> = self.policies.iter().enumerate().collect();
        ranked.sort_by_key(|(_, policy)| policy.place);
        ranked
    }
}
