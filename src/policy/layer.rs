//! One retry loop: whether to try again, and after how long.

use super::backoff::Schedule;
use super::budget::{Budget, BudgetConfig};
use super::config::{InnerRetries, PolicyConfig};
use super::hint::HintRule;
use super::select::Selection;
use retrylab_mock::base::{Count, Problem, Span, Stream, Time};
use retrylab_mock::model::{Reply, ReplyKind};

retrylab_mock::keywords! {
    /// Why a job failed.
    pub(crate) enum GiveUp as "cause of failure" {
        /// Every attempt was used.
        Attempts = "attempts",
        /// The policy does not retry the last reply.
        NotRetried = "not_retried",
        /// The stated wait was longer than the policy accepts.
        LongHint = "long_hint",
        /// The policy's total time ran out.
        OutOfTime = "out_of_time",
        /// The job's deadline passed.
        Deadline = "deadline",
        /// The retry budget was empty.
        Budget = "budget",
        /// The circuit breaker was open.
        Breaker = "breaker",
        /// The client refused it without asking the server.
        Shed = "shed",
    }
}

/// The rules of one retry loop.
#[derive(Clone, Debug)]
pub(crate) struct Layer {
    /// Attempts, the first included.
    pub(crate) max_attempts: u32,
    /// The time allowed for each attempt.
    pub(crate) timeout: Span,
    /// The time allowed for the whole loop.
    pub(crate) give_up_after: Span,
    retry_on: Selection,
    never_retry_on: Selection,
    obey_should_retry: bool,
    retry_partial_output: bool,
    backoff: Schedule,
    hint: HintRule,
    pub(crate) budget: Option<BudgetConfig>,
    pub(super) inner_retries: InnerRetries,
}

/// Where one job stands in one loop.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Loop {
    pub(super) began: Time,
    last_backoff: Span,
    pub(super) failures: u32,
    step: u16,
    pub(super) last_was_throttled: bool,
}

impl Loop {
    #[inline]
    pub(super) fn starting(began: Time) -> Self {
        Self { began, ..Self::default() }
    }
}

impl Layer {
    pub(super) fn new(config: &PolicyConfig) -> Result<Self, Problem> {
        config.backoff.check().map_err(|problem| problem.within("backoff"))?;
        let is_outer = config.wraps.is_some();
        let applies = is_outer || config.inner_retries == InnerRetries::default();
        Problem::require(applies, "inner_retries", "this policy wraps no other\nset `wraps`")?;
        let usual_timeout = if is_outer { Span::FOREVER } else { Span::secs(600) };
        let max_attempts =
            super::attempts(config.max_attempts.unwrap_or(Count(3)), "max_attempts")?;
        Ok(Self {
            max_attempts,
            timeout: config.timeout.map_or(usual_timeout, |limit| limit.0),
            give_up_after: config.give_up_after.map_or(Span::FOREVER, |limit| limit.0),
            retry_on: config.retry_on.clone().unwrap_or_else(Selection::transient),
            never_retry_on: config.never_retry_on.clone(),
            obey_should_retry: config.obey_should_retry,
            retry_partial_output: config.retry_partial_output,
            backoff: Schedule::new(&config.backoff, max_attempts),
            hint: config.retry_after.clone(),
            budget: config.budget,
            inner_retries: config.inner_retries,
        })
    }

    #[inline(always)]
    fn retries(&self, reply: &Reply) -> bool {
        match reply.should_retry {
            _ if reply.partial_output && !self.retry_partial_output => false,
            // The header came with a 200, before the stream failed, so no client looks at it.
            Some(stated) if self.obey_should_retry && reply.kind != ReplyKind::StreamError => {
                stated
            }
            _ => self.retry_on.contains(reply) && !self.never_retry_on.contains(reply),
        }
    }

    /// The wait before this loop's next attempt, of which it may make `max_attempts` in all.
    #[inline(always)]
    pub(super) fn on_failure(
        &self,
        now: Time,
        reply: &Reply,
        max_attempts: u32,
        state: &mut Loop,
        mut budget: Option<&mut Budget>,
        jitter: &mut Stream,
    ) -> Result<Span, GiveUp> {
        state.failures += 1;
        if !self.retries(reply) {
            return Err(GiveUp::NotRetried);
        }
        let throttled = reply.is_throttled();
        if let Some(budget) = &mut budget {
            budget.on_retryable_failure(throttled);
        }
        if state.failures >= max_attempts {
            return Err(GiveUp::Attempts);
        }
        let hint = self.hint.read(reply)?;
        let step = u32::from(state.step);
        let backoff = self.backoff.wait(step, state.last_backoff, throttled, jitter);
        let (wait, next_step) = match hint {
            Some(hint) => (self.hint.wait(hint, backoff, jitter), self.hint.next_step(step)),
            None => (backoff, step + 1),
        };
        if self.give_up_after < Span::FOREVER && now + wait >= state.began + self.give_up_after {
            return Err(GiveUp::OutOfTime);
        }
        if budget.is_some_and(|budget| !budget.withdraw(now, throttled)) {
            return Err(GiveUp::Budget);
        }
        state.step = next_step.try_into().unwrap_or(u16::MAX);
        state.last_backoff = backoff;
        state.last_was_throttled = throttled;
        Ok(wait)
    }
}
