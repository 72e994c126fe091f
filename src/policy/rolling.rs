//! Two counts over a recent period, in constant space.

use retrylab_mock::base::{Span, Time};

const SLICES: usize = 10;

/// How many events there were in about the last `window`, and how many of them were marked.
#[derive(Clone, Debug)]
pub(super) struct Rolling {
    slice: Span,
    newest: u64,
    newest_ends: Time,
    slices: [[u32; 2]; SLICES],
    totals: [u32; 2],
}

impl Rolling {
    pub(super) fn new(window: Span) -> Self {
        let slice = Span(window.0.div_ceil(SLICES as u64).max(1));
        Self {
            slice,
            newest: 0,
            newest_ends: Time::ZERO + slice,
            slices: [[0; 2]; SLICES],
            totals: [0; 2],
        }
    }

    #[inline]
    fn advance(&mut self, now: Time) {
        if now < self.newest_ends {
            return;
        }
        let current = now.0 / self.slice.0;
        for expired in (self.newest + 1..=current).take(SLICES) {
            let [first, second] = std::mem::take(&mut self.slices[expired as usize % SLICES]);
            self.totals = [self.totals[0] - first, self.totals[1] - second];
        }
        self.newest = current;
        self.newest_ends = Time::ZERO + self.slice * (current + 1);
    }

    /// Counts one event, marked or not.
    #[inline]
    pub(super) fn count(&mut self, now: Time, marked: bool) {
        self.advance(now);
        self.slices[self.newest as usize % SLICES][usize::from(marked)] += 1;
        self.totals[usize::from(marked)] += 1;
    }

    /// The recent events that were not marked, and those that were.
    #[inline]
    pub(super) fn totals(&mut self, now: Time) -> (f64, f64) {
        self.advance(now);
        (self.totals[0].into(), self.totals[1].into())
    }

    pub(super) fn clear(&mut self) {
        (self.slices, self.totals) = Default::default();
    }
}
