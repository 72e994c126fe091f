//! Attempts simulated per second, with the full model and all metrics: `cargo bench`.

use criterion::{Criterion, SamplingMode, Throughput};
use retrylab::policy::Preset;
use retrylab::scenario::{Options, Scenario, Source};
use retrylab::sim::simulate;
use std::time::Duration;

const YARDSTICK: &str = include_str!("yardstick.toml");
const BACKLOG: &str = include_str!("backlog.toml");

fn measure(
    criterion: &mut Criterion,
    group: &str,
    name: &str,
    text: &str,
    policy: &str,
    set: &[&str],
) {
    let set = set.iter().map(ToString::to_string).collect();
    let options = Options { set, policies: vec![policy.to_owned()], ..Options::default() };
    let scenario = Scenario::load(&Source::from_text(name, text), &options).expect("it is valid");
    let run = || simulate(&scenario, &scenario.policies[0], 1, None, &|_| ()).expect("it ends");
    let mut group = criterion.benchmark_group(group);
    group
        .sampling_mode(SamplingMode::Flat)
        .throughput(Throughput::Elements(run().totals().attempts));
    group.bench_function(name, |bencher| bencher.iter(run));
}

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    let criterion = &mut criterion;

    measure(criterion, "yardstick", "small", YARDSTICK, "full-jitter", &["duration=1000s"]);
    let large = ["duration=10s", "scale=1000", "server.rpm=3M"];
    measure(criterion, "yardstick", "large", YARDSTICK, "full-jitter", &large);

    for limiter in ["bucket", "fixed-window", "sliding-window"] {
        let set = format!("server.limiter={limiter}");
        measure(criterion, "limiter", limiter, BACKLOG, "full-jitter", &[&set]);
    }
    for preset in Preset::all() {
        measure(criterion, "preset", preset.name, BACKLOG, preset.name, &[]);
    }
    for clients in ["10", "10000"] {
        let set = format!("traffic.0.clients={clients}");
        measure(criterion, "clients", clients, BACKLOG, "recommended", &[&set]);
    }
    for held in ["1000", "1000000"] {
        let set =
            [&format!("traffic.0.arrivals={{ burst.count = {held} }}"), "policy.0.pace.rpm=4000"];
        measure(criterion, "held by a pacer", held, BACKLOG, "no-retry", &set);
    }
    criterion.final_summary();
}
