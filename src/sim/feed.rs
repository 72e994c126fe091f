//! Makes jobs in chunks, so that another thread can draw them while this one simulates.

use crate::traffic::{Job, Jobs};
use std::{iter, sync::mpsc, thread};

const CHUNK: usize = 1024;
const CHUNKS_AHEAD: usize = 8;

pub(super) type Feed<'a> = iter::Flatten<&'a mut dyn Iterator<Item = Vec<Job>>>;

/// Calls `consume` with the same jobs in the same order, wherever they are made.
pub(super) fn with_feed<T>(
    mut jobs: Jobs<'_>,
    on_own_thread: bool,
    consume: impl FnOnce(Feed<'_>) -> T,
) -> T {
    let mut chunks = iter::from_fn(move || {
        let mut chunk = Vec::with_capacity(CHUNK);
        chunk.extend(jobs.by_ref().take(CHUNK));
        (!chunk.is_empty()).then_some(chunk)
    });
    thread::scope(|scope| {
        let mut received;
        let chunks: &mut dyn Iterator<Item = Vec<Job>> = if on_own_thread {
            let (sender, receiver) = mpsc::sync_channel(CHUNKS_AHEAD);
            scope.spawn(move || chunks.try_for_each(|chunk| sender.send(chunk)).is_ok());
            received = receiver.into_iter();
            &mut received
        } else {
            &mut chunks
        };
        consume(chunks.flatten())
    })
}
