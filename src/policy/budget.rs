//! Whether a client can afford a retry. A limit per job still multiplies the load when every job
//! fails; a budget across jobs does not.

use super::Policy;
use super::rolling::Rolling;
use retrylab_mock::base::{Number, Share, Span, Time};
use schemars::JsonSchema;
use serde::Deserialize;

/// Limits retries across one client's jobs.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum BudgetConfig {
    /// Retries spend tokens that calls or successes earn.
    Bucket(BucketConfig),
    /// Retries may be a share of recent calls.
    Ratio(RatioConfig),
}

/// A bucket of retry tokens that starts full.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct BucketConfig {
    /// The most tokens that it holds.
    size: Number,
    /// What a retry costs.
    cost: Number,
    /// In place of `cost` after a 429.
    throttled_cost: Option<Number>,
    /// Earned by each first attempt.
    per_call: Number,
    /// Earned by each success.
    per_success: Number,
    /// Whether a retry that succeeds earns its cost back instead.
    refund: bool,
    /// Whether every retryable failure is charged, retried or not.
    charge_failures: bool,
    /// Tokens that retries may not touch.
    keep: Number,
}

impl Default for BucketConfig {
    fn default() -> Self {
        Self {
            size: Number(10.0),
            cost: Number(1.0),
            throttled_cost: None,
            per_call: Number(0.0),
            per_success: Number(0.1),
            refund: false,
            charge_failures: false,
            keep: Number(0.0),
        }
    }
}

/// Retries as a share of recent calls.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RatioConfig {
    /// Retries allowed per first attempt.
    share: Share,
    /// How long calls and retries are remembered.
    window: Span,
    /// Retries allowed in each window on top of the share.
    reserve: Number,
}

impl Default for RatioConfig {
    fn default() -> Self {
        Self { share: Share(0.1), window: Span::secs(10), reserve: Number(0.0) }
    }
}

/// Millionths of a token, so that ten tenths make exactly one.
fn micro(tokens: Number) -> u64 {
    (tokens.0 * 1e6 + 0.5) as u64
}

impl BucketConfig {
    fn cost(&self, throttled: bool) -> u64 {
        micro(self.throttled_cost.filter(|_| throttled).unwrap_or(self.cost))
    }
}

#[derive(Clone, Debug)]
pub(super) enum Budget {
    Bucket(BucketConfig, u64),
    /// Retries are the marked events.
    Ratio(RatioConfig, Rolling),
}

impl Budget {
    fn new(config: BudgetConfig) -> Self {
        match config {
            BudgetConfig::Bucket(config) => Self::Bucket(config, micro(config.size)),
            BudgetConfig::Ratio(config) => Self::Ratio(config, Rolling::new(config.window)),
        }
    }

    fn earn(config: &BucketConfig, level: &mut u64, tokens: u64) {
        *level = level.saturating_add(tokens).min(micro(config.size));
    }

    pub(super) fn on_call(&mut self, now: Time) {
        match self {
            Self::Bucket(config, level) => Self::earn(config, level, micro(config.per_call)),
            Self::Ratio(_, recent) => recent.count(now, false),
        }
    }

    /// `retried` says whether the last retry, if there was one, followed a 429.
    pub(super) fn on_success(&mut self, retried: Option<bool>) {
        if let Self::Bucket(config, level) = self {
            let refund = retried.filter(|_| config.refund).map(|throttled| config.cost(throttled));
            Self::earn(config, level, refund.unwrap_or(micro(config.per_success)));
        }
    }

    pub(super) fn on_retryable_failure(&mut self, throttled: bool) {
        if let Self::Bucket(config, level) = self
            && config.charge_failures
        {
            *level = level.saturating_sub(config.cost(throttled));
        }
    }

    /// Pays for a retry, if it can.
    pub(super) fn withdraw(&mut self, now: Time, throttled: bool) -> bool {
        match self {
            Self::Bucket(config, level) if config.charge_failures => *level > micro(config.keep),
            Self::Bucket(config, level) => {
                let left = level.checked_sub(config.cost(throttled));
                left.filter(|&left| left >= micro(config.keep)).map(|left| *level = left).is_some()
            }
            Self::Ratio(config, recent) => {
                let (calls, retries) = recent.totals(now);
                let allowed = micro(Number(calls * config.share.0 + config.reserve.0));
                let affordable = micro(Number(retries + 1.0)) <= allowed;
                if affordable {
                    recent.count(now, true);
                }
                affordable
            }
        }
    }
}

/// One client's retry budgets, by layer.
#[derive(Clone, Debug, Default)]
pub(crate) struct Budgets(Vec<Option<Budget>>);

impl Budgets {
    /// Full budgets for the layers of `policy` that have one.
    pub(crate) fn new(policy: &Policy) -> Self {
        let needed = policy.layers.iter().rposition(|layer| layer.budget.is_some());
        let layers = &policy.layers[..needed.map_or(0, |last| last + 1)];
        Self(layers.iter().map(|layer| layer.budget.map(Budget::new)).collect())
    }

    #[inline]
    pub(super) fn of(&mut self, layer: usize) -> Option<&mut Budget> {
        self.0.get_mut(layer)?.as_mut()
    }
}
