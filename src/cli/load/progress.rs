//! How a live run stands: one line that is redrawn on a terminal, and repeated in a log.

use crate::cli::failure::note;
use crate::cli::progress::status_line;
use crate::live::Snapshot;
use crate::numbers::{self, NONE};
use indicatif::ProgressBar;
use retrylab_mock::base::{Span, Time};
use retrylab_mock::model::ReplyKind;

pub(super) struct Progress<'a> {
    policy: &'a str,
    line: ProgressBar,
    /// In the scenario's time, as the rates are.
    period: Span,
    shown: Time,
    /// Successes and other replies, when last shown.
    counts: [u64; 2],
}

impl<'a> Progress<'a> {
    pub(super) fn new(policy: &'a str, speed: f64) -> Self {
        let line = status_line();
        let period = Span::secs(if line.is_hidden() { 10 } else { 1 }).scaled(speed);
        Self { policy, line, period, shown: Time::ZERO, counts: [0; 2] }
    }

    pub(super) fn show(&mut self, snapshot: &Snapshot<'_>) {
        let elapsed = snapshot.now - self.shown;
        if elapsed < self.period {
            return;
        }
        let totals = snapshot.record.totals();
        let ok = totals.replies[ReplyKind::Ok as usize];
        let counts = [ok, totals.answered() - ok];
        let [ok, refused] = [0, 1]
            .map(|at| numbers::compact((counts[at] - self.counts[at]) as f64 / elapsed.as_secs()));
        let p99 = totals.latency.quantiles()(0.99).map(|p99| numbers::duration(p99.as_secs()));
        let text = format!(
            "{} at {}: {ok} ok/s, {refused} refused/s, {} in flight, {} waiting, {} failed, p99 {}",
            self.policy,
            numbers::duration(snapshot.now.as_secs().floor()),
            numbers::count(snapshot.in_flight as f64),
            numbers::count((snapshot.pending - snapshot.in_flight) as f64),
            numbers::count(totals.failed() as f64),
            p99.as_deref().unwrap_or(NONE),
        );
        if self.line.is_hidden() {
            note(&text)
        } else {
            self.line.set_message(text)
        }
        (self.shown, self.counts) = (snapshot.now, counts);
    }
}
