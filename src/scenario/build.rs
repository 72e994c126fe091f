//! From settings to a scenario: the checks that need more than one key.

use super::config::CheckConfig;
use super::document::{Document, preset_table, read};
use super::{Check, Options, Scenario, ScenarioConfig, Source, secrets};
use crate::limits::{self, at_most};
use crate::metrics::{Metrics, Scope};
use crate::policy::{self, Policy, PolicyConfig};
use crate::traffic::{Arrivals, Extent, Traffic, TrafficConfig};
use retrylab_mock::base::{Problem, ScalarOr, Span, find_keyword};
use retrylab_mock::model::ServerSpec;
use sha2::{Digest, Sha256};
use std::{path::Path, sync::Arc};

pub(super) fn server(config: &ScenarioConfig) -> Result<ServerSpec, Problem> {
    at_most(config.server.incident.len() as f64, limits::INCIDENTS, "incidents")
        .map_err(|problem| problem.within("incident"))
        .and_then(|()| ServerSpec::new(config.server.clone()))
        .map_err(|problem| problem.within("server"))
}

pub(super) fn scenario(
    document: &Document<'_>,
    options: &Options,
    earlier: &[Traffic],
) -> Result<Scenario, Problem> {
    let config = document.config()?;
    let mut server = server(&config)?;
    let extent =
        Extent { duration: config.duration, scale: config.scale.map_or(1.0, |scale| scale.0) };
    Problem::require(
        extent.duration != Some(Span::ZERO),
        "duration",
        "nothing arrives in no time\nuse a duration such as \"10m\"",
    )?;
    Problem::require(
        extent.scale > 0.0,
        "scale",
        "a scale of zero sends nothing\nuse a number above zero",
    )?;
    let traffic = traffic(&config.traffic, extent, &mut server, &document.source.folder, earlier)?;
    establish(&mut server, &traffic);
    let written = policies(&config.policy, &mut server)?;
    let pinned = each("traffic", &config.traffic, |_, traffic| {
        let pin = |name| {
            pinned(name, &written, &mut server).map_err(|message| Problem::at("policy", message))
        };
        traffic.policy.as_deref().map(pin).transpose()
    })?;
    let checks = each("check", &config.check, |_, config| check(config, &written, &traffic))?;
    let bounds = checks.iter().map(|check| check.expect.len() as f64).sum();
    at_most(bounds, limits::BOUNDS, "bounds in the checks").map_err(|it| it.within("check"))?;
    let chosen = document.chosen.iter().filter_map(|&position| written.get(position).cloned());
    let runs = options.runs.or(config.runs.map(|count| count.0)).unwrap_or(10);
    at_most(runs as f64, limits::RUNS, "runs").map_err(|problem| problem.within("runs"))?;
    let seed = options.seed.or(config.seed).unwrap_or(1);
    let last_seed = seed.checked_add(runs.max(1) - 1);
    let mut hash = Sha256::new_with_prefix(&document.source.text);
    options.set.iter().for_each(|setting| hash.update(format!("\n{setting}")));
    Ok(Scenario {
        name: config.name.unwrap_or_else(|| document.source.stem.clone()),
        source: Source {
            text: secrets::text_without_keys(&document.source.text),
            ..document.source.clone()
        },
        options: Options {
            set: options.set.iter().map(|it| secrets::setting_without_keys(it)).collect(),
            ..options.clone()
        },
        sha256: format!("{:x}", hash.finalize()),
        extent,
        drain: config.drain.unwrap_or(Span::DAY),
        seeds: seed..=last_seed.ok_or_else(|| {
            Problem::at("seed", "the seeds run past the largest number\nuse a smaller seed")
        })?,
        server,
        traffic,
        pinned,
        policies: if document.chosen.is_empty() { written.clone() } else { chosen.collect() },
        checks,
    })
}

/// Checks each table of the list at `key`.
fn each<C, T>(
    key: &str,
    configs: &[C],
    mut check: impl FnMut(usize, &C) -> Result<T, Problem>,
) -> Result<Vec<T>, Problem> {
    let checked = configs.iter().enumerate();
    checked.map(|(at, config)| check(at, config).map_err(|it| it.within(at).within(key))).collect()
}

/// Names are matched loosely elsewhere, but only the very same name is a clash.
fn claim(name: &str, taken: &mut Vec<String>) -> Result<(), Problem> {
    Problem::require(
        !name.trim().is_empty(),
        "name",
        "this has no name\nadd one, as in `name = \"mine\"`",
    )?;
    let clash = format!("the name `{name}` is used twice\ngive each its own `name`");
    Problem::require(taken.iter().all(|other| other != name), "name", &clash)?;
    taken.push(name.to_owned());
    Ok(())
}

fn traffic(
    configs: &[TrafficConfig],
    extent: Extent,
    server: &mut ServerSpec,
    folder: &Path,
    earlier: &[Traffic],
) -> Result<Vec<Traffic>, Problem> {
    if configs.is_empty() {
        return Err(Problem::new(
            "the scenario has no traffic\nadd a [[traffic]] table; `retrylab init` writes an example",
        ));
    }
    at_most(configs.len() as f64, limits::TRAFFIC, "kinds of traffic")
        .map_err(|it| it.within("traffic"))?;
    let (mut names, mut jobs, mut clients) = (Vec::new(), 0.0, 0.0);
    each("traffic", configs, |position, config| {
        let name = config.name.clone().unwrap_or_else(|| format!("traffic-{}", position + 1));
        claim(&name, &mut names)?;
        let traffic = Traffic::new(name, config, extent, server, folder, earlier.get(position))?;
        clients += config.clients.map_or(1.0, |count| count.0 as f64);
        at_most(clients, limits::CLIENTS, "clients in all").map_err(|it| it.within("clients"))?;
        jobs += traffic.arrivals.expected_jobs(extent);
        let at_once = match traffic.arrivals {
            Arrivals::Burst(burst) if burst.over == Span::ZERO => {
                burst.count.0 as f64 * extent.scale
            }
            _ => 0.0,
        };
        at_most(jobs, limits::JOBS, "jobs in one run")
            .and(at_most(at_once, limits::PENDING_JOBS, "jobs pending at once"))
            .map_err(|problem| problem.within("arrivals"))?;
        Ok(traffic)
    })
}

/// Steady traffic was running before time zero, as far as each pool's token limit let it.
fn establish(server: &mut ServerSpec, traffic: &[Traffic]) {
    let by_pool = server.pools.iter().enumerate().map(|(position, pool)| {
        let own =
            traffic.iter().filter(|traffic| server.model(traffic.route.model).pool == position);
        let wanted = own.fold(0.0, |sum, traffic| sum + traffic.established_input());
        pool.limits.tpm.map_or(wanted, |limit| wanted.min(limit.0 as f64))
    });
    server.establish(by_pool.sum());
}

fn policies(
    configs: &[PolicyConfig],
    server: &mut ServerSpec,
) -> Result<Vec<Arc<Policy>>, Problem> {
    if configs.is_empty() {
        return Err(Problem::new(
            "the scenario has no policy to try\nadd a [[policy]] table, or name a preset with --policy; `retrylab list` shows them",
        ));
    }
    at_most(configs.len() as f64, limits::POLICIES, "policies")
        .map_err(|it| it.within("policy"))?;
    let mut names = Vec::new();
    each("policy", configs, |_, config| {
        let policy = policy(config, server)?;
        claim(&policy.name, &mut names).map(|()| policy)
    })
}

fn policy(config: &PolicyConfig, server: &mut ServerSpec) -> Result<Arc<Policy>, Problem> {
    let mut policy = Policy::new(config)?;
    if let Some(fallback) = &mut policy.fallback {
        let model = server.known_model(&fallback.model);
        let model = model.map_err(|message| Problem::at("model", message).within("fallback"))?;
        fallback.model = server.model(model).name.clone();
    }
    Ok(Arc::new(policy))
}

fn pinned(
    name: &str,
    written: &[Arc<Policy>],
    server: &mut ServerSpec,
) -> Result<Arc<Policy>, String> {
    let names: Vec<&str> = written.iter().map(|policy| policy.name.as_str()).collect();
    if let Ok(position) = find_keyword("policy", name, &names) {
        return Ok(written[position].clone());
    }
    let config = policy::expand(&preset_table(name, &names)?, &|_| None).and_then(read);
    config.and_then(|config| policy(&config, server)).map_err(|problem| problem.message)
}

fn check(
    config: &CheckConfig,
    policies: &[Arc<Policy>],
    traffic: &[Traffic],
) -> Result<Check, Problem> {
    let resolve = |key: &str, name: &Option<String>, known: Vec<&str>| {
        let found = name.as_deref().map(|name| find_keyword(key, name, &known)).transpose();
        found
            .map(|at| at.map(|at| known[at].to_owned()))
            .map_err(|message| Problem::at(key, message))
    };
    let expect = match &config.expect {
        ScalarOr::Scalar(one) => vec![one.clone()],
        ScalarOr::Compound(many) => many.clone(),
    };
    Problem::require(
        !expect.is_empty(),
        "expect",
        "this check cannot fail\nadd a bound, such as \"success_rate >= 99%\"",
    )?;
    let traffic =
        resolve("traffic", &config.traffic, traffic.iter().map(|it| it.name.as_str()).collect())?;
    let scope = match (traffic, config.size) {
        (None, None) => Scope::All,
        (Some(name), None) => Scope::Traffic(name),
        (None, Some(size)) => Scope::Size(size),
        (Some(_), Some(_)) => {
            return Err(Problem::at(
                "size",
                "results are split by traffic or by size, not both\nremove either",
            ));
        }
    };
    let of_whole_run = expect.iter().any(|it| Metrics::OF_WHOLE_RUNS.contains(&it.metric.as_str()));
    Problem::require(
        !of_whole_run || scope == Scope::All,
        "expect",
        "`recovery` and `peak_amplification` are measured over all jobs\nput them in a check without `traffic` or `size`",
    )?;
    Ok(Check {
        policy: resolve(
            "policy",
            &config.policy,
            policies.iter().map(|it| it.name.as_str()).collect(),
        )?,
        scope,
        every_seed: config.every_seed,
        expect,
    })
}
