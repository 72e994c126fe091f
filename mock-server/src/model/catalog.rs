//! Published tiers and models, read from the dated files in `data/`.

use super::{LongContext, Price};
use crate::base::{Count, Scalar, Tokens, find_keyword};
use serde::Deserialize;
use std::{collections::BTreeMap, sync::LazyLock};

/// A set of limits; `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    /// Requests per minute.
    pub rpm: Option<Count>,
    /// Tokens per minute.
    pub tpm: Option<Count>,
    /// Requests per day.
    pub rpd: Option<Count>,
    /// Tokens per day.
    pub tpd: Option<Count>,
    /// Input tokens in unfinished batches.
    pub batch_queue: Option<Count>,
}

impl Limits {
    /// These limits, with those that are unset taken from `defaults`.
    pub fn or(self, defaults: Self) -> Self {
        Self {
            rpm: self.rpm.or(defaults.rpm),
            tpm: self.tpm.or(defaults.tpm),
            rpd: self.rpd.or(defaults.rpd),
            tpd: self.tpd.or(defaults.tpd),
            batch_queue: self.batch_queue.or(defaults.batch_queue),
        }
    }
}

/// A usage tier.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tier {
    /// As scenarios write it.
    pub name: String,
    /// The date of the figures; `None` if the tier is not OpenAI's.
    pub as_of: Option<String>,
    /// Whether it may call the models at all.
    #[serde(default = "yes")]
    pub access: bool,
    /// Whether the ramp limit applies unless configured.
    #[serde(default = "yes")]
    pub ramp: bool,
    /// The limits of each model.
    #[serde(default)]
    pub limits: Limits,
    /// Other limits for models whose name has this part.
    #[serde(default)]
    families: BTreeMap<String, Limits>,
}

fn yes() -> bool {
    true
}

impl Tier {
    /// Every tier: the September ones, the October ones, then `unlimited`.
    pub fn all() -> &'static [Self] {
        #[derive(Deserialize)]
        struct File {
            tier: Vec<Tier>,
        }
        static FILE: LazyLock<File> = LazyLock::new(|| {
            toml::from_str(include_str!("../../data/tiers.toml")).expect("tiers.toml is valid")
        });
        &FILE.tier
    }

    /// The tier called `name`; a bare number is that numbered tier.
    pub fn named(name: &str) -> Result<&'static Self, String> {
        let names: Vec<&str> = Self::all().iter().map(|tier| tier.name.as_str()).collect();
        let prefix = if name.parse::<u8>().is_ok() { "tier-" } else { "" };
        Ok(&Self::all()[find_keyword("tier", &format!("{prefix}{name}"), &names)?])
    }

    /// The limits that this tier gives `model`.
    pub fn limits_for(&self, model: &str) -> Limits {
        let family = model.split('-').find_map(|part| self.families.get(part));
        family.map_or(self.limits, |limits| limits.or(self.limits))
    }

    pub(super) fn deserialize_name<'de, D: serde::Deserializer<'de>>(
        input: D,
    ) -> Result<Option<&'static Self>, D::Error> {
        let name = Scalar::deserialize(input)?.into_text();
        Self::named(&name).map(Some).map_err(serde::de::Error::custom)
    }

    pub(super) fn name_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let names: Vec<&str> = Self::all().iter().map(|tier| tier.name.as_str()).collect();
        schemars::json_schema!({ "type": "string", "enum": names })
    }
}

/// A model's sizes and prices.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelFacts {
    /// The model that these figures were published for.
    pub name: String,
    /// The date of the figures.
    pub as_of: String,
    /// The most that input and `max_tokens` may add up to.
    pub context_window: Tokens,
    /// The longest input.
    pub max_input: Tokens,
    /// The longest output.
    pub max_output: Tokens,
    /// The standard price.
    pub price: Price,
    /// The price of long requests, where it differs.
    pub long_context: Option<LongContext>,
}

impl ModelFacts {
    /// Every model with known prices, the default first.
    pub fn all() -> &'static [Self] {
        #[derive(Deserialize)]
        struct File {
            model: Vec<ModelFacts>,
        }
        static FILE: LazyLock<File> = LazyLock::new(|| {
            toml::from_str(include_str!("../../data/models.toml")).expect("models.toml is valid")
        });
        &FILE.model
    }

    /// The figures for `model`, or the default model's if it is not known.
    pub fn nearest(model: &str) -> &'static Self {
        Self::all().iter().find(|facts| facts.name == model).unwrap_or(&Self::all()[0])
    }
}
