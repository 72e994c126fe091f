//! Findings about the traffic and the limits, whichever the policy.

use super::{Finding, highest};
use crate::numbers::{compact, count, duration, listed, percent};
use crate::results::{Demand, Load, PolicyResult, Results};
use crate::scenario::Scenario;
use retrylab_mock::base::Span;
use retrylab_mock::model::ReplyKind;

/// A share of first attempts that is more than background noise.
const NOTABLE: f64 = 0.05;

/// A cause of refusals: its replies, what to call it, and the first thing to do.
struct Cause(&'static [ReplyKind], &'static str, &'static str);

const CAUSES: [Cause; 10] = {
    use ReplyKind as Kind;
    [
        Cause(
            &[Kind::Rpm],
            "RPM binds first",
            "Pace requests below the limit, or put more work in each.",
        ),
        Cause(
            &[Kind::Tpm],
            "TPM binds first",
            "Pace by tokens, not by requests, and trim prompts.",
        ),
        Cause(
            &[Kind::SlowDown],
            "The ramp binds first",
            "Raise traffic gradually, or move bulk work to Batch.",
        ),
        Cause(
            &[Kind::Rpd, Kind::Tpd],
            "A daily limit binds first",
            "Move work to Batch or to another day.",
        ),
        Cause(
            &[Kind::Overloaded],
            "Overload (503) binds first",
            "Back off with jitter, cap retries with a budget, and consider a fallback model. More quota does not help.",
        ),
        Cause(
            &[Kind::Quota],
            "Billing binds first",
            "Add credit or raise the spend limit. Waiting does not clear it.",
        ),
        Cause(
            &[Kind::NoAccess],
            "Access binds first",
            "Use a tier and a key that may call the model. Waiting does not clear it.",
        ),
        Cause(
            &[Kind::TooLarge, Kind::Invalid],
            "Request size binds first",
            "Shrink or split the largest requests before sending them.",
        ),
        Cause(
            &[Kind::Timeout],
            "Timeouts are the main loss",
            "Check that the timeout and the deadline allow for the slowest good replies.",
        ),
        Cause(
            &[Kind::ServerError, Kind::StreamError, Kind::Connection],
            "Server faults are the main loss",
            "Retry for longer than the faults last, or fall back to another model.",
        ),
    ]
};

/// First attempts, because the number of retries says more about a policy than about a limit.
fn first_attempts_lost(policy: &PolicyResult, kinds: &[ReplyKind]) -> f64 {
    let tally = &policy.tally;
    let lost = kinds
        .iter()
        .map(|&kind| tally.replies[kind as usize] - tally.wasted_retries[kind as usize]);
    lost.sum::<u64>() as f64 / (tally.attempts - tally.retries()).max(1) as f64
}

/// The load that waits longest for its limit, with the limit's name.
fn tightest(results: &Results) -> Option<(&Demand, &Load, &'static str)> {
    let all = results
        .demand
        .iter()
        .flat_map(|pool| [(pool, &pool.requests, "RPM"), (pool, &pool.tokens, "TPM")]);
    all.filter(|(_, load, _)| load.limit.is_some())
        .max_by(|a, b| a.1.least_wait.total_cmp(&b.1.least_wait))
}

/// The cause that costs some policy most of its first attempts, with that policy and that share.
fn main_cause(results: &Results) -> Option<(&'static Cause, (&PolicyResult, f64))> {
    let scored = CAUSES.iter().filter_map(|cause| {
        Some((cause, highest(results, |policy| Some(first_attempts_lost(policy, cause.0)))?))
    });
    let mut scored: Vec<_> = scored.collect();
    scored.sort_by(|a, b| b.1.1.total_cmp(&a.1.1));
    // Retries of any other refusal use up RPM, which is then a symptom and not the cause.
    let by_arrivals =
        tightest(results).is_some_and(|(_, load, name)| name == "RPM" && load.least_wait > 0.0);
    match scored[..] {
        [first, second, ..]
            if first.0.0 == [ReplyKind::Rpm] && !by_arrivals && second.1.1 >= NOTABLE =>
        {
            Some(second)
        }
        _ => scored.first().copied(),
    }
}

pub(super) fn binding(scenario: &Scenario, results: &Results) -> Option<Finding> {
    let (Cause(kinds, title, advice), (policy, share)) = main_cause(results)?;
    let by_limits = |policy: &PolicyResult| {
        [ReplyKind::Rpm, ReplyKind::Tpm, ReplyKind::SlowDown]
            .iter()
            .any(|&it| policy.tally.replies[it as usize] > 0)
    };
    let held_back = tightest(results)
        .filter(|(_, load, _)| load.least_wait > 0.0 && !results.policies.iter().any(by_limits));
    if let Some((.., limit)) = held_back.filter(|_| share < NOTABLE) {
        let evidence = format!(
            "More arrives than {limit} allows, but the clients hold it back, so no request is refused for it."
        );
        return Some(Finding::new("binding_limit", format!("{limit} binds first"), evidence));
    }
    if share == 0.0 {
        return Some(Finding::new(
            "binding_limit",
            "No limit binds",
            "No first attempt is refused.".to_owned(),
        ));
    }
    let met = kinds.iter().filter(|&&kind| policy.tally.replies[kind as usize] > 0);
    let met: Vec<&str> = met.map(|kind| kind.name()).collect();
    let mut evidence = format!(
        "Under {}, {} of first attempts end in {}.",
        policy.name,
        percent(share),
        met.join(" or ")
    );
    if let (Some(ramp), [ReplyKind::SlowDown]) = (scenario.server.ramp, kinds) {
        evidence += &format!(
            " The allowance starts at {} input tokens a minute and grows by at most {} in {}.",
            compact(ramp.first_allowance()),
            ramp.growth,
            ramp.per
        );
    }
    if matches!(kinds, [ReplyKind::Rpm | ReplyKind::Tpm]) && !scenario.server.projects.is_empty() {
        evidence += " Projects' own limits count here too.";
    }
    Some(Finding::new("binding_limit", *title, evidence).advise(*advice))
}

pub(super) fn beyond_backoff(scenario: &Scenario, results: &Results) -> Option<Finding> {
    let (pool, load, name) = tightest(results)?;
    if load.least_wait < 1.0 {
        return None;
    }
    let server = &scenario.server;
    let own = scenario
        .traffic
        .iter()
        .filter(|it| server.pools[server.model(it.route.model).pool].name == pool.pool);
    let deadline = own.map(|traffic| traffic.deadline).max().unwrap_or(Span::FOREVER);
    let evidence = format!(
        "At {} {name}{}, serving every job of the busiest seed means that some wait about {}",
        compact(load.limit? as f64),
        if results.demand.len() > 1 { format!(" on {}", pool.pool) } else { String::new() },
        duration(load.least_wait),
    );
    Some(if load.least_wait > deadline.as_secs() {
        let evidence = format!("{evidence}, and the deadline is {deadline}.");
        Finding::new("beyond_backoff", "No backoff can serve this demand", evidence)
            .advise("Raise the limit, shed work, or send some to Batch or another model.")
    } else {
        Finding::new("beyond_backoff", format!("Demand outruns {name}"), format!("{evidence}."))
            .advise("No backoff shortens that. Queue the work, raise the limit, or use Batch.")
    })
}

pub(super) fn lowest_tier(scenario: &Scenario, results: &Results) -> Option<Finding> {
    let pool = results.demand.iter().max_by_key(|pool| pool.tokens.peak_minute)?;
    if pool.requests.peak_minute == 0 {
        return None;
    }
    let of_limit = |load: &Load, name: &str| {
        load.share_of_limit().map_or(String::new(), |share| match share {
            ..=1.0 => format!(" ({} of your {name})", percent(share)),
            _ => format!(" ({share:.2} times your {name})"),
        })
    };
    let mut evidence = format!(
        "That minute brings {} requests{} and {} tokens{}{}.",
        count(pool.requests.peak_minute as f64),
        of_limit(&pool.requests, "RPM"),
        compact(pool.tokens.peak_minute as f64),
        of_limit(&pool.tokens, "TPM"),
        if results.demand.len() > 1 { format!(" to {}", pool.pool) } else { String::new() },
    );
    // The numbered tiers and the named ones are two ladders.
    let lowest = |fits: &dyn Fn(&crate::results::TierFit) -> bool| -> Vec<&str> {
        let ladders = results
            .tiers
            .chunk_by(|a, b| a.tier.starts_with("tier-") == b.tier.starts_with("tier-"));
        ladders.filter_map(|ladder| Some(ladder.iter().find(|fit| fits(fit))?.tier)).collect()
    };
    let batch_tokens: u64 = results.demand.iter().map(|pool| pool.batch_tokens).sum();
    if batch_tokens > 0 {
        let tiers = lowest(&|fit| fit.batch_queue <= 1.0);
        let queue =
            if tiers.is_empty() { "no tier".to_owned() } else { listed(&tiers) + " upward" };
        evidence += &format!(
            " The deferrable work, {} input tokens, fits at once in the Batch queue of {queue}.",
            compact(batch_tokens as f64)
        );
    }
    let ramped = scenario.server.ramp.is_some()
        && results
            .policies
            .iter()
            .any(|policy| policy.tally.replies[ReplyKind::SlowDown as usize] > 0);
    let title = match lowest(&|fit| fit.fits).as_slice() {
        [] => "No tier fits the busiest minute".to_owned(),
        tiers => format!(
            "The lowest tier that fits the busiest minute is {}{}",
            tiers.join(" or "),
            if ramped { ", but none lifts the ramp" } else { "" }
        ),
    };
    Some(Finding::new("lowest_tier", title, evidence))
}

pub(super) fn idle_reservation(_: &Scenario, results: &Results) -> Option<Finding> {
    const FAR_MORE: f64 = 1.5;
    let tally = &results.policies.first()?.tally;
    let [reserved, needed] =
        [tally.reserved_tokens, tally.needed_tokens].map(|sum| sum as f64 / tally.jobs as f64);
    let limited = results.demand.iter().any(|pool| pool.tokens.limit.is_some());
    (limited && reserved > FAR_MORE * needed).then(|| {
        let evidence = format!(
            "A request takes {} tokens from the limit on average, and uses {}.",
            count(reserved.round()),
            count(needed.round())
        );
        Finding::new("idle_reservation", "max_tokens reserves far more than is used", evidence)
            .advise("Lower max_tokens toward the longest answer that you need.")
    })
}
