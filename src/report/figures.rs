//! The charts of one scenario's results.

use super::chart::{
    Axis, Band, Bar, BarGroup, Bars, Body, Chart, Colour, Key, Lines, Mark, Panel, Piece, Series,
};
use super::series::align;
use crate::results::numbers::{compact, count, counted, duration, or_none, percent};
use crate::results::{PolicyResult, Results, Slice, Timeline};
use crate::scenario::Scenario;
use retrylab_mock::base::{Count, Span};
use retrylab_mock::model::PoolSpec;

/// Pools beyond these get no charts of their own.
const MOST_POOLS: usize = 3;
/// Slices in all the panels of a chart together, which bounds the size of the page.
const SLICES: usize = 2400;
/// A limit that is further above the data than this would flatten them, and is left off.
const FARTHEST_LIMIT: f64 = 5.0;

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

struct Figures<'a> {
    scenario: &'a Scenario,
    results: &'a Results,
    /// From best to worst, as many as there are colours to tell apart in panels.
    policies: Vec<(Colour, &'a PolicyResult)>,
}

/// One policy's counts over time, to be read as means per seed.
struct Track {
    colour: Colour,
    timeline: Timeline,
    runs: f64,
}

impl Track {
    fn at_ends(&self, values: impl Iterator<Item = Option<f64>>) -> Vec<(f64, Option<f64>)> {
        values
            .zip(1..)
            .map(|(value, end)| ((self.timeline.width() * end).as_secs(), value))
            .collect()
    }

    /// The rate in each slice, drawn at its middle and held to the edges.
    fn per_second(&self, count: fn(&Slice) -> u64) -> Vec<(f64, Option<f64>)> {
        let (width, slices) = (self.timeline.width().as_secs(), self.timeline.slices());
        let rate = |slice: &Slice| Some(count(slice) as f64 / self.runs / width);
        let middles =
            slices.iter().enumerate().map(|(at, slice)| ((at as f64 + 0.5) * width, rate(slice)));
        let last = (slices.len() as f64 * width, slices.last().and_then(rate));
        [(0.0, slices.first().and_then(rate))].into_iter().chain(middles).chain([last]).collect()
    }

    /// The count in the last minute, as a limit per minute would see it.
    fn per_minute(&self, count: fn(&Slice) -> u64) -> Vec<(f64, Option<f64>)> {
        let (sums, window) = self.timeline.trailing(Span::MINUTE, count);
        let mut points = self.at_ends(
            sums.into_iter().map(|sum| Some(sum as f64 / self.runs / window.as_minutes())),
        );
        points.insert(0, (0.0, if window > Span::MINUTE { points[0].1 } else { Some(0.0) }));
        points
    }

    fn allowance(&self) -> Series {
        // It is known only when an attempt meets it, and changes too slowly to need every slice.
        let mut points = self.at_ends(self.timeline.slices().iter().map(Slice::allowance));
        points.retain(|(_, allowance)| allowance.is_some());
        Series::new(Mark::Dashed, Colour::INK, points)
    }

    fn end(&self) -> f64 {
        (self.timeline.width() * self.timeline.slices().len() as u64).as_secs()
    }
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
            slices.any(|slice| slice.arrivals + slice.first_attempts + slice.retries > 0)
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

    /// Of one pool or of all, on one time axis.
    fn tracks(&self, pool: Option<usize>) -> Vec<Track> {
        let whole = self.policies.iter().map(|(_, policy)| policy.timeline());
        let part =
            self.policies.iter().filter_map(|(_, policy)| Some(policy.timelines[pool?].clone()));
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
            cause: it.error.name(),
        });
        Body::Lines(Lines {
            x: Axis::elapsed("time", tracks.first().map_or(1.0, Track::end)),
            y: Axis::from_zero(unit, Panel::heights(&panels)),
            bands: bands.collect(),
            panels,
        })
    }

    fn latency(&self) -> Chart {
        const STEPS: usize = 90;
        let most =
            self.policies.iter().map(|(_, policy)| policy.tally.succeeded).max().unwrap_or(0);
        // Further out, fewer than ten jobs would be left to measure.
        let nines = if most >= 10_000 { 3 } else { 2 };
        let curves = self.policies.iter().map(|&(colour, policy)| {
            let point = |step: usize| {
                let x = f64::from(nines) * step as f64 / STEPS as f64;
                (
                    x,
                    policy
                        .tally
                        .latency
                        .quantile(1.0 - libm::exp10(-x))
                        .map(|it| it.as_secs().max(1e-3)),
                )
            };
            let mark = if policy.rank.is_some() { Mark::Line } else { Mark::Dashed };
            (
                Self::label(policy),
                Self::succeed(policy),
                Series::new(mark, colour, (0..=STEPS).map(point).collect()),
            )
        });
        let (legend, panels) = Panel::overlay(curves.collect());
        let lines = Lines {
            x: Axis::percentiles(nines),
            y: Axis::durations("latency", Panel::heights(&panels)),
            bands: Vec::new(),
            panels,
        };
        let subtitle = "From arrival to success, queueing and backoff included. Jobs that fail are not in the curves, so read each with its success rate.";
        self.chart("latency", "Latency by percentile", subtitle, legend, Body::Lines(lines))
    }

    fn attempts(&self) -> Chart {
        let tracks = self.tracks(None);
        let panels = self.panels(&tracks, Self::succeed, |track| {
            vec![
                Series::new(
                    Mark::Area,
                    track.colour.pale(),
                    track.per_second(|it| it.first_attempts + it.retries),
                ),
                Series::new(Mark::Area, track.colour, track.per_second(|it| it.first_attempts)),
                Series::new(Mark::Line, Colour::INK, track.per_second(|it| it.successes)),
            ]
        });
        let legend = vec![
            Key::new(Mark::Area, Colour::GREY, "first attempts (solid)"),
            Key::new(Mark::Area, Colour::GREY.pale(), "retries, on top (pale)"),
            Key::new(Mark::Line, Colour::INK, "successes"),
        ];
        let subtitle = "What each policy sends, and what it gets for it.";
        self.chart(
            "attempts",
            "First attempts, retries and successes",
            subtitle,
            legend,
            self.over_time(&tracks, "per second", panels),
        )
    }

    fn wasted_retries(&self) -> Chart {
        let tracks = self.tracks(None);
        let total =
            |policy: &PolicyResult| format!("{} in all", count(policy.totals.wasted_retries));
        let panels = self.panels(&tracks, total, |track| {
            vec![Series::new(Mark::Area, track.colour, track.per_second(|it| it.wasted_retries))]
        });
        let body = self.over_time(&tracks, "wasted retries per second", panels);
        self.chart(
            "wasted-retries",
            "Wasted retries over time",
            "Retries that delivered no result, at the time they were sent.",
            Vec::new(),
            body,
        )
    }

    fn causes(&self) -> Chart {
        const MOST_CAUSES: usize = 3;
        let of = |policy: &PolicyResult, causes: &[&str]| -> f64 {
            causes.iter().map(|cause| policy.totals.wasted_retries_by_reply.get(cause)).sum()
        };
        let weight =
            |cause: &str| self.policies.iter().map(|(_, policy)| of(policy, &[cause])).sum::<f64>();
        let names = self
            .policies
            .iter()
            .take(1)
            .flat_map(|(_, policy)| &policy.totals.wasted_retries_by_reply.0);
        let mut causes: Vec<&str> =
            names.map(|(name, _)| *name).filter(|cause| weight(cause) > 0.0).collect();
        causes.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
        let (main, rest) = causes.split_at(if causes.len() > MOST_CAUSES {
            MOST_CAUSES - 1
        } else {
            causes.len()
        });
        let mut groups = Vec::from_iter((causes.len() != 1).then_some(("all causes", &causes[..])));
        groups.extend(main.chunks(1).map(|cause| (cause[0], cause)));
        groups.extend((!rest.is_empty()).then_some(("other causes", rest)));
        let groups = groups.into_iter().map(|(title, causes)| {
            let bars = self.policies.iter().map(|&(colour, policy)| {
                let total = of(policy, causes) + 0.0;
                let pieces = vec![Piece { from: 0.0, to: total, colour, thin: false }];
                Bar {
                    label: Self::label(policy),
                    note: Self::succeed(policy),
                    pieces,
                    figure: count(total),
                }
            });
            BarGroup { title: title.to_owned(), bars: bars.collect() }
        });
        let totals = self.policies.iter().map(|(_, policy)| policy.totals.wasted_retries);
        let bars =
            Bars { x: Axis::from_zero("wasted retries per run", totals), groups: groups.collect() };
        let subtitle = "Retries that delivered no result, by the reply that they got.";
        self.chart(
            "wasted-retries-by-cause",
            "Wasted retries by cause",
            subtitle,
            Vec::new(),
            Body::Bars(bars),
        )
    }

    /// The ramp covers all pools together, so it can share a chart only with the only pool.
    fn tokens(&self, pool: usize, name: String, to: &str, only_pool: bool) -> Chart {
        let tracks = self.tracks(Some(pool));
        let mut panels = self.panels(&tracks, Self::succeed, |track| {
            vec![
                Series::new(
                    Mark::Area,
                    track.colour.pale(),
                    track.per_minute(|it| it.admitted_tokens),
                ),
                Series::new(Mark::Area, track.colour, track.per_minute(|it| it.admitted_input)),
            ]
        });
        let mut legend = vec![
            Key::new(Mark::Area, Colour::GREY, "input (solid)"),
            Key::new(Mark::Area, Colour::GREY.pale(), "output and reserved, on top (pale)"),
        ];
        let limit = self.scenario.server.pools[pool].limits.tpm;
        let peak = Panel::heights(&panels).fold(0.0, f64::max);
        // Under a lower token limit the ramp cannot bind.
        let ramp = self.scenario.server.ramp.filter(|ramp| {
            only_pool
                && limit.is_none_or(|limit| limit.0 > ramp.floor.0)
                && ramp.floor.0 as f64 <= FARTHEST_LIMIT * peak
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
        self.chart(
            &name,
            &format!("Throughput in tokens{to}"),
            &subtitle,
            legend,
            self.over_time(&tracks, "tokens per minute", panels),
        )
    }

    fn requests(&self, pool: usize, name: String, to: &str) -> Chart {
        let tracks = self.tracks(Some(pool));
        let mut panels = self.panels(&tracks, Self::succeed, |track| {
            vec![
                Series::new(
                    Mark::Area,
                    track.colour.pale(),
                    track.per_minute(|it| it.first_attempts + it.retries - it.batched),
                ),
                Series::new(Mark::Area, track.colour, track.per_minute(|it| it.admitted)),
            ]
        });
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
        );
        self.chart(
            &name,
            &format!("Throughput in requests{to}"),
            &subtitle,
            legend,
            self.over_time(&tracks, "requests per minute", panels),
        )
    }

    fn ramp(&self) -> Chart {
        let tracks = self.tracks(None);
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

    fn backlog(&self) -> Chart {
        let tracks = self.tracks(None);
        let curves = tracks.iter().zip(&self.policies).map(|(track, (_, policy))| {
            let mut points =
                track.at_ends(track.timeline.backlog().map(|jobs| Some(jobs as f64 / track.runs)));
            points.insert(0, (0.0, Some(0.0)));
            let mark = if policy.rank.is_some() { Mark::Line } else { Mark::Dashed };
            (Self::label(policy), Self::succeed(policy), Series::new(mark, track.colour, points))
        });
        let (legend, panels) = Panel::overlay(curves.collect());
        let subtitle = "Jobs that have arrived and not ended. Giving up also empties a backlog.";
        self.chart(
            "backlog",
            "Backlog over time",
            subtitle,
            legend,
            self.over_time(&tracks, "jobs pending", panels),
        )
    }
}

/// Arrivals against each limit; `None` if there is no limit.
pub(super) fn demand(scenario: &Scenario, results: &Results) -> Option<Chart> {
    let figures = Figures::new(scenario, results);
    let policy = results.policies.iter().min_by_key(|policy| policy.timeline().width())?;
    let pools = figures.pools();
    let timelines = pools.iter().map(|&(at, _)| policy.timelines[at].until_last_arrival());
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

/// Each policy's worst job, with its attempts where its run was replayed.
pub(super) fn worst_jobs(scenario: &Scenario, results: &Results) -> Option<Chart> {
    const MOST_STEPS: usize = 120;
    let figures = Figures::new(scenario, results);
    let jobs = || {
        figures
            .policies
            .iter()
            .filter_map(|&(colour, policy)| Some((colour, policy, policy.worst_job.as_ref()?)))
    };
    let bars = jobs().map(|(colour, policy, job)| {
        let mut pieces = vec![Piece { from: 0.0, to: job.took, colour: colour.pale(), thin: true }];
        // Too many to tell apart are thinned out, counting back from the last.
        let steps = job.steps.iter().rev().step_by(job.steps.len().div_ceil(MOST_STEPS).max(1));
        pieces.extend(steps.map(|step| Piece {
            from: step.sent,
            to: step.ended,
            colour,
            thin: false,
        }));
        let ending = match (job.ending, job.steps.last()) {
            ("succeeded" | "unfinished", _) => job.ending.to_owned(),
            ("attempts" | "not_retried", Some(last)) => format!("failed: {}", last.reply),
            (cause, _) => format!("failed: {cause}"),
        };
        let note = format!("{}, {ending}", counted(job.attempts as usize, "attempt"));
        Bar { label: Figures::label(policy), note, pieces, figure: duration(job.took) }
    });
    let x = Axis::elapsed(
        "time since the job arrived",
        jobs().map(|(.., job)| job.took).reduce(f64::max)?,
    );
    let mut subtitle =
        "The job with the most attempts in any seed, and of those the slowest.".to_owned();
    if jobs().any(|(.., job)| job.steps.is_empty() && job.attempts > 0) {
        subtitle += " Single attempts are drawn only where the run can be replayed quickly.";
    }
    let legend = vec![
        Key::new(Mark::Area, Colour::GREY, "an attempt"),
        Key::new(Mark::Line, Colour::GREY.pale(), "queued or backing off"),
    ];
    let body = Body::Bars(Bars {
        x,
        groups: vec![BarGroup { title: String::new(), bars: bars.collect() }],
    });
    Some(figures.chart("worst-job", "The worst job under each policy", &subtitle, legend, body))
}
