//! Sizes past which retrylab refuses, rather than run out of time or memory.

/// Bytes in a scenario file.
pub(crate) const FILE_BYTES: u64 = 4 << 20;
/// Kinds of traffic in a scenario.
pub(crate) const TRAFFIC: u64 = 256;
/// Clients in a scenario, over all traffic.
pub(crate) const CLIENTS: u64 = 1_000_000;
/// Policies in a scenario.
pub(crate) const POLICIES: u64 = 100;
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
