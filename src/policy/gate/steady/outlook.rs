//! What a client can tell in advance: that a limit is nearly used up, or that a job is too late.

use retrylab_mock::base::{Gauge, Span, Time};

/// The latest headers of the limit that refused the client.
#[derive(Clone, Debug, Default)]
pub(super) struct Outlook {
    /// When the request was sent: its reply is as old as that, however long it took.
    reading: Option<(Time, Gauge)>,
    /// Whether the reading may still lead to a pause; each does so once at most.
    unheeded: bool,
    /// Whether the limit starts afresh each minute rather than refilling.
    windowed: bool,
}

fn free_share(gauge: Gauge) -> f64 {
    gauge.remaining as f64 / gauge.limit as f64
}

impl Outlook {
    pub(super) fn read(&mut self, sent: Time, gauge: Gauge, admitted: bool, is_news: bool) {
        // No bucket or sliding window is empty again this soon after admitting a request.
        self.windowed |= admitted && gauge.reset.as_minutes() < 0.9 * (1.0 - free_share(gauge));
        if self.reading.is_none_or(|(at, _)| at <= sent) {
            (self.reading, self.unheeded) = (Some((sent, gauge)), admitted && is_news);
        }
    }

    pub(super) fn forget(&mut self) {
        self.reading = None;
    }

    /// The share of the limit that `rate`, in weight per second, is; zero if that is not known.
    pub(super) fn share(&self, rate: f64) -> f64 {
        self.reading.map_or(0.0, |(_, gauge)| 60.0 * rate / gauge.limit as f64)
    }

    /// When the present window ends; the header is rounded down, hence the margin.
    pub(super) fn window_end(&self) -> Option<Time> {
        let (at, gauge) = self.reading.filter(|_| self.windowed)?;
        Some(at + gauge.reset + Span::millis(2))
    }

    /// The time until `wanted` fits, by the headers of a refusal.
    pub(super) fn wait(&self, gauge: Gauge, wanted: f64) -> Span {
        let missing = wanted / gauge.limit as f64 - free_share(gauge);
        if self.windowed { gauge.reset } else { Span::MINUTE.scaled(missing) }
    }

    /// Whether a request of weight `wanted` would probably be refused.
    pub(super) fn runs_short(
        &mut self,
        now: Time,
        wanted: f64,
        in_flight: f64,
        own_rate: f64,
    ) -> bool {
        let current = self.reading.filter(|&(at, gauge)| self.unheeded && now < at + gauge.reset);
        let Some((at, gauge)) = current else { return false };
        let (limit, free) = (gauge.limit as f64, free_share(gauge));
        let spoken_for = if self.windowed {
            // Nothing comes back within a window, and the others go on at their rate so far.
            let everybody = (1.0 - free) / (Span::MINUTE - gauge.reset).as_secs().max(5.0);
            let others = everybody * (1.0 - self.share(own_rate)).max(0.0);
            0.02 + in_flight / limit + others * (now - at).as_secs()
        } else {
            0.04
        };
        self.unheeded = free - spoken_for >= wanted / limit;
        !self.unheeded
    }
}

/// How long callers wait, and how long replies take.
#[derive(Clone, Debug, Default)]
pub(super) struct Patience {
    /// From a job's arrival to its deadline.
    pub(super) allowed: Span,
    /// Seconds, smoothed as TCP smooths round trips.
    mean_and_deviation: Option<(f64, f64)>,
}

impl Patience {
    pub(super) fn learn(&mut self, took: Span) {
        let took = took.as_secs();
        let (mean, deviation) = self.mean_and_deviation.get_or_insert((took, took / 4.0));
        *deviation += ((took - *mean).abs() - *deviation) / 8.0;
        *mean += (took - *mean) / 8.0;
    }

    /// A job with less time left than this is not worth sending. A new one always is.
    pub(super) fn needed(&self) -> Span {
        let (mean, deviation) = self.mean_and_deviation.unwrap_or_default();
        Span::from_secs(mean + 2.0 * deviation).min(self.allowed.scaled(0.8))
    }
}
