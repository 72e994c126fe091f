//! Every attempt as a line of JSON.

use crate::fleet::{Ending, Exchange, Observer};
use crate::policy::Policy;
use crate::scenario::Scenario;
use crate::traffic::Job;
use retrylab_mock::base::{Span, Time, Tokens, Usd};
use retrylab_mock::model::HintSource;
use serde::Serialize;
use std::io::{self, Write};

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
pub(crate) struct AttemptLog<'a, W> {
    scenario: &'a Scenario,
    /// By traffic: an [`Opening`] without its closing brace.
    openings: Vec<Vec<u8>>,
    line: Vec<u8>,
    output: W,
    outcome: io::Result<()>,
}

impl<'a, W: Write> AttemptLog<'a, W> {
    /// `output` should be buffered.
    pub(crate) fn new(scenario: &'a Scenario, policy: &'a Policy, seed: u64, output: W) -> Self {
        let openings = scenario.traffic.iter().map(|traffic| {
            let opening = Opening {
                scenario: &scenario.name,
                policy: &policy.name,
                seed,
                traffic: &traffic.name,
            };
            let mut json = serde_json::to_vec(&opening).expect("it is plain data");
            json.pop();
            json
        });
        Self { scenario, openings: openings.collect(), line: Vec::new(), output, outcome: Ok(()) }
    }

    /// Flushes the output, or gives the first error that writing met.
    pub(crate) fn finish(mut self) -> io::Result<()> {
        self.outcome.and_then(|()| self.output.flush())
    }
}

impl<W: Write> Observer for AttemptLog<'_, W> {
    fn arrived(&mut self, _: Time, _: &Job) {}

    fn exchanged(&mut self, now: Time, exchange: &Exchange<'_>) {
        if self.outcome.is_err() {
            return;
        }
        let Exchange { job, answer, .. } = exchange;
        let reply = (!exchange.cut_off).then_some(&answer.reply);
        let line = Line {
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
        };
        let opening = &self.openings[usize::from(job.traffic)];
        self.line.clone_from(opening);
        serde_json::to_writer(&mut self.line, &line).expect("it is plain data");
        // The second object's opening brace joins the two.
        self.line[opening.len()] = b',';
        self.line.push(b'\n');
        self.outcome = self.output.write_all(&self.line);
    }

    fn ended(&mut self, _: Time, _: &Job, _: u32, _: Ending) {}
}
