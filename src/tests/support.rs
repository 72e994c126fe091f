use crate::fleet::{Ending, Exchange, Observer};
use crate::scenario::{Options, Scenario, Source};
use crate::traffic::Job;
use crate::{Metrics, Results};
use retrylab_mock::base::Time;
use retrylab_mock::model::Reply;

/// No limits, and replies that take a second or, if refusals, no time.
pub(crate) const OPEN: &str =
    "tier = 'unlimited', latency = { first_token = '1s', per_token = '0s', refusal = '0s' }";

/// One seed unless the text says otherwise.
pub(crate) fn load(text: &str) -> Scenario {
    let runs = (!text.contains("runs =")).then_some(1);
    let options = Options { runs, ..Options::default() };
    Scenario::load(&Source::from_text("test", text), &options)
        .unwrap_or_else(|error| panic!("{error}"))
}

pub(crate) fn results(text: &str) -> Results {
    crate::compare(&load(text)).unwrap()
}

/// Of the first policy.
pub(crate) fn totals(text: &str) -> Metrics {
    results(text).policies.swap_remove(0).totals
}

/// A scenario from the insides of its three tables. Jobs have 10 tokens unless stated.
pub(crate) fn scenario(top: &str, server: &str, traffic: &str, policy: &str) -> String {
    let input = if traffic.contains("input_tokens") { "" } else { "input_tokens = 10," };
    let output = if traffic.contains("output_tokens") { "" } else { "output_tokens = 0," };
    format!(
        "{top}\nserver = {{ {server} }}\ntraffic = [{{ {input} {output} {traffic} }}]\n\
         policy = [{{ name = 'tried', {policy} }}]"
    )
}

pub(crate) fn metric(metrics: &Metrics, name: &str) -> f64 {
    metrics.get(name).unwrap_or_else(|| panic!("{name} has no value"))
}

#[track_caller]
pub(crate) fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!(
        (actual - expected).abs() <= tolerance,
        "{actual} is not within {tolerance} of {expected}"
    );
}

#[derive(Clone, Debug)]
pub(crate) struct Seen {
    pub(crate) job: Job,
    pub(crate) client: Option<u32>,
    pub(crate) model: u16,
    pub(crate) sent: Time,
    pub(crate) ended: Time,
    pub(crate) admitted: bool,
    pub(crate) reply: Reply,
}

/// Every attempt of a run, in the order of sending, and every ending.
#[derive(Default)]
pub(crate) struct Log {
    pub(crate) attempts: Vec<Seen>,
    pub(crate) endings: Vec<(Time, Job, Ending)>,
}

impl Observer for Log {
    fn arrived(&mut self, _: Time, _: &Job) {}

    fn exchanged(&mut self, now: Time, exchange: &Exchange<'_>) {
        let Exchange { job, client, model, answer, .. } = *exchange;
        let (sent, admitted, reply) = (answer.sent, answer.admitted, answer.reply);
        self.attempts.push(Seen {
            job: *job,
            client,
            model: model.0,
            sent,
            ended: now,
            admitted,
            reply,
        });
    }

    fn ended(&mut self, now: Time, job: &Job, _: u32, ending: Ending) {
        self.endings.push((now, *job, ending));
    }
}

impl Log {
    /// Of the first policy and seed.
    pub(crate) fn of(text: &str) -> Self {
        let (scenario, mut log) = (load(text), Self::default());
        let seed = *scenario.seeds.start();
        crate::sim::simulate(&scenario, &scenario.policies[0], seed, Some(&mut log), &|_| ())
            .unwrap();
        log.attempts.sort_by_key(|seen| (seen.sent, seen.job.id));
        log
    }

    pub(crate) fn send_times(&self) -> Vec<f64> {
        self.attempts.iter().map(|seen| seen.sent.as_secs()).collect()
    }

    /// For each job, its attempts in order.
    pub(crate) fn by_job(&self) -> Vec<Vec<&Seen>> {
        let mut jobs = vec![Vec::new(); self.endings.len()];
        self.attempts.iter().for_each(|seen| jobs[seen.job.id as usize].push(seen));
        jobs
    }

    /// For each job, the seconds from each reply to the next attempt.
    pub(crate) fn waits(&self) -> Vec<Vec<f64>> {
        let waits = |job: &Vec<&Seen>| {
            job.windows(2).map(|pair| (pair[1].sent - pair[0].ended).as_secs()).collect()
        };
        self.by_job().iter().map(waits).collect()
    }
}

pub(crate) fn seeded(cases: u32) -> proptest::test_runner::Config {
    let usual = proptest::test_runner::Config::default();
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { usual.cases } else { cases };
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        max_global_rejects: 10 * cases,
        failure_persistence: None,
        ..usual
    }
}
