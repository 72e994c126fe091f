//! How long to wait. Without jitter, clients that fail together retry together.

use retrylab_mock::base::{Number, Problem, ScalarOr, Span, Stream};
use schemars::JsonSchema;
use serde::Deserialize;

retrylab_mock::keywords! {
    /// The named kinds of jitter.
    pub(crate) enum JitterKind as "jitter" {
        /// The ceiling itself.
        None = "none",
        /// Anything up to the ceiling.
        Full = "full",
        /// From half the ceiling to all of it.
        Equal = "equal",
        /// From `base` to three times the last wait.
        Decorrelated = "decorrelated",
    }
}

/// The waits between attempts. The first retry's ceiling is `base`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Backoff {
    /// The first ceiling.
    base: Span,
    /// In place of `base` after a 429.
    throttled_base: Option<Span>,
    /// What each ceiling is multiplied by to give the next.
    factor: Number,
    /// The highest ceiling, or "none"; 15s unless set, or `base` if that is longer.
    cap: Option<super::config::TimeLimit>,
    /// A named kind, or the range of factors that the ceiling is multiplied by.
    jitter: ScalarOr<JitterKind, [Number; 2]>,
    /// The lower end of the range that a wait is drawn from is at least this.
    min: Span,
    /// Up to this much more is added at random.
    add: Span,
}

impl Default for Backoff {
    fn default() -> Self {
        Self {
            base: Span::millis(500),
            throttled_base: None,
            factor: Number(2.0),
            cap: None,
            jitter: ScalarOr::Scalar(JitterKind::Full),
            min: Span::ZERO,
            add: Span::ZERO,
        }
    }
}

impl Backoff {
    pub(super) fn check(&self) -> Result<(), Problem> {
        let shrinks = "waits would shrink with each retry\nuse 1 for a fixed delay, or more";
        Problem::require(self.factor.0 >= 1.0, "factor", shrinks)?;
        let in_order = !matches!(self.jitter, ScalarOr::Compound([low, high]) if low > high);
        Problem::require(in_order, "jitter", "this range is backwards\nput the lower end first")
    }

    fn cap(&self, base: Span) -> Span {
        self.cap.map_or(Span::secs(15).max(base), |cap| cap.0).min(Span::LONGEST)
    }
}

/// A [`Backoff`] with its ceilings worked out.
#[derive(Clone, Debug)]
pub(super) struct Schedule {
    rules: Backoff,
    /// After other replies and after a 429: the ceiling of each step. The last holds from then on.
    ceilings: [Vec<Span>; 2],
}

impl Schedule {
    pub(super) fn new(rules: &Backoff, attempts: u32) -> Self {
        let from = |base: Span| {
            let cap = rules.cap(base);
            let next =
                |&growth: &f64| (base.scaled(growth) < cap).then_some(growth * rules.factor.0);
            let steps = attempts.min(u16::MAX.into()) as usize;
            let growths = std::iter::successors(Some(1.0), next).take(steps);
            growths.map(|growth| base.scaled(growth).min(cap)).collect()
        };
        let bases = [rules.base, rules.throttled_base.unwrap_or(rules.base)];
        Self { rules: rules.clone(), ceilings: bases.map(from) }
    }

    /// The wait after `step` earlier ones, the last of which was `previous`.
    #[inline(always)]
    pub(super) fn wait(
        &self,
        step: u32,
        previous: Span,
        throttled: bool,
        jitter: &mut Stream,
    ) -> Span {
        let (rules, ceilings) = (&self.rules, &self.ceilings[usize::from(throttled)]);
        let (base, ceiling) = (ceilings[0], ceilings[(step as usize).min(ceilings.len() - 1)]);
        let mut draw = |low: Span, high: Span| {
            let low = low.max(rules.min);
            if low < high { jitter.span_between(low, high) } else { low }
        };
        let wait = match rules.jitter {
            ScalarOr::Scalar(JitterKind::None) => draw(ceiling, Span::ZERO),
            ScalarOr::Scalar(JitterKind::Full) => draw(Span::ZERO, ceiling),
            ScalarOr::Scalar(JitterKind::Equal) => draw(Span(ceiling.0 / 2), ceiling),
            ScalarOr::Scalar(JitterKind::Decorrelated) => {
                draw(base, previous.max(base) * 3).min(rules.cap(base))
            }
            ScalarOr::Compound([low, high]) => draw(ceiling.scaled(low.0), ceiling.scaled(high.0)),
        };
        if rules.add == Span::ZERO {
            wait
        } else {
            wait + jitter.span_between(Span::ZERO, rules.add)
        }
    }
}
