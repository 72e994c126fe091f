//! What a reader should know about some results, in sentences, with what to do about it.

mod doubts;
mod limits;
mod policies;

use super::{PolicyResult, Results};
use crate::scenario::Scenario;
use serde::Serialize;

/// One thing worth knowing.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    /// A stable name for programs.
    pub kind: &'static str,
    /// The point, in a few words.
    pub title: String,
    /// The numbers behind it.
    pub evidence: String,
    /// The first thing to do.
    pub advice: Option<String>,
}

impl Finding {
    fn new(kind: &'static str, title: impl Into<String>, evidence: String) -> Self {
        Self { kind, title: title.into(), evidence, advice: None }
    }

    fn advise(self, advice: impl Into<String>) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }
}

pub(super) fn draw(scenario: &Scenario, results: &Results) -> Vec<Finding> {
    let rules = [
        limits::binding,
        limits::beyond_backoff,
        limits::lowest_tier,
        limits::idle_reservation,
        policies::collapse,
        policies::starvation,
        policies::hopeless_retries,
        policies::billed_waste,
        doubts::unfinished,
        doubts::few_seeds,
        doubts::few_samples,
        doubts::hidden_bursts,
    ];
    rules.iter().filter_map(|rule: &Rule| rule(scenario, results)).collect()
}

type Rule = fn(&Scenario, &Results) -> Option<Finding>;

/// The policy with the highest score, among those that have one.
fn highest(
    results: &Results,
    score: impl Fn(&PolicyResult) -> Option<f64>,
) -> Option<(&PolicyResult, f64)> {
    let scored = results.policies.iter().rev().filter_map(|policy| Some((policy, score(policy)?)));
    scored.max_by(|a, b| a.1.total_cmp(&b.1))
}
