//! libFuzzer's way into the target that `TARGET` names.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};
use retrylab::fuzz::{TARGETS, Target};
use std::sync::LazyLock;

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("TARGET").expect("set TARGET");
    TARGETS.iter().find(|(name, _)| *name == wanted).expect("there is such a target").1
});

// Only accepted inputs are mutated further. The search would otherwise lose itself in the syntax
// errors of TOML and JSON, and seldom reach the rules behind them.
fuzz_target!(|input: &[u8]| -> Corpus { if TARGET(input) { Corpus::Keep } else { Corpus::Reject } });
