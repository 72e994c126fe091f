//! The [model](crate::model) behind OpenAI's wire protocol.
//!
//! A request is read and measured, the model decides its fate under one lock, and the reply is
//! then written and paced without it. No limit or fault is decided here.

#[macro_use]
mod put;

mod access;
mod api;
mod clock;
mod connection;
mod control;
mod failure;
mod mock;
mod outgoing;
pub mod prompt;
mod routes;
mod state;
pub mod wire;

pub use clock::{Clock, Pace};
pub use control::{Entry, Replies, Stats};
pub use mock::{Builder, Mock};
