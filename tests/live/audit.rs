//! The audited program is `retrylab load` itself, so what it should find is known. The real SDKs
//! are audited in `tests/sdk`.

use crate::support::{Project, RETRYLAB, Ran, burst, wait_until};
use rustix::process::{Pid, Signal, kill_process};
use std::process::{Command, Stdio};

const CALL: &str = r#""$0" load scenario.toml --url "$OPENAI_BASE_URL" --no-reset --no-report"#;

fn auditor(project: &Project, options: &[&str], script: &str) -> Command {
    let mut command = project.retrylab(&["audit", "--format", "json"]);
    command.args(options).args(["--", "sh", "-c", script, RETRYLAB]);
    command
}

fn audit(project: &Project, options: &[&str], script: &str) -> Ran {
    auditor(project, options, script).output().unwrap().into()
}

fn attempts(ran: &Ran, key: &str) -> Vec<u64> {
    ran.json["probes"].as_array().unwrap().iter().map(|seen| seen[key].as_u64().unwrap()).collect()
}

fn broken(ran: &Ran) -> Vec<&str> {
    let rules = ran.json["rules"].as_array().unwrap().iter();
    rules.filter(|it| it["kept"] == false).map(|it| it["rule"].as_str().unwrap()).collect()
}

/// Whether the process whose id is in `pid` has ended; nobody may have collected it yet.
fn has_ended(project: &Project) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{}/status", project.read("pid").trim()));
    status.map_or(true, |status| status.contains("zombie"))
}

#[test]
fn a_careful_client_passes() {
    let policy = "backoff = { base = '1s', jitter = [0.3, 1.0] }\nretry_after = { max = '1m' }";
    let found =
        audit(&Project::new(&burst(3, "stream = true", policy)), &["--parallel"], CALL).exits(0);
    assert_eq!(attempts(&found, "attempts"), [3, 1, 3, 3, 1, 1, 1, 1]);
    assert_eq!(attempts(&found, "policy_attempts"), attempts(&found, "attempts"));
    assert_eq!(
        (found.json["rules"].as_array().unwrap().len(), &found.json["jitter"]),
        (9, &"yes".into())
    );
}

#[test]
fn a_careless_client_breaks_the_rules_and_its_policy_can_be_simulated() {
    let policy = "max_attempts = 12\nretry_on = 'any'\nretry_partial_output = true\n\
                  backoff = { base = '0s' }\nretry_after = { use = 'ignore' }";
    let project = Project::new(&burst(1, "stream = true", policy));
    let found = audit(&project, &[], CALL).exits(1);
    for rule in ["hint", "long-hint", "quota", "too-large", "invalid", "stream-error", "attempts"] {
        assert!(broken(&found).contains(&rule), "{rule} in {found:?}");
    }
    let jobs = burst(1, "", "").split("[[policy]]").next().unwrap().to_owned();
    let incident = "[[server.incident]]\nlasting = '1d'\nerror = 'quota'\n";
    let simulated =
        Project::new(&(jobs + incident + &project.read("retrylab-out/audit/policy.toml")));
    assert_eq!(simulated.simulate().exits(0).total("attempts"), 12.0);
    // A second audit knows the files for its own.
    audit(&project, &["--probe", "invalid"], CALL).exits(1);
}

#[test]
fn a_waived_rule_is_reported_and_does_not_fail() {
    let project = Project::new(&burst(
        1,
        "",
        "retry_on = 'any'\nbackoff = { base = '200ms', jitter = 'none' }",
    ));
    let waived = audit(&project, &["--probe", "quota", "--waive", "quota,jitter"], CALL).exits(0);
    assert!(broken(&waived).contains(&"quota"));
    audit(&project, &["--probe", "quota", "--waive", "jitter"], CALL).exits(1);
}

#[test]
fn a_loop_outside_the_client_is_counted_even_if_its_requests_differ() {
    let project = Project::new(
        &(burst(1, "", "max_attempts = 2") + "[[check]]\nexpect = ['succeeded == 1']"),
    );
    let script = format!("for seed in 1 2 3; do {CALL} --seed $seed && break; done");
    assert_eq!(attempts(&audit(&project, &["--probe", "overloaded"], &script), "attempts"), [6]);
}

#[test]
fn equal_calls_are_not_taken_for_retries() {
    audit(&Project::new(&burst(1, "", "")), &[], &format!("{CALL}; {CALL}"))
        .exits(3)
        .says("same request 2 times");
}

#[test]
fn a_program_that_never_calls_is_an_error_and_never_sees_the_real_key() {
    let project = Project::new("");
    let mut command = auditor(&project, &[], r#"echo "I got $OPENAI_API_KEY""#);
    let found = Ran::from(command.env("OPENAI_API_KEY", "sk-real").output().unwrap());
    found.exits(3).says("never called the mock").says("I got sk-retrylab-audit-dummy-key");
    Ran::from(project.retrylab(&["audit", "--", "./missing"]).output().unwrap())
        .exits(2)
        .says("cannot run");
}

#[test]
fn what_the_program_started_ends_at_the_timeout_and_at_ctrl_c() {
    const HANG: &str = "sleep 300 & echo $! > starting; mv starting pid; wait";
    let project = Project::new("");
    audit(&project, &["--timeout", "5s"], HANG).exits(3).says("was stopped after 5s");
    wait_until(|| has_ended(&project));

    let project = Project::new("");
    let child = auditor(&project, &[], HANG).stderr(Stdio::piped()).spawn().unwrap();
    wait_until(|| project.0.path().join("pid").exists());
    assert!(!has_ended(&project));
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    Ran::from(child.wait_with_output().unwrap()).exits(3).says("interrupted");
    wait_until(|| has_ended(&project));
}
