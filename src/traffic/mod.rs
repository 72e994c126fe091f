//! From a scenario and a seed to jobs, made as they are needed.

mod arrivals;
mod class;
mod config;
mod jobs;
pub mod trace;

pub use arrivals::{Arrivals, Extent};
pub use class::Traffic;
pub use config::{Burst, TrafficConfig};
pub use jobs::{Job, Jobs};
