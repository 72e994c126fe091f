use crate::sandbox::{COIN, Sandbox, run_file};
use serde_json::{Value, json};

/// 500 of the 600 jobs succeed, each in a second.
fn checked(checks: &str) -> String {
    format!(
        "runs = 2\ncheck = [{checks}]\npolicy = [{{ name = 'tried', max_attempts = 1 }}]\n\
         traffic = [{{ name = 'work', arrivals.burst.count = 600, input_tokens = 10, output_tokens = 0 }}]\n\
         [server]\ntier = 'unlimited'\nrpm = 500\nlatency = {{ first_token = '1s', refusal = '0s' }}\n"
    )
}

fn listed(output: &str) -> Vec<&str> {
    output.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect()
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
    let sandbox = Sandbox::new(checked(""));
    let arguments = [
        "run",
        "s.toml",
        "--no-report",
        "--format=json",
        "--policy=openai-python",
        "--attempts=log.jsonl",
    ];
    let (logged, plain) = (sandbox.call(&arguments), sandbox.call(&arguments[..5]));
    assert_eq!(logged.stdout, plain.stdout);
    let log = sandbox.read("log.jsonl");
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
fn a_shown_preset_pasted_into_a_scenario_gives_the_same_numbers() {
    let base = "runs = 1\nserver = { tier = 'tier-1', overload.probability = 0.1 }\n\
                traffic = [{ arrivals.burst.count = 600, input_tokens = 900, output_tokens = 9 }]\n";
    let sandbox = Sandbox::empty();
    for name in listed(&sandbox.run("list presets", 0).stdout) {
        let shown = sandbox.run(&format!("show {name}"), 0).stdout;
        let totals = |text: String| {
            run_file(text, &["--format=json"]).json()["policies"][0]["totals"].take()
        };
        let by_name = format!("{base}[[policy]]\npreset = '{name}'");
        assert_eq!(totals(format!("{base}{shown}")), totals(by_name), "{name}");
    }
}

#[test]
fn a_usage_export_is_said_to_hide_bursts() {
    let sandbox = Sandbox::new(
        COIN.replace("arrivals.burst.count = 200", "arrivals.trace.file = 'usage.csv'"),
    );
    let rows = "1790000040,1790000100,50,5000,500\n1790000100,1790000160,70,7000,700\n";
    sandbox.write(
        "usage.csv",
        format!("start_time,end_time,num_model_requests,input_tokens,output_tokens\n{rows}"),
    );
    let ran = sandbox.run("run s.toml --no-report", 0);
    assert!(ran.stdout.contains("The trace hides bursts"));
    assert!(
        ran.stderr.contains("2 rows, 120 jobs over 2m, peak 70 RPM and 7,700 TPM"),
        "{}",
        ran.stderr
    );
}

#[test]
fn init_writes_a_scenario_that_passes_and_replaces_nothing() {
    let sandbox = Sandbox::empty();
    sandbox.run("init", 0);
    sandbox.run("run . --runs=1 --no-report", 0);
    sandbox.write("scenario.toml", "mine");
    sandbox.run("init", 2);
    assert_eq!(sandbox.read("scenario.toml"), "mine");
}

#[test]
fn whatever_is_listed_can_be_shown() {
    let sandbox = Sandbox::empty();
    let output = sandbox.run("list", 0).stdout;
    let names = listed(&output);
    assert!(["midnight-batch", "full-jitter", "tier-3"].iter().all(|name| names.contains(name)));
    assert!(output.lines().all(|line| line.len() <= 100), "{output}");
    for name in names {
        let shown = sandbox.run(&format!("show {name}"), 0).stdout;
        assert!(shown.parse::<toml::Table>().is_ok_and(|it| !it.is_empty()), "{name}");
    }
    sandbox.run("show midnight", 2);
}

#[test]
fn api_keys_stay_out_of_every_output() {
    let keys = "keys = ['sk-secret-1']\nprojects.own.keys = ['sk-secret-2', 'sk-secret-3']";
    let sandbox = Sandbox::new(checked("{ expect = 'jobs == 0' }") + keys);
    let settings =
        "--set=server.keys.0=sk-secret-4 --set=server.projects.other={keys=['sk-secret-5']}";
    let ran = sandbox.run(&format!("run s.toml --out=out --junit=out/junit.xml {settings}"), 1);
    let files = sandbox.files("out").into_values().filter_map(|it| String::from_utf8(it).ok());
    let written: Vec<String> = files.chain([ran.stdout, ran.stderr]).collect();
    assert!(written.iter().any(|text| text.contains("projects.own.keys = []")));
    assert!(written.iter().all(|text| !text.contains("sk-secret")));
}
