//! Sizes past which retrylab refuses, rather than run out of time or memory.

/// Bytes in a scenario file.
pub const FILE_BYTES: u64 = 4 << 20;
/// Kinds of traffic in a scenario.
pub const TRAFFIC: u64 = 256;
/// Clients in a scenario, over all traffic.
pub const CLIENTS: u64 = 1_000_000;
/// Policies in a scenario.
pub const POLICIES: u64 = 100;
/// Scripted incidents in a scenario.
pub const INCIDENTS: u64 = 1_000;
/// Seeds in one call.
pub const RUNS: u64 = 10_000;
/// Points in a sweep.
pub const SWEEP_POINTS: u64 = 2_000;
/// Runs in a sweep, over all points, policies and seeds.
pub const SWEEP_RUNS: u64 = 200_000;
/// Jobs in one run.
pub const JOBS: u64 = 1_000_000_000;
/// Jobs that have arrived and not ended, at any one time.
pub const PENDING_JOBS: u64 = 10_000_000;
/// Attempts in one run.
pub const ATTEMPTS: u64 = 2_000_000_000;
