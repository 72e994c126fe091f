//! The parts into which jobs are split: by kind of traffic, and by size.

use retrylab_mock::base::Tokens;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

retrylab_mock::keywords! {
    /// Requests by their input tokens.
    pub enum SizeClass as "size" {
        /// Under 1,000.
        Tiny = "under-1k",
        /// From 1,000.
        Small = "1k-4k",
        /// From 4,000.
        Medium = "4k-16k",
        /// From 16,000.
        Large = "16k-64k",
        /// From 64,000.
        Huge = "64k-up",
    }
}

impl SizeClass {
    /// A position in [`Self::ALL`].
    #[inline]
    pub(super) fn position(input: Tokens) -> usize {
        [1_000, 4_000, 16_000, 64_000].into_iter().take_while(|&from| input.0 >= from).count()
    }
}

/// Some of a run's jobs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// All of them.
    All,
    /// The traffic of this name.
    Traffic(String),
    /// Those of one size.
    Size(SizeClass),
}

impl Scope {
    /// For a sentence; `None` for all jobs.
    pub fn label(&self) -> Option<String> {
        match self {
            Self::All => None,
            Self::Traffic(name) => Some(name.clone()),
            Self::Size(size) => Some(format!("size {size}")),
        }
    }
}

/// By metric, its value under each seed.
type Values = BTreeMap<String, Vec<Option<f64>>>;

/// The headline metrics and those that checks name, in the order of the results' seeds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BySeed {
    /// Of all jobs.
    pub totals: Values,
    /// By the name of the traffic.
    pub traffic: BTreeMap<String, Values>,
    /// By size.
    pub sizes: BTreeMap<SizeClass, Values>,
}

impl BySeed {
    /// Empty if the metric was not kept.
    pub fn get(&self, scope: &Scope, metric: &str) -> &[Option<f64>] {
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
