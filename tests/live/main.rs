//! `load` and `audit` as users run them, against servers of the tests' own on loopback.

#[cfg(target_os = "linux")]
mod audit;
mod parity;
mod replies;
mod safety;
mod schedule;
mod support;
