//! Rows of JSON: one object a line, a list of objects, or pages of an API with lists inside.

use super::mapping::{Mapping, Record, Role, letters};
use super::source::{Fault, LONGEST_ROW};
use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::{Value, value::RawValue};
use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Read};
use std::{borrow::Cow, fmt};

/// A file that is not one value a line is held in memory whole.
const LARGEST_DOCUMENT: u64 = 1 << 30;
/// A list of objects under one of these keys holds rows, which inherit the values around them.
const LISTS: [&str; 2] = ["data", "results"];
/// How deep lists of rows, and objects with columns in them, may lie.
const DEEPEST: usize = 4;
/// The column names come from this many rows at the start of the file.
const SAMPLE: usize = 1_000;

/// Blank, a comment, or the fence of a pasted code block.
fn is_filler(line: &[u8]) -> bool {
    matches!(line.trim_ascii_start(), [] | [b'#', ..] | [b'/', b'/', ..] | [b'`', b'`', b'`', ..])
}

pub(super) fn is_json(head: &[u8]) -> bool {
    let lines = head.split(|byte| matches!(byte, b'\n' | b'\r')).skip_while(|line| is_filler(line));
    let mut text = lines.flatten().filter(|byte| !byte.is_ascii_whitespace());
    matches!((text.next(), text.next()), (Some(b'{'), _) | (Some(b'['), Some(b'{' | b']')))
}

/// Places serde's error in the file. Its words on a value of the wrong type would quote the value.
fn invalid(error: &serde_json::Error, text: &[u8], offset: u64) -> Fault {
    let lines = text.split_inclusive(|&byte| byte == b'\n').take(error.line().saturating_sub(1));
    let within = lines.map(<[u8]>::len).sum::<usize>() + error.column().saturating_sub(1);
    let within = within.min(text.trim_ascii_end().len().saturating_sub(1));
    let words = error.to_string();
    let cause = match words.split(" at line ").next() {
        Some(cause) if error.is_syntax() => cause,
        _ if error.is_eof() => "it ends too soon",
        _ => "expected an object",
    };
    Fault::new(offset + within as u64, format!("this row is not valid JSON: {cause}"))
}

fn offset_of(part: &RawValue, whole: &[u8], offset: u64) -> u64 {
    offset + (part.get().as_ptr().addr() - whole.as_ptr().addr()) as u64
}

/// Hands the text of each outermost object to `take`, with its offset, until that returns false.
fn objects(
    text: impl Read,
    mut take: impl FnMut(&[u8], u64) -> Result<bool, Fault>,
) -> Result<(), Fault> {
    let mut text = BufReader::with_capacity(1 << 16, text);
    let (mut line, mut offset, mut first) = (Vec::new(), 0, true);
    loop {
        offset += line.len() as u64;
        line.clear();
        let read = text.by_ref().take(LONGEST_ROW).read_until(b'\n', &mut line);
        if read.map_err(|error| Fault::new(offset, error.to_string()))? == 0 {
            return Ok(());
        }
        if is_filler(&line) {
            continue;
        }
        let is_list = || line.trim_ascii_start().starts_with(b"[");
        if std::mem::take(&mut first)
            && (is_list() || serde_json::from_slice::<IgnoredAny>(&line).is_err())
        {
            break;
        }
        if line.len() as u64 == LONGEST_ROW {
            return Err(Fault::row_too_long(offset));
        }
        if !take(&line, offset)? {
            return Ok(());
        }
    }
    let mut document = line;
    let read = text.take(LARGEST_DOCUMENT).read_to_end(&mut document);
    if read.map_err(|error| Fault::new(offset, error.to_string()))? as u64 == LARGEST_DOCUMENT {
        let message = "this JSON document is larger than the limit of 1 GiB\nsave it as JSON Lines";
        return Err(Fault::new(offset, message));
    }
    for value in serde_json::Deserializer::from_slice(&document).into_iter::<&RawValue>() {
        let value = value.map_err(|error| invalid(&error, &document, offset))?;
        for object in serde_json::from_str(value.get()).unwrap_or_else(|_| vec![value]) {
            if !take(object.get().as_bytes(), offset_of(object, &document, offset))? {
                return Ok(());
            }
        }
    }
    Ok(())
}

/// The keys of the first rows, with dots leading into objects.
pub(super) fn names(text: impl Read) -> Result<Vec<String>, Fault> {
    let mut sample = Sample::default();
    objects(text, |object, offset| {
        // What is wrong with a later row is reported when that row is read.
        let gathered = sample.gather(&String::from_utf8_lossy(object), "", 0);
        match gathered {
            Err(error) if sample.names.is_empty() => Err(invalid(&error, object, offset)),
            _ => Ok(sample.rows < SAMPLE),
        }
    })?;
    Ok(sample.names.into_iter().collect())
}

#[derive(Default)]
struct Sample {
    names: BTreeSet<String>,
    rows: usize,
}

impl Sample {
    fn gather(&mut self, object: &str, prefix: &str, depth: usize) -> serde_json::Result<()> {
        let mut is_row = prefix.is_empty();
        for (key, value) in serde_json::from_str::<BTreeMap<String, &RawValue>>(object)? {
            let name = format!("{prefix}{key}");
            if depth < DEEPEST && value.get().starts_with('{') {
                self.gather(value.get(), &format!("{name}."), depth + 1)?;
            } else if depth < DEEPEST && LISTS.contains(&name.as_str()) {
                let Some(rows) = listed_rows(value) else { continue };
                is_row = false;
                for row in rows {
                    if self.rows < SAMPLE {
                        self.gather(row.get(), "", depth + 1)?;
                    }
                }
            }
            if prefix.is_empty() || self.names.len() < SAMPLE {
                self.names.insert(name);
            }
        }
        self.rows += usize::from(is_row);
        Ok(())
    }
}

fn listed_rows(list: &RawValue) -> Option<Vec<&RawValue>> {
    let rows = Vec::<&RawValue>::deserialize(list).ok()?;
    rows.iter().all(|row| row.get().starts_with('{')).then_some(rows)
}

/// Hands each row to `take`, with its offset.
pub(super) fn read(
    text: impl Read,
    mapping: &Mapping,
    take: impl FnMut(&Record, u64) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut walk = Walk { mapping, path: Vec::new(), take };
    objects(text, |object, offset| walk.rows(object, offset, Record::default(), 0).map(|()| true))
}

struct Walk<'m, F> {
    mapping: &'m Mapping,
    path: Vec<u8>,
    take: F,
}

impl<F: FnMut(&Record, u64) -> Result<(), Fault>> Walk<'_, F> {
    fn rows<'a>(
        &mut self,
        object: &'a [u8],
        offset: u64,
        mut record: Record<'a>,
        depth: usize,
    ) -> Result<(), Fault> {
        self.path.clear();
        let cells = Cells { mapping: self.mapping, path: &mut self.path, record: &mut record };
        match cells.read(object).map_err(|error| invalid(&error, object, offset))? {
            Some(rows) if depth < DEEPEST && !rows.is_empty() => rows.iter().try_for_each(|row| {
                self.rows(row.get().as_bytes(), offset_of(row, object, offset), record, depth + 1)
            }),
            // A page without rows.
            Some(_) if record.is_empty() => Ok(()),
            _ => (self.take)(&record, offset),
        }
    }
}

#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// Fills a record from one object and skips the rest of it. Gives the rows listed inside, if any.
struct Cells<'w, 'a> {
    mapping: &'w Mapping,
    /// The letters of the keys that lead to this object.
    path: &'w mut Vec<u8>,
    record: &'w mut Record<'a>,
}

impl<'a> Cells<'_, 'a> {
    fn read(self, object: &'a [u8]) -> serde_json::Result<Option<Vec<&'a RawValue>>> {
        let mut parser = serde_json::Deserializer::from_slice(object);
        let rows = parser.deserialize_map(self)?;
        parser.end().map(|()| rows)
    }

    fn take(&mut self, value: &'a RawValue) -> serde_json::Result<()> {
        let text = value.get().as_bytes();
        let mut leads_further = false;
        for (position, column) in self.mapping.columns.iter().enumerate() {
            if column.key != *self.path {
                leads_further |= text.starts_with(b"{") && column.key.starts_with(self.path);
            } else if column.role == Role::Prompt {
                self.record.prompt += prompt_length(&Value::deserialize(value)?);
            } else if let Role::Only(wanted) = &column.role
                && text.contains(&b'\\')
            {
                let unescaped = String::deserialize(value).unwrap_or_default();
                self.record.matches += usize::from(unescaped.eq_ignore_ascii_case(wanted));
            } else if let [b'"', inside @ .., b'"'] = text {
                self.record.set(self.mapping, position, inside);
            } else {
                self.record.set(self.mapping, position, text);
            }
        }
        if leads_further {
            Cells { mapping: self.mapping, path: self.path, record: self.record }.read(text)?;
        }
        Ok(())
    }
}

impl<'a> Visitor<'a> for Cells<'_, 'a> {
    type Value = Option<Vec<&'a RawValue>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self::Value, A::Error> {
        let (outer, mut rows) = (self.path.len(), None);
        while let Some(Key(key)) = map.next_key()? {
            self.path.truncate(outer);
            self.path.extend(letters(key.as_bytes()));
            let wanted = self.mapping.columns.iter().any(|c| c.key.starts_with(self.path));
            let may_list = outer == 0 && LISTS.contains(&&*key);
            if !may_list && (!wanted || self.path.len() == outer) {
                map.next_value::<IgnoredAny>()?;
                continue;
            }
            let value: &RawValue = map.next_value()?;
            if may_list && let Some(list) = listed_rows(value) {
                rows = Some(list);
            } else {
                self.take(value).map_err(serde::de::Error::custom)?;
            }
        }
        // A logged response's own `data` is not a list of requests.
        Ok(rows.filter(|_| !self.record.has_sizes()))
    }
}

/// Bytes of text in part of a request. Attachments are billed by other rules, and left out.
fn prompt_length(value: &Value) -> u64 {
    const NOT_TEXT: [&str; 5] = ["role", "type", "image_url", "file_data", "input_audio"];
    match value {
        Value::String(text) => text.len() as u64,
        Value::Array(items) => items
            .iter()
            .map(|item| if item.is_u64() { super::BYTES_PER_TOKEN } else { prompt_length(item) })
            .sum(),
        Value::Object(entries) => entries
            .iter()
            .filter(|(key, _)| !NOT_TEXT.contains(&key.as_str()))
            .map(|(_, value)| prompt_length(value))
            .sum(),
        _ => 0,
    }
}
