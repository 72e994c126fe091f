//! Presets against what the real clients did when a stub refused every request.

use super::support::{Log, OPEN, scenario};
use crate::policy::{Budgets, Decision, Progress};
use retrylab_mock::base::{Span, Stream, Time};
use retrylab_mock::model::HintSource::{self, Date, Message, Milliseconds, Seconds};
use retrylab_mock::model::{ApiError, Reply, ReplyKind};

/// The range of each wait, in seconds; one attempt more than there are waits.
type Waits = Vec<(f64, f64)>;

fn doubling(base: f64, cap: f64, low: f64, high: f64, waits: u32) -> Waits {
    let ceiling = |retry: u32| (base * f64::from(1 << retry)).min(cap);
    (0..waits).map(|retry| (ceiling(retry) * low, ceiling(retry) * high)).collect()
}

fn twice(seconds: f64) -> Waits {
    vec![(seconds, seconds); 2]
}

fn at_least(hint: f64, waits: Waits) -> Waits {
    waits.into_iter().map(|(low, high)| (low.max(hint), high.max(hint))).collect()
}

fn hinted(kind: ReplyKind, hints: &[(HintSource, u64)]) -> Reply {
    let mut reply = Reply::of(kind);
    for &(source, milliseconds) in hints {
        reply.hints = reply.hints.with(source, Span::millis(milliseconds));
    }
    reply
}

/// Each wait must stay inside its range, and over many jobs come near both ends.
#[track_caller]
fn assert_waits(preset: &str, reply: &Reply, expected: &Waits) {
    let scenario = super::support::load(&scenario(
        "",
        OPEN,
        "arrivals.burst.count = 1",
        &format!("preset = '{preset}'"),
    ));
    let (policy, mut jitter) = (&scenario.policies[0], Stream::new(1, &[preset]));
    let mut seen = vec![(f64::INFINITY, 0.0f64); expected.len()];
    for _ in 0..300 {
        let (mut now, mut progress, mut budgets) =
            (Time::ZERO, Progress::default(), Budgets::new(policy));
        policy.begin(now, &mut progress, &mut budgets);
        let mut waits = Vec::new();
        while let Decision::Retry { at, .. } =
            policy.on_failure(now, reply, &mut progress, &mut budgets, &mut jitter)
        {
            waits.push((at - std::mem::replace(&mut now, at)).as_secs());
        }
        assert_eq!(waits.len(), expected.len(), "{preset}: retries after {reply:?}");
        seen.iter_mut()
            .zip(waits)
            .for_each(|(range, wait)| *range = (range.0.min(wait), range.1.max(wait)));
    }
    for (&(shortest, longest), &(low, high)) in seen.iter().zip(expected) {
        let slack = (high - low) * 0.05 + 1e-6;
        let fits = (low - 1e-6..=low + slack).contains(&shortest)
            && (high - slack..=high + 1e-6).contains(&longest);
        assert!(fits, "{preset}: {seen:?} is not {expected:?} after {reply:?}");
    }
}

#[test]
fn the_four_measured_clients() {
    use ReplyKind::{Invalid, Overloaded, Quota, Rpm, SlowDown, TooLarge};
    let sdk = || doubling(0.5, 8.0, 0.75, 1.0, 2);
    let vercel = || doubling(2.0, f64::INFINITY, 1.0, 1.0, 2);
    let chain = || doubling(1.0, f64::INFINITY, 1.0, 2.0, 6);
    let none = Vec::new;
    let told = |kind, should_retry| Reply { should_retry: Some(should_retry), ..Reply::of(kind) };
    let spend_limit = Reply { error: Some(&ApiError::PROJECT_SPEND), ..Reply::of(Quota) };
    let after = |kind, seconds: u64| hinted(kind, &[(Seconds, seconds * 1_000)]);
    let table = [
        (Reply::of(SlowDown), [sdk(), sdk(), vercel(), none()]),
        (hinted(Rpm, &[(Message, 120)]), [sdk(), sdk(), vercel(), chain()]),
        (after(Rpm, 0), [sdk(), twice(0.0), twice(0.0), chain()]),
        (after(Rpm, 3), [twice(3.0), twice(3.0), twice(3.0), at_least(3.0, chain())]),
        (
            hinted(Rpm, &[(Seconds, 3_000), (Milliseconds, 1_500)]),
            [twice(1.5), twice(1.5), twice(1.5), at_least(3.0, chain())],
        ),
        (
            hinted(Rpm, &[(Date, 4_000)]),
            [twice(4.0), twice(4.0), twice(4.0), at_least(4.0, chain())],
        ),
        (after(Rpm, 60), [twice(60.0), twice(60.0), vercel(), at_least(60.0, chain())]),
        (after(Rpm, 90), [twice(90.0), sdk(), vercel(), none()]),
        (after(Rpm, 200), [none(), sdk(), vercel(), none()]),
        (Reply::of(Quota), [sdk(), sdk(), vercel(), none()]),
        (told(Quota, false), [none(), none(), vercel(), none()]),
        (spend_limit, [sdk(), sdk(), vercel(), none()]),
        (Reply::of(TooLarge), [sdk(), sdk(), vercel(), none()]),
        (Reply::of(Overloaded), [sdk(), sdk(), vercel(), chain()]),
        (after(Overloaded, 3), [twice(3.0), twice(3.0), twice(3.0), chain()]),
        (after(Overloaded, 200), [none(), sdk(), vercel(), chain()]),
        (Reply::of(Invalid), [none(), none(), none(), none()]),
        (told(Invalid, true), [sdk(), sdk(), none(), none()]),
    ];
    for (reply, row) in table {
        for (preset, expected) in
            ["openai-python", "openai-node", "vercel-ai", "langchain-js"].into_iter().zip(row)
        {
            assert_waits(preset, &reply, &expected);
        }
    }
    for preset in ["openai-python", "openai-node"] {
        assert_waits(preset, &Reply::of(ReplyKind::StreamError), &none());
    }
}

#[test]
fn nested_stacks_make_9_7_and_18_requests() {
    let sdk = |waits| doubling(0.5, 8.0, 0.75, 1.0, waits);
    let around = |outer: &[(f64, f64)]| {
        outer.iter().fold(sdk(2), |waits, &between| [waits, vec![between], sdk(2)].concat())
    };
    for (preset, requests, waits) in [
        ("langchain-python", 9, around(&[(1.0, 2.0), (2.0, 3.0)])),
        ("litellm", 7, [sdk(3), vec![(0.0, 0.0); 3]].concat()),
        (
            "tenacity-cookbook",
            18,
            around(&[(1.0, 1.0), (1.0, 2.0), (1.0, 4.0), (1.0, 8.0), (1.0, 16.0)]),
        ),
    ] {
        assert_waits(preset, &Reply::of(ReplyKind::SlowDown), &waits);
        let server = format!("{OPEN}, incident = [{{ lasting = '1h', error = 'overloaded' }}]");
        let log = Log::of(&scenario(
            "",
            &server,
            "arrivals.burst.count = 1",
            &format!("preset = '{preset}'"),
        ));
        assert_eq!(log.attempts.len(), requests, "{preset}");
    }
}

#[test]
fn the_other_presets_follow_their_formulas() {
    let (busy, throttled) = (Reply::of(ReplyKind::Overloaded), Reply::of(ReplyKind::SlowDown));
    let long_hint = hinted(ReplyKind::Rpm, &[(Seconds, 200_000)]);
    for (preset, reply, waits) in [
        ("no-retry", &busy, vec![]),
        ("immediate", &long_hint, vec![(0.0, 0.0); 5]),
        ("fixed-delay", &long_hint, vec![(1.0, 1.0); 5]),
        ("exponential", &long_hint, doubling(1.0, 60.0, 1.0, 1.0, 5)),
        ("full-jitter", &long_hint, doubling(1.0, 60.0, 0.0, 1.0, 5)),
        ("equal-jitter", &long_hint, doubling(1.0, 60.0, 0.5, 1.0, 5)),
        ("patient-jitter", &long_hint, doubling(1.0, 60.0, 0.0, 1.0, 29)),
        ("capped-exponential", &busy, doubling(0.5, 15.0, 1.0, 1.25, 6)),
        ("capped-exponential", &hinted(ReplyKind::Rpm, &[(Seconds, 1_000)]), vec![(1.0, 1.0); 6]),
        ("openai-go", &long_hint, twice(200.0)),
        ("openai-java", &long_hint, twice(200.0)),
        ("async-openai", &busy, doubling(0.1, 8.0, 1.0, 1.0, 3)),
        ("async-openai", &Reply::of(ReplyKind::Quota), vec![]),
        ("aws-standard", &busy, doubling(0.05, 20.0, 0.0, 1.0, 2)),
        ("aws-standard", &throttled, doubling(1.0, 20.0, 0.0, 1.0, 2)),
        ("grpc", &busy, doubling(0.1, 1.0, 0.8, 1.2, 4)),
        ("cookbook-parallel", &Reply::of(ReplyKind::Invalid), vec![(0.0, 0.0); 4]),
    ] {
        assert_waits(preset, reply, &waits);
    }
}

#[test]
fn decorrelated_jitter_draws_from_the_base_to_three_times_the_last_wait() {
    let server = format!("{OPEN}, incident = [{{ lasting = '1h', error = 'overloaded' }}]");
    let waits = Log::of(&scenario(
        "",
        &server,
        "arrivals.burst.count = 4000",
        "preset = 'decorrelated-jitter'",
    ))
    .waits();
    for job in &waits {
        let lasts = std::iter::once(&1.0).chain(job);
        assert!(
            job.iter()
                .zip(lasts)
                .all(|(wait, last)| (1.0..=(3.0 * last + 1e-6).min(60.0)).contains(wait))
        );
    }
    // Each mean is (1 + 3 × the last) / 2.
    for (retry, mean) in [2.0, 3.5, 5.75].into_iter().enumerate() {
        super::support::assert_near(
            waits.iter().map(|job| job[retry]).sum::<f64>() / 4_000.0,
            mean,
            0.04 * mean,
        );
    }
}
