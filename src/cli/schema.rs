//! `retrylab schema`.

use super::failure::print;
use super::{Failure, Outcome};
use crate::scenario::ScenarioConfig;
use clap::Args;
use schemars::generate::SchemaSettings;

/// Print the JSON Schema of scenario files, for editors
#[derive(Args)]
#[command(after_help = "\
Example:
  retrylab schema > retrylab.schema.json
and make `#:schema ./retrylab.schema.json` the first line of a scenario.")]
pub(super) struct Schema {}

impl Schema {
    pub(super) fn execute(self) -> Result<Outcome, Failure> {
        // Draft 7 is the newest that TOML editors read.
        let mut schema =
            SchemaSettings::draft07().into_generator().into_root_schema_for::<ScenarioConfig>();
        schema.insert("title".to_owned(), "retrylab scenario".into());
        print(&format!("{:#}\n", schema.as_value())).map(|()| Outcome::Fine)
    }
}
