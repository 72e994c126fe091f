//! The clients of one kind of traffic, and their slots.

use super::events::Alarm;
use super::lane::Lane;
use super::task::{Task, Ticket};
use super::{Driver, Fleet, Observer, Wake};
use crate::policy::{Budgets, GateConfig, Policy};
use crate::traffic::Traffic;
use retrylab_mock::base::{Span, Stream, Time};
use retrylab_mock::model::{ModelId, Route};
use std::collections::VecDeque;

/// What a crew's requests to one model pass through.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Path {
    pub(super) model: ModelId,
    /// The first client's lane; the others' follow it, unless all share one.
    lane: Option<u32>,
    pub(super) shared_pacer: Option<usize>,
}

pub(super) struct Crew<'a> {
    pub(super) traffic: &'a Traffic,
    pub(super) policy: &'a Policy,
    /// Whether nothing can hold a request back, and whether nothing can break a wait off. Both are
    /// asked several times for each attempt.
    pub(super) is_direct: bool,
    is_patient: bool,
    pub(super) jitter: Stream,
    pub(super) queue: VecDeque<Ticket>,
    /// To the traffic's own model, and to the policy's fallback.
    paths: [Path; 2],
    pub(super) batcher: Option<u16>,
    budgets: Vec<Budgets>,
    /// By client; empty if slots are unlimited.
    free_slots: Vec<u32>,
    /// Clients with a free slot, in the order of their turns.
    turns: VecDeque<u32>,
    /// When the first client began work on the latest start or burst.
    wave: Option<Time>,
}

impl<'a, O: Observer> Fleet<'a, O> {
    pub(super) fn add_crew(&mut self, traffic: &'a Traffic, policy: &'a Policy) {
        let fallback =
            self.scenario.fallback_of(policy).filter(|&model| model != traffic.route.model);
        let own = self.add_path(traffic, policy, &policy.gate, traffic.route.model);
        let paths = [
            own,
            fallback
                .map_or(own, |model| self.add_path(traffic, policy, &policy.fallback_gate, model)),
        ];
        let batcher =
            policy.batch.filter(|_| traffic.deferrable).map(|_| self.add_batcher(own.model));
        let clients = traffic.clients as usize;
        self.crews.push(Crew {
            traffic,
            policy,
            is_direct: batcher.is_none()
                && paths.iter().all(|it| it.lane.is_none() && it.shared_pacer.is_none()),
            is_patient: traffic.deadline == Span::FOREVER && !policy.is_timed,
            jitter: Stream::new(self.seed, &["jitter", &policy.name, &traffic.name]),
            queue: VecDeque::new(),
            paths,
            batcher,
            budgets: vec![Budgets::new(policy); clients],
            free_slots: traffic.concurrency.map_or_else(Vec::new, |slots| vec![slots; clients]),
            turns: (0..traffic.clients).collect(),
            wave: traffic.clients_start.map(|start| Time::ZERO + start),
        });
    }

    fn add_path(
        &mut self,
        traffic: &Traffic,
        policy: &Policy,
        gate: &'a GateConfig,
        model: ModelId,
    ) -> Path {
        let pool = |model| self.scenario.server.model(model).pool;
        let colleagues = self.crews.iter().filter(|crew| std::ptr::eq(crew.policy, policy));
        let mut same_pool = colleagues
            .flat_map(|crew| crew.paths.map(|path| (crew.traffic.route.project, path)))
            .filter(|(_, path)| pool(path.model) == pool(model));
        let known_pacer = same_pool.clone().find_map(|(_, path)| path.shared_pacer);
        let same_limits = same_pool.find(|(project, _)| *project == traffic.route.project);
        let first_new_lane = Some(self.lanes.len() as u32);
        let lane = match same_limits {
            Some((_, path)) if policy.ideal => path.lane,
            _ if policy.ideal => {
                self.lanes.push(Lane::foreseeing());
                first_new_lane
            }
            _ if gate.is_per_client() => {
                self.lanes.extend((0..traffic.clients).map(|_| Lane::gated(gate)));
                first_new_lane
            }
            _ => None,
        };
        let shared_pacer = known_pacer.or_else(|| {
            self.shared_pacers.push(gate.shared_pacer()?);
            Some(self.shared_pacers.len() - 1)
        });
        Path { model, lane, shared_pacer }
    }
}

impl Crew<'_> {
    #[inline]
    pub(super) fn path(&self, task: &Task) -> &Path {
        &self.paths[usize::from(task.on_fallback)]
    }

    pub(super) fn has_fallback(&self) -> bool {
        self.paths[0].model != self.paths[1].model
    }

    #[inline]
    pub(super) fn route(&self, task: &Task) -> Route {
        Route { model: self.path(task).model, ..self.traffic.route }
    }

    /// The lane that the job's next request waits in, if there is one.
    #[inline(always)]
    pub(super) fn lane(&self, task: &Task) -> Option<u32> {
        if self.is_direct {
            return None;
        }
        let (first, client) = (self.path(task).lane?, task.client?);
        Some(if self.policy.ideal { first } else { first + client })
    }

    /// Jobs in a batch have no client, and draw on the first one's budgets.
    #[inline]
    pub(super) fn budgets_and_jitter(&mut self, task: &Task) -> (&mut Budgets, &mut Stream) {
        (&mut self.budgets[task.client.unwrap_or(0) as usize], &mut self.jitter)
    }

    #[inline]
    pub(super) fn deadline(&self, task: &Task) -> Time {
        task.job.arrival + self.traffic.deadline
    }

    /// When the job's present wait is broken off, by its deadline or by its policy.
    #[inline(always)]
    pub(super) fn cutoff(&self, task: &Task) -> Time {
        match task.phase.has_begun() {
            _ if self.is_patient => Time::NEVER,
            true => self.deadline(task).min(self.policy.cutoff(&task.progress)),
            false => self.deadline(task),
        }
    }

    pub(super) fn start_wave(&mut self, at: Time) {
        self.wave = self.wave.max(Some(at));
    }

    #[inline]
    fn starts(&self, client: u32) -> Time {
        self.wave.map_or(Time::ZERO, |wave| {
            wave + Span(self.policy.stagger.0 / u64::from(self.traffic.clients) * u64::from(client))
        })
    }

    /// A slot of the next client in turn, and when that client begins work.
    #[inline]
    pub(super) fn take_slot(
        &mut self,
        now: Time,
        traffic: u16,
        driver: &mut impl Driver,
    ) -> Option<(u32, Time)> {
        loop {
            let client = self.turns.pop_front()?;
            let starts = self.starts(client);
            match self.free_slots.get_mut(client as usize) {
                None => self.turns.push_back(client),
                Some(_) if starts > now => {
                    driver.wake(starts, Wake(Alarm::Client { traffic, client }));
                    continue;
                }
                Some(free) => {
                    *free -= 1;
                    if *free > 0 {
                        self.turns.push_back(client);
                    }
                }
            }
            return Some((client, starts));
        }
    }

    /// Gives a client that has begun work its turns again.
    pub(super) fn list(&mut self, client: u32) {
        self.turns.push_back(client);
    }

    /// Frees a slot, and says whether a job may be waiting for it.
    #[inline]
    pub(super) fn free_slot(&mut self, client: u32) -> bool {
        let Some(free) = self.free_slots.get_mut(client as usize) else { return false };
        *free += 1;
        if *free == 1 {
            self.turns.push_back(client);
        }
        !self.queue.is_empty()
    }
}
