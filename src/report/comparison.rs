//! What is said of one scenario's results, and in which order, in each of the three lengths.

use super::command::Replay;
use super::document::{Block, Document, Table};
use super::{Length, checks, figures, live, tables};
use crate::metrics::Scope;
use crate::numbers::{compact, count, counted};
use crate::results::{RULE, Results};
use crate::scenario::Scenario;

/// More kinds of traffic than this are left to the JSON.
const MOST_PARTS: usize = 12;

const PRESSURE: &str = "Peak amplification is the peak rate of attempts over the peak rate of new \
    work. Recovery, where there is an incident, runs from its end until failures and backlog are normal.";

pub(super) fn document(replay: Replay<'_>, length: Length) -> Document {
    let Replay { scenario, results, .. } = replay;
    let sections = match length {
        Length::Terminal => vec![
            vec![Block::Table(tables::comparison(results, false))],
            by_traffic(scenario, results),
            refusals(results),
            if scenario.server.config.incident.is_empty() { Vec::new() } else { pressure(results) },
            live::blocks(replay.results),
            findings(results),
            vec![verdict(results)],
            rule(results),
            collapses(replay),
            checks::outcome(replay),
        ],
        Length::Summary => {
            let details = [
                by_traffic(scenario, results),
                refusals(results),
                pressure(results),
                rule(results),
            ];
            vec![
                vec![verdict(results), Block::Table(tables::comparison(results, false))],
                checks::outcome(replay),
                live::blocks(replay.results),
                findings(results),
                collapses(replay),
                vec![Block::Folded("Details".to_owned(), details.into_iter().flatten().collect())],
                vec![Block::Command(replay.command(None, None))],
            ]
        }
        Length::Page => page(replay),
    };
    Document {
        title: scenario.name.clone(),
        context: context(replay),
        blocks: sections.into_iter().flatten().collect(),
    }
}

fn page(replay: Replay<'_>) -> Vec<Vec<Block>> {
    let Replay { scenario, results, .. } = replay;
    let heading = |title: &str| vec![Block::Heading(title.to_owned())];
    let every_check =
        || Block::Folded("Every check".to_owned(), vec![Block::Table(checks::table(results))]);
    let intervals = "Counts are means per run, with 95% intervals under them. Latency runs from arrival to success, and leaves out jobs that failed. Wasted attempts are those that delivered no result.";
    let mut checked = checks::outcome(replay);
    checked.extend((!results.checks.is_empty()).then(every_check));
    vec![
        vec![verdict(results)],
        live::blocks(replay.results),
        heading("Comparison"),
        vec![Block::Table(tables::comparison(results, true)), Block::Note(intervals.to_owned())],
        rule(results),
        checked,
        gaps(results),
        by_traffic(scenario, results),
        pressure(results),
        vec![Block::Note(PRESSURE.to_owned())],
        vec![Block::Folded("By cause, by size and by seed".to_owned(), breakdowns(replay))],
        heading("Charts"),
        figures::of_policies(scenario, results).into_iter().map(Block::from).collect(),
        heading("Findings"),
        vec![Block::Findings(results.findings.clone())],
        collapses(replay),
        demand(scenario, results),
        heading("Worst job"),
        worst_job(replay),
        heading("Assumptions"),
        assumptions(results),
        heading("Reproduce"),
        vec![Block::Command(replay.command(None, None))],
        provenance(scenario, results),
    ]
}

fn context(Replay { scenario, results, .. }: Replay<'_>) -> String {
    let mut parts = Vec::from_iter(scenario.server.config.tier.map(|tier| tier.name.clone()));
    let jobs = results.policies.iter().map(|policy| policy.totals.jobs).fold(0.0, f64::max);
    parts.push(format!("{} jobs a run", count(jobs.round())));
    parts.push(counted(results.seeds.len(), "seed"));
    parts.extend(results.live.as_ref().map(|_| "over HTTP".to_owned()));
    let established = results.scenario.established_input_tpm;
    parts.extend(
        established.map(|tokens| format!("ramp established at {} input TPM", compact(tokens))),
    );
    parts.extend(results.scenario.set.iter().cloned());
    parts.join(" · ")
}

fn verdict(results: &Results) -> Block {
    let mut reasons = results.verdict.reasons.clone();
    reasons.extend(results.robustness.as_ref().map(|robustness| robustness.summary.clone()));
    Block::Verdict(results.verdict.headline.clone(), reasons)
}

fn rule(results: &Results) -> Vec<Block> {
    let mut notes = Vec::from_iter((!results.comparisons.is_empty()).then_some(RULE));
    let has_reference = results.policies.iter().any(|policy| policy.rank.is_none());
    notes.extend(
        has_reference
            .then_some("A ref row knows the server's state, as no client can, and is not ranked."),
    );
    if notes.is_empty() { Vec::new() } else { vec![Block::Note(notes.join(" "))] }
}

fn captioned(caption: impl Into<String>, tables: impl IntoIterator<Item = Table>) -> Vec<Block> {
    let mut blocks: Vec<Block> =
        tables.into_iter().filter(|table| !table.rows.is_empty()).map(Block::Table).collect();
    if !blocks.is_empty() {
        blocks.insert(0, Block::Caption(caption.into()));
    }
    blocks
}

fn findings(results: &Results) -> Vec<Block> {
    vec![Block::Caption("Findings".to_owned()), Block::Findings(results.findings.clone())]
}

fn by_traffic(scenario: &Scenario, results: &Results) -> Vec<Block> {
    let kinds =
        scenario.traffic.iter().zip(&scenario.pinned).filter(|_| scenario.traffic.len() > 1);
    let tables = kinds.take(MOST_PARTS).flat_map(|(traffic, pinned)| {
        let keeps = pinned.as_ref().map(|policy| format!(" (pinned to {})", policy.name));
        let caption = format!("Traffic: {}{}", traffic.name, keeps.unwrap_or_default());
        captioned(caption, [tables::part(results, &Scope::Traffic(traffic.name.clone()))])
    });
    let hidden = scenario.traffic.len().saturating_sub(MOST_PARTS);
    tables
        .chain((hidden > 0).then(|| Block::Note(format!("The JSON has {hidden} more."))))
        .collect()
}

fn refusals(results: &Results) -> Vec<Block> {
    captioned("Wasted attempts by cause", tables::refusals(results))
}

fn pressure(results: &Results) -> Vec<Block> {
    captioned("Load and cost", [tables::pressure(results)])
}

fn gaps(results: &Results) -> Vec<Block> {
    let first = results.verdict.leaders.first().map_or("", String::as_str);
    captioned(format!("Difference from {first}, paired by seed"), [tables::gaps(results)])
}

fn breakdowns(replay: Replay<'_>) -> Vec<Block> {
    let results = replay.results;
    let mut blocks = refusals(results);
    blocks
        .extend(captioned("Jobs without a result, by what ended them", tables::failures(results)));
    let sizes =
        results.policies.iter().take(1).filter(|it| it.sizes.len() > 1).flat_map(|it| &it.sizes);
    for (size, metrics) in sizes {
        let caption = format!("Input tokens: {size} ({} jobs a run)", count(metrics.jobs));
        blocks.extend(captioned(caption, [tables::part(results, &Scope::Size(*size))]));
    }
    if results.seeds.len() > 1 {
        blocks.extend(captioned("The worst seed", [tables::worst_seeds(results)]));
        let first =
            results.ranked().first().and_then(|(_, policy)| Some((*policy, policy.worst_seed?)));
        blocks.extend(first.map(|(policy, worst)| {
            Block::Command(replay.command(Some(&policy.name), Some(worst.seed)))
        }));
    }
    blocks
}

fn collapses(replay: Replay<'_>) -> Vec<Block> {
    let collapsed = replay.results.ranked().into_iter().filter_map(|(_, policy)| {
        let worst = policy.worst_seed.filter(|worst| worst.collapsed)?;
        let success = crate::numbers::percent(worst.success_rate);
        let text = format!(
            "{} does far worse under seed {}, where {success} succeed:",
            policy.name, worst.seed
        );
        Some([
            Block::Text(text),
            Block::Command(replay.command(Some(&policy.name), Some(worst.seed))),
        ])
    });
    collapsed.flatten().collect()
}

fn demand(scenario: &Scenario, results: &Results) -> Vec<Block> {
    let mut blocks = Vec::from_iter(figures::demand(scenario, results).map(Block::from));
    blocks.extend(captioned("Peak demand, before any retry", [tables::demand(results)]));
    blocks.extend(captioned("The same against each tier", [tables::tiers(results)]));
    blocks.push(Block::Note("A tier that does not fit the busiest minute can still serve work that may wait. To find how much traffic your checks allow, sweep over scale.".to_owned()));
    blocks
}

fn worst_job(replay: Replay<'_>) -> Vec<Block> {
    let Replay { scenario, results, .. } = replay;
    let mut blocks = Vec::from_iter(figures::worst_jobs(scenario, results).map(Block::from));
    blocks.extend(captioned(
        "How many requests one job can become",
        [tables::layers(scenario, results)],
    ));
    let first = results
        .ranked()
        .first()
        .and_then(|(_, policy)| Some((*policy, policy.worst_job.as_ref()?)));
    if let Some((policy, job)) = first.filter(|_| replay.results.live.is_none()) {
        blocks.push(Block::Note(format!(
            "Under {}, the worst is job {} of seed {}. To list its attempts:",
            policy.name, job.job, job.seed
        )));
        blocks.push(Block::Command(
            replay
                .command(Some(&policy.name), Some(job.seed))
                .with("--attempts", ["attempts.jsonl"]),
        ));
    }
    blocks
}

pub(super) fn assumptions(results: &Results) -> Vec<Block> {
    let mut blocks = Vec::new();
    if let Some(robustness) = &results.robustness {
        blocks.push(Block::Text(robustness.summary.clone()));
        let first = results.verdict.leaders.first().map_or("", String::as_str);
        let caption = format!("Reruns, with the success and p99 of {first}");
        blocks.extend(captioned(caption, [tables::reruns(results, &robustness.reruns)]));
    }
    blocks.extend(captioned("The server", [tables::assumptions(results)]));
    blocks.push(Block::Note("Documented: OpenAI states it. Observed: it fits what users have recorded. Assumed: nothing is published. Scenario: this scenario sets it.".to_owned()));
    blocks.extend(captioned("The policies", tables::models(results)));
    blocks
}

pub(super) fn provenance(scenario: &Scenario, results: &Results) -> Vec<Block> {
    let [first, last] = [results.seeds.first(), results.seeds.last()]
        .map(|seed| seed.unwrap_or(scenario.seeds.start()));
    let seeds =
        if first == last { format!("seed {first}") } else { format!("seeds {first} to {last}") };
    let mut blocks = vec![Block::Note(format!(
        "retrylab {}, {seeds}, scenario SHA-256 {}.",
        results.version, scenario.sha256
    ))];
    blocks.extend(
        scenario
            .traces()
            .map(|trace| Block::Note(format!("Trace {trace}. XXH128 {}.", trace.xxh128))),
    );
    blocks.push(Block::Folded(
        "The scenario".to_owned(),
        vec![Block::Listing(scenario.source.text.clone())],
    ));
    blocks
}
