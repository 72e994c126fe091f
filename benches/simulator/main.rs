//! Attempts simulated per second, with the full model and all metrics: `cargo bench`.

use criterion::{Criterion, SamplingMode, Throughput};
use include_dir::{Dir, include_dir};
use retrylab::{Options, Scenario, Source};
use std::time::Duration;

const YARDSTICK: &str = include_str!("yardstick.toml");
static PRESETS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/policy/presets");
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
    let run = || retrylab::compare(&scenario).expect("it ends");
    let mut group = criterion.benchmark_group(group);
    group
        .sampling_mode(SamplingMode::Flat)
        .throughput(Throughput::Elements(run().policies[0].totals.attempts as u64));
    group.bench_function(name, |bencher| bencher.iter(run));
}

fn main() {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global().expect("a thread starts");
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
    for file in PRESETS.files() {
        let preset = file.path().file_stem().unwrap_or_default().to_string_lossy();
        measure(criterion, "preset", &preset, BACKLOG, &preset, &[]);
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
