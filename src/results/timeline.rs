//! Counts over time, in a bounded number of slices that widen as a run goes on.

use retrylab_mock::base::{Span, Time};

const MOST_SLICES: u64 = 1440;

/// What happened in one slice of time. An attempt counts in the slice in which it was sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slice {
    /// Jobs that arrived.
    pub arrivals: u64,
    /// Jobs that succeeded.
    pub successes: u64,
    /// Jobs that failed.
    pub failures: u64,
    /// Attempts that were a job's first.
    pub first_attempts: u64,
    /// The other attempts.
    pub retries: u64,
    /// Attempts that did not deliver a result.
    pub wasted_attempts: u64,
    /// Retries among those.
    pub wasted_retries: u64,
    /// Requests that the server took on, outside batches.
    pub admitted: u64,
    /// Their input tokens, which the ramp counts.
    pub admitted_input: u64,
    /// Their output tokens.
    pub admitted_output: u64,
    /// The sum of the ramp allowances that attempts met.
    pub allowance_sum: u128,
    /// How many allowances that is.
    pub allowance_samples: u64,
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
        self.admitted_output += other.admitted_output;
        self.allowance_sum += other.allowance_sum;
        self.allowance_samples += other.allowance_samples;
    }

    /// The ramp's mean allowance in input tokens per minute, if any attempt met one.
    pub fn allowance(&self) -> Option<f64> {
        (self.allowance_samples > 0)
            .then(|| self.allowance_sum as f64 / self.allowance_samples as f64)
    }
}

/// Slices of equal width from time zero: one run's counts, or the sums over several.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Timeline {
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
    pub fn width(&self) -> Span {
        self.width
    }

    /// The slices, in order; at least one.
    pub fn slices(&self) -> &[Slice] {
        &self.slices
    }

    /// Jobs pending at the end of each slice.
    pub fn backlog(&self) -> impl Iterator<Item = u64> + '_ {
        self.slices.iter().scan(0, |pending, slice| {
            *pending = *pending + slice.arrivals - slice.successes - slice.failures;
            Some(*pending)
        })
    }

    #[inline]
    pub(super) fn at(&mut self, time: Time) -> &mut Slice {
        if time.0.wrapping_sub(self.recent.1.0) >= self.width.0 {
            self.seek(time);
        }
        &mut self.slices[self.recent.0]
    }

    fn seek(&mut self, time: Time) {
        while time.0 / self.width.0 >= MOST_SLICES {
            self.widen();
        }
        let index = time.0 / self.width.0;
        self.slices.resize(self.slices.len().max(index as usize + 1), Slice::default());
        self.recent = (index as usize, Time::ZERO + self.width * index);
    }

    /// Moves to the next wider slices.
    pub fn widen(&mut self) {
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
    pub fn merge(&mut self, mut other: Self) {
        while self.width != other.width {
            if self.width < other.width { self.widen() } else { other.widen() }
        }
        self.slices.resize(self.slices.len().max(other.slices.len()), Slice::default());
        self.slices.iter_mut().zip(&other.slices).for_each(|(sum, slice)| sum.add(slice));
    }
}
