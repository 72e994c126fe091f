//! Every attempt as a line of JSON. Writing one costs more than simulating it, and a slow disk must
//! not hold up a live run, so a thread of its own does that.

use crate::fleet::{Ending, Exchange, Observer};
use crate::policy::Policy;
use crate::scenario::Scenario;
use crate::traffic::Job;
use retrylab_mock::base::{Span, Time, Tokens, Usd};
use retrylab_mock::model::HintSource;
use serde::Serialize;
use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::{mem, thread};

const LINES_IN_A_CHUNK: usize = 1024;
const CHUNKS_AHEAD: usize = 16;

/// What every line of one run and one kind of traffic starts with.
#[derive(Serialize)]
struct Opening<'a> {
    scenario: &'a str,
    policy: &'a str,
    seed: u64,
    traffic: &'a str,
}

/// The rest of a line.
#[derive(Serialize)]
struct Line<'a> {
    #[serde(skip)]
    traffic: u16,
    job: u32,
    attempt: u32,
    client: Option<u32>,
    model: &'a str,
    arrival: Time,
    sent: Time,
    ended: Time,
    reply: &'static str,
    status: Option<u16>,
    code: Option<&'static str>,
    retry_after: Option<Span>,
    input_tokens: Tokens,
    output_tokens: Tokens,
    cost_usd: Usd,
}

/// Writes one run's attempts in the order in which they end.
pub(crate) struct AttemptLog<'a> {
    scenario: &'a Scenario,
    lines: Vec<Line<'a>>,
    sender: SyncSender<Vec<Line<'a>>>,
}

impl<'a> AttemptLog<'a> {
    /// Calls `run` with a log to show the run to, and returns once every line is written.
    pub(crate) fn of_run<T>(
        scenario: &'a Scenario,
        policy: &Policy,
        seed: u64,
        output: impl Write + Send,
        run: impl FnOnce(&mut dyn Observer) -> T,
    ) -> io::Result<T> {
        let openings = scenario.traffic.iter().map(|traffic| {
            let (scenario, policy, traffic) = (&scenario.name, &policy.name, &traffic.name);
            let opening = serde_json::to_vec(&Opening { scenario, policy, seed, traffic });
            let mut json = opening.expect("it is plain data");
            json.pop();
            json
        });
        let (openings, (sender, chunks)) = (openings.collect(), mpsc::sync_channel(CHUNKS_AHEAD));
        thread::scope(|scope| {
            let writer = scope.spawn(move || write(openings, chunks, output));
            let mut log = Self { scenario, lines: Vec::new(), sender };
            let outcome = run(&mut log);
            log.hand_over();
            drop(log);
            writer.join().expect("the writer does not panic").map(|()| outcome)
        })
    }

    fn hand_over(&mut self) {
        // A writer that has stopped gives its error when it is joined.
        _ = self.sender.send(mem::replace(&mut self.lines, Vec::with_capacity(LINES_IN_A_CHUNK)));
    }
}

/// `openings` are by traffic, each an [`Opening`] without its closing brace.
fn write(
    openings: Vec<Vec<u8>>,
    chunks: Receiver<Vec<Line<'_>>>,
    mut output: impl Write,
) -> io::Result<()> {
    let mut text = Vec::new();
    chunks.into_iter().try_for_each(|lines| {
        text.clear();
        for line in lines {
            text.extend_from_slice(&openings[usize::from(line.traffic)]);
            let joint = text.len();
            serde_json::to_writer(&mut text, &line)?;
            // In place of the second object's opening brace.
            text[joint] = b',';
            text.push(b'\n');
        }
        output.write_all(&text)
    })
}

impl Observer for AttemptLog<'_> {
    fn arrived(&mut self, _: Time, _: &Job) {}

    fn exchanged(&mut self, now: Time, exchange: &Exchange<'_>) {
        let Exchange { job, answer, .. } = exchange;
        let reply = (!exchange.cut_off).then_some(&answer.reply);
        self.lines.push(Line {
            traffic: job.traffic,
            job: job.id,
            attempt: exchange.number,
            client: exchange.client,
            model: &self.scenario.server.model(exchange.model).name,
            arrival: job.arrival,
            sent: answer.sent,
            ended: now,
            reply: exchange.reply_name(),
            status: reply.and_then(|reply| reply.status),
            code: reply.and_then(|reply| reply.error?.code),
            retry_after: reply.and_then(|reply| reply.hints.first(HintSource::ALL)),
            input_tokens: job.size.input,
            output_tokens: answer.output,
            cost_usd: answer.cost,
        });
        if self.lines.len() == LINES_IN_A_CHUNK {
            self.hand_over();
        }
    }

    fn ended(&mut self, _: Time, _: &Job, _: u32, _: Ending) {}
}
