//! The order of policies. Every policy meets the same seeds, so differences are paired by seed.

use super::statistics::{ALPHA, Estimate, Interval, holm};
use super::{CheckResult, PolicyResult};
use crate::metrics::Scope;
use serde::Serialize;

/// The ranking rule, as reports print it.
pub(crate) const RULE: &str = "Ranked by checks passed, then success, then wasted attempts, then p99. A \
    step decides only if the gap matters (a tenth of the failures, the waste or the p99) and is \
    significant at 5%, paired by seed, after Holm's correction. Otherwise there is no clear difference.";

/// The share of the worse figure that a gap must reach to matter.
const MATTERS: f64 = 0.1;
/// Whatever that share comes to, a gap in success matters above the second, and not below the first.
const SUCCESS_GAP: (f64, f64) = (0.001, 0.01);
/// Wasted attempts per job below which a gap does not matter.
const LEAST_WASTE: f64 = 0.01;

retrylab_mock::keywords! {
    /// A step of the ranking.
    pub(crate) enum Criterion as "criterion" {
        /// Fewer failed checks.
        Checks = "failed_checks",
        /// A higher success rate.
        Success = "success_rate",
        /// Fewer wasted attempts.
        Waste = "wasted_attempts",
        /// A lower p99 latency.
        Latency = "latency.p99",
    }
}

/// How two policies differ at one step.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Gap {
    /// The step.
    pub(crate) metric: Criterion,
    /// The first policy's value less the second's, as a mean over seeds.
    pub(crate) gap: f64,
    /// Its 95% interval.
    pub(crate) interval: Option<Interval>,
    /// After Holm's correction over every step of every pair; `None` from one seed.
    pub(crate) p_value: Option<f64>,
    /// Whether the gap is large enough to matter.
    pub(crate) matters: bool,
}

impl Gap {
    /// Whether it matters and is more than noise. From one seed, only the first can be asked.
    pub(crate) fn is_clear(&self) -> bool {
        self.matters && self.p_value.is_none_or(|p| p < ALPHA)
    }

    /// Whether the first policy is the better.
    pub(crate) fn favours_first(&self) -> bool {
        (self.gap > 0.0) == (self.metric == Criterion::Success)
    }
}

/// Two policies side by side.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Comparison {
    /// Their names.
    pub(crate) policies: [String; 2],
    /// The better one; `None` if there is no clear difference.
    pub(crate) better: Option<String>,
    /// The step that decided.
    pub(crate) decided_by: Option<Criterion>,
    /// At each step that both have a value for.
    pub(crate) differences: Vec<Gap>,
}

impl Comparison {
    /// Whether it is of these two, in either order.
    pub(crate) fn is_of(&self, a: &str, b: &str) -> bool {
        self.policies == [a, b] || self.policies == [b, a]
    }

    /// The difference at one step.
    pub(crate) fn at(&self, step: Criterion) -> Option<&Gap> {
        self.differences.iter().find(|difference| difference.metric == step)
    }

    /// Which of the two is ahead at the first step that matters, be it noise or not.
    fn leader(&self) -> Option<usize> {
        self.differences.iter().find(|gap| gap.matters).map(|gap| usize::from(!gap.favours_first()))
    }

    /// A gap that matters but may be noise does not decide, nor may a later step overrule it.
    fn decide(&mut self) {
        let Some(leader) = self.leader() else { return };
        let mattering = self.differences.iter().filter(|gap| gap.matters);
        let mut agreeing = mattering.take_while(|gap| gap.favours_first() == (leader == 0));
        self.decided_by = agreeing.find(|gap| gap.is_clear()).map(|gap| gap.metric);
        self.better = self.decided_by.map(|_| self.policies[leader].clone());
    }
}

/// Orders the policies by their figures, and starts a new rank at each one that is clearly beaten
/// by a policy of the rank before. Returns every pair.
pub(super) fn rank(policies: &mut [PolicyResult], checks: &[CheckResult]) -> Vec<Comparison> {
    let ranked: Vec<&PolicyResult> = policies.iter().filter(|it| it.rank.is_some()).collect();
    let pairs = ranked
        .iter()
        .enumerate()
        .flat_map(|(at, a)| ranked[at + 1..].iter().map(move |b| [*a, *b]));
    let mut comparisons: Vec<Comparison> = pairs.map(|pair| compare(pair, checks)).collect();
    holm(
        comparisons
            .iter_mut()
            .flat_map(|it| &mut it.differences)
            .filter_map(|it| it.p_value.as_mut()),
    );
    comparisons.iter_mut().for_each(Comparison::decide);
    // Counting only clear losses would favour the policies whose figures are the noisiest.
    let behind = |policy: &PolicyResult| {
        let own = comparisons.iter().filter(|it| it.policies.contains(&policy.name));
        own.filter(|it| it.leader().is_some_and(|at| it.policies[at] != policy.name)).count()
    };
    let mut order: Vec<(usize, &mut PolicyResult)> =
        policies.iter_mut().map(|it| (it.rank.map_or(usize::MAX, |_| behind(it)), it)).collect();
    order.sort_by(|(a_behind, a), (b_behind, b)| {
        a_behind
            .cmp(b_behind)
            .then(b.totals.succeeded.total_cmp(&a.totals.succeeded))
            .then(a.totals.wasted_attempts.total_cmp(&b.totals.wasted_attempts))
    });
    let mut level: Vec<String> = Vec::new();
    for (place, (_, policy)) in order.into_iter().enumerate() {
        let mut own = comparisons.iter().filter(|it| it.policies.contains(&policy.name));
        if own.any(|it| it.better.as_ref().is_some_and(|better| level.contains(better))) {
            level.clear();
        }
        (policy.place, policy.rank) = (place, policy.rank.map(|_| place + 1 - level.len()));
        level.push(policy.name.clone());
    }
    comparisons
}

fn compare(pair: [&PolicyResult; 2], checks: &[CheckResult]) -> Comparison {
    let measured = Criterion::ALL[1..].iter().filter_map(|&step| in_metric(pair, step));
    Comparison {
        policies: pair.map(|policy| policy.name.clone()),
        better: None,
        decided_by: None,
        differences: in_checks(pair, checks).into_iter().chain(measured).collect(),
    }
}

fn in_metric(pair: [&PolicyResult; 2], metric: Criterion) -> Option<Gap> {
    let [a, b] = pair.map(|policy| policy.by_seed.get(&Scope::All, metric.name()));
    let estimate = Estimate::paired(a, b)?;
    let [a, b] = [Estimate::of(a)?.mean, Estimate::of(b)?.mean];
    let least = match metric {
        Criterion::Success => (MATTERS * (1.0 - a.min(b))).clamp(SUCCESS_GAP.0, SUCCESS_GAP.1),
        Criterion::Waste => (MATTERS * a.max(b)).max(LEAST_WASTE * pair[0].totals.jobs),
        Criterion::Latency | Criterion::Checks => MATTERS * a.max(b),
    };
    Some(Gap {
        metric,
        gap: estimate.mean,
        interval: estimate.interval(),
        p_value: estimate.p_value().or((pair[0].tally.runs > 1).then_some(1.0)),
        matters: estimate.mean != 0.0 && estimate.mean.abs() >= least,
    })
}

/// Two equal policies can land on either side of a bound by luck. So failing more checks counts
/// only as far as the two really differ in a metric that the worse one fails on.
fn in_checks(pair: [&PolicyResult; 2], checks: &[CheckResult]) -> Option<Gap> {
    let failed = pair.map(|policy| {
        let own = checks.iter().filter(|it| it.policy == policy.name && it.passed == Some(false));
        own.collect::<Vec<_>>()
    });
    let gap = failed[0].len() as f64 - failed[1].len() as f64;
    let worse = failed.iter().max_by_key(|failed| failed.len()).filter(|_| gap != 0.0)?;
    let p_values = worse.iter().map(|check| {
        let [a, b] = pair.map(|policy| policy.by_seed.get(&check.scope, &check.metric));
        let exists = |values: &[Option<f64>]| -> Vec<Option<f64>> {
            values.iter().map(|value| Some(f64::from(u8::from(value.is_some())))).collect()
        };
        let estimate = Estimate::paired(a, b).or_else(|| Estimate::paired(&exists(a), &exists(b)));
        estimate.and_then(|it| it.p_value()).unwrap_or(1.0)
    });
    let p_value = (p_values.fold(1.0, f64::min) * worse.len() as f64).min(1.0);
    Some(Gap {
        metric: Criterion::Checks,
        gap,
        interval: None,
        p_value: (pair[0].tally.runs > 1).then_some(p_value),
        matters: true,
    })
}
