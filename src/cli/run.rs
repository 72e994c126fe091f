//! `retrylab run`.

use super::failure::note;
use super::files::Draft;
use super::options::{ScenarioOptions, Threads};
use super::output::OutputOptions;
use super::progress::with_progress;
use super::{Failure, Outcome};
use crate::report::{AttemptLog, Report};
use crate::results::{Collector, Results, Robustness};
use crate::scenario::{Scenario, Source};
use crate::sim::{self, Progress};
use crate::study;
use clap::Args;
use std::path::PathBuf;

/// Simulate each policy over each seed, compare them and evaluate the checks
#[derive(Args)]
#[command(after_help = "\
Examples:
  retrylab run midnight-batch
  retrylab run my.toml --policy openai-python --policy full-jitter --set server.tier=tier-5")]
pub(super) struct Run {
    /// A file, a folder of files, or a bundled scenario (see `retrylab list`)
    #[arg(required = true, value_name = "SCENARIO")]
    scenarios: Vec<PathBuf>,
    #[command(flatten)]
    options: ScenarioOptions,
    #[command(flatten)]
    threads: Threads,
    /// Rerun under other server assumptions [default: for the report of a small comparison]
    #[arg(long)]
    robustness: bool,
    /// Do not rerun under other server assumptions
    #[arg(long, conflicts_with = "robustness")]
    no_robustness: bool,
    /// Write every attempt to this file as JSON Lines
    #[arg(long, value_name = "FILE")]
    attempts: Option<PathBuf>,
    #[command(flatten)]
    output: OutputOptions,
}

impl Run {
    pub(super) fn execute(self) -> Result<Outcome, Failure> {
        self.threads.start()?;
        // Every file is checked before any is run, so that a mistake in the last costs no wait.
        let mut scenarios = Vec::new();
        for argument in &self.scenarios {
            for source in Source::find(argument)? {
                scenarios.push(Scenario::load(&source, &self.options.to_options())?);
            }
        }
        let mut output = self.output.open(&scenarios)?;
        let log = self.attempts.as_deref().map(Draft::named).transpose()?;
        for scenario in &scenarios {
            scenario.traces().for_each(|trace| note(&trace.to_string()));
            let jobs = scenario.expected_jobs() * scenario.runs().count() as f64;
            let mut results = with_progress("simulating", jobs, |progress| match &log {
                Some(log) => compare_and_log(scenario, progress, log),
                None => Ok(sim::compare_among(1, scenario, progress)?),
            })?;
            results.robustness = with_progress("trying other assumptions", jobs, |progress| {
                self.robustness(scenario, &results, progress)
            })?;
            if self.output.writes_report() {
                study::trace_worst_jobs(scenario, &mut results);
            }
            output.add(Report::new(scenario, results))?;
        }
        log.map_or(Ok(()), Draft::keep)?;
        output.finish()
    }

    fn robustness(
        &self,
        scenario: &Scenario,
        results: &Results,
        progress: Progress<'_>,
    ) -> Result<Option<Robustness>, Failure> {
        Ok(match (self.robustness, self.no_robustness) {
            (true, _) => Some(study::robustness(scenario, results, progress)?),
            _ if !self.output.writes_report() => None,
            (_, true) => Some(Robustness::skipped("--no-robustness was given")),
            _ => Some(study::robustness_if_quick(scenario, results, progress)),
        })
    }
}

/// One run after another, so that the lines come in the same order every time.
fn compare_and_log(
    scenario: &Scenario,
    progress: Progress<'_>,
    Draft { path, file, .. }: &Draft,
) -> Result<Results, Failure> {
    let collector = Collector::new(scenario);
    for (position, seed) in scenario.runs() {
        let policy = &scenario.policies[position];
        let record = AttemptLog::of_run(scenario, policy, seed, file, |log| {
            sim::simulate(scenario, policy, seed, Some(log), progress)
        });
        collector.add(position, seed, record.map_err(|error| Failure::writing(path, &error))??);
    }
    Ok(collector.finish())
}
