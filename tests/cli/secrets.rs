//! No API key reaches a report or a message, wherever somebody puts one.

use crate::sandbox::{COIN, Sandbox};

/// Shaped like one of Azure's, which nothing marks as a key, and like one of OpenAI's.
const PLAIN: &str = "0a1b2c3d4e5f60718293a4b5c6d7e8f9";
const MARKED: &str = "sk-proj-AbCd1234EfGh5678IjKl";

fn assert_clean(text: &str) {
    assert!(!text.contains(&PLAIN[8..]) && !text.contains(&MARKED[8..]), "{text}");
}

#[test]
fn an_error_in_a_file_shows_its_line_without_the_key() {
    for lines in [
        "keys = \"PLAIN\"",
        "keys = [PLAIN]",
        "keys = [\"PLAIN\"]\nprojects.a.keys = [\"PLAIN\"]",
        "keys = [\n  \"PLAIN\",\n  7,\n]",
        "keys = [\n  \"PLAIN\"\n  \"other\",\n]",
        "keys = [\n  \"PLAIN,\n]",
        "keys = [\n  \"PLAIN\" oops",
        "api_key = \"PLAIN\"",
        "OPENAI_API_KEY=PLAIN",
        "api-key: PLAIN",
        "projects.a = { keys = [\"PLAIN\"], rpm = -1 }",
        "token = \"MARKED\"",
        "rpm = -1 # MARKED",
    ] {
        let lines = lines.replace("PLAIN", PLAIN).replace("MARKED", MARKED);
        let ran = Sandbox::new(format!("[server]\ntier = 1\n{lines}\n")).run("run s.toml", 2);
        assert_clean(&ran.stderr);
        assert!(ran.stderr.contains("s.toml:") && ran.stderr.contains('^'), "{}", ran.stderr);
    }
}

#[test]
fn an_error_in_an_option_shows_it_without_the_key() {
    for line in [
        "run s.toml --set server.keys=PLAIN",
        "run s.toml --set api_key=PLAIN",
        "run s.toml --set server={tier=99,keys=[\"PLAIN\"]}",
        "run s.toml --set MARKED",
        "serve s.toml --set server.keys=PLAIN",
        "sweep s.toml --vary server.keys=[\"PLAIN\"],[]",
        "sweep s.toml --vary server={tier=1,keys=[\"PLAIN\"]}",
    ] {
        let line = line.replace("PLAIN", PLAIN).replace("MARKED", MARKED);
        assert_clean(&Sandbox::new(COIN).run(&line, 2).stderr);
    }
}

#[test]
fn a_report_repeats_the_scenario_without_its_keys() {
    let keyed = COIN.replace("tier =", &format!("keys = [\"{PLAIN}\"], tier ="));
    let sandbox = Sandbox::new(format!("# Was {MARKED}\n{keyed}"));
    let set = format!("--set server.projects.a.keys=[\"x{PLAIN}\"]");
    assert_clean(&sandbox.run(&format!("run s.toml --out out {set}"), 0).stdout);
    assert!(sandbox.read("out/report.html").contains("# Was ***"));
    sandbox.files("out").values().for_each(|bytes| assert_clean(&String::from_utf8_lossy(bytes)));
}
