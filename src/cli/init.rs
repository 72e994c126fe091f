//! `retrylab init`.

use super::failure::print;
use super::{Failure, Outcome};
use clap::Args;
use std::io::{ErrorKind, Write};
use std::{fs, path::PathBuf};

/// Write a commented scenario to start from
#[derive(Args)]
#[command(after_help = "Example:\n  retrylab init my.toml && retrylab run my.toml")]
pub(super) struct Init {
    /// The file to create; one that exists is never replaced
    #[arg(default_value = "scenario.toml")]
    file: PathBuf,
}

impl Init {
    pub(super) fn execute(self) -> Result<Outcome, Failure> {
        let path = self.file.display();
        let file = fs::File::create_new(&self.file);
        match file.and_then(|mut file| file.write_all(include_bytes!("starter.toml"))) {
            Ok(()) => print(&format!("Wrote {path}. Edit it, then: retrylab run {path}\n"))?,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                return Err(Failure::bad_input(format!(
                    "{path} exists already\nname another file: retrylab init FILE"
                )));
            }
            Err(error) => return Err(Failure::writing(&self.file, &error)),
        }
        Ok(Outcome::Fine)
    }
}
