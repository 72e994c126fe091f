//! Checks and regressions in words.

use super::command::Replay;
use super::document::{Block, Cell, Table};
use crate::metrics::{Unit, brief, exact};
use crate::numbers::{NONE, counted, listed};
use crate::results::{Change, CheckResult, Results};

/// More failures than this are counted, and left to the JSON and the JUnit file.
const MOST_SHOWN: usize = 40;

pub(super) fn subject(policy: &str, part: Option<String>) -> String {
    part.map_or(policy.to_owned(), |part| format!("{policy}, {part}"))
}

pub(super) fn shortfall(check: &CheckResult) -> String {
    let mut text =
        format!("expected {}, got {}", check.expect, exact(check.value, Unit::of(&check.metric)));
    if let Some((seed, failed)) = check.seed.zip(check.failed_seeds) {
        text += &format!(" under seed {seed} (fails under {})", counted(failed, "seed"));
    }
    text
}

pub(super) fn regression(change: &Change) -> String {
    let [before, now] = [Some(change.before), change.now].map(|value| brief(value, change.metric));
    format!("{} was {before} in the baseline, and is now {now}", change.metric)
}

/// `3 passed, 1 failed`; `None` if there is no check.
pub(super) fn tally(results: &Results) -> Option<String> {
    let outcomes = [(Some(true), "passed"), (Some(false), "failed"), (None, "skipped")];
    let counts = outcomes.into_iter().filter_map(|(outcome, word)| {
        let count = results.checks.iter().filter(|check| check.passed == outcome).count();
        (count > 0).then(|| format!("{count} {word}"))
    });
    (!results.checks.is_empty()).then(|| counts.collect::<Vec<_>>().join(", "))
}

/// The counts, and each failure with the command that replays it.
pub(super) fn outcome(replay: Replay<'_>) -> Vec<Block> {
    let results = replay.results;
    let mut blocks = Vec::new();
    if let Some(tally) = tally(results) {
        let mut absent: Vec<&str> =
            results.checks.iter().filter(|it| it.skipped).map(|it| it.policy.as_str()).collect();
        absent.sort_unstable();
        absent.dedup();
        let why = if absent.is_empty() {
            String::new()
        } else {
            format!(" ({} did not run)", listed(&absent))
        };
        blocks.push(Block::Text(format!("Checks: {tally}{why}.")));
    }
    if let Some(baseline) = &results.baseline {
        let mut text = format!(
            "Baseline: {} in {}, at a tolerance of {}.",
            counted(baseline.regressions().count(), "regression"),
            counted(baseline.changes.len(), "figure"),
            exact(Some(baseline.tolerance), Unit::Share),
        );
        if !baseline.not_compared.is_empty() {
            text += &format!(" It has no results for {}.", listed(&baseline.not_compared));
        }
        blocks.push(Block::Text(text));
    }
    blocks.extend(failures(replay));
    blocks
}

pub(super) fn failures(replay: Replay<'_>) -> Vec<Block> {
    let failed = replay.results.failed_checks().map(|check| {
        let text =
            format!("FAILED {}: {}", subject(&check.policy, check.scope.label()), shortfall(check));
        (&check.policy, check.seed, text)
    });
    let regressed = replay.results.baseline.iter().flat_map(|it| it.regressions()).map(|change| {
        let text = format!(
            "REGRESSED {}: {}",
            subject(&change.policy, change.traffic.clone()),
            regression(change)
        );
        (&change.policy, None, text)
    });
    let mut all: Vec<_> = failed.chain(regressed).collect();
    all.sort_by_key(|&(policy, seed, _)| (policy, seed));
    let hidden = all.len().saturating_sub(MOST_SHOWN);
    all.truncate(MOST_SHOWN);
    let mut blocks = Vec::new();
    for same_run in all.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        blocks.extend(same_run.iter().map(|(.., text)| Block::Failure(text.clone())));
        blocks.push(Block::Command(replay.command(Some(same_run[0].0), same_run[0].1)));
    }
    blocks.extend(
        (hidden > 0).then(|| Block::Text(format!("And {hidden} more, which the JSON lists."))),
    );
    blocks
}

/// Every check with its value.
pub(super) fn table(results: &Results) -> Table {
    let rows = results.checks.iter().take(MOST_SHOWN * 10).map(|check| {
        let outcome =
            check.passed.map_or("skipped", |passed| if passed { "passed" } else { "failed" });
        let value = if check.skipped {
            NONE.to_owned()
        } else {
            exact(check.value, Unit::of(&check.metric))
        };
        vec![
            subject(&check.policy, check.scope.label()).into(),
            check.expect.as_str().into(),
            Cell { detail: check.seed.map(|seed| format!("worst seed: {seed}")), ..value.into() },
            Cell::from(outcome).alarming_if(check.passed == Some(false)),
        ]
    });
    Table::new(["<policy", "<expected", "actual", "outcome"], rows)
}
