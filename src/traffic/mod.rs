//! From a scenario and a seed to jobs, made as they are needed.

mod arrivals;
mod class;
mod config;
mod jobs;
pub(crate) mod trace;

pub(crate) use arrivals::{Arrivals, Extent};
pub(crate) use class::Traffic;
pub(crate) use config::TrafficConfig;
pub(crate) use jobs::{Job, Jobs};
