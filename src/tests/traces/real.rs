//! The public Azure and Mooncake traces, from the folder that `RETRYLAB_TRACES` names.
//! The peaks were counted by brute force in Python.

use super::*;

fn check(file: &str, format: &str, [jobs, input, output]: [u64; 3]) -> Trace {
    let folder = std::env::var_os("RETRYLAB_TRACES").expect("set RETRYLAB_TRACES");
    let trace = read_in(Path::new(&folder), file, "").unwrap();
    let summary = trace.summary();
    println!("{summary}");
    assert_eq!(summary.format, format);
    assert_eq!([summary.jobs, summary.input_tokens, summary.output_tokens], [jobs, input, output]);
    let rows = rows(&trace, 1);
    assert_eq!(rows.len() as u64, jobs);
    assert_eq!(rows.iter().map(|row| row.size.input.count()).sum::<u64>(), input);
    assert_eq!(rows.iter().map(|row| row.size.output.count()).sum::<u64>(), output);
    trace
}

#[test]
#[ignore = "needs RETRYLAB_TRACES"]
fn azure_has_its_known_totals() {
    let trace = check("AzureLLMInferenceTrace_code.csv", "azure", [8_819, 18_059_974, 245_896]);
    assert_eq!(trace.summary().grid, None);
    assert_eq!([trace.summary().peak_rpm, trace.summary().peak_tpm], [723, 1_409_698]);
}

#[test]
#[ignore = "needs RETRYLAB_TRACES"]
fn mooncake_has_its_known_totals_and_its_grid() {
    let totals = [12_031, 144_793_823, 4_122_048];
    let trace = check("mooncake_conversation_trace.jsonl", "mooncake", totals);
    assert_eq!(trace.summary().grid, Some("3s".parse().unwrap()));
    assert_eq!([trace.summary().peak_rpm, trace.summary().peak_tpm], [260, 3_425_705]);
}
