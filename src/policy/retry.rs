//! Nested retry loops. A failure goes to the innermost loop, and outwards until one retries it.

use super::config::InnerRetries;
use super::layer::Loop;
use super::{Budgets, GiveUp, Layer, Policy};
use retrylab_mock::base::{Span, Stream, Time};
use retrylab_mock::model::{Reply, ReplyKind};

/// Where one job stands in a policy's loops.
#[derive(Clone, Debug, Default)]
pub(crate) struct Progress {
    innermost: Loop,
    /// Boxed, because most policies have one loop and a million jobs may be pending.
    outer: Option<Box<[Loop; crate::limits::LAYERS - 1]>>,
    failures: u32,
}

impl Progress {
    /// Failed attempts since the loops began, over all layers.
    #[inline]
    pub(crate) fn failures(&self) -> u32 {
        self.failures
    }

    #[inline]
    fn of(&self, layer: usize) -> &Loop {
        self.outer.as_ref().filter(|_| layer > 0).map_or(&self.innermost, |outer| &outer[layer - 1])
    }

    #[inline]
    fn of_mut(&mut self, layer: usize) -> &mut Loop {
        match layer {
            0 => &mut self.innermost,
            _ => &mut self.outer.get_or_insert_default()[layer - 1],
        }
    }

    /// Starts the innermost `layers` loops afresh at `at`.
    #[inline(always)]
    fn start(&mut self, layers: usize, now: Time, at: Time, budgets: &mut Budgets) {
        for layer in 0..layers {
            *self.of_mut(layer) = Loop::starting(at);
            if let Some(budget) = budgets.of(layer) {
                budget.on_call(now);
            }
        }
    }
}

/// What follows a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Decision {
    /// Another attempt.
    Retry {
        /// The earliest time for it.
        at: Time,
        /// The loop that asked for it, from zero for the innermost.
        layer: u8,
    },
    /// No loop will try again.
    GiveUp(GiveUp),
}

/// The time allowed for one loop: by its own total, and by the timeout of the loop around it.
#[inline]
fn time_allowed(layers: &[Layer], layer: usize) -> Span {
    let own = layers[layer].give_up_after;
    layers.get(layer + 1).map_or(own, |outer| own.min(outer.timeout))
}

pub(super) fn is_timed(layers: &[Layer]) -> bool {
    (0..layers.len()).any(|layer| time_allowed(layers, layer) < Span::FOREVER)
}

impl Policy {
    /// Starts every loop for a job that a client has just taken.
    #[inline]
    pub(crate) fn begin(&self, now: Time, progress: &mut Progress, budgets: &mut Budgets) {
        progress.failures = 0;
        progress.start(self.layers.len(), now, now, budgets);
    }

    /// When each loop is broken off, innermost first; nothing if none ever is.
    #[inline]
    fn cutoffs(
        &self,
        progress: &Progress,
    ) -> impl DoubleEndedIterator<Item = Time> + ExactSizeIterator {
        let layers = if self.is_timed { self.layers.len() } else { 0 };
        (0..layers).map(|layer| progress.of(layer).began + time_allowed(&self.layers, layer))
    }

    /// The first moment at which a loop is broken off, whatever the job is doing then.
    pub(crate) fn cutoff(&self, progress: &Progress) -> Time {
        self.cutoffs(progress).fold(Time::NEVER, Time::min)
    }

    /// Credits the budgets for a success.
    #[inline]
    pub(crate) fn on_success(&self, progress: &Progress, budgets: &mut Budgets) {
        for layer in 0..self.layers.len() {
            if let Some(budget) = budgets.of(layer) {
                let state = progress.of(layer);
                budget.on_success((state.failures > 0).then_some(state.last_was_throttled));
            }
        }
    }

    /// Decides what follows a failed attempt, or the [`cutoff`](Self::cutoff) passing.
    #[inline(always)]
    pub(crate) fn on_failure(
        &self,
        now: Time,
        reply: &Reply,
        progress: &mut Progress,
        budgets: &mut Budgets,
        jitter: &mut Stream,
    ) -> Decision {
        progress.failures += 1;
        let layers = self.layers.len();
        let broken_off = self.cutoffs(progress).rposition(|cutoff| cutoff <= now);
        let timeout;
        let (first, reply) = match broken_off {
            Some(layer) => {
                timeout = Reply::of(ReplyKind::Timeout);
                (layer + 1, &timeout)
            }
            None => (0, reply),
        };
        let mut cause = GiveUp::OutOfTime;
        for layer in first..layers {
            let silenced = self.layers.get(layer + 1).is_some_and(|outer| {
                outer.inner_retries == InnerRetries::FirstCall
                    && progress.of(layer + 1).failures > 0
            });
            let rules = &self.layers[layer];
            let attempts = if silenced { 1 } else { rules.max_attempts };
            match rules.on_failure(
                now,
                reply,
                attempts,
                progress.of_mut(layer),
                budgets.of(layer),
                jitter,
            ) {
                Ok(wait) => {
                    progress.start(layer, now, now + wait, budgets);
                    return Decision::Retry { at: now + wait, layer: layer as u8 };
                }
                // An outer loop that ignores the error passes on the inner loop's reason.
                Err(GiveUp::NotRetried) if layer > 0 => {}
                Err(own) => cause = own,
            }
        }
        Decision::GiveUp(cause)
    }
}
