//! What all connections share: the settings, and one run of the model behind a lock.

use super::access::Access;
use super::api::Store;
use super::control::Ledger;
use super::failure::Failure;
use super::put::Id;
use super::{Clock, Entry, Pace, Stats, api};
use crate::base::{Problem, Stream, Time};
use crate::model::{Fault, Incident, ModelId, Request, Response, Server, ServerSpec};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// The most faults, and the most incidents, that can be waiting at once.
const MOST_SCRIPTED: usize = 1_000;

pub(super) type Observer = Box<dyn Fn(&Entry) + Send + Sync>;

/// What a reset leaves alone.
pub(super) struct Settings {
    pub(super) spec: ServerSpec,
    pub(super) pace: Pace,
    pub(super) access: Access,
    pub(super) on_loopback: bool,
    pub(super) control_token: Option<String>,
    pub(super) patience: Duration,
    pub(super) observer: Option<Observer>,
}

pub(super) struct Shared {
    pub(super) settings: Settings,
    pub(super) connections: AtomicU64,
    /// Replies that are waiting for their time.
    pub(super) held: AtomicU64,
    state: Mutex<State>,
}

impl Shared {
    pub(super) fn new(settings: Settings, seed: u64) -> Self {
        let state = Mutex::new(State::new(settings.spec.clone(), settings.pace, seed));
        Self { settings, connections: 0.into(), held: 0.into(), state }
    }

    #[inline]
    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn reset(&self, seed: Option<u64>, established: Option<f64>) -> Clock {
        let mut spec = self.settings.spec.clone();
        established.into_iter().for_each(|rate| spec.establish(rate));
        let mut state = self.lock();
        *state = State::new(spec, self.settings.pace, seed.unwrap_or(state.seed));
        state.clock
    }

    pub(super) fn stats(&self) -> Stats {
        let mut state = self.lock();
        Stats {
            time: state.now(),
            cost: state.server.spent(),
            connections: self.connections.load(Relaxed),
            in_flight: self.held.load(Relaxed),
            ..state.ledger.totals(state.server.spec())
        }
    }

    /// Enters a request in the books, and lets go of the lock before the observer hears of it.
    #[inline]
    pub(super) fn record(
        &self,
        mut state: MutexGuard<'_, State>,
        model: Option<ModelId>,
        entry: Entry,
    ) {
        let observed = self.settings.observer.as_ref().map(|observer| (observer, entry.clone()));
        state.ledger.record(model, entry);
        drop(state);
        if let Some((observer, entry)) = observed {
            observer(&entry);
        }
    }
}

/// One run, from time zero.
pub(super) struct State {
    pub(super) seed: u64,
    pub(super) clock: Clock,
    pub(super) server: Server,
    pub(super) latencies: Stream,
    pub(super) ledger: Ledger,
    pub(super) store: Store,
    ids: Stream,
    /// Faults for the next requests, and how many requests each has left.
    forced: VecDeque<(Fault, u64)>,
}

impl State {
    fn new(spec: ServerSpec, pace: Pace, seed: u64) -> Self {
        Self {
            seed,
            server: Server::new(spec, seed),
            latencies: Stream::new(seed, &["mock", "latency"]),
            ids: Stream::new(seed, &["mock", "ids"]),
            ledger: Ledger::default(),
            store: Store::default(),
            forced: VecDeque::new(),
            clock: Clock::start(pace),
        }
    }

    /// The present time, with the batches that have ended by then billed. Reading it under the
    /// lock keeps the model's time from going backwards.
    #[inline]
    pub(super) fn now(&mut self) -> Time {
        let now = self.clock.now();
        self.store.finish_batches(now, &mut self.server);
        now
    }

    #[inline]
    pub(super) fn next_id(&mut self) -> Id {
        Id::draw(&mut self.ids)
    }

    /// Whether any model name will do.
    pub(super) fn takes_any_model(&self) -> bool {
        self.server.spec().config.models.is_empty()
    }

    #[inline]
    pub(super) fn model(&mut self, name: &str) -> Result<ModelId, Failure> {
        match self.server.spec().find_model(name) {
            Some(model) => Ok(model),
            None if self.takes_any_model() => self.server.add_model(name).map_err(|_| {
                let mut failure = api::unknown_model(name);
                let most = ServerSpec::MOST_NAMES;
                failure.message += &format!(" This mock has reached its limit of {most} models.");
                failure
            }),
            None => Err(api::unknown_model(name)),
        }
    }

    #[inline]
    pub(super) fn handle(&mut self, now: Time, request: &Request) -> Response {
        let Some((fault, left)) = self.forced.front_mut() else {
            return self.server.handle(now, request);
        };
        let response = self.server.handle_with(now, request, *fault);
        *left -= 1;
        if *left == 0 {
            self.forced.pop_front();
        }
        response
    }

    pub(super) fn fail_next(&mut self, count: u64, fault: Fault) -> Result<(), Problem> {
        Problem::require(count > 0, "next", "this cannot be zero\nuse 1 or more")?;
        check_room(self.forced.len())?;
        self.forced.push_back((fault, count));
        Ok(())
    }

    pub(super) fn start_incident(&mut self, mut incident: Incident) -> Result<(), Problem> {
        incident.check()?;
        if let Some(name) = &incident.model {
            self.model(name).map_err(|failure| Problem::at("model", failure.message))?;
        }
        let now = self.now();
        let incidents = &self.server.spec().config.incident;
        check_room(incidents.iter().filter(|incident| incident.period().end > now).count())?;
        incident.at = incident.at + now.elapsed();
        self.server.add_incident(now, incident);
        Ok(())
    }
}

fn check_room(waiting: usize) -> Result<(), Problem> {
    match waiting {
        ..MOST_SCRIPTED => Ok(()),
        _ => {
            Err(Problem::new(format!("too many faults are waiting\nthe limit is {MOST_SCRIPTED}")))
        }
    }
}
