//! What is said of a sweep.

mod figures;

pub(super) use figures::CHARTS;

use super::chart::Colour;
use super::command::{Command, Replay};
use super::document::{Block, Cell, Document, Table};
use super::{Length, checks, comparison, series, tables};
use crate::metrics::brief;
use crate::numbers::counted;
use crate::results::BaselineComparison;
use crate::scenario::Scenario;
use crate::study::Sweep;

/// Rows beyond these are left to the CSV and the JSON.
const MOST_ROWS: usize = 120;
const SHOWN: [&str; 6] = [
    "success_rate",
    "attempts_per_job",
    "wasted_retries",
    "latency.p50",
    "latency.p99",
    "cost_usd",
];

pub(super) fn document(scenario: &Scenario, sweep: &Sweep, length: Length) -> Document {
    let heading = |title: &str| vec![Block::Heading(title.to_owned())];
    let first = &sweep.points[0].results;
    let sections = match length {
        Length::Terminal => vec![points(sweep), holds(sweep), failures(scenario, sweep)],
        Length::Summary => vec![
            holds(sweep),
            failures(scenario, sweep),
            vec![
                Block::Folded("Every point".to_owned(), points(sweep)),
                Block::Command(command(scenario, sweep)),
            ],
        ],
        Length::Page => vec![
            holds(sweep),
            failures(scenario, sweep),
            heading("Charts"),
            figures::all(scenario, sweep).into_iter().map(Block::from).collect(),
            heading("Points"),
            points(sweep),
            heading("Assumptions"),
            vec![Block::Note(format!(
                "At the first point, {}.",
                sweep.settings(&sweep.points[0]).join(", ")
            ))],
            comparison::assumptions(first),
            heading("Reproduce"),
            vec![Block::Command(command(scenario, sweep))],
            comparison::provenance(scenario, first),
        ],
    };
    let keys: Vec<&str> = sweep.vary.iter().map(|vary| vary.key.as_str()).collect();
    let sizes = [counted(sweep.points.len(), "point"), counted(first.seeds.len(), "seed")];
    let context =
        [&[format!("Sweep over {}", keys.join(" and "))], &sizes[..], &scenario.options.set]
            .concat();
    Document {
        title: scenario.name.clone(),
        context: context.join(" · "),
        blocks: sections.into_iter().flatten().collect(),
    }
}

fn command(scenario: &Scenario, sweep: &Sweep) -> Command {
    let options = &scenario.options;
    Command::new("sweep", scenario)
        .with(
            "--vary",
            sweep.vary.iter().map(|vary| format!("{}={}", vary.key, vary.values.join(","))),
        )
        .with("--set", &options.set)
        .with("--policy", &options.policies)
        .with("--seed", options.seed.map(|seed| seed.to_string()))
        .with("--runs", options.runs.map(|runs| runs.to_string()))
}

fn name(policies: &[&str], name: &str) -> Cell {
    Cell {
        colour: policies.iter().position(|known| *known == name).map(Colour::of_policy),
        ..name.into()
    }
}

fn at_most(mut table: Table, all: usize) -> Vec<Block> {
    table = table.without_empty_columns();
    let note = (all > MOST_ROWS).then(|| {
        Block::Note(format!("The first {MOST_ROWS} of {all} rows. The JSON has them all."))
    });
    [Block::Table(table)].into_iter().chain(note).collect()
}

fn holds(sweep: &Sweep) -> Vec<Block> {
    if sweep.holds.is_empty() {
        return vec![Block::Note(
            "Add a [[check]] to the scenario to see how far each policy holds.".to_owned(),
        )];
    }
    let policies = sweep.policies();
    let rows = sweep.holds.iter().take(MOST_ROWS).map(|it| {
        let summary = Cell::from(&it.summary).alarming_if(it.values.is_empty());
        vec![name(&policies, &it.policy), it.at.clone().unwrap_or_default().into(), summary]
    });
    let titles = ["policy", sweep.vary.get(1).map_or("", |second| &second.key), &sweep.vary[0].key];
    let table = Table::new(titles.map(|title| format!("<{title}")), rows);
    [Block::Caption("Where the checks hold".to_owned())]
        .into_iter()
        .chain(at_most(table, sweep.holds.len()))
        .collect()
}

/// The counts, and the failures of the first point that regressed or else the first that fails.
fn failures(scenario: &Scenario, sweep: &Sweep) -> Vec<Block> {
    let baselines = || sweep.points.iter().filter_map(|point| point.results.baseline.as_ref());
    let regressed = |baseline: &BaselineComparison| baseline.regressions().next().is_some();
    let mut blocks = Vec::from_iter(baselines().next().map(|_| {
        let compared = counted(baselines().filter(|it| !it.changes.is_empty()).count(), "point");
        Block::Text(format!(
            "Baseline: {compared} compared, {} regressed.",
            baselines().filter(|it| regressed(it)).count()
        ))
    }));
    let failing = || sweep.points.iter().filter(|point| !point.results.passed());
    if let Some(point) =
        failing().find(|point| point.results.baseline.iter().any(regressed)).or(failing().next())
    {
        let (all, settings) =
            (counted(sweep.points.len(), "point"), sweep.settings(point).join(", "));
        blocks.push(Block::Text(format!("Failed: {} of {all}. At {settings}:", failing().count())));
        let replay = Replay { scenario, results: &point.results, options: &[] };
        blocks.push(Block::Folded("What fails there".to_owned(), checks::failures(replay)));
    }
    blocks
}

fn points(sweep: &Sweep) -> Vec<Block> {
    let policies = sweep.policies();
    let all = || {
        sweep.points.iter().flat_map(|point| {
            point.results.ranked().into_iter().enumerate().map(move |(at, (_, it))| (point, at, it))
        })
    };
    let rows = all().take(MOST_ROWS).map(|(point, at, policy)| {
        let mut row: Vec<Cell> = point
            .values
            .iter()
            .map(|value| if at == 0 { value.as_str() } else { "" }.into())
            .collect();
        row.extend([tables::rank(&point.results, policy), name(&policies, &policy.name)]);
        row.extend(SHOWN.map(|metric| brief(policy.totals.get(metric), metric).into()));
        row.push(tables::checks(&point.results, policy));
        row
    });
    let keys = sweep
        .vary
        .iter()
        .map(|vary| format!("<{}", vary.key.rsplit('.').next().unwrap_or_default()));
    let titles =
        ["#", "<policy", "success", "tries/job", "wasted retries", "p50", "p99", "cost", "checks"];
    at_most(Table::new(keys.chain(titles.map(str::to_owned)), rows), all().count())
}

/// A row for each policy at each point.
pub(super) fn csv(sweep: &Sweep) -> String {
    let metrics = [
        &SHOWN[..],
        &[
            "jobs",
            "unfinished",
            "wasted_attempts",
            "finish",
            "throughput_rpm",
            "throughput_tpm",
            "truncated",
            "wasted_cost_usd",
            "cost_per_success_usd",
        ],
    ]
    .concat();
    let mut header: Vec<String> = sweep.vary.iter().map(|vary| series::text(&vary.key)).collect();
    header.extend(
        ["policy", "rank", "checks_hold"].iter().chain(&metrics).map(|title| (*title).to_owned()),
    );
    let all = sweep
        .points
        .iter()
        .flat_map(|point| point.results.policies.iter().map(move |policy| (point, policy)));
    let rows = all.map(|(point, policy)| {
        let mut row: Vec<String> =
            point.values.iter().chain([&policy.name]).map(|text| series::text(text)).collect();
        let standing = [
            policy.rank.map(|rank| rank.to_string()),
            point.holds(&policy.name).map(|it| it.to_string()),
        ];
        let values = policy
            .totals
            .get_all(metrics.iter().copied())
            .map(|value| value.map(|it| it.to_string()));
        row.extend(standing.into_iter().chain(values).map(Option::unwrap_or_default));
        row
    });
    series::csv(header, rows)
}
