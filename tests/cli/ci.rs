//! What CI relies on: exit codes, JUnit and baselines.

use crate::sandbox::{COIN, Sandbox};

fn checked(expect: &str) -> String {
    format!("{COIN}\ncheck = [{{ policy = 'once', expect = '{expect}' }}]")
}

#[test]
fn a_failed_check_shows_what_was_expected_and_how_to_replay_it() {
    let sandbox = Sandbox::new(checked("attempts > 200"));
    let ran = sandbox.run("run s.toml --no-report --seed 7 --threads 1 --junit junit.xml", 1);
    for text in [ran.stdout, sandbox.read("junit.xml").replace("&gt;", ">")] {
        assert!(text.contains("expected attempts > 200, got 200"), "{text}");
        assert!(text.contains("retrylab run s.toml --policy once --seed 7 --runs 5"), "{text}");
    }
    let ran = sandbox.run("run s.toml --no-report --policy thrice --junit junit.xml", 0);
    assert!(
        ran.stdout.contains("Checks: 1 skipped") && sandbox.read("junit.xml").contains("<skipped")
    );
}

#[test]
fn a_folder_has_one_summary_and_one_exit_code() {
    let sandbox = Sandbox::new(COIN);
    sandbox.write("all/bad.toml", checked("attempts > 200"));
    sandbox.write("all/s.toml", checked("attempts == 200"));
    assert!(
        sandbox
            .run("run all s.toml --out out --junit junit.xml", 1)
            .stdout
            .contains("3 scenarios, 1 failed")
    );
    assert_eq!(Vec::from_iter(sandbox.files("out").into_keys()), ["bad", "s", "s-2", "summary.md"]);
    assert_eq!(sandbox.read("junit.xml").matches("<testsuite ").count(), 3);
    assert_eq!(sandbox.run("run all --no-report --format json", 1).stdout.lines().count(), 2);
}

fn with_baseline() -> Sandbox {
    let sandbox = Sandbox::new(COIN);
    sandbox.write("old.json", sandbox.run("run s.toml --no-report --format json", 0).stdout);
    sandbox
}

#[test]
fn a_baseline_fails_a_regression_and_passes_an_improvement() {
    let sandbox = with_baseline();
    let run = |more: &str, code| {
        sandbox
            .run(format!("run s.toml --no-report --baseline old.json {more}").trim(), code)
            .stdout
    };
    assert!(run("", 0).contains("0 regressions in 10 figures"));
    assert!(
        run("--set policy.thrice.max_attempts=2", 1).contains("REGRESSED thrice: success_rate was")
    );
    run("--set server.overload.probability=10%", 0);
    // Exactly a fifth more for each success.
    let dearer = "--set traffic.calls.input_tokens=130";
    assert!(run(dearer, 1).contains("cost_per_success_usd was"));
    run(&format!("{dearer} --tolerance 25%"), 0);
    run("--tolerance 5", 2);
}

#[test]
fn a_baseline_that_could_never_fail_is_bad_input() {
    let sandbox = with_baseline();
    sandbox.write("empty.json", "");
    sandbox.write("other.json", "{\"a\": 1}");
    for arguments in
        ["missing.json", "empty.json", "other.json", "s.toml", "old.json --policy no-retry"]
    {
        sandbox.run(&format!("run s.toml --no-report --baseline {arguments}"), 2);
    }
}

#[test]
fn a_regression_does_not_become_the_baseline() {
    let sandbox = Sandbox::new(COIN);
    sandbox.run("run s.toml --out out", 0);
    let before = sandbox.read("out/results.json");
    sandbox.run(
        "run s.toml --out out --baseline out/results.json --set policy.thrice.max_attempts=1",
        1,
    );
    assert_eq!(sandbox.read("out/results.json"), before);
}

#[test]
fn completions_name_the_options() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        assert!(
            Sandbox::empty().run(&format!("completions {shell}"), 0).stdout.contains("baseline")
        );
    }
}
