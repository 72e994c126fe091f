use crate::sandbox::run_file;

const GOOD: &str = r#"duration = "10s"
runs = 1

[server]
tier = "tier-1"

[[traffic]]
name = "chat"
arrivals = { poisson = "5/s" }
input_tokens = 100
output_tokens = 10

[[policy]]
name = "mine"
max_attempts = 4
backoff = { base = "1s", jitter = "full" }

[[check]]
policy = "mine"
expect = ["success_rate >= 99%"]
"#;

#[test]
fn a_mistake_exits_2_with_its_line_marked_and_advice() {
    for (good, bad, line, advice) in [
        ("max_attempts", "max_atempts", 15, "did you mean `max_attempts`?"),
        ("[server]", "[sever]", 4, "did you mean `server`?"),
        ("poisson", "poison", 9, "did you mean `poisson`?"),
        ("\"tier-1\"", "\"teir-1\"", 5, "did you mean `tier-1`?"),
        ("\"full\"", "\"ful\"", 16, "did you mean `full`?"),
        ("\"10s\"", "10", 1, "did you mean \"10s\"?"),
        ("\"10s\"", "10s", 1, "with quotes"),
        ("\"10s\"", "“10s”", 1, "straight quotes"),
        ("runs =", "runs\u{a0}=", 2, "U+00A0"),
        ("runs =", "\u{200b}runs =", 2, "U+200B"),
        ("\nruns", "\rruns", 1, "LF or CRLF"),
        ("\"1s\"", "\"1 parsec\"", 16, "\"500ms\""),
        ("\"1s\"", "\"-1s\"", 16, "cannot be negative"),
        ("\"5/s\"", "\"5s\"", 9, "\"100/s\""),
        ("\"5/s\"", "\"0/s\"", 9, "above zero"),
        ("\"5/s\"", "\"1e12/s\"", 9, "the limit is 1,000,000,000"),
        ("{ poisson = \"5/s\" }", "\"5/s\"", 9, "poisson"),
        ("{ poisson = \"5/s\" }", "{ poisson = \"5/s\", constant = \"1/s\" }", 9, "one key"),
        ("{ poisson = \"5/s\" }", "{ trace = { file = \"gone.csv\" } }", 9, "gone.csv"),
        ("{ poisson = \"5/s\" }", "{ burst = { count = \"11M\" } }", 9, "the limit is 10,000,000"),
        ("{ poisson = \"5/s\" }", "{ burst = { at = \"1s\" } }", 9, "`count` is missing"),
        ("duration = \"10s\"", "", 9, "set `duration`"),
        ("= 100", "= -100", 10, "zero or more"),
        ("= 100", "= nan", 10, "not a finite number"),
        ("= 100", "= { lognormal = { median = 9, p99 = 3 } }", 10, "no smaller"),
        ("= 100", "= { uniform = [9, 3] }", 10, "lower end first"),
        ("input_tokens = 100", "", 7, "input_tokens = 500"),
        ("= 4", "= 0", 15, "1 or more"),
        ("runs = 1", "runs = 99999", 2, "the limit is 10,000"),
        ("runs = 1", "format = 2", 2, "upgrade"),
        ("tier = \"tier-1\"", "rpm = 5", 4, "both `rpm` and `tpm`"),
        ("tier = \"tier-1\"", "tier = 1\noverload = { probability = 5 }", 6, "\"20%\""),
        ("[[traffic]]", "[traffic]", 7, "[[traffic]]"),
        ("name = \"chat\"", "model = \"gpt-6-astro\"", 8, "did you mean `gpt-6-astra`?"),
        ("name = \"chat\"", "policy = \"openai-pyton\"", 8, "did you mean `openai-python`?"),
        ("name = \"chat\"", "clients = 1000001", 8, "the limit is 1,000,000"),
        ("max_attempts = 4", "preset = \"openai-python@1.2\"", 15, "openai-python@3.77.0"),
        ("max_attempts = 4", "retry_on = [\"overload\"]", 15, "did you mean `overloaded`?"),
        ("max_attempts = 4", "wraps = { wraps = { wraps = \"litellm\" } }", 15, "the limit is 4"),
        ("max_attempts = 4", "[[policy]]\nname = \"mine\"", 16, "its own `name`"),
        ("policy = \"mine\"", "policy = \"mien\"", 19, "did you mean `mine`?"),
        ("policy = \"mine\"", "traffic = \"batch\"", 19, "chat"),
        ("success_rate >=", "sucess_rate >=", 20, "did you mean `success_rate`?"),
        ("success_rate >= 99%", "success_rate >= 99", 20, "0.99 or 99%"),
        ("success_rate >= 99%", "latency.p99 < 30", 20, "\"30s\""),
    ] {
        let finished = run_file(GOOD.replacen(good, bad, 1), &[]);
        let message = &finished.stderr;
        assert_eq!((finished.code, finished.stdout.as_str()), (2, ""), "{bad}: {message}");
        assert!(
            message.contains(&format!("s.toml:{line}:")) && message.contains('^'),
            "{bad}: {message}"
        );
        assert!(message.contains("help: ") && message.contains(advice), "{bad}: {message}");
    }
}

#[test]
fn a_mistake_on_the_command_line_is_not_blamed_on_the_file() {
    for (argument, advice) in [
        ("--set=server.teir=tier-2", "did you mean `tier`?"),
        ("--set=server.tier=nine", "tier-1"),
        ("--set=sever.ramp.floor=1", "did you mean `server`?"),
        ("--set=policy.mien.max_attempts=2", "did you mean `mine`?"),
        ("--set=server.tier", "KEY=VALUE"),
        ("--policy=full-jiter", "did you mean `full-jitter`?"),
    ] {
        let finished = run_file(GOOD, &[argument]);
        assert_eq!(finished.code, 2, "{argument}");
        assert!(
            finished.stderr.contains(advice) && !finished.stderr.contains("s.toml"),
            "{}",
            finished.stderr
        );
    }
}

#[test]
fn a_file_as_windows_or_a_person_saves_it_gives_the_same_numbers() {
    let totals =
        |bytes: &[u8]| run_file(bytes, &["--format=json"]).json()["policies"][0]["totals"].take();
    let windows = format!("\u{feff}{}", GOOD.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let typed = GOOD
        .replace("tier-1", "Tier 1")
        .replace("\"full\"", "'FULL'")
        .replace("5/s", "300 per min");
    for variant in [windows.as_bytes(), &utf16, typed.as_bytes()] {
        assert_eq!(totals(variant), totals(GOOD.as_bytes()));
    }
}

#[test]
fn what_is_no_scenario_at_all_is_refused() {
    let nested = format!("a = {}", "[".repeat(100_000));
    for bytes in [&b""[..], b"\xff\x00\x01", nested.as_bytes(), &vec![b'#'; 5 << 20]] {
        let finished = run_file(bytes, &[]);
        assert!(finished.code == 2 && finished.stderr.contains("s.toml"), "{}", finished.stderr);
    }
}
