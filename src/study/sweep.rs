//! The same comparison at each point of a grid of settings.

use super::{Stopped, Vary, vary};
use crate::limits;
use crate::metrics::{Unit, exact};
use crate::numbers::listed;
use crate::results::{PolicyResult, Results, ScenarioInfo};
use crate::scenario::{InputError, Scenario};
use crate::sim::{self, Progress};
use rayon::prelude::*;
use retrylab_mock::base::Count;
use serde::Serialize;

/// A scenario and the settings to vary, each combination of which is known to be valid.
pub(crate) struct Grid<'a> {
    scenario: &'a Scenario,
    vary: &'a [Vary],
    /// A value for each key; the last key changes fastest.
    points: Vec<Vec<String>>,
    jobs: f64,
}

/// The comparison at one combination of values.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Point {
    /// In the order of [`Sweep::vary`].
    pub(crate) values: Vec<String>,
    /// Without timelines or pairwise comparisons.
    #[serde(flatten)]
    pub(crate) results: Results,
}

/// Where one policy's checks hold, along the first key.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Holding {
    /// The policy.
    pub(crate) policy: String,
    /// The value of the second key, if there is one.
    pub(crate) at: Option<String>,
    /// The values of the first key at which they all hold.
    pub(crate) values: Vec<String>,
    /// The same in words.
    pub(crate) summary: String,
}

/// What a sweep's `results.json` holds.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Sweep {
    /// The version of this format.
    pub(crate) format: u32,
    /// The version of retrylab.
    pub(crate) version: &'static str,
    /// The scenario before anything was varied.
    pub(crate) scenario: ScenarioInfo,
    /// One key or two.
    pub(crate) vary: Vec<Vary>,
    /// For each policy that has checks.
    pub(crate) holds: Vec<Holding>,
    /// The last key changes fastest.
    pub(crate) points: Vec<Point>,
}

fn settings(vary: &[Vary], values: &[String]) -> Vec<String> {
    vary.iter().zip(values).map(|(vary, value)| format!("{}={value}", vary.key)).collect()
}

impl<'a> Grid<'a> {
    /// Checks every point, so that a mistake in the last costs no wait.
    pub(crate) fn new(scenario: &'a Scenario, vary: &'a [Vary]) -> Result<Self, InputError> {
        let refuse = |message: &str| Err(InputError::plain(format!("--vary: {message}")));
        let keys: Vec<&str> = vary.iter().map(|vary| vary.key.as_str()).collect();
        match keys[..] {
            [a, b] if a == b => {
                return refuse(&format!("`{a}` is varied twice\nput all its values in one list"));
            }
            [_] | [_, _] => {}
            _ => return refuse("a sweep varies one key or two\nfix the others with --set"),
        }
        let fixed = [("seed", scenario.options.seed), ("runs", scenario.options.runs)];
        if let Some((key, _)) =
            fixed.iter().find(|(key, option)| option.is_some() && keys.contains(key))
        {
            return refuse(&format!("--{key} would override every value\nremove it"));
        }
        if vary.iter().map(|vary| vary.values.len() as u64).product::<u64>() > limits::SWEEP_POINTS
        {
            return refuse(&vary::too_many());
        }
        let points = vary.iter().fold(vec![Vec::new()], |points, vary| {
            let longer = |point: Vec<String>| {
                vary.values.iter().map(move |it| [&point[..], std::slice::from_ref(it)].concat())
            };
            points.into_iter().flat_map(longer).collect()
        });
        let (mut runs, mut jobs) = (0, 0.0);
        for values in &points {
            let varied = scenario.vary(&settings(vary, values))?;
            let own = varied.runs().count() as u64;
            (runs, jobs) = (runs + own, jobs + own as f64 * varied.expected_jobs());
            if runs > limits::SWEEP_RUNS {
                return refuse(&format!(
                    "too many runs in this sweep\nthe limit is {}; use fewer points, policies or seeds",
                    Count(limits::SWEEP_RUNS)
                ));
            }
        }
        Ok(Self { scenario, vary, points, jobs })
    }

    /// About how many jobs arrive in all the runs.
    pub(crate) fn expected_jobs(&self) -> f64 {
        self.jobs
    }

    /// Simulates every point, in parallel on the current rayon pool.
    pub(crate) fn run(self, progress: Progress<'_>) -> Result<Sweep, Stopped> {
        let count = self.points.len();
        let points = self.points.into_par_iter().with_max_len(1).map(|values| {
            let set = settings(self.vary, &values);
            let results = sim::compare_among(count, &self.scenario.vary(&set)?, progress);
            let mut results = results.map_err(|run| Stopped::Incomplete { set, run })?;
            results.comparisons = Vec::new();
            for policy in &mut results.policies {
                policy.timelines = Vec::new();
                policy.tally.forget_durations();
            }
            Ok(Point { values, results })
        });
        // Collected whole, so that the error is the first in order and not the first in time.
        let points: Vec<Result<Point, Stopped>> = points.collect();
        let mut sweep = Sweep {
            format: 1,
            version: env!("CARGO_PKG_VERSION"),
            scenario: ScenarioInfo::of(self.scenario),
            vary: self.vary.to_vec(),
            holds: Vec::new(),
            points: points.into_iter().collect::<Result<_, _>>()?,
        };
        sweep.holds = sweep
            .policies()
            .into_iter()
            .flat_map(|name| sweep.holdings(name, self.scenario.extent.scale))
            .collect();
        Ok(sweep)
    }
}

impl Point {
    /// The policy called `name`.
    pub(crate) fn policy(&self, name: &str) -> Option<&PolicyResult> {
        self.results.policies.iter().find(|policy| policy.name == name)
    }

    /// Whether all of a policy's checks pass; `None` if it has none.
    pub(crate) fn holds(&self, policy: &str) -> Option<bool> {
        let (passed, all) = self.results.checks_of(policy);
        (all > 0).then_some(passed == all)
    }
}

impl Sweep {
    /// The `KEY=VALUE` settings of a point.
    pub(crate) fn settings(&self, point: &Point) -> Vec<String> {
        settings(&self.vary, &point.values)
    }

    /// The names of the policies, in the scenario's order.
    pub(crate) fn policies(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for policy in self.points.iter().flat_map(|point| &point.results.policies) {
            names.extend((!names.contains(&policy.name.as_str())).then_some(policy.name.as_str()));
        }
        names
    }

    fn holdings(&self, policy: &str, usual_scale: f64) -> Vec<Holding> {
        let rows = self.vary.get(1).map_or(1, |second| second.values.len());
        let numbers = self.vary[0].numbers();
        let holding = |row: usize| {
            let points = self.points.iter().skip(row).step_by(rows).enumerate();
            let line = points.map(|(at, point)| {
                Some(Step {
                    value: &point.values[0],
                    number: numbers.as_ref().map(|it| it[at]),
                    holds: point.holds(policy)?,
                })
            });
            let mut line: Vec<Step<'_>> = line.collect::<Option<_>>()?;
            line.sort_by(|a, b| a.number.unwrap_or(0.0).total_cmp(&b.number.unwrap_or(0.0)));
            Some(Holding {
                policy: policy.to_owned(),
                at: self.points[row].values.get(1).cloned(),
                values: line
                    .iter()
                    .filter(|step| step.holds)
                    .map(|step| step.value.to_owned())
                    .collect(),
                summary: in_words(&line, (self.vary[0].key == "scale").then_some(usual_scale)),
            })
        };
        (0..rows).filter_map(holding).collect()
    }
}

struct Step<'a> {
    value: &'a str,
    number: Option<f64>,
    holds: bool,
}

/// Claims nothing beyond the values that were tried.
fn in_words(line: &[Step<'_>], usual_scale: Option<f64>) -> String {
    let stretches: Vec<&[Step<'_>]> = line.chunk_by(|a, b| a.holds == b.holds).collect();
    let name = |step: &Step<'_>| match (usual_scale, step.number) {
        (Some(usual), Some(scale)) => exact(Some(scale / usual), Unit::Number),
        _ => step.value.to_owned(),
    };
    let unit = if usual_scale.is_some() { " times today's traffic" } else { "" };
    let ordered = line[0].number.is_some();
    match stretches[..] {
        [all] if !all[0].holds => "fails at every value tried".to_owned(),
        [[.., last]] if ordered => {
            format!("holds at every value tried, up to {}{unit}", name(last))
        }
        [_] => "holds at every value tried".to_owned(),
        [[.., last], [next, ..]] if ordered && last.holds => {
            format!("holds up to {}{unit}, and fails at {}", name(last), name(next))
        }
        [[.., last], [next, ..]] if ordered => {
            format!("holds from {}{unit}, and fails at {}", name(next), name(last))
        }
        _ => {
            let held =
                stretches.iter().filter(|stretch| stretch[0].holds).flat_map(
                    |stretch| match stretch {
                        [first, _, .., last] if ordered => {
                            vec![format!("{} to {}", name(first), name(last))]
                        }
                        _ => stretch.iter().map(name).collect(),
                    },
                );
            format!("holds at {}{unit}", listed(&held.collect::<Vec<_>>()))
        }
    }
}
