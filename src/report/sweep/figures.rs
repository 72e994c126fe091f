//! The charts of a sweep: lines over one key, heat maps over two, and the frontier.

use crate::metrics::{Metrics, brief};
use crate::numbers::{counted, percent};
use crate::report::chart::{
    Axis, Body, Chart, Colour, Heat, HeatPanel, Key, Lines, Mark, Panel, Series, Tile, extremes,
};
use crate::scenario::Scenario;
use crate::study::Sweep;

pub(in crate::report) const CHARTS: [&str; 5] =
    ["sweep-success", "sweep-latency", "sweep-wasted-retries", "sweep-cost", "sweep-frontier"];

/// Points in all the panels of a chart together, which bounds the size of the page.
const MOST_MARKS: usize = 2000;

struct Measure {
    metric: &'static str,
    title: &'static str,
    unit: &'static str,
    value: fn(&Metrics) -> Option<f64>,
}

const MEASURES: [Measure; 4] = [
    Measure {
        metric: "success_rate",
        title: "Success rate",
        unit: "jobs that succeed",
        value: |it| it.success_rate,
    },
    Measure {
        metric: "latency.p99",
        title: "p99 latency",
        unit: "p99 latency",
        value: |it| it.latency.p99,
    },
    Measure {
        metric: "wasted_retries",
        title: "Wasted retries",
        unit: "wasted retries per run",
        value: |it| Some(it.wasted_retries),
    },
    Measure {
        metric: "cost_per_success_usd",
        title: "Cost per success",
        unit: "dollars per success",
        value: |it| it.cost_per_success_usd,
    },
];

/// One policy at every point: its totals, and whether its checks hold.
struct Row<'a> {
    name: String,
    colour: Colour,
    is_reference: bool,
    points: Vec<(Option<&'a Metrics>, bool)>,
}

impl Row<'_> {
    fn values(&self, measure: &Measure) -> impl Iterator<Item = Option<f64>> {
        self.points.iter().map(|(metrics, _)| metrics.and_then(measure.value))
    }

    fn success(&self) -> String {
        let (least, most) = extremes(self.values(&MEASURES[0]).flatten()).unwrap_or_default();
        let [least, most] = [least, most].map(percent);
        if least == most { format!("{most} succeed") } else { format!("{least} to {most} succeed") }
    }
}

pub(super) fn all(scenario: &Scenario, sweep: &Sweep) -> Vec<Chart> {
    let names = sweep.policies();
    let shown = names.iter().take((MOST_MARKS / sweep.points.len()).clamp(1, Panel::MOST));
    let rows = shown.enumerate().map(|(position, &name)| {
        let points = sweep.points.iter().map(|point| {
            (point.policy(name).map(|it| &it.totals), point.holds(name) != Some(false))
        });
        let is_reference = sweep.points[0].policy(name).is_some_and(|policy| policy.rank.is_none());
        let name = format!("{name}{}", if is_reference { " (reference)" } else { "" });
        Row { name, is_reference, colour: Colour::of_policy(position), points: points.collect() }
    });
    let rows: Vec<Row<'_>> = rows.collect();
    let mut footer =
        format!("{} · {}", scenario.name, counted(sweep.points[0].results.seeds.len(), "seed"));
    if rows.len() < names.len() {
        footer += &format!(" · the first {} of {} policies", rows.len(), names.len());
    }
    let keys: Vec<&str> = sweep.vary.iter().map(|vary| vary.key.as_str()).collect();
    let measured = MEASURES.iter().map(|measure| {
        let drawn = if keys.len() == 1 {
            lines(sweep, &rows, measure)
        } else {
            heat(sweep, &rows, measure)
        };
        (format!("{} by {}", measure.title, keys.join(" and ")), drawn)
    });
    let all = measured.chain([("Wasted retries against latency".to_owned(), frontier(&rows))]);
    let chart = |((title, (subtitle, legend, body)), name): ((String, Drawn), &str)| Chart {
        name: name.to_owned(),
        title,
        subtitle,
        footer: footer.clone(),
        legend,
        body,
    };
    all.zip(CHARTS).map(chart).collect()
}

/// A subtitle, a legend and a body.
type Drawn = (String, Vec<Key>, Body);

fn lines(sweep: &Sweep, rows: &[Row<'_>], measure: &Measure) -> Drawn {
    let vary = &sweep.vary[0];
    let places =
        vary.numbers().unwrap_or_else(|| (0..vary.values.len()).map(|at| at as f64).collect());
    let curves = rows.iter().map(|row| {
        let mut points: Vec<_> = places.iter().copied().zip(row.values(measure)).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        (row.name.clone(), row.success(), Series::new(Mark::Trail, row.colour, points))
    });
    let (mut legend, mut panels) = Panel::overlay(curves.collect());
    let last = panels.len() - 1;
    for (at, row) in rows.iter().enumerate() {
        let all = places.iter().copied().zip(row.values(measure)).zip(&row.points);
        let failing = all.filter(|(_, (_, holds))| !holds).map(|(point, _)| point);
        panels[at.min(last)].series.push(Series::new(Mark::Rings, row.colour, failing.collect()));
    }
    if rows.iter().flat_map(|row| &row.points).any(|(_, holds)| !holds) {
        legend.push(Key::new(Mark::Rings, Colour::GREY, "a check fails"));
    }
    let y = match measure.metric {
        "success_rate" => Axis::shares(measure.unit, Panel::heights(&panels)),
        "latency.p99" => Axis::durations(measure.unit, Panel::heights(&panels)),
        _ => Axis::from_zero(measure.unit, Panel::heights(&panels)),
    };
    let x = Axis::chosen(&vary.key, places.into_iter().zip(vary.values.iter().cloned()).collect());
    (String::new(), legend, Body::Lines(Lines { x, y, panels, bands: Vec::new() }))
}

fn heat(sweep: &Sweep, rows: &[Row<'_>], measure: &Measure) -> Drawn {
    let (least, most) =
        extremes(rows.iter().flat_map(|row| row.values(measure)).flatten()).unwrap_or_default();
    let (best, worst) =
        if measure.metric == "success_rate" { (most, least) } else { (least, most) };
    // Figures that read the same must not look different.
    let is_flat = brief(Some(best), measure.metric) == brief(Some(worst), measure.metric);
    let panels = rows.iter().map(|row| {
        let tiles = row.values(measure).zip(&row.points).map(|(value, (metrics, holds))| {
            let success = (measure.metric == "latency.p99")
                .then(|| brief(metrics.and_then(|it| it.success_rate), "success_rate"));
            Tile {
                heat: value
                    .map(|value| if is_flat { 0.0 } else { (value - best) / (worst - best) }),
                figures: [brief(value, measure.metric)].into_iter().chain(success).collect(),
                failed: !holds,
            }
        });
        HeatPanel { title: row.name.clone(), note: row.success(), tiles: tiles.collect() }
    });
    let legend =
        [0.0, 0.25, 0.5, 0.75, 1.0].into_iter().take(if is_flat { 1 } else { 5 }).map(|share| {
            Key::new(
                Mark::Area,
                Colour::heat(share),
                brief(Some(best + share * (worst - best)), measure.metric),
            )
        });
    let [x, y] = [0, 1].map(|at| (sweep.vary[at].key.clone(), sweep.vary[at].values.clone()));
    let mut subtitle = "Darker is worse, and a cross marks a failed check.".to_owned();
    subtitle.extend(
        (measure.metric == "latency.p99").then_some(" Under each latency is its success rate."),
    );
    (subtitle, legend.collect(), Body::Heat(Heat { x, y, panels: panels.collect() }))
}

/// Giving up is both cheap and fast, so only points that succeed about as well as any can qualify.
fn frontier(rows: &[Row<'_>]) -> Drawn {
    const NEAR_THE_BEST: f64 = 0.01;
    let rivals = rows.iter().filter(|row| !row.is_reference);
    let best = rivals.flat_map(|row| row.values(&MEASURES[0])).flatten().fold(0.0, f64::max);
    let bar = (best - NEAR_THE_BEST).max(0.0);
    let points = |row: &Row<'_>, qualified: bool| -> Vec<(f64, Option<f64>)> {
        let all = row.points.iter().filter_map(|(metrics, holds)| Some(((*metrics)?, holds)));
        let chosen = all.filter(|(it, holds)| {
            it.latency.p99.is_some() && (**holds && it.success_rate >= Some(bar)) == qualified
        });
        chosen.map(|(it, _)| (it.wasted_retries, it.latency.p99)).collect()
    };
    let mut best: Vec<_> =
        rows.iter().filter(|row| !row.is_reference).flat_map(|row| points(row, true)).collect();
    best.sort_by(|a, b| a.partial_cmp(b).expect("figures are finite"));
    best.dedup_by(|next, last| next.1 >= last.1);
    let curves = rows.iter().map(|row| {
        (row.name.clone(), row.success(), Series::new(Mark::Dots, row.colour, points(row, true)))
    });
    let (mut legend, mut panels) = Panel::overlay(curves.collect());
    let last = panels.len() - 1;
    for (at, row) in rows.iter().enumerate() {
        panels[at.min(last)]
            .series
            .insert(0, Series::new(Mark::Rings, row.colour, points(row, false)));
    }
    panels.iter_mut().for_each(|panel| {
        panel.series.insert(0, Series::new(Mark::Dashed, Colour::INK, best.clone()))
    });
    legend.extend((best.len() > 1).then(|| Key::new(Mark::Dashed, Colour::INK, "the frontier")));
    let x = Axis::from_zero(
        MEASURES[2].unit,
        rows.iter().flat_map(|row| row.values(&MEASURES[2])).flatten(),
    );
    let y = Axis::durations(MEASURES[1].unit, Panel::heights(&panels));
    let subtitle = format!(
        "A mark for each point; lower and further left is better. It is hollow, and off the frontier, if a check fails or under {} succeed.",
        percent(bar)
    );
    (subtitle, legend, Body::Lines(Lines { x, y, panels, bands: Vec::new() }))
}
