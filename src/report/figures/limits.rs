//! Throughput and demand against the limits, each in the unit that its limit counts.

use super::{Figures, Track, sends};
use crate::numbers::{compact, listed};
use crate::report::chart::{Chart, Colour, Key, Mark, Panel, Series};
use crate::report::series::align;
use crate::results::{Results, Slice};
use crate::scenario::Scenario;
use retrylab_mock::base::Count;
use retrylab_mock::model::ProjectConfig;

/// A limit that is further above the data than this would flatten them, and is left off.
const FARTHEST_LIMIT: f64 = 5.0;

/// The level line of a limit, or else words that say why there is none.
fn limit_line(
    name: &str,
    limit: Option<Count>,
    panels: &mut [Panel],
    legend: &mut Vec<Key>,
) -> String {
    let Some(limit) = limit.map(|limit| limit.0 as f64) else {
        return format!("There is no {name} limit.");
    };
    let all = panels.iter().flat_map(|panel| &panel.series).flat_map(|series| &series.points);
    let (end, peak) =
        all.fold((0.0, 0.0), |(end, peak), &(x, y)| (x.max(end), y.unwrap_or(0.0).max(peak)));
    if limit > FARTHEST_LIMIT * peak {
        return format!("The limit of {} {name} is far above the chart.", compact(limit));
    }
    let line = Series::new(Mark::Line, Colour::INK, vec![(0.0, Some(limit)), (end, Some(limit))]);
    panels.iter_mut().for_each(|panel| panel.series.push(line.clone()));
    legend.push(Key::new(Mark::Line, Colour::INK, format!("limit, {} {name}", compact(limit))));
    String::new()
}

impl Figures<'_> {
    /// A count per minute in a pale area, and a part of it in a solid one.
    fn stacked(
        &self,
        tracks: &[Track],
        whole: fn(&Slice) -> u64,
        part: fn(&Slice) -> u64,
    ) -> Vec<Panel> {
        self.panels(tracks, Self::succeed, |track| {
            let areas = [(track.colour.pale(), whole), (track.colour, part)];
            areas
                .map(|(colour, count)| Series::new(Mark::Area, colour, track.per_minute(count)))
                .into()
        })
    }

    /// Each covers only a part of what is drawn, so it gets words and no line.
    fn project_limits(&self, unit: &str, limit: fn(&ProjectConfig) -> Option<Count>) -> String {
        let projects = self.scenario.server.projects.iter();
        let limits = projects.filter_map(|(name, project)| {
            Some(format!("{} {unit} for {name}", compact(limit(project)?.0 as f64)))
        });
        match &limits.collect::<Vec<_>>()[..] {
            [] => String::new(),
            limits => format!(" Projects' limits are not drawn: {}.", listed(limits)),
        }
    }

    /// The ramp covers all pools together, so it can share a chart only with the only pool.
    pub(super) fn tokens(&self, pool: usize, name: String, to: &str, only_pool: bool) -> Chart {
        let tracks = self.tracks(Some(pool), sends);
        let mut panels = self.stacked(&tracks, |it| it.admitted_tokens, |it| it.admitted_input);
        let mut legend = vec![
            Key::new(Mark::Area, Colour::GREY, "input (solid)"),
            Key::new(Mark::Area, Colour::GREY.pale(), "output and reserved, on top (pale)"),
        ];
        let limit = self.scenario.server.pools[pool].limits.tpm;
        let inputs = tracks.iter().flat_map(|track| track.per_minute(|it| it.admitted_input));
        let peak = inputs.filter_map(|(_, tokens)| tokens).fold(0.0, f64::max);
        let met = self.policies.iter().any(|(_, it)| it.totals.replies.get("slow_down") > 0.0);
        // Far above the input, or under a lower token limit, its line would only mislead.
        let ramp = self.scenario.server.ramp.filter(|ramp| {
            let is_near = limit.is_none_or(|limit| limit.0 > ramp.floor.0)
                && ramp.floor.0 as f64 <= 2.0 * peak;
            only_pool && (met || is_near)
        });
        let mut subtitle =
            "Tokens admitted in the last 60 seconds. TPM limits the whole height".to_owned();
        if ramp.is_some() {
            panels
                .iter_mut()
                .zip(&tracks)
                .for_each(|(panel, track)| panel.series.push(track.allowance()));
            legend.push(Key::new(Mark::Dashed, Colour::INK, "ramp allowance, for input"));
            subtitle += ", and the ramp only the input";
        }
        let absent = limit_line("TPM", limit, &mut panels, &mut legend);
        subtitle += &format!(". Unused allowance lets a burst pass above a line. {absent}");
        subtitle += &self.project_limits("TPM", |project| project.tpm);
        self.chart(
            &name,
            &format!("Throughput in tokens{to}"),
            &subtitle,
            legend,
            self.over_time(&tracks, "tokens per minute", panels),
        )
    }

    pub(super) fn requests(&self, pool: usize, name: String, to: &str) -> Chart {
        let tracks = self.tracks(Some(pool), sends);
        let sent = |it: &Slice| it.first_attempts + it.retries - it.batched;
        let mut panels = self.stacked(&tracks, sent, |it| it.admitted);
        let mut legend = vec![
            Key::new(Mark::Area, Colour::GREY, "admitted (solid)"),
            Key::new(Mark::Area, Colour::GREY.pale(), "refused, on top (pale)"),
        ];
        let absent = limit_line(
            "RPM",
            self.scenario.server.pools[pool].limits.rpm,
            &mut panels,
            &mut legend,
        );
        let subtitle = format!(
            "Requests sent in the last 60 seconds. One that a later limit refuses still counts against RPM. {absent}"
        ) + &self.project_limits("RPM", |project| project.rpm);
        self.chart(
            &name,
            &format!("Throughput in requests{to}"),
            &subtitle,
            legend,
            self.over_time(&tracks, "requests per minute", panels),
        )
    }

    pub(super) fn ramp(&self) -> Chart {
        let tracks = self.tracks(None, sends);
        let panels = self.panels(&tracks, Self::succeed, |track| {
            vec![
                Series::new(Mark::Area, track.colour, track.per_minute(|it| it.admitted_input)),
                track.allowance(),
            ]
        });
        let legend = vec![Key::new(Mark::Dashed, Colour::INK, "ramp allowance")];
        let subtitle = "Input tokens admitted in the last 60 seconds, for all models together.";
        self.chart(
            "throughput-ramp",
            "Throughput against the ramp",
            subtitle,
            legend,
            self.over_time(&tracks, "input tokens per minute", panels),
        )
    }
}

/// Arrivals against each limit; `None` if there is no limit.
pub(in crate::report) fn demand(scenario: &Scenario, results: &Results) -> Option<Chart> {
    let figures = Figures::new(scenario, results);
    let policy = results.policies.iter().min_by_key(|policy| policy.timeline().width())?;
    let pools = figures.pools();
    let timelines =
        pools.iter().map(|&(at, _)| policy.timelines[at].until_last(|slice| slice.arrivals > 0));
    let runs = policy.tally.runs.max(1) as f64;
    let tracks = align(timelines.collect(), 400).into_iter().map(|timeline| Track {
        colour: Colour::GREY,
        timeline,
        runs,
    });
    let tracks: Vec<Track> = tracks.collect();
    let mut panels = Vec::new();
    for (track, (_, pool)) in tracks.iter().zip(&pools) {
        let loads = [
            ("requests", "RPM", pool.limits.rpm, track.per_minute(|it| it.arrivals)),
            ("tokens", "TPM", pool.limits.tpm, track.per_minute(|it| it.arriving_tokens)),
        ];
        for (unit, name, limit, points) in loads {
            let Some(limit) = limit.map(|limit| limit.0 as f64) else { continue };
            let shares = points
                .into_iter()
                .map(|(time, load)| (time, load.map(|load| 100.0 * load / limit)));
            let line = Series::new(
                Mark::Line,
                Colour::INK,
                vec![(0.0, Some(100.0)), (track.end(), Some(100.0))],
            );
            let series = vec![Series::new(Mark::Area, track.colour, shares.collect()), line];
            panels.push(Panel {
                title: format!("{unit} to {}", pool.name),
                note: format!("{} {name}", compact(limit)),
                series,
            });
        }
    }
    let legend = vec![Key::new(Mark::Line, Colour::INK, "the limit")];
    let subtitle = "What arrived in the last 60 seconds, before any policy touches it.";
    (!panels.is_empty()).then(|| {
        figures.chart(
            "demand",
            "Demand against the limits",
            subtitle,
            legend,
            figures.over_time(&tracks, "% of the limit", panels),
        )
    })
}
