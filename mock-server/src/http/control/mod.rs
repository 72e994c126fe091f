//! The routes that are the mock's own: `/_mock/`, `/healthz` and `/metrics`.

mod ledger;
mod metrics;

pub(super) use ledger::Ledger;
pub use ledger::{Entry, Replies, Stats};

use super::access::guard_control;
use super::failure::{Failure, parse_body};
use super::outgoing::{Draft, HttpReply};
use super::state::Shared;
use super::{Pace, routes, wire};
use crate::base::{Count, Number, Problem, Span};
use crate::model::Incident;
use hyper::{HeaderMap, Method};
use serde::Deserialize;
use serde_json::{Map, Value, json};

const PREFIX: &str = "/_mock/";
const METRICS_PATH: &str = "/metrics";
/// Control requests are a few keys long.
const BODY_LIMIT: usize = 64 << 10;

pub(super) fn owns(path: &str) -> bool {
    path.starts_with(PREFIX) || path == wire::HEALTH_PATH || path == METRICS_PATH
}

pub(super) fn answer(
    shared: &Shared,
    method: &Method,
    path: &str,
    headers: &HeaderMap,
    body: &[u8],
) -> Result<HttpReply, Failure> {
    let settings = &shared.settings;
    if path.starts_with(PREFIX) {
        guard_control(settings.on_loopback, settings.control_token.as_deref(), headers)?;
    }
    if body.len() > BODY_LIMIT {
        return Err(Failure::request(413, "A control request may be at most 64 KiB."));
    }
    let body = if body.trim_ascii().is_empty() { b"{}" } else { body };
    let draft = Draft::new();
    Ok(match (method, path) {
        (&Method::GET | &Method::HEAD, wire::HEALTH_PATH) => draft.value(health(settings.pace)),
        (&Method::GET, METRICS_PATH) => {
            draft.bytes(metrics::CONTENT_TYPE, metrics::render(&shared.stats()).into())
        }
        (&Method::GET, "/_mock/stats") => draft.value(shared.stats()),
        (&Method::GET, "/_mock/requests") => {
            #[derive(serde::Serialize)]
            struct Journal {
                dropped: u64,
                requests: Vec<Entry>,
            }
            let state = shared.lock();
            let journal =
                Journal { dropped: state.ledger.dropped(), requests: state.ledger.journal() };
            drop(state);
            draft.value(journal)
        }
        (&Method::POST, wire::RESET_PATH) => draft.value(reset(shared, body)?),
        (&Method::POST, "/_mock/faults") => draft.value(add_fault(shared, body)?),
        (&Method::POST, "/_mock/clock") => draft.value(advance(shared, body)?),
        _ => {
            let mut failure = routes::unknown_route(method, path);
            failure.message += " Under /_mock/ are GET stats, GET requests, POST reset, \
                POST faults and POST clock.";
            return Err(failure);
        }
    })
}

fn health(pace: Pace) -> Value {
    let (clock, speed) = match pace {
        Pace::Real => ("real", 1.0),
        Pace::Times(speed) => ("real", speed),
        Pace::Manual => ("manual", 0.0),
    };
    let version = env!("CARGO_PKG_VERSION");
    json!({ "status": "ok", "server": wire::SERVER_NAME, "version": version, "clock": clock, "speed": speed })
}

fn reset(shared: &Shared, body: &[u8]) -> Result<Value, Failure> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Reset {
        seed: Option<u64>,
        established: Option<Number>,
    }
    let Reset { seed, established } = parse_body(body)?;
    shared.reset(seed, established.map(|rate| rate.0));
    Ok(json!({ "seed": shared.lock().seed }))
}

fn advance(shared: &Shared, body: &[u8]) -> Result<Value, Failure> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Advance {
        advance: Span,
    }
    let Advance { advance } = parse_body(body)?;
    let time =
        shared.lock().clock.advance(advance).map_err(|why| Failure::value("advance", why))?;
    Ok(json!({ "time": time.as_secs() }))
}

/// The body is an incident, or one with `next` in place of its timing.
fn add_fault(shared: &Shared, body: &[u8]) -> Result<Value, Failure> {
    #[derive(Deserialize)]
    struct Next {
        next: Option<Count>,
    }
    let refused = |problem: Problem| Failure::request(400, problem.to_string().replace('\n', "; "));
    let mut keys: Map<String, Value> = parse_body(body)?;
    let Some(Count(count)) = parse_body::<Next>(body)?.next else {
        if !keys.contains_key("lasting") {
            let message = r#"Say how long the fault goes on: "next": 3, or "lasting": "30s"."#;
            return Err(Failure::request(400, message));
        }
        shared.lock().start_incident(parse_body(body)?).map_err(refused)?;
        return Ok(keys.into());
    };
    let accepted = keys.clone().into();
    let timing = ["at", "lasting", "probability", "model"];
    if let Some(key) = timing.into_iter().find(|key| keys.contains_key(*key)) {
        return Err(Failure::value(key, "this belongs to an incident, and cannot go with 'next'"));
    }
    keys.remove("next");
    keys.insert("lasting".to_owned(), "1s".into());
    let incident: Incident = parse_body(Value::from(keys).to_string().as_bytes())?;
    incident
        .check()
        .and_then(|()| shared.lock().fail_next(count, incident.fault()))
        .map_err(refused)?;
    Ok(accepted)
}
