//! From counts in slices of time to the points of a curve.

use crate::report::chart::{Colour, Mark, Series};
use crate::results::{Slice, Timeline};
use retrylab_mock::base::Span;

/// One policy's counts over time, to be read as means per seed.
pub(super) struct Track {
    pub(super) colour: Colour,
    pub(super) timeline: Timeline,
    pub(super) runs: f64,
}

impl Track {
    pub(super) fn at_ends(
        &self,
        values: impl Iterator<Item = Option<f64>>,
    ) -> Vec<(f64, Option<f64>)> {
        values
            .zip(1..)
            .map(|(value, end)| ((self.timeline.width() * end).as_secs(), value))
            .collect()
    }

    /// The rate in each slice, drawn at its middle and held to the edges.
    pub(super) fn per_second(&self, count: fn(&Slice) -> u64) -> Vec<(f64, Option<f64>)> {
        let (width, slices) = (self.timeline.width().as_secs(), self.timeline.slices());
        let rate = |slice: &Slice| Some(count(slice) as f64 / self.runs / width);
        let middles =
            slices.iter().enumerate().map(|(at, slice)| ((at as f64 + 0.5) * width, rate(slice)));
        let last = (slices.len() as f64 * width, slices.last().and_then(rate));
        [(0.0, slices.first().and_then(rate))].into_iter().chain(middles).chain([last]).collect()
    }

    /// The count in the last minute, as a limit per minute would see it.
    pub(super) fn per_minute(&self, count: fn(&Slice) -> u64) -> Vec<(f64, Option<f64>)> {
        let (sums, window) = self.timeline.trailing(Span::MINUTE, count);
        let mut points = self.at_ends(
            sums.into_iter().map(|sum| Some(sum as f64 / self.runs / window.as_minutes())),
        );
        points.insert(0, (0.0, if window > Span::MINUTE { points[0].1 } else { Some(0.0) }));
        points
    }

    pub(super) fn allowance(&self) -> Series {
        // It is known only when an attempt meets it, and changes too slowly to need every slice.
        let mut points = self.at_ends(self.timeline.slices().iter().map(Slice::allowance));
        points.retain(|(_, allowance)| allowance.is_some());
        Series::new(Mark::Dashed, Colour::INK, points)
    }

    pub(super) fn end(&self) -> f64 {
        (self.timeline.width() * self.timeline.slices().len() as u64).as_secs()
    }
}
