//! What must hold of any scenario, tried on scenarios put together at random.

use super::support::{Log, load, scenario, seeded};
use crate::fleet::Ending;
use crate::policy::Preset;
use crate::scenario::{Options, Scenario, Source};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use retrylab_mock::base::{Span, Time};
use retrylab_mock::model::{HintSource, ReplyKind};

fn some_of(parts: &[&'static str]) -> impl Strategy<Value = String> + use<> {
    subsequence(parts.to_vec(), 0..=parts.len().min(5))
        .prop_map(|parts| parts.iter().map(|part| format!(", {part}")).collect())
}

fn server() -> impl Strategy<Value = String> {
    let limits = (
        select(&["bucket", "fixed-window", "sliding-window"][..]),
        select(&["openai", "actual", "reserve"][..]),
        select(&["seconds", "milliseconds", "date", "message", "none"][..]),
        select(&["1s", "10s", "60s"][..]),
        select(&ReplyKind::NAMES[1..]),
    );
    let more = some_of(&[
        "overload.probability = 0.2",
        "overload.capacity = 4",
        "overload.slowdown = '300ms'",
        "overload.episodes = { every = '30s', lasting = '8s' }",
        "overload.retry_after = '3s'",
        "ramp.floor = 20000",
        "rpd = 150",
        "tpd = 200000",
        "spend_limit = 2",
        "batch_queue = 9000",
        "latency.refusal = '0s'",
        "latency.first_token = '0s'",
        "batch_turnaround.exponential = '10h'",
    ]);
    (limits, more).prop_map(|((limiter, charge, hints, window, error), more)| {
        format!(
            "rpm = 120, tpm = 60000, limiter = '{limiter}', charge = '{charge}', retry_after = '{hints}', \
             window = '{window}', models.spare = {{}}, projects.own.tpm = 30000, \
             incident = [{{ at = '10s', lasting = '15s', error = '{error}' }}]{more}"
        )
    })
}

fn traffic() -> impl Strategy<Value = String> {
    let arrivals = select(
        &[
            "poisson = '3/s'",
            "constant = '100/min'",
            "burst = { count = 150 }",
            "burst = { count = 40, at = '2s', over = '1s', every = '15s' }",
            "profile = [['0s', '0/s'], ['20s', '8/s'], ['40s', '0/s']]",
        ][..],
    );
    let more = some_of(&[
        "clients = 5",
        "concurrency = 3",
        "clients_start = '12s'",
        "deadline = '20s'",
        "max_tokens = 2000",
        "stream = true",
        "deferrable = true",
        "project = 'own'",
    ]);
    (arrivals, more).prop_map(|(arrivals, more)| {
        format!("arrivals.{arrivals}, input_tokens.lognormal = {{ median = 400, p99 = 30000 }}, output_tokens.exponential = 100{more}")
    })
}

fn two_kinds_of_traffic() -> impl Strategy<Value = String> {
    (traffic(), traffic()).prop_map(|(one, other)| format!("{one} }}, {{ {other}"))
}

fn parts() -> impl Strategy<Value = String> {
    some_of(&[
        "timeout = '2s'",
        "give_up_after = '25s'",
        "total_attempts = 7",
        "stagger = '9s'",
        "requeue = { after = '4s', times = 2 }",
        "fallback = { model = 'spare', after = 2 }",
        "batch.gather = '5s'",
        "pace = { rpm = 40, tpm = 9000 }",
        "pace.shared = true, pace.rpm = 90",
        "pause.lasting = '6s'",
        "breaker.min_requests = 3",
        "breaker.when_open = 'hold', breaker.probes = 2",
        "budget.ratio.share = 0.3",
        "retries_first = true",
    ])
    .prop_filter("one pace", |parts| parts.matches("rpm").count() < 2)
}

fn policy() -> impl Strategy<Value = String> {
    let presets: Vec<&str> = Preset::all().iter().map(|preset| preset.name).collect();
    (select(presets), parts()).prop_map(|(preset, parts)| format!("preset = '{preset}'{parts}"))
}

fn top() -> impl Strategy<Value = String> {
    (0..1_000u32, select(&["0s", "30s", "48h"][..]))
        .prop_map(|(seed, drain)| format!("duration = '40s'\nseed = {seed}\ndrain = '{drain}'"))
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn jobs_are_conserved_within_slots_and_deadlines_and_runs_repeat(
        top in top(), server in server(), traffic in two_kinds_of_traffic(), policy in policy(),
    ) {
        let text = scenario(&top, &server, &traffic, &policy);
        let (scenario, log) = (load(&text), Log::of(&text));
        let mut ended: Vec<_> = log.endings.iter().map(|(_, job, _)| *job).collect();
        ended.sort_by_key(|job| job.id);
        prop_assert!(ended.into_iter().eq(scenario.jobs(*scenario.seeds.start())));

        let by_job = log.by_job();
        for &(at, job, ending) in &log.endings {
            let (traffic, attempts) = (&scenario.traffic[usize::from(job.traffic)], &by_job[job.id as usize]);
            prop_assert!(at <= job.arrival + traffic.deadline);
            prop_assert!(attempts.windows(2).all(|pair| pair[0].ended <= pair[1].sent));
            let up = job.arrival.max(Time::ZERO + traffic.clients_start.unwrap_or_default());
            prop_assert!(attempts.iter().all(|seen| up <= seen.sent && seen.ended <= at));
            if ending == Ending::Succeeded {
                prop_assert_eq!(attempts.last().unwrap().reply.kind, ReplyKind::Ok);
            }
        }
        for seen in log.attempts.iter().filter(|seen| seen.client.is_some()) {
            let beside = log.attempts.iter().filter(|other| {
                (other.job.traffic, other.client) == (seen.job.traffic, seen.client)
                    && (other.sent..other.ended).contains(&seen.sent)
            });
            let slots = scenario.traffic[usize::from(seen.job.traffic)].concurrency;
            prop_assert!(slots.is_none_or(|slots| beside.count() <= slots as usize));
        }
        prop_assert_eq!(log.endings, Log::of(&text).endings);
    }

    #[test]
    fn no_job_is_stranded_while_there_is_time(server in server(), traffic in two_kinds_of_traffic(), policy in policy()) {
        // Only a stall without a timeout, or the Batch queue, can outlast a year.
        prop_assume!(!server.contains("'timeout'") && !policy.contains("batch"));
        let log = Log::of(&scenario("duration = '40s'\ndrain = '366d'", &server, &traffic, &policy));
        prop_assert!(log.endings.iter().all(|(.., ending)| *ending != Ending::Unfinished));
    }

    #[test]
    fn admissions_never_exceed_the_limits(top in top(), server in server(), traffic in traffic(), policy in policy()) {
        let text = scenario(&top, &server, &traffic, &policy);
        let window = load(&text).server.config.window;
        let (mut requests, mut input) = (0.0, 0.0);
        for seen in Log::of(&text).attempts.iter().filter(|seen| seen.admitted && seen.model == 0) {
            let minutes = (seen.sent + window).elapsed().as_minutes();
            requests += 1.0;
            prop_assert!(requests <= 120.0 * minutes + 1e-6 && input <= 60_000.0 * minutes);
            input += f64::from(seen.job.size.input.0);
        }
    }

    #[test]
    fn no_wait_is_shorter_than_a_hint_that_the_policy_honours(
        top in top(), server in server(), traffic in traffic(),
        policy in select(&["max_attempts = 9", "retry_after = { use = 'exact', jitter = 0.2 }", "preset = 'recommended'"][..]),
    ) {
        for job in Log::of(&scenario(&top, &server, &traffic, policy)).by_job() {
            for pair in job.windows(2) {
                let hint = pair[0].reply.hints.first(HintSource::ALL).unwrap_or(Span::ZERO);
                prop_assert!(pair[1].sent - pair[0].ended >= hint);
            }
        }
    }

    #[test]
    fn ideal_is_never_refused_by_a_limit(top in top(), server in server(), traffic in two_kinds_of_traffic()) {
        let log = Log::of(&scenario(&top, &server, &traffic, "preset = 'ideal'"));
        prop_assert!(log.attempts.iter().all(|seen| !seen.reply.is_throttled()));
    }

    #[test]
    fn any_setting_or_check_loads_or_is_explained(
        key in "(server|traffic|policy|check|runs|duration)(\\.(\\*|0|9|tried|tier|ramp|window|arrivals|burst|count|wraps|backoff|expect|\"|é|)){0,4}",
        value in "[-0-9a-z.%/{}=\\[\\]'\",<> ]{0,12}|(success_rate|finish|latency\\.p99|é)? ?[<>=!≥]{1,2} ?[-0-9.]{0,4}(%|s|é)?",
    ) {
        let text = scenario("check = [{ expect = 'jobs > 0' }]", "tier = 'tier-1'", "arrivals.burst.count = 3", "");
        let options = Options { set: vec![format!("{key}={value}")], ..Options::default() };
        if let Err(error) = Scenario::load(&Source::from_text("test", &text), &options) {
            prop_assert!(error.to_string().starts_with("error: "));
        }
    }
}
