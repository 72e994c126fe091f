//! `load` and `audit` as users run them, against servers of the tests' own on loopback.

#[cfg(unix)]
mod audit;
mod parity;
mod replies;
mod safety;
mod schedule;
mod support;
