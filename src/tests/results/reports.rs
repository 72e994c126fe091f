use super::{COIN, scenario};
use crate::Report;
use crate::tests::support::seeded;
use proptest::prelude::*;
use unicode_width::UnicodeWidthStr;

#[test]
fn degenerate_results_still_make_a_report() {
    for set in [
        &["server.tier=free"][..],
        &["duration=1s", "traffic.calls.arrivals={poisson='1/d'}"],
        &[
            "policy=[{preset='ideal'}]",
            "server.latency={first_token='0s',per_token='0s',refusal='0s'}",
        ],
        &["drain=0s", "runs=1"],
    ] {
        let scenario = scenario(COIN, set);
        let report = Report::new(&scenario, crate::compare(&scenario).unwrap());
        let texts =
            report.files().into_iter().filter_map(|file| String::from_utf8(file.bytes).ok());
        for text in texts.chain([report.text()]) {
            assert!(!text.contains("NaN") && !text.contains("inf%"), "{set:?}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn the_table_fits_100_columns(name in "[a-z再試 \u{1b}\t-]{1,150}x", traffic in "[a-z語]{1,150}") {
        let quoted = |text: &str| toml::Value::from(text).to_string();
        let set = ["runs=2".to_owned(), format!("name={}", quoted(&name)), format!("policy.thrice.name={}", quoted(&name)), format!("traffic.calls.name={}", quoted(&traffic))];
        let scenario = scenario(COIN, &set.each_ref().map(String::as_str));
        let text = Report::new(&scenario, crate::compare(&scenario).unwrap()).text();
        prop_assert!(text.lines().all(|line| line.width() <= 100), "{text}");
    }
}
