//! From results to what people and programs read.

mod attempts;
mod audit;
mod live;
pub mod numbers;
mod table;

pub use attempts::AttemptLog;
pub use audit::audit_table;
pub use live::shortcoming;
pub use table::table;

use crate::results::Results;
use crate::scenario::Scenario;

/// All that the outputs of one scenario are made from.
pub struct Report<'a> {
    /// What was run.
    pub scenario: &'a Scenario,
    /// How it went.
    pub results: Results,
    /// `None` for a simulation.
    pub live: Option<Live>,
}

/// What a run over real sockets adds to the table, the summary and the page.
#[derive(Clone, Debug, Default)]
pub struct Live {
    /// The options of `load` that repeat it, beside those that all commands share. Never a key.
    pub options: Vec<String>,
    /// Sentences: the target, whether the run was cut short, how late requests left.
    pub notes: Vec<String>,
    /// A table whose first row is its header, or nothing.
    pub table: Vec<Vec<String>>,
}

impl<'a> Report<'a> {
    /// Of a simulation.
    pub fn new(scenario: &'a Scenario, results: Results) -> Self {
        Self { scenario, results, live: None }
    }

    /// Of a run over real sockets.
    pub fn live(scenario: &'a Scenario, results: Results, live: Live) -> Self {
        Self { live: Some(live), ..Self::new(scenario, results) }
    }
}
