use crate::sandbox::Sandbox;
use retrylab::{Options, Scenario, Source};

#[test]
fn every_bundled_scenario_has_checks_that_hold() {
    for source in Source::bundled() {
        let scenario =
            Scenario::load(&source, &Options { runs: Some(1), ..Options::default() }).unwrap();
        let results = retrylab::compare(&scenario).unwrap();
        assert!(!results.checks.is_empty(), "{}", source.name());
        assert_eq!(results.failed_checks().next(), None, "{}", source.name());
        if ["midnight-batch", "deploy-stampede"].contains(&source.name()) {
            let rates = || results.policies.iter().filter_map(|it| it.totals.success_rate);
            assert!(
                rates().fold(0.0, f64::max) - rates().fold(1.0, f64::min) > 0.2,
                "{}",
                source.name()
            );
            for policy in results.policies.iter().filter(|policy| policy.rank.is_some()) {
                let replies =
                    ["slow_down", "rpm", "tpm"].map(|it| policy.totals.replies.get(it) > 0.0);
                assert_eq!(
                    replies,
                    [true, false, false],
                    "{} under {}",
                    source.name(),
                    policy.name
                );
            }
        }
    }
}

#[test]
#[ignore = "needs a release build"]
fn they_hold_over_their_own_seeds_and_over_others() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios");
    for seed in ["--seed=1", "--seed=500"] {
        let ran = Sandbox::release().call(&["run", folder, "--no-report", seed]);
        assert_eq!(ran.code, 0, "{}", ran.stdout);
    }
}
