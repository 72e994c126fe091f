//! Lines of jobs that wait to be sent. Only the head of a line is ever examined, and a line has
//! one alarm, so the cost of a request does not grow with the number that are held.

use super::events::Alarm;
use super::task::{Phase, Ticket};
use super::{Driver, Ending, Fleet, JobRef, Observer, Wake};
use crate::policy::{Gate, GateConfig, GiveUp, Verdict, Waiting};
use retrylab_mock::base::Time;
use retrylab_mock::model::Forecast;
use std::collections::VecDeque;

pub(super) struct Lane<'a> {
    /// `None` for the `ideal` policy, which asks the server instead.
    pub(super) gate: Option<Gate<'a>>,
    /// Jobs that go first, then the others.
    lines: [VecDeque<Ticket>; 2],
    alarm: Time,
}

impl<'a> Lane<'a> {
    pub(super) fn gated(config: &'a GateConfig) -> Self {
        Self { gate: Some(Gate::new(config)), ..Self::foreseeing() }
    }

    pub(super) fn foreseeing() -> Self {
        Self { gate: None, lines: Default::default(), alarm: Time::NEVER }
    }
}

impl<O: Observer> Fleet<'_, O> {
    /// Puts a job in line, and sends what may go.
    #[inline(never)]
    pub(super) fn hold(&mut self, now: Time, id: JobRef, lane: u32, driver: &mut impl Driver) {
        let task = &self.tasks[id.index()];
        let (traffic, is_retry) = (usize::from(task.job.traffic), task.attempts > 0);
        let goes_first = match self.crews[traffic].policy {
            policy if policy.ideal => is_retry || self.scenario.pinned[traffic].is_some(),
            policy => is_retry && policy.gate.retries_first,
        };
        let ticket = self.ticket(id, Phase::Held);
        self.lanes[lane as usize].lines[usize::from(!goes_first)].push_back(ticket);
        self.pump(now, lane, driver);
        self.watch(ticket, driver);
    }

    pub(super) fn lane_alarm(&mut self, now: Time, lane: u32, driver: &mut impl Driver) {
        let alarm = &mut self.lanes[lane as usize].alarm;
        if *alarm <= now {
            *alarm = Time::NEVER;
            self.pump(now, lane, driver);
        }
    }

    /// Sends jobs from the head of a lane until one has to wait.
    #[inline(never)]
    pub(super) fn pump(&mut self, now: Time, lane: u32, driver: &mut impl Driver) {
        loop {
            let mut lines = self.lanes[lane as usize].lines.iter_mut();
            let Some(id) = lines.find_map(|line| Ticket::first_valid(line, &self.tasks)) else {
                return;
            };
            let (task, crew) = self.task(id);
            if crew.cutoff(task) <= now {
                self.expire(now, id, driver);
                continue;
            }
            match self.verdict(now, id, lane, driver) {
                Verdict::Go => self.pass(now, id, driver),
                Verdict::Refuse(GiveUp::Deadline) => {
                    self.end(now, id, Ending::Failed(GiveUp::Deadline))
                }
                Verdict::Refuse(cause) => self.give_up(now, id, cause, None, driver),
                Verdict::Hold(until) => {
                    let alarm = &mut self.lanes[lane as usize].alarm;
                    if until < *alarm {
                        *alarm = until;
                        driver.wake(until, Wake(Alarm::Lane(lane)));
                    }
                    return;
                }
            }
        }
    }

    #[inline]
    fn verdict(&mut self, now: Time, id: JobRef, lane: u32, driver: &mut impl Driver) -> Verdict {
        let task = &self.tasks[id.index()];
        let crew = &mut self.crews[usize::from(task.job.traffic)];
        let deadline = crew.deadline(task);
        if let Some(gate) = &mut self.lanes[lane as usize].gate {
            let job = Waiting { arrival: task.job.arrival, deadline, size: task.job.size };
            return gate.check(now, &job, &mut crew.jitter);
        }
        match driver.forecast(now, &self.request(id)) {
            // Sending what cannot finish in time would only take the turn of what can.
            Forecast::Admitted(takes) if now + takes > deadline => {
                Verdict::Refuse(GiveUp::Deadline)
            }
            Forecast::NotBefore(until) if until >= deadline => Verdict::Refuse(GiveUp::Deadline),
            Forecast::Admitted(_) => Verdict::Go,
            Forecast::NotBefore(until) => Verdict::Hold(until),
            Forecast::Never => Verdict::Refuse(GiveUp::Shed),
        }
    }
}
