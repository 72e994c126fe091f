//! Where a scenario's text comes from: a file, a folder of them, or the binary itself.

use super::InputError;
use crate::limits;
use encoding_rs_io::DecodeReaderBytesBuilder;
use include_dir::{Dir, include_dir};
use retrylab_mock::base::suggestion;
use std::path::{Path, PathBuf};
use std::{fs, io, io::Read};

static BUNDLED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/scenarios");

/// The text of a scenario, not yet checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// The path or bundled name, as messages and commands show it.
    pub(crate) origin: String,
    /// The file's name without its ending.
    pub(crate) stem: String,
    /// The TOML.
    pub(crate) text: String,
    /// What a trace's `file` is relative to.
    pub(crate) folder: PathBuf,
}

impl Source {
    /// A scenario held in memory, whose traces are relative to the working folder.
    pub fn from_text(name: &str, text: &str) -> Self {
        Self {
            origin: name.to_owned(),
            stem: name.to_owned(),
            text: text.to_owned(),
            folder: PathBuf::new(),
        }
    }

    /// The bundled name, or the file's without its ending.
    pub fn name(&self) -> &str {
        &self.stem
    }

    /// Reads a file.
    pub fn from_file(path: &Path) -> Result<Self, InputError> {
        let origin = path.display().to_string();
        let mut text = String::new();
        fs::File::open(path)
            .map(|file| DecodeReaderBytesBuilder::new().strip_bom(true).build(file))
            .and_then(|reader| reader.take(limits::FILE_BYTES + 1).read_to_string(&mut text))
            .map_err(|error| unreadable(path, &error))?;
        if text.len() as u64 > limits::FILE_BYTES {
            let limit = limits::FILE_BYTES >> 20;
            return Err(InputError::plain(format!(
                "{origin} is too large for a scenario\nthe limit is {limit} MiB"
            )));
        }
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { origin, stem, text, folder: path.parent().unwrap_or(Path::new("")).to_owned() })
    }

    /// The scenarios that come with retrylab, by name.
    pub fn bundled() -> Vec<Self> {
        let read = |file: &include_dir::File<'_>| {
            Some(Self::from_text(file.path().file_stem()?.to_str()?, file.contents_utf8()?))
        };
        let mut all: Vec<Self> = BUNDLED.files().filter_map(read).collect();
        all.sort_by(|a, b| a.stem.cmp(&b.stem));
        all
    }

    /// The same as [`find`](Self::find), for a command that takes one scenario.
    pub(crate) fn find_one(argument: &Path) -> Result<Self, InputError> {
        let [source] = Self::find(argument)?.try_into().map_err(|_| {
            let folder = argument.display();
            InputError::plain(format!("{folder} holds several scenarios\nname one of them"))
        })?;
        Ok(source)
    }

    /// What a command-line argument names: a file, the `.toml` files of a folder in order of name,
    /// or else a bundled scenario.
    pub(crate) fn find(argument: &Path) -> Result<Vec<Self>, InputError> {
        let bundled = Self::bundled();
        let named =
            bundled.iter().find(|source| argument.as_os_str().eq_ignore_ascii_case(&source.stem));
        let in_folder = if argument.is_dir() { toml_files(argument)? } else { Vec::new() };
        match named {
            _ if !in_folder.is_empty() => {
                in_folder.iter().map(|path| Self::from_file(path)).collect()
            }
            Some(source) if !argument.is_file() => Ok(vec![source.clone()]),
            _ if argument.is_dir() => Err(InputError::plain(format!(
                "the folder {} holds no .toml file",
                argument.display()
            ))),
            _ if argument.exists() => Ok(vec![Self::from_file(argument)?]),
            _ => {
                let folder = argument.parent().unwrap_or(Path::new(""));
                let beside = toml_files(&Path::new(".").join(folder)).unwrap_or_default();
                let beside = beside.iter().filter_map(|path| Some(folder.join(path.file_name()?)));
                let files: Vec<String> = beside.map(|path| path.display().to_string()).collect();
                let known: Vec<&str> = files
                    .iter()
                    .chain(bundled.iter().map(|it| &it.stem))
                    .map(String::as_str)
                    .collect();
                let wanted = argument.display().to_string();
                Err(InputError::plain(format!(
                    "`{wanted}` is not a file, a folder or a bundled scenario\n{}",
                    suggestion(&wanted, &known)
                )))
            }
        }
    }
}

fn unreadable(path: &Path, error: &io::Error) -> InputError {
    let advice = if error.kind() == io::ErrorKind::InvalidData { "\nsave it as UTF-8" } else { "" };
    InputError::plain(format!("cannot read {}: {error}{advice}", path.display()))
}

fn toml_files(folder: &Path) -> Result<Vec<PathBuf>, InputError> {
    let entries =
        fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.map_err(|error| unreadable(folder, &error))?;
    paths.retain(|path| {
        path.is_file() && path.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml"))
    });
    paths.sort();
    Ok(paths)
}
