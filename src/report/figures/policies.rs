//! What each policy costs in time and in attempts.

use super::{Figures, sends};
use crate::numbers::{count, counted, duration};
use crate::report::chart::{
    Axis, Bar, BarGroup, Bars, Body, Chart, Colour, Key, Lines, Mark, Panel, Piece, Series,
};
use crate::results::{PolicyResult, Results};
use crate::scenario::Scenario;

impl Figures<'_> {
    pub(super) fn latency(&self) -> Chart {
        const STEPS: usize = 90;
        let most =
            self.policies.iter().map(|(_, policy)| policy.tally.succeeded).max().unwrap_or(0);
        // Further out, fewer than ten jobs would be left to measure.
        let nines = if most >= 10_000 { 3 } else { 2 };
        let curves = self.policies.iter().map(|&(colour, policy)| {
            let quantile = policy.tally.latency.quantiles();
            let point = |step: usize| {
                let x = f64::from(nines) * step as f64 / STEPS as f64;
                (x, quantile(1.0 - libm::exp10(-x)).map(|it| it.as_secs().max(1e-3)))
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

    pub(super) fn attempts(&self) -> Chart {
        let tracks = self.tracks(None, |_| true);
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

    pub(super) fn wasted_retries(&self) -> Chart {
        let tracks = self.tracks(None, sends);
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

    pub(super) fn causes(&self) -> Chart {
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

    pub(super) fn backlog(&self) -> Chart {
        let tracks = self.tracks(None, |_| true);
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

/// Each policy's worst job, with its attempts where its run was replayed.
pub(in crate::report) fn worst_jobs(scenario: &Scenario, results: &Results) -> Option<Chart> {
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
