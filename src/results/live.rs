//! What a run over real sockets adds to the results, and when its figures cannot be trusted.

use super::Results;
use crate::metrics::{Metrics, Percentiles};
use retrylab_mock::base::Span;
use serde::Serialize;

/// Why a live run ended before its scenario did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stop {
    /// The user asked.
    Interrupted,
    /// Another request was due, and the allowance was used up.
    MaxRequests,
    /// It was too far behind its schedule to be worth finishing.
    Behind,
    /// Something ran out on this machine.
    Exhausted(#[serde(skip)] String),
}

/// The keys that only live results have.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "mode", rename = "live")]
pub(crate) struct LiveResults {
    /// The base URL; `None` for the embedded mock.
    pub(crate) target: Option<String>,
    /// How many times as fast as real time the scenario ran.
    pub(crate) speed: f64,
    /// Whether it ended early. Policies and seeds that it did not reach are left out.
    pub(crate) partial: bool,
    /// Why it ended early.
    pub(crate) stopped: Option<Stop>,
    /// Whether it kept to its schedule under every policy.
    pub(crate) kept_up: bool,
    /// In the order of [`Results::policies`].
    pub(crate) timing: Vec<Timing>,
    /// Beside a simulation, if that was asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) comparison: Vec<Difference>,
}

impl Results {
    pub(crate) fn mark_live(&mut self, live: LiveResults) {
        if live.partial || !live.kept_up {
            self.verdict.winner = None;
            self.verdict.headline = "No winner from a partial or distorted run".to_owned();
        }
        self.live = Some(live);
    }
}

/// How punctual one policy's runs were. Times are seconds of the scenario's time.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Timing {
    /// The policy's name.
    pub(crate) policy: String,
    /// From when a request was due until it was handed to a socket.
    pub(crate) send_lag: Percentiles,
    /// How much longer than it meant to the embedded mock took over a reply.
    pub(crate) mock_lag: Percentiles,
    /// The most that either p99 may be.
    pub(crate) max_lag: f64,
    /// From sending to the first output, for streams.
    pub(crate) first_token: Percentiles,
    /// The most requests in flight at once.
    pub(crate) most_in_flight: usize,
}

impl Timing {
    /// The lag that leaves these results good: small beside the latencies that they report, and
    /// beside the waits of a retry policy.
    pub(crate) fn tolerable_lag(metrics: &Metrics) -> Span {
        let tenth = metrics.latency.p99.map_or(Span::FOREVER, |p99| Span::from_secs(p99 / 10.0));
        tenth.clamp(Span::millis(100), Span::secs(2))
    }

    /// The larger of the two p99s.
    pub(crate) fn lag(&self) -> f64 {
        [self.send_lag.p99, self.mock_lag.p99].into_iter().flatten().fold(0.0, f64::max)
    }

    /// Whether the lag was within its bound.
    pub(crate) fn kept_up(&self) -> bool {
        self.lag() <= self.max_lag
    }
}

/// One metric of one policy, live and simulated under the same seeds.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Difference {
    /// The policy's name.
    pub(crate) policy: String,
    /// As checks name it.
    pub(crate) metric: &'static str,
    /// Over sockets.
    pub(crate) live: Option<f64>,
    /// In virtual time.
    pub(crate) simulated: Option<f64>,
    /// `live - simulated`.
    pub(crate) difference: Option<f64>,
}

impl Difference {
    /// For each policy of two results of one scenario.
    pub(crate) fn all(live: &Results, simulated: &Results) -> Vec<Self> {
        const METRICS: [&str; 6] =
            ["success_rate", "attempts", "latency.p50", "latency.p99", "finish", "cost_usd"];
        let pairs = live.policies.iter().zip(&simulated.policies);
        let differences = pairs.flat_map(|(live, simulated)| {
            METRICS.map(|metric| {
                let policy = live.name.clone();
                let (live, simulated) = (live.totals.get(metric), simulated.totals.get(metric));
                let difference = live.zip(simulated).map(|(live, simulated)| live - simulated);
                Self { policy, metric, live, simulated, difference }
            })
        });
        differences.collect()
    }
}
