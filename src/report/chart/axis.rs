//! Scales, and round values to mark on them.

use super::canvas::Font;
use crate::numbers::compact;

/// Round durations, in seconds.
const DURATIONS: [f64; 24] = [
    0.001,
    0.003,
    0.01,
    0.03,
    0.1,
    0.3,
    1.0,
    2.0,
    5.0,
    10.0,
    30.0,
    60.0,
    120.0,
    300.0,
    600.0,
    1800.0,
    3600.0,
    7200.0,
    21_600.0,
    43_200.0,
    86_400.0,
    259_200.0,
    2_592_000.0,
    86_400_000.0,
];

pub(in crate::report) struct Axis {
    /// With the unit.
    pub(super) title: String,
    low: f64,
    high: f64,
    logarithmic: bool,
    ticks: Vec<(f64, String)>,
}

/// The smallest of 1, 2, 5, 10, 20… that is at least `least`.
fn round_step(least: f64) -> f64 {
    let power = libm::exp10(libm::floor(libm::log10(least)));
    [1.0, 2.0, 5.0]
        .into_iter()
        .map(|step| step * power)
        .find(|&step| step >= least)
        .unwrap_or(10.0 * power)
}

fn multiples(step: f64, high: f64, label: impl Fn(f64) -> String) -> Vec<(f64, String)> {
    let values =
        (0..).map(|at| f64::from(at) * step).take_while(|value| *value <= high * 1.000_001);
    values.map(|value| (value, label(value))).collect()
}

fn number(value: f64) -> String {
    if value < 1.0 { format!("{}", (value * 1e9).round() / 1e9) } else { compact(value) }
}

/// Beside a chart of tokens, `5m` could be read as millions.
fn spelled(seconds: f64) -> String {
    let units = [(86_400.0, "d"), (3600.0, "h"), (60.0, "min"), (1.0, "s")];
    let (unit, name) =
        units.into_iter().find(|(unit, _)| seconds >= *unit).unwrap_or((0.001, "ms"));
    format!("{} {name}", compact(seconds / unit))
}

/// The least and the most of those that are finite.
pub(in crate::report) fn extremes(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    values
        .filter(|value| value.is_finite())
        .map(|value| (value, value))
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

impl Axis {
    fn linear(title: impl Into<String>, low: f64, high: f64, ticks: Vec<(f64, String)>) -> Self {
        Self { title: title.into(), low, high, logarithmic: false, ticks }
    }

    pub(in crate::report) fn from_zero(title: &str, values: impl Iterator<Item = f64>) -> Self {
        let peak = extremes(values).map(|(_, peak)| peak).filter(|&peak| peak > 0.0).unwrap_or(1.0);
        let high = peak * 1.04;
        Self::linear(title, 0.0, high, multiples(round_step(high / 7.0), high, number))
    }

    /// Shares from 0 to 1, from a round one below the lowest.
    pub(in crate::report) fn shares(title: &str, values: impl Iterator<Item = f64>) -> Self {
        let lowest = extremes(values).map_or(0.0, |(lowest, _)| lowest);
        let step = round_step((1.0 - lowest).max(0.01) / 5.0);
        let steps = ((1.0 - lowest).max(0.01) / step).ceil();
        let ticks = multiples(step, steps * step, |lost| {
            format!("{}%", ((1.0 - lost) * 1e4).round() / 100.0)
        });
        let ticks = ticks.into_iter().rev().map(|(lost, label)| (1.0 - lost, label));
        Self::linear(title, 1.0 - steps * step, 1.0 + steps * step * 0.04, ticks.collect())
    }

    /// Seconds from zero, counted in a unit that suits them.
    pub(in crate::report) fn elapsed(title: &str, end: f64) -> Self {
        let end = end.max(0.001);
        let (unit, name) = match end {
            ..=180.0 => (1.0, "seconds"),
            ..=10_800.0 => (60.0, "minutes"),
            ..=345_600.0 => (3600.0, "hours"),
            _ => (86_400.0, "days"),
        };
        let ticks =
            multiples(round_step(end / unit / 9.0) * unit, end, |value| number(value / unit));
        Self::linear(format!("{title} ({name})"), 0.0, end, ticks)
    }

    /// Seconds on a logarithmic scale.
    pub(in crate::report) fn durations(title: &str, values: impl Iterator<Item = f64>) -> Self {
        let (least, most) = extremes(values).unwrap_or((1.0, 1.0));
        let low = DURATIONS.into_iter().rfind(|&round| round <= least).unwrap_or(DURATIONS[0]);
        let next = DURATIONS.into_iter().find(|&round| round > low).unwrap_or(low * 2.0);
        let near = DURATIONS.into_iter().find(|round| (most..most * 2.0).contains(round));
        let high = near.unwrap_or(0.0).max(most * 1.1).max(next);
        let rounds = DURATIONS.into_iter().filter(|round| (low..=high).contains(round));
        let ticks = rounds.map(|round| (round, spelled(round))).collect();
        Self { title: format!("{title} (log scale)"), low, high, logarithmic: true, ticks }
    }

    /// Positions are counts of nines: 1 is the 90th percentile and 2 the 99th.
    pub(in crate::report) fn percentiles(nines: u8) -> Self {
        let marks = [0.0, 50.0, 75.0, 90.0, 95.0, 99.0, 99.9];
        let ticks =
            marks.into_iter().map(|mark| (-libm::log10(1.0 - mark / 100.0), format!("p{mark}")));
        let ticks = ticks.filter(|(at, _)| *at < f64::from(nines) + 0.01);
        Self::linear("percentile of the jobs that succeed", 0.0, nines.into(), ticks.collect())
    }

    /// Values that the user chose, each marked where it lies.
    pub(in crate::report) fn chosen(title: &str, mut ticks: Vec<(f64, String)>) -> Self {
        ticks.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (least, most) = extremes(ticks.iter().map(|tick| tick.0)).unwrap_or((0.0, 1.0));
        let is_even = ticks.windows(3).all(|it| (it[2].0 - it[1].0) < 1.5 * (it[1].0 - it[0].0));
        if least > 0.0 && most / least >= 15.0 && !is_even {
            return Self {
                title: format!("{title} (log scale)"),
                low: least / 1.1,
                high: most * 1.1,
                logarithmic: true,
                ticks,
            };
        }
        let spare = if most > least { (most - least) * 0.03 } else { 1.0 };
        Self::linear(title, least - spare, most + spare, ticks)
    }

    /// Equal steps, each with its label in the middle.
    pub(super) fn tiles(labels: &[String]) -> Self {
        let ticks = labels.iter().enumerate().map(|(at, label)| (at as f64 + 0.5, label.clone()));
        Self::linear("", 0.0, labels.len() as f64, ticks.collect())
    }

    /// From 0 at the low end to 1 at the high end.
    pub(super) fn share(&self, value: f64) -> f64 {
        let scale =
            |value: f64| if self.logarithmic { libm::log(value.max(self.low)) } else { value };
        ((scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low))).clamp(0.0, 1.0)
    }

    pub(super) fn covers(&self, value: f64) -> bool {
        value < self.high
    }

    /// Every tick, or every second or third one…, so that labels on an axis this long do not touch.
    pub(super) fn marks(&self, length: f64, upright: bool) -> Vec<(f64, String)> {
        const WIDEST: f64 = 130.0;
        let all = self
            .ticks
            .iter()
            .map(|(value, label)| (self.share(*value) * length, Font::SMALL.fit(label, WIDEST)));
        let all: Vec<(f64, String)> = all.collect();
        let room = |label: &str| if upright { 10.0 } else { Font::SMALL.width(label) / 2.0 + 3.0 };
        let apart = |a: &(f64, String), b: &(f64, String)| b.0 - a.0 >= room(&a.1) + room(&b.1);
        let gaps = || all.windows(2).map(|pair| pair[1].0 - pair[0].0);
        if extremes(gaps()).is_some_and(|(least, most)| most - least > 0.01) {
            let mut kept = all;
            kept.dedup_by(|next, last| !apart(last, next));
            return kept;
        }
        let every = |step: usize| all.iter().step_by(step).cloned().collect::<Vec<_>>();
        (1..=all.len())
            .map(every)
            .find(|kept| kept.windows(2).all(|it| apart(&it[0], &it[1])))
            .unwrap_or_default()
    }
}
