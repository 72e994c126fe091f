//! From a reply to a decision. Nothing here reads a clock or does I/O, and a policy sees only what
//! a real client sees.
//!
//! A policy is made of small parts. Retry loops ([`Layer`]) decide whether to try again and after
//! how long, a [`Gate`] decides when a client may send at all, and the rest says what becomes of a
//! job that the loops gave up on.

mod backoff;
mod budget;
mod config;
mod gate;
mod hint;
mod layer;
mod preset;
mod retry;
mod rolling;
mod select;

pub(crate) use budget::Budgets;
pub(crate) use config::{About, Batching, Fallback, PolicyConfig, Requeue};
pub(crate) use gate::{Gate, GateConfig, Pacer, Sent, Verdict, Waiting};
pub(crate) use layer::{GiveUp, Layer};
pub(crate) use preset::{Preset, expand};
pub(crate) use retry::{Decision, Progress};

use crate::limits;
use retrylab_mock::base::{Count, Problem, Span};

/// A retry policy, checked and ready to run. Its state lives with each client and each job.
#[derive(Clone, Debug)]
pub(crate) struct Policy {
    /// As results show it.
    pub(crate) name: String,
    /// The preset that it starts from, with the version modelled.
    pub(crate) preset: Option<String>,
    /// What it models.
    pub(crate) about: About,
    /// The retry loops, innermost first; at least one.
    pub(crate) layers: Vec<Layer>,
    /// The most requests that one job may become.
    pub(crate) total_attempts: u32,
    /// What holds a client's requests back.
    pub(crate) gate: GateConfig,
    /// What holds back its requests to the fallback model.
    pub(crate) fallback_gate: GateConfig,
    /// How long clients take to begin work after a start or a burst.
    pub(crate) stagger: Span,
    /// Sends a job that gave up back to the queue.
    pub(crate) requeue: Option<Requeue>,
    /// Sends a job that gave up to another model.
    pub(crate) fallback: Option<Fallback>,
    /// Sends deferrable traffic through the Batch queue.
    pub(crate) batch: Option<Batching>,
    /// Knows the server's state: a reference that no real client can match.
    pub(crate) ideal: bool,
    /// Whether any loop can be broken off by time; most cannot, and then nobody asks when.
    pub(crate) is_timed: bool,
}

impl Policy {
    /// Checks a policy whose presets have been [expanded](expand).
    pub(crate) fn new(config: &PolicyConfig) -> Result<Self, Problem> {
        let inner = config.wraps.as_deref().map(Self::new).transpose();
        let inner = inner.map_err(|problem| problem.within("wraps"))?;
        let mut layers = inner.as_ref().map_or_else(Vec::new, |inner| inner.layers.clone());
        layers.push(Layer::new(config)?);
        let inner = inner.as_ref();
        let own_total = config.total_attempts.map(|count| attempts(count, "total_attempts"));
        let totals = [own_total.transpose()?, inner.map(|inner| inner.total_attempts)];
        let preset = config.preset.as_deref().map(Preset::named).transpose();
        let stagger = inner.map(|inner| inner.stagger);
        let gate = GateConfig::new(config, inner.map(|inner| &inner.gate))?;
        let fallback = only_one("fallback", &config.fallback, inner.map(|inner| &inner.fallback))?;
        Ok(Self {
            name: config.name.clone().or(config.preset.clone()).unwrap_or_default(),
            preset: preset
                .map_err(|message| Problem::at("preset", message))?
                .map(Preset::pinned_name),
            about: config.about.clone(),
            is_timed: retry::is_timed(&layers),
            layers,
            total_attempts: totals.into_iter().flatten().min().unwrap_or(limits::ATTEMPTS_OF_A_JOB),
            fallback_gate: gate.towards(fallback.as_ref())?,
            gate,
            stagger: config.stagger.or(stagger).unwrap_or_default(),
            requeue: only_one("requeue", &config.requeue, inner.map(|inner| &inner.requeue))?,
            fallback,
            batch: only_one("batch", &config.batch, inner.map(|inner| &inner.batch))?,
            ideal: config.ideal || inner.is_some_and(|inner| inner.ideal),
        })
    }
}

/// A part that belongs to the client as a whole may be stated by any one layer.
fn only_one<T: Clone>(
    key: &str,
    own: &Option<T>,
    inner: Option<&Option<T>>,
) -> Result<Option<T>, Problem> {
    match (own, inner.and_then(Option::as_ref)) {
        (Some(_), Some(_)) => Err(Problem::at(
            key,
            format!("the wrapped policy has a `{key}` too\na client has only one; remove either"),
        )),
        (own, inner) => Ok(own.as_ref().or(inner).cloned()),
    }
}

fn attempts(Count(count): Count, key: &str) -> Result<u32, Problem> {
    let checked = limits::at_most(count as f64, limits::ATTEMPTS_OF_A_JOB.into(), "attempts");
    checked.map(|()| count as u32).map_err(|problem| problem.within(key))
}
