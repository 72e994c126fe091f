//! Seeded randomness. The samplers are written over `libm`, because the platform's maths and
//! other crates' samplers may change their last bits, and one bit changes a whole run.

use super::{Share, Span};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use sha2::{Digest, Sha256};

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

    /// Standard normal, by Marsaglia's polar method.
    pub fn normal(&mut self) -> f64 {
        loop {
            let (x, y) = (2.0 * self.unit() - 1.0, 2.0 * self.unit() - 1.0);
            let square = x * x + y * y;
            if square > 0.0 && square < 1.0 {
                return x * (-2.0 * libm::log(square) / square).sqrt();
            }
        }
    }
}
