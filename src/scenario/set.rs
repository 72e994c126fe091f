//! `--set KEY=VALUE`: changes to a scenario that are made before it is checked.

use retrylab_mock::base::{Key, find_keyword};
use retrylab_mock::model::ModelFacts;
use toml::{Table, Value};

const DEEPEST: usize = 16;

/// Applies one setting, and returns the paths that it changed.
pub(super) fn apply(document: &mut Table, setting: &str) -> Result<Vec<Vec<Key>>, String> {
    let Some((key, text)) = setting.split_once('=').map(|(key, text)| (key.trim(), text.trim()))
    else {
        return Err("this sets nothing\nwrite KEY=VALUE, as in server.tier=tier-5".to_owned());
    };
    if key.split('.').count() > DEEPEST {
        return Err(format!("this key is nested too deeply\nthe limit is {DEEPEST} parts"));
    }
    // What is not TOML is a string whose quotes the shell has taken.
    let value = text.parse().ok().filter(|value| !matches!(value, Value::Datetime(_)));
    let mut changed = Vec::new();
    set_in_table(document, key, &value.unwrap_or(text.into()), Vec::new(), &mut changed)?;
    Ok(changed)
}

/// Splits off the first part of `key`: a name in quotes, the longest of `known` that it starts
/// with (for names may hold dots), or whatever comes before the first dot.
fn split<'a>(key: &'a str, known: &[&str]) -> (&'a str, Option<&'a str>) {
    if let Some((name, rest)) = key.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
        return (name, rest.strip_prefix('.'));
    }
    let starts_with = |name: &&&str| {
        key.strip_prefix(**name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let longest = known.iter().filter(starts_with).map(|name| name.len()).max();
    let (name, rest) = key.split_at(longest.or(key.find('.')).unwrap_or(key.len()));
    (name, rest.strip_prefix('.'))
}

fn set_in_table(
    table: &mut Table,
    key: &str,
    value: &Value,
    mut path: Vec<Key>,
    changed: &mut Vec<Vec<Key>>,
) -> Result<(), String> {
    let models = ModelFacts::all().iter().map(|facts| facts.name.as_str());
    let known: Vec<&str> = table.keys().map(String::as_str).chain(models).collect();
    let (name, rest) = split(key, &known);
    path.push(name.into());
    if !table.contains_key(name) {
        changed.push(path.clone());
    }
    let is_list = ["traffic", "policy", "check", "incident"].contains(&name) && path.len() <= 2;
    let empty = if is_list { Value::Array(Vec::new()) } else { Table::new().into() };
    let slot = table.entry(name).or_insert(empty);
    if let (Value::String(preset), "wraps", Some(_)) = (&*slot, name, rest) {
        *slot = Table::from_iter([("preset".to_owned(), preset.as_str().into())]).into();
    }
    set_in(slot, rest, value, path, changed)
}

fn set_in(
    slot: &mut Value,
    key: Option<&str>,
    value: &Value,
    path: Vec<Key>,
    changed: &mut Vec<Vec<Key>>,
) -> Result<(), String> {
    match (slot, key) {
        (slot, None) => {
            *slot = value.clone();
            changed.push(path);
            Ok(())
        }
        (Value::Table(table), Some(key)) => set_in_table(table, key, value, path, changed),
        (Value::Array(list), Some(key)) => {
            let names: Vec<String> =
                list.iter().enumerate().map(|(at, item)| name_of(item, at)).collect();
            let names: Vec<&str> = names.iter().map(String::as_str).collect();
            let (name, rest) = split(key, &names);
            let chosen = match name.parse::<usize>() {
                _ if name == "*" && !list.is_empty() => 0..list.len(),
                Ok(at) if at < list.len() && !names.contains(&name) => at..at + 1,
                _ => find_keyword("entry", name, &names).map(|at| at..at + 1)?,
            };
            chosen.into_iter().try_for_each(|at| {
                set_in(
                    &mut list[at],
                    rest,
                    value,
                    [path.clone(), vec![at.into()]].concat(),
                    changed,
                )
            })
        }
        (slot, key) => {
            *slot = Table::new().into();
            changed.push(path.clone());
            set_in(slot, key, value, path, changed)
        }
    }
}

/// What an entry of a list is called: its name, its preset, or its position from zero.
pub(super) fn name_of(entry: &Value, position: usize) -> String {
    let name = entry.get("name").or(entry.get("preset")).and_then(Value::as_str);
    name.map_or_else(|| position.to_string(), str::to_owned)
}
