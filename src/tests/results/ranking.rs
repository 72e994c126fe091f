use super::{COIN, results};
use crate::results::{Criterion, Results};
use rayon::prelude::*;

/// Few jobs, so that chance often opens gaps large enough to matter. Short times keep it quick.
const TWINS: &str = r#"
    runs = 4
    traffic = [{ arrivals.burst = { count = 25, over = "1ms" }, input_tokens = 1, output_tokens = 0 }]
    policy = [
        { name = "a", max_attempts = 2, backoff = { base = "1ms", jitter = "full" } },
        { name = "b", max_attempts = 2, backoff = { base = "1ms", jitter = "full" } },
    ]
    check = [{ expect = "latency.mean < 400us" }]

    [server]
    tier = "unlimited"
    overload = { capacity = 2 }
    latency = { first_token = "200us", refusal = "10us" }
"#;

fn trials(count: u64, text: &str, set: &[&str]) -> Vec<Results> {
    let trial = |trial| results(text, &[set, &[&format!("seed={}", 1 + trial * 100)]].concat());
    (0..count).into_par_iter().map(trial).collect()
}

#[test]
fn twins_are_called_different_in_at_most_five_trials_in_a_hundred() {
    let trials = trials(200, TWINS, &[]);
    let count = |is: fn(&Results) -> bool| trials.iter().filter(|it| is(it)).count();
    let tempting = count(|it| it.comparisons[0].differences.iter().any(|gap| gap.matters));
    let split = count(|it| it.failed_checks().count() == 1);
    let called = count(|it| it.verdict.winner.is_some());
    println!("{tempting} had a gap that matters, {split} a split check, and {called} a winner");
    assert!(tempting > 80 && split > 20, "the trials are too easy: {tempting}, {split}");
    assert!(called <= 10, "{called}");
}

#[test]
fn a_gap_of_two_points_in_success_is_found() {
    // One attempt fails 2% of the time, and three almost never.
    let set = [
        "server.overload.probability=2%",
        "runs=10",
        "server.latency.first_token=1ms",
        "traffic.calls.output_tokens=0",
    ];
    for results in trials(20, COIN, &set) {
        assert_eq!(results.verdict.winner.as_deref(), Some("thrice"));
        assert_eq!(results.comparisons[0].decided_by, Some(Criterion::Success));
    }
}

#[test]
fn intervals_cover_the_true_rate_about_95_times_in_a_hundred() {
    let trials = trials(
        200,
        TWINS,
        &["server.overload={probability=0.5}", "policy=[{name='a',max_attempts=1}]"],
    );
    let intervals = trials.iter().map(|it| it.policies[0].intervals["success_rate"]);
    let covered = intervals.filter(|it| (it.low..=it.high).contains(&0.5)).count();
    println!("{covered} of 200 intervals cover");
    assert!((181..=198).contains(&covered), "{covered}");
}

#[test]
fn a_gap_that_is_certain_but_tiny_does_not_decide() {
    let set = [
        "policy.*.max_attempts=3",
        "policy.*.backoff={base='1s',jitter='none'}",
        "policy.once.backoff.base=1001ms",
    ];
    let results = results(
        COIN,
        &[&set[..], &["server.overload={capacity=80}", "server.latency.first_token=100ms"]]
            .concat(),
    );
    let gap = results.comparisons[0].at(Criterion::Latency).unwrap();
    assert!(gap.p_value < Some(0.001) && !gap.matters, "{gap:?}");
    assert_eq!(results.verdict.headline, "No clear difference between once and thrice");
    assert_eq!([results.policies[0].rank, results.policies[1].rank], [Some(1); 2]);
}

#[test]
fn a_failed_check_outranks_success() {
    let results = results(COIN, &["check=[{expect='attempts_per_job < 1.2'}]"]);
    assert_eq!(results.verdict.winner.as_deref(), Some("once"));
    assert_eq!(results.comparisons[0].decided_by, Some(Criterion::Checks));
}

#[test]
fn no_winner_from_one_seed_or_with_unfinished_jobs() {
    for (set, headline, finding) in [
        ("runs=1", "No winner from one seed", "few_seeds"),
        ("drain=1s", "No winner while jobs are unfinished", "unfinished"),
    ] {
        let results = results(COIN, &[set]);
        assert_eq!((results.verdict.winner, results.verdict.headline.as_str()), (None, headline));
        assert!(results.findings.iter().any(|it| it.kind == finding));
    }
}

#[test]
fn a_much_faster_runner_up_is_named_with_its_success_rate() {
    let verdict =
        results(COIN, &["policy.thrice.backoff.base=1m", "policy.thrice.backoff.cap=1h"]).verdict;
    assert_eq!(verdict.winner.as_deref(), Some("thrice"));
    assert!(verdict.reasons.iter().any(|it| it.starts_with("once is much faster") && it.contains("% of its jobs succeed")));
}

#[test]
fn traffic_that_pays_for_the_win_is_named() {
    let text = r#"
        duration = "100s"
        runs = 3
        server = { rpm = 300, tpm = "1B", window = "1s" }
        traffic = [
            { name = "chat", arrivals.poisson = "1/s", input_tokens = 1, output_tokens = 1, policy = "no-retry" },
            { name = "bulk", arrivals.burst.count = 400, concurrency = 20, input_tokens = 1, output_tokens = 1 },
        ]
        policy = [{ preset = "no-retry" }, { name = "pushy", preset = "fixed-delay", max_attempts = 500 }]
    "#;
    let verdict = results(text, &[]).verdict;
    assert_eq!(verdict.winner.as_deref(), Some("pushy"));
    assert!(
        verdict.reasons.iter().any(|it| it.starts_with("Traffic chat does better under no-retry")),
        "{verdict:?}"
    );
}

#[test]
fn too_few_seeds_share_ranks_but_keep_the_order_of_the_figures() {
    let policies = "policy=[{name='1',max_attempts=1},{name='2',max_attempts=2},{name='3',max_attempts=3},{name='9',max_attempts=9}]";
    for results in trials(12, COIN, &[policies, "runs=2", "traffic.calls.arrivals.burst.count=100"])
    {
        let order: Vec<&str> = results.ranked().iter().map(|(_, it)| it.name.as_str()).collect();
        assert_eq!(order, ["9", "3", "2", "1"]);
        assert!(results.ranked().is_sorted_by_key(|(_, it)| it.rank));
    }
}

#[test]
fn a_reference_is_never_ranked() {
    let results = results(COIN, &["policy.once={preset='ideal'}"]);
    assert_eq!([results.policies[0].rank, results.policies[1].rank], [None, Some(1)]);
    assert_eq!(results.verdict.leaders, ["thrice"]);
}
