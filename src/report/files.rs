//! The files of a report, and how to tell them from anybody else's.

use super::chart::{self, Layout};
use super::document::Block;
use super::{Length, Report, Subject, figures, html, junit, markdown, series, sweep};
use crate::audit;
use rayon::prelude::*;

/// A file of a report. Its name never comes from the user.
pub struct File {
    /// Within the report's folder.
    pub name: String,
    /// All of it.
    pub bytes: Vec<u8>,
}

impl Report<'_> {
    /// The page, the summary, the results, the data, and every chart as SVG and PNG.
    pub fn files(&self) -> Vec<File> {
        let page = self.document(Length::Page);
        let charts = page.blocks.par_iter().flat_map_iter(|block| {
            let Block::Chart(chart) = block else { return Vec::new() };
            let svg = chart.svg(Layout::WIDE);
            let png = File::new(format!("{}.png", chart.name), chart::png(&svg));
            vec![png, File::new(format!("{}.svg", chart.name), svg)]
        });
        let texts = || {
            let data = match &self.subject {
                Subject::Comparison(results, _) => ("timeline.csv", series::over_time(results)),
                Subject::Sweep(points) => ("sweep.csv", sweep::csv(points)),
            };
            [
                data,
                ("results.json", self.json()),
                ("summary.md", self.markdown()),
                ("report.html", html::render(&page)),
            ]
        };
        let (mut files, texts): (Vec<File>, _) = rayon::join(|| charts.collect(), texts);
        files.extend(texts.map(|(name, text)| File::new(name, text)));
        files
    }
}

impl File {
    pub(crate) fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), bytes: bytes.into() }
    }

    /// Every name that a report may use.
    pub(crate) fn names() -> Vec<String> {
        let charts = figures::names().into_iter().chain(sweep::CHARTS.map(str::to_owned));
        let charts =
            charts.flat_map(|name| ["svg", "png"].map(|ending| format!("{name}.{ending}")));
        let texts = ["timeline.csv", "sweep.csv", "results.json", "summary.md", "report.html"];
        charts.chain(texts.map(str::to_owned)).collect()
    }
}

/// Whether a file that starts with these bytes, a kilobyte or more of them, is one of retrylab's.
pub(crate) fn is_ours(head: &[u8]) -> bool {
    let head = String::from_utf8_lossy(head);
    let is_results = head.starts_with(r#"{"format":1,"version":""#)
        && [r#","scenario":{"name":"#, r#","probes":["#].iter().any(|key| head.contains(key));
    let is_attempts = head.starts_with(r#"{"scenario":""#) && head.contains(r#","policy":""#);
    let marks = [html::MARK, junit::MARK, series::MARK, chart::SVG_MARK, chart::PNG_MARK];
    is_results
        || is_attempts
        || [markdown::MARK, audit::POLICY_MARK].iter().any(|mark| head.starts_with(mark))
        || marks.iter().any(|mark| head.contains(mark))
}
