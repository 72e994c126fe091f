//! How long after an incident a run is healthy again.
//!
//! Healthy is ten seconds in which failures are about as rare as in the minute before the incident,
//! and the backlog is about what it was then, or no more than the jobs being served.

use crate::scenario::Scenario;
use crate::traffic::Arrivals;
use retrylab_mock::base::{Span, Time};
use std::collections::VecDeque;

const CALM_SECONDS: usize = 10;
const SECONDS_BEFORE: usize = 60;
const SPARE_FAILURES: f64 = 0.05;
const SPARE_BACKLOG: f64 = 0.1;

/// What ended in one second, or in several.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Health {
    pub(super) successes: u64,
    /// Wasted attempts and failed jobs.
    pub(super) failures: u64,
    /// The time that the successful attempts took.
    pub(super) service: Span,
    /// Jobs pending at the end.
    pub(super) backlog: u64,
}

#[derive(Clone, Copy, Debug)]
struct Normal {
    failure_share: f64,
    backlog: f64,
}

#[derive(Clone, Debug)]
struct Watch {
    start: Time,
    end: Time,
    normal: Option<Normal>,
    healthy_from: Option<Time>,
}

#[derive(Clone, Debug)]
pub(super) struct RecoveryMeter {
    watches: Vec<Watch>,
    /// Whether the traffic is of a kind that would go on if the scenario did.
    steady: bool,
    /// The latest first.
    seconds: VecDeque<Health>,
    current: Health,
    next_tick: Time,
    /// No watch has anything to learn from an earlier tick.
    next_look: Time,
}

impl RecoveryMeter {
    /// `None` if there is no incident to recover from.
    pub(super) fn new(scenario: &Scenario) -> Option<Self> {
        let periods = scenario.server.config.incident.iter().map(|incident| incident.period());
        let watches: Vec<Watch> = periods
            .map(|period| Watch {
                start: period.start,
                end: period.end,
                normal: None,
                healthy_from: None,
            })
            .collect();
        (!watches.is_empty()).then(|| Self {
            watches,
            steady: scenario.traffic.iter().any(|it| !matches!(it.arrivals, Arrivals::Burst(_))),
            seconds: VecDeque::new(),
            current: Health::default(),
            next_tick: Time::ZERO + Span::SECOND,
            next_look: Time::ZERO,
        })
    }

    /// The counts of the second that holds `now`.
    #[inline]
    pub(super) fn at(&mut self, now: Time) -> &mut Health {
        if now >= self.next_tick {
            self.advance(now);
        }
        &mut self.current
    }

    fn advance(&mut self, now: Time) {
        let mut idle = 0;
        while self.next_tick <= now {
            self.tick();
            idle += 1;
            if idle > SECONDS_BEFORE {
                // More of the same changes nothing until an incident starts or ends.
                let recent = |edge: &Time| *edge + Span::MINUTE >= self.next_tick;
                let edges = self.watches.iter().flat_map(|watch| [watch.start, watch.end]);
                let until = edges.filter(recent).fold(now, Time::min);
                self.next_tick = self.next_tick.max(Time(until.0 - until.0 % Span::SECOND.0));
            }
        }
    }

    fn tick(&mut self) {
        let now = self.next_tick;
        self.next_tick += Span::SECOND;
        let watches = if now < self.next_look { &mut [] } else { &mut self.watches[..] };
        for watch in watches.iter_mut().filter(|it| it.normal.is_none() && it.start < now) {
            watch.normal = Some(normal(&self.seconds));
        }
        self.seconds.truncate(SECONDS_BEFORE - 1);
        self.seconds.push_front(self.current);
        self.current = Health { backlog: self.current.backlog, ..Health::default() };
        let calm = Span::secs(CALM_SECONDS as u64);
        let mut recent = None;
        for watch in
            watches.iter_mut().filter(|it| it.healthy_from.is_none() && it.end + calm <= now)
        {
            let recent =
                recent.get_or_insert_with(|| total(self.seconds.iter().take(CALM_SECONDS)));
            if watch.normal.is_some_and(|normal| is_healthy(recent, normal)) {
                watch.healthy_from = Some(Time(now.0 - calm.0));
            }
        }
        let looks = watches.iter().map(|watch| match (watch.normal, watch.healthy_from) {
            (None, _) => watch.start,
            (_, None) => watch.end + calm,
            _ => Time::NEVER,
        });
        self.next_look = looks.min().unwrap_or(self.next_look);
    }

    /// For each incident, the time from its end; `None` if health did not return while the traffic
    /// lasted.
    pub(super) fn finish(mut self, last_arrival: Time) -> Vec<Option<Span>> {
        let last = self.watches.iter().map(|watch| watch.end).fold(self.next_tick, Time::max);
        self.advance(last + Span::MINUTE);
        let recovery = |watch: &Watch| {
            let healthy = watch.healthy_from?;
            let only_by_silence = self.steady && watch.end < last_arrival && last_arrival < healthy;
            (!only_by_silence).then(|| healthy - watch.end)
        };
        self.watches.iter().map(recovery).collect()
    }
}

/// Sums, with the highest backlog.
fn total<'a>(seconds: impl Iterator<Item = &'a Health>) -> Health {
    seconds.fold(Health::default(), |sum, second| Health {
        successes: sum.successes + second.successes,
        failures: sum.failures + second.failures,
        service: sum.service + second.service,
        backlog: sum.backlog.max(second.backlog),
    })
}

fn normal(before: &VecDeque<Health>) -> Normal {
    let Health { successes, failures, .. } = total(before.iter());
    let backlogs: u64 = before.iter().map(|second| second.backlog).sum();
    Normal {
        failure_share: failures as f64 / (successes + failures).max(1) as f64,
        backlog: backlogs as f64 / before.len().max(1) as f64,
    }
}

/// Each bound allows three standard deviations of a Poisson count.
fn is_healthy(recent: &Health, normal: Normal) -> bool {
    let endings = (recent.successes + recent.failures) as f64;
    let failures = normal.failure_share * endings;
    // By Little's law, the mean number of jobs being served.
    let backlog = normal.backlog.max(recent.service.as_secs() / CALM_SECONDS as f64);
    recent.failures as f64 <= failures + SPARE_FAILURES * endings + 3.0 * failures.sqrt()
        && recent.backlog as f64 <= backlog * (1.0 + SPARE_BACKLOG) + 3.0 * backlog.sqrt()
}
