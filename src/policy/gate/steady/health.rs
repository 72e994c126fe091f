//! Tells an outage, where sending is pointless, from a server that fails some requests at random,
//! where slowing down would gain nothing.

use retrylab_mock::base::Time;

/// Seconds over which requests fade from the count.
const MEMORY: f64 = 3.0;

#[derive(Clone, Debug, Default)]
pub(super) struct Health {
    failures_in_a_row: u32,
    /// Failures come back long before successes do, so they are set against what was sent.
    sent: f64,
    failed: f64,
    last_send: Time,
}

impl Health {
    pub(super) fn on_send(&mut self, now: Time) {
        let fade =
            libm::exp(-(now - std::mem::replace(&mut self.last_send, now)).as_secs() / MEMORY);
        (self.sent, self.failed) = (self.sent * fade + 1.0, self.failed * fade);
    }

    pub(super) fn on_success(&mut self) {
        self.failures_in_a_row = 0;
    }

    /// Counts a failure other than a 429, and says whether this is an outage.
    pub(super) fn on_failure(&mut self, sent: Time) -> bool {
        self.failures_in_a_row += 1;
        self.failed += libm::exp(-(self.last_send - sent).as_secs() / MEMORY);
        self.failures_in_a_row >= 6 && self.failed >= 0.9 * self.sent
    }
}
