//! Presets: policies written in the scenario's own vocabulary, and how a user's keys override them.

use super::About;
use crate::limits;
use include_dir::{Dir, include_dir};
use retrylab_mock::base::{Problem, find_keyword};
use std::sync::LazyLock;
use toml::{Table, Value};

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/policy/presets");

/// A policy that comes with retrylab.
#[derive(Debug)]
pub(crate) struct Preset {
    /// As scenarios write it.
    pub(crate) name: &'static str,
    /// Its file.
    pub(crate) text: &'static str,
    /// What it models.
    pub(crate) about: About,
    table: Table,
}

impl Preset {
    /// Every preset, by name.
    pub(crate) fn all() -> &'static [Self] {
        static ALL: LazyLock<Vec<Preset>> = LazyLock::new(|| {
            let read = |file: &'static include_dir::File<'_>| {
                let (name, text) = (file.path().file_stem()?.to_str()?, file.contents_utf8()?);
                let table: Table = text.parse().ok()?;
                Some(Preset {
                    name,
                    text,
                    about: table.get("about")?.clone().try_into().ok()?,
                    table,
                })
            };
            let mut all: Vec<Preset> =
                FILES.files().map(|file| read(file).expect("a preset is valid TOML")).collect();
            all.sort_by_key(|preset| preset.name);
            all
        });
        &ALL
    }

    /// The preset called `name`, which may end in `@` and the start of its version.
    pub(crate) fn named(name: &str) -> Result<&'static Self, String> {
        let (name, pin) =
            name.split_once('@').map_or((name, None), |(name, pin)| (name, Some(pin)));
        let names: Vec<&str> = Self::all().iter().map(|preset| preset.name).collect();
        let preset = &Self::all()[find_keyword("preset", name, &names)?];
        let version = format!("{}.", preset.about.version.as_deref().unwrap_or_default());
        match pin {
            Some(pin) if pin.is_empty() || !version.starts_with(&format!("{pin}.")) => {
                Err(format!(
                    "version `{pin}` of `{name}` is not modelled\ndid you mean `{}`?",
                    preset.pinned_name()
                ))
            }
            _ => Ok(preset),
        }
    }

    /// The name with the version modelled, if it has one.
    pub(crate) fn pinned_name(&self) -> String {
        match &self.about.version {
            Some(version) => format!("{}@{version}", self.name),
            None => self.name.to_owned(),
        }
    }
}

/// A `[[policy]]` table with its preset filled in and `wraps` written out. `sibling` finds the
/// file's other policies, which `wraps` may name.
pub(crate) fn expand(
    table: &Table,
    sibling: &dyn Fn(&str) -> Option<Table>,
) -> Result<Table, Problem> {
    expand_layer(table.clone(), sibling, 1)
}

fn expand_layer(
    mut own: Table,
    sibling: &dyn Fn(&str) -> Option<Table>,
    depth: usize,
) -> Result<Table, Problem> {
    if depth > limits::LAYERS {
        return Err(Problem::new(format!(
            "policies are nested too deeply, or in a circle\nthe limit is {} layers",
            limits::LAYERS
        )));
    }
    write_out_wraps(&mut own, sibling);
    let mut merged = match own.get("preset") {
        Some(Value::String(name)) => {
            Preset::named(name).map_err(|message| Problem::at("preset", message))?.table.clone()
        }
        _ => Table::new(),
    };
    write_out_wraps(&mut merged, &|_| None);
    if own.keys().any(|key| key != "name" && key != "preset") {
        // The preset's description would misdescribe the changed policy.
        merged.remove("about");
    }
    overlay(&mut merged, own);
    merged.retain(|key, value| !(REMOVABLE.contains(&key) && *value == Value::Boolean(false)));
    if let Some(Value::Table(inner)) = merged.get_mut("wraps") {
        let expanded = expand_layer(std::mem::take(inner), sibling, depth + 1);
        *inner = expanded.map_err(|problem| problem.within("wraps"))?;
    }
    Ok(merged)
}

/// The parts that `false` removes.
const REMOVABLE: [&str; 10] = [
    "adaptive", "batch", "breaker", "budget", "fallback", "pace", "pause", "requeue", "stagger",
    "wraps",
];

fn write_out_wraps(table: &mut Table, sibling: &dyn Fn(&str) -> Option<Table>) {
    if let Some(Value::String(name)) = table.get("wraps") {
        let as_preset = || Table::from_iter([("preset".to_owned(), Value::from(name.as_str()))]);
        table.insert("wraps".to_owned(), sibling(name).unwrap_or_else(as_preset).into());
    }
}

fn overlay(base: &mut Table, own: Table) {
    for (key, value) in own {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(below)), Value::Table(above)) if refines(&key, below, &above) => {
                overlay(below, above);
            }
            (_, value) => {
                base.insert(key, value);
            }
        }
    }
}

/// Whether `above` adjusts the same thing as `below`, rather than choosing another.
fn refines(key: &str, below: &Table, above: &Table) -> bool {
    match key {
        "wraps" => !above.contains_key("preset") && !above.contains_key("name"),
        "adaptive" | "budget" => above.keys().all(|kind| below.contains_key(kind)),
        _ => true,
    }
}
