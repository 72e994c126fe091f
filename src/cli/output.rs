//! The one way out for results: standard output, the report's folder, JUnit and the exit code.

use super::baseline::Baselines;
use super::failure::{note, print};
use super::files::{Draft, Folder};
use super::{Failure, Outcome};
use crate::report::{File, JUnit, Overview, Report};
use crate::results::BaselineComparison;
use crate::scenario::Scenario;
use clap::{Args, ValueEnum};
use retrylab_mock::base::Share;
use std::path::{Path, PathBuf};

const USUAL_FOLDER: &str = "retrylab-out";

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub(super) struct OutputOptions {
    /// What to print
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// The folder for the report [default: retrylab-out/SCENARIO]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write no report
    #[arg(long)]
    no_report: bool,
    /// Write the checks to this file as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Fail if anything is worse than in these earlier results, beyond noise and the tolerance
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// How much worse than the baseline a metric may be
    #[arg(long, value_name = "SHARE", default_value = "5%", requires = "baseline", value_parser = tolerance)]
    tolerance: f64,
}

/// A bare `5` would be 500%, and let everything pass.
fn tolerance(text: &str) -> Result<f64, String> {
    let Share(share) = text.parse()?;
    if share >= 1.0 && !text.contains('%') {
        Err(format!("did you mean {text}%?"))
    } else {
        Ok(share)
    }
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Format {
    #[default]
    Table,
    Json,
    Markdown,
}

impl OutputOptions {
    pub(super) fn writes_report(&self) -> bool {
        !self.no_report
    }

    /// Call it before the work, so that a mistake in the options costs no wait.
    pub(super) fn open(&self, scenarios: &[Scenario]) -> Result<Output<'_>, Failure> {
        self.open_with_suffix(scenarios, "")
    }

    /// `suffix` keeps the usual folder apart from that of a plain run.
    pub(super) fn open_with_suffix(
        &self,
        scenarios: &[Scenario],
        suffix: &str,
    ) -> Result<Output<'_>, Failure> {
        let baselines =
            self.baseline.as_deref().map(|path| Baselines::read(path, scenarios)).transpose()?;
        self.junit.as_deref().map_or(Ok(()), Draft::try_out)?;
        let root = self.out.clone().unwrap_or(USUAL_FOLDER.into());
        let paths = match (scenarios, &self.out) {
            _ if self.no_report => Vec::new(),
            ([_], Some(_)) => vec![root.clone()],
            _ => folder_names(scenarios)
                .iter()
                .map(|name| root.join(format!("{name}{suffix}")))
                .collect(),
        };
        let several = scenarios.len() > 1;
        let open = |path| Folder::open(path, &["report.html", "results.json", "summary.md"]);
        Ok(Output {
            options: self,
            root: (several && !self.no_report).then(|| open(root)).transpose()?,
            folders: paths.into_iter().map(open).collect::<Result<Vec<_>, _>>()?.into_iter(),
            baselines,
            junit: self.junit.as_deref().map(|path| (path, JUnit::default())),
            overview: several.then(Overview::default),
            printed: false,
            compared: 0,
            outcome: Outcome::Fine,
        })
    }
}

/// The files' names without their endings, kept apart even where letter case is ignored.
fn folder_names(scenarios: &[Scenario]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for scenario in scenarios {
        let stem = scenario.source.stem.replace(|c: char| c.is_control() || "/\\".contains(c), "_");
        let stem = if stem.trim_matches('.').is_empty() { "scenario".to_owned() } else { stem };
        let mut tries =
            [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
        names
            .extend(tries.find(|name| {
                names.iter().all(|taken| taken.to_lowercase() != name.to_lowercase())
            }));
    }
    names
}

/// Takes the results of each scenario in turn.
pub(super) struct Output<'a> {
    options: &'a OutputOptions,
    /// Holds the folders of several scenarios.
    root: Option<Folder>,
    folders: std::vec::IntoIter<Folder>,
    baselines: Option<Baselines>,
    junit: Option<(&'a Path, JUnit)>,
    overview: Option<Overview>,
    printed: bool,
    /// Figures that were set beside the baseline.
    compared: usize,
    outcome: Outcome,
}

impl Output<'_> {
    /// Prints the results and writes their report.
    pub(super) fn add(&mut self, mut report: Report<'_>) -> Result<(), Failure> {
        self.compare_with_baseline(&mut report)?;
        let printed = self.print(&match self.options.format {
            Format::Table => report.text(),
            Format::Json => report.json(),
            Format::Markdown => report.markdown(),
        });
        // A reader that has gone away, such as `head`, does not cost the report.
        if let Some(folder) = self.folders.next() {
            self.write(&folder, report.files())?;
        }
        self.junit.iter_mut().for_each(|(_, junit)| report.add_to(junit));
        self.overview.iter_mut().for_each(|overview| overview.add(&report));
        if !report.passed() {
            self.outcome = Outcome::CheckFailed;
        }
        printed
    }

    /// Writes what covers all the scenarios.
    pub(super) fn finish(mut self) -> Result<Outcome, Failure> {
        if let Some((path, junit)) = self.junit.take() {
            Draft::named(path)?.write(junit.finish().as_bytes())?.keep()?;
        }
        if let Some((text, markdown)) = self.overview.take().map(Overview::finish) {
            if let Some(root) = &self.root {
                root.write(&[File::new("summary.md", markdown.clone())])?;
            }
            match self.options.format {
                Format::Table => self.print(&text)?,
                Format::Markdown => self.print(&markdown)?,
                Format::Json => note(text.trim_end()),
            }
        }
        if self.baselines.is_some() && self.compared == 0 {
            return Err(Failure::bad_input(
                "nothing in --baseline matches these results\nmake it with the same scenario and options",
            ));
        }
        Ok(self.outcome)
    }

    fn print(&mut self, text: &str) -> Result<(), Failure> {
        let follows =
            std::mem::replace(&mut self.printed, true) && self.options.format == Format::Table;
        print(&format!("{}{text}", if follows { "\n\n" } else { "" }))
    }

    fn compare_with_baseline(&mut self, report: &mut Report<'_>) -> Result<(), Failure> {
        let Some(baselines) = &self.baselines else { return Ok(()) };
        for results in report.results_mut() {
            let earlier = baselines.of(results)?;
            let comparison =
                BaselineComparison::new(earlier.as_ref(), results, self.options.tolerance);
            self.compared += comparison.changes.len();
            results.baseline = Some(comparison);
        }
        Ok(())
    }

    fn write(&self, folder: &Folder, mut files: Vec<File>) -> Result<(), Failure> {
        let names: Vec<String> = files.iter().map(|file| file.name.clone()).collect();
        // Replacing the baseline would let the same regression pass the next time.
        let baseline = self.options.baseline.as_deref().and_then(|path| path.canonicalize().ok());
        let is_baseline =
            |name: &str| baseline.is_some() && folder.0.join(name).canonicalize().ok() == baseline;
        files.retain(|file| !is_baseline(&file.name));
        folder.write(&files)?;
        folder.remove_all_but(&names)?;
        let kept = if files.len() < names.len() {
            " (results.json is the baseline, and was left as it was)"
        } else {
            ""
        };
        note(&format!("Report: {}{kept}", Path::join(&folder.0, "report.html").display()));
        Ok(())
    }
}
