//! `--baseline`: finding the earlier results of each scenario in a file.

use super::Failure;
use crate::results::{Baseline, Results};
use crate::scenario::Scenario;
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;
use std::io::BufReader;
use std::{fs, path::Path};

/// One scenario's results, or a sweep's.
#[derive(Deserialize)]
#[serde(untagged)]
enum Entry {
    Sweep { points: Vec<Baseline> },
    Comparison(Baseline),
}

pub(super) struct Baselines {
    all: Vec<Baseline>,
    /// One scenario beside one baseline needs no matching name.
    only_one: bool,
}

impl Baselines {
    /// Fails if there would be nothing to compare, for then the gate could never fail.
    pub(super) fn read(path: &Path, scenarios: &[Scenario]) -> Result<Self, Failure> {
        let bad = |cause: String| {
            let advice = "use the results.json of a report, or what `--format json` prints";
            Failure::bad_input(format!("--baseline {}: {cause}\n{advice}", path.display()))
        };
        let file = fs::File::open(path).map_err(|error| bad(error.to_string()))?;
        let text = BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(file));
        let mut all = Vec::new();
        for entry in serde_json::Deserializer::from_reader(text).into_iter() {
            match entry {
                Ok(Entry::Sweep { points }) => all.extend(points),
                Ok(Entry::Comparison(results)) => all.push(results),
                Err(error) if error.is_data() => {
                    return Err(bad("these are not retrylab's results".to_owned()));
                }
                Err(error) => return Err(bad(error.to_string())),
            }
        }
        let baselines = Self { only_one: all.len() == 1 && scenarios.len() == 1, all };
        let is_covered = |scenario: &Scenario| {
            baselines
                .named(&scenario.name)
                .any(|it| scenario.policies.iter().any(|policy| it.has(&policy.name)))
        };
        if !scenarios.iter().any(is_covered) {
            return Err(bad("it has no results for these scenarios and policies".to_owned()));
        }
        Ok(baselines)
    }

    fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Baseline> {
        self.all.iter().filter(move |baseline| self.only_one || baseline.name() == name)
    }

    /// Among several of one name, the same scenario, or else the only one with the same settings.
    pub(super) fn of(&self, results: &Results) -> Result<Option<Baseline>, Failure> {
        let info = &results.scenario;
        let mut found: Vec<&Baseline> = self.named(&info.name).collect();
        if let Some(same) = found.iter().find(|baseline| baseline.sha256() == info.sha256) {
            return Ok(Some((*same).clone()));
        }
        if found.len() > 1 {
            found.retain(|baseline| baseline.set() == info.set);
        }
        if found.len() > 1 {
            let name = &info.name;
            return Err(Failure::bad_input(format!(
                "--baseline has several scenarios called `{name}`\ngive each its own `name`"
            )));
        }
        Ok(found.pop().cloned())
    }
}
