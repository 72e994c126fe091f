use super::COIN;
use crate::results::{Baseline, BaselineComparison};

#[test]
fn other_seeds_alone_are_seldom_a_regression() {
    let run = |seed: u64| {
        super::results(
            COIN,
            &[
                &format!("seed={seed}"),
                "policy.*.backoff.base=1ms",
                "server.latency={first_token={exponential='1ms'},per_token='0s',refusal='0s'}",
                "traffic.calls.arrivals.burst.count=40",
            ],
        )
    };
    let alarms = (0..60).filter(|trial| {
        let old: Baseline =
            serde_json::from_value(serde_json::to_value(run(trial * 20)).unwrap()).unwrap();
        BaselineComparison::new(Some(&old), &run(trial * 20 + 10), 0.05).regressions().count() > 0
    });
    let alarms = alarms.count();
    println!("{alarms} false alarms in 60");
    assert!(alarms <= 6, "{alarms}");
}
