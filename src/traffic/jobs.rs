//! One seed's jobs, from all kinds of traffic, in order of arrival.

use super::arrivals::{Arrival, Times};
use super::{Extent, Traffic};
use retrylab_mock::base::{Stream, Time};
use retrylab_mock::model::{Latency, LatencyConfig, ServerSpec, Size};
use std::cmp::Reverse;
use std::collections::{BinaryHeap, binary_heap::PeekMut};

/// One piece of the user's work. Every policy meets the same jobs under the same seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Job {
    /// Its place in the order of arrival, from zero.
    pub(crate) id: u32,
    /// A position in the scenario's traffic.
    pub(crate) traffic: u16,
    /// Whether it is the first of a burst.
    pub(crate) opens_burst: bool,
    /// When it is meant to arrive; latency counts from here.
    pub(crate) arrival: Time,
    /// Its token counts.
    pub(crate) size: Size,
    /// How fast its own model serves it.
    pub(crate) latency: Latency,
}

struct Source<'a> {
    traffic: &'a Traffic,
    times: Times<'a>,
    upcoming: Option<Arrival>,
    sizes: [Stream; 3],
    latency: LatencyConfig,
    latencies: Stream,
}

/// Jobs, made as they are asked for.
pub(crate) struct Jobs<'a> {
    sources: Vec<Source<'a>>,
    /// Ties go to the traffic that the scenario lists first.
    soonest: BinaryHeap<Reverse<(Time, u16)>>,
    made: u32,
}

impl<'a> Jobs<'a> {
    /// The jobs of `seed`. Streams are named after their traffic, so that adding another kind of
    /// traffic changes none of them.
    pub(crate) fn new(
        traffic: &'a [Traffic],
        extent: Extent,
        server: &ServerSpec,
        seed: u64,
    ) -> Self {
        let source = |traffic: &'a Traffic| {
            let stream = |purpose| Stream::new(seed, &[purpose, &traffic.name]);
            let mut times = traffic.arrivals.times(extent, seed, &traffic.name);
            Source {
                traffic,
                upcoming: times.next(),
                times,
                sizes: ["input", "output", "max_tokens"].map(stream),
                latency: server.model(traffic.route.model).latency,
                latencies: stream("latency"),
            }
        };
        let sources: Vec<Source<'a>> = traffic.iter().map(source).collect();
        let firsts = sources
            .iter()
            .zip(0..)
            .filter_map(|(source, at)| Some(Reverse((source.upcoming?.at, at))));
        Self { soonest: firsts.collect(), sources, made: 0 }
    }
}

impl Iterator for Jobs<'_> {
    type Item = Job;

    #[inline]
    fn next(&mut self) -> Option<Job> {
        let mut soonest = self.soonest.peek_mut()?;
        let Reverse((at, traffic)) = *soonest;
        let source = &mut self.sources[usize::from(traffic)];
        let arrival = std::mem::replace(&mut source.upcoming, source.times.next())?;
        match source.upcoming {
            // Rounding must not put an arrival before the one that it follows.
            Some(next) => *soonest = Reverse((next.at.max(at), traffic)),
            None => _ = PeekMut::pop(soonest),
        }
        self.made += 1;
        Some(Job {
            id: self.made - 1,
            traffic,
            opens_burst: arrival.opens_burst,
            arrival: at,
            size: source.traffic.size(arrival.size, &mut source.sizes),
            latency: source.latency.sample(&mut source.latencies),
        })
    }
}
