//! When jobs arrive.

use super::config::{ArrivalsConfig, Burst};
use super::trace::{Rows, Trace};
use retrylab_mock::base::{Count, Problem, Rate, Share, Span, Stream, Time};
use retrylab_mock::model::Size;
use std::{path::Path, sync::Arc};

/// A pattern of arrivals, checked and with its trace read.
#[derive(Clone, Debug)]
pub(crate) enum Arrivals {
    /// Evenly spaced, from time zero.
    Constant(Rate),
    /// At random: jobs a second at each time, linear between them. The first time is zero.
    Random(Vec<(Span, f64)>),
    /// Many together.
    Burst(Burst),
    /// As a file records them.
    Trace(Arc<Trace>),
}

/// What the scenario says about all of its traffic.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    /// When arrivals stop.
    pub(crate) duration: Option<Span>,
    /// What the amount of traffic is multiplied by.
    pub(crate) scale: f64,
}

impl Arrivals {
    pub(super) fn new(
        config: &ArrivalsConfig,
        duration: Option<Span>,
        folder: &Path,
    ) -> Result<Self, Problem> {
        const ENDLESS: &str = "these arrivals never stop\nset `duration` at the top of the file";
        let steady = |key, rate: Rate| {
            let idle =
                "a rate of zero sends nothing\nuse a rate above zero, or remove this traffic";
            Problem::require(rate.count > 0.0, key, idle)?;
            Problem::require(duration.is_some(), key, ENDLESS).map(|()| rate)
        };
        match config {
            ArrivalsConfig::Constant(rate) => steady("constant", *rate).map(Self::Constant),
            ArrivalsConfig::Poisson(rate) => {
                Ok(Self::Random(vec![(Span::ZERO, steady("poisson", *rate)?.per_second())]))
            }
            ArrivalsConfig::Profile(points) => {
                profile(points, duration).map_err(|it| it.within("profile"))
            }
            ArrivalsConfig::Burst(burst) => {
                let check = || {
                    let late = "the burst comes after arrivals have stopped\nraise `duration`, or remove it";
                    Problem::require(duration.is_none_or(|end| burst.at < end), "at", late)?;
                    Problem::require(
                        burst.every.is_none() || duration.is_some(),
                        "every",
                        ENDLESS,
                    )?;
                    let apart =
                        burst.every.is_none_or(|every| every > Span::ZERO && every >= burst.over);
                    Problem::require(
                        apart,
                        "every",
                        "these bursts overlap\nuse a period above zero and no shorter than `over`",
                    )
                };
                check().map(|()| Self::Burst(*burst)).map_err(|problem| problem.within("burst"))
            }
            ArrivalsConfig::Trace(config) => match Trace::read(config, folder) {
                Ok(trace) => Ok(Self::Trace(Arc::new(trace))),
                Err(problem) => Err(problem.within("trace")),
            },
        }
    }

    /// About how many jobs arrive in one run.
    pub(crate) fn expected_jobs(&self, extent: Extent) -> f64 {
        let end = extent.duration.unwrap_or(Span::FOREVER);
        let unscaled = match self {
            Self::Constant(rate) => rate.per_second() * end.as_secs(),
            Self::Random(points) => segments(points, extent).map(|segment| segment.jobs()).sum(),
            Self::Burst(burst) => {
                let bursts = burst.every.map_or(1, |every| (end - burst.at).0.div_ceil(every.0));
                burst.count.0 as f64 * bursts as f64
            }
            Self::Trace(trace) => trace.summary().jobs as f64,
        };
        unscaled * extent.scale
    }

    /// Jobs a minute at time zero, before scaling, if this is traffic that was already running.
    pub(super) fn steady_rate(&self) -> f64 {
        match self {
            Self::Constant(rate) => rate.per_minute(),
            Self::Random(points) => points[0].1 * 60.0,
            Self::Trace(trace) if trace.summary().span > Span::ZERO => {
                // A few rows within a second are not a sustained rate.
                trace.summary().jobs as f64 / trace.summary().span.max(Span::MINUTE).as_minutes()
            }
            Self::Trace(_) | Self::Burst(_) => 0.0,
        }
    }

    pub(super) fn times(&self, extent: Extent, seed: u64, name: &str) -> Times<'_> {
        let stream = Stream::new(seed, &["arrivals", name]);
        let pattern = match self {
            Self::Constant(rate) => {
                Pattern::Constant(Rate { count: rate.count * extent.scale, ..*rate })
            }
            Self::Random(points) => {
                let mut ahead: Vec<Segment> = segments(points, extent).collect();
                ahead.reverse();
                Pattern::Random { ahead, passed: 0.0 }
            }
            Self::Burst(burst) => {
                let count = Count(((burst.count.0 as f64 * extent.scale).round() as u64).max(1));
                Pattern::Burst(Burst { count, ..*burst })
            }
            Self::Trace(trace) => {
                let rows = Box::new(trace.rows(Stream::new(seed, &["spread", name])));
                Pattern::Trace { rows, row: Arrival::at(Time::ZERO), copies: 0 }
            }
        };
        let end = Time::ZERO + extent.duration.unwrap_or(Span::FOREVER);
        Times { pattern, stream, scale: extent.scale, end, count: 0 }
    }
}

fn profile(points: &[(Span, Rate)], duration: Option<Span>) -> Result<Arrivals, Problem> {
    if let Some(early) = points.windows(2).position(|pair| pair[1].0 < pair[0].0) {
        return Err(Problem::at(
            early + 1,
            "this point is earlier than the last\nput the points in order of time",
        ));
    }
    if points.iter().all(|(_, rate)| rate.count == 0.0) {
        return Err(Problem::new(
            "this profile sends nothing\nwrite points like [[\"0s\", \"10/s\"], [\"5m\", \"50/s\"]]",
        ));
    }
    if duration.is_none() && points.iter().all(|(at, _)| *at == Span::ZERO) {
        return Err(Problem::new(
            "this profile has no length\nadd a later point, or set `duration`",
        ));
    }
    let level_start = std::iter::once((Span::ZERO, points[0].1));
    let all = level_start.chain(points.iter().copied());
    Ok(Arrivals::Random(all.map(|(at, rate)| (at, rate.per_second())).collect()))
}

/// A stretch of time over which the rate, in jobs a second, changes linearly.
#[derive(Clone, Copy, Debug)]
struct Segment {
    start: Span,
    seconds: f64,
    rate: f64,
    slope: f64,
}

impl Segment {
    #[inline]
    fn jobs(&self) -> f64 {
        (self.rate + self.slope * self.seconds / 2.0) * self.seconds
    }

    /// When `jobs` are expected to have arrived: the root of the rate's integral.
    #[inline]
    fn time_of(&self, jobs: f64) -> Span {
        let rate_then = (self.rate * self.rate + 2.0 * self.slope * jobs).max(0.0).sqrt();
        self.start + Span::from_secs(2.0 * jobs / (self.rate + rate_then))
    }
}

fn segments(points: &[(Span, f64)], extent: Extent) -> impl Iterator<Item = Segment> + '_ {
    let (last_time, last_rate) = points[points.len() - 1];
    let end = extent.duration.unwrap_or(last_time);
    let ends = points[1..].iter().copied().chain([(end, last_rate)]);
    points.iter().zip(ends).filter(move |((start, _), (to, _))| *start < end.min(*to)).map(
        move |(&(start, rate), (to, final_rate))| Segment {
            start,
            seconds: (to.min(end) - start).as_secs(),
            rate,
            slope: (final_rate - rate) / (to - start).as_secs(),
        },
    )
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Arrival {
    pub(super) at: Time,
    pub(super) opens_burst: bool,
    /// What a trace records.
    pub(super) size: Size,
}

impl Arrival {
    #[inline]
    fn at(at: Time) -> Self {
        Self { at, opens_burst: false, size: Size::default() }
    }
}

enum Pattern<'a> {
    Constant(Rate),
    /// `ahead` ends with the current segment, in which `passed` jobs were expected so far.
    Random {
        ahead: Vec<Segment>,
        passed: f64,
    },
    Burst(Burst),
    Trace {
        rows: Box<Rows<'a>>,
        row: Arrival,
        copies: u64,
    },
}

/// One seed's arrivals, in order.
pub(super) struct Times<'a> {
    pattern: Pattern<'a>,
    stream: Stream,
    scale: f64,
    end: Time,
    count: u64,
}

impl Iterator for Times<'_> {
    type Item = Arrival;

    #[inline]
    fn next(&mut self) -> Option<Arrival> {
        let number = self.count;
        self.count += 1;
        let arrival = match &mut self.pattern {
            Pattern::Constant(rate) => {
                Arrival::at(Time((number as f64 * rate.per.0 as f64 / rate.count + 0.5) as u64))
            }
            Pattern::Random { ahead, passed } => {
                *passed += self.stream.exponential() / self.scale;
                while *passed >= ahead.last()?.jobs() {
                    *passed -= ahead.pop()?.jobs();
                }
                Arrival::at(Time::ZERO + ahead.last()?.time_of(*passed))
            }
            Pattern::Burst(burst) => {
                let (earlier, position) = (number / burst.count.0, number % burst.count.0);
                let start = burst.at + burst.every.unwrap_or(Span::FOREVER) * earlier;
                let offset =
                    u128::from(burst.over.0) * u128::from(position) / u128::from(burst.count.0);
                Arrival {
                    opens_burst: position == 0,
                    ..Arrival::at(Time::ZERO + start + Span(offset as u64))
                }
            }
            Pattern::Trace { rows, row, copies } => {
                while *copies == 0 {
                    let next = rows.next()?;
                    *row = Arrival { size: next.size, ..Arrival::at(next.at) };
                    *copies = self.scale as u64
                        + u64::from(self.stream.chance(Share(self.scale.fract())));
                }
                *copies -= 1;
                *row
            }
        };
        (arrival.at < self.end).then_some(arrival)
    }
}
