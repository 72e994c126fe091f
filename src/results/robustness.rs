//! Whether the ranking survives other guesses about the server.

use super::Results;
use crate::numbers::{counted, listed};
use serde::Serialize;

/// The scenario again, with one assumption changed.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Rerun {
    /// What was changed, in words.
    pub(crate) change: String,
    /// The `--set` options that change it.
    pub(crate) set: Vec<String>,
    /// The first policy, and those from which it does not clearly differ.
    pub(crate) leaders: Vec<String>,
    /// Whether the policy that was first is still among them.
    pub(crate) lead_holds: bool,
    /// Whether any two policies clearly changed places.
    pub(crate) order_changed: bool,
    /// The success rate of the policy that was first.
    pub(crate) success_rate: Option<f64>,
    /// Its p99 latency.
    pub(crate) latency_p99: Option<f64>,
    /// How many checks fail. They do not affect the exit code.
    pub(crate) failed_checks: usize,
}

impl Rerun {
    /// Sets `changed` beside `original`.
    pub(crate) fn new(
        change: String,
        set: Vec<String>,
        original: &Results,
        changed: &Results,
    ) -> Self {
        let first = original.verdict.leaders.first();
        let totals =
            changed.policies.iter().find(|it| Some(&it.name) == first).map(|it| &it.totals);
        let mut pairs = original.comparisons.iter().zip(&changed.comparisons);
        Self {
            change,
            set,
            leaders: changed.verdict.leaders.clone(),
            lead_holds: first.is_none_or(|first| changed.verdict.leaders.contains(first)),
            order_changed: pairs
                .any(|(a, b)| a.better.is_some() && b.better.is_some() && a.better != b.better),
            success_rate: totals.and_then(|totals| totals.success_rate),
            latency_p99: totals.and_then(|totals| totals.latency.p99),
            failed_checks: changed.failed_checks().count(),
        }
    }
}

/// The reruns, or why there are none.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Robustness {
    /// What they show, or why they were skipped.
    pub(crate) summary: String,
    /// Empty if they were skipped.
    pub(crate) reruns: Vec<Rerun>,
}

impl Robustness {
    /// `reason` completes "Not rerun under other server assumptions: ".
    pub(crate) fn skipped(reason: &str) -> Self {
        Self {
            summary: format!("Not rerun under other server assumptions: {reason}."),
            reruns: Vec::new(),
        }
    }

    /// Sums up the reruns of `original`.
    pub(crate) fn new(original: &Results, reruns: Vec<Rerun>) -> Self {
        let changes = |is: &dyn Fn(&Rerun) -> bool| -> Vec<&str> {
            reruns.iter().filter(|rerun| is(rerun)).map(|rerun| rerun.change.as_str()).collect()
        };
        let all = format!("{} under other server assumptions", counted(reruns.len(), "rerun"));
        let failed = original.failed_checks().count();
        let (lost, reordered) = (changes(&|it| !it.lead_holds), changes(&|it| it.order_changed));
        let (shared, failing) =
            (changes(&|it| it.leaders.len() > 1), changes(&|it| it.failed_checks > failed));
        let mut summary =
            match original.verdict.leaders.first().filter(|_| !original.comparisons.is_empty()) {
                None => format!("There is no ranking to change in the {all}."),
                Some(first) if !lost.is_empty() => {
                    format!(
                        "The ranking depends on the assumptions: {first} loses the lead given {}.",
                        listed(&lost)
                    )
                }
                Some(first) if !reordered.is_empty() => format!(
                    "{first} stays in the lead in the {all}; the order below it changes given {}.",
                    listed(&reordered)
                ),
                Some(_) => format!("No two policies change places in the {all}."),
            };
        if original.verdict.winner.is_some() && lost.is_empty() && !shared.is_empty() {
            summary += &format!(" The lead is shared given {}.", listed(&shared));
        }
        if !failing.is_empty() {
            summary += &format!(" More checks fail given {}.", listed(&failing));
        }
        Self { summary, reruns }
    }
}
