//! libFuzzer's way into the target that `TARGET` names.

#![no_main]

use retrylab::fuzz::{TARGETS, Target};
use std::sync::LazyLock;

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("TARGET").expect("set TARGET");
    TARGETS.iter().find(|(name, _)| *name == wanted).expect("there is such a target").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    TARGET(input);
});
