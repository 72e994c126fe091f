//! An emulated OpenAI API: tier limits, the `slow_down` ramp limit, overload and billing.
//!
//! The [`model`] owns no clock and does no I/O: the same seed and the same requests at the same
//! times give the same replies, on any platform.

pub mod base;
pub mod model;
