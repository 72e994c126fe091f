//! The order of policies: checks passed, then success, then wasted attempts, then p99.

use super::{CheckResult, PolicyResult};

pub(super) fn rank(policies: &mut [PolicyResult], checks: &[CheckResult]) {
    let key = |policy: &PolicyResult| {
        let failed =
            checks.iter().any(|check| check.policy == policy.name && check.passed == Some(false));
        let totals = &policy.totals;
        let p99 = totals.latency.p99.unwrap_or(f64::INFINITY);
        (failed, -totals.success_rate.unwrap_or(0.0), totals.wasted_attempts, p99)
    };
    let keys: Vec<_> = policies.iter().filter(|policy| policy.rank.is_some()).map(key).collect();
    for policy in policies {
        let own = key(policy);
        policy.rank = policy.rank.map(|_| 1 + keys.iter().filter(|other| **other < own).count());
    }
}
