//! `retrylab list`.

use super::failure::print;
use super::{Failure, Outcome};
use crate::policy::Preset;
use crate::scenario::Source;
use clap::{Args, ValueEnum};
use retrylab_mock::model::Tier;

/// List the bundled scenarios, policy presets and tiers
#[derive(Args)]
#[command(after_help = "Example:\n  retrylab list presets")]
pub(super) struct List {
    /// List only these
    #[arg(value_enum, ignore_case = true)]
    only: Option<Kind>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    Scenarios,
    Presets,
    Tiers,
}

impl List {
    pub(super) fn execute(self) -> Result<Outcome, Failure> {
        let wanted = Kind::value_variants()
            .iter()
            .filter(|&&kind| self.only.is_none_or(|only| only == kind));
        let sections: Vec<String> = wanted.map(|&kind| section(kind)).collect();
        print(&sections.join("\n")).map(|()| Outcome::Fine)
    }
}

fn section(kind: Kind) -> String {
    let (title, rows): (&str, Vec<(String, String)>) = match kind {
        Kind::Scenarios => {
            let row = |source: Source| (source.stem.clone(), title_of(&source).unwrap_or_default());
            ("Scenarios (retrylab run NAME)", Source::bundled().into_iter().map(row).collect())
        }
        Kind::Presets => {
            let row =
                |it: &Preset| (it.name.to_owned(), it.about.summary.clone().unwrap_or_default());
            (
                "Presets (preset = \"NAME\", or --policy NAME)",
                Preset::all().iter().map(row).collect(),
            )
        }
        Kind::Tiers => {
            let row = |tier: &Tier| (tier.name.clone(), describe(tier));
            ("Tiers, for gpt-6-astra (tier = \"NAME\")", Tier::all().iter().map(row).collect())
        }
    };
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let lines = rows.iter().map(|(name, about)| format!("  {name:width$}  {about}\n"));
    format!("{title}\n{}", lines.collect::<String>())
}

fn title_of(source: &Source) -> Option<String> {
    Some(source.text.parse::<toml::Table>().ok()?.get("name")?.as_str()?.to_owned())
}

fn describe(tier: &Tier) -> String {
    let limits = match (tier.limits.rpm, tier.limits.tpm, tier.limits.batch_queue) {
        (Some(rpm), Some(tpm), Some(queue)) => format!("{rpm} RPM, {tpm} TPM, Batch queue {queue}"),
        _ if tier.access => "no limits, and no ramp unless one is configured".to_owned(),
        _ => "no access".to_owned(),
    };
    tier.as_of.as_ref().map_or(limits.clone(), |date| format!("{limits} ({date})"))
}
