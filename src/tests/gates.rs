//! The parts of a policy that hold requests back.

use super::support::{Log, OPEN, assert_near, metric, scenario, totals};

fn outage(error: &str, lasting: &str) -> String {
    format!("{OPEN}, incident = [{{ lasting = '{lasting}', error = '{error}' }}]")
}

#[test]
fn a_pace_is_per_client_unless_shared() {
    let times = |pace: &str| {
        Log::of(&scenario("", OPEN, "arrivals.burst.count = 6, clients = 2", pace)).send_times()
    };
    assert_eq!(times("pace.rpm = 30"), [0.0, 0.0, 2.0, 2.0, 4.0, 4.0]);
    assert_eq!(times("pace = { rpm = 30, shared = true }"), [0.0, 2.0, 4.0, 6.0, 8.0, 10.0]);
    assert_eq!(times("pace = { rpm = 7.5, window = '16s' }"), [0.0, 0.0, 0.0, 0.0, 8.0, 8.0]);
}

#[test]
fn a_token_pace_counts_what_the_client_knows() {
    for (cap, pace, gap) in [
        ("", "", 1.0),
        ("", ", expected_output = 50", 1.5),
        (", max_tokens = 300", "", 3.0),
        (", max_tokens = 300", ", count = 'sum'", 4.0),
    ] {
        let traffic =
            format!("arrivals.burst.count = 2, input_tokens = 100, output_tokens = 70{cap}");
        let log = Log::of(&scenario("", OPEN, &traffic, &format!("pace = {{ tpm = 6000{pace} }}")));
        assert_eq!(log.send_times(), [0.0, gap], "{cap} {pace}");
    }
}

#[test]
fn a_pause_stops_new_jobs_too_and_retries_may_go_first() {
    let policy =
        "backoff.base = '6s', backoff.jitter = 'none', pause.lasting = '15s', pace.rpm = 60";
    let order = |more: &str| {
        let text = scenario(
            "duration = '3s'",
            &outage("rpm", "1s"),
            "arrivals.constant = '1/2s'",
            &format!("{policy}{more}"),
        );
        Log::of(&text)
            .attempts
            .iter()
            .map(|seen| (seen.job.id, seen.sent.as_secs()))
            .collect::<Vec<_>>()
    };
    assert_eq!(order(""), [(0, 0.0), (1, 15.0), (0, 16.0)]);
    assert_eq!(order(", retries_first = true"), [(0, 0.0), (0, 15.0), (1, 16.0)]);
}

#[test]
fn a_breaker_opens_probes_and_closes() {
    let text = |when_open| {
        let policy = format!(
            "max_attempts = 1, breaker = {{ min_requests = 3, open_for = '10s', when_open = '{when_open}' }}"
        );
        scenario(
            "duration = '25s'",
            &outage("overloaded", "15s"),
            "arrivals.constant = '1/s'",
            &policy,
        )
    };
    // The job at 23 s arrives just before the second probe's reply.
    assert_eq!(Log::of(&text("fail")).send_times(), [0.0, 1.0, 2.0, 12.0, 22.0, 24.0]);
    assert_eq!(metric(&totals(&text("fail")), "failures.breaker"), 19.0);
    assert_eq!(Log::of(&text("hold")).send_times()[..7], [0.0, 1.0, 2.0, 12.0, 22.0, 23.0, 23.0]);
    assert_eq!(totals(&text("hold")).succeeded, 21.0);
}

#[test]
fn budgets_stop_retries_at_their_published_sizes() {
    // AWS: 500 tokens, at 5 for a throttled retry and 14 for another. gRPC: 10 tokens, 5 kept.
    // Finagle: 20% of 1,000 calls, and 100 in reserve.
    for (policy, error, retries) in [
        ("preset = 'aws-standard'", "rpm", 100.0),
        ("preset = 'aws-standard'", "overloaded", 35.0),
        ("preset = 'grpc'", "overloaded", 4.0),
        ("preset = 'finagle-budget', backoff.base = '0s'", "overloaded", 300.0),
    ] {
        let totals =
            totals(&scenario("", &outage(error, "1h"), "arrivals.burst.count = 1000", policy));
        assert_eq!(totals.retries, retries, "{policy} {error}");
    }
}

#[test]
fn aimd_grows_by_one_for_each_success_and_hovers_at_the_capacity() {
    let policy = "max_attempts = 99, adaptive.aimd = { initial = 1, max = 8 }";
    let times = Log::of(&scenario("", OPEN, "arrivals.burst.count = 23", policy)).send_times();
    let sent_at = |second: f64| times.iter().filter(|&&time| time == second).count();
    assert_eq!([0.0, 1.0, 2.0, 3.0, 4.0].map(sent_at), [1, 2, 4, 8, 8]);

    let server =
        "tier = 'unlimited', latency.first_token.exponential = '1s', overload.capacity = 30";
    let totals = totals(&scenario(
        "",
        server,
        "arrivals.burst.count = 6000",
        "preset = 'aimd', adaptive.aimd.min = 1",
    ));
    assert!(totals.attempts_per_job.unwrap() < 1.5);
    assert_near(totals.finish.unwrap(), 6_000.0 / 30.0, 40.0);
}

#[test]
fn the_cubic_rate_is_free_until_a_429_and_then_settles_at_the_limit() {
    let (traffic, policy) = ("arrivals.constant = '100/s'", "preset = 'aws-adaptive'");
    assert_eq!(totals(&scenario("duration = '1m'", OPEN, traffic, policy)).latency.max, Some(1.0));
    let server = "tier = 'unlimited', rpm = 3000, window = '1s', retry_after = 'none', latency.first_token = '30ms'";
    let limited = totals(&scenario("duration = '2m'", server, traffic, policy));
    assert!(limited.attempts_per_job.unwrap() < 1.05);
    assert_near(limited.throughput_rpm.unwrap(), 3_000.0, 300.0);
}

#[test]
fn client_side_throttling_sends_the_multiplier_times_what_is_accepted() {
    let server = format!("{OPEN}, rpm = 600, window = '1s'");
    let policy = "max_attempts = 1, adaptive.throttle.multiplier = 2";
    let totals =
        totals(&scenario("duration = '10m'", &server, "arrivals.poisson = '100/s'", policy));
    assert_near(totals.attempts / totals.succeeded, 2.0, 0.1);
}

#[test]
fn recommended_adds_nothing_while_nothing_is_refused() {
    for traffic in [
        "arrivals.burst = { count = 2000, every = '20s' }",
        "arrivals.poisson = '50/s', clients = 7, concurrency = 30, deadline = '30s'",
    ] {
        let run = |preset| {
            totals(&scenario(
                "duration = '1m'",
                "tier = 'tier-5'",
                &format!("{traffic}, output_tokens = 200"),
                preset,
            ))
        };
        let (own, plain) = (run("preset = 'recommended'"), run("preset = 'no-retry'"));
        assert_eq!((own.latency, own.succeeded), (plain.latency, plain.succeeded), "{traffic}");
    }
}

#[test]
fn recommended_stops_at_errors_that_cannot_clear() {
    for error in ["quota", "no_access", "too_large", "invalid"] {
        let totals = totals(&scenario(
            "",
            &outage(error, "1h"),
            "arrivals.burst.count = 50",
            "preset = 'recommended'",
        ));
        assert_eq!((totals.attempts, totals.finish), (50.0, Some(0.0)), "{error}");
    }
}
