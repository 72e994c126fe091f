//! Clients, queues and slots that carry jobs through a policy. Nothing here reads a clock or does
//! I/O: a [`Driver`] tells the fleet what happened and when, and is told what to send and when to
//! wake it. Time never goes backwards between calls.
//!
//! A job waits in its traffic's queue, takes a slot of a client, and keeps it through any number of
//! rounds of: wait at the client's gate, be sent, back off.

mod batching;
mod crew;
mod events;
mod lane;
mod outcomes;
mod sending;
mod task;

pub(crate) use events::{
    Answer, Attempt, BatchRef, Driver, Ending, Exchange, JobRef, Observer, Origin, Wake,
};

use crate::policy::{GiveUp, Pacer, Policy};
use crate::scenario::Scenario;
use crate::traffic::Job;
use batching::Batcher;
use crew::Crew;
use events::Alarm;
use lane::Lane;
use retrylab_mock::base::Time;
use slab::Slab;
use task::{Phase, Task, Ticket};

/// All clients of a scenario, under one policy on trial.
pub(crate) struct Fleet<'a, O> {
    scenario: &'a Scenario,
    seed: u64,
    observer: O,
    /// One for each kind of traffic.
    crews: Vec<Crew<'a>>,
    /// The jobs that have arrived and not ended.
    tasks: Slab<Task>,
    lanes: Vec<Lane<'a>>,
    shared_pacers: Vec<Pacer>,
    batchers: Vec<Batcher>,
    /// The sender and the input tokens of each unfinished batch.
    batches: Slab<(u16, u64)>,
    /// Crews that may have both a waiting job and a free slot.
    stirred: Vec<u16>,
    tickets: u32,
}

impl<'a, O: Observer> Fleet<'a, O> {
    /// An idle fleet in which traffic without a policy of its own follows `policy`.
    pub(crate) fn new(scenario: &'a Scenario, policy: &'a Policy, seed: u64, observer: O) -> Self {
        let mut fleet = Self {
            scenario,
            seed,
            observer,
            crews: Vec::new(),
            tasks: Slab::new(),
            lanes: Vec::new(),
            shared_pacers: Vec::new(),
            batchers: Vec::new(),
            batches: Slab::new(),
            stirred: Vec::new(),
            tickets: 0,
        };
        for (position, traffic) in scenario.traffic.iter().enumerate() {
            fleet.add_crew(traffic, scenario.policy_of(position, policy));
        }
        fleet
    }

    /// Jobs that have arrived and not ended.
    pub(crate) fn pending(&self) -> usize {
        self.tasks.len()
    }

    /// The observer, for what it has seen so far.
    pub(crate) fn observer(&mut self) -> &mut O {
        &mut self.observer
    }

    /// A job arrives.
    #[inline]
    pub(crate) fn handle_arrival(&mut self, now: Time, job: Job, driver: &mut impl Driver) {
        self.observer.arrived(now, &job);
        let crew = &mut self.crews[usize::from(job.traffic)];
        if job.opens_burst {
            crew.start_wave(job.arrival);
        }
        let id = JobRef(self.tasks.insert(Task::new(job)) as u32);
        self.enqueue(now, id, driver);
        self.fill_slots(now, driver);
    }

    /// A time that the fleet asked to be woken at has come.
    #[inline]
    pub(crate) fn handle_wake(&mut self, now: Time, Wake(alarm): Wake, driver: &mut impl Driver) {
        match alarm {
            Alarm::Resume(id) => self.resume(now, id, driver),
            Alarm::Expire(id) => self.expire_if_waiting(now, id, driver),
            Alarm::Lane(lane) => self.lane_alarm(now, lane, driver),
            Alarm::Client { traffic, client } => {
                self.crews[usize::from(traffic)].list(client);
                self.stirred.push(traffic);
            }
            Alarm::Gather(batcher) => self.gathered(now, batcher, driver),
        }
        self.fill_slots(now, driver);
    }

    /// An attempt has ended, with a reply or because its time ran out.
    #[inline]
    pub(crate) fn handle_answer(
        &mut self,
        now: Time,
        id: JobRef,
        answer: &Answer,
        driver: &mut impl Driver,
    ) {
        self.answered(now, id, answer, driver);
        self.fill_slots(now, driver);
    }

    /// The run ends while this attempt is in flight.
    pub(crate) fn cut_off(&mut self, now: Time, id: JobRef, answer: &Answer) {
        self.report(now, id, answer, true);
    }

    /// The driver did not send this attempt after all. Its job stays pending until the run ends.
    pub(crate) fn withdraw(&mut self, id: JobRef) {
        self.tasks[id.index()].attempts -= 1;
    }

    /// Ends the run: the jobs still pending are unfinished.
    pub(crate) fn close(mut self, now: Time) -> O {
        for (_, task) in &self.tasks {
            self.observer.ended(now, &task.job, task.attempts, Ending::Unfinished);
        }
        self.observer
    }

    /// Reads jobs that will soon be due. Fetched together their cache misses overlap, and with a
    /// million jobs pending those misses are most of the cost.
    #[inline]
    pub(crate) fn warm(&self, jobs: &[JobRef]) {
        let tasks = jobs.iter().filter_map(|id| self.tasks.get(id.index()));
        std::hint::black_box(tasks.fold(0, |digest, task| digest ^ task.digest()));
    }

    #[inline]
    fn task(&mut self, id: JobRef) -> (&mut Task, &mut Crew<'a>) {
        let task = &mut self.tasks[id.index()];
        let crew = &mut self.crews[usize::from(task.job.traffic)];
        (task, crew)
    }

    /// Marks a job as waiting in a line, from which only this ticket can take it.
    #[inline]
    fn ticket(&mut self, id: JobRef, phase: Phase) -> Ticket {
        self.tickets = self.tickets.wrapping_add(1);
        let task = &mut self.tasks[id.index()];
        (task.phase, task.ticket) = (phase, self.tickets);
        Ticket { job: id, number: self.tickets }
    }

    /// Makes sure that a job that is left waiting in a line does not outstay its time.
    #[inline]
    fn watch(&mut self, ticket: Ticket, driver: &mut impl Driver) {
        if ticket.is_valid(&self.tasks) {
            let (task, crew) = self.task(ticket.job);
            let cutoff = crew.cutoff(task);
            if cutoff < Time::NEVER {
                driver.wake(cutoff, Wake(Alarm::Expire(ticket.job)));
            }
        }
    }

    /// Puts a job to sleep until `until`, or until its time is up.
    #[inline(always)]
    fn sleep(&mut self, id: JobRef, phase: Phase, until: Time, driver: &mut impl Driver) {
        let (task, crew) = self.task(id);
        task.phase = phase;
        driver.wake(until.min(crew.cutoff(task)), Wake(Alarm::Resume(id)));
    }

    #[inline(always)]
    fn resume(&mut self, now: Time, id: JobRef, driver: &mut impl Driver) {
        let (task, crew) = self.task(id);
        match task.phase {
            // Its gate has let it pass and awaits a reply, so it is sent even if it is woken late.
            Phase::Paced => self.send(now, id, driver),
            _ if crew.cutoff(task) <= now => self.expire(now, id, driver),
            Phase::Starting => self.begin(now, id, driver),
            Phase::Resting => self.enqueue(now, id, driver),
            _ => self.submit(now, id, driver),
        }
    }

    /// The alarm may be for a job that has moved on, or whose place another has taken.
    fn expire_if_waiting(&mut self, now: Time, id: JobRef, driver: &mut impl Driver) {
        if self.tasks.get(id.index()).is_some_and(|task| task.phase.is_in_line()) {
            let (task, crew) = self.task(id);
            if crew.cutoff(task) <= now {
                let lane = crew.lane(task).filter(|_| task.phase == Phase::Held);
                self.expire(now, id, driver);
                if let Some(lane) = lane {
                    self.pump(now, lane, driver);
                }
            }
        }
    }

    /// Puts a job at the back of its traffic's queue, or with the next batch.
    #[inline]
    fn enqueue(&mut self, now: Time, id: JobRef, driver: &mut impl Driver) {
        if self.goes_by_batch(id) {
            return self.begin(now, id, driver);
        }
        let traffic = self.tasks[id.index()].job.traffic;
        let (task, crew) = self.task(id);
        task.phase = Phase::Queued;
        if crew.queue.is_empty() && self.leaves_queue(now, id, driver) {
            return;
        }
        let ticket = self.ticket(id, Phase::Queued);
        self.crews[usize::from(traffic)].queue.push_back(ticket);
        self.assign(now, traffic, driver);
        self.watch(ticket, driver);
    }

    #[inline]
    fn fill_slots(&mut self, now: Time, driver: &mut impl Driver) {
        while let Some(traffic) = self.stirred.pop() {
            self.assign(now, traffic, driver);
        }
    }

    /// Gives waiting jobs to clients with a free slot, in turn.
    #[inline]
    fn assign(&mut self, now: Time, traffic: u16, driver: &mut impl Driver) {
        while let Some(id) =
            Ticket::first_valid(&mut self.crews[usize::from(traffic)].queue, &self.tasks)
            && self.leaves_queue(now, id, driver)
        {}
    }

    /// Moves the job whose turn it is on to a slot, if there is one, or ends it if it is too late.
    #[inline]
    fn leaves_queue(&mut self, now: Time, id: JobRef, driver: &mut impl Driver) -> bool {
        let (task, crew) = self.task(id);
        if crew.cutoff(task) <= now {
            self.end(now, id, Ending::Failed(GiveUp::Deadline));
            return true;
        }
        let Some((client, starts)) = crew.take_slot(now, task.job.traffic, driver) else {
            return false;
        };
        task.client = Some(client);
        if starts > now {
            self.sleep(id, Phase::Starting, starts, driver);
        } else {
            self.begin(now, id, driver);
        }
        true
    }

    /// Starts a job's retry loops afresh.
    #[inline]
    fn begin(&mut self, now: Time, id: JobRef, driver: &mut impl Driver) {
        let (task, crew) = self.task(id);
        task.phase = Phase::BackingOff;
        let (policy, (budgets, _)) = (crew.policy, crew.budgets_and_jitter(task));
        policy.begin(now, &mut task.progress, budgets);
        self.submit(now, id, driver);
    }

    /// Frees the job's slot, if it has one.
    #[inline]
    fn release(&mut self, id: JobRef) {
        let (task, crew) = self.task(id);
        let traffic = task.job.traffic;
        if task.client.take().is_some_and(|client| crew.free_slot(client)) {
            self.stirred.push(traffic);
        }
    }

    #[inline]
    fn end(&mut self, now: Time, id: JobRef, ending: Ending) {
        self.release(id);
        let task = self.tasks.remove(id.index());
        self.observer.ended(now, &task.job, task.attempts, ending);
    }
}
