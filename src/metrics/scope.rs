//! The parts into which jobs are split: by kind of traffic, and by size.

use retrylab_mock::base::Tokens;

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
    pub(crate) fn position(input: Tokens) -> usize {
        [1_000, 4_000, 16_000, 64_000].into_iter().take_while(|&from| input.0 >= from).count()
    }
}

/// Some of a run's jobs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    /// All of them.
    All,
    /// The traffic of this name.
    Traffic(String),
    /// Those of one size.
    Size(SizeClass),
}

impl Scope {
    /// For a sentence; `None` for all jobs.
    pub(crate) fn label(&self) -> Option<String> {
        match self {
            Self::All => None,
            Self::Traffic(name) => Some(name.clone()),
            Self::Size(size) => Some(format!("size {size}")),
        }
    }
}
