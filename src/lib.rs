//! Compare retry policies against OpenAI's rate limits.
//!
//! Load a [`Scenario`], [`compare`] its policies, and read the [`Results`] or turn them into a
//! [`Report`]. The version, the scenario and the seed settle every figure. The mock server is the
//! crate `retrylab-mock`.
//!
//! ```
//! use retrylab::{Options, Report, Scenario, Source};
//!
//! let text = r#"
//!     server = { tier = "tier-1" }
//!     policy = [{ preset = "no-retry" }, { preset = "patient-jitter" }]
//!
//!     [[traffic]]
//!     arrivals = { burst = { count = 800 } }
//!     input_tokens = 100
//!     output_tokens = 10
//! "#;
//! let scenario = Scenario::load(&Source::from_text("burst", text), &Options::default())?;
//! let results = retrylab::compare(&scenario)?;
//!
//! // Tier 1 allows 500 requests a minute.
//! assert_eq!(results.policies[0].totals.succeeded, 500.0);
//! assert_eq!(results.verdict.winner.as_deref(), Some("patient-jitter"));
//!
//! let report = Report::new(&scenario, results);
//! assert!(report.markdown().contains("patient-jitter wins"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// In the order in which data flows. A module imports only those above it, which a test checks.

mod limits;

mod numbers;

mod traffic;

mod policy;

mod metrics;

mod scenario;

mod fleet;

mod results;

mod sim;

mod live;

mod study;

mod audit;

mod report;

mod cli;

#[cfg(any(test, fuzzing))]
pub mod fuzz;

#[cfg(test)]
mod tests;

#[doc(hidden)]
pub use cli::main;
pub use metrics::{Breakdown, Metrics, Percentiles, SizeClass};
pub use report::{File, Report};
pub use results::{CheckResult, Finding, Interval, PolicyResult, Results, Verdict};
pub use scenario::{InputError, Options, Scenario, Source};
pub use sim::{Incomplete, compare};
