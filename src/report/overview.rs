//! One summary of several scenarios.

use super::document::{Block, Cell, Document, Table};
use super::{Report, checks, markdown, terminal};
use crate::numbers::counted;

/// A row for each scenario, and every failure.
#[derive(Default)]
pub(crate) struct Overview {
    rows: Vec<Vec<Cell>>,
    failures: Vec<Block>,
    failed: usize,
}

impl Overview {
    /// Adds a scenario.
    pub(crate) fn add(&mut self, report: &Report<'_>) {
        let origin = &report.scenario.source.origin;
        for (_, replay) in report.cases() {
            let (results, passed) = (replay.results, replay.results.passed());
            self.rows.push(vec![
                origin.into(),
                results.verdict.headline.as_str().into(),
                checks::tally(results).as_deref().unwrap_or("none").into(),
                Cell::from(if passed { "ok" } else { "FAILED" }).alarming_if(!passed),
            ]);
            if !passed {
                self.failed += 1;
                self.failures.push(Block::Caption(origin.clone()));
                self.failures.extend(checks::failures(replay));
            }
        }
    }

    /// For a terminal, and as Markdown.
    pub(crate) fn finish(self) -> (String, String) {
        let context = format!("{}, {} failed", counted(self.rows.len(), "scenario"), self.failed);
        let table = Table::new(["<scenario", "<verdict", "checks", "outcome"], self.rows);
        let blocks = [Block::Table(table)].into_iter().chain(self.failures).collect();
        let document = Document { title: "Summary".to_owned(), context, blocks };
        (terminal::render(&document), markdown::render(&document))
    }
}
