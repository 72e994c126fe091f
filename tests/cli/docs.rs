//! The scenarios and commands that the manual and `--help` show.

use crate::sandbox::Sandbox;
use std::path::{Path, PathBuf};

const SERVER: &str = "\n[server]\ntier = 'tier-3'\n";
const TRAFFIC: &str =
    "\n[[traffic]]\nname = 'chat'\narrivals.burst.count = 5\ninput_tokens = 9\noutput_tokens = 9\n";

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

/// The examples in the help of each command.
fn examples(sandbox: &Sandbox) -> Vec<String> {
    let help = sandbox.run("--help", 0).stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.strip_prefix("  ")?.split(' ').next());
    let examples = names.filter(|name| !["", "help"].contains(name)).map(|name| {
        let help = sandbox.run(&format!("{name} --help"), 0).stdout.replace("\\\n", "");
        let lines = help.lines().filter_map(|line| line.strip_prefix("  retrylab "));
        let own: String = lines.map(|line| format!("retrylab {line}\n")).collect();
        assert!(own.contains(name), "`{name}` has no example");
        own
    });
    examples.collect()
}

/// The files that the manual leaves to its reader.
fn supply(sandbox: &Sandbox) {
    let log = "time_s,input_tokens,output_tokens\n0,9,9\n";
    ["monday.csv", "requests.csv"].iter().for_each(|name| sandbox.write(name, log));
    sandbox
        .write("gateway.jsonl", r#"{"received":0,"model":"gpt-6-astra","llm":{"in":9,"out":9}}"#);
    let nightly = TRAFFIC.replace("chat", "nightly");
    let own = format!("{SERVER}{nightly}[[policy]]\nname = 'mine'\n");
    ["my.toml", "scenarios/my.toml"].iter().for_each(|name| sandbox.write(name, &own));
}

#[test]
fn every_piece_of_toml_runs_once_the_tables_that_it_lacks_are_added() {
    let (sandbox, mut ran) = (Sandbox::empty(), 0);
    supply(&sandbox);
    for (path, page) in pages() {
        for (_, text) in blocks(&page).filter(|(language, _)| *language == "toml") {
            let opening = if text.starts_with("[traffic.") { "[[traffic]]\n" } else { "" };
            let mut text = format!("{opening}{text}");
            let written: toml::Table = text.parse().unwrap();
            let policy = "\n[[policy]]\nname = 'jittered'\n";
            for (key, table) in [("server", SERVER), ("traffic", TRAFFIC), ("policy", policy)] {
                text.extend((!written.contains_key(key)).then_some(table));
            }
            sandbox.write("s.toml", text);
            let outcome = sandbox.call(&["run", "s.toml", "--runs=1", "--no-report"]);
            assert_eq!(outcome.code, 0, "{}: {}{}", path.display(), outcome.stdout, outcome.stderr);
            ran += 1;
        }
    }
    assert!(ran > 5);
}

#[test]
fn every_command_has_an_example() {
    assert_eq!(examples(&Sandbox::empty()).len(), 10);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    for (path, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let text = std::fs::read_to_string(&file).unwrap_or_default();
            let mut headings = text.lines().filter(|line| line.starts_with('#')).map(anchor);
            let found = heading.is_empty() || headings.any(|it| it == heading);
            assert!(file.exists() && found, "{}: {link}", path.display());
        }
    }
}

#[cfg(unix)]
mod typed_into_a_shell {
    use super::*;
    use std::io::{BufRead, BufReader};
    use std::process::{Child, Stdio};

    /// `retrylab serve` on a free port, which stands in for the ports that the manual names.
    struct Served(Child, String);

    impl Served {
        fn start(sandbox: &Sandbox, line: &str) -> Self {
            let words = line.split(' ').skip(1).take_while(|it| !["&", "--listen"].contains(it));
            let mut command = sandbox.command(&Vec::from_iter(words.chain(["--listen=0"])));
            let mut served = Self(command.stdout(Stdio::piped()).spawn().unwrap(), String::new());
            let mut first = String::new();
            BufReader::new(served.0.stdout.as_mut().unwrap()).read_line(&mut first).unwrap();
            served.1 = first.split('/').nth(2).unwrap_or_else(|| panic!("{line}")).to_owned();
            served
        }
    }

    impl Drop for Served {
        fn drop(&mut self) {
            _ = self.0.kill().and_then(|()| self.0.wait());
        }
    }

    fn type_in(sandbox: &Sandbox, script: &str, served: &mut Served) {
        let mut functions = String::new();
        for line in script.replace("\\\n", " ").lines() {
            let address = &served.1;
            let line = line.replace("127.0.0.1:8080", address).replace("127.0.0.1:4000", address);
            // Each of these may end with a check or a rule that does not hold.
            let may_fail = [" sweep ", " audit ", "--set "].iter().any(|it| line.contains(it));
            let line = match line.split(' ').collect::<Vec<_>>()[..] {
                // They need a build, another machine, or a program that the page does not show.
                _ if ["cargo ", "--allow-remote", "call.mjs"]
                    .iter()
                    .any(|it| line.contains(it)) =>
                {
                    continue;
                }
                [name, ..] if name.ends_with("()") => {
                    functions += &format!("{line}\n");
                    continue;
                }
                ["retrylab", "serve", ..] => {
                    *served = Served::start(sandbox, &line);
                    continue;
                }
                ["retrylab", "load", "midnight-batch", ..] => {
                    format!("{line} --set scale=0.05 --set duration=6m --max-lag 1m || [ $? = 1 ]")
                }
                _ => line,
            };
            let ran = sandbox.shell(&format!("{functions}{line}").replace('~', "."));
            let is_refused = ran.stdout.starts_with(r#"{"error":{"#);
            assert!(
                ran.code <= may_fail.into() && !is_refused,
                "{line}\n{}{}",
                ran.stdout,
                ran.stderr
            );
        }
    }

    #[test]
    #[ignore = "needs a release build, curl and OpenAI's Python SDK"]
    fn every_page_works_as_written() {
        for (_, page) in pages() {
            let sandbox = Sandbox::release();
            supply(&sandbox);
            let mut served = Served::start(&sandbox, "retrylab serve");
            for (language, text) in blocks(&page) {
                let named = text.lines().next().and_then(|line| line.strip_prefix("# "));
                match (language, named) {
                    ("sh", _) => type_in(&sandbox, text, &mut served),
                    ("csv", _) => sandbox.write("requests.csv", text),
                    (_, Some(name)) => sandbox.write(name, text),
                    _ => {}
                }
            }
        }
    }

    #[test]
    #[ignore = "needs a release build"]
    fn every_example_in_the_help_works_as_written() {
        for script in examples(&Sandbox::release()).iter().filter(|it| !it.contains(" audit ")) {
            let sandbox = Sandbox::release();
            if !script.contains(" init ") {
                supply(&sandbox);
            }
            sandbox.shell(
                "mkdir -p .local/share/bash-completion/completions .config/fish/completions",
            );
            type_in(&sandbox, script, &mut Served::start(&sandbox, "retrylab serve"));
        }
    }
}
