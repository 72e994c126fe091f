//! The command line: one file for each command.

mod audit;
mod baseline;
mod completions;
mod failure;
mod files;
mod init;
mod interrupt;
mod list;
mod load;
mod options;
mod output;
mod progress;
mod run;
mod schema;
mod serve;
mod show;
mod sweep;

use clap::{Parser, Subcommand};
use failure::{Failure, Outcome};
use std::process::ExitCode;

/// Compare retry policies against OpenAI's rate limits, before production does.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "\
Example:
  retrylab run midnight-batch

Exit codes: 0 fine, 1 a check failed, 2 bad input or usage, 3 the run could not be completed.";

#[derive(Subcommand)]
enum Command {
    Run(run::Run),
    Sweep(sweep::Sweep),
    Serve(serve::Serve),
    Load(load::Load),
    Audit(audit::Audit),
    Init(init::Init),
    List(list::List),
    Show(show::Show),
    Schema(schema::Schema),
    Completions(completions::Completions),
}

/// The `retrylab` command, on the arguments of this process.
pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Run(command) => command.execute(),
        Command::Serve(command) => command.execute(),
        Command::Load(command) => command.execute(),
        Command::Audit(command) => command.execute(),
        Command::Init(command) => command.execute(),
        Command::List(command) => command.execute(),
        Command::Show(command) => command.execute(),
        Command::Sweep(command) => command.execute(),
        Command::Schema(command) => command.execute(),
        Command::Completions(command) => command.execute(),
    };
    outcome.map_or_else(Failure::report, Outcome::exit_code)
}
