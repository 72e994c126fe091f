//! The mock server, through real sockets on loopback.

mod batches;
mod client;
mod connections;
mod control;
mod endpoints;
mod faults;
mod limits;
mod wrong_requests;
