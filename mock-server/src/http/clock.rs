//! The mock's time: how it relates to the machine's, and to the calendar.

use crate::base::{Span, Time};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

/// 2027-01-01T00:00:00Z. A manual clock always starts here, so that replies repeat to the byte.
const MANUAL_EPOCH: Span = Span::secs(1_798_761_600);

/// How the mock's time passes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Pace {
    /// As the machine's does.
    #[default]
    Real,
    /// This many times as fast as the machine's; finite and above zero.
    Times(f64),
    /// Only when it is advanced. Replies take no time.
    Manual,
}

/// The mock's time since it started or was last reset. A client in the same process that holds a
/// copy shares the mock's time zero; a copy of a manual clock keeps the time at which it was made.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pace: Pace,
    origin: Instant,
    /// Time zero, counted from 1970.
    epoch: Span,
    advanced: Span,
}

#[expect(clippy::disallowed_methods, reason = "the one place where the mock reads the clock")]
impl Clock {
    /// A clock whose time zero is now.
    pub fn start(pace: Pace) -> Self {
        let epoch = match pace {
            Pace::Manual => MANUAL_EPOCH,
            _ => SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().into(),
        };
        Self { pace, origin: Instant::now(), epoch, advanced: Span::ZERO }
    }

    /// How its time passes.
    pub fn pace(&self) -> Pace {
        self.pace
    }

    /// The present time.
    #[inline]
    pub fn now(&self) -> Time {
        self.time_at(Instant::now())
    }

    /// The mock's time at a moment of the machine's.
    #[inline]
    pub fn time_at(&self, instant: Instant) -> Time {
        let elapsed = Span::from(instant.saturating_duration_since(self.origin));
        Time::ZERO
            + match self.pace {
                Pace::Real => elapsed,
                Pace::Times(speed) => elapsed.scaled(speed),
                Pace::Manual => self.advanced,
            }
    }

    /// The machine's moment for `time`, at most a year away; in the past for a manual clock.
    #[inline]
    pub fn instant_at(&self, time: Time) -> Instant {
        let elapsed = match self.pace {
            Pace::Real => time.elapsed(),
            Pace::Times(speed) => time.elapsed().scaled(speed.recip()),
            Pace::Manual => Span::ZERO,
        };
        let horizon = Span::from(self.origin.elapsed()) + Span::LONGEST;
        self.origin + Duration::from(elapsed.min(horizon))
    }

    /// The HTTP date that stands for `time`. Time zero counts as the next whole second of the
    /// calendar, so a client that waits for such a date is never early.
    pub fn date_at(&self, time: Time) -> SystemTime {
        UNIX_EPOCH + Duration::from(self.epoch.round_up(Span::SECOND) + time.elapsed())
    }

    /// The time that an HTTP date from the mock stands for.
    pub fn time_at_date(&self, date: SystemTime) -> Time {
        Time::ZERO + date.duration_since(self.date_at(Time::ZERO)).unwrap_or_default().into()
    }

    /// The Unix timestamp of `time`.
    #[inline]
    pub(super) fn timestamp(&self, time: Time) -> u64 {
        (self.epoch + time.elapsed()).0 / Span::SECOND.0
    }

    /// Moves a manual clock on; any other refuses.
    pub(super) fn advance(&mut self, span: Span) -> Result<Time, &'static str> {
        const FURTHEST: Span = Span::secs(100 * 366 * 86_400);
        if self.pace != Pace::Manual {
            return Err(
                "only a manual clock can be advanced; start the mock with `--clock manual`",
            );
        }
        if self.advanced + span > FURTHEST {
            return Err("the clock cannot go more than 100 years ahead; reset the mock");
        }
        self.advanced = self.advanced + span;
        Ok(self.now())
    }
}
