//! From the events of runs to metrics, checks and a ranking.
//!
//! A **job** is one piece of the user's work and an **attempt** is one request. A **retry** is any
//! attempt after a job's first, and an attempt is **wasted** if it did not deliver the job's result.

mod check;
mod collect;
mod live;
mod metrics;
mod ranking;
mod record;
mod tally;
mod timeline;

pub use check::{CheckResult, Expectation};
pub use collect::{Collector, PolicyResult, Results, ScenarioInfo};
pub use live::{Difference, LiveResults, Stop, Timing};
pub use metrics::{Metrics, Percentiles, Unit};
pub use record::{Record, Recorder};
pub use tally::{Durations, Tally};
pub use timeline::{Slice, Timeline};
