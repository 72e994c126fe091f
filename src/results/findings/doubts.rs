//! Findings about how far the results themselves can be trusted.

use super::{Finding, highest};
use crate::numbers::{count, counted};
use crate::results::Results;
use crate::scenario::Scenario;

pub(super) fn unfinished(_: &Scenario, results: &Results) -> Option<Finding> {
    let (policy, jobs) =
        highest(results, |policy| Some(policy.totals.unfinished).filter(|&jobs| jobs > 0.0))?;
    let evidence = format!(
        "Under {}, {} of {} jobs are pending when the run ends. They count against success, and not in latency.",
        policy.name,
        count(jobs),
        count(policy.totals.jobs),
    );
    Some(
        Finding::new("unfinished", "Jobs are left unfinished", evidence)
            .advise("Lengthen the drain, or give the traffic a deadline."),
    )
}

pub(super) fn few_seeds(_: &Scenario, results: &Results) -> Option<Finding> {
    const ENOUGH: usize = 5;
    let seeds = results.seeds.len();
    let leading = results
        .comparisons
        .iter()
        .filter(|it| it.policies.iter().all(|name| results.verdict.leaders.contains(name)));
    let undecided = leading
        .filter(|it| it.better.is_none())
        .any(|it| it.differences.iter().any(|step| step.matters));
    let evidence = match seeds {
        _ if results.comparisons.is_empty() => return None,
        ..=1 => "One seed gives no measure of noise, so the order is provisional.".to_owned(),
        _ if undecided => format!(
            "Gaps between the leaders would matter, but over {} they may be noise.",
            counted(seeds, "seed")
        ),
        2..ENOUGH => format!("{} can miss a rare collapse.", counted(seeds, "seed")),
        _ => return None,
    };
    Some(
        Finding::new("few_seeds", "Too few seeds to be sure", evidence)
            .advise(format!("Use --runs {}.", (seeds * 4).max(10))),
    )
}

pub(super) fn few_samples(_: &Scenario, results: &Results) -> Option<Finding> {
    const ENOUGH: u64 = 1000;
    let thin =
        results.policies.iter().filter(|policy| (1..ENOUGH).contains(&policy.tally.succeeded));
    let policy = thin.min_by_key(|policy| policy.tally.succeeded)?;
    let evidence = format!(
        "Under {}, it rests on {} in all, so fewer than ten lie above it.",
        policy.name,
        counted(policy.tally.succeeded as usize, "successful job"),
    );
    Some(
        Finding::new("few_samples", "Too few samples for a p99", evidence)
            .advise("Add seeds or lengthen the run."),
    )
}

pub(super) fn hidden_bursts(scenario: &Scenario, _: &Results) -> Option<Finding> {
    let (trace, bucket) = scenario.traces().find_map(|trace| Some((trace, trace.bucket?)))?;
    let evidence = format!(
        "{} holds totals per {bucket}, which are spread at random. Real traffic is burstier and its sizes vary more, so expect more refusals than shown.",
        trace.file,
    );
    Some(
        Finding::new("hidden_bursts", "The trace hides bursts", evidence)
            .advise("Replay a log with one row for each request."),
    )
}
