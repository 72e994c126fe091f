//! Where timing cannot matter, a live run gives exactly what the simulator gives.

use crate::support::{Project, Ran, THRICE_AT_ONCE, burst};
use retrylab_mock::Mock;
use retrylab_mock::model::ReplyKind;
use serde_json::Value;

#[track_caller]
fn same_as_simulated(scenario: &str, options: &[&str]) -> Ran {
    let project = Project::new(&format!("drain = '300d'\n{scenario}"));
    let (live, simulated) = (project.load(options).exits(0), project.simulate().exits(0));
    for key in [
        "succeeded",
        "attempts",
        "replies",
        "failures",
        "retries_by",
        "truncated",
        "cost_usd",
        "wasted_cost_usd",
    ] {
        let total = |ran: &Ran| ran.json["policies"][0]["totals"][key].clone();
        assert_eq!(total(&live), total(&simulated), "{key} with {options:?} of\n{scenario}");
    }
    live
}

fn incident(keys: &str) -> String {
    format!("[[server.incident]]\nlasting = '300d'\n{keys}\n")
}

#[test]
fn every_reply_is_told_apart_in_each_api_streamed_or_not() {
    for kind in
        ReplyKind::ALL.iter().filter(|kind| !matches!(kind, ReplyKind::Ok | ReplyKind::Timeout))
    {
        for (api, stream) in
            [("chat", false), ("chat", true), ("responses", false), ("responses", true)]
        {
            let scenario = burst(2, &format!("stream = {stream}"), THRICE_AT_ONCE)
                + &incident(&format!("error = '{kind}'"));
            assert_eq!(same_as_simulated(&scenario, &["--api", api]).total("attempts"), 6.0);
        }
    }
}

#[test]
fn sizes_prices_and_caps_survive_the_wire() {
    let traffic = "cached_share = '40%'\nmax_tokens = { uniform = [2, 12] }\nservice_tier = 'fast'\nstream = ";
    for (api, stream) in
        [("chat", false), ("chat", true), ("responses", false), ("responses", true)]
    {
        let scenario = burst(40, &format!("{traffic}{stream}"), "")
            .replace("= 50", "= { uniform = [1, 9000] }");
        let live = same_as_simulated(&scenario, &["--api", api]);
        assert!(live.total("succeeded") == 40.0 && live.total("truncated") > 0.0);
        assert_eq!(live.json["timing"][0]["first_token"]["p99"].is_f64(), stream);
    }
}

#[test]
fn a_stream_that_fails_after_output_is_billed_and_not_replayed() {
    for api in ["chat", "responses"] {
        let scenario = burst(3, "stream = true", THRICE_AT_ONCE)
            + &incident("error = 'stream_error'\nafter_first_token = true");
        let live = same_as_simulated(&scenario, &["--api", api]);
        assert!(live.total("attempts") == 3.0 && live.total("wasted_cost_usd") > 0.0);
    }
}

#[test]
fn a_stall_ends_at_the_policys_timeout() {
    let scenario =
        burst(2, "", &format!("{THRICE_AT_ONCE}\ntimeout = '1h'")) + &incident("error = 'timeout'");
    let live = same_as_simulated(&scenario, &["--speed", "10000"]);
    assert!(live.total("replies.timeout") == 6.0 && live.total("finish") >= 3.0 * 3600.0);
}

#[test]
fn limits_projects_and_fallback_apply() {
    let server =
        "rpd = 20\nmodels.small = {}\nprojects.search = { rpd = 12, keys = ['sk-1'] }\nlatency";
    let scenario =
        burst(30, "project = 'search'", "max_attempts = 1\nfallback = { model = 'small' }");
    let live = same_as_simulated(&scenario.replacen("latency", server, 1), &[]);
    assert_eq!((live.total("succeeded"), live.total("retries_by.fallback")), (24.0, 18.0));
}

#[test]
fn batches_go_through_the_files_and_batches_routes() {
    let scenario = burst(
        25,
        "deferrable = true\ncached_share = '20%'",
        "batch = { gather = '1s' }",
    )
    .replacen("latency", "batch_queue = 500\nbatch_turnaround = '20s'\nlatency", 1);
    for api in ["chat", "responses"] {
        let live = same_as_simulated(&scenario, &["--speed", "100", "--api", api]);
        // Ten jobs fit the queue at a time.
        assert!(live.total("succeeded") == 25.0 && live.total("finish") >= 60.0);
    }
}

#[test]
fn each_form_of_hint_is_waited_out() {
    for form in ["seconds", "milliseconds", "date", "message"] {
        let scenario =
            burst(1, "", "max_attempts = 2\ntimeout = 'none'\nbackoff = { base = '0s' }").replacen(
                "latency",
                &format!("retry_after = '{form}'\nlatency"),
                1,
            ) + &incident("error = 'rpm'\nretry_after = '5m'");
        let live = same_as_simulated(&scenario, &["--speed", "2000"]);
        assert!(live.total("finish") >= 300.0, "{form}");
    }
}

#[test]
fn compare_shows_both_and_a_failed_check_exits_1() {
    let scenario =
        burst(5, "", "") + "[[policy]]\npreset = 'ideal'\n[[check]]\nexpect = ['attempts < 5']";
    let live = Project::new(&scenario).load(&["--compare"]).exits(1).says("`ideal` is left out");
    let attempts = &live.json["comparison"][1];
    assert_eq!((&attempts["metric"], &attempts["simulated"]), (&"attempts".into(), &5.0.into()));
    assert_eq!((&live.json["mode"], &live.json["seeds"]), (&"live".into(), &vec![1].into()));
}

#[test]
fn a_running_mock_is_reset_for_each_policy_and_seed() {
    let mock = Mock::from_toml("tier = 'unlimited'\nrpd = 7").unwrap().start().unwrap();
    let project =
        Project::new(&(burst(10, "", "max_attempts = 1") + "[[policy]]\npreset = 'no-retry'"));
    let live = project.load(&["--url", &mock.base_url(), "--runs", "2"]).exits(0);
    let succeeded = |policy: &Value| policy["totals"]["succeeded"].as_f64();
    assert_eq!(
        live.json["policies"].as_array().unwrap().iter().map(succeeded).collect::<Vec<_>>(),
        [Some(7.0); 2]
    );
    let again =
        project.load(&["--url", &mock.base_url(), "--no-reset", "--policy", "mine"]).exits(0);
    assert_eq!((again.total("succeeded"), mock.stats().requests), (0.0, 20));
}

#[test]
fn a_running_mock_is_told_the_traffic_that_the_ramp_has_seen() {
    // Without that, the ramp's floor would let only the first request in.
    let server = "tier = 'unlimited'\nramp = { floor = 1 }";
    let mock = Mock::from_toml(server).unwrap().start().unwrap();
    let steady =
        burst(1, "", "max_attempts = 1").replace("burst = { count = 1 }", "constant = '50/s'");
    let scenario =
        "duration = '200ms'\n".to_owned() + &steady.replace("tier = 'unlimited'", server);
    assert_eq!(
        Project::new(&scenario).load(&["--url", &mock.base_url()]).exits(0).total("succeeded"),
        10.0
    );
}
