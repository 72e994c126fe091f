//! `retrylab serve`.

use super::failure::{note, print};
use super::progress::status_line;
use super::{Failure, Outcome, interrupt};
use crate::scenario::{Options, Scenario, Source};
use clap::{Args, ValueEnum, value_parser};
use retrylab_mock::base::{Count, Span};
use retrylab_mock::http::Stats;
use retrylab_mock::model::{Limits, ReplyKind, ServerSpec, Tier};
use retrylab_mock::{Mock, Pace};
use std::net::{Ipv4Addr, SocketAddr};
use std::{env, io, num::NonZero, path::PathBuf, pin::pin, thread, time::Duration};
use tokio::time::timeout;

/// Read from the environment, because other users of a machine can see a command's arguments.
const TOKEN_VARIABLE: &str = "RETRYLAB_CONTROL_TOKEN";

/// Serve a mock of the OpenAI API, with a tier's limits and failures
#[derive(Args)]
#[command(after_help = "\
Examples:
  retrylab serve --tier tier-3
  retrylab serve --set server.rpm=10 --set server.overload.probability=20%
  retrylab serve my.toml --clock manual --listen 127.0.0.1:0

Beyond loopback, the routes under /_mock/ are off unless RETRYLAB_CONTROL_TOKEN sets a token.")]
pub(super) struct Serve {
    /// A scenario, bundled or a file, or a file with only [server]
    scenario: Option<PathBuf>,
    /// The address and port, or only a port on loopback; port 0 picks a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080", value_parser = address)]
    listen: SocketAddr,
    /// The usage tier, in place of the scenario's [default: tier-1 without a scenario]
    #[arg(long, value_parser = Tier::named)]
    tier: Option<&'static Tier>,
    /// How time passes
    #[arg(long, value_enum, default_value_t = ClockKind::Real)]
    clock: ClockKind,
    /// Decides latencies, random faults, ids and reply text
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Change any scenario key, such as server.rpm=60; repeats
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Threads that serve connections [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ClockKind {
    /// As on this machine
    Real,
    /// Only by POST /_mock/clock; replies take no time
    Manual,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.trim_start_matches("localhost").trim_start_matches(':').parse::<u16>();
    let on_loopback = port.map(|port| (Ipv4Addr::LOCALHOST, port).into());
    on_loopback.or_else(|_| text.parse()).map_err(|_| "write it like 127.0.0.1:8080, or 8080")
}

impl Serve {
    pub(super) fn execute(self) -> Result<Outcome, Failure> {
        let (spec, seed) = self.load()?;
        let limits = describe(&spec);
        let has_keys = !spec.config.keys.is_empty()
            || spec.projects.iter().any(|(_, project)| !project.keys.is_empty());
        let (runtime, stopped) = interrupt::watch()?;
        // Each stream holds a descriptor. If the limit stays low, further callers wait their turn.
        _ = rlimit::increase_nofile_limit(u64::MAX);

        let (pace, clock) = match self.clock {
            ClockKind::Real => (Pace::Real, "real"),
            ClockKind::Manual => {
                (Pace::Manual, r#"manual: POST {"advance": "30s"} to /_mock/clock"#)
            }
        };
        let cores = || thread::available_parallelism().map_or(1, NonZero::get);
        let threads = self.threads.map_or_else(cores, usize::from);
        let mut mock = Mock::builder(spec).seed(seed).pace(pace).threads(threads);
        let token = env::var(TOKEN_VARIABLE).ok().filter(|token| !token.trim().is_empty());
        if let Some(token) = &token {
            mock = mock.control_token(token.trim());
        } else if !self.listen.ip().to_canonical().is_loopback() {
            note(&format!("Beyond loopback, /_mock/ is off until {TOKEN_VARIABLE} sets a token."));
        }
        let mock = mock.listen(self.listen).start().map_err(|error| self.not_started(&error))?;

        let url = mock.base_url();
        let key = if has_keys { "" } else { " OPENAI_API_KEY=sk-mock" };
        print(&format!(
            "Mock OpenAI API at {url}\n\n{limits}  seed       {seed}\n  clock      {clock}\n\n\
             export OPENAI_BASE_URL={url}{key}\n\n"
        ))?;
        runtime.block_on(show_rates_until(stopped, &mock));
        note(&summary(&mock.stats()));
        Ok(Outcome::Fine)
    }

    fn load(&self) -> Result<(ServerSpec, u64), Failure> {
        let source = match &self.scenario {
            Some(argument) => Source::find_one(argument)?,
            None => Source::from_text("the defaults", "[server]\ntier = \"tier-1\"\n"),
        };
        let tier = self.tier.map(|tier| format!("server.tier={}", tier.name));
        let set = tier.into_iter().chain(self.set.iter().cloned()).collect();
        Ok(Scenario::load_server(&source, &Options { set, seed: self.seed, ..Options::default() })?)
    }

    fn not_started(&self, error: &io::Error) -> Failure {
        let cause = format!("cannot listen on {}: {error}", self.listen);
        Failure::Incomplete(match error.kind() {
            io::ErrorKind::AddrInUse => cause + "\nchoose another port, or any with `--listen 0`",
            _ => cause,
        })
    }
}

/// The limits in force, a line for each model and project.
fn describe(spec: &ServerSpec) -> String {
    let figures = |limits: Limits| {
        let units = ["RPM", "TPM", "requests a day", "tokens a day", "tokens in the Batch queue"];
        let limits = [limits.rpm, limits.tpm, limits.rpd, limits.tpd, limits.batch_queue];
        let set = limits
            .iter()
            .zip(units)
            .filter_map(|(limit, unit)| Some(format!("{} {unit}", (*limit)?)));
        set.reduce(|all, next| all + ", " + &next).unwrap_or_else(|| "no limits".to_owned())
    };
    let config = &spec.config;
    let mut lines: Vec<(&str, String)> = Vec::new();
    lines.extend(config.tier.map(|tier| ("tier", tier.name.clone())));
    for model in &spec.models {
        let name = if config.models.is_empty() { "each model" } else { &model.name };
        let limits = figures(spec.pools[model.pool].limits);
        lines.push((
            "limits",
            format!("{name}: {}", if model.access { &limits } else { "no access" }),
        ));
    }
    for (name, project) in &spec.projects {
        lines.push(("project", format!("{name}: {}", figures(project.limits()))));
    }
    lines.extend(spec.ramp.map(|ramp| {
        let rule = format!("{} per {} above {} input TPM", ramp.growth, ramp.per, ramp.floor);
        ("slow_down", format!("on growth beyond {rule}"))
    }));
    lines.extend(config.spend_limit.map(|limit| ("spend", format!("up to ${}", limit.dollars()))));
    if config.overload.probability.0 > 0.0 {
        lines.push(("overload", format!("{} of requests", config.overload.probability)));
    }
    for incident in &config.incident {
        let (at, lasting) = (incident.at, incident.lasting);
        lines.push(("incident", format!("{} at {at} for {lasting}", incident.error)));
    }
    lines.iter().map(|(label, text)| format!("  {label:<11}{text}\n")).collect()
}

/// Keeps one line up to date, if stderr is a terminal.
async fn show_rates_until(stopped: impl Future, mock: &Mock) {
    let mut stopped = pin!(stopped);
    let line = status_line();
    let mut before = Stats::default();
    line.set_message("Waiting for requests. Ctrl-C stops the mock.");
    while timeout(Duration::from_secs(1), &mut stopped).await.is_err() {
        let now = mock.stats();
        if now.requests > 0 || before.requests > 0 {
            let refused = |stats: &Stats| stats.requests - stats.replies[ReplyKind::Ok];
            line.set_message(format!(
                "{} requests/s, {} refused/s, {} in flight; {}",
                Count(now.requests.saturating_sub(before.requests)),
                Count(refused(&now).saturating_sub(refused(&before))),
                Count(now.in_flight),
                replies(&now),
            ));
        }
        before = now;
    }
}

fn replies(stats: &Stats) -> String {
    let seen = stats.replies.iter().filter(|(kind, count)| *count > 0 || *kind == ReplyKind::Ok);
    seen.map(|(kind, count)| format!("{} {kind}", Count(count))).collect::<Vec<_>>().join(", ")
}

fn summary(stats: &Stats) -> String {
    format!(
        "Stopped after {}. Requests: {} ({}). Tokens: {} in, {} out, worth ${:.2}.",
        stats.time.elapsed().round_up(Span::SECOND),
        Count(stats.requests),
        replies(stats),
        Count(stats.input_tokens),
        Count(stats.output_tokens),
        stats.cost.dollars(),
    )
}
