//! Arrivals keep to the clock, and a run that could not says so.

use crate::support::{Project, Stub, burst, reply};
use std::{sync::Mutex, thread, time::Duration};

fn steady(rate: &str, duration: &str, traffic: &str) -> String {
    let arrivals = format!("constant = '{rate}'");
    format!("duration = '{duration}'\n")
        + &burst(1, traffic, "").replace("burst = { count = 1 }", &arrivals)
}

#[test]
fn a_server_that_freezes_for_two_seconds_shows_in_the_percentiles() {
    // With one slot a closed loop would record a single slow request of 150, which p99 misses.
    for traffic in ["concurrency = 1", ""] {
        let awake = Mutex::new(());
        let stub = Stub::new(move |number| {
            let _others_wait = awake.lock().unwrap();
            thread::sleep(Duration::from_secs(if number == 10 { 2 } else { 0 }));
            reply(200, "", "{}")
        });
        let live =
            Project::new(&steady("50/s", "3s", traffic)).load(&["--url", &stub.url]).exits(0);
        assert_eq!(live.total("succeeded"), 150.0);
        assert!(live.total("latency.p99") > 1.9 && live.total("latency.p90") > 1.5, "{live:?}");
    }
}

#[test]
fn a_run_that_cannot_keep_up_says_so_and_exits_3() {
    // At this speed two seconds of the scenario are two microseconds.
    let project = Project::new(&burst(50, "", "timeout = 'none'").replacen(
        "[server]",
        "drain = '300d'\n[server]",
        1,
    ));
    let mut command = project.retrylab(&[
        "load",
        "scenario.toml",
        "--format",
        "json",
        "--speed",
        "1000000",
        "--no-report",
    ]);
    let live =
        crate::support::Ran::from(command.output().unwrap()).exits(3).says("could not keep up");
    assert_eq!(live.json["kept_up"], false);
    assert!(live.json["timing"][0]["send_lag"]["p99"].as_f64().unwrap() > 2.0);
}

#[test]
fn the_drain_ends_a_run_whose_server_never_answers() {
    let scenario = format!(
        "drain = '1s'\n{}[[server.incident]]\nlasting = '1h'\nerror = 'timeout'",
        burst(3, "", "")
    );
    let live = Project::new(&scenario).load(&[]).exits(0);
    assert_eq!((live.total("unfinished"), live.total("replies.cut_off")), (3.0, 3.0));
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_sending_and_still_writes_the_report() {
    use rustix::process::{Pid, Signal, kill_process};
    use std::process::Stdio;
    let (stub, project) =
        (Stub::always(reply(200, "", "{}")), Project::new(&steady("20/s", "2m", "")));
    let mut command = project.loader(&["--url", &stub.url, "--out", "out"]);
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    crate::support::wait_until(|| stub.requests().len() >= 3);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let live =
        crate::support::Ran::from(child.wait_with_output().unwrap()).exits(3).says("partial");
    assert!((3.0..2400.0).contains(&live.total("attempts")));
    let written: serde_json::Value =
        serde_json::from_str(&project.read("out/results.json")).unwrap();
    assert_eq!((&written["partial"], &written["stopped"]), (&true.into(), &"interrupted".into()));
}

#[cfg(unix)]
#[test]
fn running_out_of_descriptors_is_not_blamed_on_the_server() {
    let mock = retrylab_mock::Mock::tier("unlimited").unwrap().start().unwrap();
    let project =
        Project::new(&burst(200, "", "").replace("first_token = '0s'", "first_token = '1m'"));
    let script = r#"ulimit -n 64; "$0" load scenario.toml --format json --no-report --url "$1""#;
    let mut command = std::process::Command::new("sh");
    command
        .args(["-c", script, crate::support::RETRYLAB, &mock.base_url()])
        .current_dir(project.0.path());
    let live =
        crate::support::Ran::from(command.output().unwrap()).exits(3).says("no more connections");
    assert_eq!(
        (live.total("replies.connection"), &live.json["stopped"]),
        (0.0, &"exhausted".into())
    );
}
