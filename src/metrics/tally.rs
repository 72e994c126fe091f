//! Raw counts. All are integers, so the order in which runs are added up changes nothing.

use super::Durations;
use crate::{limits, policy::GiveUp};
use retrylab_mock::base::Time;
use retrylab_mock::model::ReplyKind;
use std::{borrow::Cow, collections::BTreeMap};

/// What happened to some jobs, in one run or summed over several.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    /// Jobs that arrived.
    pub(crate) jobs: u64,
    /// Jobs that got their result.
    pub(crate) succeeded: u64,
    /// Failed jobs, by [`GiveUp`].
    pub(crate) failures: [u64; GiveUp::ALL.len()],
    /// Jobs still pending at the end.
    pub(crate) unfinished: u64,
    /// Attempts as the jobs counted them, to be checked against the replies.
    pub(crate) attempts: u64,
    /// The most attempts of one job.
    pub(crate) most_attempts: u32,
    /// Ended attempts, by [`ReplyKind`].
    pub(crate) replies: [u64; ReplyKind::ALL.len()],
    /// Ended attempts whose reply is none of those, by status. A simulation has none.
    pub(crate) unknown: BTreeMap<u16, u64>,
    /// The retries among them.
    pub(crate) unknown_retries: u64,
    /// Attempts in flight when the run ended.
    pub(crate) cut_off: u64,
    /// Retries by the loop that asked for them, innermost first.
    pub(crate) retries_by_layer: [u64; limits::LAYERS],
    /// First attempts on the fallback model that were not a job's first.
    pub(crate) fallbacks: u64,
    /// First attempts after going back to the queue that were not a job's first.
    pub(crate) requeues: u64,
    /// Retries that failed, by [`ReplyKind`].
    pub(crate) wasted_retries: [u64; ReplyKind::ALL.len()],
    /// Retries in flight when the run ended.
    pub(crate) cut_off_retries: u64,
    /// Retries by a loop that met a refusal which waiting cannot fix.
    pub(crate) hopeless_retries: u64,
    /// Input and output tokens of the jobs that arrived.
    pub(crate) needed_tokens: u64,
    /// The most that the token limit would hold for them.
    pub(crate) reserved_tokens: u64,
    /// Succeeded jobs whose output `max_tokens` cut short.
    pub(crate) truncated: u64,
    /// Input and output tokens of the jobs that succeeded.
    pub(crate) delivered_tokens: u128,
    /// Billionths of a dollar billed.
    pub(crate) cost: u128,
    /// The part of `cost` that delivered no result.
    pub(crate) wasted_cost: u128,
    /// From arrival to success.
    pub(crate) latency: Durations,
    /// From arrival to the first token of the attempt that succeeded, for streamed jobs.
    pub(crate) first_token: Durations,
    /// Within one run: the first arrival and the last ending.
    pub(crate) period: Option<(Time, Time)>,
    /// Over several runs: how many.
    pub(crate) runs: u64,
    /// Over several runs: those in which any job arrived.
    pub(crate) busy_runs: u64,
    /// Over several runs: the sum of the last endings, in nanoseconds.
    pub(crate) finishes: u128,
    /// Over several runs: the sum of the periods' lengths, in nanoseconds.
    pub(crate) active: u128,
}

fn add_each<const N: usize>(sums: &mut [u64; N], others: &[u64; N]) {
    sums.iter_mut().zip(others).for_each(|(sum, other)| *sum += other);
}

impl Tally {
    /// Jobs that failed, for any cause.
    pub(crate) fn failed(&self) -> u64 {
        self.failures.iter().sum()
    }

    /// Attempts that ended, with any reply or none.
    pub(crate) fn answered(&self) -> u64 {
        self.replies.iter().chain(self.unknown.values()).sum()
    }

    /// Attempts after a job's first.
    pub(crate) fn retries(&self) -> u64 {
        self.retries_by_layer.iter().sum::<u64>() + self.fallbacks + self.requeues
    }

    /// Frees the histograms, which are most of its size.
    pub(crate) fn forget_durations(&mut self) {
        (self.latency, self.first_token) = Default::default();
    }

    /// The sum of some parts of one run.
    pub(crate) fn of_parts<'a>(mut parts: impl Iterator<Item = &'a Self>) -> Cow<'a, Self> {
        let mut sum = parts.next().map(Cow::Borrowed).unwrap_or_default();
        parts.for_each(|part| sum.to_mut().merge(part));
        sum
    }

    fn merge(&mut self, other: &Self) {
        self.add_counts(other);
        self.period = match (self.period, other.period) {
            (Some((first, last)), Some((start, end))) => Some((first.min(start), last.max(end))),
            (own, others) => own.or(others),
        };
    }

    /// Adds the tally of one whole run.
    pub(crate) fn add_run(&mut self, run: &Self) {
        self.add_counts(run);
        self.runs += 1;
        if let Some((first, last)) = run.period {
            self.busy_runs += 1;
            self.finishes += u128::from(last.0);
            self.active += u128::from((last - first).0);
        }
    }

    fn add_counts(&mut self, other: &Self) {
        self.jobs += other.jobs;
        self.succeeded += other.succeeded;
        add_each(&mut self.failures, &other.failures);
        self.unfinished += other.unfinished;
        self.attempts += other.attempts;
        self.most_attempts = self.most_attempts.max(other.most_attempts);
        add_each(&mut self.replies, &other.replies);
        for (&status, count) in &other.unknown {
            *self.unknown.entry(status).or_default() += count;
        }
        self.unknown_retries += other.unknown_retries;
        self.cut_off += other.cut_off;
        add_each(&mut self.retries_by_layer, &other.retries_by_layer);
        self.fallbacks += other.fallbacks;
        self.requeues += other.requeues;
        add_each(&mut self.wasted_retries, &other.wasted_retries);
        self.cut_off_retries += other.cut_off_retries;
        self.hopeless_retries += other.hopeless_retries;
        self.needed_tokens += other.needed_tokens;
        self.reserved_tokens += other.reserved_tokens;
        self.truncated += other.truncated;
        self.delivered_tokens += other.delivered_tokens;
        self.cost += other.cost;
        self.wasted_cost += other.wasted_cost;
        self.latency.merge(&other.latency);
        self.first_token.merge(&other.first_token);
    }

    /// Fails unless every job and every attempt is accounted for exactly once.
    pub(crate) fn check_conservation(&self) -> Result<(), String> {
        let ended = self.succeeded + self.failed() + self.unfinished;
        let answered = self.answered() + self.cut_off;
        let delivered = self.replies[ReplyKind::Ok as usize];
        if (ended, answered, delivered) == (self.jobs, self.attempts, self.succeeded) {
            return Ok(());
        }
        Err(format!(
            "the books do not balance, which is a bug in retrylab: {} jobs and {ended} endings, \
             {} attempts and {answered} replies, {} successes and {delivered} results",
            self.jobs, self.attempts, self.succeeded
        ))
    }
}
