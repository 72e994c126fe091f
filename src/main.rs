//! The `retrylab` command.

fn main() -> std::process::ExitCode {
    retrylab::main()
}
