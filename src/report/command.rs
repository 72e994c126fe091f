//! Commands that repeat a run or a part of it, ready to paste into a shell.

use super::document::is_unprintable;
use crate::results::Results;
use crate::scenario::Scenario;
use std::fmt::{self, Write};
use unicode_width::UnicodeWidthStr;

/// Quoted pieces; an option and its value are one piece.
#[derive(Clone, Debug)]
pub(super) struct Command(Vec<String>);

impl Command {
    pub(super) fn new(verb: &str, scenario: &Scenario) -> Self {
        let origin = &scenario.source.origin;
        let path = if origin.starts_with('-') { format!("./{origin}") } else { origin.clone() };
        Self(vec![format!("retrylab {verb}"), quote(&path)])
    }

    pub(super) fn with<T: AsRef<str>>(
        mut self,
        option: &str,
        values: impl IntoIterator<Item = T>,
    ) -> Self {
        self.0.extend(values.into_iter().map(|value| {
            let joint = if value.as_ref().starts_with('-') { '=' } else { ' ' };
            format!("{option}{joint}{}", quote(value.as_ref()))
        }));
        self
    }

    /// Lines of at most `width` columns, unless one piece is longer, joined by backslashes.
    pub(super) fn lines(&self, width: usize) -> Vec<String> {
        let mut lines = vec![self.0[0].clone()];
        for piece in &self.0[1..] {
            let last = lines.last_mut().expect("there is a first line");
            if last.width() + piece.width() + 3 <= width {
                _ = write!(last, " {piece}");
            } else {
                last.push_str(" \\");
                lines.push(format!("  {piece}"));
            }
        }
        lines
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(" "))
    }
}

/// What it takes to run some results again.
#[derive(Clone, Copy)]
pub(super) struct Replay<'a> {
    pub(super) scenario: &'a Scenario,
    pub(super) results: &'a Results,
    /// Those that only `load` has.
    pub(super) options: &'a [String],
}

impl Replay<'_> {
    /// Only `policy` and only `seed`, where they are given.
    pub(super) fn command(&self, policy: Option<&str>, seed: Option<u64>) -> Command {
        let (set, chosen) = (&self.results.scenario.set, &self.scenario.options.policies);
        // A setting may be about a preset that only `--policy` brings in.
        let needs_all = !chosen.is_empty() && set.iter().any(|it| it.contains("policy"));
        let policies = match policy.filter(|_| !needs_all) {
            Some(policy) => vec![policy],
            None => chosen.iter().map(String::as_str).collect(),
        };
        let seeds = &self.results.seeds;
        let (first, runs) =
            seed.map_or((seeds.first().copied(), seeds.len().max(1)), |seed| (Some(seed), 1));
        let mut command =
            Command::new(if self.results.live.is_some() { "load" } else { "run" }, self.scenario);
        command.0.extend(self.options.iter().map(|word| quote(word)));
        command
            .with("--set", set)
            .with("--policy", policies)
            .with("--seed", first.map(|seed| seed.to_string()))
            .with("--runs", [runs.to_string()])
    }
}

/// For bash and zsh. Unprintable characters are spelled out, so that a terminal never gets them.
fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./=:,@%+".contains(c);
    if word.chars().all(is_plain) && !word.is_empty() && !word.starts_with('=') {
        return word.to_owned();
    }
    if !word.contains(is_unprintable) {
        return format!("'{}'", word.replace('\'', r"'\''"));
    }
    let spelled = word.chars().map(|c| match is_unprintable(c) || "'\\".contains(c) {
        true => c.to_string().bytes().map(|byte| format!("\\x{byte:02x}")).collect(),
        false => c.to_string(),
    });
    format!("$'{}'", spelled.collect::<String>())
}
