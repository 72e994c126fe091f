//! The tables of one scenario's results. Latency never appears without the success rate.

use super::chart::Colour;
use super::document::{Cell, Table};
use crate::metrics::{Metrics, Scope, brief};
use crate::numbers::{NONE, compact, count, duration, listed, or_none, percent, points};
use crate::results::{Criterion, Gap, PolicyResult, Rerun, Results};
use crate::scenario::Scenario;

/// One row for each policy, from best to worst, after its name.
fn by_policy(
    results: &Results,
    titles: &[&str],
    cells: impl Fn(usize, &PolicyResult) -> Option<Vec<Cell>>,
) -> Table {
    let rows = results.ranked().into_iter().filter_map(|(position, policy)| {
        let name =
            Cell { colour: Some(Colour::of_policy(position)), ..policy.name.as_str().into() };
        Some([vec![name], cells(position, policy)?].concat())
    });
    Table::new(["<policy"].iter().chain(titles), rows).without_empty_columns()
}

fn figure(metrics: &Metrics, metric: &str) -> Cell {
    brief(metrics.get(metric), metric).into()
}

/// A total, with its interval under it.
fn estimate(policy: &PolicyResult, metric: &str) -> Cell {
    let ends = policy
        .intervals
        .get(metric)
        .map(|it| [it.low, it.high].map(|end| brief(Some(end), metric)));
    let detail = ends.filter(|[low, high]| low != high).map(|[low, high]| format!("{low}–{high}"));
    Cell { detail, ..figure(&policy.totals, metric) }
}

pub(super) fn rank(results: &Results, policy: &PolicyResult) -> Cell {
    let shared = results.policies.iter().filter(|other| other.rank == policy.rank).count() > 1;
    let rank = policy.rank.map(|rank| format!("{}{rank}", if shared { "=" } else { "" }));
    rank.as_deref().unwrap_or("ref").into()
}

pub(super) fn checks(results: &Results, policy: &PolicyResult) -> Cell {
    let (passed, all) = results.checks_of(&policy.name);
    Cell::from(if all == 0 { String::new() } else { format!("{passed}/{all}") })
        .alarming_if(passed < all)
}

/// Without `room` for a second line in a cell, the success rate's margin gets a column.
pub(super) fn comparison(results: &Results, room: bool) -> Table {
    let titles = ["success", "±", "tries/job", "wasted", "p50", "p99", "finish", "cost", "checks"];
    let mut table = by_policy(results, &titles, |_, policy| {
        let interval = policy.intervals.get("success_rate").filter(|it| !room && it.low < it.high);
        let margin = interval.map(|it| points((it.high - it.mean).max(it.mean - it.low)));
        let mut cells = vec![estimate(policy, "success_rate"), margin.unwrap_or_default().into()];
        let rest = [
            "attempts_per_job",
            "wasted_attempts",
            "latency.p50",
            "latency.p99",
            "finish",
            "cost_usd",
        ];
        cells.extend(rest.map(|metric| estimate(policy, metric)));
        cells.push(checks(results, policy));
        Some(cells)
    });
    table.columns.insert(0, ("#".to_owned(), super::document::Align::Right));
    for (row, (_, policy)) in table.rows.iter_mut().zip(results.ranked()) {
        row.insert(0, rank(results, policy));
    }
    table
}

/// One kind of traffic, or one size.
pub(super) fn part(results: &Results, scope: &Scope) -> Table {
    let titles =
        ["success", "tries/job", "wasted", "p50", "p99", "first token p99", "finish", "cost"];
    by_policy(results, &titles, |_, policy| {
        let metrics = policy.metrics(scope)?;
        let first =
            ["success_rate", "attempts_per_job", "wasted_attempts", "latency.p50", "latency.p99"];
        let mut cells = first.map(|metric| figure(metrics, metric)).to_vec();
        cells.push(metrics.first_token.p99.map(duration).unwrap_or_default().into());
        cells.extend(["finish", "cost_usd"].map(|metric| figure(metrics, metric)));
        Some(cells)
    })
}

/// The nonzero entries of a breakdown, at most six columns to a table.
fn breakdown(results: &Results, of: fn(&Metrics) -> Vec<(&'static str, f64)>) -> Vec<Table> {
    let all: Vec<_> = results.policies.iter().map(|policy| of(&policy.totals)).collect();
    let columns = 0..all.first().map_or(0, Vec::len);
    let met: Vec<usize> = columns.filter(|&at| all.iter().any(|row| row[at].1 > 0.0)).collect();
    let table = |columns: &[usize]| {
        let titles: Vec<&str> = columns.iter().map(|&at| all[0][at].0).collect();
        by_policy(results, &titles, |position, _| {
            Some(columns.iter().map(|&at| count(all[position][at].1).into()).collect())
        })
    };
    met.chunks(6).map(table).collect()
}

pub(super) fn refusals(results: &Results) -> Vec<Table> {
    breakdown(results, |metrics| {
        [&metrics.replies.0[1..], &[("of them, retries", metrics.wasted_retries)]].concat()
    })
}

pub(super) fn failures(results: &Results) -> Vec<Table> {
    breakdown(results, |metrics| {
        [&metrics.failures.0[..], &[("unfinished", metrics.unfinished)]].concat()
    })
}

/// Recovery, amplification and the like. Columns that do not apply are left out.
pub(super) fn pressure(results: &Results) -> Table {
    const MOST_INCIDENTS: usize = 3;
    let titles = [
        "success",
        "peak amplification",
        "recovery",
        "first token p99",
        "cost per success",
        "wasted cost",
    ];
    by_policy(results, &titles, |_, policy| {
        let totals = &policy.totals;
        let recovery = |seconds: &Option<f64>| match *seconds {
            None => "not reached".to_owned(),
            Some(..1.0) => "<1s".to_owned(),
            Some(seconds) => duration(seconds),
        };
        let recoveries = match policy.recoveries.len() {
            ..=MOST_INCIDENTS => {
                policy.recoveries.iter().map(recovery).collect::<Vec<_>>().join(", ")
            }
            _ => recovery(&totals.recovery),
        };
        Some(vec![
            figure(totals, "success_rate"),
            estimate(policy, "peak_amplification"),
            Cell::from(recoveries).alarming_if(totals.recovery.is_none()),
            totals.first_token.p99.map(duration).unwrap_or_default().into(),
            estimate(policy, "cost_per_success_usd"),
            figure(totals, "wasted_cost_usd"),
        ])
    })
}

pub(super) fn worst_seeds(results: &Results) -> Table {
    by_policy(
        results,
        &["worst seed", "its success", "its p99", "success over all", "p99 over all"],
        |_, policy| {
            let worst = policy.worst_seed?;
            let own = [
                worst.seed.to_string(),
                percent(worst.success_rate),
                or_none(worst.latency_p99, duration),
            ];
            let own = own.map(|text| Cell::from(text).alarming_if(worst.collapsed));
            Some(
                [
                    &own[..],
                    &["success_rate", "latency.p99"].map(|metric| figure(&policy.totals, metric)),
                ]
                .concat(),
            )
        },
    )
}

/// Each other policy less the first, paired by seed.
pub(super) fn gaps(results: &Results) -> Table {
    let first = results.verdict.leaders.first().map_or("", String::as_str);
    by_policy(results, &["success, points", "wasted attempts", "p99", "<outcome"], |_, policy| {
        let comparison = results.comparisons.iter().find(|it| it.is_of(first, &policy.name))?;
        let sign = if comparison.policies[0] == first { -1.0 } else { 1.0 };
        let cell = |step, show: fn(f64) -> String| {
            let signed = |gap: f64| match gap * sign {
                0.0 => "0".to_owned(),
                gap => format!("{}{}", if gap < 0.0 { "-" } else { "+" }, show(gap.abs())),
            };
            let Some(Gap { gap, interval, .. }) = comparison.at(step) else {
                return NONE.into();
            };
            let ends = interval.map(|it| {
                if sign < 0.0 { [it.high, it.low] } else { [it.low, it.high] }.map(signed)
            });
            let detail = ends
                .filter(|[low, high]| low != high)
                .map(|[low, high]| format!("{low} to {high}"));
            Cell { detail, ..signed(*gap).into() }
        };
        let side = if comparison.better.as_deref() == Some(first) { "behind" } else { "ahead" };
        let outcome = comparison.decided_by.map_or("no clear difference".to_owned(), |step| {
            format!("{side} on {}", ["checks", "success", "wasted attempts", "p99"][step as usize])
        });
        Some(vec![
            cell(Criterion::Success, points),
            cell(Criterion::Waste, count),
            cell(Criterion::Latency, duration),
            outcome.into(),
        ])
    })
}

/// How many requests one job may become, and did.
pub(super) fn layers(scenario: &Scenario, results: &Results) -> Table {
    let layered = |policy: &PolicyResult| {
        policy.totals.retries_by.0[1..].iter().any(|(_, count)| *count > 0.0)
    };
    let by_layer = results.policies.iter().any(layered);
    by_policy(
        results,
        &[
            "attempts allowed",
            "most seen",
            if by_layer { "<retries per run" } else { "retries per run" },
        ],
        |position, result| {
            let policy = &scenario.policies[position];
            let each: Vec<f64> =
                policy.layers.iter().map(|layer| layer.max_attempts.into()).collect();
            let most = count(each.iter().product::<f64>().min(policy.total_attempts.into()));
            let mut allowed = match each.len() {
                1 => most,
                _ => format!(
                    "{most} ({})",
                    each.into_iter().map(count).collect::<Vec<_>>().join(" × ")
                ),
            };
            allowed.extend(policy.fallback.as_ref().map(|_| " + fallback"));
            allowed.extend(policy.requeue.as_ref().map(|_| " + requeue"));
            let asked = result.totals.retries_by.0.iter().filter(|(_, retries)| *retries > 0.0);
            let asked: Vec<String> = asked
                .map(|(by, retries)| format!("{} by {}", count(*retries), by.replace('_', " ")))
                .collect();
            let retries = if by_layer && !asked.is_empty() {
                asked.join(", ")
            } else {
                count(result.totals.retries)
            };
            Some(vec![allowed.into(), count(result.totals.most_attempts).into(), retries.into()])
        },
    )
}

pub(super) fn demand(results: &Results) -> Table {
    let used = results.demand.iter().filter(|pool| pool.requests.peak_minute > 0);
    let loads =
        used.flat_map(|pool| [(pool, "requests", pool.requests), (pool, "tokens", pool.tokens)]);
    let rows = loads.map(|(pool, unit, load)| {
        vec![
            format!("{unit} to {}", pool.pool).into(),
            compact(load.peak_second as f64).into(),
            Cell::from(compact(load.peak_minute as f64))
                .alarming_if(load.share_of_limit() > Some(1.0)),
            load.limit.map_or("none".to_owned(), |limit| compact(limit as f64)).into(),
        ]
    });
    Table::new(["<arriving", "busiest second", "busiest 60 seconds", "limit per minute"], rows)
}

pub(super) fn tiers(results: &Results) -> Table {
    let share = |share: f64| match share {
        0.0 => Cell::default(),
        ..=1.0 => percent(share).into(),
        _ => Cell::from(format!("{}×", crate::numbers::ratio(share))).alarming_if(true),
    };
    let rows = results.tiers.iter().map(|fit| {
        let fits = if fit.fits { "yes" } else { "no" };
        vec![fit.tier.into(), share(fit.rpm), share(fit.tpm), share(fit.batch_queue), fits.into()]
    });
    Table::new(["<tier", "of its RPM", "of its TPM", "of its Batch queue", "minute fits"], rows)
        .without_empty_columns()
}

pub(super) fn reruns(results: &Results, reruns: &[Rerun]) -> Table {
    let rows = reruns.iter().map(|rerun| {
        let set: Vec<String> =
            rerun.set.iter().take(3).map(|setting| format!("--set {setting}")).collect();
        vec![
            Cell { detail: Some(set.join(" ")), ..rerun.change.as_str().into() },
            Cell::from(listed(&rerun.leaders)).alarming_if(!rerun.lead_holds),
            if rerun.order_changed { "changes" } else { "holds" }.into(),
            or_none(rerun.success_rate, percent).into(),
            or_none(rerun.latency_p99, duration).into(),
            if results.checks.is_empty() { String::new() } else { rerun.failed_checks.to_string() }
                .into(),
        ]
    });
    Table::new(["<with", "<in the lead", "order", "success", "p99", "failed checks"], rows)
        .without_empty_columns()
}

pub(super) fn assumptions(results: &Results) -> Table {
    let rows = results.assumptions.iter().map(|it| {
        vec![it.setting.as_str().into(), it.value.as_str().into(), it.evidence.name().into()]
    });
    Table::new(["<setting", "<value", "standing"], rows)
}

/// `None` if no policy says what it models.
pub(super) fn models(results: &Results) -> Option<Table> {
    let table = by_policy(results, &["<preset", "<what it models"], |_, policy| {
        let summary = Cell {
            detail: policy.about.approximation.clone(),
            ..policy.about.summary.clone()?.into()
        };
        Some(vec![policy.preset.clone().unwrap_or_default().into(), summary])
    });
    (!table.rows.is_empty()).then_some(table)
}
