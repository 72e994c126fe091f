//! The scenarios and commands that the manual shows.

use crate::support::{retrylab, run_binary};
use retrylab::scenario::{Options, Scenario, Source};
use std::path::{Path, PathBuf};

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = std::fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs
        .chain([root.join("README.md")])
        .filter(|path| path.extension().is_some_and(|it| it == "md"));
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

/// The language and the text of each fenced block.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

/// The arguments of each `retrylab` command in a block, up to any redirection or comment.
fn commands(block: &str) -> Vec<Vec<String>> {
    let joined = block.replace("\\\n", " ");
    let lines = joined.lines().filter_map(|line| line.strip_prefix("retrylab "));
    let words = |line| {
        shlex::Shlex::new(line)
            .take_while(|word| ![">", ">>", "&", "|", "&&"].contains(&word.as_str()))
    };
    lines.map(|line| words(line).collect()).collect()
}

#[test]
fn every_piece_of_toml_has_only_keys_and_values_that_exist() {
    let mut checked = 0;
    for (path, page) in pages() {
        for (_, text) in blocks(&page).filter(|(language, _)| *language == "toml") {
            let is_one_key = text.starts_with("arrivals") || text.starts_with("[traffic.");
            let text = if is_one_key { format!("[[traffic]]\n{text}") } else { text.to_owned() };
            let source = Source::from_text(&path.display().to_string(), &text);
            let options = Options {
                set: vec!["server.rpm=9".into(), "server.tpm=9".into()],
                ..Options::default()
            };
            Scenario::load_server(&source, &options).unwrap_or_else(|error| panic!("{error}"));
            if text.contains("[[traffic]]")
                && text.contains("[[policy]]")
                && !text.contains("trace")
            {
                Scenario::load(&source, &Options::default())
                    .unwrap_or_else(|error| panic!("{error}"));
            }
            checked += 1;
        }
    }
    assert!(checked > 5);
}

#[test]
fn every_command_has_only_options_that_exist() {
    let pages = pages();
    let shown =
        pages.iter().flat_map(|(_, page)| blocks(page)).flat_map(|(_, block)| commands(block));
    let shown: Vec<Vec<String>> = shown.collect();
    assert!(shown.len() > 15);
    for command in shown {
        let own = command.iter().map(String::as_str).take_while(|word| *word != "--");
        let finished = retrylab(&std::env::temp_dir(), &own.chain(["--help"]).collect::<Vec<_>>());
        assert!(
            finished.code == 0 && finished.stdout.contains("Example"),
            "{command:?}: {}",
            finished.stderr
        );
    }
}

#[test]
fn every_link_leads_to_a_file() {
    for (path, page) in pages() {
        let targets = page.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(path.with_file_name(target).exists(), "{}: {target}", path.display());
        }
    }
}

#[test]
#[ignore = "needs a release build"]
fn the_tutorial_and_the_references_run_as_written() {
    let release =
        std::env::var("RETRYLAB_RELEASE_BINARY").expect("RETRYLAB_RELEASE_BINARY names the build");
    let walked = ["README.md", "tutorial.md", "scenarios.md", "sweeps.md"];
    for (path, page) in
        pages().iter().filter(|(path, _)| walked.iter().any(|name| path.ends_with(name)))
    {
        let folder = tempfile::tempdir().unwrap();
        for (language, text) in blocks(page) {
            let named = text
                .lines()
                .next()
                .and_then(|line| line.strip_prefix("# "))
                .filter(|it| it.ends_with(".toml"));
            if let Some(name) = named.or((language == "csv").then_some("requests.csv")) {
                std::fs::write(folder.path().join(name), text).unwrap();
            }
            // The others need a server or a program of the reader's, and have their own tests.
            for command in commands(text)
                .iter()
                .filter(|it| !["serve", "load", "audit"].contains(&it[0].as_str()))
            {
                let arguments: Vec<&str> = command.iter().map(String::as_str).collect();
                let finished = run_binary(release.as_ref(), folder.path(), &arguments);
                // A variation may fail the scenario's own checks.
                let varied = command[0] == "sweep" || arguments.contains(&"--set");
                assert!(
                    finished.code <= i32::from(varied),
                    "{}: {command:?}\n{}",
                    path.display(),
                    finished.stderr
                );
            }
        }
    }
}
