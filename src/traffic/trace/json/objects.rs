//! Splits a JSON file into its outermost objects.

use crate::limits::{JSON_DOCUMENT_BYTES, ROW_BYTES};
use crate::traffic::trace::source::Fault;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use std::io::Read;

/// Bytes read at a time.
const BLOCK: u64 = 1 << 20;
/// Objects of a document handed over at a time.
const BATCH: usize = 4_096;

/// The text of one object, and its offset in the file.
#[derive(Clone, Copy)]
pub(super) struct Object<'a> {
    pub(super) text: &'a [u8],
    pub(super) offset: u64,
}

impl<'a> Object<'a> {
    /// `text` must be a slice of this object's own.
    pub(super) fn part(self, text: &'a [u8]) -> Self {
        Self {
            text,
            offset: self.offset + (text.as_ptr().addr() - self.text.as_ptr().addr()) as u64,
        }
    }

    /// Places serde's error in the file. Its words on a value of the wrong type would quote it.
    pub(super) fn invalid(self, error: &serde_json::Error) -> Fault {
        let lines = self.text.split_inclusive(|&byte| byte == b'\n');
        let above: usize = lines.take(error.line().saturating_sub(1)).map(<[u8]>::len).sum();
        let within = (above + error.column()).min(self.text.trim_ascii_end().len());
        let words = error.to_string();
        let cause = match words.split(" at line ").next() {
            Some(cause) if error.is_syntax() => cause,
            _ if error.is_eof() => "it ends too soon",
            _ => "expected an object",
        };
        let offset = self.offset + within.saturating_sub(1) as u64;
        Fault::new(offset, format!("this row is not valid JSON: {cause}"))
    }

    fn lines(self) -> impl Iterator<Item = Self> {
        let ends = memchr::memchr_iter(b'\n', self.text).chain([self.text.len()]);
        let lines = ends
            .scan(0, move |start, end| Some(&self.text[std::mem::replace(start, end + 1)..end]));
        lines.filter(|line| !is_filler(line)).map(move |line| self.part(line))
    }
}

/// Blank, a comment, or the fence of a pasted code block.
fn is_filler(line: &[u8]) -> bool {
    matches!(line.trim_ascii_start(), [] | [b'#', ..] | [b'/', b'/', ..] | [b'`', b'`', b'`', ..])
}

pub(in crate::traffic::trace) fn is_json(head: &[u8]) -> bool {
    let lines = head.split(|byte| matches!(byte, b'\n' | b'\r')).skip_while(|line| is_filler(line));
    let mut text = lines.flatten().filter(|byte| !byte.is_ascii_whitespace());
    matches!((text.next(), text.next()), (Some(b'{'), _) | (Some(b'['), Some(b'{' | b']')))
}

/// Appends up to `most` bytes, and tells whether the text ended before that.
fn append(
    text: &mut impl Read,
    buffer: &mut Vec<u8>,
    most: u64,
    offset: u64,
) -> Result<bool, Fault> {
    let read = text.take(most).read_to_end(buffer);
    Ok((read.map_err(|error| Fault::new(offset, error.to_string()))? as u64) < most)
}

/// Reads on until `buffer` holds a whole line, and gives the length of its whole lines: zero at
/// the end of the text, and none if the first line is too long.
fn fill(text: &mut impl Read, buffer: &mut Vec<u8>, offset: u64) -> Result<Option<usize>, Fault> {
    while (buffer.len() as u64) < ROW_BYTES {
        let old = buffer.len();
        if append(text, buffer, BLOCK, offset)? {
            return Ok(Some(buffer.len()));
        }
        if let Some(end) = memchr::memrchr(b'\n', &buffer[old..]) {
            return Ok(Some(old + end + 1));
        }
    }
    Ok(None)
}

/// Hands the objects to `take` a batch at a time, until that returns false. The next batch is read
/// meanwhile.
pub(super) fn batches(
    mut text: impl Read + Send,
    mut take: impl FnMut(&[Object]) -> Result<bool, Fault> + Send,
) -> Result<(), Fault> {
    let (mut block, mut next, mut offset) = (Vec::new(), Vec::new(), 0);
    let mut whole = fill(&mut text, &mut block, offset)?;
    let is_row = |line: Object| {
        !line.text.trim_ascii_start().starts_with(b"[")
            && serde_json::from_slice::<IgnoredAny>(line.text).is_ok()
    };
    if !(Object { text: &block, offset }).lines().next().is_none_or(is_row) {
        return document(text, block, take);
    }
    while let length @ 1.. = whole.ok_or_else(|| Fault::row_too_long(offset))? {
        let lines = Object { text: &block[..length], offset };
        offset += length as u64;
        next.clear();
        next.extend_from_slice(&block[length..]);
        let (taken, filled) = rayon::join(
            || take(&lines.lines().collect::<Vec<_>>()),
            || fill(&mut text, &mut next, offset),
        );
        if !taken? {
            break;
        }
        whole = filled?;
        std::mem::swap(&mut block, &mut next);
    }
    Ok(())
}

/// Values laid out in any way, of which `bytes` is the start. A list stands for its items.
fn document(
    mut text: impl Read,
    mut bytes: Vec<u8>,
    mut take: impl FnMut(&[Object]) -> Result<bool, Fault>,
) -> Result<(), Fault> {
    let start = Object { text: &bytes, offset: 0 }.lines().next().map_or(0, |line| line.offset);
    let room = JSON_DOCUMENT_BYTES - bytes.len() as u64;
    if !append(&mut text, &mut bytes, room, start)? {
        let message = "this is not a whole row, and as one JSON document the file is larger than \
                       the limit of 1 GiB\nsave it as JSON Lines";
        return Err(Fault::new(start, message));
    }
    let whole = Object { text: &bytes[start as usize..], offset: start };
    let mut objects = Vec::new();
    for value in serde_json::Deserializer::from_slice(whole.text).into_iter::<&RawValue>() {
        let value = value.map_err(|error| whole.invalid(&error))?;
        let items = serde_json::from_str(value.get()).unwrap_or_else(|_| vec![value]);
        objects.extend(items.iter().map(|item| whole.part(item.get().as_bytes())));
    }
    for batch in objects.chunks(BATCH) {
        if !take(batch)? {
            break;
        }
    }
    Ok(())
}
