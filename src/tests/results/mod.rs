//! Metrics, statistics and findings.

mod baseline;
mod findings;
mod metrics;
mod ranking;
mod reports;

use crate::{Options, Results, Scenario, Source};

/// Half of the requests fail at random: `once` succeeds half of the time and `thrice` 87.5%.
const COIN: &str = r#"
    runs = 5
    server = { tier = "unlimited", overload.probability = "50%" }
    traffic = [{ name = "calls", arrivals.burst.count = 200, input_tokens = 100, output_tokens = 10 }]
    policy = [{ name = "once", max_attempts = 1 }, { name = "thrice", max_attempts = 3 }]
"#;

fn scenario(text: &str, set: &[&str]) -> Scenario {
    let options =
        Options { set: set.iter().map(|it| (*it).to_owned()).collect(), ..Options::default() };
    Scenario::load(&Source::from_text("test", text), &options)
        .unwrap_or_else(|error| panic!("{error}"))
}

fn results(text: &str, set: &[&str]) -> Results {
    crate::compare(&scenario(text, set)).unwrap()
}
