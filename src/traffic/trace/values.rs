//! From cells to counts and times, under one reading of what a file leaves open.

use super::config::{DateOrder, DecimalMark, Field, TimeUnit, TraceConfig};
use super::date::Calendar;
use super::mapping::Mapping;
use super::number::{self, Decimal};
use super::source::{Fault, shown};
use std::ops::Range;

/// 2014 to 2039. So narrow that a Unix time has only one unit, and few offsets pass for one.
const UNIX_SECONDS: Range<i64> = 1_400_000_000..2_200_000_000;

/// One way to read a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Reading {
    pub(super) order: DateOrder,
    pub(super) mark: DecimalMark,
}

/// The first cells that another [`Reading`] might take differently.
#[derive(Debug, Default)]
pub(super) struct Doubts {
    pub(super) order: Option<Fault>,
    pub(super) mark: Option<Fault>,
}

/// How a file writes its times; the first row sets it for all.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Clock {
    Dates { zoned: bool },
    Numbers(TimeUnit),
    Unix(TimeUnit),
}

pub(super) struct Values<'a> {
    config: &'a TraceConfig,
    mapping: &'a Mapping,
    mark: DecimalMark,
    /// Commas part the cells, so a point is a decimal point unless a quoted comma says otherwise.
    expects_point: bool,
    calendar: Calendar,
    clock: Option<Clock>,
    saw_seconds: bool,
    pub(super) doubts: Doubts,
    /// The offset of the row at hand.
    pub(super) offset: u64,
}

impl<'a> Values<'a> {
    pub(super) fn new(
        config: &'a TraceConfig,
        mapping: &'a Mapping,
        reading: Reading,
        expects_point: bool,
    ) -> Self {
        let (mark, calendar) = (reading.mark, Calendar::new(reading.order));
        let doubts = Doubts::default();
        Self {
            config,
            mapping,
            mark,
            expects_point,
            calendar,
            clock: None,
            saw_seconds: false,
            doubts,
            offset: 0,
        }
    }

    /// The unit in which times were read, if they are numbers.
    pub(super) fn time_unit(&self) -> Option<TimeUnit> {
        match self.clock? {
            Clock::Numbers(unit) | Clock::Unix(unit) => Some(unit),
            Clock::Dates { .. } => None,
        }
    }

    /// Whether the times are dates that stop at the minute or the day.
    pub(super) fn lacks_seconds(&self) -> bool {
        matches!(self.clock, Some(Clock::Dates { .. })) && !self.saw_seconds
    }

    #[cold]
    pub(super) fn fault(&self, field: Field, cell: &[u8], cause: &str) -> Fault {
        let column = self.mapping.name(field).unwrap_or(field.name());
        Fault::new(self.offset, format!("{} in `{column}` {cause}", shown(cell)))
    }

    #[inline]
    fn number(&mut self, field: Field, cell: &[u8]) -> Option<Decimal> {
        if let Some(whole) = number::digits(cell) {
            return Some(Decimal { whole, fraction: 0.0 });
        }
        if self.doubts.mark.is_none()
            && (cell.contains(&b',') || !self.expects_point)
            && let [point, comma] =
                [DecimalMark::Point, DecimalMark::Comma].map(|mark| number::parse(cell, mark))
            && point != comma
        {
            let cause = "could have a decimal mark or a mark between thousands\n\
                         set decimal = \"point\" or decimal = \"comma\"";
            self.doubts.mark = Some(self.fault(field, cell, cause).settled_by("decimal"));
        }
        number::parse(cell, self.mark)
    }

    /// A whole number that is not negative.
    #[inline]
    pub(super) fn count(&mut self, field: Field, cell: &[u8]) -> Result<u64, Fault> {
        let cause = match self.number(field, cell) {
            None => "is not a number\ncorrect or remove the row",
            Some(number) if number.whole < 0 || number.fraction < 0.0 => "is negative",
            Some(number) if number.fraction > 0.0 => "is not a whole number",
            Some(number) => return Ok(number.whole.unsigned_abs()),
        };
        Err(self.fault(field, cell, cause))
    }

    /// Nanoseconds from the file's own zero.
    #[inline]
    pub(super) fn time(&mut self, field: Field, cell: &[u8]) -> Result<i64, Fault> {
        let clock = match self.clock {
            Some(clock) => clock,
            None => {
                let clock = self.first_clock(field, cell)?;
                *self.clock.insert(clock)
            }
        };
        let unit = match clock {
            Clock::Dates { zoned } => return self.date(field, cell, zoned),
            Clock::Numbers(unit) | Clock::Unix(unit) => unit,
        };
        let Some(number) = self.number(field, cell) else {
            return Err(self.fault(field, cell, "is not a number, as the times above it are"));
        };
        if matches!(clock, Clock::Unix(_)) && unix_unit(number) != Some(unit) {
            let cause = format!("is not a Unix time in {}, as those above it are", unit.in_full());
            return Err(self.unit_needed(field, cell, &cause));
        }
        let format = self.mapping.format;
        if number.fraction != 0.0 && format.whole_times && self.stated_unit().is_none() {
            let cause = format!("has a fraction, unlike the times of a {} trace", format.name);
            return Err(self.unit_needed(field, cell, &cause));
        }
        let length = unit.span().0 as i64;
        let fraction = (number.fraction * length as f64).round() as i64;
        let time = number.whole.checked_mul(length).and_then(|whole| whole.checked_add(fraction));
        time.ok_or_else(|| {
            self.unit_needed(field, cell, &format!("is too large for {}", unit.in_full()))
        })
    }

    fn stated_unit(&self) -> Option<TimeUnit> {
        self.config.time_unit.or_else(|| self.mapping.named_unit())
    }

    fn first_clock(&mut self, field: Field, cell: &[u8]) -> Result<Clock, Fault> {
        let Some(number) = self.number(field, cell) else {
            let zoned = self.calendar.parse(cell).is_some_and(|moment| moment.zoned);
            return Ok(Clock::Dates { zoned });
        };
        match (self.stated_unit(), self.mapping.format.time_unit, unix_unit(number)) {
            (Some(unit), ..) | (None, Some(unit), None) => Ok(Clock::Numbers(unit)),
            (None, usual, Some(unit)) if usual.is_none_or(|usual| usual == unit) => {
                Ok(Clock::Unix(unit))
            }
            _ => Err(self.unit_needed(field, cell, "could be a time in more than one unit")),
        }
    }

    #[cold]
    fn unit_needed(&self, field: Field, cell: &[u8], cause: &str) -> Fault {
        let advice = "set time_unit to \"s\", \"ms\", \"us\", \"ns\", \"min\", \"h\", \
                      or \"d\" for a spreadsheet's serial dates";
        self.fault(field, cell, &format!("{cause}\n{advice}")).settled_by("time_unit")
    }

    #[inline]
    fn date(&mut self, field: Field, cell: &[u8], zoned: bool) -> Result<i64, Fault> {
        let moment = self.calendar.parse(cell);
        self.saw_seconds = self.saw_seconds || cell.iter().filter(|&&b| b == b':').count() > 1;
        if self.doubts.order.is_none() && moment.as_ref().is_none_or(|moment| moment.ordered) {
            let cause = "could have the day or the month first\n\
                         set date_order = \"day-first\" or date_order = \"month-first\"";
            self.doubts.order = Some(self.fault(field, cell, cause).settled_by("date_order"));
        }
        let cause = match moment {
            Some(moment) if moment.zoned == zoned => return Ok(moment.nanoseconds),
            Some(_) if zoned => "has no time zone, unlike the times above it",
            Some(_) => "has a time zone, unlike the times above it",
            None if is_time_of_day(cell) => {
                "has no date\nname the day's column as columns.date, or export the times in full"
            }
            None => {
                "is not a date and time\n\
                 write it like 2026-01-31 18:17:03.979, with one order of day and month throughout"
            }
        };
        Err(self.fault(field, cell, cause))
    }
}

#[inline]
pub(super) fn is_time_of_day(cell: &[u8]) -> bool {
    matches!(cell, [_, b':', ..] | [_, _, b':', ..])
}

#[inline]
fn unix_unit(number: Decimal) -> Option<TimeUnit> {
    use TimeUnit::{Microseconds, Milliseconds, Nanoseconds, Seconds};
    [(Seconds, 1), (Milliseconds, 1_000), (Microseconds, 1_000_000), (Nanoseconds, 1_000_000_000)]
        .into_iter()
        .find(|(_, each)| {
            (UNIX_SECONDS.start * each..UNIX_SECONDS.end * each).contains(&number.whole)
        })
        .map(|(unit, _)| unit)
}
