//! What a run over real sockets has to say about itself.

use super::document::{Block, Cell, Table};
use crate::metrics::{Unit, brief};
use crate::numbers::{self, NONE};
use crate::results::{Difference, LiveResults, Results, Stop, Timing};

/// The target, whether the run was cut short, how late requests left, and how a simulation differs.
pub(super) fn blocks(results: &Results) -> Vec<Block> {
    let Some(live) = &results.live else { return Vec::new() };
    let target = live.target.as_deref().unwrap_or("the embedded mock");
    let pace =
        if live.speed == 1.0 { String::new() } else { format!(" at {} times speed", live.speed) };
    let mut notes = vec![format!("Sent over HTTP to {target}{pace}.")];
    notes.extend(live.stopped.iter().map(|stop| format!("PARTIAL: {}.", why_stopped(stop))));
    notes.extend(why_distorted(live).map(|cause| format!("DISTORTED: {cause}.")));
    let worst = live.timing.iter().filter_map(|it| it.send_lag.p99).reduce(f64::max);
    let most = live.timing.iter().map(|it| it.most_in_flight).max().unwrap_or(0);
    notes.extend(worst.map(|lag| {
        let (lag, most) = (numbers::duration(lag), numbers::count(most as f64));
        format!("Send lag p99 {lag}; at most {most} in flight.")
    }));
    for (policy, timing) in results.policies.iter().zip(&live.timing) {
        if let (Some(p50), Some(p99)) = (timing.first_token.p50, timing.first_token.p99) {
            let [p50, p99] = [p50, p99].map(numbers::duration);
            notes.push(format!("First token under {}: p50 {p50}, p99 {p99}.", policy.name));
        }
        let unknown = policy.totals.unknown_statuses.iter();
        let counts: Vec<String> = unknown
            .map(|(status, &count)| format!("{} with status {status}", numbers::count(count)))
            .collect();
        if !counts.is_empty() {
            notes.push(format!("Unknown replies under {}: {}.", policy.name, counts.join(", ")));
        }
    }
    let titles = ["<policy", "metric", "live", "simulated", "difference"].map(str::to_owned);
    let differences = Table::new(titles, live.comparison.iter().map(row));
    let differences = (!live.comparison.is_empty()).then_some(Block::Table(differences));
    notes.into_iter().map(Block::Text).chain(differences).collect()
}

/// Why these results are not those of the whole scenario, and on a second line what to do.
pub(crate) fn shortcoming(live: &LiveResults) -> Option<String> {
    let lighter = match live.speed {
        speed if speed > 1.0 => "lower --speed, or allow more lag with --max-lag",
        _ => "lower the traffic, free a core, or allow more lag with --max-lag",
    };
    let Some(stop) = &live.stopped else {
        return why_distorted(live)
            .map(|cause| format!("the results are distorted: {cause}\n{lighter}"));
    };
    let advice = match stop {
        Stop::Interrupted => "",
        Stop::MaxRequests => "raise --max-requests, or shorten the scenario",
        Stop::Behind => lighter,
        Stop::Exhausted(_) => {
            "set `concurrency` or `deadline` on the traffic, or raise `ulimit -n`"
        }
    };
    Some(format!("the results are partial: {}\n{advice}", why_stopped(stop)).trim_end().to_owned())
}

fn why_stopped(stop: &Stop) -> &str {
    match stop {
        Stop::Interrupted => "the run was interrupted",
        Stop::MaxRequests => "the run reached --max-requests",
        Stop::Behind => "the run could not keep up, and stopped when it was far behind",
        Stop::Exhausted(cause) => cause,
    }
}

fn why_distorted(live: &LiveResults) -> Option<String> {
    let late: &Timing = live.timing.iter().find(|timing| !timing.kept_up())?;
    let who =
        if late.send_lag.p99 > Some(late.max_lag) { "the sender" } else { "the embedded mock" };
    let [lag, most] = [late.lag(), late.max_lag].map(numbers::duration);
    Some(format!("{who} could not keep up under {} (lag p99 {lag}, allowed {most})", late.policy))
}

fn row(it: &Difference) -> Vec<Cell> {
    let show = |value| brief(value, it.metric);
    let difference = match it.difference.zip(it.simulated) {
        None => NONE.to_owned(),
        Some((0.0, _)) => "0".to_owned(),
        Some((by, _)) if Unit::of(it.metric) == Unit::Share => format!("{:+.2} points", by * 100.0),
        Some((by, simulated)) if simulated > 0.0 => format!("{:+.1}%", by / simulated * 100.0),
        Some(_) => format!("+{}", show(it.difference)),
    };
    let cells =
        [it.policy.clone(), it.metric.into(), show(it.live), show(it.simulated), difference];
    cells.iter().map(Cell::from).collect()
}
