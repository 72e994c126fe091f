//! Calendar times: ISO 8601, and the spellings that spreadsheets and log viewers give it.

use super::config::DateOrder;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::{strtime::BrokenDownTime, temporal::Pieces};
use jiff::tz::Offset;

const PLAIN: [&str; 12] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%d/%b/%Y",
    "%a, %d %b %Y",
];
const DAY_FIRST: [&str; 5] = ["%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d/%m/%y", "%d.%m.%y"];
const MONTH_FIRST: [&str; 5] = ["%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y", "%m/%d/%y", "%m.%d.%y"];
const TIMES: [&str; 4] = ["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];

pub(super) struct Moment {
    /// Since 1970, taking a time without a zone for UTC.
    pub(super) nanoseconds: i64,
    pub(super) zoned: bool,
    /// Whether the order of day and month had a say.
    pub(super) ordered: bool,
}

pub(super) struct Calendar {
    order: DateOrder,
    /// The spelling of the last date, which is tried first.
    spelling: Option<&'static str>,
}

impl Calendar {
    pub(super) fn new(order: DateOrder) -> Self {
        Self { order, spelling: None }
    }

    #[inline]
    pub(super) fn parse(&mut self, text: &[u8]) -> Option<Moment> {
        if text.get(4) == Some(&b'-')
            && let Ok(iso) = Pieces::parse(text)
        {
            let time = iso.date().to_datetime(iso.time().unwrap_or_default());
            return moment(time, iso.to_numeric_offset(), false);
        }
        let text = str::from_utf8(text).ok()?.replace(['\u{a0}', '\u{202f}'], " ");
        let text = text.replace("\\/", "/");
        let ordered = if self.order == DateOrder::DayFirst { &DAY_FIRST } else { &MONTH_FIRST };
        let mut spellings = self.spelling.into_iter().chain(PLAIN).chain(*ordered);
        let (spelling, (date, rest)) =
            spellings.find_map(|spelling| Some((spelling, date(spelling, &text)?)))?;
        self.spelling = Some(spelling);
        let rest = rest.trim_start_matches([' ', 'T', ',', ':', '@']).replace(',', ".");
        let (time, zone) = match rest.as_str() {
            "" => (Time::midnight(), ""),
            rest => TIMES.iter().find_map(|spelling| {
                let (time, length) = BrokenDownTime::parse_prefix(spelling, rest).ok()?;
                Some((time.to_time().ok()?, rest.get(length..)?.trim()))
            })?,
        };
        let offset = match zone.trim_start_matches("UTC").trim_start_matches("GMT") {
            _ if zone.is_empty() => None,
            "" | "Z" => Some(Offset::UTC),
            offset => Some(["%:z", "%z", "%:::z"].iter().find_map(|spelling| {
                BrokenDownTime::parse(spelling, offset.trim_end_matches(" UTC")).ok()?.offset()
            })?),
        };
        moment(date.to_datetime(time), offset, ordered.contains(&spelling))
    }
}

fn date<'a>(spelling: &str, text: &'a str) -> Option<(Date, &'a str)> {
    let (date, length) = BrokenDownTime::parse_prefix(spelling, text).ok()?;
    let (date, rest) = (date.to_date().ok()?, text.get(length..)?);
    // `%Y` would take the 11 of 11/12/26 for a year, and `%y` the 20 of 2026.
    let fits = date.year() >= 1970 && !rest.starts_with(|c: char| c.is_ascii_digit());
    fits.then_some((date, rest))
}

#[inline]
fn moment(time: DateTime, offset: Option<Offset>, ordered: bool) -> Option<Moment> {
    let instant = offset.unwrap_or(Offset::UTC).to_timestamp(time).ok()?;
    let nanoseconds = instant.as_nanosecond().try_into().ok()?;
    Some(Moment { nanoseconds, zoned: offset.is_some(), ordered })
}
