//! What is sent, and what is never sent or written. The guard on other machines is tested where it
//! is defined, with no socket in reach.

use crate::support::{Project, Ran, Stub, THRICE_AT_ONCE, burst, reply};
use std::fs;

#[test]
fn max_requests_counts_retries_and_marks_the_results_partial() {
    let stub = Stub::always(reply(503, "", ""));
    let project = Project::new(&burst(4, "", THRICE_AT_ONCE));
    let live =
        project.load(&["--url", &stub.url, "--max-requests", "7"]).exits(3).says("--max-requests");
    assert_eq!(
        (stub.requests().len(), live.total("attempts"), live.total("replies.overloaded")),
        (7, 7.0, 7.0)
    );
    assert_eq!(
        (&live.json["partial"], &live.json["stopped"]),
        (&true.into(), &"max_requests".into())
    );
    let enough = project.load(&["--url", &stub.url, "--max-requests", "12"]).exits(0);
    assert_eq!(enough.json["partial"], false);
}

#[test]
fn max_requests_covers_all_policies_and_seeds() {
    let project = Project::new(
        &(burst(4, "", "") + "[[policy]]\npreset = 'no-retry'\n[[policy]]\npreset = 'grpc'"),
    );
    let covered = |most| {
        let live = project.load(&["--max-requests", most, "--runs", "3"]).exits(3);
        ["policies", "seeds"].map(|key| live.json[key].as_array().unwrap().len())
    };
    assert_eq!(covered("6"), [2, 1]);
    assert_eq!(covered("23"), [3, 1]);
    assert_eq!(covered("25"), [3, 2]);
}

#[test]
fn a_key_is_sent_only_when_named_and_is_written_nowhere() {
    const KEY: &str = "sk-hush-123";
    let echo = format!(r#"{{"error":{{"message":"Incorrect key {KEY}","code":"{KEY}"}}}}"#);
    let (stub, project) = (Stub::always(reply(401, "", &echo)), Project::new(&burst(1, "", "")));
    let load = |options: &[&str]| -> Ran {
        let mut command =
            project.loader(&["--url", &stub.url, "--out", "out", "--attempts", "attempts"]);
        command.args(options).env("OPENAI_API_KEY", KEY).output().unwrap().into()
    };
    load(&[]).exits(0);
    let named = load(&["--api-key-env", "OPENAI_API_KEY", "-H", "X-Team: hush"]).exits(0);
    let [without, with] = &stub.requests()[..] else { panic!("two runs of one request") };
    assert!(!without.contains(KEY) && with.contains(&format!("authorization: Bearer {KEY}\r\n")));
    assert!(with.contains("x-team: hush\r\n"));

    let mistaken = load(&["--api-key-env", KEY]).exits(2);
    let mut written = format!("{named:?}{mistaken:?}{}", project.read("attempts"));
    for file in fs::read_dir(project.0.path().join("out")).unwrap() {
        written += &fs::read_to_string(file.unwrap().path()).unwrap_or_default();
    }
    assert!(written.contains("no_access") && !written.contains("hush"));
}

#[test]
fn another_server_takes_one_policy_and_real_time() {
    let stub = Stub::always(reply(200, "", "{}"));
    let project = Project::new(&(burst(1, "", "") + "[[policy]]\npreset = 'no-retry'"));
    project.load(&["--url", &stub.url]).exits(2).says("--policy: mine, no-retry");
    project.load(&["--url", &stub.url, "--policy", "mine", "--runs", "2"]).exits(2).says("--runs");
    project
        .load(&["--url", &stub.url, "--policy", "mine", "--speed", "2"])
        .exits(2)
        .says("--speed");
    project.load(&["--url", &stub.url, "--policy", "ideal"]).exits(2).says("retrylab run");
    assert_eq!(stub.requests().len(), 0);
}
