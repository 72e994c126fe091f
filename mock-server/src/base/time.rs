//! Integer time. Arithmetic saturates, so the far future is `NEVER` and nothing overflows.

use super::Scalar;
use serde::{Serialize, Serializer};
use std::{fmt, ops, time::Duration};

/// A moment, in nanoseconds since the run began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub u64);

/// A length of time, in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub u64);

/// As seconds.
impl Serialize for Time {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        self.elapsed().serialize(output)
    }
}

/// As seconds.
impl Serialize for Span {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_f64(self.as_secs())
    }
}

impl Time {
    /// The start of the run.
    pub const ZERO: Self = Self(0);
    /// Later than any moment of any run.
    pub const NEVER: Self = Self(u64::MAX);

    /// The time since the start of the run.
    #[inline]
    pub const fn elapsed(self) -> Span {
        Span(self.0)
    }

    /// Seconds since the start of the run.
    #[inline]
    pub fn as_secs(self) -> f64 {
        self.elapsed().as_secs()
    }
}

impl Span {
    /// No time at all.
    pub const ZERO: Self = Self(0);
    /// The clock's resolution.
    pub const NANOSECOND: Self = Self(1);
    /// One millisecond.
    pub const MILLISECOND: Self = Self(1_000_000);
    /// One second.
    pub const SECOND: Self = Self::secs(1);
    /// One minute.
    pub const MINUTE: Self = Self::secs(60);
    /// One hour.
    pub const HOUR: Self = Self::secs(3_600);
    /// One day.
    pub const DAY: Self = Self::secs(86_400);
    /// The longest duration that a setting may state.
    pub const LONGEST: Self = Self::secs(366 * 86_400);
    /// A wait that does not end.
    pub const FOREVER: Self = Self(u64::MAX);

    /// Whole seconds.
    #[inline]
    pub const fn secs(seconds: u64) -> Self {
        Self(seconds.saturating_mul(1_000_000_000))
    }

    /// Whole milliseconds.
    #[inline]
    pub const fn millis(milliseconds: u64) -> Self {
        Self(milliseconds.saturating_mul(1_000_000))
    }

    /// The nearest span to `seconds`; zero if that is negative or not a number.
    #[inline]
    pub fn from_secs(seconds: f64) -> Self {
        Self((seconds * 1e9 + 0.5) as u64)
    }

    /// The length in seconds.
    #[inline]
    pub fn as_secs(self) -> f64 {
        self.0 as f64 / 1e9
    }

    /// The length in minutes.
    #[inline]
    pub fn as_minutes(self) -> f64 {
        self.0 as f64 / 60e9
    }

    /// The length in whole milliseconds, rounded down.
    #[inline]
    pub const fn as_millis(self) -> u64 {
        self.0 / 1_000_000
    }

    /// Multiplied by `factor`, to the nearest nanosecond.
    #[inline]
    pub fn scaled(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor + 0.5) as u64)
    }

    /// Rounded up to a multiple of `step`.
    #[inline]
    pub fn round_up(self, step: Self) -> Self {
        step * self.0.div_ceil(step.0)
    }
}

impl ops::Add<Span> for Time {
    type Output = Self;
    #[inline]
    fn add(self, span: Span) -> Self {
        Self(self.0.saturating_add(span.0))
    }
}

impl ops::AddAssign<Span> for Time {
    #[inline]
    fn add_assign(&mut self, span: Span) {
        *self = *self + span;
    }
}

impl ops::Sub for Time {
    type Output = Span;
    /// Zero if `earlier` is in fact later.
    #[inline]
    fn sub(self, earlier: Self) -> Span {
        Span(self.0.saturating_sub(earlier.0))
    }
}

impl ops::Add for Span {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl ops::Sub for Span {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl ops::Mul<u64> for Span {
    type Output = Self;
    #[inline]
    fn mul(self, times: u64) -> Self {
        Self(self.0.saturating_mul(times))
    }
}

impl From<Duration> for Span {
    fn from(duration: Duration) -> Self {
        Self(duration.as_nanos().try_into().unwrap_or(u64::MAX))
    }
}

impl From<Span> for Duration {
    fn from(span: Span) -> Self {
        Self::from_nanos(span.0)
    }
}

impl TryFrom<Scalar> for Span {
    type Error = String;

    fn try_from(scalar: Scalar) -> Result<Self, String> {
        const ADVICE: &str = r#"write it like "500ms", "30s", "5m" or "1h30m""#;
        let text = scalar.into_text();
        if text.starts_with('-') {
            return Err(format!("a duration cannot be negative, but this is `{text}`\n{ADVICE}"));
        }
        // In lower case, `5M` is five minutes and not five months.
        match humantime::parse_duration(&text.to_lowercase()).map(Self::from) {
            Ok(span) if span <= Self::LONGEST => Ok(span),
            Ok(_) => Err(format!("`{text}` is too long\nthe limit for a duration is 366 days")),
            Err(_) if text.parse().is_ok_and(f64::is_finite) => {
                Err(format!("the duration `{text}` has no unit\ndid you mean \"{text}s\"?"))
            }
            Err(_) => Err(format!("`{text}` is not a duration\n{ADVICE}")),
        }
    }
}

crate::scalar_setting!(Span, "A duration with its unit, such as \"500ms\" or \"1h30m\"");

/// As a setting would state it: `500ms`, `1.5s`, `1h30m`.
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::ZERO {
            return f.write_str("0s");
        }
        if *self < Self::SECOND {
            return write!(f, "{}ms", self.0 as f64 / 1e6);
        }
        let (hours, minutes) = (self.0 / Self::HOUR.0, self.0 % Self::HOUR.0 / Self::MINUTE.0);
        let seconds = Self(self.0 % Self::MINUTE.0).as_secs();
        for (amount, unit) in [(hours as f64, "h"), (minutes as f64, "m"), (seconds, "s")] {
            if amount > 0.0 {
                write!(f, "{amount}{unit}")?;
            }
        }
        Ok(())
    }
}
