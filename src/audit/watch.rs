//! One run of the program against one mock, and its requests sorted into calls.
//!
//! A retry is recognised by its content. The SDKs' retry-count header starts again on every turn of
//! an outer loop, and most other clients send none.

use super::{Call, Observation, Probe, Program};
use retrylab_mock::base::{Span, Time};
use retrylab_mock::http::{Entry, Mock};
use retrylab_mock::model::ReplyKind;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{sync::mpsc, time::Duration};

/// A run ends once one call has made this many attempts.
pub(super) const MOST_ATTEMPTS: usize = 100;
/// A run ends after this many requests.
const MOST_REQUESTS: usize = 5_000;
/// A program that is silent for this long after a long hint is taken to be waiting it out.
const LONG_SILENCE: Span = Span::secs(10);

/// Why there is no audit. The first line is the cause, and any further line is advice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Trouble {
    /// The command cannot be run.
    BadCommand(String),
    /// It ran, and showed nothing that can be judged.
    Incomplete(String),
}

pub(super) struct Watch<'a> {
    program: &'a Program,
    timeout: Span,
    interrupted: &'a AtomicBool,
    /// The calls that the program makes when all succeed; `None` if that run was cut short.
    usual_calls: Option<usize>,
}

struct Seen {
    /// By content, each in the order of arrival.
    requests: Vec<Vec<Entry>>,
    ended: Time,
    finished: bool,
}

impl<'a> Watch<'a> {
    /// Runs the program once without faults, to learn what is not a retry.
    pub(super) fn new(
        program: &'a Program,
        timeout: Span,
        interrupted: &'a AtomicBool,
    ) -> Result<Self, Trouble> {
        let watch = Self { program, timeout, interrupted, usual_calls: None };
        let seen = watch.run(None)?;
        if let Some(same) = seen.requests.iter().find(|same| same.len() > 1) {
            return Err(Trouble::Incomplete(format!(
                "the program sends the same request {} times even when all succeed, so retries cannot be told from calls\n\
                 audit a program that makes one call, or gives each call its own prompt",
                same.len()
            )));
        }
        Ok(Self { usual_calls: seen.finished.then_some(seen.requests.len()), ..watch })
    }

    pub(super) fn observe(&self, probe: Probe) -> Result<Observation, Trouble> {
        let Seen { mut requests, ended, finished } = self.run(Some(probe))?;
        let mut content_changed = self.usual_calls.is_some_and(|usual| requests.len() > usual);
        if self.usual_calls == Some(1) {
            // All are for its one call, even if a timestamp or another model makes them differ.
            (requests, content_changed) = (vec![requests.concat()], false);
            requests[0].sort_by_key(|entry| entry.time);
        }
        let call = |same: &Vec<Entry>| Call {
            waits: same
                .windows(2)
                .take(MOST_ATTEMPTS - 1)
                .map(|pair| pair[1].time - pair[0].time)
                .collect(),
            streamed: same[0].stream,
            silence: ended - same[(same.len() - 1).min(MOST_ATTEMPTS - 1)].time,
        };
        let whole = finished && requests.iter().all(|same| same.len() <= MOST_ATTEMPTS);
        let observation = Observation::new(probe, requests.iter().map(call).collect(), whole);
        Ok(Observation { content_changed, ..observation })
    }

    fn run(&self, probe: Option<Probe>) -> Result<Seen, Trouble> {
        let (sender, entries) = mpsc::channel();
        let builder = Mock::from_toml(&Probe::server(probe)).expect("a probe's settings are valid");
        let mock = (builder.observe(move |entry| _ = sender.send(entry.clone())).start())
            .map_err(|error| Trouble::Incomplete(format!("cannot start the mock: {error}")))?;
        let name = self.program.name.display();
        let mut running = (self.program.start(&mock.base_url()))
            .map_err(|error| Trouble::BadCommand(format!("cannot run `{name}`: {error}")))?;
        let mut by_content: BTreeMap<_, Vec<Entry>> = BTreeMap::new();
        let (mut requests, mut strays, mut longest, mut latest) = (0, 0, 0, Time::NEVER);
        let (clock, expected) = (mock.clock(), probe.map_or(ReplyKind::Ok, Probe::reply));
        let status = loop {
            // Read first, so that no request of a program that has ended is left unheard.
            let status = running.status();
            for entry in entries.try_iter() {
                let unstreamed =
                    expected == ReplyKind::StreamError && entry.reply == ReplyKind::ServerError;
                if entry.model.is_none() || !(entry.reply == expected || unstreamed) {
                    strays += 1;
                    continue;
                }
                (requests, latest) = (requests + 1, entry.time);
                let same = by_content.entry(entry.body_hash).or_default();
                same.push(entry);
                longest = same.len().max(longest);
            }
            if self.interrupted.load(Relaxed) {
                return Err(Trouble::Incomplete("the audit was interrupted".into()));
            }
            let waits_it_out =
                probe == Some(Probe::LongHint) && clock.now() - latest > LONG_SILENCE;
            let enough = longest >= MOST_ATTEMPTS || requests + strays >= MOST_REQUESTS;
            if status.is_some() || waits_it_out || enough || clock.now().elapsed() > self.timeout {
                break status;
            }
            std::thread::sleep(Duration::from_millis(10));
        };
        let ended = clock.now();
        if requests > 0 {
            let requests = by_content.into_values().collect();
            return Ok(Seen { requests, ended, finished: status.is_some() });
        }
        let when = probe.map(|probe| format!(" during the `{probe}` probe")).unwrap_or_default();
        let fate = status
            .map_or(format!("was stopped after {}", self.timeout), |it| format!("ended ({it})"));
        let advice = match (strays, probe) {
            (1.., _) => {
                "it reached the mock, but with no valid request for chat, responses or embeddings"
            }
            (_, Some(_)) => "it must call the API each time that it runs; does it keep a cache?",
            _ => "it must take its base URL from OPENAI_BASE_URL",
        };
        let output = running.last_words().replace(|it: char| it.is_control() && it != '\n', " ");
        let output = if output.trim().is_empty() {
            String::new()
        } else {
            format!("\nits last output:\n{}", output.trim())
        };
        Err(Trouble::Incomplete(format!(
            "`{name}` never called the mock{when}, and {fate}\n{advice}{output}"
        )))
    }
}
