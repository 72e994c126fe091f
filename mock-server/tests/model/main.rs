//! The server model against recorded replies, published figures and its own invariants.

mod billing;
mod limiters;
mod limits;
mod samplers;
mod units;

use retrylab_mock::base::{Span, Time, Tokens};
use retrylab_mock::model::{Request, Server, ServerSpec, Size};

fn spec(config: &str) -> ServerSpec {
    ServerSpec::new(toml::from_str(config).unwrap()).unwrap()
}

fn server(config: &str) -> Server {
    Server::new(spec(config), 1)
}

fn request(input: u32, output: u32, cap: u32) -> Request {
    let size =
        Size { input: Tokens(input), output: Tokens(output), cap: Tokens(cap), ..Size::default() };
    Request { size, reads_limits: true, ..Request::default() }
}

fn at(text: &str) -> Time {
    Time::ZERO + span(text)
}

fn span(text: &str) -> Span {
    text.parse().unwrap()
}

fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
