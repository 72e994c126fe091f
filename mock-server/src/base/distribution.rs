//! Sizes and durations that vary from job to job.

use super::{ScalarOr, Span, Stream, Tokens};
use schemars::JsonSchema;
use serde::Deserialize;
use std::{f64::consts::LOG2_E, fmt};

/// The standard normal's 99th percentile.
const Z_99: f64 = 2.326_347_874_040_841;

/// A unit that a [`Distribution`] can be made of.
pub trait Quantity: Copy + Ord {
    /// In the unit's smallest steps.
    fn steps(self) -> u64;
    /// From the unit's smallest steps, saturating.
    fn from_steps(steps: u64) -> Self;
}

impl Quantity for Span {
    #[inline]
    fn steps(self) -> u64 {
        self.0
    }

    #[inline]
    fn from_steps(steps: u64) -> Self {
        Self(steps)
    }
}

impl Quantity for Tokens {
    #[inline]
    fn steps(self) -> u64 {
        self.count()
    }

    #[inline]
    fn from_steps(steps: u64) -> Self {
        Self(steps.try_into().unwrap_or(u32::MAX))
    }
}

/// A constant, or a random quantity.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "ScalarOr<T, Shape<T>>", bound = "T: Quantity + Deserialize<'de>")]
#[schemars(bound = "T: JsonSchema", rename = "{T}Distribution")]
pub enum Distribution<T> {
    /// Always the same.
    Constant(T),
    /// Anything between the two, both included.
    Uniform(T, T),
    /// Exponential with this mean.
    Exponential(T),
    /// Log-normal.
    Lognormal {
        /// Half of the draws are smaller.
        median: T,
        /// The standard deviation of the logarithm.
        sigma: f64,
    },
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
#[schemars(inline)]
enum Shape<T> {
    Uniform([T; 2]),
    Exponential(T),
    Lognormal { median: T, p99: T },
}

impl<T: Quantity> TryFrom<ScalarOr<T, Shape<T>>> for Distribution<T> {
    type Error = &'static str;

    fn try_from(written: ScalarOr<T, Shape<T>>) -> Result<Self, Self::Error> {
        use ScalarOr::{Compound, Scalar};
        match written {
            Scalar(value) => Ok(Self::Constant(value)),
            Compound(Shape::Uniform([low, high])) if low <= high => Ok(Self::Uniform(low, high)),
            Compound(Shape::Uniform(_)) => Err("this range is backwards\nput the lower end first"),
            Compound(Shape::Exponential(mean)) => Ok(Self::Exponential(mean)),
            Compound(Shape::Lognormal { median, p99 }) if median.steps() > 0 && p99 >= median => {
                Ok(Self::lognormal(median, p99))
            }
            Compound(Shape::Lognormal { .. }) => Err(
                "no log-normal has these figures\nuse a `median` above zero and a `p99` no smaller",
            ),
        }
    }
}

impl<T: Quantity> Distribution<T> {
    /// The log-normal with this median and 99th percentile.
    pub fn lognormal(median: T, p99: T) -> Self {
        let sigma = libm::log(p99.steps() as f64 / median.steps() as f64) / Z_99;
        Self::Lognormal { median, sigma }
    }

    /// One draw, to the nearest step of the unit.
    #[inline(always)]
    pub fn sample(&self, stream: &mut Stream) -> T {
        let scaled =
            |base: T, factor: f64| T::from_steps((base.steps() as f64 * factor + 0.5) as u64);
        match *self {
            Self::Constant(value) => value,
            Self::Uniform(low, high) => T::from_steps(stream.between(low.steps(), high.steps())),
            Self::Exponential(mean) => scaled(mean, stream.exponential()),
            Self::Lognormal { median, sigma } => {
                scaled(median, libm::exp2(sigma * LOG2_E * stream.normal()))
            }
        }
    }

    /// The mean, in the unit's smallest steps.
    pub fn mean(&self) -> f64 {
        match *self {
            Self::Constant(value) | Self::Exponential(value) => value.steps() as f64,
            Self::Uniform(low, high) => (low.steps() as f64 + high.steps() as f64) / 2.0,
            Self::Lognormal { median, sigma } => {
                median.steps() as f64 * libm::exp(sigma * sigma / 2.0)
            }
        }
    }
}

impl fmt::Display for Distribution<Span> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Constant(value) => write!(f, "{value}"),
            Self::Uniform(low, high) => write!(f, "uniform from {low} to {high}"),
            Self::Exponential(mean) => write!(f, "exponential with mean {mean}"),
            Self::Lognormal { median, sigma } => {
                let p99 = median.scaled(libm::exp(sigma * Z_99)) + Span(500);
                write!(f, "log-normal with median {median} and p99 {}", Span(p99.0 / 1000 * 1000))
            }
        }
    }
}
