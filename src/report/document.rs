//! What a report says, apart from how a terminal, Markdown or HTML shows it.
//!
//! Every string here is plain text, and may hold anything that a user can put in a name.

use super::chart::{Chart, Colour};
use super::command::Command;
use crate::results::Finding;
use std::borrow::Cow;

/// A title, a line of context, and the rest.
pub(super) struct Document {
    pub(super) title: String,
    pub(super) context: String,
    pub(super) blocks: Vec<Block>,
}

pub(super) enum Block {
    Heading(String),
    /// Names the table that follows.
    Caption(String),
    /// A headline and the sentences under it.
    Verdict(String, Vec<String>),
    Text(String),
    /// Small print.
    Note(String),
    /// What went wrong.
    Failure(String),
    Findings(Vec<Finding>),
    Table(Table),
    Command(Command),
    /// A scenario's text, shown only on the page.
    Listing(String),
    /// Shown only on the page.
    Chart(Box<Chart>),
    /// Closed until the reader opens it, where the format can do that.
    Folded(String, Vec<Block>),
}

impl From<Chart> for Block {
    fn from(chart: Chart) -> Self {
        Self::Chart(Box::new(chart))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Align {
    /// Words, which may wrap.
    Left,
    /// Figures, which may not.
    Right,
}

pub(super) struct Table {
    pub(super) columns: Vec<(String, Align)>,
    pub(super) rows: Vec<Vec<Cell>>,
}

impl Table {
    /// A title that starts with `<` heads a column of words.
    pub(super) fn new<T: AsRef<str>>(
        titles: impl IntoIterator<Item = T>,
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> Self {
        let column = |title: T| match title.as_ref().strip_prefix('<') {
            Some(title) => (title.to_owned(), Align::Left),
            None => (title.as_ref().to_owned(), Align::Right),
        };
        Self { columns: titles.into_iter().map(column).collect(), rows: rows.into_iter().collect() }
    }

    /// Leaves out the columns in which every cell is empty.
    pub(super) fn without_empty_columns(mut self) -> Self {
        for at in (0..self.columns.len()).rev() {
            if self.rows.iter().all(|row| row[at].text.is_empty()) {
                self.columns.remove(at);
                self.rows.iter_mut().for_each(|row| drop(row.remove(at)));
            }
        }
        self
    }
}

#[derive(Clone, Default)]
pub(super) struct Cell {
    pub(super) text: String,
    /// A second line, on the page.
    pub(super) detail: Option<String>,
    /// A policy's colour, on the page.
    pub(super) colour: Option<Colour>,
    /// Stands out as bad news.
    pub(super) alarming: bool,
}

impl Cell {
    pub(super) fn alarming_if(self, alarming: bool) -> Self {
        Self { alarming, ..self }
    }
}

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

/// Characters that move a cursor, reorder a line or are illegal in XML.
pub(super) fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// `text` on one line, with what cannot be shown spelled out as in `\u{1b}`.
pub(super) fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    let spelled =
        |c: char| if is_unprintable(c) { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(spelled).collect()
}
