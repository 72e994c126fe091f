//! Reading users' traces and logs. Every sample here is made up.

mod real;

use retrylab::traffic::trace::{Row, Trace, TraceConfig};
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
