//! From the events of runs to metrics, checks, a ranking and findings.
//!
//! A **job** is one piece of the user's work and an **attempt** is one request. A **retry** is any
//! attempt after a job's first, and an attempt is **wasted** if it did not deliver the job's result.

mod baseline;
mod by_seed;
mod check;
mod collect;
mod demand;
mod findings;
mod live;
mod outcome;
mod ranking;
mod record;
mod recovery;
mod robustness;
mod statistics;
mod timeline;
mod verdict;

pub use check::CheckResult;
pub use findings::Finding;
pub use outcome::{PolicyResult, Results};
pub use statistics::Interval;
pub use verdict::Verdict;

pub(crate) use baseline::{Baseline, BaselineComparison, Change};
pub(crate) use by_seed::BySeed;
pub(crate) use collect::Collector;
pub(crate) use demand::{Demand, Load, TierFit};
pub(crate) use live::{Difference, LiveResults, Stop, Timing};
pub(crate) use outcome::{ScenarioInfo, Step, WorstJob, WorstSeed};
pub(crate) use ranking::{Comparison, Criterion, Gap, RULE};
pub(crate) use record::{Record, Recorder};
pub(crate) use robustness::{Rerun, Robustness};
pub(crate) use timeline::{Slice, Timeline};
