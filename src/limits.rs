//! Sizes past which retrylab refuses, rather than run out of time or memory.

use retrylab_mock::base::{Count, Problem};

/// Bytes in a scenario file.
pub(crate) const FILE_BYTES: u64 = 4 << 20;
/// Kinds of traffic in a scenario.
pub(crate) const TRAFFIC: u64 = 256;
/// Clients in a scenario, over all traffic.
pub(crate) const CLIENTS: u64 = 1_000_000;
/// Policies in a scenario.
pub(crate) const POLICIES: u64 = 100;
/// Retry loops in one policy.
pub(crate) const LAYERS: usize = 4;
/// Bounds in all of a scenario's checks.
pub(crate) const BOUNDS: u64 = 1_000;
/// Scripted incidents in a scenario.
pub(crate) const INCIDENTS: u64 = 1_000;
/// Seeds in one call.
pub(crate) const RUNS: u64 = 10_000;
/// Points in a sweep.
pub(crate) const SWEEP_POINTS: u64 = 2_000;
/// Runs in a sweep, over all points, policies and seeds.
pub(crate) const SWEEP_RUNS: u64 = 200_000;
/// Jobs in one run.
pub(crate) const JOBS: u64 = 1_000_000_000;
/// Jobs that have arrived and not ended, at any one time.
pub(crate) const PENDING_JOBS: u64 = 10_000_000;
/// Attempts in one run.
pub(crate) const ATTEMPTS: u64 = 2_000_000_000;
/// Attempts of one job.
pub(crate) const ATTEMPTS_OF_A_JOB: u32 = 1_000_000;
/// Attempts in a row while no job arrives or ends.
pub(crate) const ATTEMPTS_WITHOUT_PROGRESS: u64 = 100_000_000;
/// The same while the clock stands still too.
pub(crate) const ATTEMPTS_AT_ONE_INSTANT: u64 = 10_000_000;
/// What each pending job adds to those two.
pub(crate) const SPARE_ATTEMPTS: u64 = 100;

/// Bytes in a trace.
pub(crate) const TRACE_BYTES: u64 = 16 << 30;
/// Bytes in JSON that is not one value a line, which is held in memory whole.
pub(crate) const JSON_DOCUMENT_BYTES: u64 = 1 << 30;
/// Bytes in one row: room for a prompt that fills the context window, with images.
pub(crate) const ROW_BYTES: u64 = 64 << 20;
/// Rows in a trace.
pub(crate) const ROWS: u64 = 100_000_000;
/// Requests in a trace of totals. With a size's own limit, it keeps every sum from overflowing.
pub(crate) const TRACE_REQUESTS: u64 = 2_000_000_000;

/// Refuses more than `limit` of `what`.
pub(crate) fn at_most(amount: f64, limit: u64, what: &str) -> Result<(), Problem> {
    if amount <= limit as f64 {
        return Ok(());
    }
    let [amount, limit] = [amount as u64, limit].map(Count);
    Err(Problem::new(format!("too many {what}: {amount}\nthe limit is {limit}")))
}
