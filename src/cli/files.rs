//! Writing files whole or not at all, and never over somebody else's.

use super::Failure;
use crate::report::{self, File};
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use tempfile::TempPath;

/// Whether `path` is a file that retrylab wrote.
fn is_ours(path: &Path) -> bool {
    let mut head = Vec::new();
    path.is_file()
        && fs::File::open(path).and_then(|file| file.take(4096).read_to_end(&mut head)).is_ok()
        && (head.is_empty() || report::is_ours(&head))
}

fn is_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|it| path.starts_with(it))
        || (path.exists() && !path.is_file())
}

fn foreign(path: &Path) -> Failure {
    Failure::bad_input(format!(
        "{} exists, and retrylab did not write it\nmove it, or send the output elsewhere",
        path.display()
    ))
}

/// A file that takes its place only once it is complete.
pub(super) struct Draft {
    pub(super) path: PathBuf,
    pub(super) file: fs::File,
    /// `None` for a pipe or a device, which cannot be replaced and is written as it is.
    temporary: Option<TempPath>,
}

impl Draft {
    /// For a path that the user named, which may be a link such as `/dev/stdout`.
    pub(super) fn named(path: &Path) -> Result<Self, Failure> {
        let failed = |error| Failure::writing(path, &error);
        if is_stream(path) {
            let file = fs::File::options().append(true).open(path).map_err(failed)?;
            return Ok(Self { path: path.to_owned(), file, temporary: None });
        }
        if path.exists() && !is_ours(path) {
            return Err(foreign(path));
        }
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(failed)?;
        Self::beside(&path.canonicalize().unwrap_or_else(|_| path.to_owned())).map_err(failed)
    }

    /// Fails as [`named`](Self::named) would, and leaves nothing behind. A pipe can be opened only once.
    pub(super) fn try_out(path: &Path) -> Result<(), Failure> {
        if is_stream(path) && !path.is_dir() { Ok(()) } else { Self::named(path).map(drop) }
    }

    fn beside(path: &Path) -> io::Result<Self> {
        // Created as any other file is, for a temporary one would be its owner's alone.
        let (file, temporary) = tempfile::Builder::new()
            .prefix(".retrylab-")
            .make_in(path.parent().unwrap_or(path), |name| fs::File::create_new(name))?
            .into_parts();
        Ok(Self { path: path.to_owned(), file, temporary: Some(temporary) })
    }

    pub(super) fn write(mut self, bytes: &[u8]) -> Result<Self, Failure> {
        self.file.write_all(bytes).map_err(|error| Failure::writing(&self.path, &error))?;
        Ok(self)
    }

    pub(super) fn keep(self) -> Result<(), Failure> {
        let renamed = self.temporary.map_or(Ok(()), |from| from.persist(&self.path));
        renamed.map_err(|failed| Failure::writing(&self.path, &failed.error))
    }
}

/// The folder of one report.
pub(super) struct Folder(pub(super) PathBuf);

impl Folder {
    /// Fails if files of these names could not be written, or would replace any that is not ours.
    pub(super) fn open(path: PathBuf, names: &[&str]) -> Result<Self, Failure> {
        let folder = Self(path);
        folder.check(names.iter().copied())?;
        let probe =
            fs::create_dir_all(&folder.0).and_then(|()| Draft::beside(&folder.0.join("probe")));
        probe.map_err(|error| Failure::writing(&folder.0, &error))?;
        Ok(folder)
    }

    fn check<'a>(&self, names: impl Iterator<Item = &'a str>) -> Result<(), Failure> {
        let mut paths = names.map(|name| self.0.join(name));
        let taken = paths.find(|path| path.is_symlink() || (path.exists() && !is_ours(path)));
        taken.map_or(Ok(()), |path| Err(foreign(&path)))
    }

    /// Nothing is replaced until every file has been written.
    pub(super) fn write(&self, files: &[File]) -> Result<(), Failure> {
        self.check(files.iter().map(|file| file.name.as_str()))?;
        let drafts = files.iter().map(|file| {
            let path = self.0.join(&file.name);
            Draft::beside(&path)
                .map_err(|error| Failure::writing(&path, &error))?
                .write(&file.bytes)
        });
        drafts.collect::<Result<Vec<_>, _>>()?.into_iter().try_for_each(Draft::keep)
    }

    /// Removes what an earlier report left here, so that it cannot pass for part of this one.
    pub(super) fn remove_all_but(&self, kept: &[String]) -> Result<(), Failure> {
        let others = File::names().into_iter().filter(|name| !kept.contains(name));
        let mut stale =
            others.map(|name| self.0.join(name)).filter(|it| !it.is_symlink() && is_ours(it));
        stale.try_for_each(|path| {
            fs::remove_file(&path).map_err(|error| Failure::writing(&path, &error))
        })
    }
}
