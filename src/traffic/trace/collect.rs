//! The rules for one row, whichever kind of file it came from.

use super::config::{Field, TimeUnit, TraceConfig};
use super::entries::{Entries, Entry};
use super::mapping::{Mapping, Record};
use super::source::Fault;
use super::values::{Values, is_time_of_day};
use crate::limits;
use retrylab_mock::base::{Count, Span, Time};
use retrylab_mock::http::prompt::Length;
use std::collections::BTreeMap;

/// What one reading of a file gives.
#[derive(Debug, Default)]
pub(super) struct Collected {
    pub(super) entries: Entries,
    pub(super) rows: u64,
    pub(super) jobs: u64,
    pub(super) left_out: BTreeMap<&'static str, u64>,
    pub(super) models: Vec<Vec<u8>>,
    /// Whether any row has a value for each field.
    pub(super) seen: [bool; Field::ALL.len()],
    /// The earliest and the latest time, each with the offset of its row.
    pub(super) extremes: Option<[(Time, u64); 2]>,
    pub(super) time_unit: Option<TimeUnit>,
    pub(super) lacks_seconds: bool,
    pub(super) hash: u128,
}

pub(super) struct Collector<'a> {
    config: &'a TraceConfig,
    mapping: &'a Mapping,
    /// Which fields have a column.
    has: [bool; Field::ALL.len()],
    pub(super) values: Values<'a>,
    pub(super) collected: Collected,
}

impl<'a> Collector<'a> {
    pub(super) fn new(config: &'a TraceConfig, mapping: &'a Mapping, values: Values<'a>) -> Self {
        let has = std::array::from_fn(|field| mapping.has(Field::ALL[field]));
        Self { config, mapping, has, values, collected: Collected::default() }
    }

    #[inline]
    pub(super) fn take(&mut self, record: &Record, offset: u64) -> Result<(), Fault> {
        self.values.offset = offset;
        self.collected.rows += 1;
        if self.collected.rows > limits::ROWS {
            return Err(self.past_limit(limits::ROWS, "rows"));
        }
        if record.matches < self.config.only.len() {
            return self.leave("not matching `only`");
        }
        if let Some(reason) = record.left_out {
            return self.leave(reason);
        }
        let requests = match record.get(Field::Requests) {
            Some(cell) => self.values.count(Field::Requests, cell)?,
            // An export fills a bucket in which nothing happened with blanks.
            None => u64::from(!self.has[Field::Requests as usize] || record.has_sizes()),
        };
        if requests == 0 {
            return self.leave("with no requests");
        }
        let lacks = |field: &Field| self.has[*field as usize] && record.get(*field).is_none();
        match [Field::Time, Field::Requests, Field::Input, Field::Output].into_iter().find(lacks) {
            Some(_) if self.config.skip_incomplete => return self.leave("with a blank value"),
            Some(field) => return Err(self.missing(field)),
            None => {}
        }
        self.collected.jobs += requests;
        if self.collected.jobs > limits::TRACE_REQUESTS {
            return Err(self.past_limit(limits::TRACE_REQUESTS, "requests"));
        }
        let at = self.time(record, Field::Time)?.unwrap_or_default();
        let entry = Entry {
            at,
            width: self.width(record, at)?,
            requests,
            input: self.tokens(record, Field::Input, requests)?
                + Length(record.prompt).tokens().count(),
            output: self.tokens(record, Field::Output, requests)?,
            cached: self.tokens(record, Field::Cached, requests)?,
            cap: self.tokens(record, Field::MaxTokens, 1)?,
        };
        if entry.input == 0 && self.mapping.estimates_input() {
            return Err(Fault::new(offset, "this request has no text to estimate its size from"));
        }
        if entry.cached > entry.input {
            let cause = "is more than the input, which includes cached tokens";
            let cell = record.get(Field::Cached).unwrap_or_default();
            return Err(self.values.fault(Field::Cached, cell, cause));
        }
        let [earliest, latest] = self.collected.extremes.get_or_insert([(at, offset); 2]);
        (*earliest, *latest) = ((at, offset).min(*earliest), (at, offset).max(*latest));
        self.collected.entries.push(entry);
        self.note_model(record.model);
        Ok(())
    }

    #[inline]
    fn note_model(&mut self, name: &[u8]) {
        const MOST: usize = 16;
        const LONGEST: usize = 100;
        let known = &mut self.collected.models;
        let is_name = (1..=LONGEST).contains(&name.len());
        if is_name && known.len() < MOST && !known.iter().any(|it| it.eq_ignore_ascii_case(name)) {
            known.push(name.to_vec());
        }
    }

    fn leave(&mut self, reason: &'static str) -> Result<(), Fault> {
        *self.collected.left_out.entry(reason).or_default() += 1;
        Ok(())
    }

    #[inline]
    fn time(&mut self, record: &Record, field: Field) -> Result<Option<Time>, Fault> {
        let time = match (record.get(Field::Date), record.get(field)) {
            (_, None) => return Ok(None),
            (Some(day), Some(cell)) if is_time_of_day(cell) => {
                self.values.time(field, &[day, cell].join(&b' '))?
            }
            (_, Some(cell)) => self.values.time(field, cell)?,
        };
        // Moved up by half the range, so that negative times keep their order.
        Ok(Some(Time(time.abs_diff(i64::MIN))))
    }

    #[inline]
    fn width(&mut self, record: &Record, start: Time) -> Result<Span, Fault> {
        if self.config.spread.is_some() || !self.has[Field::Requests as usize] {
            return Ok(Span::ZERO);
        }
        match self.time(record, Field::End)? {
            Some(end) if end > start => Ok(end - start),
            Some(_) => {
                let cell = record.get(Field::End).unwrap_or_default();
                Err(self.values.fault(Field::End, cell, "is not after the bucket's start"))
            }
            None => {
                let message = "this row is a total of requests, over an unknown length of time\n\
                               set spread = \"1m\" for totals per minute, or name columns.end_time";
                Err(Fault::new(self.values.offset, message).settled_by("spread"))
            }
        }
    }

    #[inline]
    fn tokens(&mut self, record: &Record, field: Field, requests: u64) -> Result<u64, Fault> {
        let Some(cell) = record.get(field) else { return Ok(0) };
        self.collected.seen[field as usize] = true;
        match self.values.count(field, cell)? {
            count if count <= requests * u64::from(u32::MAX) => Ok(count),
            _ => Err(self.values.fault(field, cell, "is too many tokens for one request")),
        }
    }

    #[cold]
    fn missing(&self, field: Field) -> Fault {
        let column = self.mapping.name(field).unwrap_or_default();
        let advice = "fill it in, or set skip_incomplete = true to leave such rows out";
        Fault::new(self.values.offset, format!("`{column}` has no value\n{advice}"))
    }

    #[cold]
    fn past_limit(&self, limit: u64, what: &str) -> Fault {
        let message = format!("the trace passes the limit of {} {what}\nsplit it", Count(limit));
        Fault::new(self.values.offset, message)
    }
}
