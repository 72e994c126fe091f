//! Watches one run and keeps its counts, in memory that does not grow with the jobs done.

use super::{Tally, Timeline};
use crate::fleet::{Ending, Exchange, Observer, Origin};
use crate::scenario::Scenario;
use crate::traffic::Job;
use retrylab_mock::base::Time;
use retrylab_mock::model::ReplyKind;

/// The counts of one finished run.
#[derive(Clone, Debug)]
pub struct Record {
    /// By the scenario's traffic.
    pub traffic: Vec<Tally>,
    /// All traffic together.
    pub timeline: Timeline,
}

impl Record {
    /// All traffic together.
    pub fn totals(&self) -> Tally {
        let mut totals = Tally::default();
        self.traffic.iter().for_each(|tally| totals.merge(tally));
        totals
    }
}

/// The [`Observer`] behind all results.
#[derive(Debug)]
pub struct Recorder(Record);

impl Recorder {
    /// Ready for one run of `scenario`.
    pub fn new(scenario: &Scenario) -> Self {
        Self(Record {
            traffic: vec![Tally::default(); scenario.traffic.len()],
            timeline: Timeline::default(),
        })
    }

    /// The counts so far.
    pub fn so_far(&self) -> &Record {
        &self.0
    }

    /// The counts of the closed run, unless a job or an attempt went missing.
    pub fn finish(self) -> Result<Record, String> {
        self.0.traffic.iter().try_for_each(Tally::check_conservation).map(|()| self.0)
    }
}

impl Observer for Recorder {
    #[inline]
    fn arrived(&mut self, _: Time, job: &Job) {
        let tally = &mut self.0.traffic[usize::from(job.traffic)];
        tally.jobs += 1;
        tally.period.get_or_insert((job.arrival, job.arrival));
        self.0.timeline.at(job.arrival).arrivals += 1;
    }

    #[inline]
    fn exchanged(&mut self, _: Time, exchange: &Exchange<'_>) {
        let Exchange { job, answer, origin, cut_off, .. } = *exchange;
        let tally = &mut self.0.traffic[usize::from(job.traffic)];
        let slice = self.0.timeline.at(answer.sent);
        let (kind, is_retry) = (answer.reply.kind, origin != Origin::First);
        match origin {
            Origin::First => slice.first_attempts += 1,
            Origin::Layer(layer) => tally.retries_by_layer[usize::from(layer)] += 1,
            Origin::Fallback => tally.fallbacks += 1,
            Origin::Requeue => tally.requeues += 1,
        }
        slice.retries += u64::from(is_retry);
        tally.cost += u128::from(answer.cost.0);
        if cut_off {
            tally.cut_off += 1;
            tally.cut_off_retries += u64::from(is_retry);
        } else if let Some(status) = answer.reply.unknown_status() {
            *tally.unknown.entry(status).or_default() += 1;
            tally.unknown_retries += u64::from(is_retry);
        } else {
            tally.replies[kind as usize] += 1;
            tally.wasted_retries[kind as usize] += u64::from(is_retry && kind != ReplyKind::Ok);
        }
        if kind == ReplyKind::Ok && !cut_off {
            tally.delivered_tokens += u128::from(job.size.input.count() + answer.output.count());
            tally.truncated += u64::from(answer.output < job.size.output);
        } else {
            tally.wasted_cost += u128::from(answer.cost.0);
            slice.wasted_attempts += 1;
            slice.wasted_retries += u64::from(is_retry);
        }
        if answer.admitted {
            slice.admitted += 1;
            slice.admitted_input += job.size.input.count();
            slice.admitted_output += answer.output.count();
        }
        if let Some(allowance) = answer.ramp_allowance {
            slice.allowance_sum += u128::from(allowance as u64);
            slice.allowance_samples += 1;
        }
    }

    #[inline]
    fn ended(&mut self, now: Time, job: &Job, attempts: u32, ending: Ending) {
        let tally = &mut self.0.traffic[usize::from(job.traffic)];
        let slice = self.0.timeline.at(now);
        tally.attempts += u64::from(attempts);
        tally.most_attempts = tally.most_attempts.max(attempts);
        if let Some((_, last)) = &mut tally.period {
            *last = now;
        }
        match ending {
            Ending::Succeeded => {
                tally.succeeded += 1;
                tally.latency.record(now - job.arrival);
                slice.successes += 1;
            }
            Ending::Failed(cause) => {
                tally.failures[cause as usize] += 1;
                slice.failures += 1;
            }
            Ending::Unfinished => tally.unfinished += 1,
        }
    }
}
