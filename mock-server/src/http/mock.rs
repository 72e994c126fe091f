//! Starting and steering a mock from Rust.

use super::access::Access;
use super::state::{Observer, Settings, Shared};
use super::{Clock, Entry, Pace, Stats, connection};
use crate::base::{Problem, Span, Time};
use crate::model::{Fault, Incident, ServerConfig, ServerSpec, Tier};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, mpsc};
use std::{io, thread, time::Duration};
use tokio::{runtime, sync::oneshot};

/// A running mock server. It has threads of its own, so it serves plain and async callers alike,
/// and it stops when dropped.
pub struct Mock {
    shared: Arc<Shared>,
    address: SocketAddr,
    running: Option<(oneshot::Sender<()>, thread::JoinHandle<()>)>,
}

/// A mock that is not yet started.
#[must_use]
pub struct Builder {
    spec: ServerSpec,
    seed: u64,
    pace: Pace,
    address: SocketAddr,
    threads: usize,
    control_token: Option<String>,
    patience: Duration,
    observer: Option<Observer>,
}

impl Mock {
    /// A mock of `spec`: seed 1, the real clock, one thread and a free loopback port.
    pub fn builder(spec: ServerSpec) -> Builder {
        Builder {
            spec,
            seed: 1,
            pace: Pace::Real,
            address: (Ipv4Addr::LOCALHOST, 0).into(),
            threads: 1,
            control_token: None,
            patience: Duration::from_secs(120),
            observer: None,
        }
    }

    /// A mock of the tier called `name`, with every other setting at its default.
    pub fn tier(name: &str) -> Result<Builder, Problem> {
        let tier = Some(Tier::named(name).map_err(Problem::new)?);
        ServerSpec::new(ServerConfig { tier, ..ServerConfig::default() }).map(Self::builder)
    }

    /// A mock of the keys of a `[server]` table, such as `"rpm = 3\ntpm = 1000"`.
    pub fn from_toml(settings: &str) -> Result<Builder, Problem> {
        let config = toml::from_str(settings).map_err(|error| Problem::new(error.to_string()))?;
        ServerSpec::new(config).map(Self::builder)
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The value for `OPENAI_BASE_URL` on this machine, ending in `/v1`.
    pub fn base_url(&self) -> String {
        let mut address = self.address;
        match address {
            _ if !address.ip().is_unspecified() => {}
            SocketAddr::V4(_) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            SocketAddr::V6(_) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        }
        format!("http://{address}/v1")
    }

    /// A copy of its clock, good until the next reset.
    pub fn clock(&self) -> Clock {
        self.shared.lock().clock
    }

    /// Moves a manual clock on, and gives the new time. Any other clock refuses.
    pub fn advance(&self, span: Span) -> Result<Time, Problem> {
        self.shared.lock().clock.advance(span).map_err(Problem::new)
    }

    /// What it has answered since it started or was reset.
    pub fn stats(&self) -> Stats {
        self.shared.stats()
    }

    /// The latest [`Entry::KEPT`] requests, oldest first.
    pub fn requests(&self) -> Vec<Entry> {
        self.shared.lock().ledger.journal()
    }

    /// Starts afresh from time zero under `seed`, and gives the new clock. Open connections stay.
    pub fn reset(&self, seed: u64) -> Clock {
        self.shared.reset(Some(seed), None)
    }

    /// Answers the next `count` model requests with `fault`, after any faults that already wait.
    pub fn fail_next(&self, count: u64, fault: Fault) -> Result<(), Problem> {
        self.shared.lock().fail_next(count, fault)
    }

    /// Adds an incident, whose `at` counts from now.
    pub fn start_incident(&self, incident: Incident) -> Result<(), Problem> {
        self.shared.lock().start_incident(incident)
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            // A panic on that thread has been printed already.
            let _ = thread.join();
        }
    }
}

impl Builder {
    /// Decides latencies, random faults, ids and filler.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// How its time passes.
    pub fn pace(self, pace: Pace) -> Self {
        Self { pace, ..self }
    }

    /// Where it listens. Beyond loopback, the control routes are off unless there is a token.
    pub fn listen(self, address: SocketAddr) -> Self {
        Self { address, ..self }
    }

    /// How many threads serve connections.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// The bearer token that the routes under `/_mock/` then need.
    pub fn control_token(self, token: impl Into<String>) -> Self {
        Self { control_token: Some(token.into()), ..self }
    }

    /// How long a client may neither send nor read before its connection is closed: two minutes
    /// unless set. Time in which the mock keeps the client waiting does not count.
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Calls `observer` for each API request as it arrives, before the reply is sent. Entries then
    /// carry [`Entry::body_hash`]. It runs on the mock's threads, so it should not block.
    pub fn observe(self, observer: impl Fn(&Entry) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Box::new(observer)), ..self }
    }

    /// Starts it. It accepts connections, and its clock runs, from the moment this returns.
    pub fn start(self) -> io::Result<Mock> {
        let Self { spec, seed, pace, address, threads, control_token, patience, observer } = self;
        let invalid = |message: &str| io::Error::new(io::ErrorKind::InvalidInput, message);
        if matches!(pace, Pace::Times(speed) if !(speed.is_finite() && speed > 0.0)) {
            return Err(invalid("the clock's speed must be above zero"));
        }
        if control_token.as_ref().is_some_and(|token| token.trim().is_empty()) {
            return Err(invalid("the control token is empty"));
        }
        let access = Access::new(&spec);
        let on_loopback = address.ip().to_canonical().is_loopback();
        let settings =
            Settings { spec, pace, access, on_loopback, control_token, patience, observer };
        let (ready, readiness) = mpsc::channel();
        let (stop, stopped) = oneshot::channel();
        // A runtime may not be built or dropped inside another, so both happen on this thread.
        let thread = thread::Builder::new().name("retrylab-mock".to_owned()).spawn(move || {
            let served = new_runtime(threads).and_then(|runtime| {
                runtime.block_on(async {
                    let listener = connection::bind(address)?;
                    let shared = Arc::new(Shared::new(settings, seed));
                    let _ = ready.send(Ok((shared.clone(), listener.local_addr()?)));
                    tokio::spawn(connection::accept(listener, shared));
                    let _ = stopped.await;
                    Ok(())
                })
            });
            if let Err(error) = served {
                let _ = ready.send(Err(error));
            }
        })?;
        let (shared, address) = readiness.recv().map_err(io::Error::other)??;
        Ok(Mock { shared, address, running: Some((stop, thread)) })
    }
}

fn new_runtime(threads: usize) -> io::Result<runtime::Runtime> {
    match threads {
        0 | 1 => runtime::Builder::new_current_thread().enable_all().build(),
        _ => runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build(),
    }
}
