//! Each limit, passed under a cap on memory and on processor time.

use crate::sandbox::Sandbox;

const SCENARIO: &str = r#"
    duration = "1h"
    runs = 1
    server = { rpm = 1, tpm = "1M", latency.refusal = "0s" }
    traffic = [{ arrivals.burst.count = 300, input_tokens = 1, output_tokens = 1 }]
    policy = [{ name = "p" }]
"#;

#[track_caller]
fn assert_refused(sandbox: &Sandbox, megabytes: u32, command: &str, code: i32, limit: &str) {
    let caps = format!("ulimit -d {} -t 120", megabytes * 1024);
    let ran = sandbox.shell(&format!("{caps}; retrylab {command} --threads 1 --no-report"));
    assert!(ran.code == code && ran.stderr.contains(limit), "{command}: {}", ran.stderr);
}

#[test]
fn too_much_of_anything_is_refused_before_it_takes_memory() {
    let sandbox = Sandbox::new(SCENARIO);
    let list = |item: &str, count| format!("[{}]", vec![item; count].join(","));
    let traffic = "{arrivals.burst.count=1,input_tokens=1,output_tokens=1}";
    for (setting, limit) in [
        ("duration=367d".to_owned(), "366"),
        ("runs=10001".to_owned(), "10,000"),
        ("traffic.0.clients=1000001".to_owned(), "1,000,000"),
        ("traffic.0.arrivals={poisson=\"300K/s\"}".to_owned(), "1,000,000,000"),
        ("traffic.0.arrivals.burst.count=10000001".to_owned(), "10,000,000"),
        ("policy.p.max_attempts=1000001".to_owned(), "1,000,000"),
        ("policy.p.wraps.wraps.wraps.wraps.max_attempts=1".to_owned(), "is 4"),
        (format!("traffic={}", list(traffic, 257)), "256"),
        (format!("policy={}", list("{}", 101)), "100"),
        (format!("server.incident={}", list("{lasting=\"1s\",error=\"rpm\"}", 1001)), "1,000"),
        (format!("check=[{{expect={}}}]", list("\"jobs>0\"", 1001)), "1,000"),
    ] {
        assert_refused(&sandbox, 100, &format!("run s.toml --set '{setting}'"), 2, limit);
    }
    assert_refused(&sandbox, 100, "sweep s.toml --vary seed=1..2001:1", 2, "2,000");
    assert_refused(&sandbox, 100, "sweep s.toml --vary seed=1..21:1 --runs 10000", 2, "200,000");
}

#[test]
#[ignore = "needs a release build"]
fn a_run_that_would_never_end_says_why() {
    let sandbox = Sandbox::release();
    sandbox.write("s.toml", SCENARIO);
    let for_ever = "max_attempts=1000000,retry_after.use=\"ignore\",requeue.times=1000000";
    for (setting, megabytes, limit) in [
        (format!("policy=[{{name=\"p\",{for_ever},backoff.base=\"0s\"}}]"), 100, "at one instant"),
        (
            format!("policy=[{{name=\"p\",{for_ever},backoff={{base=\"2ns\",factor=1}}}}]"),
            100,
            "no job",
        ),
        (
            "traffic.0={arrivals.constant=\"100K/s\",concurrency=1,input_tokens=1,output_tokens=1}"
                .to_owned(),
            3000,
            "jobs pending",
        ),
    ] {
        assert_refused(&sandbox, megabytes, &format!("run s.toml --set '{setting}'"), 3, limit);
    }
}

#[test]
#[ignore = "needs a release build, and 400 MB of disk"]
fn a_trace_that_is_too_long_is_refused() {
    let sandbox = Sandbox::release();
    let trace = "trace = { file = 'log', only.m = 'b', columns.time = 't' }";
    sandbox.write("s.toml", SCENARIO.replace("burst.count = 300", trace));
    for (script, megabytes, limit) in [
        ("(echo t,m; yes 0,a | head -n 100000001) > log", 100, "100,000,000 rows"),
        ("echo '[{' > log; truncate -s 1025M log", 3000, "1 GiB"),
    ] {
        sandbox.shell(script);
        assert_refused(&sandbox, megabytes, "run s.toml", 2, limit);
    }
}
