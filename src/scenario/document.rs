//! From text to settings: parse, apply the command line, fill in presets, and read the types.

use super::error::{problem_of, syntax_error};
use super::{InputError, Options, ScenarioConfig, Source, set};
use crate::policy::{self, Preset};
use retrylab_mock::base::{Key, Problem, find_keyword, suggestion};
use serde::de::DeserializeOwned;
use toml::{Table, Value};

/// A scenario's TOML, with what the command line changed.
pub(super) struct Document<'a> {
    pub(super) source: &'a Source,
    table: Table,
    /// Each `--set`, and the paths that it changed.
    changes: Vec<(&'a str, Vec<Vec<Key>>)>,
    /// Positions in `policy` that `--policy` chose; empty for all.
    pub(super) chosen: Vec<usize>,
}

impl<'a> Document<'a> {
    pub(super) fn new(source: &'a Source, options: &'a Options) -> Result<Self, InputError> {
        let table = source.text.parse().map_err(|error| syntax_error(&error, source))?;
        let mut document = Self { source, table, changes: Vec::new(), chosen: Vec::new() };
        for name in &options.policies {
            let position = document
                .choose(name)
                .map_err(|message| InputError::plain(format!("--policy: {message}")))?;
            if !document.chosen.contains(&position) {
                document.chosen.push(position);
            }
        }
        for setting in &options.set {
            let changed = set::apply(&mut document.table, setting);
            document
                .changes
                .push((setting, changed.map_err(|message| blame_setting(&message, setting))?));
        }
        Ok(document)
    }

    /// The position of the file's policy called `name`, or else of that preset, which is added.
    fn choose(&mut self, name: &str) -> Result<usize, String> {
        let policies = self.table.entry("policy").or_insert(Value::Array(Vec::new()));
        let Value::Array(policies) = policies else { return Ok(0) };
        let names: Vec<String> =
            policies.iter().enumerate().map(|(at, it)| set::name_of(it, at)).collect();
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        find_keyword("policy", name, &names).or_else(|_| {
            policies.push(preset_table(name, &names)?.into());
            Ok(policies.len() - 1)
        })
    }

    pub(super) fn config(&self) -> Result<ScenarioConfig, Problem> {
        let mut table = self.table.clone();
        // A later format may have keys that this one would call unknown.
        if let Some(format) = table.get("format").and_then(Value::as_integer).filter(|&it| it > 1) {
            return Err(Problem::at(
                "format",
                format!(
                    "format {format} is newer than this retrylab\nupgrade it; this version reads format 1"
                ),
            ));
        }
        if let Some(Value::Array(policies)) = table.get_mut("policy") {
            let written = policies.clone();
            for (position, entry) in policies.iter_mut().enumerate() {
                let Value::Table(own) = entry else { continue };
                let sibling = |name: &str| {
                    let mut others = written.iter().enumerate().filter(|(at, _)| *at != position);
                    others
                        .find(|(at, other)| set::name_of(other, *at) == name)?
                        .1
                        .as_table()
                        .cloned()
                };
                *own = policy::expand(own, &sibling)
                    .map_err(|it| it.within(position).within("policy"))?;
            }
        }
        read(table)
    }

    /// Marks the option that made the setting at fault, or else the file's line.
    pub(super) fn blame(&self, problem: &Problem) -> InputError {
        let covers = |path: &Vec<Key>| problem.path.starts_with(path);
        match self.changes.iter().rev().find(|(_, paths)| paths.iter().any(covers)) {
            Some((setting, _)) => blame_setting(&problem.message, setting),
            None => InputError::in_file(problem, self.source),
        }
    }
}

fn blame_setting(message: &str, setting: &str) -> InputError {
    InputError::in_option(message, "--set", setting)
}

pub(super) fn read<T: DeserializeOwned>(table: Table) -> Result<T, Problem> {
    serde_path_to_error::deserialize(Value::Table(table)).map_err(|error| problem_of(&error))
}

/// A policy that is just the preset `name`; if there is none, advice that knows `others` too.
pub(super) fn preset_table(name: &str, others: &[&str]) -> Result<Table, String> {
    match Preset::named(name) {
        Ok(_) => Ok(Table::from_iter([("preset".to_owned(), name.into())])),
        Err(message) if name.contains('@') => Err(message),
        Err(_) => {
            let presets = Preset::all().iter().map(|preset| preset.name);
            let known: Vec<&str> = others.iter().copied().chain(presets).collect();
            Err(format!(
                "`{name}` is neither a policy of the scenario nor a preset\n{}",
                suggestion(name, &known)
            ))
        }
    }
}
