//! From a file's column names to what each one holds. Formats are data, in `formats.toml`.

use super::config::{Field, TimeUnit, TraceConfig};
use retrylab_mock::base::{Problem, find_keyword, suggestion};
use retrylab_mock::http::prompt::Length;
use serde::Deserialize;
use std::{collections::BTreeMap, sync::LazyLock};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Format {
    pub(super) name: String,
    /// The columns by which it is recognised.
    marks: Vec<String>,
    columns: BTreeMap<Field, Vec<String>>,
    pub(super) time_unit: Option<TimeUnit>,
    /// A fraction in a time then casts doubt on `time_unit`.
    #[serde(default)]
    pub(super) whole_times: bool,
    /// Columns whose text gives an estimate of the input.
    #[serde(default)]
    prompt: Vec<String>,
    /// Columns that add to that estimate as the JSON that they are.
    #[serde(default)]
    prompt_json: Vec<String>,
    /// Columns that are true in rows that never met the rate limits, each with the reason.
    #[serde(default)]
    leave_out: BTreeMap<String, String>,
}

static FORMATS: LazyLock<Vec<Format>> = LazyLock::new(|| {
    let mut file: BTreeMap<String, Vec<Format>> =
        toml::from_str(include_str!("formats.toml")).expect("the bundled formats are valid");
    file.remove("format").unwrap_or_default()
});

/// What is left of a name when case, spaces and punctuation do not count.
pub(super) fn letters(name: &[u8]) -> impl Iterator<Item = u8> + '_ {
    name.iter().filter(|b| b.is_ascii_alphanumeric() || !b.is_ascii()).map(u8::to_ascii_lowercase)
}

fn same_name(a: &str, b: &str) -> bool {
    letters(a.as_bytes()).eq(letters(b.as_bytes()))
}

/// Parts a name such as `time_ms`, `Time (seconds)` or `Time (UTC)` from its last word.
fn split_unit(name: &str) -> (&str, Option<TimeUnit>) {
    let words = name.trim_end_matches([')', ']']).rsplit_once(['_', ' ', '(', '[']);
    let Some((stem, word)) = words else { return (name, None) };
    let word = word.to_lowercase();
    match TimeUnit::ALL.iter().find(|unit| word == unit.name() || word == unit.in_full()) {
        None if word != "utc" => (name, None),
        unit => (stem, unit.copied()),
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Role {
    Field(Field),
    Prompt,
    PromptJson,
    Model,
    /// Rows where this is true are left out, for the reason given.
    LeaveOut(&'static str),
    /// Rows with any other value are left out.
    Only(String),
}

#[derive(Debug)]
pub(super) struct Column {
    pub(super) name: String,
    /// The name's [`letters`].
    pub(super) key: Vec<u8>,
    pub(super) role: Role,
}

/// The columns to read. Where several hold one field, the earliest with a value wins.
#[derive(Debug)]
pub(super) struct Mapping {
    pub(super) format: &'static Format,
    pub(super) columns: Vec<Column>,
}

impl Mapping {
    /// `names` are the file's columns. Later rows of a `ragged` file may have further ones.
    pub(super) fn new(
        config: &TraceConfig,
        names: &[String],
        ragged: bool,
    ) -> Result<Self, Problem> {
        let find = |wanted: &str| {
            let exact = names.iter().find(|name| *name == wanted);
            exact.or_else(|| names.iter().find(|name| same_name(name, wanted)))
        };
        let require = |wanted: &str, key: &str| {
            find(wanted).ok_or_else(|| {
                let advice = match printable(names).as_slice() {
                    [] => NO_HEADER.to_owned(),
                    known => suggestion(wanted, known),
                };
                Problem::at(key, format!("{} has no column `{wanted}`\n{advice}", config.file))
            })
        };
        let format = choose_format(config, |mark| find(mark).is_some())?;
        let mut mapping = Self { format, columns: Vec::new() };
        for &field in Field::ALL {
            let role = Role::Field(field);
            let usual = format.columns.get(&field).into_iter().flatten();
            if let Some(named) = config.columns.name(field) {
                let name = require(named, field.name()).map_err(|p| p.within("columns"))?;
                mapping.add(name, role);
            } else if field == Field::Time {
                let with_unit = |usual| names.iter().find(|n| same_name(split_unit(n).0, usual));
                let mut found = usual.filter_map(|usual| find(usual).or_else(|| with_unit(usual)));
                found.next().into_iter().for_each(|name| mapping.add(name, role.clone()));
            } else if field != Field::End || mapping.has(Field::Requests) {
                let may_come_later = ragged && matches!(field, Field::Cached | Field::MaxTokens);
                for name in
                    usual.filter_map(|usual| find(usual).or(may_come_later.then_some(usual)))
                {
                    mapping.add(name, role.clone());
                }
            }
        }
        if !mapping.has(Field::Input) {
            format.prompt.iter().for_each(|name| mapping.add(name, Role::Prompt));
            format.prompt_json.iter().for_each(|name| mapping.add(name, Role::PromptJson));
        }
        let model = ["model", "body.model"].into_iter().find_map(find);
        model.into_iter().for_each(|name| mapping.add(name, Role::Model));
        for (name, reason) in &format.leave_out {
            mapping.add(name, Role::LeaveOut(reason));
        }
        for (name, value) in &config.only {
            let name = require(name, name).map_err(|problem| problem.within("only"))?;
            mapping.add(name, Role::Only(value.trim().to_owned()));
        }
        mapping.check(config, names).map(|()| mapping)
    }

    fn add(&mut self, name: &str, role: Role) {
        let key = letters(name.as_bytes()).collect();
        self.columns.push(Column { name: name.to_owned(), key, role });
    }

    /// Refuses a file without times, and one whose sizes might go unread. Whoever names the
    /// columns has seen them, and may leave the sizes to the scenario.
    fn check(&self, config: &TraceConfig, names: &[String]) -> Result<(), Problem> {
        let is_read = |name: &str| self.columns.iter().any(|column| same_name(&column.name, name));
        let mut unread = names.iter().filter(|name| !is_read(name));
        let missing = if !self.has(Field::Time) && self.format.columns.contains_key(&Field::Time) {
            "the time"
        } else if config.columns.time.is_some() || !self.format.prompt.is_empty() {
            return Ok(());
        } else if !self.has(Field::Input) && unread.next().is_some() {
            "the input tokens"
        } else if !self.has(Field::Output) && unread.any(|n| n.to_lowercase().contains("token")) {
            "the output tokens"
        } else {
            return Ok(());
        };
        let found = match printable(names).as_slice() {
            [] => NO_HEADER.to_owned(),
            known => format!("it has: {}", known.join(", ")),
        };
        let message = format!(
            "cannot tell which column of {} holds {missing}\n{found}\nname those it has: \
             columns = {{ time = \"...\", input_tokens = \"...\", output_tokens = \"...\" }}",
            config.file
        );
        Err(Problem::at("file", message))
    }

    /// The name of the first column that holds `field`.
    pub(super) fn name(&self, field: Field) -> Option<&str> {
        let column = self.columns.iter().find(|column| column.role == Role::Field(field))?;
        Some(&column.name)
    }

    pub(super) fn has(&self, field: Field) -> bool {
        self.name(field).is_some()
    }

    pub(super) fn estimates_input(&self) -> bool {
        self.columns.iter().any(|column| column.role == Role::Prompt)
    }

    /// The unit that the time column's name states.
    pub(super) fn named_unit(&self) -> Option<TimeUnit> {
        split_unit(self.name(Field::Time)?).1
    }
}

fn choose_format(
    config: &TraceConfig,
    has: impl Fn(&str) -> bool,
) -> Result<&'static Format, Problem> {
    let Some(name) = &config.format else {
        let found = FORMATS.iter().find(|format| format.marks.iter().all(|mark| has(mark)));
        return Ok(found.expect("the last format has no marks"));
    };
    let names: Vec<&str> = FORMATS.iter().map(|format| format.name.as_str()).collect();
    let position = find_keyword("trace format", name, &names);
    position.map(|position| &FORMATS[position]).map_err(|message| Problem::at("format", message))
}

const NO_HEADER: &str = "a trace is CSV with a header row that names its columns, or JSON Lines";

/// The names that an error may show. A line with anything but names in it is data, and data can
/// be a prompt or an identity; so can the keys deep in an object.
fn printable(names: &[String]) -> Vec<&str> {
    const MOST: usize = 40;
    let is_of_interest = |name: &&str| match name.rsplit_once('.') {
        Some((_, last)) => ["token", "time"].iter().any(|word| last.to_lowercase().contains(word)),
        None => !name.is_empty(),
    };
    let is_name = |name: &str| {
        name.len() <= 64
            && !name.starts_with(|c: char| c.is_ascii_digit())
            && !name
                .trim_start_matches('@')
                .contains(|c: char| c.is_control() || ",;|:\"{}@".contains(c))
    };
    if !names.iter().all(|name| name.split('.').next().is_some_and(is_name)) {
        return Vec::new();
    }
    let names = names.iter().map(String::as_str);
    names.filter(is_of_interest).filter(|name| is_name(name)).take(MOST).collect()
}

/// The cells of one row that a [`Mapping`] asks for.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Record<'a> {
    /// For each field, the position of its column in the mapping, and its text.
    cells: [Option<(usize, &'a [u8])>; Field::ALL.len()],
    /// Characters of prompt text.
    pub(super) prompt: u64,
    /// Empty if it names none.
    pub(super) model: &'a [u8],
    pub(super) left_out: Option<&'static str>,
    /// How many of the `only` conditions hold.
    pub(super) matches: usize,
}

impl<'a> Record<'a> {
    /// Takes the value of the mapping's column at `position`.
    #[inline]
    pub(super) fn set(&mut self, mapping: &Mapping, position: usize, value: &'a [u8]) {
        let value = value.trim_ascii();
        let is = |word: &str| value.eq_ignore_ascii_case(word.as_bytes());
        let is_blank = || value.is_empty() || is("null") || is("none") || is("\\N");
        match &mapping.columns[position].role {
            Role::Field(field) => {
                let cell = &mut self.cells[*field as usize];
                if !is_blank() && cell.is_none_or(|(at, _)| position <= at) {
                    *cell = Some((position, value));
                }
            }
            Role::Prompt | Role::PromptJson => {
                self.prompt += Length::of(&String::from_utf8_lossy(value)).0
            }
            Role::LeaveOut(reason) if ["true", "t", "1", "1.0", "yes"].into_iter().any(is) => {
                self.left_out = Some(reason);
            }
            Role::Model if !is_blank() => self.model = value,
            Role::LeaveOut(_) | Role::Model => {}
            Role::Only(wanted) => self.matches += usize::from(is(wanted)),
        }
    }

    #[inline]
    pub(super) fn get(&self, field: Field) -> Option<&'a [u8]> {
        self.cells[field as usize].map(|(_, value)| value)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.cells.iter().all(Option::is_none)
    }

    pub(super) fn has_sizes(&self) -> bool {
        [Field::Input, Field::Output, Field::Requests].iter().any(|&f| self.get(f).is_some())
    }
}
