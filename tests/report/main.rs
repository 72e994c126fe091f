//! Statistics, findings, reports, sweeps and the gates for CI.

mod files;
mod findings;
mod gates;
mod metrics;
mod names;
mod ranking;
mod sweep;

use retrylab::results::Results;
use retrylab::scenario::{Options, Scenario, Source};
use std::collections::BTreeMap;
use std::{fs, path::Path};

/// Half of the requests fail at random: `once` succeeds half of the time and `thrice` 87.5%.
const COIN: &str = r#"
    runs = 5
    server = { tier = "unlimited", overload.probability = "50%" }
    traffic = [{ name = "calls", arrivals.burst.count = 200, input_tokens = 100, output_tokens = 10 }]
    policy = [{ name = "once", max_attempts = 1 }, { name = "thrice", max_attempts = 3 }]
"#;

fn scenario(text: &str, set: &[&str]) -> Scenario {
    let options =
        Options { set: set.iter().map(|it| (*it).to_owned()).collect(), ..Options::default() };
    Scenario::load(&Source::from_text("test", text), &options)
        .unwrap_or_else(|error| panic!("{error}"))
}

fn results(text: &str, set: &[&str]) -> Results {
    retrylab::sim::compare(&scenario(text, set), &|_| ()).unwrap()
}

/// A folder to run the binary in, with `text` as `s.toml`.
struct Sandbox(tempfile::TempDir);

struct Ran {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Sandbox {
    fn new(text: &str) -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        sandbox.write("s.toml", text);
        sandbox
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path().join(name)).unwrap()
    }

    /// `line` is split at spaces.
    #[track_caller]
    fn run(&self, line: &str, code: i32) -> Ran {
        let ran = self.output(assert_cmd::cargo::cargo_bin_cmd!("retrylab").args(line.split(' ')));
        assert_eq!(ran.code, code, "{}{}", ran.stdout, ran.stderr);
        ran
    }

    /// With the binary on the path.
    #[cfg(unix)]
    fn shell(&self, script: &str) -> Ran {
        let folder = Path::new(env!("CARGO_BIN_EXE_retrylab")).parent().unwrap();
        let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
        self.output(assert_cmd::Command::new("bash").args(["-c", script]).env("PATH", path))
    }

    fn output(&self, command: &mut assert_cmd::Command) -> Ran {
        let output = command.current_dir(self.path()).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Ran { code: output.status.code().unwrap(), stdout, stderr }
    }

    /// The entries of a folder by name; a subfolder is empty.
    fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let entries = fs::read_dir(self.path().join(folder)).unwrap().map(Result::unwrap);
        entries
            .map(|it| {
                (it.file_name().into_string().unwrap(), fs::read(it.path()).unwrap_or_default())
            })
            .collect()
    }
}

impl Ran {
    fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
