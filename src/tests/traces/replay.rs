//! Choosing rows, changing their pace and spreading them.

use super::*;
use retrylab_mock::base::Span;

const LOG: &str = "time_s,input_tokens,model\n100,1,a\n130,2,b\n159,3,A\n160,4,a\n400,5,b\n";

#[test]
fn the_peak_is_over_a_half_open_sliding_minute() {
    let summary = read(LOG, "").summary().clone();
    assert_eq!([summary.peak_rpm, summary.peak_tpm], [3, 9]);
}

#[test]
fn speed_changes_times_span_and_peaks() {
    let trace = read(LOG, "speed = 2");
    assert_eq!(requests(&trace)[1], (15_000, 2, 0));
    assert_eq!((trace.summary().span, trace.summary().peak_rpm), (Span::secs(150), 4));

    let totals = read("time_s,requests\n0,600\n60,600\n120,600", "spread = '1m'\nspeed = 1.5");
    assert_eq!((totals.summary().peak_rpm, totals.summary().bucket), (900, Some(Span::secs(40))));
}

#[test]
fn rows_that_are_left_out_are_counted() {
    let trace = read(LOG, "only = { model = 'a' }");
    assert_eq!(requests(&trace), [(0, 1, 0), (59_000, 3, 0), (60_000, 4, 0)]);
    assert!(trace.summary().to_string().ends_with("left out 2 rows not matching `only`"));
    assert_starts(&refusal(LOG, "only = { model = 'c' }"), "only: log has no requests");
    let escaped = r#"{"time_s":0,"input_tokens":1,"model":"openai\/a"}"#;
    assert_eq!(read(escaped, "only = { model = 'openai/a' }").summary().jobs, 1);

    let trace = read(LOG, "from = '30s'\nuntil = '1m'");
    assert_eq!(requests(&trace), [(0, 2, 0), (29_000, 3, 0)]);
    assert_eq!(trace.summary().left_out[0].rows, 3);
    assert_starts(&refusal(LOG, "from = '1h'"), "from: no row of log lies between");

    let trace = read(LOG.replace(",2,", ",NULL,"), "skip_incomplete = true");
    assert_eq!((trace.summary().jobs, trace.summary().left_out[0].rows), (4, 1));
}

#[test]
fn a_grid_is_reported_until_it_is_spread() {
    let text = "time_s\n0\n0\n0\n5\n5\n15\n15";
    assert_eq!(read(text, "").summary().grid, Some(Span::secs(5)));
    let trace = read(text, "spread = '5s'");
    assert_eq!((trace.summary().grid, trace.summary().bucket), (None, None));
    let steps: Vec<u64> = requests(&trace).iter().map(|request| request.0 / 5_000).collect();
    assert_eq!(steps, [0, 0, 0, 1, 1, 3, 3]);
    assert_eq!(rows(&trace, 1), rows(&trace, 1));
    assert_ne!(rows(&trace, 1), rows(&trace, 2));
}

#[test]
fn a_total_is_spread_uniformly() {
    const COUNT: f64 = 20_000.0;
    let trace = read(format!("time_s,requests\n0,{COUNT}"), "spread = '1s'");
    let gaps = (0..).zip(rows(&trace, 1)).map(|(i, row)| row.at.as_secs() - f64::from(i) / COUNT);
    // Kolmogorov's statistic lies between these in 99.8% of samples; even steps would give 0.
    let statistic = gaps.map(f64::abs).fold(0.0, f64::max) * COUNT.sqrt();
    assert!((0.37..1.95).contains(&statistic), "{statistic}");
}

#[test]
fn a_days_total_is_replayed_lazily() {
    let trace = read("time_s,requests,input_tokens\n0,1000000000,2000000000000", "spread = '1d'");
    let first = trace.rows(Stream::new(1, &[])).next().unwrap();
    assert_eq!((first.size.input.0, trace.summary().peak_rpm), (2_000, 694_445));
}
