//! The user's names stay text. `outside/` parses the same outputs with real parsers.

use super::{COIN, Sandbox, scenario};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use retrylab::report::Report;
use unicode_width::UnicodeWidthStr;

const AWKWARD: &str = include_str!("outside/awkward.toml");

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
    let policies = scenario(AWKWARD, &[]).policies;
    let mut names: Vec<String> = policies.iter().map(|policy| policy.name.clone()).collect();
    names.sort();
    assert_eq!(replayed.collect::<Vec<_>>(), names);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_table_fits_100_columns(name in "[a-z再試 \u{1b}\t-]{1,150}x", traffic in "[a-z語]{1,150}") {
        let quoted = |text: &str| toml::Value::from(text).to_string();
        let set = ["runs=2".to_owned(), format!("name={}", quoted(&name)), format!("policy.thrice.name={}", quoted(&name)), format!("traffic.calls.name={}", quoted(&traffic))];
        let scenario = scenario(COIN, &set.each_ref().map(String::as_str));
        let text = Report::new(&scenario, retrylab::sim::compare(&scenario, &|_| ()).unwrap()).text();
        prop_assert!(text.lines().all(|line| line.width() <= 100), "{text}");
    }
}
