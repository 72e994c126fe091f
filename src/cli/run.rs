//! `retrylab run`.

use super::failure::note;
use super::options::{ScenarioOptions, Threads};
use super::output::OutputOptions;
use super::{Failure, Outcome};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use retrylab::report::{AttemptLog, Report};
use retrylab::results::{Collector, Results};
use retrylab::scenario::{Scenario, Source};
use retrylab::sim::{self, Progress};
use std::path::{Path, PathBuf};
use std::{fs, io::BufWriter, time::Duration};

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
    /// Write every attempt to this file as JSON Lines
    #[arg(long, value_name = "FILE")]
    attempts: Option<PathBuf>,
    #[command(flatten)]
    output: OutputOptions,
}

impl Run {
    pub(super) fn execute(self) -> Result<Outcome, Failure> {
        // Every file is checked before any is run, so that a mistake in the last costs no wait.
        let mut scenarios = Vec::new();
        for argument in &self.scenarios {
            for source in Source::find(argument)? {
                scenarios.push(Scenario::load(&source, &self.options.to_options())?);
            }
        }
        let mut output = self.output.open(&scenarios)?;
        self.threads.start()?;
        let create = |path| fs::File::create(path).map_err(|error| Failure::writing(path, &error));
        let log = self
            .attempts
            .as_deref()
            .map(|path| create(path).map(|file| (path, file)))
            .transpose()?;
        for scenario in &scenarios {
            scenario.traces().for_each(|trace| note(&trace.to_string()));
            let results = with_progress(scenario, |progress| match &log {
                Some((path, file)) => compare_and_log(scenario, progress, path, file),
                None => Ok(sim::compare(scenario, progress)?),
            })?;
            output.add(Report::new(scenario, results))?;
        }
        output.finish()
    }
}

/// Shows a bar on a terminal once the work has taken long enough to need one.
fn with_progress<T>(scenario: &Scenario, work: impl FnOnce(Progress<'_>) -> T) -> T {
    const PATIENCE: Duration = Duration::from_millis(500);
    let jobs = scenario.expected_jobs() * scenario.runs().count() as f64;
    let style = ProgressStyle::with_template("simulating {bar:40} {percent}%, {eta} left");
    let bar = ProgressBar::hidden().with_style(style.expect("the template is valid"));
    bar.set_length(jobs as u64);
    let done = work(&|ended| {
        if bar.is_hidden() && bar.elapsed() > PATIENCE {
            bar.set_draw_target(indicatif::ProgressDrawTarget::stderr());
        }
        bar.inc(ended);
    });
    bar.finish_and_clear();
    done
}

/// One run after another, so that the lines come in the same order every time.
fn compare_and_log(
    scenario: &Scenario,
    progress: Progress<'_>,
    path: &Path,
    file: &fs::File,
) -> Result<Results, Failure> {
    let mut collector = Collector::new(scenario);
    for (position, seed) in scenario.runs() {
        let policy = &scenario.policies[position];
        let mut log =
            AttemptLog::new(scenario, policy, seed, BufWriter::with_capacity(1 << 18, file));
        collector.add(
            position,
            seed,
            sim::simulate(scenario, policy, seed, Some(&mut log), progress)?,
        );
        log.finish().map_err(|error| Failure::writing(path, &error))?;
    }
    Ok(collector.finish())
}
