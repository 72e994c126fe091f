//! Puts a policy through the same probes in the simulator, and measures how unlike the program it is.

use super::watch::MOST_ATTEMPTS;
use super::{Observation, Probe};
use crate::fleet::{Ending, Exchange, Observer};
use crate::policy::{Policy, PolicyConfig, expand};
use crate::scenario::{Options, Scenario, Source};
use crate::traffic::Job;
use retrylab_mock::base::{Span, Time};
use std::ops::RangeInclusive;

/// Clients that each make one call, to find the range of each wait.
const CLIENTS: usize = 40;
/// Seconds by which a wait may seem shorter than it was meant, and longer: building a request and a
/// busy machine only ever add.
const EARLY: f64 = 0.01;
pub(super) const LATE: f64 = 0.05;
/// The distance for a wrong number of attempts; no waits make up for it.
const WRONG_ATTEMPTS: f64 = 1000.0;

/// How surprising a wait of `seconds` is from `range`: the log of the odds against it.
pub(super) fn surprise(seconds: f64, range: &RangeInclusive<f64>) -> f64 {
    let outside = ((range.start() - seconds) / EARLY).max((seconds - range.end()) / LATE).max(0.0);
    libm::log1p((range.end() - range.start()) / (EARLY + LATE)) + 2.0 * libm::log1p(outside)
}

/// The times of each client's attempts.
struct Attempts(Vec<Vec<Time>>);

impl Observer for Attempts {
    fn arrived(&mut self, _: Time, _: &Job) {}

    fn exchanged(&mut self, _: Time, exchange: &Exchange<'_>) {
        self.0[exchange.job.id as usize].push(exchange.answer.sent);
    }

    fn ended(&mut self, _: Time, _: &Job, _: u32, _: Ending) {}
}

/// How a policy did under one probe, beside the program.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Likeness {
    pub(super) attempts: usize,
    pub(super) same_attempts: bool,
    pub(super) waits: usize,
    /// Waits that the policy would not have made.
    pub(super) odd_waits: usize,
    pub(super) distance: f64,
}

pub(super) struct Rehearsal<'a> {
    pub(super) probes: &'a [Observation],
    /// One for each.
    scenarios: Vec<Scenario>,
}

/// The keys of a `[[policy]]` that is known to be valid.
pub(super) fn policy(keys: &str) -> Policy {
    let table = expand(&keys.parse().expect("the keys are TOML"), &|_| None);
    let config: PolicyConfig =
        table.expect("the presets exist").try_into().expect("the keys are known");
    let mut policy = Policy::new(&config).expect("the values are in range");
    // The name seeds the jitter, and equal rules must come out equal.
    policy.name.clear();
    policy.total_attempts = policy.total_attempts.min(MOST_ATTEMPTS as u32 + 1);
    policy
}

impl<'a> Rehearsal<'a> {
    pub(super) fn new(probes: &'a [Observation]) -> Self {
        let scenario = |seen: &Observation| {
            let (server, stream) = (Probe::server(Some(seen.probe)), seen.calls[0].streamed);
            let text = format!(
                "drain = '300d'\npolicy = [{{ preset = 'no-retry' }}]\n[server]\n{server}[[traffic]]\n\
                 arrivals = {{ burst = {{ count = {CLIENTS} }} }}\nclients = {CLIENTS}\n\
                 input_tokens = 1\noutput_tokens = 2\nstream = {stream}"
            );
            Scenario::load(&Source::from_text("probe", &text), &Options::default())
                .expect("a probe is valid")
        };
        Self { probes, scenarios: probes.iter().map(scenario).collect() }
    }

    pub(super) fn under_each(&self, policy: &Policy) -> Vec<Likeness> {
        (0..self.probes.len()).map(|at| self.under(at, policy)).collect()
    }

    /// Under the probe at this position.
    pub(super) fn under(&self, at: usize, policy: &Policy) -> Likeness {
        let (seen, mut times) = (&self.probes[at], Attempts(vec![Vec::new(); CLIENTS]));
        let run = crate::sim::simulate(&self.scenarios[at], policy, 1, Some(&mut times), &|_| ());
        run.expect("a probe is far within the limits");
        let attempts = times.0.iter().map(Vec::len).max().unwrap_or(0);
        let ranges: Vec<_> = (1..attempts).map(|retry| range_before(retry, &times.0)).collect();
        let (longest, next) = (&seen.calls[0], ranges.get(seen.attempts - 1));
        let would_have_retried = next.is_some_and(|next| {
            seen.finished
                || (seen.attempts < MOST_ATTEMPTS && next.end() + 1.0 < longest.silence.as_secs())
        });
        let same_attempts = attempts >= seen.attempts && !would_have_retried;
        let ratio = libm::log(attempts.max(1) as f64 / seen.attempts as f64).abs();
        let mut likeness = Likeness { attempts, same_attempts, ..Likeness::default() };
        likeness.distance = match (same_attempts, next) {
            (false, _) => WRONG_ATTEMPTS * (1.0 + ratio),
            // A program that has given up usually ends.
            (true, None) if !seen.finished => 20.0,
            _ => 0.0,
        };
        let alike =
            seen.calls.iter().filter(|call| call.streamed == longest.streamed).take(CLIENTS);
        for (wait, range) in alike.flat_map(|call| call.waits.iter().zip(&ranges)) {
            let usual = range.start() - 2.0 * EARLY..=range.end() + 2.0 * LATE;
            likeness.waits += 1;
            likeness.odd_waits += usize::from(!usual.contains(&wait.as_secs()));
            likeness.distance += surprise(wait.as_secs(), range);
        }
        likeness
    }
}

/// The range of the waits before this retry, widened for the ends that the draws missed.
fn range_before(retry: usize, times: &[Vec<Time>]) -> RangeInclusive<f64> {
    let waits = times.iter().filter_map(|it| Some(*it.get(retry)? - it[retry - 1]));
    let (low, high) =
        waits.fold((Span::FOREVER, Span::ZERO), |(low, high), it| (low.min(it), high.max(it)));
    let margin = (high - low).scaled(2.0 / CLIENTS as f64);
    (low - margin).as_secs()..=(high + margin).as_secs()
}
