//! Adds runs up, in any order, into the results of a scenario.

use super::demand::{self, DemandMeter};
use super::record::Worst;
use super::statistics::{Estimate, Interval};
use super::{BySeed, Demand, PolicyResult, Record, Results, ScenarioInfo};
use super::{Timeline, Verdict, WorstJob, WorstSeed};
use super::{check, findings, ranking};
use crate::fleet::Ending;
use crate::metrics::{Metrics, Scope, SizeClass, Tally, Unit};
use crate::policy::Policy;
use crate::scenario::Scenario;
use retrylab_mock::base::Span;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

/// Kept for each seed, of all jobs and of each kind of traffic.
const HEADLINES: [&str; 8] = [
    "success_rate",
    "attempts_per_job",
    "wasted_attempts",
    "wasted_retries",
    "latency.p50",
    "latency.p99",
    "finish",
    "cost_per_success_usd",
];

/// What is kept of one run.
#[derive(Clone)]
struct Run {
    /// In the order of [`Collector::watched`].
    values: Vec<Option<f64>>,
    recoveries: Vec<Option<Span>>,
    worst: Option<Worst>,
}

#[derive(Clone)]
struct Sums {
    /// In the order of [`Collector::scopes`].
    tallies: Vec<Tally>,
    timelines: Vec<Timeline>,
    runs: BTreeMap<u64, Run>,
}

/// Results in the making.
pub(crate) struct Collector<'a> {
    scenario: &'a Scenario,
    /// All jobs, then each kind of traffic, then each size.
    scopes: Vec<Scope>,
    /// For each scope, the metrics that are kept for each seed.
    watched: Vec<BTreeSet<&'a str>>,
    totals: Mutex<Totals>,
}

#[derive(Default)]
struct Totals {
    policies: Vec<Sums>,
    demand: Vec<Demand>,
}

impl<'a> Collector<'a> {
    /// With no runs yet.
    pub(crate) fn new(scenario: &'a Scenario) -> Self {
        let traffic = scenario.traffic.iter().map(|traffic| Scope::Traffic(traffic.name.clone()));
        let sizes = SizeClass::ALL.iter().copied().map(Scope::Size);
        let scopes: Vec<Scope> = [Scope::All].into_iter().chain(traffic).chain(sizes).collect();
        let watched = scopes.iter().map(|scope| {
            let checks = scenario.checks.iter().filter(|check| check.scope == *scope);
            let checked = checks.flat_map(|check| &check.expect).map(|it| it.metric.as_str());
            let headlines = HEADLINES.into_iter().filter(|_| !matches!(scope, Scope::Size(_)));
            let of_runs = Metrics::OF_WHOLE_RUNS.into_iter().filter(|_| *scope == Scope::All);
            checked.chain(headlines).chain(of_runs).collect()
        });
        let pools = &scenario.server.pools;
        let empty = Sums {
            tallies: vec![Tally::default(); scopes.len()],
            timelines: vec![Timeline::default(); pools.len()],
            runs: BTreeMap::new(),
        };
        let totals = Totals {
            policies: vec![empty; scenario.policies.len()],
            demand: pools.iter().map(|pool| DemandMeter::new(pool, scenario).finish()).collect(),
        };
        Self { scenario, watched: watched.collect(), scopes, totals: totals.into() }
    }

    /// Adds a run of the policy at this position in the scenario.
    pub(crate) fn add(&self, policy: usize, seed: u64, record: Record) {
        let traffic = (0..self.scenario.traffic.len()).map(|position| record.traffic(position));
        let sizes = SizeClass::ALL.iter().map(|&size| record.size(size));
        let tallies = Vec::from_iter([record.totals()].into_iter().chain(traffic).chain(sizes));
        let mut values = Vec::new();
        for (at, tally) in
            tallies.iter().enumerate().filter(|(at, _)| !self.watched[*at].is_empty())
        {
            let mut metrics = Metrics::of_run(tally);
            if self.scopes[at] == Scope::All {
                metrics.peak_amplification = Timeline::sum(&record.timelines).peak_amplification();
                let recoveries: Option<Vec<Span>> = record.recoveries.iter().copied().collect();
                metrics.recovery =
                    recoveries.and_then(|all| all.into_iter().max()).map(Span::as_secs);
            }
            values.extend(metrics.get_all(self.watched[at].iter().copied()));
        }
        let Totals { policies, demand } = &mut *self.totals.lock().expect("no run panics");
        let sums = &mut policies[policy];
        sums.tallies.iter_mut().zip(&tallies).for_each(|(sum, run)| sum.add_run(run));
        demand.iter_mut().zip(&record.demand).for_each(|(peak, run)| peak.raise(run));
        sums.timelines.iter_mut().zip(record.timelines).for_each(|(sum, run)| sum.merge(run));
        sums.runs.insert(seed, Run { values, recoveries: record.recoveries, worst: record.worst });
    }

    /// Evaluates the checks, ranks the policies and draws the findings.
    pub(crate) fn finish(mut self) -> Results {
        let (scenario, totals) = (self.scenario, std::mem::take(&mut self.totals));
        let Totals { policies: sums, demand } = totals.into_inner().expect("no run panics");
        let seeds: BTreeSet<u64> = sums.iter().flat_map(|sums| sums.runs.keys().copied()).collect();
        let seeds = Vec::from_iter(seeds);
        let policies = scenario.policies.iter().zip(sums);
        let mut policies: Vec<PolicyResult> =
            policies.map(|(policy, sums)| self.result(policy, sums, &seeds)).collect();
        let checks = check::evaluate(&scenario.checks, &policies, &seeds);
        let comparisons = ranking::rank(&mut policies, &checks);
        let mut results = Results {
            format: 1,
            version: env!("CARGO_PKG_VERSION"),
            scenario: ScenarioInfo::of(scenario),
            seeds,
            policies,
            checks,
            verdict: Verdict::default(),
            comparisons,
            findings: Vec::new(),
            tiers: demand::tier_fits(&demand),
            demand,
            assumptions: scenario.server.assumptions(),
            robustness: None,
            baseline: None,
            live: None,
        };
        results.verdict = Verdict::new(&results);
        results.findings = findings::draw(scenario, &results);
        results
    }

    fn result(&self, policy: &Policy, mut sums: Sums, seeds: &[u64]) -> PolicyResult {
        let mut by_seed = BySeed::default();
        let columns = self.scopes.iter().zip(&self.watched);
        let columns =
            columns.flat_map(|(scope, metrics)| metrics.iter().map(move |it| (scope, it)));
        for (at, (scope, metric)) in columns.enumerate() {
            let values = seeds.iter().map(|seed| sums.runs.get(seed)?.values[at]);
            by_seed.insert(scope, metric, values.collect());
        }
        let (mut traffic, mut sizes) = (BTreeMap::new(), BTreeMap::new());
        for (scope, tally) in self.scopes.iter().zip(&sums.tallies) {
            match scope {
                Scope::Traffic(name) => _ = traffic.insert(name.clone(), Metrics::new(tally)),
                Scope::Size(size) if tally.jobs > 0 => _ = sizes.insert(*size, Metrics::new(tally)),
                _ => {}
            }
        }
        let recoveries = (0..self.scenario.server.config.incident.len()).map(|incident| {
            let runs = sums.runs.values().map(|run| run.recoveries[incident].map(Span::as_secs));
            mean_of_all(&runs.collect::<Vec<_>>())
        });
        let tally = sums.tallies.swap_remove(0);
        let amplification = Estimate::of(by_seed.get(&Scope::All, "peak_amplification"));
        PolicyResult {
            name: policy.name.clone(),
            preset: policy.preset.clone(),
            about: policy.about.clone(),
            rank: (!policy.ideal).then_some(1),
            place: 0,
            totals: Metrics {
                peak_amplification: amplification.map(|estimate| estimate.mean),
                recovery: mean_of_all(by_seed.get(&Scope::All, "recovery")),
                ..Metrics::new(&tally)
            },
            traffic,
            sizes,
            recoveries: recoveries.collect(),
            intervals: intervals(&by_seed),
            worst_seed: worst_seed(&by_seed, seeds),
            worst_job: self.worst_job(&sums.runs),
            by_seed,
            tally,
            timelines: sums.timelines,
        }
    }

    fn worst_job(&self, runs: &BTreeMap<u64, Run>) -> Option<WorstJob> {
        let worst = runs.iter().filter_map(|(&seed, run)| Some((seed, run.worst?)));
        let (seed, Worst { cost: (attempts, took), job, ending }) =
            worst.min_by_key(|(_, worst)| Reverse(worst.cost))?;
        Some(WorstJob {
            seed,
            job: job.id,
            traffic: self.scenario.traffic[usize::from(job.traffic)].name.clone(),
            arrival: job.arrival.as_secs(),
            took: took.as_secs(),
            attempts,
            ending: match ending {
                Ending::Succeeded => "succeeded",
                Ending::Failed(cause) => cause.name(),
                Ending::Unfinished => "unfinished",
            },
            steps: Vec::new(),
        })
    }
}

/// A mean that leaves out the seeds without a value would flatter.
fn mean_of_all(values: &[Option<f64>]) -> Option<f64> {
    Estimate::of(values).filter(|_| values.iter().all(Option::is_some)).map(|it| it.mean)
}

fn intervals(by_seed: &BySeed) -> BTreeMap<String, Interval> {
    let complete = by_seed.totals.iter().filter(|(_, values)| values.iter().all(Option::is_some));
    let intervals = complete.filter_map(|(metric, values)| {
        let Interval { mean, low, high } = Estimate::of(values)?.interval()?;
        let most = if Unit::of(metric) == Unit::Share { 1.0 } else { f64::INFINITY };
        Some((metric.clone(), Interval { mean, low: low.max(0.0), high: high.min(most) }))
    });
    intervals.collect()
}

fn worst_seed(by_seed: &BySeed, seeds: &[u64]) -> Option<WorstSeed> {
    const LOST_SUCCESS: f64 = 0.1;
    const SLOWER: f64 = 3.0;
    let [success, p99] = ["success_rate", "latency.p99"].map(|it| by_seed.get(&Scope::All, it));
    let median = |values: &[Option<f64>]| {
        let mut sorted: Vec<f64> = values.iter().flatten().copied().collect();
        sorted.sort_by(f64::total_cmp);
        sorted.get(sorted.len() / 2).copied()
    };
    let (usual_success, usual_p99) = (median(success)?, median(p99));
    let runs =
        seeds.iter().zip(success).zip(p99).filter_map(|((&seed, &success), &latency_p99)| {
            let slow = latency_p99.zip(usual_p99).is_some_and(|(own, usual)| own > SLOWER * usual);
            let collapsed = slow || success? < usual_success - LOST_SUCCESS;
            Some(WorstSeed { seed, success_rate: success?, latency_p99, collapsed })
        });
    runs.min_by(|a, b| {
        let p99 = |run: &WorstSeed| run.latency_p99.unwrap_or(f64::INFINITY);
        let order = b.collapsed.cmp(&a.collapsed).then(a.success_rate.total_cmp(&b.success_rate));
        order.then(p99(b).total_cmp(&p99(a)))
    })
}
