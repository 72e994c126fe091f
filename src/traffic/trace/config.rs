//! The `trace` table of a scenario.

use retrylab_mock::base::{Number, Span};
use retrylab_mock::keywords;
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeMap;

/// Arrivals replayed from a CSV or JSON file.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TraceConfig {
    /// The file, relative to the scenario.
    pub(crate) file: String,
    /// `azure`, `mooncake`, `qwen`, `burstgpt`, `litellm`, `openai-usage`, `openai-batch` or
    /// `log`. Recognised from the columns if left out.
    pub(crate) format: Option<String>,
    /// Which column holds what, where the names are not recognised.
    #[serde(default)]
    pub(crate) columns: Columns,
    /// The unit of times that are plain numbers.
    pub(crate) time_unit: Option<TimeUnit>,
    /// How to read a date such as 01/02/2026.
    pub(crate) date_order: Option<DateOrder>,
    /// The decimal mark, which settles how to read 1,250.
    pub(crate) decimal: Option<DecimalMark>,
    /// Keeps only the rows with these values, such as `{ model = "gpt-6-astra" }`.
    #[serde(default)]
    pub(crate) only: BTreeMap<String, String>,
    /// Leaves out, and counts, the rows that lack a time or a size, which are otherwise errors.
    #[serde(default)]
    pub(crate) skip_incomplete: bool,
    /// Leaves out the rows that come less than this long after the file's first.
    pub(crate) from: Option<Span>,
    /// Leaves out the rows that come this long after the file's first, or later.
    pub(crate) until: Option<Span>,
    /// Replays this many times as fast: 2 doubles the rate and halves the span.
    pub(crate) speed: Option<Number>,
    /// Moves each request to a random moment within this long after its time, for times that
    /// were rounded and for totals. Measured on the file's clock, before `speed`.
    pub(crate) spread: Option<Span>,
}

/// Names of columns. In JSON, a dot leads into an object: `usage.prompt_tokens`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Columns {
    /// When the request was sent, or when a bucket of totals starts.
    pub(crate) time: Option<String>,
    /// The day, if `time` holds only the time of day.
    pub(crate) date: Option<String>,
    /// All input tokens, cached or not.
    pub(crate) input_tokens: Option<String>,
    /// Tokens in the reply.
    pub(crate) output_tokens: Option<String>,
    /// The part of the input that was cached.
    pub(crate) cached_tokens: Option<String>,
    /// The request's `max_tokens`.
    pub(crate) max_tokens: Option<String>,
    /// How many requests the row stands for; its token counts are then their totals.
    pub(crate) requests: Option<String>,
    /// When a bucket of totals ends.
    pub(crate) end_time: Option<String>,
}

impl Columns {
    pub(super) fn name(&self, field: Field) -> Option<&str> {
        match field {
            Field::Time => &self.time,
            Field::Date => &self.date,
            Field::Input => &self.input_tokens,
            Field::Output => &self.output_tokens,
            Field::Cached => &self.cached_tokens,
            Field::MaxTokens => &self.max_tokens,
            Field::Requests => &self.requests,
            Field::End => &self.end_time,
        }
        .as_deref()
    }
}

keywords! {
    /// What a column can hold; the words are the keys of [`Columns`].
    pub(super) enum Field as "column" {
        Time = "time",
        Date = "date",
        Input = "input_tokens",
        Output = "output_tokens",
        Cached = "cached_tokens",
        MaxTokens = "max_tokens",
        Requests = "requests",
        End = "end_time",
    }
}

keywords! {
    /// The unit of times that are plain numbers.
    pub(crate) enum TimeUnit as "time unit" {
        /// Nanoseconds.
        Nanoseconds = "ns",
        /// Microseconds.
        Microseconds = "us",
        /// Milliseconds.
        Milliseconds = "ms",
        /// Seconds.
        Seconds = "s",
        /// Minutes.
        Minutes = "min",
        /// Hours.
        Hours = "h",
        /// Days, as in a spreadsheet's serial dates.
        Days = "d",
    }
}

impl TimeUnit {
    pub(super) fn span(self) -> Span {
        match self {
            Self::Nanoseconds => Span::NANOSECOND,
            Self::Microseconds => Span(1_000),
            Self::Milliseconds => Span::MILLISECOND,
            Self::Seconds => Span::SECOND,
            Self::Minutes => Span::MINUTE,
            Self::Hours => Span::HOUR,
            Self::Days => Span::DAY,
        }
    }

    pub(super) fn in_full(self) -> &'static str {
        ["nanoseconds", "microseconds", "milliseconds", "seconds", "minutes", "hours", "days"]
            [self as usize]
    }
}

keywords! {
    /// How to read a date such as 01/02/2026.
    pub(crate) enum DateOrder as "date order" {
        /// The first of February.
        DayFirst = "day-first",
        /// The second of January.
        MonthFirst = "month-first",
    }
}

keywords! {
    /// The mark before a fraction. The other one may group thousands.
    pub(crate) enum DecimalMark as "decimal mark" {
        /// 1,234.5
        Point = "point",
        /// 1.234,5
        Comma = "comma",
    }
}
