//! Questions that take more than one comparison: other assumptions, a grid of settings, and a
//! closer look at one job.

mod replay;
mod robustness;
mod sweep;
mod vary;

pub(crate) use replay::trace_worst_jobs;
pub(crate) use robustness::{robustness, robustness_if_quick};
pub(crate) use sweep::{Grid, Sweep};
pub(crate) use vary::Vary;

use crate::scenario::InputError;
use crate::sim::Incomplete;

/// Why a study has no answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Stopped {
    /// A changed setting is not valid.
    BadInput(InputError),
    /// A run could not be completed.
    Incomplete {
        /// The settings that were changed.
        set: Vec<String>,
        /// The run.
        run: Incomplete,
    },
}

impl From<InputError> for Stopped {
    fn from(error: InputError) -> Self {
        Self::BadInput(error)
    }
}
