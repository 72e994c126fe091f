//! Marc Brooker's simulations of retry buckets and of collapse, as his own scripts gave them.

use super::support::{Log, assert_near, scenario, totals};
use crate::fleet::Ending;

#[test]
fn a_retry_bucket_against_three_retries() {
    const PLAIN: &str = "max_attempts = 4, backoff.base = '0s'";
    // His bucket starts at 5, earns 0.1 for each first try and needs more than one token.
    const BUCKET: &str = "max_attempts = 1000, backoff.base = '0s', \
        budget.bucket = { size = 5, per_call = 0.1, per_success = 0, keep = 0.01 }";
    let run = |failure: f64, policy, clients: u32, rate: u32| {
        let server = format!(
            "tier = 'unlimited', overload.probability = {failure}, latency.first_token = '20ms'"
        );
        let traffic = format!("arrivals.poisson = '{rate}/s', clients = {clients}");
        let totals = totals(&scenario("duration = '10s'\nruns = 6", &server, &traffic, policy));
        (totals.success_rate.unwrap(), totals.attempts_per_job.unwrap())
    };
    for (failure, plain, bucket) in [
        (0.05, (1.000, 1.054), (1.000, 1.053)),
        (0.1, (1.000, 1.111), (0.992, 1.102)),
        (0.2, (0.998, 1.249), (0.909, 1.135)),
        (0.3, (0.991, 1.419), (0.797, 1.139)),
        (0.5, (0.937, 1.875), (0.570, 1.142)),
    ] {
        for (policy, (success, calls)) in [(PLAIN, plain), (BUCKET, bucket)] {
            let actual = run(failure, policy, 100, 1_000);
            assert_near(actual.0, success, 0.008);
            assert_near(actual.1, calls, 0.015);
        }
    }
    // The same traffic over more clients has more full buckets, and the protection goes.
    for (clients, calls) in [(10, 1.139), (100, 1.345), (1_000, 1.425)] {
        assert_near(run(0.3, BUCKET, clients, 100).1, calls, 0.035);
    }
}

/// In how many of ten seeds nothing succeeds in the ten seconds before `end`.
fn collapses(profile: &str, end: u32, backoff: &str) -> usize {
    // His two hops of 0.1 s are spent outside the server, so they come off his timeout of 3 s.
    let server = "tier = 'unlimited', latency.first_token = '1s', latency.per_token = '0s', overload.slowdown = '10ms'";
    let policy = format!("max_attempts = 3, timeout = '2800ms', backoff = {backoff}");
    let stays_down = |seed: &u32| {
        let top = format!("duration = '{end}s'\nseed = {seed}");
        let log =
            Log::of(&scenario(&top, server, &format!("arrivals.profile = {profile}"), &policy));
        let late = f64::from(end - 10)..f64::from(end);
        !log.endings
            .iter()
            .any(|(at, _, ending)| *ending == Ending::Succeeded && late.contains(&at.as_secs()))
    };
    (1..=10).filter(stays_down).count()
}

fn spike(usual: u32, peak: u32) -> String {
    format!(
        "[['20s', '{usual}/s'], ['20s', '{peak}/s'], ['25s', '{peak}/s'], ['25s', '{usual}/s']]"
    )
}

const NO_BACKOFF: &str = "{ base = '0s' }";
const LONG_BACKOFF: &str = "{ base = '20s', cap = '40s', jitter = 'full' }";

#[test]
fn collapse_sustains_itself_above_the_threshold_and_clears_below_it() {
    // Three attempts of each job keep latency above the timeout from about 21.4 jobs a second.
    assert_eq!(collapses(&spike(20, 160), 240, NO_BACKOFF), 0);
    for rate in [25, 30, 40] {
        assert_eq!(collapses(&spike(rate, 160), 120, NO_BACKOFF), 10, "{rate} a second");
    }
}

#[test]
fn backoff_survives_a_short_spike_but_not_a_long_ramp() {
    assert!(collapses(&spike(40, 80), 70, NO_BACKOFF) >= 4);
    assert_eq!(collapses(&spike(40, 80), 70, LONG_BACKOFF), 0);
    let ramp = "[['0s', '40/s'], ['25s', '80/s'], ['50s', '40/s']]";
    assert_eq!((collapses(ramp, 70, NO_BACKOFF), collapses(ramp, 70, LONG_BACKOFF)), (10, 10));
}
