//! Queueing theory. Tolerances are about four standard errors of these sample sizes.

use super::support::{Log, OPEN, assert_near, metric, scenario, totals};

const NO_RETRY: &str = "max_attempts = 1";

fn refused(text: &str) -> f64 {
    1.0 - totals(text).success_rate.unwrap()
}

#[test]
fn retry_amplification() {
    for (failure, attempts, per_job, success) in
        [(0.5, 4, 1.875, 0.9375), (0.9, 6, 4.68559, 0.468559)]
    {
        let server = format!("{OPEN}, overload.probability = {failure}");
        let policy = format!("max_attempts = {attempts}");
        let totals =
            totals(&scenario("duration = '400s'", &server, "arrivals.poisson = '100/s'", &policy));
        assert_near(totals.attempts_per_job.unwrap(), per_job, 0.035);
        assert_near(totals.success_rate.unwrap(), success, 0.01);
        // Every failure but a job's first attempt is a wasted retry.
        assert_near(totals.wasted_retries / totals.jobs, per_job - success - failure, 0.04);
    }
}

#[test]
fn erlang_b_whatever_the_service_distribution() {
    for (slots, load, service, expected) in [
        (10, 7, "{ exponential = '1s' }", 0.078_741),
        (10, 10, "'1s'", 0.214_582),
        (100, 90, "{ uniform = ['0s', '2s'] }", 0.026_957),
    ] {
        let server = format!(
            "tier = 'unlimited', latency.first_token = {service}, overload.capacity = {slots}"
        );
        let (top, traffic) =
            (format!("duration = '{}s'", 200_000 / load), format!("arrivals.poisson = '{load}/s'"));
        assert_near(refused(&scenario(&top, &server, &traffic, NO_RETRY)), expected, 0.005);
    }
}

#[test]
fn erlang_c_however_the_slots_are_split() {
    for fleet in ["concurrency = 10", "clients = 5, concurrency = 2"] {
        let server = "tier = 'unlimited', latency.first_token = { exponential = '1s' }";
        let log = Log::of(&scenario(
            "duration = '50000s'",
            server,
            &format!("arrivals.poisson = '8/s', {fleet}"),
            NO_RETRY,
        ));
        let mut waits: Vec<f64> =
            log.attempts.iter().map(|it| (it.sent - it.job.arrival).as_secs()).collect();
        waits.sort_by(f64::total_cmp);
        let jobs = waits.len() as f64;
        assert_near(
            waits.iter().filter(|&&wait| wait > 0.0).count() as f64 / jobs,
            0.409_180,
            0.018,
        );
        assert_near(waits.iter().sum::<f64>() / jobs, 0.204_590, 0.025);
        assert_near(waits[waits.len() * 99 / 100], 1.855_79, 0.25);
    }
}

#[test]
fn bucket_loss() {
    for (rate, size, expected) in
        [(1.0, 1, 0.5), (1.0, 2, 0.268_941), (0.9, 5, 0.064_362), (1.0, 10, 0.050_847)]
    {
        let server = format!("{OPEN}, rpm = 60, window = '{size}s'");
        let text = scenario(
            "duration = '150000s'",
            &server,
            &format!("arrivals.poisson = '{rate}/s'"),
            NO_RETRY,
        );
        assert_near(refused(&text), expected, 0.005);
    }
}

#[test]
fn no_sender_beats_the_bucket_bound_and_ideal_meets_it() {
    let text = scenario(
        "",
        &format!("{OPEN}, rpm = 500"),
        "arrivals.burst.count = 10000",
        "preset = 'ideal'",
    );
    let log = Log::of(&text);
    assert_eq!((log.attempts.len(), log.send_times()[9_999]), (10_000, 1_140.0));
}

#[test]
fn overload_fixed_point() {
    let totals = totals(&scenario(
        "duration = '2000s'",
        "tier = 'unlimited', rpm = 3000, window = '1s', latency = { first_token = '200ms', refusal = '0s' }",
        "arrivals.poisson = '100/s'",
        "preset = 'full-jitter'",
    ));
    // At twice the limit half succeed, so each attempt fails with p = 0.5^(1/6).
    assert_near(totals.success_rate.unwrap(), 0.5, 0.008);
    assert_near(totals.attempts_per_job.unwrap(), 4.5829, 0.04);
    assert_near(metric(&totals, "replies.rpm") / totals.attempts, 0.890_899, 0.003);
}

#[test]
fn episodes_cover_their_share_of_the_time_for_every_policy_alike() {
    let server = format!("{OPEN}, overload.episodes = {{ every = '100s', lasting = '20s' }}");
    let refusals = |policy| {
        let log =
            Log::of(&scenario("duration = '24h'", &server, "arrivals.constant = '1/2s'", policy));
        log.by_job().iter().map(|job| !job[0].admitted).collect::<Vec<bool>>()
    };
    let alone = refusals(NO_RETRY);
    assert_near(
        alone.iter().filter(|&&refused| refused).count() as f64 / alone.len() as f64,
        0.2,
        0.022,
    );
    assert_eq!(alone, refusals("preset = 'full-jitter'"));
}
