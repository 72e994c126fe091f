//! Applies a scenario's checks to its results.

use super::PolicyResult;
use crate::metrics::{Expectation, Scope, SizeClass};
use crate::scenario::Check;
use serde::Serialize;

/// One expectation applied to one policy.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CheckResult {
    /// The policy.
    pub policy: String,
    /// The traffic; `None` for all of it together.
    pub traffic: Option<String>,
    /// The size of request; `None` for all sizes together.
    pub size: Option<SizeClass>,
    /// The two together.
    #[serde(skip)]
    pub(crate) scope: Scope,
    /// The expectation as the user wrote it.
    pub expect: String,
    /// The metric's name.
    pub metric: String,
    /// The metric's value; for a check on every seed, its value under `seed`.
    pub value: Option<f64>,
    /// For a check on every seed, the one that fails worst or else comes closest.
    pub seed: Option<u64>,
    /// For a check on every seed, how many fail.
    pub failed_seeds: Option<usize>,
    /// `None` if the check was skipped.
    pub passed: Option<bool>,
    /// Whether the policy was left out of this run.
    pub skipped: bool,
}

/// A check that names no policy applies to each that is ranked, or else to the references.
pub(super) fn evaluate(
    checks: &[Check],
    policies: &[PolicyResult],
    seeds: &[u64],
) -> Vec<CheckResult> {
    let only_references = policies.iter().all(|policy| policy.rank.is_none());
    let mut results = Vec::new();
    for check in checks {
        let ranked =
            policies.iter().filter(|it| it.rank.is_some() || only_references).map(|it| &it.name);
        let names: Vec<&String> =
            check.policy.as_ref().map_or_else(|| ranked.collect(), |name| vec![name]);
        for name in names {
            let policy = policies.iter().find(|policy| policy.name == *name);
            for expectation in &check.expect {
                let mut result = CheckResult::skipped(name, &check.scope, expectation);
                if let Some(policy) = policy {
                    result.judge(policy, expectation, check.every_seed.then_some(seeds));
                }
                results.push(result);
            }
        }
    }
    results
}

impl CheckResult {
    fn skipped(policy: &str, scope: &Scope, expectation: &Expectation) -> Self {
        Self {
            policy: policy.to_owned(),
            traffic: if let Scope::Traffic(name) = scope { Some(name.clone()) } else { None },
            size: if let Scope::Size(size) = scope { Some(*size) } else { None },
            scope: scope.clone(),
            expect: expectation.text.clone(),
            metric: expectation.metric.clone(),
            value: None,
            seed: None,
            failed_seeds: None,
            passed: None,
            skipped: true,
        }
    }

    fn judge(&mut self, policy: &PolicyResult, expectation: &Expectation, seeds: Option<&[u64]>) {
        if let Some(seeds) = seeds {
            let values = policy.by_seed.get(&self.scope, &self.metric);
            let margin = |value: &Option<f64>| {
                let distance =
                    value.map_or(f64::INFINITY, |value| (value - expectation.bound).abs());
                (
                    expectation.holds(*value),
                    if expectation.holds(*value) { distance } else { -distance },
                )
            };
            let worst = values.iter().zip(seeds).min_by(|a, b| {
                let (a, b) = (margin(a.0), margin(b.0));
                a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))
            });
            (self.value, self.seed) = (worst.and_then(|it| *it.0), worst.map(|it| *it.1));
            self.failed_seeds = Some(values.iter().filter(|it| !expectation.holds(**it)).count());
        } else {
            self.value = policy.metrics(&self.scope).and_then(|it| it.get(&self.metric));
        }
        (self.passed, self.skipped) = (Some(expectation.holds(self.value)), false);
    }
}
