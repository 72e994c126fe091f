use crate::sandbox::{COIN, Sandbox};

#[test]
fn outputs_repeat_byte_for_byte_at_any_thread_count() {
    let sandbox = Sandbox::new(COIN.replace("unlimited", "tier-1"));
    let one = sandbox.run("run s.toml --out a --junit a/junit.xml --threads 1", 0);
    let two = sandbox.run("run s.toml --out b --junit b/junit.xml --threads 2", 0);
    assert_eq!(one.stdout, two.stdout);
    let files = sandbox.files("a");
    assert!(files == sandbox.files("b"));
    for name in [
        "report.html",
        "summary.md",
        "results.json",
        "timeline.csv",
        "latency.svg",
        "throughput.png",
    ] {
        assert!(files.contains_key(name), "{name}");
    }
    // Each is known for retrylab's own: a second report replaces it, or else removes it.
    sandbox.run("run s.toml --out a --junit a/junit.xml", 0);
    sandbox.run("sweep s.toml --vary scale=1 --out b", 0);
    let shared = ["junit.xml", "report.html", "results.json", "summary.md"];
    let left = sandbox.files("b").into_keys().filter(|name| files.contains_key(name));
    assert_eq!(Vec::from_iter(left), shared);
}

#[test]
fn a_new_report_replaces_the_old_and_leaves_the_users_files() {
    let sandbox = Sandbox::new(COIN);
    sandbox.run("run s.toml --out out --set server.rpm=1000 --no-robustness", 0);
    sandbox.write("out/notes.txt", "mine");
    sandbox.write("out/before.svg", sandbox.read("out/demand.svg"));
    sandbox.run("run s.toml --out out", 0);
    let files = sandbox.files("out");
    assert!(!files.contains_key("demand.svg"), "without a limit there is no such chart");
    assert!(files.contains_key("notes.txt") && files.contains_key("before.svg"));
}

#[test]
fn somebody_elses_file_stops_the_whole_report() {
    for name in ["summary.md", "latency.svg"] {
        let sandbox = Sandbox::new(COIN);
        sandbox.write(&format!("out/{name}"), "mine");
        assert!(
            sandbox.run("run s.toml --out out", 2).stderr.contains("retrylab did not write it")
        );
        assert_eq!(Vec::from_iter(sandbox.files("out")), [(name.to_owned(), b"mine".to_vec())]);
    }
}

#[test]
fn an_audit_spares_a_policy_file_of_the_users_own() {
    let sandbox = Sandbox::empty();
    sandbox.write("policy.toml", "mine");
    assert!(sandbox.run("audit --out . -- true", 2).stderr.contains("retrylab did not write it"));
    assert_eq!(sandbox.read("policy.toml"), "mine");
}

#[test]
fn a_named_output_never_replaces_the_scenario() {
    let sandbox = Sandbox::new(COIN);
    for option in ["--junit", "--attempts"] {
        sandbox.run(&format!("run s.toml --no-report {option} s.toml"), 2);
        assert_eq!(sandbox.read("s.toml"), COIN);
        (0..2).for_each(|_| {
            drop(sandbox.run(&format!("run s.toml --no-report {option} own{option}"), 0))
        });
    }
}

#[test]
fn a_folder_that_cannot_be_made_costs_one_line_and_no_wait() {
    let ran = Sandbox::new(COIN).run("run s.toml --out s.toml/report", 3);
    assert_eq!((ran.stdout.as_str(), ran.stderr.lines().count()), ("", 1));
}

#[test]
#[cfg(unix)]
fn a_write_that_fails_halfway_leaves_the_old_report_whole() {
    let sandbox = Sandbox::new(COIN);
    sandbox.run("run s.toml --out out", 0);
    let before = sandbox.files("out");
    let ran = sandbox.shell("trap '' XFSZ; ulimit -f 40; retrylab run s.toml --out out --seed 9");
    assert_eq!((ran.code, ran.stderr.lines().count()), (3, 1), "{}", ran.stderr);
    assert!(before == sandbox.files("out"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_or_a_closed_pipe_gives_one_line() {
    let sandbox = Sandbox::new(COIN);
    for script in [
        "retrylab run s.toml --no-report > /dev/full",
        "retrylab run s.toml --no-report --junit /dev/full",
        "retrylab sweep s.toml --no-report --vary scale=1,2 > /dev/full",
        "retrylab run s.toml --no-report --attempts /dev/full",
        "retrylab schema > /dev/full",
        "retrylab completions bash > /dev/full",
        "exec 3> >(true); wait $!; retrylab run s.toml --no-report >&3",
    ] {
        let ran = sandbox.shell(script);
        assert_eq!((ran.code, ran.stderr.lines().count()), (3, 1), "{script}: {}", ran.stderr);
    }
}
