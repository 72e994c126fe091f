use crate::sandbox::Sandbox;

/// The bucket holds 500 requests, so it takes up to 2.5 times this burst.
const BURST: &str = r#"
    runs = 2
    server = { tier = "tier-1" }
    traffic = [{ name = "t", arrivals.burst.count = 200, input_tokens = 100, output_tokens = 10 }]
    policy = [{ preset = "no-retry" }]
    check = [{ expect = "success_rate == 100%" }]
"#;

fn summaries(sandbox: &Sandbox, vary: &str, code: i32) -> Vec<String> {
    let json = sandbox.run(&format!("sweep s.toml --no-report --format json {vary}"), code).json();
    json["holds"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["summary"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn says_how_far_the_checks_hold() {
    let sandbox = Sandbox::new(BURST);
    for (vary, code, expected) in [
        (
            "--vary scale=2..3:0.2",
            1,
            &["holds up to 2.4 times today's traffic, and fails at 2.6"][..],
        ),
        (
            "--vary scale=3,1,2 --set scale=2",
            1,
            &["holds up to 1 times today's traffic, and fails at 1.5"],
        ),
        ("--vary server.rpm=100..400:x2", 1, &["holds from 200, and fails at 100"]),
        ("--vary server.tier=free,tier-1,tier-2", 1, &["holds at tier-1 and tier-2"]),
        ("--vary traffic.t.clients=1,9", 0, &["holds at every value tried, up to 9"]),
        (
            "--vary scale=2,3 --vary server.rpm=100,500",
            1,
            &["fails at every value tried", "holds up to 2 times today's traffic, and fails at 3"],
        ),
    ] {
        assert_eq!(summaries(&sandbox, vary, code), expected);
    }
}

#[test]
fn a_point_is_the_run_with_the_same_settings() {
    let sandbox = Sandbox::new(BURST);
    let sweep = sandbox.run("sweep s.toml --no-report --format json --vary scale=1,3 --vary policy.no-retry.max_attempts=1,4", 1).json();
    let run = sandbox.run("run s.toml --no-report --format json --set scale=3 --set policy.no-retry.max_attempts=1", 1).json();
    assert_eq!(sweep["points"][2]["policies"], run["policies"]);
    assert_eq!(sweep["points"][2]["scenario"], run["scenario"]);
}

#[test]
fn its_report_repeats_and_serves_as_a_baseline() {
    let sandbox = Sandbox::new(BURST);
    let sweep = "sweep s.toml --vary scale=1,2 --vary traffic.t.clients=1,2";
    sandbox.run(&format!("{sweep} --threads 1"), 0);
    sandbox.run(&format!("{sweep} --threads 2 --out again"), 0);
    assert!(sandbox.files("retrylab-out/s-sweep") == sandbox.files("again"));
    assert_eq!(sandbox.read("again/sweep.csv").lines().count(), 5);
    sandbox.run("sweep s.toml --no-report --vary scale=2.1 --baseline again/results.json", 2);
    sandbox.write("s.toml", BURST.replace("output_tokens = 10", "output_tokens = 100"));
    assert!(
        sandbox
            .run(&format!("{sweep} --no-report --baseline again/results.json"), 1)
            .stdout
            .contains("REGRESSED")
    );
}

#[test]
fn bad_grids_are_refused_before_any_run() {
    let sandbox = Sandbox::new(BURST);
    for (vary, cause) in [
        ("scale=1..100:1 --vary server.rpm=1..100:1", "the limit is 2,000"),
        ("scale=1..30:1 --runs 10000", "the limit is 200,000"),
        ("server.tier=tier-1,teir-2", "did you mean `tier-2`?"),
        ("scal=1,2", "did you mean `scale`?"),
        ("scale=1 --vary scale=2", "varied twice"),
        ("scale=1 --vary runs=2 --vary seed=3", "one key or two"),
        ("seed=1,2 --seed 3", "override"),
    ] {
        let ran = sandbox.run(&format!("sweep s.toml --vary {vary}"), 2);
        assert!(ran.stderr.contains(cause), "{}", ran.stderr);
    }
    assert_eq!(sandbox.files(".").len(), 1);
}
