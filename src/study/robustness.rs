//! Reruns under other guesses about what OpenAI does not publish.

use super::Stopped;
use crate::numbers::compact;
use crate::results::{Rerun, Results, Robustness};
use crate::scenario::Scenario;
use crate::sim::{self, Progress};
use retrylab_mock::base::{LimiterKind, Span};
use retrylab_mock::model::{Charge, HintForm, Limits};

/// A comparison of at most this many attempts is rerun unasked.
const QUICK_ATTEMPTS: u64 = 400_000;
/// And of at most this many runs, each of which costs something however small it is.
const QUICK_RUNS: u64 = 1_000;

/// Each change that could matter to this server: in words, and as settings.
fn changes(scenario: &Scenario) -> Vec<(String, Vec<String>)> {
    let (server, config) = (&scenario.server, &scenario.server.config);
    let unlimited = |limits: Limits| Limits { batch_queue: None, ..limits } == Limits::default();
    let mut changes = Vec::new();
    if !server.projects.is_empty() || !server.pools.iter().all(|pool| unlimited(pool.limits)) {
        for limiter in LimiterKind::ALL.iter().filter(|&&kind| kind != config.limiter) {
            changes
                .push((format!("a {limiter} limiter"), vec![format!("server.limiter={limiter}")]));
        }
        let charge = if config.charge == Charge::Actual { Charge::Openai } else { Charge::Actual };
        changes
            .push((format!("the {charge} charging rule"), vec![format!("server.charge={charge}")]));
    }
    if config.retry_after != HintForm::None && (!changes.is_empty() || server.ramp.is_some()) {
        changes.push((
            "no hints from the limits".to_owned(),
            vec!["server.retry_after=none".to_owned()],
        ));
    }
    if let Some(ramp) = server.ramp {
        for (words, factor) in [("a stricter ramp", 0.5), ("a looser ramp", 2.0)] {
            let window = ramp.window.scaled(factor).clamp(Span::MILLISECOND, Span::DAY);
            let growth =
                format!("server.ramp.growth={}%", (ramp.growth.0 * factor * 1e6).round() / 1e4);
            changes.push((words.to_owned(), vec![growth, format!("server.ramp.window={window}")]));
        }
    }
    changes
}

/// Reruns `scenario` once for each change, and sets the rankings beside that of `results`.
/// `progress` hears of the jobs of all the reruns as if they were one comparison.
pub(crate) fn robustness(
    scenario: &Scenario,
    results: &Results,
    progress: Progress<'_>,
) -> Result<Robustness, Stopped> {
    let changes = changes(scenario);
    if changes.is_empty() {
        return Ok(Robustness::skipped("this server has no limits to model differently"));
    }
    let count = changes.len() as u64;
    let reruns = changes.into_iter().map(|(change, set)| {
        match sim::compare_among(1, &scenario.vary(&set)?, &|ended| progress(ended / count)) {
            Ok(changed) => Ok(Rerun::new(change, set, results, &changed)),
            Err(run) => Err(Stopped::Incomplete { set, run }),
        }
    });
    Ok(Robustness::new(results, reruns.collect::<Result<_, _>>()?))
}

/// The same if the comparison was small, and otherwise the reason why not.
pub(crate) fn robustness_if_quick(
    scenario: &Scenario,
    results: &Results,
    progress: Progress<'_>,
) -> Robustness {
    let attempts: u64 =
        results.policies.iter().map(|it| it.tally.attempts.max(it.tally.jobs)).sum();
    let runs = scenario.runs().count() as u64;
    for (size, limit, what) in [(attempts, QUICK_ATTEMPTS, "attempts"), (runs, QUICK_RUNS, "runs")]
    {
        if size > limit {
            let [size, limit] = [size, limit].map(|count| compact(count as f64));
            return Robustness::skipped(&format!(
                "{size} {what} is over {limit}, so it takes --robustness"
            ));
        }
    }
    robustness(scenario, results, progress).unwrap_or_else(|_| {
        Robustness::skipped("a rerun could not be completed, and --robustness says why")
    })
}
