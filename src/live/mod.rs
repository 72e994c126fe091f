//! Real sockets and the real clock: a [`Session`] drives the same fleet as the simulator against a
//! server, and [`audit`] watches somebody else's client meet scripted faults.
//!
//! A session runs on one thread. Each attempt is a task that borrows a connection, and tells the
//! fleet's loop how it ended.

pub mod audit;
mod batch;
mod body;
mod events;
#[cfg(test)]
mod fuzz;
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

pub use request::Api;
pub use server::Server;
pub use session::{Runs, Session, Settings, Snapshot, Watcher, costliest_request};
pub use target::{BaseUrl, Consent, Target};
