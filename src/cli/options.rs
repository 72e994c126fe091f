//! Options that several commands share.

use super::Failure;
use crate::limits;
use crate::scenario::Options;
use clap::{Args, value_parser};

#[derive(Args)]
pub(super) struct ScenarioOptions {
    /// The first seed
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How many seeds each policy meets
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=limits::RUNS))]
    runs: Option<u64>,
    /// Run only this policy, of the file or else a preset; repeats
    #[arg(long, value_name = "NAME")]
    policy: Vec<String>,
    /// Change any scenario key, such as server.tier=tier-5 or policy.NAME.max_attempts=8; repeats
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

impl ScenarioOptions {
    pub(super) fn to_options(&self) -> Options {
        Options {
            set: self.set.clone(),
            policies: self.policy.clone(),
            seed: self.seed,
            runs: self.runs,
        }
    }
}

#[derive(Args)]
pub(super) struct Threads {
    /// Runs to simulate at once; results do not depend on it [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl Threads {
    pub(super) fn start(&self) -> Result<(), Failure> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.map_or(0, usize::from));
        pool.build_global()
            .map_err(|error| Failure::Incomplete(format!("cannot start threads: {error}")))
    }
}
