//! From a job that wants to be sent to a request on its way.

use super::task::Phase;
use super::{Attempt, Driver, Fleet, JobRef, Observer};
use crate::{policy::Policy, traffic::Job};
use retrylab_mock::base::{Stream, Time};
use retrylab_mock::model::{Latency, ModelId, Request};

impl<O: Observer> Fleet<'_, O> {
    /// The job's next attempt is due.
    #[inline(always)]
    pub(super) fn submit(&mut self, now: Time, id: JobRef, driver: &mut impl Driver) {
        let (task, crew) = self.task(id);
        match crew.lane(task) {
            _ if crew.is_direct => self.send(now, id, driver),
            Some(lane) => self.hold(now, id, lane, driver),
            None if task.client.is_none() => self.gather(now, id, driver),
            None => self.pass(now, id, driver),
        }
    }

    /// The client lets the job go; a shared pacer may still give it a later turn.
    #[inline(never)]
    pub(super) fn pass(&mut self, now: Time, id: JobRef, driver: &mut impl Driver) {
        let task = &self.tasks[id.index()];
        let crew = &self.crews[usize::from(task.job.traffic)];
        let size = &task.job.size;
        let mut turn = now;
        if let Some(pacer) = crew.path(task).shared_pacer {
            let pacer = &mut self.shared_pacers[pacer];
            turn = pacer.ready_at(now, size);
            if turn >= crew.cutoff(task) {
                return self.sleep(id, Phase::BackingOff, turn, driver);
            }
            pacer.take(turn, size);
        }
        if let Some(gate) = crew.lane(task).and_then(|lane| self.lanes[lane as usize].gate.as_mut())
        {
            gate.on_send(now, size);
        }
        if turn > now {
            self.sleep(id, Phase::Paced, turn, driver)
        } else {
            self.send(now, id, driver)
        }
    }

    #[inline]
    pub(super) fn send(&mut self, now: Time, id: JobRef, driver: &mut impl Driver) {
        let attempt = self.launch(id, |policy| now + policy.layers[0].timeout);
        driver.send(now, &attempt);
    }

    /// Counts an attempt as in flight, to be abandoned at the job's cutoff or at `timeout`.
    #[inline(always)]
    pub(super) fn launch(&mut self, id: JobRef, timeout: impl FnOnce(&Policy) -> Time) -> Attempt {
        let (task, _) = self.task(id);
        task.phase = Phase::InFlight;
        task.attempts += 1;
        let task = &self.tasks[id.index()];
        let crew = &self.crews[usize::from(task.job.traffic)];
        let abandon_at = crew.cutoff(task).min(timeout(crew.policy));
        Attempt { job: id, serial: task.job.id, abandon_at, request: self.request(id) }
    }

    #[inline(always)]
    pub(super) fn request(&self, id: JobRef) -> Request {
        let task = &self.tasks[id.index()];
        let crew = &self.crews[usize::from(task.job.traffic)];
        let route = crew.route(task);
        let latency = if task.on_fallback {
            self.fallback_latency(&task.job, route.model)
        } else {
            task.job.latency
        };
        Request {
            route,
            size: task.job.size,
            latency,
            reads_limits: crew.policy.gate.reads_limits(),
        }
    }

    /// Drawn from the job's own stream, so that every attempt and every policy meets the same.
    #[cold]
    fn fallback_latency(&self, job: &Job, model: ModelId) -> Latency {
        let own = self.scenario.traffic[usize::from(job.traffic)].route.model;
        let [own, other] = [own, model].map(|model| &self.scenario.server.model(model).latency);
        if own == other {
            return job.latency;
        }
        other.sample(&mut Stream::new(self.seed, &["fallback", &job.id.to_string()]))
    }
}
