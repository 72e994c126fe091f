//! What was understood of a file, so that a misreading shows at a glance.

use super::config::TimeUnit;
use super::entries::Entries;
use crate::numbers::{counted, listed};
use retrylab_mock::base::{Count, Span};
use serde::Serialize;
use std::fmt;

/// What a trace holds. Times and rates are as replayed, after `speed`; JSON has them in seconds.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct TraceSummary {
    /// The file, as the scenario writes it.
    pub(crate) file: String,
    /// The format that was stated or recognised.
    pub(crate) format: String,
    /// The 128-bit XXH3 hash of the file, as `xxhsum -H2` prints it.
    pub(crate) xxh128: String,
    /// Rows of data, with those left out.
    pub(crate) rows: u64,
    /// Requests to replay.
    pub(crate) jobs: u64,
    /// Rows that are not replayed, by reason.
    pub(crate) left_out: Vec<LeftOut>,
    /// The models that the rows name, or the first sixteen. All go to the traffic's one model.
    pub(crate) models: Vec<String>,
    /// From the first row to the end of the last. No job arrives later.
    pub(crate) span: Span,
    /// The unit in which the times were read, if they are plain numbers.
    pub(crate) time_unit: Option<TimeUnit>,
    /// Input of all jobs; zero if the file has none.
    pub(crate) input_tokens: u64,
    /// Whether the input was estimated from the length of the prompts.
    pub(crate) input_estimated: bool,
    /// Output of all jobs; zero if the file has none.
    pub(crate) output_tokens: u64,
    /// The most requests in any minute; for longer buckets, the busiest one's mean.
    pub(crate) peak_rpm: u64,
    /// The same for input plus output tokens.
    pub(crate) peak_tpm: u64,
    /// The longest bucket, if the file holds totals. They hide the bursts inside them.
    pub(crate) bucket: Option<Span>,
    /// The step to which times seem rounded, on the file's clock, if that piles requests up and
    /// `spread` is not set.
    pub(crate) grid: Option<Span>,
}

/// Rows that are left out on purpose.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct LeftOut {
    /// How many.
    pub(crate) rows: u64,
    /// Why, worded to follow "rows".
    pub(crate) reason: &'static str,
}

/// The most requests and the most tokens in a minute of replay, from rows that cover `width`.
pub(super) fn peaks(entries: &Entries, width: Span, speed: f64) -> [u64; 2] {
    let minute = Span::MINUTE.scaled(speed).max(Span::NANOSECOND);
    let window = minute.round_up(width.max(Span::NANOSECOND));
    let mut leaving = entries.iter().peekable();
    let (mut requests, mut tokens, mut peaks) = (0, 0, [0, 0]);
    for entry in entries.iter() {
        requests += entry.requests;
        tokens += entry.input + entry.output;
        while let Some(old) = leaving.next_if(|old| entry.at - old.at >= window) {
            requests -= old.requests;
            tokens -= old.input + old.output;
        }
        peaks = [requests.max(peaks[0]), tokens.max(peaks[1])];
    }
    peaks.map(|peak| (peak as f64 * minute.0 as f64 / window.0 as f64).ceil() as u64)
}

/// The longest of the usual steps on which all times sit, if most rows share theirs with another.
pub(super) fn grid(entries: &Entries) -> Option<Span> {
    let times = entries.times();
    let moments = times.chunk_by(|a, b| a == b).count();
    let steps = [86_400, 3_600, 900, 300, 60, 30, 15, 10, 5, 3, 2, 1].map(Span::secs);
    let fits = |step: &Span| {
        // A server stamps the requests of one tick a moment apart.
        let slack = Span::millis(5).0;
        times.iter().all(|at| at.0.saturating_add(slack) % step.0 <= 2 * slack)
    };
    (moments > 1 && moments * 2 <= times.len()).then(|| steps.into_iter().find(fits))?
}

impl fmt::Display for TraceSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}", self.file, self.format)?;
        if let Some(unit) = self.time_unit {
            write!(f, ", times in {}", unit.in_full())?;
        }
        write!(f, "): {}", counted(self.rows as usize, "row"))?;
        if self.jobs != self.rows {
            write!(f, ", {}", counted(self.jobs as usize, "job"))?;
        }
        let step = if self.span < Span::MINUTE { Span::MILLISECOND } else { Span::SECOND };
        match self.span {
            Span::ZERO => f.write_str(" at once")?,
            span => write!(f, " over {}", span.round_up(step))?,
        }
        write!(f, ", peak {} RPM", Count(self.peak_rpm))?;
        if self.peak_tpm > 0 {
            write!(f, " and {} TPM", Count(self.peak_tpm))?;
        }
        match (self.input_tokens, self.output_tokens) {
            (0, 0) => f.write_str("; no token counts")?,
            (0, _) => f.write_str("; no input counts")?,
            (_, 0) => f.write_str("; no output counts")?,
            _ => {}
        }
        if self.input_estimated {
            f.write_str("; input estimated from text")?;
        }
        for LeftOut { rows, reason } in &self.left_out {
            write!(f, "; left out {} {reason}", counted(*rows as usize, "row"))?;
        }
        if self.models.len() > 1 {
            write!(f, "; {} share one model's limits (see `only`)", listed(&self.models))?;
        }
        if let Some(bucket) = self.bucket {
            write!(f, "; totals per {bucket} hide bursts")?;
        }
        if let Some(grid) = self.grid {
            write!(f, "; times are rounded to {grid} (see `spread`)")?;
        }
        Ok(())
    }
}
