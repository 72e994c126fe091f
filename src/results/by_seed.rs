//! Figures that are kept for each seed, so that policies can be compared seed by seed.

use crate::metrics::{Scope, SizeClass};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// By metric, its value under each seed.
type Values = BTreeMap<String, Vec<Option<f64>>>;

/// The headline metrics and those that checks name, in the order of the results' seeds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct BySeed {
    /// Of all jobs.
    pub(crate) totals: Values,
    /// By the name of the traffic.
    pub(crate) traffic: BTreeMap<String, Values>,
    /// By size.
    pub(crate) sizes: BTreeMap<SizeClass, Values>,
}

impl BySeed {
    /// Empty if the metric was not kept.
    pub(crate) fn get(&self, scope: &Scope, metric: &str) -> &[Option<f64>] {
        let values = match scope {
            Scope::All => Some(&self.totals),
            Scope::Traffic(name) => self.traffic.get(name),
            Scope::Size(size) => self.sizes.get(size),
        };
        values.and_then(|values| values.get(metric)).map_or(&[], Vec::as_slice)
    }

    pub(super) fn insert(&mut self, scope: &Scope, metric: &str, by_seed: Vec<Option<f64>>) {
        let values = match scope {
            Scope::All => &mut self.totals,
            Scope::Traffic(name) => self.traffic.entry(name.clone()).or_default(),
            Scope::Size(size) => self.sizes.entry(*size).or_default(),
        };
        values.insert(metric.to_owned(), by_seed);
    }
}
