use crate::sandbox::Sandbox;
use std::collections::BTreeMap;

/// What a run prints, and the files that it writes.
fn outputs(sandbox: Sandbox, options: &[&str]) -> (String, BTreeMap<String, Vec<u8>>) {
    let run = ["run", "outage-recovery", "--runs=3", "--set=scale=0.1", "--format=json", "--out=."];
    let ran = sandbox.call(&[&run, options].concat());
    assert!(ran.code <= 1 && sandbox.files(".").len() > 10, "{}", ran.stderr);
    (ran.stdout, sandbox.files("."))
}

#[test]
fn one_thread_and_two_give_the_same_bytes() {
    let with = |threads| outputs(Sandbox::empty(), &["--threads", threads]);
    assert!(with("1") == with("2"));
}

#[test]
fn a_lone_run_is_the_same_when_a_spare_thread_makes_its_jobs() {
    let with = |threads| {
        let lone = ["run", "midnight-batch", "--runs=1", "--policy=full-jitter", "--format=json"];
        Sandbox::empty().call(&[&lone[..], &["--no-report", "--threads", threads]].concat()).json()
    };
    assert_eq!(with("1"), with("2"));
}

#[test]
#[ignore = "needs a release build"]
fn debug_and_release_give_the_same_bytes() {
    let log = ["--attempts=attempts.jsonl"];
    assert!(outputs(Sandbox::empty(), &log) == outputs(Sandbox::release(), &log));
}

#[test]
fn a_policy_s_numbers_depend_on_the_seed_and_not_on_its_company() {
    let last_totals = |arguments: &[&str]| {
        let base = [
            "run",
            "deploy-stampede",
            "--runs=1",
            "--set=duration=4m",
            "--format=json",
            "--no-report",
        ];
        let mut json = Sandbox::empty().call(&[&base, arguments].concat()).json();
        json["policies"].as_array_mut().unwrap().pop().unwrap()["totals"].take()
    };
    let alone = last_totals(&["--policy=full-jitter"]);
    assert_eq!(
        alone,
        last_totals(&["--policy=equal-jitter", "--policy=recommended", "--policy=full-jitter"])
    );
    assert_ne!(alone, last_totals(&["--policy=full-jitter", "--seed=2"]));
}
