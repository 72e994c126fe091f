//! Drives a fleet against the server model in virtual time.
//!
//! The version, the scenario and the seed settle every result, on any platform and at any number
//! of threads.

mod feed;
mod queue;
mod watchdog;
mod world;

use crate::fleet::{Fleet, Observer};
use crate::policy::Policy;
use crate::results::{Collector, Record, Recorder, Results};
use crate::scenario::Scenario;
use feed::{Feed, with_feed};
use rayon::prelude::*;
use retrylab_mock::base::Time;
use retrylab_mock::model::Server;
use std::fmt;
use watchdog::{Reading, Watchdog};
use world::{Event, World};

/// A run that could not be completed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Incomplete {
    /// The policy on trial.
    pub policy: String,
    /// The seed.
    pub seed: u64,
    /// What stopped it.
    pub cause: String,
}

impl fmt::Display for Incomplete {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "policy `{}`, seed {}: {}", self.policy, self.seed, self.cause)
    }
}

impl std::error::Error for Incomplete {}

/// Told, now and then, how many more jobs have ended.
pub(crate) type Progress<'a> = &'a (dyn Fn(u64) + Sync);

/// Simulates every policy over every seed, in parallel on the current rayon pool.
pub fn compare(scenario: &Scenario) -> Result<Results, Incomplete> {
    compare_among(1, scenario, &|_| ())
}

/// The same for one of this many comparisons that share the pool.
pub(crate) fn compare_among(
    comparisons: usize,
    scenario: &Scenario,
    progress: Progress<'_>,
) -> Result<Results, Incomplete> {
    let collector = Collector::new(scenario);
    let runs: Vec<(usize, u64)> = scenario.runs().collect();
    let has_spare_thread = rayon::current_num_threads() >= 2 * comparisons * runs.len();
    let failure = runs.par_iter().with_max_len(1).find_map_first(|&(policy, seed)| {
        let record =
            run(scenario, &scenario.policies[policy], seed, None, progress, has_spare_thread);
        record.map(|record| collector.add(policy, seed, record)).err()
    });
    failure.map_or_else(|| Ok(collector.finish()), Err)
}

/// Simulates one policy under one seed, showing the run to `watcher` as well.
pub(crate) fn simulate(
    scenario: &Scenario,
    policy: &Policy,
    seed: u64,
    watcher: Option<&mut dyn Observer>,
    progress: Progress<'_>,
) -> Result<Record, Incomplete> {
    run(scenario, policy, seed, watcher, progress, false)
}

fn run(
    scenario: &Scenario,
    policy: &Policy,
    seed: u64,
    watcher: Option<&mut dyn Observer>,
    progress: Progress<'_>,
    has_spare_thread: bool,
) -> Result<Record, Incomplete> {
    let incomplete = |cause| Incomplete { policy: policy.name.clone(), seed, cause };
    let mut fleet = Fleet::new(scenario, policy, seed, (Recorder::new(scenario), watcher));
    let mut world = World::new(Server::new(scenario.server.clone(), seed));
    let end = with_feed(scenario.jobs(seed), has_spare_thread, |jobs| {
        drive(scenario, jobs, &mut fleet, &mut world, progress)
    })
    .map_err(incomplete)?;
    for (_, envelope) in &world.in_flight {
        fleet.cut_off(end, envelope.0, &envelope.1);
    }
    fleet.close(end).0.finish().map_err(incomplete)
}

/// Runs until no job is left or the drain is over, and returns that time.
fn drive<O: Observer>(
    scenario: &Scenario,
    mut jobs: Feed<'_>,
    fleet: &mut Fleet<'_, O>,
    world: &mut World,
    progress: Progress<'_>,
) -> Result<Time, String> {
    const EVENTS_BETWEEN_LOOKS: u64 = 1 << 18;
    const JOBS_THAT_FIT_THE_CACHE: usize = 8192;
    let (mut due_soon, mut watchdog) = (Vec::new(), Watchdog::default());
    let mut next_job = jobs.next();
    if let Some(job) = next_job {
        world.events.push(job.arrival, Event::Arrival);
    }
    let (mut now, mut end) = (Time::ZERO, Time::NEVER);
    let (mut events, mut arrived, mut reported) = (0u64, 0, 0);
    while next_job.is_some() || fleet.pending() > 0 {
        let next = world.events.pop(|coming| {
            if fleet.pending() > JOBS_THAT_FIT_THE_CACHE {
                due_soon.clear();
                due_soon
                    .extend(coming.iter().filter_map(|&(_, event)| event.job(&world.in_flight)));
                fleet.warm(&due_soon);
            }
        });
        let Some((at, event)) = next.filter(|&(at, _)| at <= end) else {
            now = end;
            break;
        };
        now = at;
        match event {
            Event::Wake(wake) => fleet.handle_wake(now, wake, world),
            Event::Answer(key) => {
                let envelope = world.in_flight.remove(key as usize);
                fleet.handle_answer(now, envelope.0, &envelope.1, world);
                world.spare.push(envelope);
            }
            Event::Arrival => {
                let job = std::mem::replace(&mut next_job, jobs.next());
                match next_job {
                    Some(next) => world.events.push(next.arrival, Event::Arrival),
                    None => end = scenario.end_of_drain(now),
                }
                arrived += 1;
                fleet.handle_arrival(
                    now,
                    job.expect("an arrival is scheduled only for a job"),
                    world,
                );
            }
            Event::BatchEnd(batch) => fleet.handle_batch_end(now, batch, world),
        }
        events += 1;
        if events % EVENTS_BETWEEN_LOOKS == 0 {
            let ended = arrived - fleet.pending() as u64;
            watchdog.check(Reading { now, events, attempts: world.attempts, arrived, ended })?;
            progress(ended - std::mem::replace(&mut reported, ended));
        }
    }
    progress(arrived - reported);
    Ok(now)
}
