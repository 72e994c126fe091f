//! Reports and errors repeat a scenario's text and options, and must not repeat its API keys. Only
//! the mock's door reads those, so the scenario gives the same results without them.

use std::ops::Range;
use toml::de::{DeTable, DeValue};

const KEYS: &str = "keys";

/// Where the TOML, which may be broken, has a value whose name is `wanted`.
fn values_named(text: &str, wanted: fn(&str, &DeValue<'_>) -> bool) -> Vec<Range<usize>> {
    let root = DeValue::Table(DeTable::parse_recoverable(text).0.into_inner());
    let (mut unseen, mut found) = (vec![&root], Vec::new());
    while let Some(value) = unseen.pop() {
        unseen.extend(value.as_array().into_iter().flatten().map(|item| item.get_ref()));
        for (name, inner) in value.as_table().into_iter().flatten() {
            match wanted(name.get_ref(), inner.get_ref()) {
                true => found.push(inner.span()),
                false => unseen.push(inner.get_ref()),
            }
        }
    }
    found.sort_by_key(|span| span.start);
    found
}

/// `keys` itself, and what people write when they think that a scenario needs their key.
fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["key", "secret", "authorization", "password"].iter().any(|word| name.contains(word))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c))
}

/// OpenAI's and LiteLLM's keys, which may stand anywhere: in a comment, or under any name.
fn looks_like_a_key(word: &&str) -> bool {
    word.starts_with("sk-") && word.len() >= 20 && word.contains(|c: char| c.is_ascii_uppercase())
}

/// The words of some text that may be API keys.
pub(super) struct Secrets<'a>(Vec<&'a str>);

impl<'a> Secrets<'a> {
    /// Any shorter word protects nothing, and could be one of a message's own.
    const SHORTEST: usize = 6;

    fn among(suspects: impl Iterator<Item = &'a str>, text: &'a str) -> Self {
        let suspects = suspects.flat_map(words).filter(|word| word.len() >= Self::SHORTEST);
        let mut all: Vec<&str> = suspects.chain(words(text).filter(looks_like_a_key)).collect();
        all.sort_unstable();
        Self(all)
    }

    pub(super) fn of_file(text: &'a str) -> Self {
        let is_secret = |name: &str, value: &DeValue<'_>| names_a_secret(name) && !value.is_table();
        // The parser may give up on a line, or on the whole of a list that is left open.
        let lines = text.lines().filter_map(Self::value_of_secret);
        let values = values_named(text, is_secret).into_iter().filter_map(|span| text.get(span));
        Self::among(values.chain(lines), text)
    }

    /// Of a `KEY=VALUE` option.
    pub(super) fn of_setting(setting: &'a str) -> Self {
        let from_each_name = setting.match_indices(['{', ',']).map(|(at, _)| &setting[at + 1..]);
        let suspects = [setting].into_iter().chain(from_each_name).find_map(Self::value_of_secret);
        Self::among(suspects.into_iter(), setting)
    }

    fn value_of_secret(line: &str) -> Option<&str> {
        let (name, value) = line.split_once(['=', ':'])?;
        (names_a_secret(name) && !name.contains('#')).then_some(value)
    }

    /// `text` with stars in their place, and every other byte where it was.
    pub(super) fn hide(&self, text: &str) -> String {
        let mut hidden = text.to_owned();
        for word in words(text).filter(|word| self.0.binary_search(word).is_ok()) {
            let start = word.as_ptr().addr() - text.as_ptr().addr();
            hidden.replace_range(start..start + word.len(), &"*".repeat(word.len()));
        }
        hidden
    }
}

/// Valid TOML, with every list of keys emptied.
pub(super) fn text_without_keys(text: &str) -> String {
    let lists = values_named(text, |name, value| name == KEYS && value.is_array());
    let mut cleaned = text.to_owned();
    lists.into_iter().rev().for_each(|span| cleaned.replace_range(span, "[]"));
    Secrets::among([].into_iter(), &cleaned).hide(&cleaned)
}

/// The same for a `KEY=VALUE` option.
pub(crate) fn setting_without_keys(setting: &str) -> String {
    let Some((path, value)) = setting.split_once('=') else { return setting.to_owned() };
    let parts: Vec<&str> = path.trim().split('.').collect();
    let is_keys = |part: &&str| part.trim_matches('"') == KEYS;
    match parts.iter().rposition(is_keys).filter(|&at| at == 1 || at > 2) {
        Some(at) if parts[0] == "server" => format!("{}=[]", parts[..=at].join(".")),
        _ => format!("{path}={}", &text_without_keys(&format!("_={value}"))[2..]),
    }
}
