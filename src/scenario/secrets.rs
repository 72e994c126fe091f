//! Reports repeat a scenario's text and options, and must not repeat its API keys. Only the mock's
//! door reads those, so the scenario gives the same results without them.

use std::ops::Range;
use toml::de::{DeTable, DeValue};

const KEYS: &str = "keys";

fn find_keys(table: &DeTable<'_>, found: &mut Vec<Range<usize>>) {
    for (name, value) in table {
        match value.get_ref() {
            DeValue::Array(_) if name.get_ref() == KEYS => found.push(value.span()),
            DeValue::Table(inner) => find_keys(inner, found),
            _ => {}
        }
    }
}

/// The TOML with every list of keys emptied.
pub(super) fn text_without_keys(text: &str) -> String {
    let (mut found, mut cleaned) = (Vec::new(), text.to_owned());
    DeTable::parse(text).iter().for_each(|root| find_keys(root.get_ref(), &mut found));
    found.sort_by_key(|span| span.start);
    found.into_iter().rev().for_each(|span| cleaned.replace_range(span, "[]"));
    cleaned
}

/// The same for a `KEY=VALUE` option.
pub(super) fn setting_without_keys(setting: &str) -> String {
    let Some((path, value)) = setting.split_once('=') else { return setting.to_owned() };
    let parts: Vec<&str> = path.trim().split('.').collect();
    let is_keys = |part: &&str| part.trim_matches('"') == KEYS;
    match parts.iter().rposition(is_keys).filter(|&at| at == 1 || at > 2) {
        Some(at) if parts[0] == "server" => format!("{}=[]", parts[..=at].join(".")),
        _ => format!("{path}={}", &text_without_keys(&format!("_={value}"))[2..]),
    }
}
