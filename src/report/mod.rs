//! From results to what people and programs read.
//!
//! A [`Report`] describes itself once, as a document and some charts. The terminal, Markdown, HTML,
//! SVG and PNG are views of that, and each escapes the user's text in its own way.

mod attempts;
mod audit;
mod chart;
mod checks;
mod command;
mod comparison;
mod document;
mod figures;
mod files;
mod html;
mod junit;
mod live;
mod markdown;
mod overview;
mod series;
mod sweep;
mod tables;
mod terminal;

pub(crate) use attempts::AttemptLog;
pub(crate) use audit::audit_table;
pub use files::File;
pub(crate) use files::is_ours;
pub(crate) use junit::JUnit;
pub(crate) use live::shortcoming;
pub(crate) use overview::Overview;

use crate::results::Results;
use crate::scenario::Scenario;
use crate::study::Sweep;
use command::Replay;
use document::Document;

/// All that the outputs of one scenario are made from.
pub struct Report<'a> {
    /// What was run.
    pub(crate) scenario: &'a Scenario,
    subject: Subject,
}

enum Subject {
    /// With the options that only `load` has.
    Comparison(Box<Results>, Vec<String>),
    Sweep(Sweep),
}

/// How much a document says.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Length {
    Terminal,
    Summary,
    Page,
}

impl<'a> Report<'a> {
    /// Of a simulation.
    pub fn new(scenario: &'a Scenario, results: Results) -> Self {
        Self { scenario, subject: Subject::Comparison(Box::new(results), Vec::new()) }
    }

    /// Of a run over real sockets, which these options of `load` repeat. None may hold a key.
    pub(crate) fn live(scenario: &'a Scenario, results: Results, options: Vec<String>) -> Self {
        Self { scenario, subject: Subject::Comparison(Box::new(results), options) }
    }

    /// Of a sweep that started from `scenario`.
    pub(crate) fn sweep(scenario: &'a Scenario, sweep: Sweep) -> Self {
        Self { scenario, subject: Subject::Sweep(sweep) }
    }

    /// The results: of each point, for a sweep.
    pub(crate) fn results_mut(&mut self) -> Vec<&mut Results> {
        match &mut self.subject {
            Subject::Comparison(results, _) => vec![results],
            Subject::Sweep(sweep) => {
                sweep.points.iter_mut().map(|point| &mut point.results).collect()
            }
        }
    }

    /// Whether no check failed and nothing regressed.
    pub fn passed(&self) -> bool {
        self.cases().iter().all(|(_, replay)| replay.results.passed())
    }

    /// For a terminal, within 100 columns.
    pub fn text(&self) -> String {
        terminal::render(&self.document(Length::Terminal))
    }

    /// For a pull request.
    pub fn markdown(&self) -> String {
        markdown::render(&self.document(Length::Summary))
    }

    /// One line.
    pub fn json(&self) -> String {
        let json = match &self.subject {
            Subject::Comparison(results, _) => serde_json::to_string(results),
            Subject::Sweep(sweep) => serde_json::to_string(sweep),
        };
        json.expect("results are plain data") + "\n"
    }

    /// Adds the checks and regressions to `junit`.
    pub(crate) fn add_to(&self, junit: &mut JUnit) {
        self.cases().into_iter().for_each(|(name, replay)| junit.add(&name, replay));
    }

    /// Each set of results, with its name.
    fn cases(&self) -> Vec<(String, Replay<'_>)> {
        let scenario = self.scenario;
        match &self.subject {
            Subject::Comparison(results, options) => {
                vec![(scenario.name.clone(), Replay { scenario, results, options })]
            }
            Subject::Sweep(sweep) => Vec::from_iter(sweep.points.iter().map(|point| {
                let name = format!("{} ({})", scenario.name, sweep.settings(point).join(", "));
                (name, Replay { scenario, results: &point.results, options: &[] })
            })),
        }
    }

    fn document(&self, length: Length) -> Document {
        match &self.subject {
            Subject::Comparison(..) => comparison::document(self.cases()[0].1, length),
            Subject::Sweep(sweep) => sweep::document(self.scenario, sweep, length),
        }
    }
}
