//! The backoff that best explains some waits.

use super::rehearsal::{LATE, surprise};
use retrylab_mock::base::Span;

/// A wait in seconds, and how many waits of the same loop came before it.
pub(super) type Sample = (usize, f64);

/// Waits are drawn from `low` to 1 times `min(base × factor^step, cap)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Curve {
    base: f64,
    factor: f64,
    cap: f64,
    low: f64,
}

impl Curve {
    pub(super) fn fit(samples: &[Sample]) -> Self {
        let steps = samples.iter().map(|&(step, _)| step).max().unwrap_or(0).min(12);
        let shapes = [2.0, 1.0, 1.5, 3.0, 4.0].into_iter().flat_map(|factor| {
            let knees = (0..steps)
                .flat_map(move |step| [1.0, 1.25, 1.5, 1.875].map(|it| it * power(factor, step)));
            [f64::INFINITY].into_iter().chain(knees).map(move |reach| (factor, reach))
        });
        let curves = shapes.flat_map(|(factor, reach)| Self::of_shape(samples, factor, reach));
        // A cap and jitter must each earn their place.
        let cost = |it: &Self| {
            it.surprise(samples)
                + 2.0 * f64::from(u8::from(it.cap.is_finite()) + u8::from(it.low < 1.0))
        };
        let costed = curves.map(|curve| (cost(&curve), curve));
        let at_once = Self { base: 0.0, factor: 1.0, cap: f64::INFINITY, low: 1.0 };
        let best = costed.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, curve)| curve);
        best.filter(|curve| curve.ceiling(steps) > LATE / 2.0).unwrap_or(at_once)
    }

    /// Without jitter and with it, for waits that grow by `factor` up to `reach` times the first.
    fn of_shape(samples: &[Sample], factor: f64, reach: f64) -> Vec<Self> {
        let growth = |step| power(factor, step).min(reach);
        let mut bases: Vec<f64> = samples.iter().map(|&(step, wait)| wait / growth(step)).collect();
        bases.sort_by(f64::total_cmp);
        let (Some(&least), Some(&most)) = (bases.first(), bases.last()) else { return Vec::new() };
        // The extremes of n even draws fall short of the range's ends by this much.
        let margin = (most - least) / (bases.len() - 1).max(1) as f64;
        let curve = |base: f64, low: f64| {
            let base = two_digits(base);
            Self { base, factor, cap: two_digits(base * reach), low: (low * 20.0).round() / 20.0 }
        };
        let top = (most + margin).max(f64::MIN_POSITIVE);
        // Delays only ever lengthen a wait, so the shorter ones are the truer.
        vec![curve(bases[bases.len() / 4], 1.0), curve(top, (least - margin).max(0.0) / top)]
    }

    fn ceiling(&self, step: usize) -> f64 {
        (self.base * power(self.factor, step)).min(self.cap)
    }

    pub(super) fn surprise(&self, samples: &[Sample]) -> f64 {
        let each = |&(step, wait): &Sample| {
            surprise(wait, &(self.ceiling(step) * self.low..=self.ceiling(step)))
        };
        samples.iter().map(each).sum()
    }
}

fn power(factor: f64, step: usize) -> f64 {
    libm::pow(factor, step as f64)
}

/// Seconds to two digits, and to no less than a millisecond.
pub(super) fn two_digits(seconds: f64) -> f64 {
    let rounded: f64 = format!("{seconds:.1e}").parse().unwrap_or(seconds);
    (rounded * 1e3).round() / 1e3
}

/// As the value of `backoff`.
impl std::fmt::Display for Curve {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let cap = if self.cap.is_finite() {
            Span::from_secs(self.cap.max(0.001)).to_string()
        } else {
            "none".into()
        };
        let jitter = match self.low {
            1.0.. => r#""none""#.to_owned(),
            ..0.1 => r#""full""#.to_owned(),
            low => format!("[{low}, 1.0]"),
        };
        let (base, factor) = (Span::from_secs(self.base), self.factor);
        write!(f, r#"{{ base = "{base}", factor = {factor}, cap = "{cap}", jitter = {jitter} }}"#)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fitted(waits: &[f64]) -> String {
        let calls = waits.iter().copied().enumerate().cycle().take(waits.len() * 3);
        Curve::fit(&calls.map(|(step, wait)| (step, wait + 0.003)).collect::<Vec<_>>()).to_string()
    }

    #[test]
    fn plain_schedules_are_found_exactly() {
        assert_eq!(
            fitted(&[1.0, 2.0, 4.0]),
            r#"{ base = "1s", factor = 2, cap = "none", jitter = "none" }"#
        );
        assert_eq!(
            fitted(&[1.0, 2.0, 4.0, 5.0, 5.0]),
            r#"{ base = "1s", factor = 2, cap = "5s", jitter = "none" }"#
        );
        assert_eq!(
            fitted(&[0.3, 0.3]),
            r#"{ base = "300ms", factor = 1, cap = "none", jitter = "none" }"#
        );
        assert_eq!(
            fitted(&[0.0, 0.0]),
            r#"{ base = "0s", factor = 1, cap = "none", jitter = "none" }"#
        );
    }
}
