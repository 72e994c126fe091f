use super::{results, scenario};
use crate::study;

const CALM: &str = r#"
    duration = "5m"
    runs = 2
    server = { tier = "tier-1" }
    traffic = [{ name = "t", arrivals.poisson = "120/min", input_tokens = 1000, output_tokens = 100 }]
    policy = [{ name = "p", preset = "openai-python" }]
"#;

fn titles(set: &[&str]) -> Vec<String> {
    results(CALM, set).findings.into_iter().map(|finding| finding.title).collect()
}

#[test]
fn calm_traffic_raises_no_alarm() {
    assert_eq!(
        titles(&[]),
        ["No limit binds", "The lowest tier that fits the busiest minute is tier-1 or build"]
    );
}

#[test]
fn the_limit_that_binds_is_named_first() {
    for (set, title) in [
        (&["server.rpm=60"][..], "RPM binds first"),
        (&["server.rpm=60", "policy.p.pace={rpm=50}"], "RPM binds first"),
        (&["traffic.t.input_tokens=9000"], "TPM binds first"),
        (
            &[
                "traffic.t.input_tokens=9000",
                "server.rpm=130",
                "policy.p={preset='immediate',max_attempts=9}",
            ],
            "TPM binds first",
        ),
        (
            &["server.tier=tier-5", "traffic.t.input_tokens=30000", "server.ramp.established=0"],
            "The ramp binds first",
        ),
        (&["server.overload.probability=20%"], "Overload (503) binds first"),
        (&["server.spend_limit=1"], "Billing binds first"),
        (&["server.tier=free"], "Access binds first"),
        (&["traffic.t.input_tokens=600000"], "Request size binds first"),
    ] {
        assert_eq!(titles(set)[0], title, "{set:?}");
    }
}

#[test]
fn each_trouble_has_its_finding() {
    for (set, title) in [
        (&["server.rpm=60", "traffic.t.deadline=1m"][..], "No backoff can serve this demand"),
        (&["server.rpm=60"], "Demand outruns RPM"),
        (
            &["traffic.t.input_tokens=20000"],
            "The lowest tier that fits the busiest minute is tier-4 or launch",
        ),
        (&["traffic.t.max_tokens=4000"], "max_tokens reserves far more than is used"),
        (&["traffic.t.input_tokens={exponential=9000}"], "Large requests starve"),
        (&["server.spend_limit=1"], "Errors that cannot clear are retried"),
        (&["policy.p.timeout=2s"], "Abandoned work is billed"),
        (&["duration=1m"], "Too few samples for a p99"),
    ] {
        assert!(titles(set).iter().any(|found| found == title), "{set:?}: {:?}", titles(set));
    }
}

/// Most seeds see no outage, and a few see a long one.
const RARE_OUTAGE: &str = r#"
    duration = "1m"
    runs = 60
    server = { tier = "unlimited", overload.episodes = { every = "10m", lasting = "1m" } }
    traffic = [{ arrivals.constant = "1/s", input_tokens = 1, output_tokens = 1 }]
    policy = [{ preset = "no-retry" }]
    check = [{ expect = "success_rate > 80%" }, { expect = "success_rate > 80%", every_seed = true }]
"#;

#[test]
fn a_collapse_in_a_few_seeds_does_not_vanish_in_the_mean() {
    let all = results(RARE_OUTAGE, &[]);
    let worst = all.policies[0].worst_seed.unwrap();
    assert!(worst.collapsed && all.findings.iter().any(|it| it.kind == "collapse"));
    assert_eq!([all.checks[0].passed, all.checks[1].passed], [Some(true), Some(false)]);
    assert_eq!(all.checks[1].seed, Some(worst.seed));
    let alone = results(RARE_OUTAGE, &["runs=1", &format!("seed={}", worst.seed)]);
    assert_eq!(alone.policies[0].totals.success_rate, Some(worst.success_rate));
}

#[test]
fn a_winner_that_needs_hints_is_found_out() {
    let text = r#"
        runs = 3
        server = { rpm = 6, tpm = "1M" }
        traffic = [{ arrivals.burst.count = 20, concurrency = 1, input_tokens = 1, output_tokens = 1 }]
        policy = [
            { name = "trusting", max_attempts = 2, backoff.base = "1ms" },
            { name = "stubborn", max_attempts = 99, retry_after.use = "ignore", backoff = { base = "2s", cap = "2s" } },
        ]
    "#;
    let scenario = scenario(text, &[]);
    let results = crate::compare(&scenario).unwrap();
    let robustness = study::robustness(&scenario, &results, &|_| ()).unwrap();
    let lost: Vec<_> =
        robustness.reruns.iter().filter(|it| !it.lead_holds).map(|it| it.set.join(" ")).collect();
    assert_eq!(robustness.reruns.len(), 6);
    assert_eq!(lost, ["server.retry_after=none"]);
    assert!(robustness.summary.contains("trusting loses the lead"), "{}", robustness.summary);
}

#[test]
fn a_large_comparison_is_not_rerun_unasked_and_says_so() {
    let scenario = scenario(CALM, &[]);
    let mut results = crate::compare(&scenario).unwrap();
    assert!(!study::robustness_if_quick(&scenario, &results, &|_| ()).reruns.is_empty());
    results.policies[0].tally.attempts = 9_000_000;
    let skipped = study::robustness_if_quick(&scenario, &results, &|_| ());
    assert!(skipped.reruns.is_empty() && skipped.summary.contains("--robustness"));
}
