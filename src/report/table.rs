//! The comparison for a terminal, within 100 columns.

use super::Report;
use super::numbers::{self, NONE};
use crate::results::{Metrics, PolicyResult, Unit};
use std::fmt::Write;
use unicode_width::UnicodeWidthStr;

/// The comparison as text.
pub fn table(report: &Report<'_>) -> String {
    let results = &report.results;
    let mut text = format!("{}\n", results.scenario.name);
    let mut ranked: Vec<&PolicyResult> = results.policies.iter().collect();
    ranked.sort_by_key(|policy| policy.rank.unwrap_or(usize::MAX));
    let header = ["#", "policy", "success", "tries/job", "wasted", "p50", "p99", "finish", "cost"];
    let mut rows = vec![header.map(str::to_owned)];
    rows.extend(ranked.iter().map(|policy| row(policy, &policy.totals)));
    let widths: Vec<usize> = (0..header.len())
        .map(|at| rows.iter().map(|row| row[at].width()).max().unwrap_or(0))
        .collect();
    for row in &rows {
        for (at, cell) in row.iter().enumerate() {
            let padding = " ".repeat(widths[at] - cell.width());
            _ = if at == 1 {
                write!(text, "{cell}{padding}  ")
            } else {
                write!(text, "{padding}{cell}  ")
            };
        }
        text.truncate(text.trim_end().len());
        text.push('\n');
    }
    for check in results.failed_checks() {
        let value = numbers::exact(check.value, Unit::of(&check.metric));
        _ = writeln!(text, "FAILED {}: {} (got {value})", check.policy, check.expect);
    }
    text
}

fn row(policy: &PolicyResult, metrics: &Metrics) -> [String; 9] {
    let or_none = |value: Option<f64>, show: fn(f64) -> String| value.map_or(NONE.to_owned(), show);
    [
        policy.rank.map_or(NONE.to_owned(), |rank| rank.to_string()),
        policy.name.clone(),
        or_none(metrics.success_rate, numbers::percent),
        or_none(metrics.attempts_per_job, |ratio| format!("{ratio:.2}")),
        numbers::count(metrics.wasted_attempts),
        or_none(metrics.latency.p50, numbers::duration),
        or_none(metrics.latency.p99, numbers::duration),
        or_none(metrics.finish, numbers::duration),
        numbers::dollars(metrics.cost_usd),
    ]
}
