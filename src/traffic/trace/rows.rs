//! Replays a trace, spreading the requests of each row over the time that it covers.

use super::Trace;
use super::entries::Entry;
use retrylab_mock::base::{Span, Stream, Time, Tokens};
use retrylab_mock::model::Size;
use std::{cmp::Reverse, collections::BinaryHeap};

/// One request of a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Row {
    /// When it arrives.
    pub(crate) at: Time,
    /// Its token counts; zero where the file [provides](Trace::provides) none.
    pub(crate) size: Size,
}

/// The requests of a trace, in time order.
#[derive(Clone, Debug)]
pub(crate) struct Rows<'a> {
    trace: &'a Trace,
    stream: Stream,
    next: usize,
    /// What is left of the rows that are being spread, each at the time of its next request.
    open: BinaryHeap<Reverse<Entry>>,
}

impl<'a> Rows<'a> {
    pub(super) fn new(trace: &'a Trace, stream: Stream) -> Self {
        Self { trace, stream, next: 0, open: BinaryHeap::new() }
    }

    /// Moves to the earliest of the entry's requests, as if each had drawn a uniform time. The
    /// others are uniform over what remains, so a day's total needs no list of its requests.
    fn reopen(&mut self, mut entry: Entry) {
        let share = -libm::expm1(-self.stream.exponential() / entry.requests as f64);
        let step = entry.width.scaled(share).min(entry.width - Span::NANOSECOND);
        entry.at += step;
        entry.width = entry.width - step;
        self.open.push(Reverse(entry));
    }

    #[inline]
    fn next_entry(&mut self) -> Option<Entry> {
        while let Some(mut entry) = self.trace.entries.get(self.next)
            && self.open.peek().is_none_or(|Reverse(earliest)| entry.at <= earliest.at)
        {
            self.next += 1;
            entry.width = entry.width.max(self.trace.spread);
            if entry.width == Span::ZERO {
                return Some(entry);
            }
            self.reopen(entry);
        }
        self.open.pop().map(|Reverse(entry)| entry)
    }
}

impl Iterator for Rows<'_> {
    type Item = Row;

    #[inline]
    fn next(&mut self) -> Option<Row> {
        let mut entry = self.next_entry()?;
        let requests = entry.requests;
        // An even share of what is left, so that the row's totals are met exactly.
        let share = |total: &mut u64| {
            let part = *total / requests;
            *total -= part;
            Tokens(part as u32)
        };
        let size = Size {
            input: share(&mut entry.input),
            cached: share(&mut entry.cached),
            output: share(&mut entry.output),
            cap: Tokens(entry.cap as u32),
        };
        if requests > 1 {
            self.reopen(Entry { requests: requests - 1, ..entry });
        }
        Some(Row { at: Time::ZERO + replayed(entry.at.elapsed(), self.trace.speed), size })
    }
}

/// How long `span` of the file's clock takes at `speed`.
#[inline]
pub(super) fn replayed(span: Span, speed: f64) -> Span {
    // A float would round the nanoseconds of a trace that runs for months.
    if speed == 1.0 { span } else { span.scaled(speed.recip()) }
}
