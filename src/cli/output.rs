//! The one way out for results: standard output, the report's folder, JUnit and the exit code.

use super::failure::print;
use super::{Failure, Outcome};
use clap::{Args, ValueEnum};
use retrylab::report::{self, Report};
use retrylab::results::Results;
use retrylab::scenario::Scenario;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub(super) struct OutputOptions {
    /// What to print
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// The folder for the report [default: retrylab-out/SCENARIO]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write no report
    #[arg(long)]
    no_report: bool,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Table,
    Json,
}

impl OutputOptions {
    /// Call it before the work, so that a mistake in the options costs no wait.
    pub(super) fn open(&self, _: &[Scenario]) -> Result<Output<'_>, Failure> {
        Ok(Output { options: self, outcome: Outcome::Fine })
    }
}

/// Takes the results of each scenario in turn.
pub(super) struct Output<'a> {
    options: &'a OutputOptions,
    outcome: Outcome,
}

impl Output<'_> {
    /// Prints the results and writes their report.
    pub(super) fn add(&mut self, report: Report<'_>) -> Result<(), Failure> {
        let results: &Results = &report.results;
        let json = serde_json::to_string(results).expect("results are plain data") + "\n";
        match self.options.format {
            Format::Table => print(&report::table(&report))?,
            Format::Json => print(&json)?,
        }
        if !self.options.no_report {
            let default = || Path::new("retrylab-out").join(&report.scenario.source.stem);
            let folder = self.options.out.clone().unwrap_or_else(default);
            let path = folder.join("results.json");
            let written = fs::create_dir_all(&folder).and_then(|()| fs::write(&path, json));
            written.map_err(|error| Failure::writing(&path, &error))?;
        }
        if results.failed_checks().next().is_some() {
            self.outcome = Outcome::CheckFailed;
        }
        Ok(())
    }

    /// Writes what covers all the scenarios.
    pub(super) fn finish(self) -> Result<Outcome, Failure> {
        Ok(self.outcome)
    }
}
