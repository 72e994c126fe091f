//! What the mock remembers of its requests: totals, and a bounded journal. Never text or keys.

use crate::base::{Time, Tokens, Usd};
use crate::http::wire;
use crate::model::{Hints, LimitHeaders, ModelId, ReplyKind, ServerSpec};
use serde::{Serialize, Serializer};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

/// One request to the API, and what it was answered.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entry {
    /// When it had arrived in full.
    pub time: Time,
    /// When its reply was due to be complete; `None` for a stall.
    pub ends: Option<Time>,
    /// The route, such as `/v1/batches/{id}`; `None` if there is no such route.
    pub endpoint: Option<&'static str>,
    /// The model that it asked for.
    pub model: Option<Arc<str>>,
    /// The project that it belongs to.
    pub project: Option<Arc<str>>,
    /// Whether it asked for a stream.
    pub stream: bool,
    /// What the reply amounts to.
    pub reply: ReplyKind,
    /// `None` for a stall or a dropped connection.
    pub status: Option<u16>,
    /// The error's `type`.
    pub error_type: Option<&'static str>,
    /// The error's `code`.
    pub error_code: Option<&'static str>,
    /// The size of its input.
    pub input_tokens: Tokens,
    /// The output produced for it.
    pub output_tokens: Tokens,
    /// The waits that the reply stated.
    #[serde(rename = "retry_after", serialize_with = "preferred_hint")]
    pub hints: Hints,
    /// The reply's limit headers.
    #[serde(rename = "limit_headers", serialize_with = "limit_headers")]
    pub limits: LimitHeaders,
    /// The SHA-256 of the body, if the mock has an observer. Retries of one call share it.
    #[serde(skip)]
    pub body_hash: Option<[u8; 32]>,
}

impl Entry {
    /// How many of the latest requests the journal holds.
    pub const KEPT: usize = 10_000;
}

fn preferred_hint<S: Serializer>(hints: &Hints, output: S) -> Result<S::Ok, S::Error> {
    hints.first(crate::model::HintSource::ALL).serialize(output)
}

fn limit_headers<S: Serializer>(limits: &LimitHeaders, output: S) -> Result<S::Ok, S::Error> {
    output.collect_map(wire::named_gauges(limits).flat_map(|(names, gauge)| {
        [
            (names.limit.as_str(), gauge.limit.to_string()),
            (names.remaining.as_str(), gauge.remaining.to_string()),
            (names.reset.as_str(), wire::go_duration(gauge.reset)),
        ]
    }))
}

/// How many replies there were of each kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Replies([u64; ReplyKind::ALL.len()]);

impl Replies {
    /// Every kind and its count, in order.
    pub fn iter(&self) -> impl Iterator<Item = (ReplyKind, u64)> + use<> {
        ReplyKind::ALL.iter().copied().zip(self.0)
    }
}

impl std::ops::Index<ReplyKind> for Replies {
    type Output = u64;
    fn index(&self, kind: ReplyKind) -> &u64 {
        &self.0[kind as usize]
    }
}

impl Serialize for Replies {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_map(self.iter())
    }
}

/// Totals since the start or the last reset. A request counts when it arrives.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Stats {
    /// The mock's present time.
    pub time: Time,
    /// Requests to the API; the mock's own routes do not count.
    pub requests: u64,
    /// Their replies.
    pub replies: Replies,
    /// The replies that each model gave.
    pub models: BTreeMap<String, Replies>,
    /// Input of the requests that were served, apart from batches.
    pub input_tokens: u64,
    /// Their output.
    pub output_tokens: u64,
    /// Everything billed, batches included.
    #[serde(rename = "cost_usd")]
    pub cost: Usd,
    /// Connections that are open now.
    pub connections: u64,
    /// Replies that are now being delayed, streamed or stalled.
    pub in_flight: u64,
}

#[derive(Default)]
pub(in crate::http) struct Ledger {
    totals: Stats,
    by_model: Vec<Replies>,
    journal: VecDeque<Entry>,
}

impl Ledger {
    #[inline]
    pub(in crate::http) fn record(&mut self, model: Option<ModelId>, entry: Entry) {
        self.totals.requests += 1;
        self.totals.replies.0[entry.reply as usize] += 1;
        if entry.reply == ReplyKind::Ok || entry.output_tokens.0 > 0 {
            self.totals.input_tokens += entry.input_tokens.count();
            self.totals.output_tokens += entry.output_tokens.count();
        }
        if let Some(at) = model.map(|ModelId(at)| usize::from(at)) {
            self.by_model.resize(self.by_model.len().max(at + 1), Replies::default());
            self.by_model[at].0[entry.reply as usize] += 1;
        }
        if self.journal.len() == Entry::KEPT {
            self.journal.pop_front();
        } else if self.journal.capacity() == 0 {
            self.journal.reserve_exact(Entry::KEPT);
        }
        self.journal.push_back(entry);
    }

    pub(in crate::http) fn totals(&self, spec: &ServerSpec) -> Stats {
        let used = spec.models.iter().zip(&self.by_model).filter(|it| *it.1 != Replies::default());
        let models = used.map(|(model, replies)| (model.name.clone(), *replies)).collect();
        Stats { models, ..self.totals.clone() }
    }

    pub(in crate::http) fn journal(&self) -> Vec<Entry> {
        self.journal.iter().cloned().collect()
    }

    /// Requests that the journal no longer holds.
    pub(super) fn dropped(&self) -> u64 {
        self.totals.requests - self.journal.len() as u64
    }
}
