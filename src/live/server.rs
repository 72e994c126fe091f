//! The three kinds of server that a session can meet, and how each is made ready for a run.

use super::http::{Client, Dialer};
use super::request::{JSON, outgoing};
use super::{Consent, Target};
use http::Method;
use http::header::{CONTENT_TYPE, HOST, HeaderMap};
use retrylab_mock::http::{Clock, Mock, Pace, wire};
use retrylab_mock::model::ServerSpec;
use serde_json::{Value, json};
use std::{io, time::Duration};
use tokio::time::timeout;

/// How long a target may take to accept a connection, or a mock to answer about itself.
const PATIENCE: Duration = Duration::from_secs(10);

/// What to put under load.
pub(crate) enum Server {
    /// A mock of the scenario's server in this process, whose time passes this many times as fast.
    Embedded(f64),
    /// One that is running already.
    Running {
        /// Where it is.
        target: Target,
        /// Whether to return it to time zero before each run, if it is a retrylab mock.
        reset: bool,
    },
}

/// A server that is ready for one run.
pub(super) struct Ready {
    pub(super) target: Target,
    pub(super) dialer: Dialer,
    pub(super) clock: Clock,
    pub(super) is_mock: bool,
    pub(super) embedded: Option<Mock>,
}

pub(super) fn start_mock(spec: &ServerSpec, seed: u64, speed: f64) -> Result<Ready, String> {
    let mut spec = spec.clone();
    // Requests name their project, and need no key.
    spec.config.keys.clear();
    spec.projects.iter_mut().for_each(|(_, project)| project.keys.clear());
    let started = Mock::builder(spec).seed(seed).pace(Pace::Times(speed)).start();
    let mock = started.map_err(|error| format!("cannot start the mock: {error}"))?;
    Ok(Ready {
        target: Target::new(mock.base_url().parse()?, Consent::default())?,
        dialer: Dialer::plain(mock.address()),
        clock: mock.clock(),
        is_mock: true,
        embedded: Some(mock),
    })
}

/// A running server that has accepted a connection.
pub(super) struct Reached {
    pub(super) target: Target,
    dialer: Dialer,
    /// The speed of its clock, if it is a retrylab mock on this machine.
    pub(super) mock_speed: Option<f64>,
    pub(super) resets: bool,
}

impl Reached {
    pub(super) async fn new(target: Target, reset: bool) -> Result<Self, String> {
        let found = timeout(PATIENCE, Dialer::find(&target)).await;
        let dialer =
            found.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into())).map_err(|error| {
                format!(
                    "cannot reach {}: {error}\nis the server running, and is the URL right?",
                    target.url
                )
            })?;
        let mut reached = Self { target, dialer, mock_speed: None, resets: false };
        // Another machine gets no request that the user has not counted.
        if reached.target.url.is_loopback() {
            let health =
                reached.ask(Method::GET, wire::HEALTH_PATH, "", Duration::from_secs(2)).await;
            reached.mock_speed = health.and_then(|health| health["speed"].as_f64());
        }
        reached.resets = reset && reached.mock_speed.is_some();
        Ok(reached)
    }

    pub(super) async fn ready(&self, spec: &ServerSpec, seed: u64) -> Result<Ready, String> {
        if self.resets {
            // A mock has no traffic of its own to work this out from.
            let established = spec.ramp.and_then(|ramp| ramp.established).map(|rate| rate.0);
            let body = json!({ "seed": seed, "established": established }).to_string();
            self.ask(Method::POST, wire::RESET_PATH, &body, PATIENCE).await.ok_or_else(|| {
                format!(
                    "the mock at {} could not be reset\nto use it as it is, add --no-reset",
                    self.target.url
                )
            })?;
        }
        Ok(Ready {
            target: self.target.clone(),
            dialer: self.dialer.clone(),
            clock: Clock::start(Pace::Real),
            is_mock: self.mock_speed.is_some(),
            embedded: None,
        })
    }

    /// Calls one of a mock's own routes, without the key. `None` unless a mock says yes.
    async fn ask(
        &self,
        method: Method,
        path: &str,
        body: &str,
        patience: Duration,
    ) -> Option<Value> {
        let headers = [(HOST, self.target.url.host_header()), (CONTENT_TYPE, JSON.parse().ok()?)];
        let request =
            outgoing(method, path.parse().ok()?, HeaderMap::from_iter(headers), body.into());
        let client = Client::new(self.dialer.clone());
        let reply = timeout(patience, client.fetch(request)).await.ok()?.ok()?;
        let agreed = reply.status == 200 && wire::is_mock(&reply.headers);
        serde_json::from_slice(&reply.body).ok().filter(|_| agreed)
    }
}
