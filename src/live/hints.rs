//! What a reply's headers and message tell a client about trying again.

use http::header::{HeaderMap, HeaderName, RETRY_AFTER};
use retrylab_mock::base::Span;
use retrylab_mock::http::wire;
use retrylab_mock::model::{HintSource, Hints};
use std::time::SystemTime;

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok().map(str::trim)
}

/// The waits that a reply states. `until` gives the time from now to a date.
pub(super) fn read(
    headers: &HeaderMap,
    message: &str,
    until: impl Fn(SystemTime) -> Span,
) -> Hints {
    // Fractions are not in the standard, but the SDKs take them.
    let number = |name, unit: Span| {
        let number: f64 = text(headers, name)?.parse().ok()?;
        (number.is_finite() && number >= 0.0).then(|| unit.scaled(number))
    };
    let date = text(headers, RETRY_AFTER).and_then(|it| httpdate::parse_http_date(it).ok());
    let stated = [
        (HintSource::Milliseconds, number(wire::RETRY_AFTER_MS, Span::MILLISECOND)),
        (HintSource::Seconds, number(RETRY_AFTER, Span::SECOND)),
        (HintSource::Date, date.map(until)),
        (HintSource::Message, wire::wait_in_message(message)),
    ];
    stated.into_iter().fold(Hints::default(), |hints, (source, wait)| {
        wait.map_or(hints, |wait| hints.with(source, wait.round_up(Span::MILLISECOND)))
    })
}

pub(super) fn should_retry(headers: &HeaderMap) -> Option<bool> {
    text(headers, wire::SHOULD_RETRY)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::live::damage::mutate;
    use retrylab_mock::base::Stream;
    use std::time::{Duration, UNIX_EPOCH};

    /// RFC 9110's example date is four seconds ahead.
    fn wait(name: &str, value: &[u8]) -> Option<u64> {
        let now = UNIX_EPOCH + Duration::from_secs(784_111_777 - 4);
        let until = |date: SystemTime| date.duration_since(now).unwrap_or_default().into();
        let mut headers = HeaderMap::new();
        let mut message = String::new();
        match name {
            "message" => message = String::from_utf8_lossy(value).into_owned(),
            _ => _ = headers.insert(name.parse::<HeaderName>().unwrap(), value.try_into().ok()?),
        }
        read(&headers, &message, until).first(HintSource::ALL).map(Span::as_millis)
    }

    const STATED: [(&str, &str, u64); 10] = [
        ("retry-after", "0", 0),
        ("retry-after", "120", 120_000),
        ("retry-after", "1.5", 1_500),
        ("retry-after-ms", "19922.2", 19_923),
        ("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT", 4_000),
        ("retry-after", "Sunday, 06-Nov-94 08:49:37 GMT", 4_000),
        ("retry-after", "Sun Nov  6 08:00:00 1994", 0),
        ("message", "Requested 1. Please try again in 174ms. Visit us.", 174),
        ("message", "Please try again in 18.642s.", 18_642),
        ("message", "Please try again in 1m9.696s. Visit us.", 69_696),
    ];

    #[test]
    fn every_form_of_hint_is_read() {
        for (name, value, milliseconds) in STATED {
            assert_eq!(wait(name, value.as_bytes()), Some(milliseconds), "{value}");
        }
    }

    #[test]
    fn nonsense_is_no_hint_and_a_huge_wait_stays_huge() {
        for value in ["", "-1", "NaN", "inf", "soon", "1,5", "0x10"] {
            assert_eq!(wait("retry-after", value.as_bytes()), None, "{value}");
        }
        assert!(wait("retry-after", b"1e300").unwrap() > Span::DAY.as_millis() * 49);
    }

    #[test]
    fn a_damaged_hint_is_read_only_if_a_digit_is_left() {
        let mut random = Stream::new(1, &["hints"]);
        for (name, value, _) in STATED.repeat(5_000) {
            let damaged = mutate(value.as_bytes(), &mut random);
            let has_digit = damaged.iter().any(u8::is_ascii_digit);
            assert!(wait(name, &damaged).is_none() || has_digit, "{damaged:?}");
        }
    }
}
