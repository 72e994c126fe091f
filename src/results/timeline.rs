//! Counts over time, in a bounded number of slices that widen as a run goes on.

use retrylab_mock::base::{Span, Time};

const MOST_SLICES: u64 = 1440;

/// What happened in one slice of time. An attempt counts in the slice in which it was sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Slice {
    /// Jobs that arrived.
    pub(crate) arrivals: u64,
    /// Their tokens, as TPM would count them.
    pub(crate) arriving_tokens: u64,
    /// Jobs that succeeded.
    pub(crate) successes: u64,
    /// Jobs that failed.
    pub(crate) failures: u64,
    /// Attempts that were a job's first.
    pub(crate) first_attempts: u64,
    /// The other attempts.
    pub(crate) retries: u64,
    /// Attempts of either kind that went in a batch.
    pub(crate) batched: u64,
    /// Attempts that did not deliver a result.
    pub(crate) wasted_attempts: u64,
    /// Retries among those.
    pub(crate) wasted_retries: u64,
    /// Requests that the server took on, outside batches.
    pub(crate) admitted: u64,
    /// Their input tokens, which the ramp counts.
    pub(crate) admitted_input: u64,
    /// Their tokens as TPM counts them.
    pub(crate) admitted_tokens: u64,
    /// The sum of the ramp allowances that attempts met.
    pub(crate) allowance_sum: u128,
    /// How many allowances that is.
    pub(crate) allowance_samples: u64,
}

impl Slice {
    fn add(&mut self, other: &Self) {
        self.arrivals += other.arrivals;
        self.successes += other.successes;
        self.failures += other.failures;
        self.first_attempts += other.first_attempts;
        self.retries += other.retries;
        self.wasted_attempts += other.wasted_attempts;
        self.wasted_retries += other.wasted_retries;
        self.admitted += other.admitted;
        self.admitted_input += other.admitted_input;
        self.admitted_tokens += other.admitted_tokens;
        self.arriving_tokens += other.arriving_tokens;
        self.batched += other.batched;
        self.allowance_sum += other.allowance_sum;
        self.allowance_samples += other.allowance_samples;
    }

    /// The ramp's mean allowance in input tokens per minute, if any attempt met one.
    pub(crate) fn allowance(&self) -> Option<f64> {
        (self.allowance_samples > 0)
            .then(|| self.allowance_sum as f64 / self.allowance_samples as f64)
    }
}

/// Slices of equal width from time zero: one run's counts, or the sums over several.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Timeline {
    width: Span,
    slices: Vec<Slice>,
    /// The slice last used and its start, which spares most events a division.
    recent: (usize, Time),
}

impl Default for Timeline {
    fn default() -> Self {
        Self { width: Span::millis(100), slices: vec![Slice::default()], recent: (0, Time::ZERO) }
    }
}

impl Timeline {
    /// The width of a slice: a round length that every wider one is a multiple of.
    pub(crate) fn width(&self) -> Span {
        self.width
    }

    /// The slices, in order; at least one.
    pub(crate) fn slices(&self) -> &[Slice] {
        &self.slices
    }

    /// Jobs pending at the end of each slice.
    pub(crate) fn backlog(&self) -> impl Iterator<Item = u64> + '_ {
        self.slices.iter().scan(0, |pending, slice| {
            *pending = *pending + slice.arrivals - slice.successes - slice.failures;
            Some(*pending)
        })
    }

    /// The counts of several timelines together.
    pub(crate) fn sum(timelines: &[Self]) -> Self {
        let mut sum = Self::default();
        timelines.iter().for_each(|timeline| sum.merge(timeline.clone()));
        sum
    }

    /// For each slice, the sum of `count` over the `window` that ends with it, and that window's
    /// length: whole slices, and one at least.
    pub(crate) fn trailing(&self, window: Span, count: impl Fn(&Slice) -> u64) -> (Vec<u64>, Span) {
        let length = (window.0 / self.width.0).max(1) as usize;
        let sums = self.slices.iter().enumerate().scan(0, |sum, (at, slice)| {
            *sum += count(slice);
            *sum -= at.checked_sub(length).map_or(0, |left| count(&self.slices[left]));
            Some(*sum)
        });
        (sums.collect(), self.width * length as u64)
    }

    /// The peak of attempts over the peak of new work. That is arrivals, or first attempts where
    /// the clients spread a burst of arrivals out.
    pub(super) fn peak_amplification(&self) -> Option<f64> {
        let peak =
            |count: fn(&Slice) -> u64| self.trailing(Span::secs(10), count).0.into_iter().max();
        let new = peak(|slice| slice.arrivals)
            .min(peak(|slice| slice.first_attempts))
            .filter(|&new| new > 0)?;
        Some(peak(|slice| slice.first_attempts + slice.retries)? as f64 / new as f64)
    }

    /// Without the slices that are more than a minute after the last that `counts`.
    pub(crate) fn until_last(&self, counts: fn(&Slice) -> bool) -> Self {
        let last = self.slices.iter().rposition(counts).unwrap_or(0);
        let slices = self.slices.iter().take(last + 2 + (Span::MINUTE.0 / self.width.0) as usize);
        Self { width: self.width, slices: slices.copied().collect(), recent: (0, Time::ZERO) }
    }

    /// Adds empty slices until there are this many.
    pub(crate) fn extend_to(&mut self, slices: usize) {
        self.slices.resize(self.slices.len().max(slices), Slice::default());
    }

    #[inline(always)]
    pub(super) fn at(&mut self, time: Time) -> &mut Slice {
        if time.0.wrapping_sub(self.recent.1.0) >= self.width.0 {
            self.seek(time);
        }
        &mut self.slices[self.recent.0]
    }

    #[inline(never)]
    fn seek(&mut self, time: Time) {
        let mut index = time.0 / self.width.0;
        if index >= self.slices.len() as u64 {
            while index >= MOST_SLICES {
                self.widen();
                index = time.0 / self.width.0;
            }
            self.extend_to(index as usize + 1);
        }
        self.recent = (index as usize, Time::ZERO + self.width * index);
    }

    /// Moves to the next wider slices.
    pub(crate) fn widen(&mut self) {
        let factor = match self.width.as_millis() {
            100 | 1_000 | 120_000 => 5,
            10_000 | 600_000 | 7_200_000 => 3,
            _ => 2,
        };
        let joined = self.slices.chunks(factor).map(|narrow| {
            let mut wide = Slice::default();
            narrow.iter().for_each(|slice| wide.add(slice));
            wide
        });
        *self = Self {
            width: self.width * factor as u64,
            slices: joined.collect(),
            recent: (0, Time::ZERO),
        };
    }

    /// Adds another run's counts, at the wider of the two widths.
    pub(crate) fn merge(&mut self, mut other: Self) {
        while self.width != other.width {
            if self.width < other.width { self.widen() } else { other.widen() }
        }
        self.extend_to(other.slices.len());
        self.slices.iter_mut().zip(&other.slices).for_each(|(sum, slice)| sum.add(slice));
    }
}
