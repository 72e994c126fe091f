//! Metrics against figures worked out by hand.

use super::{results, scenario};
use crate::SizeClass;
use crate::study;

/// Ten jobs a second that take a second each, and a minute's outage.
const OUTAGE: &str = r#"
    duration = "6m"
    runs = 1
    traffic = [{ name = "t", arrivals.constant = "10/s", input_tokens = 1000, output_tokens = 100 }]
    policy = [{ name = "p", max_attempts = 3, backoff = { base = "1s", factor = 1, jitter = "none" } }]

    [server]
    tier = "unlimited"
    latency = { first_token = "400ms", per_token = "6ms", refusal = "0s" }
    incident = [{ at = "1m", lasting = "1m", error = "overloaded" }]
"#;

fn near(value: Option<f64>, expected: f64, within: f64) {
    assert!(
        value.is_some_and(|value| (value - expected).abs() <= within),
        "{value:?} is not {expected}"
    );
}

#[test]
fn three_attempts_triple_the_load_of_an_outage() {
    let totals = &results(OUTAGE, &[]).policies[0].totals;
    near(totals.peak_amplification, 3.0, 0.01);
    near(totals.recovery, 0.0, 1.0);
}

#[test]
fn recovery_is_the_backlog_over_the_spare_capacity() {
    // 600 jobs wait, and the slots clear 10 or 5 a second more than arrive. The last few do not count.
    for (slots, seconds) in [(20, 60.0), (15, 120.0)] {
        let results = results(
            OUTAGE,
            &["policy.p.max_attempts=999", &format!("traffic.t.concurrency={slots}")],
        );
        near(results.policies[0].recoveries[0], seconds * 0.98, seconds * 0.03);
    }
}

#[test]
fn a_backlog_that_clears_only_when_the_traffic_stops_is_no_recovery() {
    let set = [
        "policy.p.max_attempts=999",
        "traffic.t.concurrency=10",
        "check=[{expect='recovery < 1h'}]",
    ];
    let results = results(OUTAGE, &set);
    assert_eq!(
        (results.policies[0].totals.recovery, results.checks[0].passed),
        (None, Some(false))
    );
}

#[test]
fn an_incident_long_after_the_run_needs_no_recovery() {
    assert_eq!(results(OUTAGE, &["server.incident.0.at=300d"]).policies[0].recoveries, [Some(0.0)]);
}

#[test]
fn first_token_counts_from_arrival_and_only_for_streams() {
    let streamed = results(OUTAGE, &["traffic.t.stream=true"]).policies[0].totals.first_token;
    near(streamed.p50, 0.4, 0.001);
    near(streamed.max, 2.4, 0.001);
    assert_eq!(results(OUTAGE, &[]).policies[0].totals.first_token.p50, None);
}

#[test]
fn cost_per_success_includes_abandoned_work() {
    // Every attempt is billed $0.015, and half of them time out.
    let set = [
        "server.incident=[]",
        "policy.p.timeout=1s",
        "policy.p.max_attempts=1",
        "server.latency.first_token={uniform=['0s','800ms']}",
    ];
    near(results(OUTAGE, &set).policies[0].totals.cost_per_success_usd, 0.03, 0.0015);
}

#[test]
fn sizes_split_the_jobs_and_can_be_checked() {
    let set = [
        "traffic.t.input_tokens={uniform=[0,8000]}",
        "check=[{size='4k-16k',expect='jobs > 1700'},{size='64k-up',expect='success_rate > 0'}]",
    ];
    let results = results(OUTAGE, &set);
    let sizes = &results.policies[0].sizes;
    assert_eq!(sizes.values().map(|it| it.jobs).sum::<f64>(), 3600.0);
    near(Some(sizes[&SizeClass::Tiny].jobs), 450.0, 60.0);
    assert_eq!([results.checks[0].passed, results.checks[1].passed], [Some(true), Some(false)]);
}

#[test]
fn demand_is_measured_before_any_retry() {
    let results = results(OUTAGE, &["server.rpm=300"]);
    let demand = &results.demand[0];
    assert_eq!(
        [demand.requests.peak_second, demand.requests.peak_minute, demand.tokens.peak_minute],
        [10, 600, 660_000]
    );
    // 3,600 jobs, less the bucket's 300, take 660 seconds, and the last arrives at 360.
    near(Some(demand.requests.least_wait), 300.0, 1.0);
    assert_eq!(results.tiers.iter().find(|it| it.fits).unwrap().tier, "tier-2");
}

#[test]
fn the_worst_job_is_replayed_attempt_by_attempt() {
    let scenario = scenario(OUTAGE, &[]);
    let mut results = crate::compare(&scenario).unwrap();
    study::trace_worst_jobs(&scenario, &mut results);
    let steps = &results.policies[0].worst_job.as_ref().unwrap().steps;
    let steps: Vec<_> = steps.iter().map(|step| (step.sent, step.ended, step.reply)).collect();
    assert_eq!(steps, [(0.0, 0.0, "overloaded"), (1.0, 1.0, "overloaded"), (2.0, 3.0, "ok")]);
}
