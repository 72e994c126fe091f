//! The user's names stay text. `tests/browser` parses the same outputs with real parsers.

use crate::sandbox::{COIN, Sandbox};

const AWKWARD: &str = include_str!("../browser/awkward.toml");

#[test]
fn names_stay_text_and_inside_the_folder() {
    let sandbox = Sandbox::new(AWKWARD);
    let ran = sandbox.run("run s.toml --no-robustness --junit retrylab-out/s/junit.xml", 1);
    assert_eq!(Vec::from_iter(sandbox.files(".").into_keys()), ["retrylab-out", "s.toml"]);
    assert_eq!(Vec::from_iter(sandbox.files("retrylab-out").into_keys()), ["s"]);
    let files =
        sandbox.files("retrylab-out/s").into_iter().filter(|(name, _)| !name.ends_with(".png"));
    let texts = files.map(|(name, bytes)| (name, String::from_utf8(bytes).unwrap()));
    for (name, text) in texts.chain([("stdout".to_owned(), ran.stdout)]) {
        assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{name}");
        let is_markup = [".html", ".svg", ".xml"].iter().any(|ending| name.ends_with(ending));
        assert!(!is_markup || !text.contains("<script"), "{name}");
        assert!(name == "demand.svg" || text.contains("再試行ポリシー"), "{name}");
    }
    assert!(sandbox.read("retrylab-out/s/timeline.csv").contains("\n'=1+1,"));
}

#[test]
fn a_file_called_only_dots_gets_a_folder_inside() {
    let sandbox = Sandbox::new(COIN);
    sandbox.write("...toml", COIN);
    sandbox.run("run ...toml", 0);
    assert_eq!(Vec::from_iter(sandbox.files("retrylab-out").into_keys()), ["scenario"]);
}

#[test]
#[cfg(unix)]
fn every_printed_command_replays_its_failure() {
    let sandbox = Sandbox::new(AWKWARD);
    let summary =
        sandbox.run("run s.toml --no-report --format markdown --set traffic.*.clients=2", 1).stdout;
    let commands: Vec<&str> = summary.lines().filter(|line| line.contains(" --policy")).collect();
    assert_eq!(commands.len(), 9);
    let replayed = commands.iter().map(|command| {
        let ran = sandbox.shell(&format!("{command} --no-report --format json"));
        assert_eq!(ran.code, 1, "{command}: {}", ran.stderr);
        ran.json()["policies"][0]["name"].as_str().unwrap().to_owned()
    });
    let written: toml::Table = AWKWARD.parse().unwrap();
    let policies = written["policy"].as_array().unwrap();
    let mut names: Vec<&str> = policies.iter().map(|it| it["name"].as_str().unwrap()).collect();
    names.sort();
    assert_eq!(replayed.collect::<Vec<_>>(), names);
}
