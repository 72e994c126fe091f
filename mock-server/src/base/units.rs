//! Quantities as scenarios write them. Parsing refuses what is negative, infinite or not a number.

use super::{Scalar, Span};
use crate::scalar_setting;
use serde::{Serialize, Serializer};
use std::{fmt, ops};

/// A finite number that is not negative; in quotes it may end in `K`, `M` or `B`.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Number(pub f64);

impl Number {
    const LARGEST: f64 = 1e15;
}

impl TryFrom<Scalar> for Number {
    type Error = String;

    fn try_from(scalar: Scalar) -> Result<Self, String> {
        let text = scalar.into_text();
        let plain = text.to_ascii_lowercase().replace('_', "");
        let exponents = [('k', "e3"), ('m', "e6"), ('b', "e9")];
        let expanded = exponents.iter().find_map(|(suffix, exponent)| {
            Some(format!("{}{exponent}", plain.strip_suffix(*suffix)?.trim_end()))
        });
        match expanded.unwrap_or(plain).parse::<f64>() {
            Ok(number) if number < 0.0 => {
                Err(format!("`{text}` is negative\nuse a number that is zero or more"))
            }
            Ok(number) if number <= Self::LARGEST => Ok(Self(number.abs())),
            Ok(number) if number.is_finite() => {
                Err(format!("`{text}` is too large\nthe limit for a number is 10^15"))
            }
            _ => Err(format!(
                "`{text}` is not a finite number\nwrite it like 1500, 0.5 or \"1.5M\", without commas"
            )),
        }
    }
}

scalar_setting!(Number, "A number that is not negative, such as 0.5 or \"1.5M\"");

fn whole_number(scalar: Scalar) -> Result<u64, String> {
    let Number(number) = scalar.try_into()?;
    if number.fract() == 0.0 {
        Ok(number as u64)
    } else {
        Err(format!("`{number}` is not a whole number\ndid you mean {}?", number.ceil()))
    }
}

/// A whole number, at least one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Count(pub u64);

impl TryFrom<Scalar> for Count {
    type Error = String;

    fn try_from(scalar: Scalar) -> Result<Self, String> {
        match whole_number(scalar)? {
            0 => Err("this cannot be zero\nuse 1 or more".to_owned()),
            count => Ok(Self(count)),
        }
    }
}

scalar_setting!(Count, "A whole number from 1, such as 500 or \"4M\"");

/// With thousands separators.
impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            0..1000 => write!(f, "{}", self.0),
            _ => write!(f, "{},{:03}", Self(self.0 / 1000), self.0 % 1000),
        }
    }
}

/// The size of one request or reply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Tokens(pub u32);

impl Tokens {
    /// As an amount that can be summed or set against a limit.
    #[inline]
    pub const fn count(self) -> u64 {
        self.0 as u64
    }
}

impl TryFrom<Scalar> for Tokens {
    type Error = String;

    fn try_from(scalar: Scalar) -> Result<Self, String> {
        let count = whole_number(scalar)?;
        count.try_into().map(Self).map_err(|_| {
            format!("{count} tokens is too many for one request\nthe limit is {}", u32::MAX)
        })
    }
}

scalar_setting!(Tokens, "A number of tokens, such as 2000 or \"128K\"");

/// A fraction that is not negative: `0.2` or `"20%"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Share(pub f64);

impl Share {
    /// All of it.
    pub const WHOLE: Self = Self(1.0);

    /// Fails at `key` if this is more than the whole.
    pub fn at_most_whole(self, key: &str) -> Result<(), super::Problem> {
        let message =
            format!("this cannot be above 100%\nwrite a share like 0.2 or \"20%\", not {}", self.0);
        super::Problem::require(self <= Self::WHOLE, key, &message)
    }
}

impl TryFrom<Scalar> for Share {
    type Error = String;

    fn try_from(scalar: Scalar) -> Result<Self, String> {
        let text = scalar.into_text();
        let Some(percent) = text.strip_suffix('%') else {
            return Ok(Self(text.parse::<Number>()?.0));
        };
        // Moving the point in the text makes "99.9%" the very same float as 0.999.
        let Number(percent) = percent.parse()?;
        format!("{percent}e-2").parse().map(|Number(share)| Self(share))
    }
}

scalar_setting!(Share, "A share, such as 0.2 or \"20%\"");

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", (self.0 * 1e8).round() / 1e6)
    }
}

/// How often something happens: `"100/s"`, `"600/min"`, `"5/10s"`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    /// How many in each period.
    pub count: f64,
    /// The period; never zero.
    pub per: Span,
}

impl Rate {
    /// Events a second.
    pub fn per_second(self) -> f64 {
        self.count / self.per.as_secs()
    }

    /// Events a minute.
    pub fn per_minute(self) -> f64 {
        self.count / self.per.as_minutes()
    }
}

impl TryFrom<Scalar> for Rate {
    type Error = String;

    fn try_from(scalar: Scalar) -> Result<Self, String> {
        let text = scalar.into_text();
        let not_a_rate =
            || format!("`{text}` is not a rate\nwrite it like \"100/s\", \"600/min\" or \"50/h\"");
        let slashed = text.to_lowercase().replace(" per ", "/");
        let (count, period) = slashed.split_once('/').ok_or_else(not_a_rate)?;
        let Number(count) = count.parse()?;
        let period = period.trim();
        let one = if period.starts_with(char::is_alphabetic) { "1" } else { "" };
        match format!("{one}{period}").parse() {
            Ok(per) if per > Span::ZERO => Ok(Self { count, per }),
            _ => Err(not_a_rate()),
        }
    }
}

scalar_setting!(Rate, "A rate with its unit, such as \"100/s\" or \"600/min\"");

/// US dollars, in whole billionths so that sums do not depend on their order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Usd(pub u64);

/// As dollars.
impl Serialize for Usd {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_f64(self.dollars())
    }
}

impl Usd {
    /// The amount in dollars.
    pub fn dollars(self) -> f64 {
        self.0 as f64 / 1e9
    }
}

impl ops::AddAssign for Usd {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.0 = self.0.saturating_add(other.0);
    }
}

impl TryFrom<Scalar> for Usd {
    type Error = String;

    fn try_from(scalar: Scalar) -> Result<Self, String> {
        let Number(dollars) = scalar.into_text().trim_start_matches('$').parse()?;
        Ok(Self((dollars * 1e9).round() as u64))
    }
}

scalar_setting!(Usd, "US dollars, such as 250 or \"$250\"");
