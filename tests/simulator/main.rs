//! The simulator, through scenario files, against theory, real traces and real clients.

mod bad_input;
mod bundled;
mod closed_forms;
mod command_line;
mod determinism;
mod docs;
mod fleet;
mod gates;
mod presets;
mod properties;
mod published;
mod ramp;
mod real_traces;
mod support;
mod traffic;
