//! Sends deferrable jobs through the Batch queue, in chunks that fit it. They hold no slots.

use super::events::Alarm;
use super::task::{Phase, Ticket};
use super::{BatchRef, Driver, Fleet, JobRef, Observer, Wake};
use retrylab_mock::base::{Span, Time};
use retrylab_mock::model::{BatchQueue, ModelId};
use std::collections::VecDeque;

/// The one sender of batches to a model, which knows the queue's size and what it has put there.
pub(super) struct Batcher {
    model: ModelId,
    queue_size: u64,
    line: VecDeque<Ticket>,
    enqueued: u64,
    gathering: bool,
}

impl<O: Observer> Fleet<'_, O> {
    /// A batch has ended, and its tokens have left the queue.
    pub(crate) fn handle_batch_end(
        &mut self,
        now: Time,
        batch: BatchRef,
        driver: &mut impl Driver,
    ) {
        let (at, tokens) = self.batches.remove(batch.0 as usize);
        let batcher = &mut self.batchers[usize::from(at)];
        batcher.enqueued -= tokens;
        if !batcher.gathering {
            self.flush(now, at, driver);
        }
    }

    pub(super) fn add_batcher(&mut self, model: ModelId) -> u16 {
        let known = self.batchers.iter().position(|batcher| batcher.model == model);
        known.unwrap_or_else(|| {
            let queue = self.scenario.server.limits(model).batch_queue;
            self.batchers.push(Batcher {
                model,
                queue_size: queue.map_or(u64::MAX, |size| size.0),
                line: VecDeque::new(),
                enqueued: 0,
                gathering: false,
            });
            self.batchers.len() - 1
        }) as u16
    }

    /// A job that is larger than the whole queue is sent like any other.
    #[inline]
    pub(super) fn goes_by_batch(&self, id: JobRef) -> bool {
        let job = &self.tasks[id.index()].job;
        let batcher = self.crews[usize::from(job.traffic)].batcher;
        batcher
            .is_some_and(|at| job.size.input.count() <= self.batchers[usize::from(at)].queue_size)
    }

    pub(super) fn gather(&mut self, now: Time, id: JobRef, driver: &mut impl Driver) {
        let (_, crew) = self.task(id);
        let (Some(at), Some(batching)) = (crew.batcher, crew.policy.batch) else {
            unreachable!("only a job that goes by batch is submitted without a client")
        };
        let up = Time::ZERO + crew.traffic.clients_start.unwrap_or(Span::ZERO);
        if now < up {
            return self.sleep(id, Phase::BackingOff, up, driver);
        }
        let ticket = self.ticket(id, Phase::Gathered);
        let batcher = &mut self.batchers[usize::from(at)];
        // Behind jobs that wait for room, a new one has nothing to gather for.
        if !batcher.gathering && Ticket::first_valid(&mut batcher.line, &self.tasks).is_none() {
            batcher.gathering = true;
            driver.wake(now + batching.gather, Wake(Alarm::Gather(at)));
        }
        batcher.line.push_back(ticket);
        self.watch(ticket, driver);
    }

    pub(super) fn gathered(&mut self, now: Time, batcher: u16, driver: &mut impl Driver) {
        self.batchers[usize::from(batcher)].gathering = false;
        self.flush(now, batcher, driver);
    }

    /// Sends batches until the line is empty or the queue is full.
    fn flush(&mut self, now: Time, at: u16, driver: &mut impl Driver) {
        loop {
            let (mut attempts, mut tokens) = (Vec::new(), 0);
            while attempts.len() < BatchQueue::MOST_REQUESTS {
                let batcher = &mut self.batchers[usize::from(at)];
                let Some(id) = Ticket::first_valid(&mut batcher.line, &self.tasks) else { break };
                let room = batcher.queue_size - batcher.enqueued;
                let (task, crew) = self.task(id);
                let with_it = tokens + task.job.size.input.count();
                let chunk = crew.policy.batch.and_then(|batching| batching.chunk);
                if with_it > room
                    || (!attempts.is_empty() && chunk.is_some_and(|most| with_it > most.0))
                {
                    break;
                }
                tokens = with_it;
                attempts.push(self.launch(id, |_| Time::NEVER));
            }
            if attempts.is_empty() {
                return;
            }
            let batcher = &mut self.batchers[usize::from(at)];
            batcher.enqueued += tokens;
            let batch = BatchRef(self.batches.insert((at, tokens)) as u32);
            driver.send_batch(now, batch, batcher.model, &attempts);
        }
    }
}
