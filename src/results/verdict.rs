//! Which policy is best, in words, and when that cannot be said.

use super::{Comparison, Criterion, PolicyResult, Results};
use crate::metrics::brief;
use crate::numbers::{counted, listed, or_none, percent};
use serde::Serialize;

/// How many times lower another policy's p99 must be to deserve a mention.
const MUCH_FASTER: f64 = 2.0;

/// How much success a kind of traffic must lose to deserve a mention.
const MUCH_LOST: f64 = 0.05;

/// The answer to "which policy?".
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Verdict {
    /// The policy that is clearly better than every other.
    pub winner: Option<String>,
    /// The first policy, and those from which it does not clearly differ.
    pub leaders: Vec<String>,
    /// One short sentence.
    pub headline: String,
    /// The figures behind it, and what speaks against it.
    pub reasons: Vec<String>,
}

impl Verdict {
    pub(super) fn new(results: &Results) -> Self {
        let ranked = results.ranked().into_iter().map(|(_, policy)| policy);
        let ranked: Vec<&PolicyResult> = ranked.filter(|policy| policy.rank.is_some()).collect();
        let Some((&first, others)) = ranked.split_first() else {
            return Self { headline: "Only a reference was run".to_owned(), ..Self::default() };
        };
        let versus = |other: &PolicyResult| {
            results.comparisons.iter().find(|it| it.is_of(&first.name, &other.name))
        };
        let (beaten, level): (Vec<&PolicyResult>, Vec<&PolicyResult>) =
            others.iter().partition(|other| {
                versus(other).is_some_and(|it| it.better.as_ref() == Some(&first.name))
            });
        let leaders: Vec<String> = [first].iter().chain(&level).map(|it| it.name.clone()).collect();
        let mut reasons = vec![standing(first)];
        let mut winner = None;
        let headline = if ranked.iter().all(|policy| policy.totals.succeeded == 0.0) {
            reasons.clear();
            "No job succeeds".to_owned()
        } else if others.is_empty() {
            format!("{} is the only policy on trial", first.name)
        } else if ranked.iter().any(|policy| policy.totals.unfinished > 0.0) {
            "No winner while jobs are unfinished".to_owned()
        } else if results.seeds.len() < 2 {
            "No winner from one seed".to_owned()
        } else if level.is_empty() {
            winner = Some(first.name.clone());
            format!("{} wins", first.name)
        } else {
            format!("No clear difference between {}", listed(&leaders))
        };
        if results.seeds.len() > 1 {
            reasons.extend(beaten.first().and_then(|next| lead(first, next, versus(next)?)));
        }
        let (passed, checks) = results.checks_of(&first.name);
        if passed < checks {
            reasons.push(format!("It fails {}.", counted(checks - passed, "check")));
        }
        reasons.extend(faster(first, others));
        reasons.extend(who_pays(first, others));
        Self { winner, leaders, headline, reasons }
    }
}

fn standing(policy: &PolicyResult) -> String {
    let totals = &policy.totals;
    format!(
        "Under {}, {} of jobs succeed, with {} attempts per job and a p99 of {}.",
        policy.name,
        or_none(totals.success_rate, percent),
        brief(totals.attempts_per_job, "attempts_per_job"),
        brief(totals.latency.p99, "latency.p99"),
    )
}

fn lead(first: &PolicyResult, next: &PolicyResult, comparison: &Comparison) -> Option<String> {
    let step = comparison.decided_by?;
    let [own, other] =
        [first, next].map(|policy| brief(policy.totals.get(step.name()), step.name()));
    let how = match step {
        Criterion::Checks => "by failing fewer checks".to_owned(),
        Criterion::Success => format!("on success, {own} against {other}"),
        Criterion::Waste => format!("on wasted attempts, {own} against {other}"),
        Criterion::Latency => format!("on p99, {own} against {other}"),
    };
    Some(format!("It beats {} {how}.", next.name))
}

/// The kind of traffic that loses most by the choice of `first`, which the totals would hide.
fn who_pays(first: &PolicyResult, others: &[&PolicyResult]) -> Option<String> {
    let kinds = first.traffic.iter().filter(|_| first.traffic.len() > 1);
    let pairs = kinds.flat_map(|(name, own)| {
        others.iter().rev().filter_map(move |other| {
            Some((name, own.success_rate?, other, other.traffic[name].success_rate?))
        })
    });
    let (name, own, other, theirs) = pairs.max_by(|a, b| (a.3 - a.1).total_cmp(&(b.3 - b.1)))?;
    (theirs - own > MUCH_LOST).then(|| {
        format!(
            "Traffic {name} does better under {}: {} succeed, against {}.",
            other.name,
            percent(theirs),
            percent(own)
        )
    })
}

fn faster(first: &PolicyResult, others: &[&PolicyResult]) -> Option<String> {
    let own = first.totals.latency.p99?;
    let is_faster = |other: &&&PolicyResult| {
        other.totals.latency.p99.is_some_and(|p99| p99 * MUCH_FASTER < own)
    };
    let other = others.iter().find(is_faster)?;
    let but = if other.totals.succeeded < first.totals.succeeded { "but only" } else { "and" };
    Some(format!(
        "{} is much faster, with a p99 of {}, {but} {} of its jobs succeed.",
        other.name,
        brief(other.totals.latency.p99, "latency.p99"),
        or_none(other.totals.success_rate, percent),
    ))
}
