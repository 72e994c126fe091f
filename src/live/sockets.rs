//! What a live fleet talks to: tasks that carry its attempts, and a list of alarms.

use super::link::{Flight, Link};
use crate::fleet::{Attempt, BatchRef, Driver, JobRef, Wake};
use retrylab_mock::base::Time;
use retrylab_mock::model::{Forecast, ModelId, Request};
use slab::Slab;
use std::{collections::BTreeMap, rc::Rc};
use tokio::task::spawn_local;

pub(super) struct Sockets {
    pub(super) link: Rc<Link>,
    /// When the event that the fleet is handling should have happened.
    pub(super) due: Time,
    pub(super) in_flight: Slab<Flight>,
    /// By time, and then in the order in which they were set.
    pub(super) alarms: BTreeMap<(Time, u64), Wake>,
    alarms_set: u64,
    /// How many more requests may be sent.
    pub(super) allowance: u64,
    /// Jobs whose attempts were not sent after all.
    pub(super) withheld: Vec<JobRef>,
}

impl Sockets {
    pub(super) fn new(link: Rc<Link>, allowance: u64) -> Self {
        let (in_flight, alarms, withheld) = Default::default();
        Self { link, due: Time::ZERO, in_flight, alarms, alarms_set: 0, allowance, withheld }
    }

    fn admit(&mut self, now: Time, attempt: &Attempt, batched: bool) -> Option<(usize, Flight)> {
        if self.allowance == 0 {
            self.withheld.push(attempt.job);
            return None;
        }
        self.allowance -= 1;
        let flight = Flight { attempt: *attempt, sent: now, batched };
        Some((self.in_flight.insert(flight), flight))
    }
}

impl Driver for Sockets {
    fn send(&mut self, now: Time, attempt: &Attempt) {
        if let Some((key, flight)) = self.admit(now, attempt, false) {
            self.link.unstarted.set(self.link.unstarted.get() + 1);
            spawn_local(self.link.clone().carry(key, flight, self.due));
        }
    }

    fn send_batch(&mut self, now: Time, batch: BatchRef, _: ModelId, attempts: &[Attempt]) {
        let flights: Vec<_> = attempts.iter().filter_map(|it| self.admit(now, it, true)).collect();
        if !flights.is_empty() {
            spawn_local(self.link.clone().carry_batch(batch, flights));
        }
    }

    fn wake(&mut self, at: Time, wake: Wake) {
        self.alarms_set += 1;
        self.alarms.insert((at.max(self.due), self.alarms_set), wake);
    }

    fn forecast(&mut self, _: Time, _: &Request) -> Forecast {
        unreachable!("a session refuses the `ideal` policy")
    }
}
