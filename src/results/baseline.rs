//! Regressions: what is worse than in earlier results, beyond a tolerance and beyond noise.

use super::statistics::{ALPHA, Estimate, holm};
use super::{BySeed, PolicyResult, Results};
use crate::metrics::Scope;
use serde::{Deserialize, Serialize};

/// These do not grow with the number of jobs.
const GATED: [&str; 5] =
    ["success_rate", "attempts_per_job", "latency.p50", "latency.p99", "cost_per_success_usd"];
/// A smaller loss of success is no regression, however rare failures were.
const LEAST_LOST_SUCCESS: f64 = 0.001;
/// The most that is tolerated, for each 1% of tolerance, however common failures were.
const MOST_LOST_SUCCESS: f64 = 0.2;

/// What a comparison needs of earlier results.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Baseline {
    scenario: Earlier,
    seeds: Vec<u64>,
    policies: Vec<EarlierPolicy>,
}

#[derive(Clone, Debug, Deserialize)]
struct Earlier {
    name: String,
    sha256: String,
    set: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
struct EarlierPolicy {
    name: String,
    by_seed: BySeed,
}

/// One metric of one policy, then and now, as means over seeds.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Change {
    /// The policy.
    pub(crate) policy: String,
    /// The traffic; `None` for all of it together.
    pub(crate) traffic: Option<String>,
    /// The metric's name.
    pub(crate) metric: &'static str,
    /// In the baseline.
    pub(crate) before: f64,
    /// In this run.
    pub(crate) now: Option<f64>,
    /// One-sided, after Holm's correction; `None` from one seed, when only the tolerance applies.
    pub(crate) p_value: Option<f64>,
    /// Whether it is worse by more than the tolerance and more than noise.
    pub(crate) regressed: bool,
}

/// This run beside an earlier one.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct BaselineComparison {
    /// The share by which a metric may get worse.
    pub(crate) tolerance: f64,
    /// Everything that was compared.
    pub(crate) changes: Vec<Change>,
    /// Policies of this run that the baseline lacks.
    pub(crate) not_compared: Vec<String>,
}

impl BaselineComparison {
    /// With nothing earlier to compare with, pass `None`.
    pub(crate) fn new(baseline: Option<&Baseline>, results: &Results, tolerance: f64) -> Self {
        let (mut changes, mut not_compared) = (Vec::new(), Vec::new());
        for policy in &results.policies {
            let earlier =
                baseline.and_then(|all| all.policies.iter().find(|it| it.name == policy.name));
            let same_seeds = baseline.is_some_and(|baseline| baseline.seeds == results.seeds);
            match earlier {
                Some(earlier) => {
                    changes.extend(compare(&earlier.by_seed, policy, same_seeds, tolerance))
                }
                None => not_compared.push(policy.name.clone()),
            }
        }
        // Figures that did not move at all are no tests, and would only blunt the others.
        let moved = changes.iter_mut().filter(|change| change.now != Some(change.before));
        holm(moved.filter_map(|change| change.p_value.as_mut()));
        for change in &mut changes {
            change.regressed &= change.p_value.is_none_or(|p| p < ALPHA);
        }
        Self { tolerance, changes, not_compared }
    }

    /// The changes that fail the run.
    pub(crate) fn regressions(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.regressed)
    }
}

impl Baseline {
    /// The name of its scenario.
    pub(crate) fn name(&self) -> &str {
        &self.scenario.name
    }

    /// The hash of its scenario and settings.
    pub(crate) fn sha256(&self) -> &str {
        &self.scenario.sha256
    }

    /// The `--set` options that it ran with.
    pub(crate) fn set(&self) -> &[String] {
        &self.scenario.set
    }

    /// Whether it has results for this policy.
    pub(crate) fn has(&self, policy: &str) -> bool {
        self.policies.iter().any(|earlier| earlier.name == policy)
    }
}

fn compare(
    earlier: &BySeed,
    policy: &PolicyResult,
    same_seeds: bool,
    tolerance: f64,
) -> Vec<Change> {
    let traffic = policy.traffic.keys().filter(|_| policy.traffic.len() > 1);
    let scopes = [Scope::All].into_iter().chain(traffic.cloned().map(Scope::Traffic));
    let change = |scope: &Scope, metric: &'static str| {
        let (old, new) = (earlier.get(scope, metric), policy.by_seed.get(scope, metric));
        let (before, now) = (Estimate::of(old)?.mean, Estimate::of(new).map(|it| it.mean));
        let (sign, allowed) = match metric {
            "success_rate" => {
                let of_failures = tolerance * (1.0 - before).min(MOST_LOST_SUCCESS);
                (-1.0, of_failures.max(LEAST_LOST_SUCCESS))
            }
            _ => (1.0, tolerance * before),
        };
        let worse_by = now.map(|now| sign * (now - before));
        let gap =
            if same_seeds { Estimate::paired(new, old) } else { Estimate::unpaired(new, old) };
        let one_sided =
            |both: f64| if worse_by > Some(0.0) { both / 2.0 } else { 1.0 - both / 2.0 };
        Some(Change {
            policy: policy.name.clone(),
            traffic: scope.label(),
            metric,
            before,
            now,
            p_value: gap.and_then(|gap| gap.p_value()).map(one_sided),
            regressed: worse_by.is_none_or(|worse_by| worse_by > allowed),
        })
    };
    scopes.flat_map(|scope| GATED.map(|metric| change(&scope, metric))).flatten().collect()
}
