//! What follows the end of an attempt: success, a retry, another model, the queue, or failure.

use super::task::Phase;
use super::{Answer, Driver, Ending, Exchange, Fleet, JobRef, Observer, Origin};
use crate::policy::{Decision, GiveUp, Sent};
use retrylab_mock::base::Time;
use retrylab_mock::model::{Reply, ReplyKind, Size};

impl<O: Observer> Fleet<'_, O> {
    #[inline(always)]
    pub(super) fn report(&mut self, now: Time, id: JobRef, answer: &Answer, cut_off: bool) {
        let task = &self.tasks[id.index()];
        let model = self.crews[usize::from(task.job.traffic)].path(task).model;
        let (job, number, origin, client) = (&task.job, task.attempts, task.origin, task.client);
        self.observer
            .exchanged(now, &Exchange { job, number, origin, client, model, answer, cut_off });
    }

    #[inline(always)]
    pub(super) fn answered(
        &mut self,
        now: Time,
        id: JobRef,
        answer: &Answer,
        driver: &mut impl Driver,
    ) {
        self.report(now, id, answer, false);
        let task = &self.tasks[id.index()];
        let crew = &mut self.crews[usize::from(task.job.traffic)];
        let lane = crew.lane(task);
        if let Some(gate) = lane.and_then(|lane| self.lanes[lane as usize].gate.as_mut()) {
            let sent =
                Sent { at: answer.sent, size: Size { output: answer.output, ..task.job.size } };
            gate.on_reply(now, &sent, &answer.reply, &mut crew.jitter);
        }
        if answer.reply.kind == ReplyKind::Ok {
            crew.policy.on_success(&task.progress, crew.budgets_and_jitter(task).0);
            self.end(now, id, Ending::Succeeded);
        } else {
            self.failed(now, id, &answer.reply, driver);
        }
        if let Some(lane) = lane {
            self.pump(now, lane, driver);
        }
    }

    /// A job's time is up while it waits.
    pub(super) fn expire(&mut self, now: Time, id: JobRef, driver: &mut impl Driver) {
        self.failed(now, id, &Reply::of(ReplyKind::Timeout), driver);
    }

    #[inline(always)]
    fn failed(&mut self, now: Time, id: JobRef, reply: &Reply, driver: &mut impl Driver) {
        let (task, crew) = self.task(id);
        let policy = crew.policy;
        if crew.deadline(task) <= now {
            return self.end(now, id, Ending::Failed(GiveUp::Deadline));
        }
        if task.attempts >= policy.total_attempts {
            return self.end(now, id, Ending::Failed(GiveUp::Attempts));
        }
        let after = policy.fallback.as_ref().and_then(|fallback| fallback.after);
        if after.is_some_and(|after| u64::from(task.progress.failures()) + 1 >= after.0)
            && self.fall_back(now, id, Some(reply), driver)
        {
            return;
        }
        let (task, crew) = self.task(id);
        let (budgets, jitter) = crew.budgets_and_jitter(task);
        match policy.on_failure(now, reply, &mut task.progress, budgets, jitter) {
            Decision::Retry { at, layer } => {
                task.continue_by(Origin::Layer(layer));
                self.sleep(id, Phase::BackingOff, at, driver);
            }
            Decision::GiveUp(cause) => self.give_up(now, id, cause, Some(reply), driver),
        }
    }

    /// The loops have given up after `reply`, or the client has refused to send.
    #[inline(never)]
    pub(super) fn give_up(
        &mut self,
        now: Time,
        id: JobRef,
        cause: GiveUp,
        reply: Option<&Reply>,
        driver: &mut impl Driver,
    ) {
        if self.fall_back(now, id, reply, driver) {
            return;
        }
        let (task, crew) = self.task(id);
        match crew.policy.requeue.filter(|requeue| u64::from(task.requeues) < requeue.times.0) {
            Some(requeue) => {
                task.requeues += 1;
                task.on_fallback = false;
                task.continue_by(Origin::Requeue);
                self.release(id);
                self.sleep(id, Phase::Resting, now + requeue.after, driver);
            }
            None => self.end(now, id, Ending::Failed(cause)),
        }
    }

    /// Moves the job to the fallback model, if the policy says so.
    #[inline(never)]
    fn fall_back(
        &mut self,
        now: Time,
        id: JobRef,
        reply: Option<&Reply>,
        driver: &mut impl Driver,
    ) -> bool {
        let (task, crew) = self.task(id);
        let Some(fallback) = &crew.policy.fallback else { return false };
        let wanted = fallback.on.as_ref().zip(reply).is_none_or(|(on, reply)| on.contains(reply));
        let moves = wanted && crew.has_fallback() && !task.on_fallback && task.client.is_some();
        if moves {
            task.on_fallback = true;
            task.continue_by(Origin::Fallback);
            self.begin(now, id, driver);
        }
        moves
    }
}
