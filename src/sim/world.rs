//! What a simulated fleet talks to: the server model, and a queue of things to come.

use super::queue::Queue;
use crate::fleet::{Answer, Attempt, BatchRef, Driver, JobRef, Wake};
use retrylab_mock::base::{Time, Tokens, Usd};
use retrylab_mock::model::{BatchOutcome, Forecast, ModelId, Reply, ReplyKind, Request, Server};
use slab::Slab;

/// An answer on its way. Answers are large, so each is written once and read where it lies.
type Envelope = Box<(JobRef, Answer)>;

#[derive(Clone, Copy, Debug)]
pub(super) enum Event {
    Arrival,
    Wake(Wake),
    /// A key of [`World::in_flight`].
    Answer(u32),
    BatchEnd(BatchRef),
}

impl Event {
    #[inline]
    pub(super) fn job(self, in_flight: &Slab<Envelope>) -> Option<JobRef> {
        match self {
            Self::Wake(wake) => wake.job(),
            Self::Answer(key) => in_flight.get(key as usize).map(|envelope| envelope.0),
            Self::Arrival | Self::BatchEnd(_) => None,
        }
    }
}

pub(super) struct World {
    server: Server,
    pub(super) events: Queue<Event>,
    pub(super) in_flight: Slab<Envelope>,
    /// Envelopes to use again.
    pub(super) spare: Vec<Envelope>,
    pub(super) attempts: u64,
}

impl World {
    pub(super) fn new(server: Server) -> Self {
        Self {
            server,
            events: Queue::new(),
            in_flight: Slab::new(),
            spare: Vec::new(),
            attempts: 0,
        }
    }

    /// Delivers `answer` at `due`, or a timeout if the client stops waiting first.
    #[inline(always)]
    fn deliver(&mut self, attempt: &Attempt, answer: Answer, due: Time) {
        let mut envelope = match self.spare.pop() {
            Some(mut spare) => {
                *spare = (attempt.job, answer);
                spare
            }
            None => Box::new((attempt.job, answer)),
        };
        if due > attempt.abandon_at {
            let answer = &mut envelope.1;
            answer.reply = Reply::of(ReplyKind::Timeout);
            answer.first_token =
                answer.first_token.filter(|&at| answer.sent + at <= attempt.abandon_at);
        }
        self.attempts += 1;
        let key = self.in_flight.insert(envelope);
        self.events.push(due.min(attempt.abandon_at), Event::Answer(key as u32));
    }
}

impl Driver for World {
    #[inline(always)]
    fn send(&mut self, now: Time, attempt: &Attempt) {
        let response = self.server.handle(now, &attempt.request);
        let answer = Answer {
            reply: response.reply,
            sent: now,
            admitted: response.first_token.is_some(),
            first_token: response.first_token,
            output: response.output,
            cost: response.cost,
            ramp_allowance: self.server.ramp_allowance(),
        };
        self.deliver(attempt, answer, now + response.after);
    }

    fn send_batch(&mut self, now: Time, batch: BatchRef, model: ModelId, attempts: &[Attempt]) {
        let tokens = attempts.iter().map(|attempt| attempt.request.size.input.count()).sum();
        let ticket = self.server.batches(model).submit(now, tokens);
        for attempt in attempts {
            let Request { route, size, .. } = &attempt.request;
            let facts = &self.server.spec().model(model).facts;
            let barred = self.server.barred(route);
            let kind = match (barred, ticket.outcome) {
                (Some((kind, _)), _) => kind,
                (_, BatchOutcome::TokenLimitExceeded { .. }) => ReplyKind::TooLarge,
                (_, BatchOutcome::Expired) => ReplyKind::Timeout,
                (_, BatchOutcome::Completed) if facts.fits(size) => ReplyKind::Ok,
                (_, BatchOutcome::Completed) => ReplyKind::Invalid,
            };
            let (output, cost) = match kind {
                ReplyKind::Ok => (facts.output(size), facts.batch_cost(size)),
                _ => (Tokens(0), Usd(0)),
            };
            self.server.bill(route.project, cost);
            let reply = Reply::of(kind);
            let answer = Answer {
                reply,
                sent: now,
                admitted: false,
                first_token: None,
                output,
                cost,
                ramp_allowance: None,
            };
            self.deliver(attempt, answer, if barred.is_some() { now } else { ticket.ends });
        }
        self.events.push(ticket.ends, Event::BatchEnd(batch));
    }

    #[inline(always)]
    fn wake(&mut self, at: Time, wake: Wake) {
        self.events.push(at, Event::Wake(wake));
    }

    fn forecast(&mut self, now: Time, request: &Request) -> Forecast {
        self.server.forecast(now, request)
    }
}
