use crate::support::{Finished, retrylab, run_binary};
use std::path::{Path, PathBuf};

const RUN: [&str; 6] =
    ["run", "outage-recovery", "--runs=3", "--set=scale=0.1", "--format=json", "--out=out"];

/// What a run prints, and the files of its report.
fn outputs(run: impl Fn(&Path) -> Finished) -> (String, Vec<(PathBuf, Vec<u8>)>) {
    let folder = tempfile::tempdir().unwrap();
    let finished = run(folder.path());
    assert!(finished.code <= 1, "{}", finished.stderr);
    let (mut folders, mut files) = (vec![folder.path().to_owned()], Vec::new());
    while let Some(next) = folders.pop() {
        for path in std::fs::read_dir(next).unwrap().map(|entry| entry.unwrap().path()) {
            match std::fs::read(&path) {
                Ok(bytes) => files.push((path.strip_prefix(&folder).unwrap().to_owned(), bytes)),
                Err(_) => folders.push(path),
            }
        }
    }
    files.sort();
    assert!(!files.is_empty());
    (finished.stdout, files)
}

#[test]
fn one_thread_and_two_give_the_same_bytes() {
    let with =
        |threads| outputs(|folder| retrylab(folder, &[&RUN[..], &["--threads", threads]].concat()));
    assert!(with("1") == with("2"));
}

#[test]
fn a_lone_run_is_the_same_when_a_spare_thread_makes_its_jobs() {
    let with = |threads| {
        let lone = ["run", "midnight-batch", "--runs=1", "--policy=full-jitter", "--format=json"];
        let arguments = [&lone[..], &["--no-report", "--threads", threads]].concat();
        retrylab(&std::env::temp_dir(), &arguments).json()
    };
    assert_eq!(with("1"), with("2"));
}

#[test]
#[ignore = "needs a release build"]
fn debug_and_release_give_the_same_bytes() {
    let release =
        std::env::var("RETRYLAB_RELEASE_BINARY").expect("RETRYLAB_RELEASE_BINARY names the build");
    let arguments = [&RUN[..], &["--attempts=attempts.jsonl"]].concat();
    assert!(
        outputs(|folder| retrylab(folder, &arguments))
            == outputs(|folder| run_binary(Path::new(&release), folder, &arguments))
    );
}

#[test]
fn a_policy_s_numbers_depend_on_the_seed_and_not_on_its_company() {
    let last_totals = |arguments: &[&str]| {
        let base = [
            "run",
            "deploy-stampede",
            "--runs=1",
            "--set=duration=4m",
            "--format=json",
            "--no-report",
        ];
        let mut json = retrylab(&std::env::temp_dir(), &[&base, arguments].concat()).json();
        json["policies"].as_array_mut().unwrap().pop().unwrap()["totals"].take()
    };
    let alone = last_totals(&["--policy=full-jitter"]);
    assert_eq!(
        alone,
        last_totals(&["--policy=equal-jitter", "--policy=recommended", "--policy=full-jitter"])
    );
    assert_ne!(alone, last_totals(&["--policy=full-jitter", "--seed=2"]));
}
