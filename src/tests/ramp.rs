//! `slow_down` against OpenAI's rule of thumb: above 1M input TPM, grow by half in 15 minutes.

use super::support::{assert_near, metric, results, scenario, totals};
use std::fmt::Write;

const RAMP_ONLY: &str = "tier = 'unlimited', ramp.enabled = true";

#[test]
fn from_cold_it_admits_the_first_minute_and_the_growing_allowance() {
    let server = "tier = 'unlimited', ramp.established = 0";
    let traffic = "arrivals.constant = '6000/min', input_tokens = 2000";
    let totals = totals(&scenario("duration = '15m'", server, traffic, "max_attempts = 1"));
    assert_near(totals.succeeded, 9_734.0, 0.02 * 9_734.0);
    assert_eq!(metric(&totals, "replies.slow_down"), 90_000.0 - totals.succeeded);
}

/// Refusals of evenly spaced 2,000-token requests whose input TPM at each minute is `rate`.
fn refusals(rate: impl Fn(f64) -> f64) -> f64 {
    let (mut rows, mut seconds) = ("time,input,output\n".to_owned(), 0.0);
    while seconds < 75.0 * 60.0 {
        writeln!(rows, "{seconds:.6},2000,0").unwrap();
        seconds += 2_000.0 / rate(seconds / 60.0) * 60.0;
    }
    let file = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
    std::fs::write(&file, rows).unwrap();
    let columns = "columns = { time = 'time', input_tokens = 'input', output_tokens = 'output' }";
    let traffic = format!(
        "input_tokens = 2000, arrivals.trace = {{ file = '{}', time_unit = 's', {columns} }}",
        file.path().display()
    );
    let server = "tier = 'unlimited', ramp.established = 950000";
    metric(&totals(&scenario("", server, &traffic, "max_attempts = 1")), "replies.slow_down")
}

#[test]
fn growth_within_the_rule_is_never_refused_and_growth_beyond_it_is() {
    let smooth = |growth: f64| move |minutes: f64| 950_000.0 * libm::pow(growth, minutes / 15.0);
    let steps = |growth: f64| move |minutes: f64| smooth(growth)((minutes / 15.0).floor() * 15.0);
    assert_eq!(refusals(smooth(1.5)), 0.0);
    assert_eq!(refusals(steps(1.5)), 0.0);
    assert_eq!(refusals(|minutes| steps(1.5)(minutes + 15.0)), 0.0);
    assert!(refusals(smooth(1.8)) > 0.0);
    assert!(refusals(steps(1.8)) > 0.0);
}

#[test]
fn tiers_1_and_2_never_meet_it() {
    for tier in ["tier-1", "tier-2"] {
        for charge in ["openai", "actual", "reserve"] {
            for traffic in [
                "arrivals.burst = { count = 3000, every = '3m' }, input_tokens = 2000",
                "arrivals.poisson = '20/s', input_tokens = { lognormal = { median = 900, p99 = 400000 } }",
                "arrivals.constant = '1/s', input_tokens = 499999, max_tokens = 1",
            ] {
                let server = format!("tier = '{tier}', charge = '{charge}'");
                let totals = totals(&scenario(
                    "duration = '5m'",
                    &server,
                    traffic,
                    "preset = 'full-jitter'",
                ));
                assert!(metric(&totals, "replies.tpm") > 0.0, "{tier} {traffic}");
                assert_eq!(metric(&totals, "replies.slow_down"), 0.0, "{tier} {charge} {traffic}");
            }
        }
    }
}

#[test]
fn established_traffic_is_what_was_already_running() {
    for (top, server, traffic, expected) in [
        ("", RAMP_ONLY, "arrivals.poisson = '10/s'", Some(1_200_000.0)),
        ("scale = 3", RAMP_ONLY, "arrivals.constant = '10/s'", Some(1_200_000.0)),
        ("", RAMP_ONLY, "arrivals.profile = [['0s', '1/s'], ['1s', '99/s']]", Some(120_000.0)),
        ("", RAMP_ONLY, "arrivals.poisson = '10/s', clients_start = '1s'", Some(0.0)),
        ("", RAMP_ONLY, "arrivals.burst.count = 10", Some(0.0)),
        ("", "tier = 'tier-1'", "arrivals.poisson = '10/s'", Some(500_000.0)),
        ("", "tier = 'unlimited'", "arrivals.poisson = '10/s'", None),
    ] {
        let text = scenario(
            &format!("duration = '1s'\n{top}"),
            server,
            &format!("{traffic}, input_tokens = 2000"),
            "",
        );
        assert_eq!(results(&text).scenario.established_input_tpm, expected, "{traffic}");
    }
}
