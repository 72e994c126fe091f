//! Seeded randomness. The samplers are written over `libm`, because the platform's maths and
//! other crates' samplers may change their last bits, and one bit changes a whole run.

use super::{Share, Span};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use sha2::{Digest, Sha256};
use std::sync::LazyLock;

/// One of a run's independent streams of random numbers.
#[derive(Clone, Debug)]
pub struct Stream(ChaCha8Rng);

impl Stream {
    /// The stream that `labels` name. No stream depends on which others exist.
    pub fn new(seed: u64, labels: &[&str]) -> Self {
        let mut key = Sha256::new_with_prefix(seed.to_le_bytes());
        for label in labels {
            key.update((label.len() as u64).to_le_bytes());
            key.update(label);
        }
        Self(ChaCha8Rng::from_seed(key.finalize().into()))
    }

    /// 64 random bits.
    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// Uniform on [0, 1).
    #[inline]
    pub fn unit(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Uniform on the whole numbers from `low` to `high`, both included.
    #[inline]
    pub fn between(&mut self, low: u64, high: u64) -> u64 {
        let choices = u128::from(high.saturating_sub(low)) + 1;
        low + ((u128::from(self.bits()) * choices) >> 64) as u64
    }

    /// Uniform from `low` to `high`.
    #[inline]
    pub fn span_between(&mut self, low: Span, high: Span) -> Span {
        Span(self.between(low.0, high.0))
    }

    /// True with the given probability. A certain outcome uses no randomness.
    #[inline]
    pub fn chance(&mut self, probability: Share) -> bool {
        probability.0 > 0.0 && (probability.0 >= 1.0 || self.unit() < probability.0)
    }

    /// Exponential with mean 1.
    #[inline]
    pub fn exponential(&mut self) -> f64 {
        -libm::log(1.0 - self.unit())
    }

    /// Standard normal, by Marsaglia and Tsang's ziggurat: 99% of draws need no `exp` or `log`.
    #[inline]
    pub fn normal(&mut self) -> f64 {
        let widths = &*LAYER_WIDTHS;
        loop {
            let bits = self.bits();
            let layer = bits as usize % LAYERS;
            let x = (bits.cast_signed() >> 11) as f64 / (1u64 << 52) as f64 * widths[layer];
            if x.abs() < widths[layer + 1] {
                return x;
            }
            if let Some(x) = self.beyond_the_layer_above(x, layer) {
                return x;
            }
        }
    }

    #[cold]
    fn beyond_the_layer_above(&mut self, x: f64, layer: usize) -> Option<f64> {
        if layer > 0 {
            let [bottom, top] = [layer, layer + 1].map(|at| bell(LAYER_WIDTHS[at]));
            return (bottom + (top - bottom) * self.unit() < bell(x)).then_some(x);
        }
        loop {
            let further = self.exponential() / TAIL;
            if 2.0 * self.exponential() > further * further {
                return Some((TAIL + further).copysign(x));
            }
        }
    }
}

const LAYERS: usize = 256;
/// Where the tail begins, and the area of each layer, when there are 256.
const TAIL: f64 = 3.654_152_885_361_009;
const LAYER_AREA: f64 = 0.004_928_673_233_99;

/// From the bottom up. The lowest layer is as wide as a rectangle of its area, tail included.
static LAYER_WIDTHS: LazyLock<[f64; LAYERS + 1]> = LazyLock::new(|| {
    let mut widths = [0.0; LAYERS + 1];
    (widths[0], widths[1]) = (LAYER_AREA / bell(TAIL), TAIL);
    for layer in 2..LAYERS {
        let below = widths[layer - 1];
        widths[layer] = (-2.0 * libm::log(LAYER_AREA / below + bell(below))).sqrt();
    }
    widths
});

fn bell(x: f64) -> f64 {
    libm::exp(-x * x / 2.0)
}
