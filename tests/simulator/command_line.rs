use crate::support::{OPEN, retrylab, run_file, scenario};
use serde_json::{Value, json};

fn checked(checks: &str) -> String {
    let traffic = "name = 'work', arrivals.burst.count = 600";
    scenario(
        &format!("runs = 2\ncheck = [{checks}]"),
        &format!("{OPEN}, rpm = 500"),
        traffic,
        "max_attempts = 1",
    )
}

#[test]
fn checks_set_the_exit_code() {
    for (expect, code) in [
        ("succeeded == 500", 0),
        ("success_rate >= 83.3%", 0),
        ("success_rate >= 0.834", 1),
        ("latency.p99 <= 1s", 0),
        ("latency.p99 < 1s", 1),
        ("replies.rpm != 100", 1),
        ("cost_usd <= $0.05", 0),
    ] {
        assert_eq!(
            run_file(checked(&format!("{{ traffic = 'work', expect = '{expect}' }}")), &[]).code,
            code,
            "{expect}"
        );
    }
}

#[test]
fn a_check_on_a_metric_without_a_value_fails() {
    let finished = run_file(
        checked("{ expect = 'latency.p99 < 1h' }"),
        &["--set=server.tier=free", "--format=json"],
    );
    let check = &finished.json()["checks"][0];
    assert_eq!(
        (finished.code, &check["value"], &check["passed"]),
        (1, &Value::Null, &json!(false))
    );
}

#[test]
fn checks_on_policies_that_are_left_out_are_skipped() {
    let text = checked("{ policy = 'tried', expect = 'jobs == 0' }, { expect = 'jobs == 600' }");
    let finished = run_file(text, &["--policy=openai-python@3.77", "--format=json"]);
    let json = finished.json();
    assert_eq!(
        (finished.code, &json["checks"][0]["skipped"], &json["checks"][1]["passed"]),
        (0, &json!(true), &json!(true))
    );
    assert_eq!(json["policies"][0]["preset"], "openai-python@3.77.0");
}

#[test]
fn set_reaches_any_key() {
    let succeeded = |settings: &[&str]| {
        let finished = run_file(checked(""), &[&["--format=json"], settings].concat());
        finished.json()["policies"][0]["totals"]["succeeded"].as_f64().unwrap()
    };
    assert_eq!(succeeded(&["--set=server.rpm=550"]), 550.0);
    assert_eq!(succeeded(&["--set=traffic.work.arrivals.burst.count=7"]), 7.0);
    assert_eq!(
        succeeded(&["--set=traffic.0.arrivals={ constant = '2/s' }", "--set=duration=4s"]),
        8.0
    );
    assert_eq!(succeeded(&["--set=policy.*.pace.rpm=400"]), 600.0);
    assert_eq!(
        succeeded(&[
            "--set=server.models.gpt-6.3-astra.rpm=9",
            "--set=traffic.work.model=gpt-6.3-astra"
        ]),
        9.0
    );
    assert_eq!(
        succeeded(&["--policy=patient-jitter", "--set=policy.patient-jitter.max_attempts=1"]),
        500.0
    );
}

#[test]
fn the_attempt_log_agrees_with_the_totals() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("my.toml"), checked("")).unwrap();
    let arguments = [
        "run",
        "my.toml",
        "--no-report",
        "--format=json",
        "--policy=openai-python",
        "--attempts=log.jsonl",
    ];
    let (logged, plain) =
        (retrylab(folder.path(), &arguments), retrylab(folder.path(), &arguments[..5]));
    assert_eq!(logged.stdout, plain.stdout);
    let log = std::fs::read_to_string(folder.path().join("log.jsonl")).unwrap();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let totals = &logged.json()["policies"][0]["totals"];
    let per_seed =
        |wanted: fn(&&Value) -> bool| json!(lines.iter().filter(wanted).count() as f64 / 2.0);
    assert_eq!(per_seed(|_| true), totals["attempts"]);
    assert_eq!(per_seed(|line| line["attempt"] != 1), totals["retries"]);
    assert_eq!(
        per_seed(|line| line["status"] == 429 && line["retry_after"] == 1.0),
        totals["replies"]["rpm"]
    );
}

#[test]
fn init_writes_a_scenario_that_passes_and_replaces_nothing() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(retrylab(folder.path(), &["init"]).code, 0);
    assert_eq!(retrylab(folder.path(), &["run", ".", "--runs=1", "--no-report"]).code, 0);
    std::fs::write(folder.path().join("scenario.toml"), "mine").unwrap();
    assert_eq!(retrylab(folder.path(), &["init"]).code, 2);
    assert_eq!(std::fs::read_to_string(folder.path().join("scenario.toml")).unwrap(), "mine");
}

#[test]
fn whatever_is_listed_can_be_shown() {
    let folder = std::env::temp_dir();
    let listed = retrylab(&folder, &["list"]).stdout;
    let names: Vec<&str> =
        listed.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert!(["midnight-batch", "full-jitter", "tier-3"].iter().all(|name| names.contains(name)));
    assert!(listed.lines().all(|line| line.len() <= 100), "{listed}");
    for name in names {
        assert!(
            retrylab(&folder, &["show", name])
                .stdout
                .parse::<toml::Table>()
                .is_ok_and(|it| !it.is_empty()),
            "{name}"
        );
    }
    assert_eq!(retrylab(&folder, &["show", "midnight"]).code, 2);
}

#[test]
fn api_keys_stay_out_of_every_output() {
    let folder = tempfile::tempdir().unwrap();
    let server = format!(
        "{OPEN}, keys = ['sk-secret-1'], projects.own.keys = ['sk-secret-2', 'sk-secret-3']"
    );
    let text = scenario(
        "runs = 1\ncheck = [{ expect = 'jobs == 0' }]",
        &server,
        "arrivals.burst.count = 1",
        "",
    );
    std::fs::write(folder.path().join("my.toml"), text).unwrap();
    let settings = [
        "--set=server.keys.0=sk-secret-4",
        "--set=server.projects.other={ keys = ['sk-secret-5'] }",
    ];
    let finished = retrylab(
        folder.path(),
        &[&["run", "my.toml", "--out=out", "--junit=out/junit.xml"][..], &settings].concat(),
    );
    assert_eq!(finished.code, 1, "{}", finished.stderr);
    let files = std::fs::read_dir(folder.path().join("out")).unwrap();
    let written: Vec<String> =
        files.filter_map(|file| std::fs::read_to_string(file.unwrap().path()).ok()).collect();
    assert!(written.iter().any(|text| text.contains("projects.own.keys = []")));
    assert!(
        written
            .iter()
            .chain([&finished.stdout, &finished.stderr])
            .all(|text| !text.contains("sk-secret"))
    );
}
