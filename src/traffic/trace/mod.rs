//! Users' traces and logs, read once and replayed for every policy and seed.
//!
//! `table` and `json` find the cells that a `mapping` asks for, `values` and `collect` turn them
//! into `entries`, and `rows` replays those. No prompt or identity is kept, or shown in an error.

mod collect;
mod config;
mod date;
mod entries;
mod json;
mod mapping;
mod number;
mod read;
mod rows;
mod source;
mod summary;
mod table;
mod values;

pub(crate) use config::TraceConfig;
#[cfg(test)]
pub(crate) use rows::Row;
pub(crate) use rows::Rows;
pub(crate) use summary::{LeftOut, TraceSummary};

use collect::Collected;
use config::Field;
use entries::Entries;
use retrylab_mock::base::{Problem, Span, Stream};
use rows::replayed;
use source::Source;
use std::path::Path;

/// What a file brings. The traffic's own settings supply the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Provides {
    /// Input sizes, counted or estimated.
    pub(crate) input: bool,
    /// Output sizes.
    pub(crate) output: bool,
    /// The cached part of the input.
    pub(crate) cached: bool,
    /// `max_tokens`, for some rows at least.
    pub(crate) max_tokens: bool,
    /// Arrival times; without them the file is a backlog at time zero.
    pub(crate) times: bool,
}

/// A file of requests, in memory.
#[derive(Debug)]
pub(crate) struct Trace {
    config: TraceConfig,
    entries: Entries,
    spread: Span,
    speed: f64,
    provides: Provides,
    summary: TraceSummary,
}

impl Trace {
    /// Reads the file that `config` names, relative to `folder`. A problem's path is the option
    /// that would settle it, which the scenario may not have set yet.
    pub(crate) fn read(config: &TraceConfig, folder: &Path) -> Result<Self, Problem> {
        let speed = config.speed.map_or(1.0, |speed| speed.0);
        let message = "the speed must be between 0.000001 and 1,000,000\n2 replays twice as fast";
        Problem::require((1e-6..=1e6).contains(&speed), "speed", message)?;
        let source = Source::find(&config.file, folder)?;
        let reader = read::Reader::new(config, &source)?;
        let mut collected = reader.read()?;
        cut(config, &mut collected)?;
        let Collected { entries, seen, .. } = collected;

        let spread = config.spread.unwrap_or_default();
        let (mut width, mut span) = (spread, Span::ZERO);
        let (mut jobs, mut input_tokens, mut output_tokens) = (0, 0, 0);
        for entry in entries.iter() {
            width = width.max(entry.width);
            span = span.max(entry.at.elapsed() + entry.width.max(spread));
            jobs += entry.requests;
            input_tokens += entry.input;
            output_tokens += entry.output;
        }
        let span = replayed(span, speed);
        if span > Span::LONGEST {
            let [first, last] = collected.extremes.unwrap_or_default().map(|e| source.line_at(e.1));
            let message = format!(
                "{} would take longer to replay than the limit of 366 days\n\
                 its earliest time is on line {first} and its latest on line {last}; \
                 check them and time_unit, or set `until` or `speed`",
                config.file
            );
            return Err(Problem::at("file", message));
        }

        let mapping = &reader.mapping;
        // A spreadsheet drops the seconds when it saves, which would pass for a burst each minute.
        if collected.lacks_seconds
            && config.spread.is_none()
            && !mapping.has(Field::Requests)
            && entries.times().windows(2).any(|pair| pair[0] == pair[1])
        {
            let message = format!(
                "the times in {} have no seconds, so its requests would arrive in bursts\n\
                 set spread = \"1m\" if they were rounded to the minute, or \"0s\" if they are exact",
                config.file
            );
            return Err(Problem::at("spread", message));
        }
        let provides = Provides {
            input: seen[Field::Input as usize] || mapping.estimates_input(),
            output: seen[Field::Output as usize],
            cached: seen[Field::Cached as usize],
            max_tokens: seen[Field::MaxTokens as usize],
            times: mapping.has(Field::Time),
        };
        let [peak_rpm, peak_tpm] = summary::peaks(&entries, width, speed);
        let left_out = collected.left_out.into_iter();
        let summary = TraceSummary {
            file: config.file.clone(),
            format: mapping.format.name.clone(),
            xxh128: format!("{:032x}", collected.hash),
            rows: collected.rows,
            jobs,
            left_out: left_out.map(|(reason, rows)| LeftOut { rows, reason }).collect(),
            models: collected.models.iter().map(|name| name.escape_ascii().to_string()).collect(),
            span,
            time_unit: collected.time_unit,
            input_tokens,
            input_estimated: mapping.estimates_input(),
            output_tokens,
            peak_rpm,
            peak_tpm,
            bucket: (mapping.has(Field::Requests) && width > Span::ZERO)
                .then(|| replayed(width, speed)),
            grid: if width == Span::ZERO { summary::grid(&entries) } else { None },
        };
        Ok(Self { config: config.clone(), entries, spread, speed, provides, summary })
    }

    /// The requests in time order, from time zero. `stream` places those that are spread.
    pub(crate) fn rows(&self, stream: Stream) -> Rows<'_> {
        Rows::new(self, stream)
    }

    /// Which of a request's properties the file brings.
    pub(crate) fn provides(&self) -> Provides {
        self.provides
    }

    /// What was understood of the file.
    pub(crate) fn summary(&self) -> &TraceSummary {
        &self.summary
    }

    /// What it was read with.
    pub(crate) fn config(&self) -> &TraceConfig {
        &self.config
    }
}

/// Applies `from` and `until`, and refuses a trace of which nothing is left.
fn cut(config: &TraceConfig, collected: &mut Collected) -> Result<(), Problem> {
    let Collected { entries, left_out, .. } = collected;
    let Some(last) = entries.times().last() else {
        let reasons = left_out.iter().map(|(reason, rows)| format!("\nrows {reason}: {rows}"));
        let message = format!("{} has no requests{}", config.file, reasons.collect::<String>());
        return Err(Problem::at(if config.only.is_empty() { "file" } else { "only" }, message));
    };
    let position = |span| entries.times().partition_point(|at| at.elapsed() < span);
    let kept = config.from.map_or(0, position)..config.until.map_or(entries.len(), position);
    if kept.is_empty() {
        let message = format!(
            "no row of {} lies between `from` and `until`\nits last row comes {} after its first",
            config.file,
            last.elapsed()
        );
        return Err(Problem::at(if config.from.is_some() { "from" } else { "until" }, message));
    }
    if kept.len() < entries.len() {
        left_out.insert("outside `from` and `until`", (entries.len() - kept.len()) as u64);
        entries.keep(kept);
    }
    Ok(())
}
