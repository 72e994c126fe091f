//! One policy under one seed, in real time. Arrivals follow the clock, whatever the server does.

use super::link::{Lags, Link, News};
use super::sockets::Sockets;
use super::{Snapshot, Watcher};
use crate::fleet::{Ending, Exchange, Fleet, Observer};
use crate::limits;
use crate::metrics::Durations;
use crate::policy::Policy;
use crate::results::{Record, Recorder, Stop};
use crate::scenario::Scenario;
use crate::traffic::{Job, Jobs};
use retrylab_mock::base::{Count, Span, Time};
use std::{rc::Rc, time::Duration};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep_until};

/// Arrivals and alarms that are handled before replies get a turn.
const EVENTS_PER_TURN: usize = 64;
/// How often the watcher is consulted.
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// The times to first token of the streams.
#[derive(Default)]
struct FirstTokens(Durations);

impl Observer for FirstTokens {
    fn arrived(&mut self, _: Time, _: &Job) {}

    fn exchanged(&mut self, _: Time, exchange: &Exchange<'_>) {
        exchange.answer.first_token.into_iter().for_each(|wait| self.0.record(wait));
    }

    fn ended(&mut self, _: Time, _: &Job, _: u32, _: Ending) {}
}

type Observers<'a> = ((Recorder, FirstTokens), Option<&'a mut dyn Observer>);

/// What one run leaves behind.
pub(super) struct Finished {
    pub(super) record: Record,
    pub(super) first_token: Durations,
    pub(super) lags: Lags,
    pub(super) most_in_flight: usize,
    pub(super) allowance: u64,
    pub(super) stop: Option<Stop>,
}

pub(super) struct Run<'a> {
    scenario: &'a Scenario,
    fleet: Fleet<'a, Observers<'a>>,
    sockets: Sockets,
    jobs: Jobs<'a>,
    next_job: Option<Job>,
    /// The latest time that the fleet has been told.
    now: Time,
    /// When the drain is over; not known until the last arrival.
    end: Time,
    most_in_flight: usize,
    /// Once this is set nothing more is sent.
    stop: Option<Stop>,
}

impl<'a> Run<'a> {
    pub(super) fn new(
        scenario: &'a Scenario,
        (policy, seed): (&'a Policy, u64),
        observer: Option<&'a mut dyn Observer>,
        sockets: Sockets,
    ) -> Self {
        let observers = ((Recorder::new(scenario), FirstTokens::default()), observer);
        let mut jobs = scenario.jobs(seed);
        Self {
            scenario,
            fleet: Fleet::new(scenario, policy, seed, observers),
            sockets,
            next_job: jobs.next(),
            jobs,
            now: Time::ZERO,
            end: Time::NEVER,
            most_in_flight: 0,
            stop: None,
        }
    }

    /// Runs until no job is left, the drain is over, or there is cause to stop. It gives up once it
    /// is `hopeless` behind its schedule.
    pub(super) async fn drive(
        mut self,
        mut news: UnboundedReceiver<News>,
        hopeless: Span,
        watcher: Watcher<'_>,
    ) -> Result<Finished, String> {
        let link: Rc<Link> = self.sockets.link.clone();
        let mut looks = interval(LOOK_EVERY);
        looks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut alarm = std::pin::pin!(sleep_until(Instant::now()));
        let mut alarm_set_for = Time::NEVER;
        while !self.is_over() {
            let due = self.next_due();
            if due != alarm_set_for {
                alarm.as_mut().reset(link.clock.instant_at(due).into());
                alarm_set_for = due;
            }
            tokio::select! {
                biased;
                _ = looks.tick() => if self.look(hopeless, watcher) { break },
                Some(first) = news.recv() => {
                    self.now = self.now.max(link.clock.now());
                    let more = std::iter::from_fn(|| news.try_recv().ok());
                    std::iter::once(first).chain(more).for_each(|news| self.hear(news));
                }
                () = &mut alarm => {
                    self.now = self.now.max(link.clock.now()).max(due);
                    self.handle_due();
                    // Falling behind must delay arrivals, not pile up tasks and connections.
                    while link.unstarted.get() > 0 {
                        tokio::task::yield_now().await;
                    }
                }
            }
            self.most_in_flight = self.most_in_flight.max(self.sockets.in_flight.len());
            self.withdraw();
        }
        self.finish()
    }

    fn is_over(&self) -> bool {
        match self.stop {
            Some(_) => self.sockets.in_flight.is_empty() || self.now >= self.end,
            None => self.next_job.is_none() && (self.fleet.pending() == 0 || self.now >= self.end),
        }
    }

    fn next_due(&self) -> Time {
        let arrival = self.next_job.map(|job| job.arrival);
        let alarm = self.sockets.alarms.first_key_value().map(|(&(at, _), _)| at);
        let soonest = arrival.into_iter().chain(alarm).min().filter(|_| self.stop.is_none());
        soonest.unwrap_or(Time::NEVER).min(self.end)
    }

    fn handle_due(&mut self) {
        for _ in 0..EVENTS_PER_TURN {
            let due = self.next_due();
            if due > self.now || !self.sockets.withheld.is_empty() {
                return;
            }
            self.sockets.due = due;
            if let Some(job) = self.next_job.take_if(|job| job.arrival == due) {
                self.next_job = self.jobs.next();
                if self.next_job.is_none() {
                    self.end = self.scenario.end_of_drain(due);
                }
                self.fleet.handle_arrival(self.now, job, &mut self.sockets);
            } else if let Some(alarm) =
                self.sockets.alarms.first_entry().filter(|it| it.key().0 == due)
            {
                let wake = alarm.remove();
                self.fleet.handle_wake(self.now, wake, &mut self.sockets);
            }
        }
    }

    fn hear(&mut self, news: News) {
        match news {
            News::Answer(key, ended, answer) => {
                // A timer may ring a rounding error early.
                (self.now, self.sockets.due) = (self.now.max(ended), ended);
                let job = self.sockets.in_flight.remove(key).attempt.job;
                self.fleet.handle_answer(self.now, job, &answer, &mut self.sockets);
            }
            News::BatchEnd(batch) => {
                self.sockets.due = self.now;
                self.fleet.handle_batch_end(self.now, batch, &mut self.sockets);
            }
            News::Exhausted(key, error) => {
                let open = Count(self.sockets.in_flight.len() as u64);
                let job = self.sockets.in_flight.remove(key).attempt.job;
                self.fleet.withdraw(job);
                self.halt(Stop::Exhausted(format!(
                    "this machine could open no more connections with {open} requests in flight: {error}"
                )));
            }
        }
    }

    /// Takes back the attempts that were beyond the allowance. Those in flight are waited for.
    fn withdraw(&mut self) {
        for job in self.sockets.withheld.drain(..) {
            self.fleet.withdraw(job);
            self.stop.get_or_insert(Stop::MaxRequests);
        }
    }

    /// Ends the run now.
    fn halt(&mut self, stop: Stop) {
        (self.end, self.sockets.allowance) = (self.now, 0);
        self.stop = Some(stop);
    }

    /// Housekeeping; says whether the run has been halted.
    fn look(&mut self, hopeless: Span, watcher: Watcher<'_>) -> bool {
        self.now = self.now.max(self.sockets.link.clock.now());
        self.sockets.link.client.sweep();
        let (behind, pending) = (self.now - self.next_due(), self.fleet.pending());
        let in_flight = self.sockets.in_flight.len();
        let record = self.fleet.observer().0.0.so_far();
        if watcher(&Snapshot { now: self.now, record, pending, in_flight }).is_break() {
            self.halt(Stop::Interrupted);
        } else if behind > hopeless {
            self.halt(Stop::Behind);
        } else if pending as u64 > limits::PENDING_JOBS {
            let limit = Count(limits::PENDING_JOBS);
            self.halt(Stop::Exhausted(format!(
                "more than {limit} jobs were pending, which is the limit"
            )));
        }
        self.stop.is_some() && self.now >= self.end
    }

    fn finish(mut self) -> Result<Finished, String> {
        let now = self.now;
        for (_, flight) in &self.sockets.in_flight {
            self.fleet.cut_off(now, flight.attempt.job, &self.sockets.link.abandoned(flight));
        }
        let ((recorder, FirstTokens(first_token)), _) = self.fleet.close(now);
        Ok(Finished {
            record: recorder.finish()?,
            first_token,
            lags: self.sockets.link.lags.take(),
            most_in_flight: self.most_in_flight,
            allowance: self.sockets.allowance,
            stop: self.stop,
        })
    }
}
