//! Errors that point at the line.

use super::{Secrets, Source};
use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use retrylab_mock::base::{Key, Problem, suggestion};
use std::{fmt, ops::Range};
use toml::de::{DeTable, DeValue};
use unicode_width::UnicodeWidthChar;

/// Input that cannot be used, with its place and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputError {
    /// The cause; any further line is advice.
    message: String,
    place: Option<Box<Place>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Place {
    origin: String,
    text: String,
    span: Range<usize>,
}

impl InputError {
    /// An error without a place. The first line is the cause, and any further line is advice.
    pub(crate) fn plain(message: impl Into<String>) -> Self {
        Self { message: message.into(), place: None }
    }

    /// Marks a `KEY=VALUE` of this command-line option.
    pub(crate) fn in_option(message: &str, option: &str, setting: &str) -> Self {
        Self::marked(message, option, setting, 0..setting.len(), &Secrets::of_setting(setting))
    }

    fn at(message: &str, Source { origin, text, .. }: &Source, span: Range<usize>) -> Self {
        Self::marked(message, origin, text, span, &Secrets::of_file(text))
    }

    fn marked(
        message: &str,
        origin: &str,
        text: &str,
        span: Range<usize>,
        secrets: &Secrets<'_>,
    ) -> Self {
        let place = Place { origin: origin.to_owned(), text: secrets.hide(text), span };
        Self { message: secrets.hide(message), place: Some(Box::new(place)) }
    }

    /// Marks the setting that `problem` is about, or the nearest table that the file has.
    pub(super) fn in_file(problem: &Problem, source: &Source) -> Self {
        let about_key = problem.message.starts_with("unknown key");
        let root = DeTable::parse(&source.text).map(|root| DeValue::Table(root.into_inner()));
        let (mut value, mut span) = (root.as_ref().ok(), None);
        for key in &problem.path {
            let found = match (value, key) {
                (Some(DeValue::Table(table)), Key::Name(name)) => {
                    let entry = table.iter().find(|(key, _)| key.get_ref() == name);
                    entry.map(|(key, value)| {
                        (if about_key { key.span() } else { value.span() }, value)
                    })
                }
                (Some(DeValue::Array(list)), Key::Index(index)) => {
                    list.get(*index).map(|it| (it.span(), it))
                }
                _ => None,
            };
            let Some((place, inner)) = found else { break };
            (value, span) = (Some(inner.get_ref()), Some(place));
        }
        match span {
            Some(span) => Self::at(&problem.message, source, span),
            None => Self::plain(format!("{}: {}", source.origin, problem.message)),
        }
    }

    /// The message as a compiler would show it, in colour if `styled`.
    pub(crate) fn render(&self, styled: bool) -> String {
        let mut lines = self.message.lines();
        let title = Level::ERROR.primary_title(lines.next().unwrap_or_default());
        let snippet = self.place.iter().map(|place| {
            let mark = AnnotationKind::Primary.span(place.span.clone());
            Snippet::source(&place.text).path(&place.origin).annotation(mark)
        });
        let advice = lines.map(|line| Level::HELP.message(line.replace(char::is_control, " ")));
        let renderer = if styled { Renderer::styled() } else { Renderer::plain() };
        renderer.term_width(100).render(&[title.elements(snippet).elements(advice)])
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for InputError {}

/// Serde's complaint in a scenario writer's words, with advice.
pub(super) fn problem_of(error: &serde_path_to_error::Error<toml::de::Error>) -> Problem {
    use serde_path_to_error::Segment;
    let path = error.path().iter().filter_map(|segment| match segment {
        Segment::Seq { index } => Some(Key::Index(*index)),
        Segment::Map { key } | Segment::Enum { variant: key } => Some(Key::Name(key.clone())),
        Segment::Unknown => None,
    });
    let mut path: Vec<Key> = path.collect();
    let message = error.inner().message();
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    let last = path
        .last()
        .map(|key| Problem { path: vec![key.clone()], message: String::new() }.to_string());
    let last = last.unwrap_or_default();
    let last = last.trim_end_matches(": ");
    let message = match quoted.as_slice() {
        [word, known @ ..]
            if message.starts_with("unknown field") || message.starts_with("unknown variant") =>
        {
            if path.last() != Some(&Key::from(*word)) {
                path.push(Key::from(*word));
            }
            format!("unknown key `{word}`\n{}", suggestion(word, known))
        }
        [key] if message.starts_with("missing field") => {
            format!("`{key}` is missing here\nadd it to this table")
        }
        _ if message.starts_with("wanted exactly 1 element") => {
            format!("`{last}` takes exactly one kind\nwrite one key, with its settings inside it")
        }
        _ if message.ends_with("map, expected a sequence") => {
            format!(
                "`{last}` is a list\nhead each of its tables with double brackets, as in [[{last}]]"
            )
        }
        _ if message.contains("unit variant") || message.contains("expected string or table") => {
            format!(
                "`{last}` must name its kind\nwrite it as `{{ KIND = ... }}`, as in `arrivals = {{ poisson = \"10/s\" }}`"
            )
        }
        _ => match message.split_once("expected struct ") {
            Some((found, _)) => {
                format!("{found}expected a table\nwrite it as `{last} = {{ KEY = VALUE }}`")
            }
            None => message.replace("a sequence", "a list").replace("type: map", "type: table"),
        },
    };
    Problem { path, message }
}

/// Advice for TOML that does not parse, from the text at the error.
pub(super) fn syntax_error(error: &toml::de::Error, source: &Source) -> InputError {
    let span = error.span().unwrap_or_default();
    let line_start = source.text[..span.start].rfind('\n').map_or(0, |at| at + 1);
    let line = source.text[line_start..].lines().next().unwrap_or_default();
    let is_unseen = |c: char| !c.is_ascii() && (c.is_whitespace() || c.width() == Some(0));
    let advice = if line.contains('\r') {
        "lines end in a carriage return alone; save the file with LF or CRLF line ends"
    } else if let Some(unseen) = line.chars().find(|&c| is_unseen(c)) {
        let code = u32::from(unseen);
        &format!("this line holds an invisible character, U+{code:04X}; retype its spaces")
    } else if line.contains(['“', '”', '‘', '’']) {
        "use straight quotes"
    } else if line.contains('\\') {
        "write a path with forward slashes, or in single quotes"
    } else if error.message().contains("duplicate") {
        "state each key and table once"
    } else {
        "the file is TOML: write `key = value`, with quotes around words and anything with a unit, as in \"30s\""
    };
    InputError::at(&format!("{}\n{advice}", error.message()), source, span)
}
