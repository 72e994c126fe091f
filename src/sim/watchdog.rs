//! Ends a run that would otherwise use up the memory or never finish, and says why.

use crate::limits;
use retrylab_mock::base::{Count, Span, Time};

/// How far a run has come.
#[derive(Clone, Copy, Default)]
pub(super) struct Reading {
    pub(super) now: Time,
    pub(super) events: u64,
    pub(super) attempts: u64,
    pub(super) arrived: u64,
    pub(super) ended: u64,
}

impl Reading {
    /// Jobs that a client refuses and requeues for ever make events without making attempts.
    fn tries(&self) -> u64 {
        self.attempts.max(self.events / 4)
    }
}

#[derive(Default)]
pub(super) struct Watchdog {
    /// When a job last arrived or ended, and when that or the clock last moved.
    progressed: Reading,
    moved: Reading,
}

impl Watchdog {
    pub(super) fn check(&mut self, reading: Reading) -> Result<(), String> {
        if (reading.arrived, reading.ended) != (self.progressed.arrived, self.progressed.ended) {
            (self.progressed, self.moved) = (reading, reading);
        } else if reading.now > self.moved.now {
            self.moved = reading;
        }
        let pending = reading.arrived - reading.ended;
        let since = |earlier: Reading| {
            (reading.tries() - earlier.tries()).saturating_sub(limits::SPARE_ATTEMPTS * pending)
        };
        let (limit, what, advice) = if pending > limits::PENDING_JOBS {
            (limits::PENDING_JOBS, "jobs pending", "add a `deadline`, or lower the traffic")
        } else if since(self.moved) > limits::ATTEMPTS_AT_ONE_INSTANT {
            let advice = "nothing can clear while no time passes: give `backoff`, `requeue` or refusals a delay";
            (limits::ATTEMPTS_AT_ONE_INSTANT, "attempts at one instant", advice)
        } else if since(self.progressed) > limits::ATTEMPTS_WITHOUT_PROGRESS {
            let advice = "lower `max_attempts`, or add a `deadline`";
            (limits::ATTEMPTS_WITHOUT_PROGRESS, "attempts while no job arrives or ends", advice)
        } else if reading.tries() > limits::ATTEMPTS {
            (limits::ATTEMPTS, "attempts in a run", "lower `max_attempts` or the traffic")
        } else {
            return Ok(());
        };
        let at = Span::secs(reading.now.as_secs() as u64);
        Err(format!("at {at}, the run passed the limit of {} {what}\n{advice}", Count(limit)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The millions of attempts after which a run is ended, and why.
    fn end(reading_after: impl Fn(u64) -> (Time, u64, u64)) -> (u64, String) {
        let mut watchdog = Watchdog::default();
        let ended = (1..3000).find_map(|millions| {
            let ((now, arrived, ended), attempts) = (reading_after(millions), millions * 1_000_000);
            let reading = Reading { now, events: 2 * attempts, attempts, arrived, ended };
            Some((millions, watchdog.check(reading).err()?))
        });
        ended.unwrap()
    }

    #[test]
    fn each_limit_ends_the_run_that_it_is_for() {
        for ((millions, cause), expected, words) in [
            (end(|it| (Time(it), it * 1_000_000, 0)), 11, "10,000,000 jobs pending"),
            (end(|_| (Time::ZERO, 9, 0)), 12, "at one instant"),
            (end(|it| (Time(it), 9, 0)), 102, "while no job arrives or ends"),
            (end(|it| (Time::ZERO, it, it)), 2001, "2,000,000,000 attempts in a run"),
            // Five million jobs that each try a hundred times at once are no runaway.
            (end(|_| (Time::ZERO, 5_000_000, 0)), 512, "at one instant"),
        ] {
            assert!(millions == expected && cause.contains(words), "{millions}: {cause}");
        }
    }
}
