//! Traces: refused with a message, or replayed as their summary says.

use crate::traffic::trace::{Trace, TraceConfig};
use retrylab_mock::base::{Stream, Time};
use std::{io::Write, path::Path};

/// A line of options, and then the file.
pub(super) fn read(input: &[u8]) -> bool {
    const MOST_JOBS: u64 = 10_000;
    let (options, text) = input.split_at(memchr::memchr(b'\n', input).map_or(0, |end| end + 1));
    let options = format!("file = ''\n{}", String::from_utf8_lossy(options));
    let Ok(config) = toml::from_str::<TraceConfig>(&options) else { return false };
    let mut file = tempfile::NamedTempFile::new().expect("there is a temporary folder");
    file.write_all(text).expect("there is room");
    let config = TraceConfig { file: file.path().display().to_string(), ..config };
    let Ok(trace) = Trace::read(&config, Path::new("")) else { return false };
    let summary = trace.summary();
    assert!(!summary.to_string().contains(char::is_control));
    assert!(summary.left_out.iter().map(|it| it.rows).sum::<u64>() < summary.rows);
    if summary.jobs <= MOST_JOBS {
        let rows: Vec<_> = trace.rows(Stream::new(1, &["trace"])).collect();
        assert_eq!(rows.len() as u64, summary.jobs);
        assert!(rows.is_sorted_by_key(|row| row.at));
        assert!(rows.iter().all(|row| row.at <= Time::ZERO + summary.span));
        assert_eq!(rows.iter().map(|it| it.size.input.count()).sum::<u64>(), summary.input_tokens);
        assert!(rows.iter().all(|row| row.size.cached <= row.size.input));
    }
    true
}
