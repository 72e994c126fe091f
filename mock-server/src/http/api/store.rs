//! Files and batches, kept in memory within fixed bounds.

use super::batches::Batch;
use super::files::File;
use crate::base::Time;
use crate::http::failure::{Failure, excerpt};
use crate::model::Server;
use bytes::Bytes;
use serde_json::{Value, json};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The most that all files hold together, the results of unfinished batches included.
const MOST_BYTES: usize = 512 << 20;
const MOST_FILES: usize = 10_000;
/// Beyond this many batches, the oldest that has ended is forgotten.
const MOST_BATCHES: usize = 10_000;

/// Both lists are oldest first.
#[derive(Default)]
pub(in crate::http) struct Store {
    pub(super) files: Vec<File>,
    pub(super) batches: Vec<Batch>,
    /// No batch ends before this.
    next_end: Time,
    /// Shared with each file, which also makes it the count of them.
    usage: Arc<Usage>,
}

#[derive(Default)]
struct Usage {
    bytes: AtomicUsize,
}

/// A file's content, which counts against the store's bounds for as long as it lives.
pub(super) struct Held {
    pub(super) bytes: Bytes,
    usage: Arc<Usage>,
}

impl Drop for Held {
    fn drop(&mut self) {
        self.usage.bytes.fetch_sub(self.bytes.len(), Relaxed);
    }
}

pub(super) fn full(what: &str) -> Failure {
    let message = format!("The mock's store is full: {what}. Delete some files, or reset it.");
    Failure::request(400, message).code("storage_limit_exceeded")
}

impl Store {
    /// How many more bytes fit.
    pub(super) fn room(&self) -> usize {
        MOST_BYTES - self.usage.bytes.load(Relaxed)
    }

    /// Claims room for `content`, until it is dropped.
    pub(super) fn hold(&mut self, content: Bytes) -> Result<Held, Failure> {
        if Arc::strong_count(&self.usage) > MOST_FILES {
            return Err(full(&format!("it holds at most {MOST_FILES} files")));
        }
        if content.len() > self.room() {
            return Err(full(&format!("it holds at most {} MiB", MOST_BYTES >> 20)));
        }
        self.usage.bytes.fetch_add(content.len(), Relaxed);
        Ok(Held { bytes: content, usage: self.usage.clone() })
    }

    pub(super) fn add_batch(&mut self, batch: Batch) {
        // Every unfinished batch withholds a file, so with this many, one has ended.
        if self.batches.len() >= MOST_BATCHES
            && let Some(oldest) = self.batches.iter().position(|batch| batch.due().is_none())
        {
            self.batches.remove(oldest);
        }
        self.next_end = self.next_end.min(batch.due().unwrap_or(Time::NEVER));
        self.batches.push(batch);
    }

    /// Ends the batches that are due: bills them, and releases their files.
    #[inline]
    pub(in crate::http) fn finish_batches(&mut self, now: Time, server: &mut Server) {
        if now < self.next_end {
            return;
        }
        for batch in &mut self.batches {
            if batch.due().is_some_and(|due| due <= now) {
                self.files.extend(batch.finish(server));
            }
        }
        self.next_end = self.batches.iter().filter_map(Batch::due).min().unwrap_or(Time::NEVER);
    }
}

pub(super) fn not_found(what: &str, id: &str) -> Failure {
    Failure::request(404, format!("No such {what} object: {}", excerpt(id))).param("id")
}

/// The value of `name` in a URL's query. Ids and keywords need no decoding.
pub(super) fn query_value<'a>(query: &'a str, name: &str) -> Option<&'a str> {
    query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

/// The page of `items`, which are oldest first, that `after`, `limit` and `order` ask for.
pub(super) fn page<T>(
    mut items: Vec<&T>,
    query: &str,
    usual_limit: usize,
    id: impl Fn(&T) -> &str,
    describe: impl Fn(&T) -> Value,
) -> Result<Value, Failure> {
    let limit = match query_value(query, "limit").map(str::parse) {
        None => usual_limit,
        Some(Ok(limit @ 1..)) => limit,
        Some(_) => return Err(Failure::value("limit", "expected a whole number from 1")),
    };
    if query_value(query, "order") != Some("asc") {
        items.reverse();
    }
    if let Some(after) = query_value(query, "after") {
        let unknown = || Failure::value("after", "no object has this id");
        items.drain(..=items.iter().position(|item| id(item) == after).ok_or_else(unknown)?);
    }
    let shown = &items[..limit.min(items.len())];
    Ok(json!({
        "object": "list",
        "data": shown.iter().map(|item| describe(item)).collect::<Vec<_>>(),
        "first_id": shown.first().map(|item| id(item)),
        "last_id": shown.last().map(|item| id(item)),
        "has_more": shown.len() < items.len(),
    }))
}
