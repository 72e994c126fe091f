//! Findings about what a policy does badly. Each names the worst case.

use super::{Finding, highest};
use crate::metrics::{Metrics, SizeClass, brief};
use crate::numbers::{count, dollars, duration, or_none, percent};
use crate::results::{PolicyResult, Results};
use crate::scenario::Scenario;
use retrylab_mock::model::ReplyKind;

pub(super) fn collapse(_: &Scenario, results: &Results) -> Option<Finding> {
    let collapsed = |policy: &PolicyResult| policy.worst_seed.filter(|worst| worst.collapsed);
    let (policy, worst) =
        results.ranked().into_iter().find_map(|(_, it)| Some((it, collapsed(it)?)))?;
    let evidence = format!(
        "Under seed {}, {} of its jobs succeed, with a p99 of {}; over all seeds, {} do.",
        worst.seed,
        percent(worst.success_rate),
        brief(worst.latency_p99, "latency.p99"),
        or_none(policy.totals.success_rate, percent),
    );
    Some(
        Finding::new("collapse", format!("The mean hides a bad seed of {}", policy.name), evidence)
            .advise("Replay that seed, and set every_seed on the checks that matter."),
    )
}

pub(super) fn starvation(_: &Scenario, results: &Results) -> Option<Finding> {
    const ENOUGH_JOBS: f64 = 30.0;
    const LOST_SUCCESS: f64 = 0.1;
    const SLOWER: f64 = 5.0;
    type Class<'a> = (&'a SizeClass, &'a Metrics);
    fn extremes(policy: &PolicyResult) -> Option<[Class<'_>; 2]> {
        let mut sizes =
            policy.sizes.iter().filter(|(_, it)| it.jobs * policy.tally.runs as f64 >= ENOUGH_JOBS);
        Some([sizes.next()?, sizes.next_back()?])
    }
    // Only the token limit turns requests away for their size.
    let refusals = |metrics: &Metrics| metrics.replies.get("tpm") / metrics.jobs;
    let (policy, _) = highest(results, |policy| {
        let [(_, small), (_, large)] = extremes(policy)?;
        let lost = small.success_rate? - large.success_rate?;
        let slow = large
            .latency
            .p90
            .zip(small.latency.p90)
            .is_some_and(|(large, small)| large > SLOWER * small);
        let turned_away = refusals(large) > 1.5 * refusals(small) && refusals(large) > LOST_SUCCESS;
        (turned_away && (lost > LOST_SUCCESS || slow)).then_some(lost)
    })?;
    let [small, large] = extremes(policy)?.map(|(size, metrics)| {
        let (success, p90) =
            (or_none(metrics.success_rate, percent), or_none(metrics.latency.p90, duration));
        format!("{success} of {size} requests succeed (p90 {p90})")
    });
    let evidence = format!(
        "Under {}, {large}, while {small}. Small ones take each refill first.",
        policy.name
    );
    Some(
        Finding::new("starvation", "Large requests starve", evidence)
            .advise("Send all sizes through one queue that is paced by tokens."),
    )
}

pub(super) fn hopeless_retries(_: &Scenario, results: &Results) -> Option<Finding> {
    let kinds =
        || ReplyKind::ALL.iter().filter(|kind| **kind != ReplyKind::Ok && !kind.can_clear());
    let (policy, retries) = highest(results, |policy| {
        (policy.tally.hopeless_retries > 0)
            .then(|| policy.tally.hopeless_retries as f64 / policy.tally.runs as f64)
    })?;
    let met = kinds().filter(|&&kind| policy.tally.replies[kind as usize] > 0);
    let met: Vec<&str> = met.map(|kind| kind.name()).collect();
    let evidence = format!(
        "Under {}, {} retries a run end in {}, which waiting does not fix.",
        policy.name,
        count(retries),
        met.join(" or ")
    );
    Some(
        Finding::new("hopeless_retries", "Errors that cannot clear are retried", evidence)
            .advise("Decide by the error's code and message, not by its status."),
    )
}

pub(super) fn billed_waste(_: &Scenario, results: &Results) -> Option<Finding> {
    const NOTABLE: f64 = 0.05;
    let (policy, share) = highest(results, |policy| {
        Some(policy.totals.wasted_cost_usd / policy.totals.cost_usd)
            .filter(|&share| share > NOTABLE)
    })?;
    let evidence = format!(
        "Under {}, {} of the bill ({}) is for attempts that deliver nothing.",
        policy.name,
        percent(share),
        dollars(policy.totals.wasted_cost_usd),
    );
    Some(Finding::new("billed_waste", "Abandoned work is billed", evidence).advise(
        "Give slow replies a longer timeout, or cap retries with a budget if load slows them.",
    ))
}
