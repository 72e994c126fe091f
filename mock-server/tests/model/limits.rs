use crate::{at, request, server, span, spec};
use retrylab_mock::base::{Count, Time};
use retrylab_mock::model::ReplyKind::{self, *};
use retrylab_mock::model::{BatchOutcome, HintSource, ModelId, Request, Server, Tier};

fn kind(server: &mut Server, now: &str, request: &Request) -> ReplyKind {
    server.handle(at(now), request).reply.kind
}

fn remaining_tokens(server: &mut Server, now: &str) -> u64 {
    server.handle(at(now), &request(0, 0, 0)).reply.limits.tokens.unwrap().remaining
}

/// From 429 messages in public bug reports: limit, used, requested, and the wait that was stated.
const STATED_WAITS: [(u32, u32, u32, &str); 12] = [
    (500_000, 452_786, 135_822, "10.632s"),
    (250_000, 250_000, 58_487, "14.036s"),
    (250_000, 250_000, 89_623, "21.509s"),
    (450_000, 368_526, 91_276, "1.306s"),
    (200_000, 168_699, 41_255, "2.986s"),
    (30_000, 4_828, 25_212, "80ms"),
    (30_000, 6_899, 24_050, "1.898s"),
    (200_000, 199_821, 2_295, "634ms"),
    (30_000, 14_567, 24_754, "18.642s"),
    (30_000, 18_928, 11_159, "174ms"),
    (30_000, 28_039, 3_906, "3.89s"),
    (10_000, 8_554, 3_082, "9.816s"),
];

#[test]
fn states_the_waits_that_openai_stated() {
    let per_minute = STATED_WAITS.map(|row| ("tpm", Tpm, row));
    let per_day = ("tpd", Tpd, (1_500_000, 1_485_066, 16_144, "1m9.696s"));
    for (key, expected, (limit, used, requested, wait)) in per_minute.into_iter().chain([per_day]) {
        let mut server = server(&format!("tier = 'unlimited'\n{key} = {limit}"));
        for part in [used / 2, used - used / 2] {
            assert_eq!(kind(&mut server, "0s", &request(part, 0, 0)), Ok);
        }
        let response = server.handle(Time::ZERO, &request(requested, 0, 0));
        assert_eq!(response.reply.kind, expected);
        assert_eq!(response.reply.hints.get(HintSource::Message), Some(span(wait)));
        assert_eq!(response.shortfall.unwrap().used, u64::from(used));
    }
}

#[test]
fn reset_is_the_time_until_full_as_in_recorded_headers() {
    for (rpm, reset) in [(500, "120ms"), (5_000, "12ms"), (15_000, "4ms")] {
        let response =
            server(&format!("rpm = {rpm}\ntpm = 1000")).handle(Time::ZERO, &request(1, 0, 0));
        let gauge = response.reply.limits.requests.unwrap();
        assert_eq!((gauge.limit, gauge.remaining, gauge.reset), (rpm, rpm - 1, span(reset)));
    }
    for (tpm, remaining, reset) in
        [(30_000, 29_996, "8ms"), (40_000, 39_212, "1.182s"), (2_000_000, 1_999_952, "1ms")]
    {
        let response = server(&format!("rpm = 1\ntpm = {tpm}"))
            .handle(Time::ZERO, &request(tpm - remaining, 0, 0));
        let gauge = response.reply.limits.tokens.unwrap();
        assert_eq!((gauge.remaining, gauge.reset), (remaining.into(), span(reset)));
    }
}

#[test]
fn tiers_have_the_published_limits() {
    for (name, rpm, tpm, queue) in [
        ("tier-1", 500, 500_000, 1_500_000),
        ("Tier 2", 5_000, 1_000_000, 3_000_000),
        ("3", 5_000, 2_000_000, 100_000_000),
        ("tier_4", 10_000, 4_000_000, 200_000_000),
        ("tier-5", 15_000, 40_000_000, 15_000_000_000),
        ("build", 5_000, 1_000_000, 3_000_000),
        ("launch", 10_000, 4_000_000, 200_000_000),
        ("GROW", 15_000, 40_000_000, 15_000_000_000),
    ] {
        let limits = spec(&format!("tier = '{name}'")).limits(ModelId(0));
        assert_eq!(
            [limits.rpm, limits.tpm, limits.batch_queue],
            [rpm, tpm, queue].map(|it| Some(Count(it)))
        );
    }
    let luna = Tier::named("grow").unwrap().limits_for("gpt-6-luna");
    assert_eq!((luna.rpm, luna.tpm), (Some(Count(30_000)), Some(Count(180_000_000))));
    assert_eq!(kind(&mut server("tier = 'free'"), "0s", &request(1, 1, 0)), NoAccess);
}

#[test]
fn each_charging_rule_takes_and_settles_what_it_says() {
    // A fixed window gives nothing back by itself within the minute.
    for (rule, cap, at_admission, after_completion) in [
        ("openai", 0, 1_000, 1_300),
        ("openai", 4_000, 4_000, 4_000),
        ("openai", 1_100, 1_100, 1_300),
        ("openai", 200, 1_000, 1_200),
        ("actual", 4_000, 1_300, 1_300),
        ("reserve", 4_000, 5_000, 1_300),
        ("reserve", 0, 1_000, 1_300),
    ] {
        let mut server =
            server(&format!("rpm = 99\ntpm = 10000\nlimiter = 'fixed-window'\ncharge = '{rule}'"));
        let mut request = request(1_000, 300, cap);
        request.latency.first_token = span("2s");
        assert_eq!(kind(&mut server, "0s", &request), Ok);
        assert_eq!(10_000 - remaining_tokens(&mut server, "1s"), at_admission, "{rule} {cap}");
        assert_eq!(10_000 - remaining_tokens(&mut server, "2s"), after_completion, "{rule} {cap}");
    }
}

#[test]
fn output_counts_in_the_window_open_at_completion_and_the_rest_is_debt() {
    for limiter in ["fixed-window", "sliding-window"] {
        let mut server = server(&format!("rpm = 99\ntpm = 1000\nlimiter = '{limiter}'"));
        let mut long = request(100, 2_300, 0);
        long.latency.first_token = span("60s");
        assert_eq!(kind(&mut server, "0s", &long), Ok);
        let refusal = server.handle(at("61s"), &request(700, 0, 0)).reply;
        assert_eq!(refusal.hints.get(HintSource::Seconds), Some(span("119s")), "{limiter}");
        assert_eq!(refusal.limits.tokens.unwrap().reset, span("179s"), "{limiter}");
        assert_eq!(remaining_tokens(&mut server, "180s"), 700, "{limiter}");
    }
}

#[test]
fn a_window_refunds_nothing_of_a_reservation_that_it_has_forgotten() {
    for limiter in ["fixed-window", "sliding-window"] {
        let mut server =
            server(&format!("rpm = 99\ntpm = 1000\nlimiter = '{limiter}'\ncharge = 'reserve'"));
        let mut slow = request(100, 0, 800);
        slow.latency.first_token = span("70s");
        assert_eq!(kind(&mut server, "0s", &slow), Ok);
        assert_eq!(kind(&mut server, "65s", &request(900, 0, 0)), Ok);
        assert_eq!(remaining_tokens(&mut server, "71s"), 100, "{limiter}");
    }
}

#[test]
fn a_request_larger_than_a_short_window_passes_when_idle_and_leaves_a_debt() {
    for limiter in ["bucket", "fixed-window", "sliding-window"] {
        let mut server =
            server(&format!("rpm = 6000\ntpm = 6000\nwindow = '1s'\nlimiter = '{limiter}'"));
        assert_eq!(kind(&mut server, "0s", &request(500, 0, 0)), Ok);
        assert_eq!(kind(&mut server, "4.999s", &request(500, 0, 0)), Tpm, "{limiter}");
        assert_eq!(kind(&mut server, "5s", &request(500, 0, 0)), Ok, "{limiter}");
        assert_eq!(kind(&mut server, "1h", &request(6_001, 0, 0)), TooLarge, "{limiter}");
    }
}

#[test]
fn a_refusal_after_rpm_uses_a_request_and_no_tokens() {
    let mut server = server("rpm = 3\ntpm = 100");
    let kinds = [101, 60, 60, 40, 1].map(|input| kind(&mut server, "0s", &request(input, 0, 0)));
    assert_eq!(kinds, [TooLarge, Ok, Tpm, Ok, Rpm]);
}

#[test]
fn a_daily_request_limit_outlasts_the_minute() {
    let mut server = server("tier = 'tier-1'\nrpd = 2");
    let kinds = ["0s", "1h", "2h", "13h"].map(|now| kind(&mut server, now, &request(1, 0, 0)));
    assert_eq!(kinds, [Ok, Ok, Rpd, Ok]);
}

#[test]
fn the_context_window_bounds_input_and_max_tokens() {
    let mut server = server("tier = 'unlimited'");
    assert_eq!(kind(&mut server, "0s", &request(922_000, 1, 128_000)), Ok);
    assert_eq!(kind(&mut server, "0s", &request(922_001, 1, 0)), Invalid);
    assert_eq!(kind(&mut server, "0s", &request(1, 1, 128_001)), Invalid);
    assert_eq!(server.handle(Time::ZERO, &request(1, 200_000, 0)).output.0, 128_000);
}

#[test]
fn a_project_is_limited_under_the_organisation() {
    let mut server = server("rpm = 99\ntpm = 1000\nprojects.small.tpm = 300");
    let mut own = request(200, 0, 0);
    own.route.project = Some(server.spec().project("small").unwrap());
    let limits = server.handle(Time::ZERO, &own).reply.limits;
    assert_eq!(
        (limits.tokens.unwrap().remaining, limits.project_tokens.unwrap().remaining),
        (800, 100)
    );
    assert_eq!(kind(&mut server, "0s", &own), Tpm);
    assert_eq!(kind(&mut server, "0s", &request(800, 0, 0)), Ok);
    own.size.input.0 = 50;
    assert!(!server.handle(Time::ZERO, &own).shortfall.unwrap().of_project);
}

#[test]
fn models_have_their_own_limits_unless_they_share_a_pool() {
    let mut server =
        server("rpm = 1\ntpm = 99\nmodels.twin.pool = 'gpt-6-astra'\nmodels.other.rpm = 2");
    let kinds = ["gpt-6-astra", "twin", "other", "other", "other"].map(|name| {
        let mut request = request(1, 0, 0);
        request.route.model = server.spec().find_model(name).unwrap();
        kind(&mut server, "0s", &request)
    });
    assert_eq!(kinds, [Ok, Rpm, Ok, Ok, Rpm]);
}

#[test]
fn one_ramp_covers_all_models() {
    let mut server = server("tier = 'tier-5'\nmodels.other = {}");
    let mut other = request(600_000, 0, 0);
    other.route.model = server.spec().find_model("other").unwrap();
    assert_eq!(kind(&mut server, "0s", &request(600_000, 0, 0)), Ok);
    assert_eq!(kind(&mut server, "0s", &other), Ok);
    // 200,000 tokens of debt at a million a minute.
    let refusal = server.handle(Time::ZERO, &other).reply;
    assert_eq!(
        (refusal.kind, refusal.hints.get(HintSource::Seconds)),
        (SlowDown, Some(span("13s")))
    );
}

#[test]
fn a_wait_is_conveyed_in_the_configured_form_only() {
    use HintSource::{Date, Message, Milliseconds, Seconds};
    // The wait is 60/7 s, from 0.25 s.
    for (form, expected) in [
        ("seconds", vec![(Seconds, "9s"), (Message, "8.571s")]),
        ("milliseconds", vec![(Milliseconds, "8.572s"), (Message, "8.571s")]),
        ("date", vec![(Date, "8.75s"), (Message, "8.571s")]),
        ("message", vec![(Message, "8.571s")]),
        ("none", vec![]),
    ] {
        let mut server = server(&format!("rpm = 7\ntpm = 99\nretry_after = '{form}'"));
        let replies = [(); 8].map(|()| server.handle(at("250ms"), &request(1, 0, 0)).reply);
        let stated = HintSource::ALL.iter().filter_map(|&it| Some((it, replies[7].hints.get(it)?)));
        assert!(
            stated.eq(expected.into_iter().map(|(source, wait)| (source, span(wait)))),
            "{form}"
        );
    }
}

#[test]
fn the_batch_queue_is_freed_by_completion_and_not_by_time() {
    let mut server = server("tier = 'tier-1'\nbatch_turnaround = '3h'");
    let queue = server.batches(ModelId(0));
    assert_eq!(queue.submit(at("0s"), 300 * 5_000).outcome, BatchOutcome::Completed);
    assert_eq!(
        queue.submit(at("179m"), 1).outcome,
        BatchOutcome::TokenLimitExceeded { limit: 1_500_000 }
    );
    assert_eq!(queue.submit(at("3h"), 1_500_000).outcome, BatchOutcome::Completed);
}
