//! How a command ends, and the exit code for it.

use crate::scenario::InputError;
use crate::sim::Incomplete;
use crate::study::Stopped;
use std::io::{self, IsTerminal, Write};
use std::{path::Path, process::ExitCode};

/// A command that did its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Outcome {
    Fine,
    CheckFailed,
}

impl Outcome {
    pub(super) fn exit_code(self) -> ExitCode {
        ExitCode::from(self as u8)
    }
}

/// A command that could not.
#[derive(Debug)]
pub(super) enum Failure {
    BadInput(InputError),
    Incomplete(String),
}

impl Failure {
    /// The first line is the cause, and any further line is advice.
    pub(super) fn bad_input(message: impl Into<String>) -> Self {
        Self::BadInput(InputError::plain(message))
    }

    pub(super) fn writing(path: &Path, error: &io::Error) -> Self {
        Self::Incomplete(format!("cannot write {}: {error}", path.display()))
    }

    pub(super) fn report(self) -> ExitCode {
        let (error, code) = match self {
            Self::BadInput(error) => (error, 2),
            Self::Incomplete(cause) => (InputError::plain(cause), 3),
        };
        let styled = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        note(&error.render(styled));
        ExitCode::from(code)
    }
}

impl From<InputError> for Failure {
    fn from(error: InputError) -> Self {
        Self::BadInput(error)
    }
}

impl From<Incomplete> for Failure {
    fn from(error: Incomplete) -> Self {
        Self::Incomplete(error.to_string())
    }
}

impl From<Stopped> for Failure {
    fn from(error: Stopped) -> Self {
        match error {
            Stopped::BadInput(error) => Self::BadInput(error),
            Stopped::Incomplete { set, run } => {
                Self::Incomplete(format!("at {}, {run}", set.join(", ")))
            }
        }
    }
}

/// Writes results to stdout. Unlike `print!`, it does not panic on a closed pipe or a full disk.
pub(super) fn print(text: &str) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    let written = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
    written.map_err(|error| Failure::writing(Path::new("to standard output"), &error))
}

/// Writes a line to stderr. If that fails there is nowhere left to say so.
pub(super) fn note(line: &str) {
    _ = writeln!(io::stderr(), "{line}");
}
