//! The binary as users run it, and the library as they call it.

mod bad_input;
mod bundled;
mod ci;
mod determinism;
mod docs;
mod files;
#[cfg(target_os = "linux")]
mod limits;
mod names;
mod options;
mod real_traces;
mod sandbox;
mod secrets;
mod sweep;
