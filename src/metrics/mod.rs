//! The figures that checks name and results show, and the counts that they are made from.

mod durations;
mod expectation;
mod scope;
mod tally;
mod unit;

pub(crate) use durations::Durations;
pub(crate) use expectation::Expectation;
pub(crate) use scope::Scope;
pub use scope::SizeClass;
pub(crate) use tally::Tally;
pub(crate) use unit::{Unit, brief, exact};

use crate::policy::GiveUp;
use retrylab_mock::base::Span;
use retrylab_mock::model::ReplyKind;
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeMap;

/// Counts by name, in a fixed order.
#[derive(Clone, Debug, PartialEq)]
pub struct Breakdown(pub(crate) Vec<(&'static str, f64)>);

impl Breakdown {
    /// Zero for a name that it lacks.
    pub fn get(&self, name: &str) -> f64 {
        self.0.iter().find(|(known, _)| *known == name).map_or(0.0, |(_, count)| *count)
    }
}

impl Serialize for Breakdown {
    fn serialize<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_map(self.0.iter().copied())
    }
}

/// Seconds; all `None` if nothing was measured.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Percentiles {
    /// The mean.
    pub mean: Option<f64>,
    /// The median.
    pub p50: Option<f64>,
    /// The 90th percentile.
    pub p90: Option<f64>,
    /// The 95th percentile.
    pub p95: Option<f64>,
    /// The 99th percentile.
    pub p99: Option<f64>,
    /// The longest.
    pub max: Option<f64>,
}

impl From<&Durations> for Percentiles {
    fn from(durations: &Durations) -> Self {
        let spans = [0.5, 0.9, 0.95, 0.99, 1.0].map(durations.quantiles());
        let [p50, p90, p95, p99, max] = spans.map(|span| span.map(Span::as_secs));
        Self { mean: durations.mean().map(Span::as_secs), p50, p90, p95, p99, max }
    }
}

/// Counts are means per seed, percentiles are over all seeds together, and times are seconds.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Metrics {
    /// Always `succeeded + failed + unfinished`.
    pub jobs: f64,
    /// Jobs that got their result.
    pub succeeded: f64,
    /// Jobs that never will.
    pub failed: f64,
    /// Jobs still pending when the drain was over.
    pub unfinished: f64,
    /// `succeeded / jobs`.
    pub success_rate: Option<f64>,
    /// Requests sent.
    pub attempts: f64,
    /// Attempts after a job's first.
    pub retries: f64,
    /// Retries that did not deliver the job's result.
    pub wasted_retries: f64,
    /// Attempts that did not deliver the job's result.
    pub wasted_attempts: f64,
    /// `attempts / jobs`.
    pub attempts_per_job: Option<f64>,
    /// The most attempts of any job in any seed.
    pub most_attempts: f64,
    /// From arrival to success, queueing and backoff included.
    pub latency: Percentiles,
    /// From arrival to the first token of the attempt that succeeded, for streamed jobs.
    pub first_token: Percentiles,
    /// When the last job ended; `None` if any is unfinished.
    pub finish: Option<f64>,
    /// Succeeded jobs per minute, from the first arrival to the end.
    pub throughput_rpm: Option<f64>,
    /// Their input and output tokens per minute.
    pub throughput_tpm: Option<f64>,
    /// Everything billed.
    pub cost_usd: f64,
    /// What was billed for attempts that delivered nothing.
    pub wasted_cost_usd: f64,
    /// `cost_usd / succeeded`.
    pub cost_per_success_usd: Option<f64>,
    /// The peak rate of attempts over the peak rate of new work, each over ten seconds.
    pub peak_amplification: Option<f64>,
    /// The longest time from the end of an incident to health; `None` if health did not return.
    pub recovery: Option<f64>,
    /// Succeeded jobs whose output was cut short.
    pub truncated: f64,
    /// Attempts by reply; `cut_off` were in flight when the run ended.
    pub replies: Breakdown,
    /// The `unknown` replies by status; only a real server sends any.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub unknown_statuses: BTreeMap<u16, f64>,
    /// Wasted retries by reply.
    pub wasted_retries_by_reply: Breakdown,
    /// Retries by what asked for them; `layer_1` is the innermost loop.
    pub retries_by: Breakdown,
    /// Failed jobs by cause.
    pub failures: Breakdown,
}

impl Metrics {
    /// These have a value only for all jobs together.
    pub(crate) const OF_WHOLE_RUNS: [&str; 2] = ["peak_amplification", "recovery"];

    /// The figures of one or more whole runs, summed with [`Tally::add_run`].
    pub(crate) fn new(tally: &Tally) -> Self {
        let mean = |sum: u64| sum as f64 / tally.runs.max(1) as f64;
        let dollars = |billionths: u128| billionths as f64 / tally.runs.max(1) as f64 / 1e9;
        let ratio = |part: f64, whole: f64| (whole > 0.0).then(|| part / whole);
        let minutes = tally.active as f64 / Span::MINUTE.0 as f64;
        let breakdown = |names: &[&'static str], counts: &[u64], more: &[(&'static str, u64)]| {
            let all = names.iter().copied().zip(counts.iter().copied()).chain(more.iter().copied());
            Breakdown(all.map(|(name, count)| (name, mean(count))).collect())
        };
        let finish = ratio(tally.finishes as f64 / 1e9, tally.busy_runs as f64);
        Self {
            jobs: mean(tally.jobs),
            succeeded: mean(tally.succeeded),
            failed: mean(tally.failed()),
            unfinished: mean(tally.unfinished),
            success_rate: ratio(tally.succeeded as f64, tally.jobs as f64),
            attempts: mean(tally.attempts),
            retries: mean(tally.retries()),
            wasted_retries: mean(
                tally.wasted_retries.iter().sum::<u64>()
                    + tally.unknown_retries
                    + tally.cut_off_retries,
            ),
            wasted_attempts: mean(tally.attempts - tally.succeeded),
            attempts_per_job: ratio(tally.attempts as f64, tally.jobs as f64),
            most_attempts: tally.most_attempts.into(),
            latency: (&tally.latency).into(),
            first_token: (&tally.first_token).into(),
            finish: finish.filter(|_| tally.unfinished == 0),
            throughput_rpm: ratio(tally.succeeded as f64, minutes),
            throughput_tpm: ratio(tally.delivered_tokens as f64, minutes),
            cost_usd: dollars(tally.cost),
            wasted_cost_usd: dollars(tally.wasted_cost),
            cost_per_success_usd: ratio(tally.cost as f64 / 1e9, tally.succeeded as f64),
            peak_amplification: None,
            recovery: None,
            truncated: mean(tally.truncated),
            replies: breakdown(
                ReplyKind::NAMES,
                &tally.replies,
                &[("unknown", tally.unknown.values().sum()), ("cut_off", tally.cut_off)],
            ),
            unknown_statuses: tally
                .unknown
                .iter()
                .map(|(&status, &count)| (status, mean(count)))
                .collect(),
            wasted_retries_by_reply: breakdown(
                &ReplyKind::NAMES[1..],
                &tally.wasted_retries[1..],
                &[("unknown", tally.unknown_retries), ("cut_off", tally.cut_off_retries)],
            ),
            retries_by: breakdown(
                &["layer_1", "layer_2", "layer_3", "layer_4"],
                &tally.retries_by_layer,
                &[("fallback", tally.fallbacks), ("requeue", tally.requeues)],
            ),
            failures: breakdown(GiveUp::NAMES, &tally.failures, &[]),
        }
    }

    /// The figures of a single run.
    pub(crate) fn of_run(run: &Tally) -> Self {
        let mut sum = Tally::default();
        sum.add_run(run);
        Self::new(&sum)
    }

    /// The name that the JSON gives each metric, with dots between levels.
    fn names(&self) -> Vec<String> {
        fn within(value: &Value) -> Vec<String> {
            let fields = value.as_object().into_iter().flatten();
            let named = fields.flat_map(|(key, value)| match value {
                Value::Object(_) => within(value).iter().map(|it| format!("{key}.{it}")).collect(),
                _ => vec![key.clone()],
            });
            named.collect()
        }
        within(&serde_json::to_value(self).expect("metrics are plain data"))
    }

    /// The metric called `name`; `None` if it has no value.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.get_all([name]).next()?
    }

    /// Several metrics, in the order of `names`.
    pub(crate) fn get_all<'a, I: IntoIterator<Item = &'a str>>(
        &self,
        names: I,
    ) -> impl Iterator<Item = Option<f64>> + use<'a, I> {
        let all = serde_json::to_value(self).expect("metrics are plain data");
        names
            .into_iter()
            .map(move |name| name.split('.').fold(&all, |value, key| &value[key]).as_f64())
    }
}
