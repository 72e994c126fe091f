//! The `retrylab` command.

fn main() {}
