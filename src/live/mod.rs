//! Real sockets and the real clock: a [`Session`] drives the same fleet as the simulator against a
//! server.
//!
//! A session runs on one thread. Each attempt is a task that borrows a connection, and tells the
//! fleet's loop how it ended.

mod batch;
mod body;
mod cost;
#[cfg(test)]
pub(crate) mod damage;
mod events;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod hearing;
mod hints;
mod http;
mod link;
mod request;
mod run;
mod server;
mod session;
mod sockets;
mod target;

pub(crate) use cost::cost_notice;
pub(crate) use request::Api;
pub(crate) use server::Server;
pub(crate) use session::{Runs, Session, Settings, Snapshot, Watcher};
pub(crate) use target::{BaseUrl, Consent, Target};
