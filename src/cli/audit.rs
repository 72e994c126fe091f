//! `retrylab audit`.

use super::failure::{note, print};
use super::files::Folder;
use super::{Failure, Outcome, interrupt};
use crate::audit::{self, Plan, Probe, Program, Rule, Trouble};
use crate::report::{self, File};
use clap::{Args, ValueEnum};
use retrylab_mock::base::Span;
use std::{ffi::OsString, path::PathBuf};

/// Run your own program against scripted faults, and report how it retries
#[derive(Args)]
#[command(after_help = format!("\
The program runs once without faults and once for each probe, with OPENAI_BASE_URL pointing at a
mock and a dummy OPENAI_API_KEY.

Probes: {}
Rules:  {}

Examples:
  retrylab audit -- python call.py
  retrylab audit --waive quota,too-large --parallel -- node call.mjs", Probe::NAMES.join(", "), Rule::NAMES.join(", ")))]
pub(super) struct Audit {
    /// The program and its arguments
    #[arg(required = true, last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    /// Let this rule be broken; repeats
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    waive: Vec<Rule>,
    /// Run only this probe; repeats
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    probe: Vec<Probe>,
    /// The most attempts that one call may make
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u8).range(1..100))]
    max_attempts: u8,
    /// Stop each run of the program after this long
    #[arg(long, value_name = "DURATION", default_value = "60s")]
    timeout: Span,
    /// Run all probes at once, if copies of the program can run side by side
    #[arg(long)]
    parallel: bool,
    /// What to print
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// The folder for audit.json and policy.toml
    #[arg(long, value_name = "DIR", default_value = "retrylab-out/audit")]
    out: PathBuf,
    /// Write no files
    #[arg(long)]
    no_report: bool,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Table,
    Json,
}

const FILES: [&str; 2] = ["audit.json", "policy.toml"];

impl Audit {
    pub(super) fn execute(mut self) -> Result<Outcome, Failure> {
        let folder = (!self.no_report).then(|| Folder::open(self.out, &FILES)).transpose()?;
        let program = Program { name: self.command.remove(0), arguments: self.command };
        let wanted = |probe: &Probe| self.probe.is_empty() || self.probe.contains(probe);
        let plan = Plan {
            probes: Probe::ALL.iter().copied().filter(wanted).collect(),
            timeout: self.timeout,
            parallel: self.parallel,
            max_attempts: self.max_attempts.into(),
            waived: self.waive,
        };
        let progress = |probe| note(&format!("probing: {probe}"));
        let found = audit::audit(&program, &plan, &*interrupt::flag()?, &progress).map_err(
            |it| match it {
                Trouble::BadCommand(cause) => Failure::bad_input(cause),
                Trouble::Incomplete(cause) => Failure::Incomplete(cause),
            },
        )?;
        let json = serde_json::to_string(&found).expect("an audit is plain data") + "\n";
        match self.format {
            Format::Table => print(&report::audit_table(&found))?,
            Format::Json => print(&json)?,
        }
        if let Some(folder) = folder {
            let files = FILES.into_iter().zip([json, found.policy]);
            folder.write(&Vec::from_iter(files.map(|(name, text)| File::new(name, text))))?;
            let policy = folder.0.join(FILES[1]);
            note(&format!("To simulate it, add {} to a scenario.", policy.display()));
        }
        Ok(if found.passed { Outcome::Fine } else { Outcome::CheckFailed })
    }
}
