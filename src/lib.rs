//! Compare retry policies against OpenAI's rate limits.
//!
//! Data flows one way: [`scenario`] → [`traffic`] → [`fleet`] (under a [`policy`]) ⇄ the server
//! model of [`retrylab_mock`] → [`results`] → [`report`]. The version, the scenario and the seed
//! settle every simulated result.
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

pub mod fleet;
pub mod live;
pub mod policy;
pub mod report;
pub mod results;
pub mod scenario;
pub mod sim;
pub mod study;
pub mod traffic;
