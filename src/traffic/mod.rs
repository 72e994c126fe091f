//! From a scenario and a seed to jobs.

pub mod trace;
