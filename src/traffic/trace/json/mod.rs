//! Rows of JSON: one object a line, a list of objects, or pages of an API with lists inside.

mod cells;
mod objects;

pub(super) use objects::is_json;

use super::mapping::{Mapping, Record};
use super::source::Fault;
use cells::Walk;
use objects::batches;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::value::RawValue;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

/// A list of objects under one of these keys holds rows, which inherit the values around them.
const LISTS: [&str; 2] = ["data", "results"];
/// How deep lists of rows, and objects with columns in them, may lie.
const DEEPEST: usize = 4;
/// The column names come from this many rows at the start of the file.
const SAMPLE: usize = 1_000;

/// Hands each row to `take` in the file's order, with its offset. Parsing, the costly part, is
/// done in parallel.
pub(super) fn read(
    text: impl Read + Send,
    mapping: &Mapping,
    mut take: impl FnMut(&Record, u64) -> Result<(), Fault> + Send,
) -> Result<(), Fault> {
    const PIECE: usize = 512;
    batches(text, |objects| {
        let pieces = objects.par_chunks(PIECE).map(|piece| {
            let mut walk = Walk::new(mapping, piece.len());
            let outcome = piece.iter().try_for_each(|&object| walk.add(object));
            (walk.records, outcome)
        });
        for (records, outcome) in pieces.collect::<Vec<_>>() {
            records.iter().try_for_each(|(record, offset)| take(record, *offset))?;
            outcome?;
        }
        Ok(true)
    })
}

/// The keys of the first rows, with dots leading into objects.
pub(super) fn names(text: impl Read + Send) -> Result<Vec<String>, Fault> {
    let mut sample = Sample::default();
    batches(text, |objects| {
        for object in objects {
            // What is wrong with a later row is reported when that row is read.
            match sample.gather(&String::from_utf8_lossy(object.text), "", 0) {
                Err(error) if sample.names.is_empty() => return Err(object.invalid(&error)),
                _ if sample.rows >= SAMPLE => return Ok(false),
                _ => {}
            }
        }
        Ok(true)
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
