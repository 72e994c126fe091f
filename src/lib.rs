//! Compare retry policies against OpenAI's rate limits.
//!
//! Load a [`scenario`], compare its policies with [`sim`], read the [`results`], and turn them into
//! a [`report`]. The version, the scenario and the seed settle every simulated result. The other
//! modules serve the command line and the tests, and may change in any release.
//!
//! ```
//! use retrylab::scenario::{Options, Scenario, Source};
//!
//! let text = r#"
//!     server = { tier = "tier-1" }
//!     policy = [{ preset = "no-retry" }]
//!
//!     [[traffic]]
//!     arrivals = { burst = { count = 800 } }
//!     input_tokens = 100
//!     output_tokens = 10
//! "#;
//! let scenario = Scenario::load(&Source::from_text("burst", text), &Options::default())?;
//! let results = retrylab::sim::compare(&scenario, &|_| ())?;
//! // Tier 1 allows 500 requests a minute.
//! assert_eq!(results.policies[0].totals.succeeded, 500.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[doc(hidden)]
pub mod fleet;
#[doc(hidden)]
pub mod live;
#[doc(hidden)]
pub mod policy;
pub mod report;
pub mod results;
pub mod scenario;
pub mod sim;
#[doc(hidden)]
pub mod study;
#[doc(hidden)]
pub mod traffic;
