//! The file as text, within the limits on its size, and faults placed by line.

use crate::limits;
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use retrylab_mock::base::{Problem, suggestion};
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::Xxh3;

/// What is wrong at one place in the file.
#[derive(Debug)]
pub(super) struct Fault {
    /// The option that would settle it, or `file`.
    pub(super) key: &'static str,
    /// Bytes into the text. Lines are counted only when there is a fault to report.
    pub(super) offset: u64,
    pub(super) message: String,
}

impl Fault {
    pub(super) fn new(offset: u64, message: impl Into<String>) -> Self {
        Self { key: "file", offset, message: message.into() }
    }

    pub(super) fn settled_by(self, key: &'static str) -> Self {
        Self { key, ..self }
    }

    pub(super) fn row_too_long(offset: u64) -> Self {
        Self::new(
            offset,
            format!("this row is longer than the limit of {} MiB", limits::ROW_BYTES >> 20),
        )
    }
}

/// A cell as an error may show it. Anything but a number or a date could be a prompt or an
/// identity that has slipped into the wrong column.
pub(super) fn shown(cell: &[u8]) -> String {
    let text = String::from_utf8_lossy(cell);
    let count = |wanted: fn(char) -> bool| text.chars().filter(|&c| wanted(c)).count();
    let is_figure = text.len() <= 40
        && count(char::is_numeric) > 0
        && count(char::is_alphabetic) <= 4
        && count(|c| c == '.') <= 2
        && count(|c| c == '@' || c.is_control()) == 0;
    let stand_ins = ["nan", "inf", "infinity", "n/a", "#n/a", "#value!", "#div/0!", "-", "total"];
    if is_figure || stand_ins.contains(&text.to_lowercase().as_str()) {
        format!("`{text}`")
    } else {
        "the value".to_owned()
    }
}

/// Hashes the bytes that pass through it.
pub(super) struct Hashed<'a>(File, &'a mut Xxh3);

impl Read for Hashed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1.update(&buffer[..length]);
        Ok(length)
    }
}

pub(super) struct Source<'a> {
    /// As the scenario writes it.
    name: &'a str,
    path: PathBuf,
}

impl<'a> Source<'a> {
    pub(super) fn find(name: &'a str, folder: &Path) -> Result<Self, Problem> {
        const NOT_TEXT: [&str; 9] =
            ["gz", "zst", "bz2", "xz", "zip", "xlsx", "xls", "ods", "parquet"];
        let source = Self { name, path: folder.join(name) };
        let extension = source.path.extension().unwrap_or_default().to_ascii_lowercase();
        let message = match fs::metadata(&source.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                format!("the trace {name} does not exist\n{}", source.nearest())
            }
            Err(error) => return Err(source.unreadable(&error)),
            Ok(found) if !found.is_file() => {
                format!("`{name}` is not an ordinary file\nname one CSV or JSON Lines file")
            }
            Ok(found) if found.len() > limits::TRACE_BYTES => format!(
                "{name} is larger than the limit of {} GiB\nkeep only the columns and days you need",
                limits::TRACE_BYTES >> 30
            ),
            Ok(_) if NOT_TEXT.iter().any(|known| extension == *known) => {
                format!("{name} is not a text file\nunpack it, or save it as CSV or JSON Lines")
            }
            Ok(_) => return Ok(source),
        };
        Err(Problem::at("file", message))
    }

    fn nearest(&self) -> String {
        let folder = self.path.parent().filter(|folder| *folder != Path::new(""));
        let folder = folder.unwrap_or(Path::new("."));
        let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(10_000);
        let mut names: Vec<String> = entries
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|name| {
                let name = name.to_lowercase();
                [".csv", ".tsv", "json", ".txt", ".log"].iter().any(|part| name.contains(part))
            })
            .collect();
        names.sort();
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let wanted = self.path.file_name().unwrap_or_default().to_string_lossy();
        let advice = suggestion(&wanted, &names);
        if names.is_empty() || advice.len() > 300 {
            format!("the path is relative to the scenario; looked in {}", folder.display())
        } else {
            advice
        }
    }

    /// The text from its start. The file's bytes go into `hash` as they are read.
    pub(super) fn open<'h>(
        &self,
        hash: &'h mut Xxh3,
    ) -> Result<DecodeReaderBytes<Hashed<'h>, Vec<u8>>, Problem> {
        let file = File::open(&self.path).map_err(|error| self.unreadable(&error))?;
        let mut decoder = DecodeReaderBytesBuilder::new();
        Ok(decoder.utf8_passthru(true).strip_bom(true).build(Hashed(file, hash)))
    }

    /// The first `length` bytes of the text.
    pub(super) fn head(&self, length: u64) -> Result<Vec<u8>, Problem> {
        let mut head = Vec::new();
        let read = self.open(&mut Xxh3::new())?.take(length).read_to_end(&mut head);
        read.map(|_| head).map_err(|error| self.unreadable(&error))
    }

    fn unreadable(&self, error: &io::Error) -> Problem {
        Problem::at("file", format!("cannot read {}: {error}", self.name))
    }

    /// The line of the first text at or after `offset`.
    pub(super) fn line_at(&self, offset: u64) -> u64 {
        let mut hash = Xxh3::new();
        let Ok(text) = self.open(&mut hash) else { return 1 };
        let (mut line, mut previous) = (1, 0);
        for (position, byte) in (0..).zip(BufReader::new(text).bytes().map_while(Result::ok)) {
            match byte {
                b'\n' if previous == b'\r' => {}
                b'\n' | b'\r' => line += 1,
                _ if position >= offset => break,
                _ => {}
            }
            previous = byte;
        }
        line
    }

    pub(super) fn explain(&self, fault: &Fault) -> Problem {
        let line = self.line_at(fault.offset);
        Problem::at(fault.key, format!("{}, line {line}: {}", self.name, fault.message))
    }
}
