//! `retrylab sweep`.

use super::failure::note;
use super::options::{ScenarioOptions, Threads};
use super::output::OutputOptions;
use super::progress::with_progress;
use super::{Failure, Outcome};
use crate::report::Report;
use crate::scenario::{InputError, Scenario, Source};
use crate::study::{Grid, Vary};
use clap::Args;
use std::path::PathBuf;

/// Compare the policies over a list or range of settings, and see how far the checks hold
#[derive(Args)]
#[command(after_help = "\
Examples:
  retrylab sweep midnight-batch --vary scale=0.5..3:0.5
  retrylab sweep my.toml --vary server.tier=tier-3,tier-4 --vary traffic.nightly.clients=1..64:x2")]
pub(super) struct Sweep {
    /// A file, or a bundled scenario (see `retrylab list`)
    scenario: PathBuf,
    /// Any key that --set takes, with A,B,C or FROM..TO:STEP (a step of x2 doubles); once or twice
    #[arg(long, required = true, value_name = "KEY=VALUES")]
    vary: Vec<String>,
    #[command(flatten)]
    options: ScenarioOptions,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    output: OutputOptions,
}

impl Sweep {
    pub(super) fn execute(self) -> Result<Outcome, Failure> {
        let vary = self.vary.iter().map(|text| {
            text.parse().map_err(|cause: String| InputError::in_option(&cause, "--vary", text))
        });
        let vary: Vec<Vary> = vary.collect::<Result<_, _>>()?;
        self.threads.start()?;
        let source = Source::find_one(&self.scenario)?;
        let scenario = Scenario::load(&source, &self.options.to_options())?;
        let grid = Grid::new(&scenario, &vary)?;
        let mut output = self.output.open_with_suffix(std::slice::from_ref(&scenario), "-sweep")?;
        scenario.traces().for_each(|trace| note(&trace.to_string()));
        let sweep = with_progress("sweeping", grid.expected_jobs(), |progress| grid.run(progress))?;
        output.add(Report::sweep(&scenario, sweep))?;
        output.finish()
    }
}
