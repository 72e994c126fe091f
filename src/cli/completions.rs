//! `retrylab completions`.

use super::failure::print;
use super::{Cli, Failure, Outcome};
use clap::{Args, CommandFactory};
use clap_complete::Shell;

/// Print completions for a shell
#[derive(Args)]
#[command(after_help = "\
Examples:
  retrylab completions bash > ~/.local/share/bash-completion/completions/retrylab
  retrylab completions fish > ~/.config/fish/completions/retrylab.fish")]
pub(super) struct Completions {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub(super) fn execute(self) -> Result<Outcome, Failure> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "retrylab", &mut script);
        print(&String::from_utf8_lossy(&script)).map(|()| Outcome::Fine)
    }
}
