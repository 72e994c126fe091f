//! A distribution of durations, in memory that stops growing.

use hdrhistogram::Histogram;
use retrylab_mock::base::Span;

/// A histogram takes 100 KiB or more, which would be most of the cost of a small run.
const MOST_LISTED: usize = 1000;
const NANOSECONDS_PER_STEP: u64 = 1000;

/// The mean and the extremes are exact. So are the percentiles of up to a thousand, and those of
/// more have three digits.
#[derive(Clone, Debug)]
pub(crate) struct Durations {
    /// Emptied for good into `microseconds` when there are too many.
    listed: Vec<Span>,
    microseconds: Option<Histogram<u64>>,
    sum: u128,
    shortest: Span,
    longest: Span,
}

impl Default for Durations {
    fn default() -> Self {
        Self {
            listed: Vec::new(),
            microseconds: None,
            sum: 0,
            shortest: Span::FOREVER,
            longest: Span::ZERO,
        }
    }
}

impl Durations {
    #[inline]
    pub(crate) fn record(&mut self, span: Span) {
        self.keep(span);
        self.sum += u128::from(span.0);
        self.shortest = self.shortest.min(span);
        self.longest = self.longest.max(span);
    }

    #[inline]
    fn keep(&mut self, span: Span) {
        match &mut self.microseconds {
            Some(histogram) => {
                histogram.record(span.0 / NANOSECONDS_PER_STEP).expect("it grows as needed")
            }
            None => self.list(span),
        }
    }

    #[cold]
    fn list(&mut self, span: Span) {
        self.listed.push(span);
        if self.listed.len() > MOST_LISTED {
            self.move_into(Histogram::new(3).expect("three digits is a supported precision"));
        }
    }

    fn move_into(&mut self, histogram: Histogram<u64>) {
        self.microseconds = Some(histogram);
        std::mem::take(&mut self.listed).into_iter().for_each(|span| self.keep(span));
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        match (&mut self.microseconds, &other.microseconds) {
            (Some(own), Some(others)) => own.add(others).expect("it grows as needed"),
            (None, Some(others)) => self.move_into(others.clone()),
            (_, None) => other.listed.iter().for_each(|&span| self.keep(span)),
        }
        self.sum += other.sum;
        self.shortest = self.shortest.min(other.shortest);
        self.longest = self.longest.max(other.longest);
    }

    fn count(&self) -> u64 {
        self.microseconds.as_ref().map_or(self.listed.len() as u64, Histogram::len)
    }

    /// `None` if there are none.
    pub(crate) fn mean(&self) -> Option<Span> {
        self.sum.checked_div(self.count().into()).map(|mean| Span(mean as u64))
    }

    /// For a share from 0 to 1, the duration that it does not exceed; `None` if there are none.
    pub(crate) fn quantiles(&self) -> impl Fn(f64) -> Option<Span> + '_ {
        let mut sorted = self.listed.clone();
        sorted.sort_unstable();
        move |share| match &self.microseconds {
            None => sorted.get(((share * sorted.len() as f64).ceil() as usize).max(1) - 1).copied(),
            Some(_) if share >= 1.0 => Some(self.longest),
            Some(histogram) => {
                let top_of_bucket = Span(histogram.value_at_quantile(share) * NANOSECONDS_PER_STEP);
                Some(top_of_bucket.clamp(self.shortest, self.longest))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_seconds(seconds: impl Iterator<Item = u64>) -> Durations {
        let mut durations = Durations::default();
        seconds.for_each(|it| durations.record(Span::secs(it)));
        durations
    }

    #[test]
    fn percentiles_are_the_nearest_rank_however_the_parts_were_joined() {
        for (count, split) in [(100, 30), (1000, 999), (1200, 600), (1200, 100), (5000, 2000)] {
            let whole = of_seconds(1..=count);
            for parts in [[1..=split, split + 1..=count], [split + 1..=count, 1..=split]] {
                let [mut joined, other] = parts.map(of_seconds);
                joined.merge(&other);
                assert_eq!(joined.mean(), Some(Span::millis(500 * (count + 1))));
                for percent in [1, 50, 99, 100] {
                    let [found, alike] =
                        [&joined, &whole].map(|it| it.quantiles()(percent as f64 / 100.0));
                    let error = found.unwrap().as_secs() / (count * percent / 100) as f64 - 1.0;
                    assert!(
                        (0.0..=if count > 1000 { 0.001 } else { 0.0 }).contains(&error),
                        "{error}"
                    );
                    assert_eq!(found, alike);
                }
            }
        }
        assert_eq!(Durations::default().quantiles()(0.5), None);
    }
}
