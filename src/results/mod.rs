//! From the events of runs to metrics, checks, a ranking and findings.
//!
//! A **job** is one piece of the user's work and an **attempt** is one request. A **retry** is any
//! attempt after a job's first, and an attempt is **wasted** if it did not deliver the job's result.

mod baseline;
mod check;
mod collect;
mod demand;
mod findings;
mod live;
mod metrics;
pub mod numbers;
mod outcome;
mod ranking;
mod record;
mod recovery;
mod robustness;
mod scope;
pub mod statistics;
mod tally;
mod timeline;
mod verdict;

pub use baseline::{Baseline, BaselineComparison, Change};
pub use check::{CheckResult, Expectation};
pub use collect::Collector;
pub use demand::{Demand, Load, TierFit};
pub use findings::Finding;
pub use live::{Difference, LiveResults, Stop, Timing};
pub use metrics::{Metrics, Percentiles, Unit};
pub use outcome::{PolicyResult, Results, ScenarioInfo, Step, WorstJob, WorstSeed};
pub use ranking::{Comparison, Criterion, Gap, RULE};
pub use record::{Record, Recorder};
pub use robustness::{Rerun, Robustness};
pub use scope::{BySeed, Scope, SizeClass};
pub use tally::{Durations, Tally};
pub use timeline::{Slice, Timeline};
pub use verdict::Verdict;
