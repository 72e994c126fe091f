//! The charts of one scenario's results.

mod limits;
mod policies;
mod track;

pub(super) use limits::demand;
pub(super) use policies::worst_jobs;

use super::chart::{Axis, Band, Body, Chart, Colour, Key, Lines, Panel, Series};
use super::series::align;
use crate::numbers::{counted, or_none, percent};
use crate::results::{PolicyResult, Results, Slice};
use crate::scenario::Scenario;
use retrylab_mock::model::PoolSpec;
use track::Track;

/// Pools beyond these get no charts of their own.
const MOST_POOLS: usize = 3;
/// Slices in all the panels of a chart together, which bounds the size of the page.
const SLICES: usize = 2400;

/// Of every chart that may be drawn.
pub(super) fn names() -> Vec<String> {
    let once = [
        "latency",
        "attempts",
        "wasted-retries",
        "wasted-retries-by-cause",
        "throughput-ramp",
        "backlog",
        "demand",
        "worst-job",
    ];
    let pools = (0..MOST_POOLS)
        .flat_map(|at| [pool_name("throughput", at), pool_name("throughput-requests", at)]);
    once.map(str::to_owned).into_iter().chain(pools).collect()
}

fn pool_name(stem: &str, position: usize) -> String {
    if position == 0 { stem.to_owned() } else { format!("{stem}-{}", position + 1) }
}

/// Hours of waiting for a batch would squeeze a chart of requests into a corner.
fn sends(slice: &Slice) -> bool {
    slice.first_attempts + slice.retries > 0
}

struct Figures<'a> {
    scenario: &'a Scenario,
    results: &'a Results,
    /// From best to worst, as many as there are colours to tell apart in panels.
    policies: Vec<(Colour, &'a PolicyResult)>,
}

pub(super) fn of_policies(scenario: &Scenario, results: &Results) -> Vec<Chart> {
    let figures = Figures::new(scenario, results);
    let mut charts =
        vec![figures.latency(), figures.attempts(), figures.wasted_retries(), figures.causes()];
    let pools = figures.pools();
    for (at, &(position, pool)) in pools.iter().enumerate() {
        let to = if pools.len() > 1 { format!(" to {}", pool.name) } else { String::new() };
        charts.push(figures.tokens(position, pool_name("throughput", at), &to, pools.len() == 1));
        charts.push(figures.requests(position, pool_name("throughput-requests", at), &to));
    }
    charts.extend((pools.len() > 1 && scenario.server.ramp.is_some()).then(|| figures.ramp()));
    charts.push(figures.backlog());
    charts
}

impl<'a> Figures<'a> {
    fn new(scenario: &'a Scenario, results: &'a Results) -> Self {
        let ranked = results.ranked().into_iter().take(Panel::MOST);
        Self {
            scenario,
            results,
            policies: ranked.map(|(at, policy)| (Colour::of_policy(at), policy)).collect(),
        }
    }

    fn chart(
        &self,
        name: &str,
        title: &str,
        subtitle: &str,
        legend: Vec<Key>,
        body: Body,
    ) -> Chart {
        let mut footer =
            format!("{} · {}", self.scenario.name, counted(self.results.seeds.len(), "seed"));
        if self.policies.len() < self.results.policies.len() {
            footer += &format!(
                " · the best {} of {} policies",
                self.policies.len(),
                self.results.policies.len()
            );
        }
        Chart {
            name: name.to_owned(),
            title: title.to_owned(),
            subtitle: subtitle.trim().to_owned(),
            footer,
            legend,
            body,
        }
    }

    /// The pools that anything was sent to.
    fn pools(&self) -> Vec<(usize, &'a PoolSpec)> {
        let is_used = |at: usize| {
            let mut slices =
                self.policies.iter().flat_map(|(_, policy)| policy.timelines[at].slices());
            slices.any(|slice| slice.arrivals > 0 || sends(slice))
        };
        self.scenario
            .server
            .pools
            .iter()
            .enumerate()
            .filter(|(at, _)| is_used(*at))
            .take(MOST_POOLS)
            .collect()
    }

    /// Of one pool or of all, on one time axis that ends soon after the last slice that `counts`.
    fn tracks(&self, pool: Option<usize>, counts: fn(&Slice) -> bool) -> Vec<Track> {
        let whole = self.policies.iter().map(|(_, policy)| policy.timeline().until_last(counts));
        let part = self
            .policies
            .iter()
            .filter_map(|(_, policy)| Some(policy.timelines[pool?].until_last(counts)));
        let timelines =
            align(part.chain(whole).collect(), (SLICES / self.policies.len().max(1)).min(400));
        let tracks = timelines.into_iter().zip(&self.policies);
        tracks
            .map(|(timeline, &(colour, policy))| Track {
                colour,
                timeline,
                runs: policy.tally.runs.max(1) as f64,
            })
            .collect()
    }

    fn label(policy: &PolicyResult) -> String {
        format!("{}{}", policy.name, if policy.rank.is_none() { " (reference)" } else { "" })
    }

    fn succeed(policy: &PolicyResult) -> String {
        format!("{} succeed", or_none(policy.totals.success_rate, percent))
    }

    fn panels(
        &self,
        tracks: &[Track],
        note: fn(&PolicyResult) -> String,
        series: impl Fn(&Track) -> Vec<Series>,
    ) -> Vec<Panel> {
        let panel = |(track, (_, policy)): (&Track, &(Colour, &PolicyResult))| Panel {
            title: Self::label(policy),
            note: note(policy),
            series: series(track),
        };
        tracks.iter().zip(&self.policies).map(panel).collect()
    }

    fn over_time(&self, tracks: &[Track], unit: &str, panels: Vec<Panel>) -> Body {
        let incidents = self.scenario.server.config.incident.iter();
        let bands = incidents.map(|it| Band {
            from: it.at.as_secs(),
            to: it.period().end.as_secs(),
            cause: it
                .model
                .as_ref()
                .map_or(it.error.to_string(), |model| format!("{} on {model}", it.error)),
        });
        Body::Lines(Lines {
            x: Axis::elapsed("time", tracks.first().map_or(1.0, Track::end)),
            y: Axis::from_zero(unit, Panel::heights(&panels)),
            bands: bands.collect(),
            panels,
        })
    }
}
