//! `retrylab load`.

mod progress;

use super::failure::note;
use super::files::Draft;
use super::options::ScenarioOptions;
use super::output::OutputOptions;
use super::{Failure, Outcome, interrupt};
use crate::fleet::Observer;
use crate::live::{self, Api, BaseUrl, Consent, Runs, Server, Session, Settings, Target};
use crate::report::{self, AttemptLog, Report};
use crate::results::Difference;
use crate::scenario::{Scenario, Source};
use clap::{Args, value_parser};
use progress::Progress;
use retrylab_mock::base::Span;
use std::sync::atomic::Ordering::Relaxed;
use std::{env, fs, ops::ControlFlow, path::PathBuf};

/// Send a scenario over real HTTP, to an embedded mock or to a server of yours
#[derive(Args)]
#[command(after_help = "\
Examples:
  retrylab load midnight-batch --speed 30 --policy full-jitter --compare
  retrylab load my.toml --url http://127.0.0.1:8080/v1
  retrylab load my.toml --policy mine --url https://gateway.example/v1 \\
    --allow-remote --max-requests 500 --api-key-env GATEWAY_KEY")]
pub(super) struct Load {
    /// A file, or a bundled scenario (see `retrylab list`); it runs under one seed unless asked
    scenario: PathBuf,
    #[command(flatten)]
    options: ScenarioOptions,
    /// Let time pass this many times as fast; only with the embedded mock
    #[arg(long, value_name = "N", default_value = "1", value_parser = speed, conflicts_with = "url")]
    speed: f64,
    /// The API to call: chat or responses
    #[arg(long, default_value_t)]
    api: Api,
    /// Also simulate the scenario, and show the differences
    #[arg(long)]
    compare: bool,
    /// Stop after this many requests, retries included
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    max_requests: Option<u64>,
    /// The p99 of lag, in the scenario's time, above which the run fails [default: a tenth of the
    /// p99 latency, from 100ms to 2s]
    #[arg(long, value_name = "DURATION")]
    max_lag: Option<Span>,
    /// Write every attempt to this file as JSON Lines
    #[arg(long, value_name = "FILE")]
    attempts: Option<PathBuf>,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    output: OutputOptions,
}

/// Text that may hold a secret is checked after clap has run, which would repeat it in an error.
#[derive(Args)]
#[command(next_help_heading = "Another server")]
struct TargetOptions {
    /// The base URL of a running mock, a gateway or any OpenAI-compatible server
    #[arg(long)]
    url: Option<String>,
    /// Allow a URL that is not on this machine; needs --max-requests too
    #[arg(long, requires = "url")]
    allow_remote: bool,
    /// Send the key that this environment variable holds; no key is sent otherwise
    #[arg(long, value_name = "NAME", requires = "url")]
    api_key_env: Option<String>,
    /// Send the key in this header, such as api-key, and not as a bearer token
    #[arg(long, value_name = "NAME", requires = "api_key_env")]
    api_key_header: Option<String>,
    /// Send this header too; repeats
    #[arg(long, short = 'H', value_name = "NAME: VALUE", requires = "url")]
    header: Vec<String>,
    /// Trust the certificates in this PEM file, and not the public authorities
    #[arg(long, value_name = "FILE", requires = "url")]
    ca_file: Option<PathBuf>,
    /// Do not return a retrylab mock to time zero first
    #[arg(long, requires = "url")]
    no_reset: bool,
}

fn speed(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches(['x', 'X']).parse().ok();
    number.filter(|it| (0.01..=1e6).contains(it)).ok_or("use a number from 0.01 to 1000000")
}

impl TargetOptions {
    fn target(&self, url: BaseUrl, max_requests: Option<u64>) -> Result<Target, String> {
        let mut target =
            Target::new(url, Consent { allow_remote: self.allow_remote, max_requests })?;
        self.header.iter().try_for_each(|line| target.add_header(line))?;
        if let Some(name) = &self.api_key_env {
            let key = env::var(name).ok().filter(|key| !key.trim().is_empty()).ok_or(
                "the variable that --api-key-env names is not set, or is empty\n\
                 give its name, such as OPENAI_API_KEY, and not its value",
            )?;
            target.set_key(&key, self.api_key_header.as_deref())?;
        }
        if let Some(path) = &self.ca_file {
            target.trust(
                fs::read(path)
                    .map_err(|error| format!("cannot read {}: {error}", path.display()))?,
            );
        }
        Ok(target)
    }
}

impl Load {
    pub(super) fn execute(self) -> Result<Outcome, Failure> {
        let server = self.server().map_err(Failure::bad_input)?;
        let scenario = self.scenario()?;
        let mut output = self.output.open(std::slice::from_ref(&scenario))?;
        scenario.traces().for_each(|trace| note(&trace.to_string()));
        if let (Server::Running { target, .. }, Some(most)) = (&server, self.max_requests)
            && !target.url().is_loopback()
        {
            note(&live::cost_notice(&scenario, self.api, target.url(), most));
        }
        let settings =
            Settings { api: self.api, max_requests: self.max_requests, max_lag: self.max_lag };
        let session = Session::open(server, settings).map_err(Failure::Incomplete)?;
        let mut runs = session.runs(&scenario).map_err(Failure::bad_input)?;
        if self.target.url.is_some() && session.starts_afresh() {
            note("The server is a retrylab mock, and is reset before each run.");
        }
        self.make_all(&scenario, &mut runs)?;

        let (scenario, mut results) = runs.finish();
        if self.compare && results.live.as_ref().is_some_and(|live| !live.partial) {
            let comparison = Difference::all(&results, &crate::sim::compare(&scenario)?);
            results.live.iter_mut().for_each(|live| live.comparison.clone_from(&comparison));
        }
        let shortcoming = results.live.as_ref().and_then(report::shortcoming);
        let options = self.repeatable(results.live.as_ref().and_then(|it| it.target.clone()));
        output.add(Report::live(&scenario, results, options))?;
        let outcome = output.finish()?;
        shortcoming.map_or(Ok(outcome), |cause| Err(Failure::Incomplete(cause)))
    }

    fn server(&self) -> Result<Server, String> {
        let Some(url) = &self.target.url else { return Ok(Server::Embedded(self.speed)) };
        let target = self.target.target(url.parse()?, self.max_requests)?;
        Ok(Server::Running { target, reset: !self.target.no_reset })
    }

    fn scenario(&self) -> Result<Scenario, Failure> {
        let source = Source::find_one(&self.scenario)?;
        let mut options = self.options.to_options();
        if !options.set.iter().any(|set| set.split('=').next().map(str::trim) == Some("runs")) {
            options.runs.get_or_insert(1);
        }
        let mut scenario = Scenario::load(&source, &options)?;
        if scenario.policies.iter().any(|policy| !policy.ideal) {
            for policy in scenario.policies.extract_if(.., |policy| policy.ideal) {
                note(&format!(
                    "`{}` is left out: it reads the server's state, which no client can.",
                    policy.name
                ));
            }
        }
        Ok(scenario)
    }

    fn make_all(&self, scenario: &Scenario, runs: &mut Runs<'_>) -> Result<(), Failure> {
        let draft = self.attempts.as_deref().map(Draft::named).transpose()?;
        let interrupted = interrupt::flag()?;
        while let Some((position, seed)) = runs.upcoming() {
            let policy = &scenario.policies[position];
            let mut progress = Progress::new(&policy.name, self.speed);
            let mut make = |log: Option<&mut dyn Observer>| {
                runs.make(log, &mut |snapshot| {
                    progress.show(snapshot);
                    if interrupted.load(Relaxed) {
                        ControlFlow::Break(())
                    } else {
                        ControlFlow::Continue(())
                    }
                })
            };
            let made = match &draft {
                None => make(None),
                Some(Draft { path, file, .. }) => {
                    AttemptLog::of_run(scenario, policy, seed, file, |log| make(Some(log)))
                        .map_err(|error| Failure::writing(path, &error))?
                }
            };
            made.map_err(Failure::Incomplete)?;
        }
        draft.map_or(Ok(()), Draft::keep)
    }

    /// The options that repeat the run. Headers and the URL's query may hold secrets, and are left out.
    fn repeatable(&self, url: Option<String>) -> Vec<String> {
        let valued = [
            ("--url", url),
            ("--speed", (self.speed != 1.0).then(|| self.speed.to_string())),
            ("--api", (self.api != Api::default()).then(|| self.api.to_string())),
            ("--max-requests", self.max_requests.map(|most| most.to_string())),
            ("--max-lag", self.max_lag.map(|lag| lag.to_string())),
        ];
        let valued = valued.into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?]));
        let flags = [("--no-reset", self.target.no_reset), ("--compare", self.compare)];
        valued.flatten().chain(flags.iter().filter(|it| it.1).map(|it| it.0.to_owned())).collect()
    }
}
