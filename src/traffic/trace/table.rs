//! Rows of CSV, whatever the separator and whatever stands above the header.

use super::config::TraceConfig;
use super::mapping::{Mapping, Record, letters};
use super::source::{Fault, Source};
use crate::limits::ROW_BYTES;
use csv::{ByteRecord, Reader, ReaderBuilder};
use retrylab_mock::base::Problem;
use std::io::{self, Read};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How far down the header may be.
const TITLE_LINES: usize = 100;
/// Read after the file's own text. An open quote would swallow it, as it does the rows before it.
const LAST_LINE: &[u8] = b"\n\0\0\n";

/// Where the columns of a CSV file are.
pub(super) struct Table {
    pub(super) separator: u8,
    header: ByteRecord,
    /// The offset of the header.
    start: u64,
    /// Pairs of a position in the mapping and a position in the row.
    places: Vec<(usize, usize)>,
}

fn reader<R: Read>(text: R, separator: u8) -> Reader<R> {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator);
    builder.buffer_capacity(1 << 16).from_reader(text)
}

/// A quote after a space is text to the CSV reader.
fn unquoted(cell: &[u8]) -> &[u8] {
    match cell.trim_ascii() {
        [b'"', inside @ .., b'"'] => inside,
        cell => cell,
    }
}

/// The number of cells, up to the last that holds anything.
fn width(row: &ByteRecord) -> usize {
    row.len() - row.iter().rev().take_while(|cell| cell.trim_ascii().is_empty()).count()
}

fn names(header: &ByteRecord) -> Vec<String> {
    let cells = header.iter().take(width(header));
    cells.map(|cell| String::from_utf8_lossy(unquoted(cell)).trim().to_owned()).collect()
}

impl Table {
    /// Takes for the header the line of `head` in which most columns are understood.
    pub(super) fn find(
        config: &TraceConfig,
        source: &Source,
        head: &[u8],
    ) -> Result<(Self, Mapping), Problem> {
        let lines = head.split_inclusive(|byte| matches!(byte, b'\n' | b'\r'));
        let lines = lines.scan(0, |end, line| {
            *end += line.len();
            Some((*end - line.len(), line))
        });
        let candidates = lines
            .filter(|(_, line)| !line.trim_ascii().is_empty())
            .take(TITLE_LINES)
            .flat_map(|(start, line)| SEPARATORS.map(|separator| (start as u64, line, separator)))
            .filter(|(_, line, separator)| *separator == b',' || line.contains(separator))
            .filter_map(|(start, line, separator)| {
                let header = reader(line, separator).into_byte_records().next()?.ok()?;
                let mapping = Mapping::new(config, &names(&header), false);
                Some((Self { separator, header, start, places: Vec::new() }, mapping))
            });
        // Failing that, the error lists the line with most words; but not one from below a quote,
        // which could be a line of a prompt.
        let first_quote = head.iter().position(|&byte| byte == b'"').unwrap_or(head.len()) as u64;
        let best = candidates.min_by_key(|(table, mapping)| {
            let understood = mapping.as_ref().map_or(0, |mapping| mapping.columns.len());
            let names = names(&table.header);
            let words = names.iter().filter(|name| name.starts_with(char::is_alphabetic)).count();
            std::cmp::Reverse((understood, table.start <= first_quote, words))
        });
        let (mut table, mapping) =
            best.ok_or_else(|| Problem::at("file", format!("{} is empty", config.file)))?;
        let mapping = mapping?;
        table.place(&mapping).map_err(|fault| source.explain(&fault))?;
        Ok((table, mapping))
    }

    fn place(&mut self, mapping: &Mapping) -> Result<(), Fault> {
        let names = names(&self.header);
        for (position, column) in mapping.columns.iter().enumerate() {
            let mut places: Vec<usize> = (0..names.len())
                .filter(|&place| letters(names[place].as_bytes()).eq(column.key.iter().copied()))
                .collect();
            if places.len() > 1 {
                places.retain(|&place| names[place] == column.name);
            }
            if places.len() > 1 {
                let message = format!("two columns are named `{}`\nrename one", column.name);
                return Err(Fault::new(self.start, message));
            }
            self.places.extend(places.first().map(|&place| (position, place)));
        }
        Ok(())
    }

    /// Hands each row below the header to `take`, with its offset.
    pub(super) fn read(
        &self,
        mut text: impl Read,
        mapping: &Mapping,
        mut take: impl FnMut(&Record, u64) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        io::copy(&mut text.by_ref().take(self.start), &mut io::sink())
            .map_err(|error| Fault::new(0, error.to_string()))?;
        let mut reader = reader(text.chain(LAST_LINE).take(ROW_BYTES), self.separator);
        let columns = width(&self.header);
        let mut row = ByteRecord::new();
        loop {
            let offset = self.start + reader.position().byte();
            reader.get_mut().set_limit(ROW_BYTES);
            let read = reader.read_byte_record(&mut row);
            let found = read.map_err(|error| Fault::new(offset, error.to_string()))?;
            if reader.get_ref().limit() == 0 {
                return Err(Fault::row_too_long(offset));
            }
            if !found || row.as_slice().ends_with(LAST_LINE) {
                return Err(Fault::new(offset, "a quote opens in this row and never closes"));
            }
            if row.as_slice() == LAST_LINE.trim_ascii() {
                return Ok(());
            }
            // Files that were joined repeat their header.
            let filled = width(&row);
            if filled == 0 || row.as_slice() == self.header.as_slice() {
                continue;
            }
            if filled > columns || row.len() < columns {
                let cells = if filled > columns { filled } else { row.len() };
                let message = format!(
                    "the header has {columns} columns, but this row has {cells}\n\
                     complete or remove the row; a value that holds the separator needs quotes"
                );
                return Err(Fault::new(offset, message));
            }
            let mut record = Record::default();
            for &(position, place) in &self.places {
                record.set(mapping, position, unquoted(&row[place]));
            }
            take(&record, offset)?;
        }
    }
}
