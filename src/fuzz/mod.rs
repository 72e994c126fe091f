//! Targets for the fuzzer in `fuzz/`. Each takes any bytes, and panics if a promise is broken.

mod request;
mod scenario;
mod trace;

/// Says whether the input was accepted.
pub type Target = fn(&[u8]) -> bool;

/// By the name of the folder that holds its seeds.
pub const TARGETS: [(&str, Target); 5] = [
    ("scenario", scenario::typed),
    ("extremes", scenario::extremes),
    ("trace", trace::read),
    ("reply", crate::live::fuzz::reply),
    ("request", request::send),
];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::live::damage::mutate;
    use retrylab_mock::base::Stream;
    use std::{fs, path::Path};

    #[test]
    fn each_target_accepts_its_seeds_and_survives_damage_to_them() {
        let mut random = Stream::new(1, &["seeds"]);
        for (name, target) in TARGETS {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(name);
            let seeds = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
            for path in std::collections::BTreeSet::from_iter(seeds) {
                let seed = fs::read(&path).unwrap();
                assert!(target(&seed), "{}", path.display());
                (0..30).for_each(|_| _ = target(&mutate(&seed, &mut random)));
            }
        }
    }
}
