//! The runs of one scenario against one server, one after another, and their results.

use super::http::{Client, make_room_for_sockets};
use super::link::{Lags, Link};
use super::request::Composer;
use super::run::{Finished, Run};
use super::server::{Reached, Server, start_mock};
use super::{Api, sockets::Sockets};
use crate::fleet::Observer;
use crate::metrics::Durations;
use crate::results::{Collector, LiveResults, Record, Results, Stop, Timing};
use crate::scenario::Scenario;
use retrylab_mock::base::{Span, Time};
use std::{ops::ControlFlow, rc::Rc, time::Duration};
use tokio::{runtime, sync::mpsc, task::LocalSet, time::timeout};

/// Real time behind the schedule at which a run is given up, unless more lag is allowed.
const HOPELESS: Span = Span::secs(10);
/// How long cancelling and deleting batches may take after a run.
const CLEAN_UP: Duration = Duration::from_secs(10);

/// How requests are sent.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Settings {
    /// The API to call.
    pub(crate) api: Api,
    /// The most attempts to send over all runs.
    pub(crate) max_requests: Option<u64>,
    /// In place of [`Timing::tolerable_lag`].
    pub(crate) max_lag: Option<Span>,
}

/// How a run stands.
pub(crate) struct Snapshot<'a> {
    /// The scenario's time.
    pub(crate) now: Time,
    /// The counts so far.
    pub(crate) record: &'a Record,
    /// Jobs that have arrived and not ended.
    pub(crate) pending: usize,
    /// Attempts that have been sent and not answered.
    pub(crate) in_flight: usize,
}

/// Is shown a run ten times a second, and may interrupt it.
pub(crate) type Watcher<'a> = &'a mut dyn FnMut(&Snapshot<'_>) -> ControlFlow<()>;

enum Peer {
    Embedded(f64),
    Running(Box<Reached>),
}

/// Load on one server.
pub(crate) struct Session {
    runtime: runtime::Runtime,
    peer: Peer,
    settings: Settings,
}

/// The runs made so far.
pub(crate) struct Runs<'a> {
    scenario: &'a Scenario,
    session: &'a Session,
    /// Every policy under the first seed, then under the next.
    done: Vec<Finished>,
}

impl Session {
    /// Makes sure that a running server can be reached, and raises the limit on open files.
    pub(crate) fn open(server: Server, settings: Settings) -> Result<Self, String> {
        make_room_for_sockets();
        let built = runtime::Builder::new_current_thread().enable_all().build();
        let runtime = built.map_err(|error| format!("cannot start the event loop: {error}"))?;
        let peer = match server {
            Server::Embedded(speed) => Peer::Embedded(speed),
            Server::Running { target, reset } => {
                Peer::Running(Box::new(runtime.block_on(Reached::new(target, reset))?))
            }
        };
        Ok(Self { runtime, peer, settings })
    }

    /// Whether each run meets a server with nothing in use.
    pub(crate) fn starts_afresh(&self) -> bool {
        !matches!(&self.peer, Peer::Running(reached) if !reached.resets)
    }

    /// Ready to run `scenario`, unless its results here would mislead.
    pub(crate) fn runs<'a>(&'a self, scenario: &'a Scenario) -> Result<Runs<'a>, String> {
        let mut policies = scenario.policies.iter().chain(scenario.pinned.iter().flatten());
        if let Some(policy) = policies.find(|policy| policy.ideal) {
            let name = &policy.name;
            return Err(format!(
                "`{name}` reads the server's state, which no client can\nuse `retrylab run` for it"
            ));
        }
        if matches!(&self.peer, Peer::Running(it) if it.mock_speed.is_some_and(|it| it != 1.0)) {
            return Err(
                "that mock's clock does not keep real time\nstart it without --clock manual".into(),
            );
        }
        if scenario.runs().nth(1).is_some() && !self.starts_afresh() {
            let names: Vec<&str> = scenario.policies.iter().map(|it| it.name.as_str()).collect();
            let advice = match names[..] {
                [_] => "leave out --runs".to_owned(),
                _ => format!("pick one with --policy: {}", names.join(", ")),
            };
            return Err(format!(
                "this server is not reset between runs, so the first would use up the limits of the next\n{advice}"
            ));
        }
        Ok(Runs { scenario, session: self, done: Vec::new() })
    }

    fn speed(&self) -> f64 {
        if let Peer::Embedded(speed) = self.peer { speed } else { 1.0 }
    }
}

impl Runs<'_> {
    /// The next run to make: a position in the scenario's policies, and a seed.
    pub(crate) fn upcoming(&self) -> Option<(usize, u64)> {
        let (made, policies) = (self.done.len(), self.scenario.policies.len());
        let seed = self.scenario.seeds.clone().nth(made.checked_div(policies)?)?;
        self.stop().is_none().then_some((made % policies, seed))
    }

    fn stop(&self) -> Option<&Stop> {
        self.done.last()?.stop.as_ref()
    }

    /// Makes the [upcoming](Self::upcoming) run, showing it to `observer` as well.
    pub(crate) fn make(
        &mut self,
        observer: Option<&mut dyn Observer>,
        watcher: Watcher<'_>,
    ) -> Result<(), String> {
        let Some((policy, seed)) = self.upcoming() else { return Ok(()) };
        let (scenario, Session { runtime, peer, settings }) = (self.scenario, self.session);
        let ready = match peer {
            Peer::Embedded(speed) => start_mock(&scenario.server, seed, *speed)?,
            Peer::Running(reached) => runtime.block_on(reached.ready(&scenario.server, seed))?,
        };
        let (news, inbox) = mpsc::unbounded_channel();
        let link = Rc::new(Link {
            client: Client::new(ready.dialer),
            composer: Composer::new(
                &ready.target,
                ready.is_mock,
                settings.api,
                &scenario.server,
                seed,
            ),
            spec: scenario.server.clone(),
            clock: ready.clock,
            embedded: ready.embedded.is_some(),
            news,
            lags: Default::default(),
            unstarted: 0.into(),
            closing: Default::default(),
        });
        let allowance = self.done.last().map(|last| last.allowance).or(settings.max_requests);
        let sockets = Sockets::new(link.clone(), allowance.unwrap_or(u64::MAX));
        let hopeless =
            HOPELESS.scaled(self.session.speed()).max(settings.max_lag.unwrap_or_default());
        let observer = observer.map(|observer| observer as &mut dyn Observer);
        let run = Run::new(scenario, (&scenario.policies[policy], seed), observer, sockets);
        let finished = LocalSet::new().block_on(runtime, async {
            let finished = run.drive(inbox, hopeless, watcher).await;
            link.closing.send_replace(true);
            _ = timeout(CLEAN_UP, link.closing.closed()).await;
            finished
        });
        self.done.push(finished?);
        Ok(())
    }

    /// The results of at least one run, and the scenario cut down to the runs that they cover.
    pub(crate) fn finish(mut self) -> (Scenario, Results) {
        let (stopped, mut scenario) = (self.stop().cloned(), self.scenario.clone());
        // Policies are compared under the same seeds, so a later seed counts only if it is whole.
        scenario.policies.truncate(self.done.len());
        let policies = scenario.policies.len().max(1);
        let seeds = ((self.done.len() - usize::from(stopped.is_some())) / policies).max(1);
        let first_seed = *scenario.seeds.start();
        scenario.seeds = first_seed..=first_seed + (seeds as u64 - 1);
        self.done.truncate(seeds * policies);

        let collector = Collector::new(&scenario);
        let mut sums: Vec<(Lags, Durations, usize)> =
            (0..policies).map(|_| Default::default()).collect();
        for (made, run) in self.done.into_iter().enumerate() {
            let (lags, first_token, most_in_flight) = &mut sums[made % policies];
            lags.send.merge(&run.lags.send);
            lags.reply.merge(&run.lags.reply);
            first_token.merge(&run.first_token);
            *most_in_flight = run.most_in_flight.max(*most_in_flight);
            collector.add(made % policies, first_seed + (made / policies) as u64, run.record);
        }
        let mut results = collector.finish();
        let max_lag = self.session.settings.max_lag;
        let timing =
            results.policies.iter().zip(sums).map(|(policy, (lags, first_token, most))| Timing {
                policy: policy.name.clone(),
                send_lag: (&lags.send).into(),
                mock_lag: (&lags.reply).into(),
                max_lag: max_lag.unwrap_or(Timing::tolerable_lag(&policy.totals)).as_secs(),
                first_token: (&first_token).into(),
                most_in_flight: most,
            });
        let timing: Vec<Timing> = timing.collect();
        results.mark_live(LiveResults {
            target: match &self.session.peer {
                Peer::Embedded(_) => None,
                Peer::Running(reached) => Some(reached.target.url.to_string()),
            },
            speed: self.session.speed(),
            partial: stopped.is_some(),
            kept_up: stopped != Some(Stop::Behind) && timing.iter().all(Timing::kept_up),
            stopped,
            timing,
            comparison: Vec::new(),
        });
        (scenario, results)
    }
}
