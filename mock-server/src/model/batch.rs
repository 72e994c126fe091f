//! The Batch queue: a limit that is freed by work finishing, not by time passing.

use crate::base::{Count, Distribution, Span, Stream, Time};
use std::collections::BTreeMap;

/// Names a batch within its queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct BatchId(u64);

/// How a batch ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BatchOutcome {
    /// Every request is answered.
    Completed,
    /// It was not done within [`BatchQueue::COMPLETION_WINDOW`]; nothing is answered or billed.
    Expired,
    /// It did not fit the queue, and fails at once with `token_limit_exceeded`.
    TokenLimitExceeded {
        /// The queue's size in input tokens.
        limit: u64,
    },
}

/// The fate of a submitted batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BatchTicket {
    id: BatchId,
    /// When it ends and frees its tokens.
    pub ends: Time,
    /// How it ends.
    pub outcome: BatchOutcome,
}

/// One model's unfinished batches.
#[derive(Clone, Debug)]
pub struct BatchQueue {
    limit: Option<Count>,
    turnaround: Distribution<Span>,
    stream: Stream,
    /// Input tokens by when they are freed, and their sum.
    unfinished: BTreeMap<(Time, BatchId), u64>,
    enqueued: u64,
    submitted: u64,
}

impl BatchQueue {
    /// The time after which an unfinished batch expires.
    pub const COMPLETION_WINDOW: Span = Span::DAY;
    /// The most requests in one batch.
    pub const MOST_REQUESTS: usize = 50_000;

    pub(super) fn new(
        limit: Option<Count>,
        turnaround: Distribution<Span>,
        stream: Stream,
    ) -> Self {
        Self { limit, turnaround, stream, unfinished: BTreeMap::new(), enqueued: 0, submitted: 0 }
    }

    /// Input tokens in the batches that are unfinished at `now`.
    pub fn enqueued(&mut self, now: Time) -> u64 {
        while let Some(over) = self.unfinished.first_entry().filter(|it| it.key().0 <= now) {
            self.enqueued -= over.remove();
        }
        self.enqueued
    }

    /// Submits a batch with this many input tokens in all.
    pub fn submit(&mut self, now: Time, input_tokens: u64) -> BatchTicket {
        let id = BatchId(self.submitted);
        self.submitted += 1;
        if let Some(Count(limit)) = self.limit
            && self.enqueued(now) + input_tokens > limit
        {
            return BatchTicket {
                id,
                ends: now,
                outcome: BatchOutcome::TokenLimitExceeded { limit },
            };
        }
        let (takes, outcome) = match self.turnaround.sample(&mut self.stream) {
            takes if takes <= Self::COMPLETION_WINDOW => (takes, BatchOutcome::Completed),
            _ => (Self::COMPLETION_WINDOW, BatchOutcome::Expired),
        };
        let ticket = BatchTicket { id, ends: now + takes, outcome };
        if self.limit.is_some() {
            self.unfinished.insert((ticket.ends, id), input_tokens);
            self.enqueued += input_tokens;
        }
        ticket
    }

    /// Frees the tokens of a batch at once.
    pub fn cancel(&mut self, ticket: BatchTicket) {
        self.enqueued -= self.unfinished.remove(&(ticket.ends, ticket.id)).unwrap_or(0);
    }
}
