//! Slots, deadlines, time limits and bookkeeping, on cases small enough to work out by hand.

use super::support::{Log, OPEN, assert_near, metric, results, scenario, totals};

fn down(error: &str) -> String {
    format!("{OPEN}, incident = [{{ lasting = '300d', error = '{error}' }}]")
}

const ONE_JOB: &str = "arrivals.burst.count = 1";
const EVERY_SECOND: &str = "backoff = { base = '1s', factor = 1, jitter = 'none' }";

#[test]
fn jobs_go_in_order_to_the_clients_with_a_free_slot() {
    let log =
        Log::of(&scenario("", OPEN, "arrivals.burst.count = 7, clients = 2, concurrency = 2", ""));
    assert_eq!(log.send_times(), [0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0]);
    let clients: Vec<u32> = log.attempts.iter().map(|seen| seen.client.unwrap()).collect();
    assert_eq!(clients, [0, 1, 0, 1, 0, 1, 0]);
}

#[test]
fn a_job_keeps_its_slot_while_it_backs_off() {
    let policy = format!("max_attempts = 3, {EVERY_SECOND}");
    let log = Log::of(&scenario(
        "",
        &down("overloaded"),
        "arrivals.burst.count = 2, concurrency = 1",
        &policy,
    ));
    assert_eq!(log.send_times(), [0.0, 1.0, 2.0, 2.0, 3.0, 4.0]);
}

#[test]
fn latency_counts_from_arrival_and_throughput_from_the_first_arrival() {
    let traffic =
        "arrivals.burst = { count = 4, at = '10s' }, concurrency = 1, clients_start = '12s'";
    let totals = totals(&scenario("", OPEN, &format!("{traffic}, output_tokens = 5"), ""));
    assert_eq!(
        (totals.latency.mean, totals.latency.max, totals.finish),
        (Some(4.5), Some(6.0), Some(16.0))
    );
    assert_near(totals.latency.p50.unwrap(), 4.0, 0.004);
    assert_eq!((totals.throughput_rpm, totals.throughput_tpm), (Some(40.0), Some(600.0)));
}

#[test]
fn a_reply_takes_the_first_token_and_the_output_that_max_tokens_leaves() {
    let server = "tier = 'unlimited', latency = { first_token = '500ms', per_token = '10ms' }";
    let totals = totals(&scenario(
        "",
        server,
        &format!("{ONE_JOB}, output_tokens = 900, max_tokens = 200"),
        "",
    ));
    assert_eq!((totals.latency.max, totals.truncated), (Some(2.5), 1.0));
}

#[test]
fn stagger_spreads_clients_from_each_start_and_burst() {
    let policy = "stagger = '8s'";
    for slots in ["", ", concurrency = 1"] {
        let slow = "tier = 'unlimited', latency.first_token = '9s'";
        let bursts = format!(
            "arrivals.burst = {{ count = 4, at = '1s', every = '30s' }}, clients = 4{slots}"
        );
        let times = Log::of(&scenario("duration = '1m'", slow, &bursts, policy)).send_times();
        assert_eq!(times, [1.0, 3.0, 5.0, 7.0, 31.0, 33.0, 35.0, 37.0]);
        let deploy =
            format!("arrivals.constant = '1/s', clients = 2, clients_start = '10s'{slots}");
        assert_eq!(
            Log::of(&scenario("duration = '2s'", slow, &deploy, policy)).send_times(),
            [10.0, 14.0]
        );
    }
    let running =
        scenario("duration = '2s'", OPEN, "arrivals.constant = '1/s', clients = 2", policy);
    assert_eq!(Log::of(&running).send_times(), [0.0, 1.0]);
}

#[test]
fn a_deadline_fails_a_job_wherever_it_is() {
    for (server, traffic, policy, attempts) in [
        (OPEN.to_owned(), ", concurrency = 1, clients_start = '1h'", "", 0.0),
        (OPEN.to_owned(), ", clients_start = '1h'", "", 0.0),
        (down("timeout"), "", "", 2.0),
        (down("overloaded"), "", "backoff = { base = '1m', jitter = 'none' }", 2.0),
        (down("overloaded"), "", "max_attempts = 1, requeue.after = '1m'", 2.0),
        (down("overloaded"), "", "pace.rpm = 1", 1.0),
        (down("overloaded"), "", "pace = { rpm = 1, shared = true }", 1.0),
        (OPEN.to_owned(), ", deferrable = true", "batch.gather = '1m'", 0.0),
    ] {
        let totals = totals(&scenario(
            "",
            &server,
            &format!("arrivals.burst.count = 2, deadline = '5s'{traffic}"),
            policy,
        ));
        let outcome = (metric(&totals, "failures.deadline"), totals.finish, totals.attempts);
        assert_eq!(outcome, (2.0, Some(5.0), attempts), "{traffic} {policy}");
    }
}

#[test]
fn abandoned_work_is_billed_and_keeps_its_place_on_the_server() {
    let server = "tier = 'unlimited', latency = { first_token = '10s', refusal = '0s' }, overload.capacity = 2";
    let policy = format!("max_attempts = 3, timeout = '1s', {EVERY_SECOND}");
    let totals =
        totals(&scenario("", server, &format!("{ONE_JOB}, input_tokens = 100000"), &policy));
    assert_eq!(
        (metric(&totals, "replies.timeout"), metric(&totals, "replies.overloaded")),
        (2.0, 1.0)
    );
    assert_eq!((totals.cost_usd, totals.wasted_cost_usd), (2.0, 2.0));
    assert_eq!((totals.latency.p50, totals.success_rate), (None, Some(0.0)));
}

#[test]
fn total_time_cuts_an_attempt_short_and_spares_a_hopeless_wait() {
    let stalled = totals(&scenario("", &down("timeout"), ONE_JOB, "give_up_after = '7s'"));
    assert_eq!((stalled.finish, metric(&stalled, "failures.out_of_time")), (Some(7.0), 1.0));
    let policy =
        "max_attempts = 9, give_up_after = '10s', backoff = { base = '1s', jitter = 'none' }";
    let refused = totals(&scenario("", &down("overloaded"), ONE_JOB, policy));
    assert_eq!((refused.attempts, refused.finish), (4.0, Some(7.0)));
}

#[test]
fn what_outlasts_the_drain_is_unfinished() {
    let totals = totals(&scenario(
        "drain = '2500ms'",
        OPEN,
        "arrivals.burst.count = 5, concurrency = 1",
        "",
    ));
    assert_eq!(
        (totals.succeeded, totals.failed, totals.unfinished, totals.finish),
        (2.0, 0.0, 3.0, None)
    );
    assert_eq!((totals.attempts, metric(&totals, "replies.cut_off")), (3.0, 1.0));
}

#[test]
fn by_default_only_what_can_clear_is_retried() {
    let transient = [
        "rpm",
        "tpm",
        "rpd",
        "tpd",
        "slow_down",
        "overloaded",
        "server_error",
        "stream_error",
        "timeout",
        "connection",
    ];
    let permanent = ["too_large", "quota", "no_access", "invalid"];
    for (errors, attempts) in [(&transient[..], 3.0), (&permanent[..], 1.0)] {
        for error in errors {
            let totals =
                totals(&scenario("", &down(error), &format!("{ONE_JOB}, stream = true"), ""));
            assert_eq!(metric(&totals, &format!("replies.{error}")), attempts, "{error}");
        }
    }
}

#[test]
fn retry_on_takes_names_statuses_and_codes() {
    for (error, retry_on, attempts) in [
        ("quota", "429", 3.0),
        ("quota", "['insufficient_quota']", 3.0),
        ("too_large", "['rate_limit_exceeded']", 3.0),
        ("slow_down", "['rate_limit_exceeded']", 1.0),
        ("overloaded", "['5xx']", 3.0),
        ("overloaded", "[500, 'rpm']", 1.0),
        ("connection", "['4xx', '5xx']", 1.0),
        ("invalid", "'any'", 3.0),
        ("rpm", "[]", 1.0),
    ] {
        let totals =
            totals(&scenario("", &down(error), ONE_JOB, &format!("retry_on = {retry_on}")));
        assert_eq!(totals.attempts, attempts, "{error} {retry_on}");
    }
}

#[test]
fn a_stream_that_has_sent_output_is_replayed_only_on_request() {
    let server = format!(
        "{OPEN}, incident = [{{ lasting = '1h', error = 'stream_error', after_first_token = true }}]"
    );
    let attempts = |policy| {
        totals(&scenario("", &server, &format!("{ONE_JOB}, stream = true"), policy)).attempts
    };
    assert_eq!((attempts(""), attempts("retry_partial_output = true")), (1.0, 3.0));
}

#[test]
fn pinned_traffic_keeps_its_policy() {
    let traffic = format!(
        "name = 'own', {ONE_JOB}, input_tokens = 1, output_tokens = 1 }}, \
         {{ name = 'pinned', {ONE_JOB}, input_tokens = 1, output_tokens = 1, policy = 'capped-exponential'"
    );
    let results = results(&scenario("", &down("overloaded"), &traffic, "max_attempts = 2"));
    let traffic = &results.policies[0].traffic;
    assert_eq!((traffic["own"].attempts, traffic["pinned"].attempts), (2.0, 7.0));
}

#[test]
fn nested_loops_count_by_layer_and_obey_the_limits_around_them() {
    let inner = format!(
        "wraps = {{ max_attempts = 3, {EVERY_SECOND} }}, max_attempts = 4, backoff = {{ base = '10s', factor = 1, jitter = 'none' }}"
    );
    let nested = |more: &str| scenario("", &down("overloaded"), ONE_JOB, &format!("{inner}{more}"));
    let all = totals(&nested(""));
    assert_eq!(
        (all.attempts, metric(&all, "retries_by.layer_1"), metric(&all, "retries_by.layer_2")),
        (12.0, 8.0, 3.0)
    );
    assert_eq!(totals(&nested(", total_attempts = 5")).attempts, 5.0);
    assert_eq!(totals(&nested(", retry_on = 429")).attempts, 3.0);
    assert_eq!(
        Log::of(&nested(", give_up_after = '13500ms'")).send_times(),
        [0.0, 1.0, 2.0, 12.0, 13.0]
    );
    // The outer timeout breaks off the inner loop during its second wait.
    assert_eq!(Log::of(&nested(", timeout = '1500ms'")).send_times()[..4], [0.0, 1.0, 11.5, 12.5]);
}

#[test]
fn a_requeued_job_frees_its_slot_and_starts_afresh() {
    let policy =
        format!("max_attempts = 2, {EVERY_SECOND}, requeue = {{ after = '10s', times = 1 }}");
    let log = Log::of(&scenario(
        "",
        &down("overloaded"),
        "arrivals.burst.count = 2, concurrency = 1",
        &policy,
    ));
    assert_eq!(log.send_times(), [0.0, 1.0, 1.0, 2.0, 11.0, 12.0, 12.0, 13.0]);
}

#[test]
fn a_fallback_model_has_its_own_limits_price_and_speed() {
    let server = format!(
        "{OPEN}, incident = [{{ lasting = '1h', error = 'overloaded', model = 'gpt-6-astra' }}], \
         models.small = {{ rpm = 2, price = {{ input = 1, output = 1 }}, latency.first_token = '3s' }}"
    );
    let text = |fallback: &str| {
        let policy = format!(
            "max_attempts = 2, {EVERY_SECOND}, retry_after.use = 'ignore', fallback = {{ model = 'small'{fallback} }}"
        );
        scenario("", &server, "arrivals.burst.count = 3, input_tokens = 100000", &policy)
    };
    let plain = totals(&text(""));
    assert_eq!((plain.succeeded, plain.cost_usd, plain.latency.max), (2.0, 0.2, Some(4.0)));
    assert_eq!((metric(&plain, "replies.overloaded"), metric(&plain, "replies.rpm")), (6.0, 2.0));
    assert_eq!(totals(&text(", after = 1")).latency.max, Some(3.0));
    assert!(Log::of(&text(", on = 429")).attempts.iter().all(|seen| seen.model == 0));
}

#[test]
fn batches_fill_the_queue_and_wait_for_room() {
    let server = "tier = 'tier-1', batch_turnaround = '1h'";
    let text = |deferrable| {
        let traffic =
            format!("arrivals.burst.count = 700, input_tokens = 5000, deferrable = {deferrable}");
        scenario("", server, &traffic, "batch.gather = '1m'")
    };
    let times = Log::of(&text(true)).send_times();
    let sent_at = |seconds: f64| times.iter().filter(|&&time| time == seconds).count();
    assert_eq!([60.0, 3_660.0, 7_260.0].map(sent_at), [300, 300, 100]);
    let batched = totals(&text(true));
    assert_eq!((batched.succeeded, batched.attempts, batched.cost_usd), (700.0, 700.0, 17.5));
    assert!(metric(&totals(&text(false)), "replies.tpm") > 0.0);
}

#[test]
fn ideal_waits_out_an_outage_but_meets_single_failures() {
    let outage = format!("{OPEN}, incident = [{{ lasting = '90s', error = 'overloaded' }}]");
    assert_eq!(Log::of(&scenario("", &outage, ONE_JOB, "preset = 'ideal'")).send_times(), [90.0]);
    let flaky = format!("{OPEN}, overload.probability = 0.5");
    let results = results(&scenario("", &flaky, "arrivals.burst.count = 4000", "preset = 'ideal'"));
    assert_near(results.policies[0].totals.attempts_per_job.unwrap(), 2.0, 0.09);
    assert_eq!(results.policies[0].rank, None);
}
