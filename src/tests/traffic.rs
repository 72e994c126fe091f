use super::support::{OPEN, assert_near, load, scenario};
use crate::traffic::{Arrivals, Job};

fn jobs(top: &str, traffic: &str) -> Vec<Job> {
    load(&scenario(top, OPEN, traffic, "")).jobs(1).collect()
}

fn times(top: &str, traffic: &str) -> Vec<f64> {
    jobs(top, traffic).iter().map(|job| job.arrival.as_secs()).collect()
}

#[test]
fn even_arrivals_come_when_they_say() {
    assert_eq!(times("duration = '2s'", "arrivals.constant = '2/s'"), [0.0, 0.5, 1.0, 1.5]);
    assert_eq!(times("duration = '1h'", "arrivals.constant = '7/min'").len(), 420);
    assert_eq!(times("", "arrivals.burst = { count = 2, at = '5s' }"), [5.0, 5.0]);
    let repeated = "arrivals.burst = { count = 2, at = '1s', over = '4s', every = '10s' }";
    assert_eq!(times("duration = '22s'", repeated), [1.0, 3.0, 11.0, 13.0, 21.0]);
}

#[test]
fn scale_multiplies_every_kind_of_traffic() {
    let top = "duration = '100s'\nscale = 2.5";
    assert_eq!(times(top, "arrivals.constant = '4/s'").len(), 1_000);
    assert_eq!(times(top, "arrivals.burst.count = 400").len(), 1_000);
    assert_near(times(top, "arrivals.poisson = '100/s'").len() as f64, 25_000.0, 640.0);
}

#[test]
fn a_profile_is_linear_between_its_points_and_level_after_them() {
    let profile = "arrivals.profile = [['0s', '0/s'], ['100s', '400/s'], ['100s', '0/s'], ['150s', '0/s'], ['150s', '200/s'], ['200s', '100/s']]";
    let times = times("duration = '250s'", profile);
    for (from, expected) in
        [(0.0, 5_000.0), (50.0, 15_000.0), (100.0, 0.0), (150.0, 7_500.0), (200.0, 5_000.0)]
    {
        let count = times.iter().filter(|&&time| (from..from + 50.0).contains(&time)).count();
        assert_near(count as f64, expected, 4.0 * f64::sqrt(expected));
    }
}

#[test]
fn other_traffic_and_other_sizes_leave_a_traffic_s_arrivals_alone() {
    let own = "name = 'own', arrivals.poisson = '5/s', input_tokens = { uniform = [1, 99] }";
    let essence = |job: Job| (job.arrival, job.size.input, job.latency);
    let alone: Vec<_> = jobs("duration = '1m'", own).into_iter().map(essence).collect();
    let both = format!(
        "arrivals.poisson = '9/s', input_tokens = 1, output_tokens = 1 }}, {{ {own}, output_tokens.exponential = 50"
    );
    let beside = jobs("duration = '1m'", &both).into_iter().filter(|job| job.traffic == 1);
    assert_eq!(beside.map(essence).collect::<Vec<_>>(), alone);
}

#[test]
fn a_trace_is_read_again_only_if_its_options_change() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "time (s),input_tokens,output_tokens\n0,10,10\n60,10,10\n").unwrap();
    let arrivals = format!("arrivals.trace.file = '{}'", file.path().display());
    let original = load(&scenario("", OPEN, &arrivals, ""));
    let is_shared = |setting: &str| {
        let varied = original.vary(&[setting.to_owned()]).unwrap();
        match [&original, &varied].map(|it| &it.traffic[0].arrivals) {
            [Arrivals::Trace(a), Arrivals::Trace(b)] => std::sync::Arc::ptr_eq(a, b),
            _ => unreachable!(),
        }
    };
    assert!(is_shared("scale=2") && !is_shared("traffic.0.arrivals.trace.speed=2"));
}
