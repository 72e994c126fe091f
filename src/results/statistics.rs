//! Student's t over seeds, and Holm's correction. Built on `libm`, so that it repeats anywhere.

use serde::Serialize;
use std::f64::consts::FRAC_2_PI;

/// The accepted chance of calling equal things different, over all the tests of a family.
pub(crate) const ALPHA: f64 = 0.05;

/// A mean over seeds and its 95% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    /// The mean.
    pub mean: f64,
    /// The lower end.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

/// A mean, and how well it is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Estimate {
    /// The mean.
    pub(crate) mean: f64,
    /// The square of its standard error.
    variance: f64,
    freedom: usize,
}

impl Estimate {
    /// Of the values that exist; `None` if none does.
    pub(crate) fn of(values: &[Option<f64>]) -> Option<Self> {
        let present = || values.iter().flatten();
        let (first, count) = (present().next()?, present().count());
        // Summing offsets keeps the mean of equal values exact, and their variance zero.
        let mean = first + present().map(|value| value - first).sum::<f64>() / count as f64;
        let squares: f64 = present().map(|value| (value - mean) * (value - mean)).sum();
        Some(Self {
            mean,
            variance: squares / (count * (count - 1)).max(1) as f64,
            freedom: count - 1,
        })
    }

    /// Of `a - b`, over the seeds in which both have a value.
    pub(crate) fn paired(a: &[Option<f64>], b: &[Option<f64>]) -> Option<Self> {
        Self::of(&a.iter().zip(b).map(|(a, b)| Some((*a)? - (*b)?)).collect::<Vec<_>>())
    }

    /// Of `a - b` for different seeds, by Welch's method.
    pub(crate) fn unpaired(a: &[Option<f64>], b: &[Option<f64>]) -> Option<Self> {
        let (a, b) = (Self::of(a)?, Self::of(b)?);
        let variance = a.variance + b.variance;
        let part = |side: Self| side.variance * side.variance / side.freedom as f64;
        let fewest = a.freedom.min(b.freedom);
        let freedom = match fewest > 0 && variance > 0.0 {
            true => ((variance * variance / (part(a) + part(b))) as usize).max(fewest),
            false => fewest,
        };
        Some(Self { mean: a.mean - b.mean, variance, freedom })
    }

    /// `None` from a single value.
    pub(crate) fn interval(&self) -> Option<Interval> {
        (self.freedom > 0).then(|| {
            let half = critical(self.freedom) * self.variance.sqrt();
            Interval { mean: self.mean, low: self.mean - half, high: self.mean + half }
        })
    }

    /// The chance of a mean this far from zero if the true one is zero; `None` from a single value.
    pub(crate) fn p_value(&self) -> Option<f64> {
        (self.freedom > 0).then(|| match (self.mean, self.variance) {
            (0.0, _) => 1.0,
            (_, 0.0) => 0.0,
            _ => both_tails(self.mean.abs() / self.variance.sqrt(), self.freedom),
        })
    }
}

/// P(|T| > t), by the finite series of Abramowitz and Stegun, 26.7.3 and 26.7.4.
fn both_tails(t: f64, freedom: usize) -> f64 {
    let angle = libm::atan(t / (freedom as f64).sqrt());
    let (sin, cos) = libm::sincos(angle);
    let odd = freedom % 2 == 1;
    let (mut term, mut sum) = (if odd { cos } else { 1.0 }, 0.0);
    for power in (freedom % 2..freedom - 1).step_by(2) {
        sum += term;
        term *= cos * cos * (power + 1) as f64 / (power + 2) as f64;
    }
    let within = if odd { FRAC_2_PI * (angle + sin * sum) } else { sin * sum };
    (1.0 - within).clamp(0.0, 1.0)
}

fn critical(freedom: usize) -> f64 {
    let (mut low, mut high) = (1.9, 12.8);
    for _ in 0..40 {
        let middle = f64::midpoint(low, high);
        if both_tails(middle, freedom) > ALPHA { low = middle } else { high = middle }
    }
    high
}

/// Raises p-values so that comparing each with [`ALPHA`] holds for the family as a whole.
pub(crate) fn holm<'a>(family: impl Iterator<Item = &'a mut f64>) {
    let mut family: Vec<&mut f64> = family.collect();
    family.sort_by(|a, b| a.total_cmp(b));
    let (size, mut floor) = (family.len(), 0.0);
    for (smaller, p) in family.into_iter().enumerate() {
        floor = (*p * (size - smaller) as f64).clamp(floor, 1.0);
        *p = floor;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Student's 1908 sleep data, as R ships them.
    fn sleep() -> [[Option<f64>; 10]; 2] {
        [
            [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0].map(Some),
            [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4].map(Some),
        ]
    }

    #[test]
    fn critical_values_match_the_tables() {
        for (freedom, table) in
            [(1, 12.706), (2, 4.303), (3, 3.182), (9, 2.262), (30, 2.042), (1000, 1.962)]
        {
            assert!((critical(freedom) - table).abs() < 5e-4, "{freedom}");
        }
    }

    #[test]
    fn paired_test_matches_r() {
        let [a, b] = sleep();
        let estimate = Estimate::paired(&a, &b).unwrap();
        let interval = estimate.interval().unwrap();
        assert!((estimate.p_value().unwrap() - 0.002_833).abs() < 1e-6);
        assert!(
            (interval.low + 2.459_886).abs() < 1e-6 && (interval.high + 0.700_114).abs() < 1e-6
        );
    }

    #[test]
    fn unpaired_test_is_close_to_r_and_no_bolder() {
        let [a, b] = sleep();
        // R keeps the fraction of a degree of freedom, and gets 0.07939.
        assert!(
            (0.079_39..0.081).contains(&Estimate::unpaired(&a, &b).unwrap().p_value().unwrap())
        );
    }

    #[test]
    fn one_value_has_no_interval() {
        let estimate = Estimate::of(&[Some(3.0), None]).unwrap();
        assert_eq!((estimate.interval(), estimate.p_value()), (None, None));
    }

    #[test]
    fn holm_steps_down_and_keeps_the_order() {
        let mut family = [0.5, 0.031_25, 0.125, 0.140_625];
        holm(family.iter_mut());
        assert_eq!(family, [0.5, 0.125, 0.375, 0.375]);
    }
}
