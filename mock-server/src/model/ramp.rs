//! The limit on growth behind `slow_down`.
//!
//! OpenAI publishes a rule of thumb and no algorithm. This is a tight model under which a client
//! that keeps to the rule, smoothly or in steps, is not refused: an allowance follows recent
//! traffic at the permitted pace, and feeds a bucket that may go into debt.

use super::RampConfig;
use crate::base::{Span, Time, Tokens};

const SECONDS: usize = 60;

#[derive(Clone, Debug)]
pub(super) struct Ramp {
    floor: f64,
    headroom: f64,
    /// The most that the allowance moves in a second, as a factor.
    step: f64,
    window_minutes: f64,
    /// Input tokens per minute.
    allowance: f64,
    level: f64,
    refilled: Time,
    next_tick: Time,
    /// Input tokens admitted in each of the last sixty seconds.
    admitted: [f64; SECONDS],
    this_second: usize,
    /// Their sum, while it is known; sparse traffic leaves it alone for most ticks.
    recent: Option<f64>,
}

impl Ramp {
    pub(super) fn new(config: &RampConfig) -> Self {
        let (floor, headroom) = (config.floor.0 as f64, 1.0 + config.growth.0);
        let established = config.established.unwrap_or_default().0;
        let allowance = config.first_allowance();
        let mut admitted = [established / SECONDS as f64; SECONDS];
        admitted[0] = 0.0;
        Self {
            floor,
            headroom,
            step: libm::pow(headroom, 1.0 / config.per.as_secs()),
            window_minutes: config.window.as_minutes(),
            allowance,
            level: allowance * config.window.as_minutes(),
            refilled: Time::ZERO,
            next_tick: Time::ZERO + Span::SECOND,
            admitted,
            this_second: 0,
            recent: None,
        }
    }

    #[inline]
    fn refill(&mut self, now: Time) {
        let refill = self.allowance * (now - self.refilled).as_minutes();
        self.level = (self.level + refill).min(self.allowance * self.window_minutes);
        self.refilled = self.refilled.max(now);
    }

    #[inline]
    pub(super) fn advance(&mut self, now: Time) {
        while self.next_tick <= now {
            self.tick(now);
        }
        self.refill(now);
    }

    fn tick(&mut self, now: Time) {
        self.refill(self.next_tick);
        let recent = *self.recent.get_or_insert_with(|| self.admitted.iter().sum());
        let target = self.floor.max(self.headroom * recent);
        let before = self.allowance;
        self.allowance = target.clamp(before / self.step, before * self.step);
        self.this_second = (self.this_second + 1) % SECONDS;
        if std::mem::take(&mut self.admitted[self.this_second]) != 0.0 {
            self.recent = None;
        }
        if recent == 0.0 && self.allowance == before {
            // Idle and at rest: the seconds up to now would change nothing.
            self.next_tick = Time(now.0 - now.0 % Span::SECOND.0);
        }
        self.next_tick += Span::SECOND;
    }

    /// The time until the level is above zero at the present allowance; `None` if it is now.
    #[inline]
    pub(super) fn wait(&self) -> Option<Span> {
        (self.level <= 0.0)
            .then(|| Span::MINUTE.scaled(-self.level / self.allowance) + Span::NANOSECOND)
    }

    #[inline]
    pub(super) fn take(&mut self, input: Tokens) {
        self.level -= f64::from(input.0);
        self.admitted[self.this_second] += f64::from(input.0);
        self.recent = None;
    }

    pub(super) fn allowance(&self) -> f64 {
        self.allowance
    }

    /// When the allowance, and so the wait, may next change.
    pub(super) fn next_tick(&self) -> Time {
        self.next_tick
    }
}
