//! Whole behaviours, from scenario text to results, against theory, real traces and real clients.
//! What needs the binary is under `tests/`.

mod closed_forms;
mod fleet;
mod gates;
mod layers;
mod presets;
mod properties;
mod published;
mod ramp;
mod results;
pub(crate) mod support;
mod traces;
mod traffic;
