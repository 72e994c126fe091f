//! What a request costs.

use super::{ModelFacts, Size};
use crate::base::{Tokens, Usd};
use schemars::JsonSchema;
use serde::Deserialize;

/// US dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// Input that is not cached.
    pub input: Usd,
    /// Cached input; the price of `input` unless set.
    pub cached: Option<Usd>,
    /// Output.
    pub output: Usd,
}

/// A higher price for the whole of a long request.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LongContext {
    /// The price applies to input longer than this.
    pub above: Tokens,
    /// The higher price.
    pub price: Price,
}

crate::keywords! {
    /// How a request asks to be served. All of these draw on the same limits.
    #[derive(Default)]
    pub enum ServiceTier as "service tier" {
        /// The standard price.
        #[default]
        Default = "default",
        /// The same as `default`.
        Standard = "standard",
        /// The same as `default`.
        Auto = "auto",
        /// Double the price.
        Fast = "fast",
        /// The earlier name of `fast`.
        Priority = "priority",
        /// Half the price, as in a batch.
        Flex = "flex",
    }
}

impl ModelFacts {
    /// The bill for the input of `size` and `output` tokens of reply.
    #[inline]
    pub fn cost(&self, size: &Size, output: Tokens, service_tier: ServiceTier) -> Usd {
        let price = match &self.long_context {
            Some(long) if size.input > long.above => &long.price,
            _ => &self.price,
        };
        let cached = size.cached.min(size.input);
        let part = |tokens: u32, price: Usd| f64::from(tokens) * price.0 as f64;
        let per_million = part(size.input.0 - cached.0, price.input)
            + part(cached.0, price.cached.unwrap_or(price.input))
            + part(output.0, price.output);
        let factor = match service_tier {
            ServiceTier::Default | ServiceTier::Standard | ServiceTier::Auto => 1.0,
            ServiceTier::Fast | ServiceTier::Priority => 2.0,
            ServiceTier::Flex => 0.5,
        };
        Usd((per_million * factor * 1e-6 + 0.5) as u64)
    }

    /// The bill for one request of a batch.
    pub fn batch_cost(&self, size: &Size) -> Usd {
        self.cost(size, self.output(size), ServiceTier::Flex)
    }

    /// The length of the reply: what it would be, cut at `max_tokens` and the model's own limit.
    #[inline]
    pub fn output(&self, size: &Size) -> Tokens {
        size.output.min(size.max_tokens().unwrap_or(self.max_output))
    }

    /// Whether the model can take a request of this size at all.
    #[inline]
    pub fn fits(&self, size: &Size) -> bool {
        size.input <= self.max_input
            && size.cap <= self.max_output
            && size.input.count() + size.cap.count() <= self.context_window.count()
    }
}
