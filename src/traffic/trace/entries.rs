//! A trace in memory, by column, so that what a file lacks takes no room: a row with a time and
//! two sizes takes 16 bytes.

use retrylab_mock::base::{Span, Time};
use std::ops::Range;

/// One row: some requests, and their tokens in total.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    pub(super) at: Time,
    /// The requests arrive within this long after `at`.
    pub(super) width: Span,
    pub(super) requests: u64,
    pub(super) input: u64,
    pub(super) output: u64,
    pub(super) cached: u64,
    pub(super) cap: u64,
}

/// Numbers of which the high halves are stored only if some number needs one.
#[derive(Debug, Default, PartialEq)]
struct Column {
    halves: [Vec<u32>; 2],
}

impl Column {
    #[inline]
    fn set(&mut self, index: usize, value: u64) {
        for (half, part) in self.halves.iter_mut().zip([value as u32, (value >> 32) as u32]) {
            if part != 0 {
                half.resize(index, 0);
                half.push(part);
            }
        }
    }

    #[inline]
    fn get(&self, index: usize) -> u64 {
        let [low, high] = self.halves.each_ref().map(|half| half.get(index).copied().unwrap_or(0));
        u64::from(high) << 32 | u64::from(low)
    }
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Entries {
    times: Vec<Time>,
    /// Width, requests beyond the first, input, output, cached and cap.
    columns: [Column; 6],
}

impl Entries {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.times.len()
    }

    pub(super) fn times(&self) -> &[Time] {
        &self.times
    }

    #[inline]
    pub(super) fn push(&mut self, entry: Entry) {
        let Entry { at, width, requests, input, output, cached, cap } = entry;
        let values = [width.0, requests - 1, input, output, cached, cap];
        for (column, value) in self.columns.iter_mut().zip(values) {
            column.set(self.times.len(), value);
        }
        self.times.push(at);
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> Option<Entry> {
        let at = *self.times.get(index)?;
        let [width, further, input, output, cached, cap] =
            self.columns.each_ref().map(|column| column.get(index));
        Some(Entry { at, width: Span(width), requests: further + 1, input, output, cached, cap })
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Entry> + '_ {
        (0..).map_while(|index| self.get(index))
    }

    fn halves(&mut self) -> impl Iterator<Item = &mut Vec<u32>> {
        self.columns.iter_mut().flat_map(|column| &mut column.halves).filter(|h| !h.is_empty())
    }

    /// Puts the rows in time order, from zero. Rows with one time keep the file's order.
    pub(super) fn sort(&mut self) {
        if !self.times.is_sorted() {
            let mut order: Vec<(Time, u32)> =
                std::mem::take(&mut self.times).into_iter().zip(0..).collect();
            order.sort_unstable();
            for half in self.halves() {
                half.resize(order.len(), 0);
                *half = order.iter().map(|&(_, index)| half[index as usize]).collect();
            }
            self.times = order.into_iter().map(|(at, _)| at).collect();
        }
        self.keep(0..self.len());
    }

    /// Drops the other rows, and starts the clock at the first that is left.
    pub(super) fn keep(&mut self, rows: Range<usize>) {
        fn cut<T>(values: &mut Vec<T>, rows: &Range<usize>) {
            values.truncate(rows.end);
            values.drain(..rows.start.min(values.len()));
            values.shrink_to_fit();
        }
        self.halves().for_each(|half| cut(half, &rows));
        cut(&mut self.times, &rows);
        let first = self.times.first().copied().unwrap_or_default();
        self.times.iter_mut().for_each(|at| *at = Time::ZERO + (*at - first));
    }
}
