//! Random files, whole and damaged, from a fixed seed.

use super::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

/// Whatever was read, the replay agrees with the summary.
fn check_replay(trace: &Trace) {
    let summary = trace.summary();
    if summary.jobs > 100_000 {
        return;
    }
    let rows = rows(trace, 1);
    assert_eq!(rows.len() as u64, summary.jobs);
    assert!(rows.is_sorted_by_key(|row| row.at));
    assert!(rows.iter().all(|row| row.at.elapsed() <= summary.span));
    assert!(rows.iter().all(|row| row.size.cached <= row.size.input));
    assert_eq!(rows.iter().map(|row| row.size.input.count()).sum::<u64>(), summary.input_tokens);
    assert_eq!(rows.iter().map(|row| row.size.output.count()).sum::<u64>(), summary.output_tokens);
}

const SAMPLES: [&str; 6] = [
    "TIMESTAMP,ContextTokens,GeneratedTokens\r\n2026-01-31 10:00:00.5,5,1\r\n2026-01-31 10:00:02,6,0",
    "time;input_tokens;note\n01/02/2026 1:00:00 PM +01:00;1.200;\"a\nb\"\n13/02/2026 1:00:00Z;5;c",
    "time_s,end_time,requests,input_tokens,cached_tokens\n0,60,3,1e2,7\n0.5,61,2.0,9,9\n",
    "{\"timestamp\":0,\"input_length\":5,\"output_length\":1,\"hash_ids\":[1]}\n\
     {\"timestamp\":9,\"input_length\":6,\"output_length\":2,\"hash_ids\":[]}\n",
    "{\"data\":[\n{\"start_time\":1767225600,\"end_time\":1767225660,\"results\":[\n\
     {\"num_model_requests\":3,\"input_tokens\":10,\"output_tokens\":2}]}]}",
    "{\"custom_id\":\"a\",\"body\":{\"max_tokens\":5,\"messages\":[{\"content\":\"hi\"}]}}\n",
];

const SPLINTERS: [&str; 22] = [
    "",
    ",",
    ";",
    ".",
    "\"",
    "\n",
    "\r",
    "-",
    "0",
    "9",
    "99999999999999999999",
    "e99",
    "e-99",
    "{",
    "}",
    "[",
    "\\",
    ":",
    "\0",
    "é",
    " ",
    "null",
];

const OPTIONS: [&str; 6] = [
    "",
    "time_unit = 'd'",
    "spread = '366d'\nspeed = 1000000",
    "speed = 0.000001",
    "spread = '0s'\nfrom = '1ms'",
    "skip_incomplete = true\ndecimal = 'comma'",
];

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn rows_come_back_sorted_with_ties_in_file_order(
        written in vec((0..50_u64, any::<u32>(), 0..3_u32), 1..40),
        step in 1..10_000_u64,
        json: bool,
    ) {
        let mut text = String::from(if json { "" } else { "time_s;input_tokens;output_tokens\n" });
        let mut expected: Vec<_> = written.iter().map(|&(at, i, o)| (at * step, i, o)).collect();
        for (at, input, output) in &expected {
            let at = format!("{}.{:03}0", at / 1_000, at % 1_000);
            text += &if json {
                format!("{{\"time_s\":{at},\"input_tokens\":{input},\"output_tokens\":{output}}}\n")
            } else {
                format!("{};{input};{output}\n", at.replace('.', ","))
            };
        }
        expected.sort_by_key(|row| row.0);
        let first = expected[0].0;
        expected.iter_mut().for_each(|row| row.0 -= first);
        let trace = read(text, "");
        prop_assert_eq!(&requests(&trace), &expected);

        let minute = |start| expected.iter().filter(move |r| (start..start + 60_000).contains(&r.0));
        let peak = expected.iter().map(|row| minute(row.0).count() as u64).max();
        prop_assert_eq!(Some(trace.summary().peak_rpm), peak);
    }

    #[test]
    fn overlapping_totals_are_conserved(
        totals in vec((0..300_u64, 1..120_u64, 1..30_u64, 0..5_000_u64, 0..5_000_u64), 1..12),
        speed in 0.1..10.0_f64,
    ) {
        let mut text = String::from("time_s,end_time,requests,input_tokens,cached_tokens\n");
        for (at, width, requests, fresh, cached) in &totals {
            text += &format!("{at},{},{requests},{},{cached}\n", at + width, fresh + cached);
        }
        let trace = read(text, &format!("speed = {speed}"));
        prop_assert_eq!(trace.summary().jobs, totals.iter().map(|total| total.2).sum::<u64>());
        check_replay(&trace);
    }

    #[test]
    fn a_damaged_file_is_read_or_refused_by_name(
        damage in vec((any::<Index>(), 0..4_usize, select(&SPLINTERS[..])), 1..4),
        options in select(&OPTIONS[..]),
    ) {
        for sample in SAMPLES {
            let mut text = sample.as_bytes().to_vec();
            for (place, length, splinter) in &damage {
                let start = place.index(text.len());
                text.splice(start..text.len().min(start + length), splinter.bytes());
            }
            match try_read(text, options) {
                Ok(trace) => check_replay(&trace),
                Err(problem) => {
                    let cause = problem.message.lines().next().unwrap_or_default();
                    prop_assert!(cause.contains("log"), "{problem}");
                }
            }
        }
    }
}

#[test]
fn the_samples_are_whole_before_they_are_damaged() {
    SAMPLES.iter().for_each(|sample| check_replay(&read(sample, "")));
}
