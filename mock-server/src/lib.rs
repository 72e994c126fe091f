//! An emulated OpenAI API: tier limits, the `slow_down` ramp limit, overload and billing.
//!
//! A test starts it on a free loopback port, from plain or async code:
//!
//! ```
//! let mock = retrylab_mock::Mock::tier("tier-1")?.start()?;
//! let base_url = mock.base_url(); // give this to the client under test
//! assert_eq!(mock.stats().requests, 0);
//! # assert!(base_url.starts_with("http://127.0.0.1:") && base_url.ends_with("/v1"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The [`model`] owns no clock and does no I/O: the same seed and the same requests at the same
//! times give the same replies, on any platform. [`http`] puts it behind OpenAI's wire protocol.

pub mod base;
pub mod http;
pub mod model;

pub use http::{Mock, Pace};
