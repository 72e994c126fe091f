use crate::support::{metric, run_binary};
use retrylab::scenario::{Options, Scenario, Source};

#[test]
fn every_bundled_scenario_has_checks_that_hold() {
    for source in Source::bundled() {
        let scenario =
            Scenario::load(&source, &Options { runs: Some(1), ..Options::default() }).unwrap();
        let results = retrylab::sim::compare(&scenario, &|_| ()).unwrap();
        assert!(!results.checks.is_empty(), "{}", source.stem);
        assert_eq!(results.failed_checks().next(), None, "{}", source.stem);
        if ["midnight-batch", "deploy-stampede"].contains(&source.stem.as_str()) {
            let rates = || results.policies.iter().filter_map(|it| it.totals.success_rate);
            assert!(
                rates().fold(0.0, f64::max) - rates().fold(1.0, f64::min) > 0.2,
                "{}",
                source.stem
            );
            for policy in results.policies.iter().filter(|policy| policy.rank.is_some()) {
                let replies = ["slow_down", "rpm", "tpm"]
                    .map(|it| metric(&policy.totals, &format!("replies.{it}")) > 0.0);
                assert_eq!(replies, [true, false, false], "{} under {}", source.stem, policy.name);
            }
        }
    }
}

#[test]
#[ignore = "needs a release build"]
fn they_hold_over_their_own_seeds_and_over_others() {
    let release =
        std::env::var("RETRYLAB_RELEASE_BINARY").expect("RETRYLAB_RELEASE_BINARY names the build");
    for seed in ["--seed=1", "--seed=500"] {
        let arguments = ["run", "scenarios", "--no-report", seed];
        let finished =
            run_binary(release.as_ref(), env!("CARGO_MANIFEST_DIR").as_ref(), &arguments);
        assert_eq!(finished.code, 0, "{}", finished.stdout);
    }
}
