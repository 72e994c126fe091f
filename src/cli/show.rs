//! `retrylab show`.

use super::failure::print;
use super::{Failure, Outcome};
use crate::policy::Preset;
use crate::scenario::Source;
use clap::Args;
use retrylab_mock::base::suggestion;
use retrylab_mock::model::Tier;

/// Print a bundled scenario, a preset or a tier as TOML
#[derive(Args)]
#[command(after_help = "\
Examples:
  retrylab show midnight-batch > my.toml
  retrylab show openai-python >> my.toml")]
pub(super) struct Show {
    /// A name from `retrylab list`
    name: String,
}

impl Show {
    pub(super) fn execute(self) -> Result<Outcome, Failure> {
        let scenarios = Source::bundled();
        let scenario = scenarios.iter().find(|source| source.stem.eq_ignore_ascii_case(&self.name));
        let text = match (scenario, Preset::named(&self.name), Tier::named(&self.name)) {
            (Some(source), ..) => source.text.clone(),
            (_, Ok(preset), _) => as_policy(preset),
            (.., Ok(tier)) => as_server(tier),
            (_, Err(message), _) if self.name.contains('@') => {
                return Err(Failure::bad_input(message));
            }
            _ => {
                let mut known: Vec<&str> =
                    scenarios.iter().map(|source| source.stem.as_str()).collect();
                known.extend(Preset::all().iter().map(|preset| preset.name));
                known.extend(Tier::all().iter().map(|tier| tier.name.as_str()));
                let advice = suggestion(&self.name, &known);
                return Err(Failure::bad_input(format!(
                    "no scenario, preset or tier is called `{}`\n{advice}",
                    self.name
                )));
            }
        };
        print(&text).map(|()| Outcome::Fine)
    }
}

/// Ready to paste into a scenario.
fn as_policy(preset: &Preset) -> String {
    format!("[[policy]]\nname = \"{}\"\n{}", preset.name, preset.text.replace("\n[", "\n[policy."))
}

fn as_server(tier: &Tier) -> String {
    let mut text = format!("[server]\ntier = \"{}\"\n", tier.name);
    if let Some(date) = &tier.as_of {
        let access = if tier.access { "limits for" } else { "no access to" };
        text += &format!("# Documented as of {date}: {access} gpt-6-astra.\n");
    }
    let limits = tier.limits;
    for (key, limit) in
        [("rpm", limits.rpm), ("tpm", limits.tpm), ("batch_queue", limits.batch_queue)]
    {
        text.extend(limit.map(|limit| format!("{key} = {}\n", limit.0)));
    }
    text
}
