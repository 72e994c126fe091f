//! Watches one run and keeps its counts, in memory that does not grow with the jobs done.

use super::demand::DemandMeter;
use super::recovery::RecoveryMeter;
use super::{Demand, Timeline};
use crate::fleet::{Ending, Exchange, Observer, Origin};
use crate::metrics::{SizeClass, Tally};
use crate::scenario::Scenario;
use crate::traffic::Job;
use retrylab_mock::base::{Span, Time};
use retrylab_mock::model::{Charge, ModelFacts, ReplyKind};
use std::borrow::Cow;

/// One kind of traffic, by size; a size that never occurs takes no room.
type Sizes = [Option<Box<Tally>>; SizeClass::ALL.len()];

/// The job with the most attempts, and of those the one that took longest.
#[derive(Clone, Copy, Debug)]
pub(super) struct Worst {
    pub(super) cost: (u32, Span),
    pub(super) job: Job,
    pub(super) ending: Ending,
}

/// The counts of one run.
#[derive(Clone, Debug)]
pub(crate) struct Record {
    /// By the scenario's traffic.
    pub(super) tallies: Vec<Sizes>,
    /// By pool: jobs count in their own model's, and attempts in the one that they went to.
    pub(super) timelines: Vec<Timeline>,
    pub(super) worst: Option<Worst>,
    /// By pool, once the run is finished.
    pub(super) demand: Vec<Demand>,
    /// By incident, once the run is finished.
    pub(super) recoveries: Vec<Option<Span>>,
}

impl Record {
    /// All traffic together.
    pub(crate) fn totals(&self) -> Cow<'_, Tally> {
        Tally::of_parts(self.tallies.iter().flatten().flatten().map(Box::as_ref))
    }

    /// The traffic at this position in the scenario.
    pub(crate) fn traffic(&self, position: usize) -> Cow<'_, Tally> {
        Tally::of_parts(self.tallies[position].iter().flatten().map(Box::as_ref))
    }

    /// The jobs of one size.
    pub(crate) fn size(&self, size: SizeClass) -> Cow<'_, Tally> {
        Tally::of_parts(self.tallies.iter().filter_map(|sizes| sizes[size as usize].as_deref()))
    }
}

#[inline]
fn tally_of<'a>(tallies: &'a mut [Sizes], job: &Job) -> &'a mut Tally {
    #[cold]
    fn empty() -> Box<Tally> {
        Box::default()
    }
    tallies[usize::from(job.traffic)][SizeClass::position(job.size.input)].get_or_insert_with(empty)
}

/// What the recorder needs to know of a kind of traffic.
#[derive(Debug)]
struct Kind {
    pool: usize,
    facts: ModelFacts,
    deferrable: bool,
    streamed: bool,
}

/// The [`Observer`] behind all results.
#[derive(Debug)]
pub(crate) struct Recorder {
    record: Record,
    kinds: Vec<Kind>,
    pool_of_model: Vec<usize>,
    charge: Charge,
    demand: Vec<DemandMeter>,
    recovery: Option<RecoveryMeter>,
    last_arrival: Time,
}

impl Recorder {
    /// Ready for one run of `scenario`.
    pub(crate) fn new(scenario: &Scenario) -> Self {
        let server = &scenario.server;
        let kinds = scenario.traffic.iter().map(|traffic| Kind {
            pool: server.model(traffic.route.model).pool,
            facts: server.model(traffic.route.model).facts.clone(),
            deferrable: traffic.deferrable,
            streamed: traffic.route.stream,
        });
        Self {
            record: Record {
                tallies: vec![Sizes::default(); scenario.traffic.len()],
                timelines: vec![Timeline::default(); server.pools.len()],
                worst: None,
                demand: Vec::new(),
                recoveries: Vec::new(),
            },
            kinds: kinds.collect(),
            pool_of_model: server.models.iter().map(|model| model.pool).collect(),
            charge: server.config.charge,
            demand: server.pools.iter().map(|pool| DemandMeter::new(pool, scenario)).collect(),
            recovery: RecoveryMeter::new(scenario),
            last_arrival: Time::ZERO,
        }
    }

    /// The counts so far.
    pub(crate) fn so_far(&self) -> &Record {
        &self.record
    }

    /// The counts of the closed run, unless a job or an attempt went missing.
    pub(crate) fn finish(self) -> Result<Record, String> {
        self.record
            .tallies
            .iter()
            .flatten()
            .flatten()
            .try_for_each(|it| it.check_conservation())?;
        Ok(Record {
            demand: self.demand.into_iter().map(DemandMeter::finish).collect(),
            recoveries: self.recovery.map_or_else(Vec::new, |it| it.finish(self.last_arrival)),
            ..self.record
        })
    }
}

impl Observer for Recorder {
    #[inline]
    fn arrived(&mut self, now: Time, job: &Job) {
        let (kind, size) = (&self.kinds[usize::from(job.traffic)], &job.size);
        let output = kind.facts.output(size);
        let (taken, standing) = self.charge.tokens(size, output);
        let tally = tally_of(&mut self.record.tallies, job);
        tally.jobs += 1;
        tally.period.get_or_insert((job.arrival, job.arrival));
        tally.needed_tokens += size.input.count() + output.count();
        tally.reserved_tokens += taken.max(standing);
        let slice = self.record.timelines[kind.pool].at(job.arrival);
        slice.arrivals += 1;
        slice.arriving_tokens += standing;
        let batch_tokens = if kind.deferrable { size.input.count() } else { 0 };
        self.demand[kind.pool].add(job.arrival, standing, batch_tokens);
        self.last_arrival = job.arrival;
        if let Some(recovery) = &mut self.recovery {
            recovery.at(now).backlog += 1;
        }
    }

    #[inline(always)]
    fn exchanged(&mut self, now: Time, exchange: &Exchange<'_>) {
        let Exchange { job, answer, origin, cut_off, model, client, .. } = *exchange;
        let tally = tally_of(&mut self.record.tallies, job);
        let slice = self.record.timelines[self.pool_of_model[usize::from(model.0)]].at(answer.sent);
        let (kind, is_retry) = (answer.reply.kind, origin != Origin::First);
        match origin {
            Origin::First => slice.first_attempts += 1,
            Origin::Layer(layer) => tally.retries_by_layer[usize::from(layer)] += 1,
            Origin::Fallback => tally.fallbacks += 1,
            Origin::Requeue => tally.requeues += 1,
        }
        slice.retries += u64::from(is_retry);
        slice.batched += u64::from(client.is_none());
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
        let delivered = kind == ReplyKind::Ok && !cut_off;
        if delivered {
            tally.delivered_tokens += u128::from(job.size.input.count() + answer.output.count());
            tally.truncated += u64::from(answer.output < job.size.output);
            if let (true, Some(wait)) =
                (self.kinds[usize::from(job.traffic)].streamed, answer.first_token)
            {
                tally.first_token.record(answer.sent + wait - job.arrival);
            }
        } else {
            slice.wasted_attempts += 1;
            let hopeless = !cut_off && !kind.can_clear();
            tally.hopeless_retries += u64::from(hopeless && matches!(origin, Origin::Layer(_)));
            slice.wasted_retries += u64::from(is_retry);
        }
        if answer.cost.0 > 0 {
            tally.cost += u128::from(answer.cost.0);
            tally.wasted_cost += u128::from(if delivered { 0 } else { answer.cost.0 });
        }
        if answer.admitted {
            slice.admitted += 1;
            slice.admitted_input += job.size.input.count();
            slice.admitted_tokens += self.charge.tokens(&job.size, answer.output).1;
        }
        if let Some(allowance) = answer.ramp_allowance {
            slice.allowance_sum += u128::from(allowance as u64);
            slice.allowance_samples += 1;
        }
        if let Some(recovery) = &mut self.recovery {
            let health = recovery.at(now);
            match delivered {
                true => health.service = health.service + (now - answer.sent),
                false => health.failures += 1,
            }
        }
    }

    #[inline]
    fn ended(&mut self, now: Time, job: &Job, attempts: u32, ending: Ending) {
        let tally = tally_of(&mut self.record.tallies, job);
        let timeline = &mut self.record.timelines[self.kinds[usize::from(job.traffic)].pool];
        tally.attempts += u64::from(attempts);
        tally.most_attempts = tally.most_attempts.max(attempts);
        if let Some((_, last)) = &mut tally.period {
            *last = now;
        }
        let cost = (attempts, now - job.arrival);
        if self.record.worst.as_ref().is_none_or(|worst| cost > worst.cost) {
            self.record.worst = Some(Worst { cost, job: *job, ending });
        }
        match ending {
            Ending::Succeeded => {
                tally.succeeded += 1;
                tally.latency.record(now - job.arrival);
                timeline.at(now).successes += 1;
            }
            Ending::Failed(cause) => {
                tally.failures[cause as usize] += 1;
                timeline.at(now).failures += 1;
            }
            Ending::Unfinished => return tally.unfinished += 1,
        }
        if let Some(recovery) = &mut self.recovery {
            let health = recovery.at(now);
            health.backlog -= 1;
            health.successes += u64::from(ending == Ending::Succeeded);
            health.failures += u64::from(ending != Ending::Succeeded);
        }
    }
}
