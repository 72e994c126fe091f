//! The data behind the charts, as CSV.

use super::document::printable;
use crate::results::{Results, Timeline};

/// Ends every header, and marks the file as ours to replace.
pub(super) const MARK: &str = ",retrylab_version\n";

/// Text that a spreadsheet will not take for a formula.
pub(super) fn text(name: &str) -> String {
    let name = printable(name);
    let is_formula = name.trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{name}", if is_formula { "'" } else { "" })
}

pub(super) fn csv(header: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let rows = rows.map(|row| (row, env!("CARGO_PKG_VERSION")));
    for (row, last) in [(header, MARK.trim_matches([',', '\n']))].into_iter().chain(rows) {
        writer
            .write_record(row.iter().map(String::as_str).chain([last]))
            .expect("rows are as long as the header");
    }
    String::from_utf8(writer.into_inner().expect("writing to memory does not fail"))
        .expect("it was text")
}

/// The timelines at one width and one length, with at most `most` slices.
pub(super) fn align(mut timelines: Vec<Timeline>, most: usize) -> Vec<Timeline> {
    let mut all = Timeline::sum(&timelines);
    while all.slices().len() > most {
        all.widen();
    }
    for timeline in &mut timelines {
        while timeline.width() < all.width() {
            timeline.widen();
        }
        timeline.extend_to(all.slices().len());
    }
    timelines
}

/// Counts in each slice of time, as means per seed.
pub(super) fn over_time(results: &Results) -> String {
    const HEADER: &str = "policy,start_s,end_s,arrivals,arriving_tokens,first_attempts,retries,wasted_attempts,\
        wasted_retries,admitted,admitted_input_tokens,admitted_tokens,successes,failures,backlog,ramp_allowance_tpm";
    let timelines =
        align(results.policies.iter().map(|policy| policy.timeline()).collect(), usize::MAX);
    let rows = results.policies.iter().zip(&timelines).flat_map(|(policy, timeline)| {
        timeline.slices().iter().zip(timeline.backlog()).zip(0..).map(move |((it, backlog), at)| {
            let counts = [
                it.arrivals,
                it.arriving_tokens,
                it.first_attempts,
                it.retries,
                it.wasted_attempts,
                it.wasted_retries,
                it.admitted,
                it.admitted_input,
                it.admitted_tokens,
                it.successes,
                it.failures,
                backlog,
            ];
            let mut row = vec![text(&policy.name)];
            row.extend([at, at + 1].map(|edge| (timeline.width() * edge).as_secs().to_string()));
            row.extend(
                counts.map(|sum| (sum as f64 / policy.tally.runs.max(1) as f64).to_string()),
            );
            row.push(
                it.allowance().map(|allowance| allowance.round().to_string()).unwrap_or_default(),
            );
            row
        })
    });
    csv(HEADER.split(',').map(str::to_owned).collect(), rows)
}
