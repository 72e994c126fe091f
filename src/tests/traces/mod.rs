//! Reading users' traces and logs. Every sample here is made up.

mod errors;
mod formats;
mod properties;
mod real;
mod replay;
mod spellings;

use crate::traffic::trace::{Row, Trace, TraceConfig};
use retrylab_mock::base::{Problem, Stream};
use std::path::Path;

/// Reads `file` with the rest of the trace table given as TOML.
fn read_in(folder: &Path, file: &str, options: &str) -> Result<Trace, Problem> {
    let config: TraceConfig = toml::from_str(&format!("file = {file:?}\n{options}")).unwrap();
    Trace::read(&config, folder)
}

fn rows(trace: &Trace, seed: u64) -> Vec<Row> {
    trace.rows(Stream::new(seed, &["trace"])).collect()
}

fn try_read(text: impl AsRef<[u8]>, options: &str) -> Result<Trace, Problem> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("log"), text).unwrap();
    read_in(folder.path(), "log", options)
}

#[track_caller]
fn read(text: impl AsRef<[u8]>, options: &str) -> Trace {
    try_read(text, options).unwrap()
}

/// The error, as `option: message`.
#[track_caller]
fn refusal(text: impl AsRef<[u8]>, options: &str) -> String {
    try_read(text, options).map(|trace| trace.summary().to_string()).unwrap_err().to_string()
}

/// Milliseconds, input and output of each request.
fn requests(trace: &Trace) -> Vec<(u64, u32, u32)> {
    let brief = |row: &Row| (row.at.elapsed().as_millis(), row.size.input.0, row.size.output.0);
    rows(trace, 1).iter().map(brief).collect()
}

#[track_caller]
fn assert_starts(text: &str, start: &str) {
    assert!(text.starts_with(start), "expected: {start}\n   found: {text}");
}
