//! The rules of the emulated API. Nothing here reads a clock or does I/O: callers pass `now` in,
//! never going backwards, and get back what to answer and how long that takes.
//!
//! A [`ServerConfig`] is what the user wrote, a [`ServerSpec`] is that checked and completed from
//! the tier, and a [`Server`] is one seeded run of it.

mod allowance;
mod assumptions;
mod batch;
mod billing;
mod catalog;
mod classify;
mod config;
mod faults;
mod incidents;
mod ramp;
mod reply;
mod request;
mod server;
mod spec;

pub use allowance::{Charge, Shortfall};
pub use assumptions::{Assumption, Evidence};
pub use batch::{BatchOutcome, BatchQueue, BatchTicket};
pub use billing::{LongContext, Price, ServiceTier};
pub use catalog::{Limits, ModelFacts, Tier};
pub use classify::{ErrorText, TOO_LARGE};
pub use config::{LatencyConfig, ModelConfig, ProjectConfig, RampConfig, ServerConfig};
pub use faults::{Episodes, Fault, HeaderFault, Incident, Outages, Overload};
pub use reply::{ApiError, HintForm, HintSource, Hints, LimitHeaders, Reply, ReplyKind};
pub use request::{Latency, ModelId, ProjectId, Request, Response, Route, Size};
pub use server::{Forecast, Server};
pub use spec::{ModelSpec, PoolSpec, ServerSpec};
