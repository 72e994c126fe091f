//! Picks the mapped values out of an object, without building the rest of it.

use super::objects::Object;
use super::{DEEPEST, LISTS, listed_rows};
use crate::traffic::trace::mapping::{Mapping, Record, Role, letters};
use crate::traffic::trace::source::Fault;
use retrylab_mock::http::{prompt::Length, wire::CHARACTERS_PER_TOKEN};
use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::{borrow::Cow, fmt};

/// What the mapping makes of one key.
#[derive(Default)]
struct Meaning<'m> {
    /// The letters of the keys that lead to its object.
    parent: &'m [u8],
    key: String,
    /// The mapping's columns of this name.
    positions: Vec<usize>,
    /// The letters up to here, if the name of a column goes on from them.
    further: Option<&'m [u8]>,
    may_list: bool,
}

impl<'m> Meaning<'m> {
    #[cold]
    fn new(mapping: &'m Mapping, parent: &'m [u8], key: &str) -> Self {
        let path: Vec<u8> = parent.iter().copied().chain(letters(key.as_bytes())).collect();
        let may_list = parent.is_empty() && LISTS.contains(&key);
        let mut meaning = Self { parent, key: key.to_owned(), may_list, ..Self::default() };
        for (position, column) in mapping.columns.iter().enumerate() {
            match column.key.strip_prefix(&*path).filter(|_| path.len() > parent.len()) {
                Some([]) => meaning.positions.push(position),
                Some(_) => meaning.further = Some(&column.key[..path.len()]),
                None => {}
            }
        }
        meaning
    }
}

/// Turns objects into records.
pub(super) struct Walk<'m, 'a> {
    mapping: &'m Mapping,
    /// The keys of the last row, in order. The next row mostly has the same.
    known: Vec<Meaning<'m>>,
    /// How many keys of this row have been met.
    met: usize,
    record: Record<'a>,
    /// Each with its offset.
    pub(super) records: Vec<(Record<'a>, u64)>,
}

type Listed<'a> = Option<Vec<&'a RawValue>>;

impl<'m, 'a> Walk<'m, 'a> {
    pub(super) fn new(mapping: &'m Mapping, expected: usize) -> Self {
        let records = Vec::with_capacity(expected);
        Self { mapping, known: Vec::new(), met: 0, record: Record::default(), records }
    }

    pub(super) fn add(&mut self, object: Object<'a>) -> Result<(), Fault> {
        self.record = Record::default();
        self.add_within(object, 0)
    }

    /// Adds the object, or else the rows that it lists, on top of the values around it.
    fn add_within(&mut self, object: Object<'a>, depth: usize) -> Result<(), Fault> {
        self.met = 0;
        // Checking the text once is quicker, but a prompt that is skipped need not be UTF-8.
        let listed = match str::from_utf8(object.text) {
            Ok(text) => self.fill(serde_json::Deserializer::from_str(text), &[]),
            Err(_) => self.fill(serde_json::Deserializer::from_slice(object.text), &[]),
        };
        // A logged response's own `data` is not a list of requests.
        match listed.map_err(|error| object.invalid(&error))?.filter(|_| !self.record.has_sizes()) {
            Some(rows) if depth < DEEPEST && !rows.is_empty() => {
                let around = self.record;
                for row in rows {
                    self.record = around;
                    self.add_within(object.part(row.get().as_bytes()), depth + 1)?;
                }
            }
            // A page without rows.
            Some(_) if self.record.is_empty() => {}
            _ => self.records.push((self.record, object.offset)),
        }
        Ok(())
    }

    fn fill<R: serde_json::de::Read<'a>>(
        &mut self,
        mut parser: serde_json::Deserializer<R>,
        parent: &'m [u8],
    ) -> serde_json::Result<Listed<'a>> {
        let listed = parser.deserialize_map(Keys { walk: self, parent })?;
        parser.end().map(|()| listed)
    }

    /// The position in `known` of the next key's meaning.
    #[inline]
    fn learn(&mut self, parent: &'m [u8], key: &str) -> usize {
        const REMEMBERED: usize = 256;
        let slot = self.met.min(REMEMBERED);
        self.met += 1;
        match self.known.get_mut(slot) {
            Some(known) if known.key == key && known.parent.iter().eq(parent) => {}
            Some(known) => *known = Meaning::new(self.mapping, parent, key),
            None => self.known.push(Meaning::new(self.mapping, parent, key)),
        }
        slot
    }

    #[inline]
    fn take(&mut self, slot: usize, value: &'a RawValue) -> serde_json::Result<()> {
        let (meaning, record) = (&self.known[slot], &mut self.record);
        for &position in &meaning.positions {
            match (&self.mapping.columns[position].role, value.get().as_bytes()) {
                (Role::Prompt, _) => record.prompt += Prompt::deserialize(value)?.length().0,
                (Role::Only(wanted), text) if text.contains(&b'\\') => {
                    let unescaped = String::deserialize(value).unwrap_or_default();
                    record.matches += usize::from(unescaped.eq_ignore_ascii_case(wanted));
                }
                (_, [b'"', text @ .., b'"'] | text) => record.set(self.mapping, position, text),
            }
        }
        if let Some(path) = meaning.further
            && value.get().starts_with('{')
        {
            self.fill(serde_json::Deserializer::from_str(value.get()), path)?;
        }
        Ok(())
    }
}

#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

struct Keys<'w, 'm, 'a> {
    walk: &'w mut Walk<'m, 'a>,
    parent: &'m [u8],
}

impl<'a> Visitor<'a> for Keys<'_, '_, 'a> {
    type Value = Listed<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    #[inline]
    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut listed = None;
        while let Some(Key(key)) = map.next_key()? {
            let slot = self.walk.learn(self.parent, &key);
            let Meaning { positions, further, may_list, .. } = &self.walk.known[slot];
            if positions.is_empty() && further.is_none() && !may_list {
                map.next_value::<IgnoredAny>()?;
                continue;
            }
            let value = map.next_value()?;
            if *may_list && let Some(rows) = listed_rows(value) {
                listed = Some(rows);
            } else {
                self.walk.take(slot, value).map_err(serde::de::Error::custom)?;
            }
        }
        Ok(listed)
    }
}

/// Part of a request, in any form that an endpoint takes.
#[derive(serde::Deserialize)]
#[serde(untagged, expecting = "a prompt: text, messages or token numbers")]
enum Prompt {
    Content(Length),
    Token(#[expect(dead_code, reason = "only its type is checked")] u32),
    List(Vec<Prompt>),
}

impl Prompt {
    fn length(self) -> Length {
        match self {
            Self::Content(length) => length,
            Self::Token(_) => Length(CHARACTERS_PER_TOKEN),
            Self::List(prompts) => prompts.into_iter().map(Self::length).sum(),
        }
    }
}
