//! An audit for a terminal, within 100 columns.

use crate::audit::{Audit, Observation};
use crate::numbers::{NONE, duration};
use retrylab_mock::model::{Reply, ReplyKind};
use std::fmt::Write;

/// What each probe saw, the rules, and the policy.
pub(crate) fn audit_table(audit: &Audit) -> String {
    let mut text = format!("{:14}{:24}{:>8}  waits\n", "probe", "reply", "attempts");
    for seen in &audit.probes {
        let attempts = format!("{}{}", seen.attempts, if seen.finished { "" } else { "+" });
        _ = writeln!(text, "{:14}{:24}{attempts:>8}  {}", seen.probe, reply(seen), waits(seen));
    }
    if audit.probes.iter().any(|seen| !seen.finished) {
        text += "+ the program was still running when the probe ended\n";
    }
    text.push('\n');
    for verdict in &audit.rules {
        let mark = match (verdict.kept, verdict.waived) {
            (true, _) => "ok",
            (false, true) => "waived",
            (false, false) => "BROKEN",
        };
        _ = writeln!(text, "{mark:8}{:14}{}", verdict.rule, verdict.evidence);
    }
    let fit = if audit.preset_matches { "which matches" } else { "which differs" };
    _ = writeln!(
        text,
        "\nNearest preset: {}, {fit}. As a policy:\n\n{}",
        audit.nearest_preset, audit.policy
    );
    let unlike =
        audit.probes.iter().filter(|seen| seen.finished && seen.policy_attempts != seen.attempts);
    let unlike: Vec<String> =
        unlike.map(|seen| format!("{} under {}", seen.policy_attempts, seen.probe)).collect();
    _ = match unlike.is_empty() {
        true => writeln!(
            text,
            "Simulated, it makes the same attempts under each probe that the program finished."
        ),
        false => writeln!(text, "Simulated, its attempts differ: {}.", unlike.join(", ")),
    };
    text
}

fn reply(seen: &Observation) -> String {
    let status = Reply::of(seen.reply()).status.unwrap_or_default();
    match (seen.probe.hint(), seen.reply()) {
        (Some(hint), _) => format!("{status}, retry after {hint}"),
        (_, ReplyKind::ServerError) => format!("{status} (not streamed)"),
        (_, kind) => format!("{status} {kind}"),
    }
}

/// Those of the longest call.
fn waits(seen: &Observation) -> String {
    const SHOWN: usize = 6;
    let waits = &seen.calls[0].waits;
    let shown: Vec<String> =
        waits.iter().take(SHOWN).map(|wait| duration(wait.as_secs())).collect();
    match waits.len() {
        0 => NONE.to_owned(),
        1..=SHOWN => shown.join(" "),
        count => format!("{} and {} more", shown.join(" "), count - SHOWN),
    }
}
