//! What the traffic asks of the limits before any policy touches it.

use crate::scenario::Scenario;
use retrylab_mock::base::{Count, LimiterKind, Span, Time};
use retrylab_mock::model::{Limits, PoolSpec, ServerConfig, Tier};
use serde::Serialize;

const SECONDS: usize = 60;

/// Requests or tokens as they arrive, beside their limit. Peaks are the highest of any seed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Load {
    /// The organisation's limit per minute.
    pub(crate) limit: Option<u64>,
    /// The most in one second.
    pub(crate) peak_second: u64,
    /// The most in sixty seconds running.
    pub(crate) peak_minute: u64,
    /// About how many seconds some job must wait if every job is to pass this limit.
    pub(crate) least_wait: f64,
}

impl Load {
    /// The busiest minute as a share of the limit.
    pub(crate) fn share_of_limit(&self) -> Option<f64> {
        self.limit.map(|limit| self.peak_minute as f64 / limit as f64)
    }

    fn raise(&mut self, other: &Self) {
        self.peak_second = self.peak_second.max(other.peak_second);
        self.peak_minute = self.peak_minute.max(other.peak_minute);
        self.least_wait = self.least_wait.max(other.least_wait);
    }
}

/// The demand on one pool of models.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Demand {
    /// The pool's name.
    pub(crate) pool: String,
    /// Jobs, against RPM.
    pub(crate) requests: Load,
    /// Tokens as the limit counts them, against TPM.
    pub(crate) tokens: Load,
    /// The input tokens of a run's deferrable jobs: the Batch queue that holds them all at once.
    pub(crate) batch_tokens: u64,
}

impl Demand {
    pub(super) fn raise(&mut self, other: &Self) {
        self.requests.raise(&other.requests);
        self.tokens.raise(&other.tokens);
        self.batch_tokens = self.batch_tokens.max(other.batch_tokens);
    }
}

/// The demand as shares of one tier's limits, for the pool that comes closest to each.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct TierFit {
    /// The tier's name.
    pub(crate) tier: &'static str,
    /// The busiest minute over RPM.
    pub(crate) rpm: f64,
    /// The busiest minute over TPM.
    pub(crate) tpm: f64,
    /// The deferrable input over the Batch queue.
    pub(crate) batch_queue: f64,
    /// Whether the busiest minute is within both RPM and TPM.
    pub(crate) fits: bool,
}

/// Against each published tier that has access.
pub(super) fn tier_fits(demand: &[Demand]) -> Vec<TierFit> {
    let fit = |tier: &'static Tier| {
        let share = |need: fn(&Demand) -> u64, limit: fn(Limits) -> Option<Count>| {
            let shares = demand.iter().filter_map(|pool| {
                Some(need(pool) as f64 / limit(tier.limits_for(&pool.pool))?.0 as f64)
            });
            shares.fold(0.0, f64::max)
        };
        let rpm = share(|pool| pool.requests.peak_minute, |limits| limits.rpm);
        let tpm = share(|pool| pool.tokens.peak_minute, |limits| limits.tpm);
        let batch_queue = share(|pool| pool.batch_tokens, |limits| limits.batch_queue);
        TierFit { tier: &tier.name, rpm, tpm, batch_queue, fits: rpm.max(tpm) <= 1.0 }
    };
    Tier::all().iter().filter(|tier| tier.access && tier.as_of.is_some()).map(fit).collect()
}

/// Measures a [`Load`], a second at a time.
#[derive(Clone, Debug)]
struct Gauge {
    load: Load,
    this_second: u64,
    seconds: [u64; SECONDS],
    this_minute: u64,
    /// What a server that works at exactly the limit would still have to do.
    owed: f64,
    /// The seconds of the limit that the limiter lends at once.
    credit: f64,
}

impl Gauge {
    fn new(limit: Option<Count>, server: &ServerConfig) -> Self {
        // Two fixed windows can be spent on either side of their boundary.
        let windows = if server.limiter == LimiterKind::FixedWindow { 2.0 } else { 1.0 };
        Self {
            load: Load { limit: limit.map(|limit| limit.0), ..Load::default() },
            this_second: 0,
            seconds: [0; SECONDS],
            this_minute: 0,
            owed: 0.0,
            credit: server.window.as_secs() * windows,
        }
    }

    /// Closes the second `from`, and passes over the empty ones before `to`.
    fn advance(&mut self, from: u64, to: u64) {
        let amount = std::mem::take(&mut self.this_second);
        self.seconds[from as usize % SECONDS] = amount;
        self.this_minute += amount;
        let mut least_wait = 0.0;
        if let Some(per_second) = self.load.limit.map(|limit| limit as f64 / 60.0) {
            self.owed += amount as f64;
            least_wait = self.owed / per_second - self.credit - 1.0;
            self.owed = (self.owed - per_second * (to - from) as f64).max(0.0);
        }
        self.load.raise(&Load {
            limit: None,
            peak_second: amount,
            peak_minute: self.this_minute,
            least_wait,
        });
        for second in (from + 1..=to).take(SECONDS) {
            self.this_minute -= std::mem::take(&mut self.seconds[second as usize % SECONDS]);
        }
    }
}

/// Measures the [`Demand`] of one run on one pool.
#[derive(Clone, Debug)]
pub(super) struct DemandMeter {
    pool: String,
    second: u64,
    requests: Gauge,
    tokens: Gauge,
    batch_tokens: u64,
}

impl DemandMeter {
    pub(super) fn new(pool: &PoolSpec, scenario: &Scenario) -> Self {
        let gauge = |limit| Gauge::new(limit, &scenario.server.config);
        let (requests, tokens) = (gauge(pool.limits.rpm), gauge(pool.limits.tpm));
        Self { pool: pool.name.clone(), second: 0, requests, tokens, batch_tokens: 0 }
    }

    #[inline]
    pub(super) fn add(&mut self, arrival: Time, tokens: u64, batch_tokens: u64) {
        let second = arrival.0 / Span::SECOND.0;
        if second > self.second {
            self.advance(second);
        }
        self.requests.this_second += 1;
        self.tokens.this_second += tokens;
        self.batch_tokens += batch_tokens;
    }

    fn advance(&mut self, to: u64) {
        let from = std::mem::replace(&mut self.second, to);
        self.requests.advance(from, to);
        self.tokens.advance(from, to);
    }

    pub(super) fn finish(mut self) -> Demand {
        self.advance(self.second + 1);
        let Self { pool, requests, tokens, batch_tokens, .. } = self;
        Demand { pool, requests: requests.load, tokens: tokens.load, batch_tokens }
    }
}
