//! Refusals on two public traces, as two other programs counted them.

use crate::sandbox::run_file;

fn run(file: &str, server: &str, arguments: &[&str]) -> serde_json::Value {
    let folder =
        std::env::var("RETRYLAB_TRACES").expect("RETRYLAB_TRACES names the traces' folder");
    let text = format!(
        "runs = 1\nserver = {{ {server} }}\n[[traffic]]\narrivals.trace.file = '{folder}/{file}'"
    );
    run_file(text, &[&["--format", "json"], arguments].concat()).json()
}

const AZURE: &str = "AzureLLMInferenceTrace_code.csv";

#[test]
#[ignore = "needs the public traces"]
fn each_limiter_refuses_the_known_number() {
    let limiters = [
        "limiter = 'bucket'",
        "window = '10s'",
        "limiter = 'fixed-window'",
        "limiter = 'sliding-window'",
    ];
    for (file, tpm, jobs, refusals) in [
        (AZURE, 500_000, 8_819.0, [623.0, 2_039.0, 1_948.0, 2_466.0]),
        (
            "mooncake_conversation_trace.jsonl",
            2_000_000,
            12_031.0,
            [1_135.0, 1_194.0, 2_436.0, 1_883.0],
        ),
    ] {
        for (limiter, refused) in limiters.into_iter().zip(refusals) {
            let server = format!("tier = 'unlimited', tpm = {tpm}, charge = 'actual', {limiter}");
            let totals = &run(file, &server, &["--policy", "no-retry"])["policies"][0]["totals"];
            assert_eq!(
                (&totals["jobs"], &totals["replies"]["tpm"]),
                (&jobs.into(), &refused.into()),
                "{file} {limiter}"
            );
        }
    }
}

#[test]
#[ignore = "needs the public traces"]
fn the_azure_trace_tells_policies_apart() {
    let policies = ["--policy=no-retry", "--policy=patient-jitter", "--policy=recommended"];
    let results = run(AZURE, "tier = 'tier-1'", &policies);
    let total =
        |policy: usize, name: &str| results["policies"][policy]["totals"][name].as_f64().unwrap();
    assert!(total(0, "success_rate") < 0.95);
    assert_eq!((total(1, "success_rate"), total(2, "success_rate")), (1.0, 1.0));
    assert!(total(2, "wasted_attempts") < total(1, "wasted_attempts") / 2.0);
}
