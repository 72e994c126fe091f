use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, process::Command};

/// Half of the requests fail at random: `once` succeeds half of the time and `thrice` 87.5%.
pub(crate) const COIN: &str = r#"
    runs = 5
    server = { tier = "unlimited", overload.probability = "50%" }
    traffic = [{ name = "calls", arrivals.burst.count = 200, input_tokens = 100, output_tokens = 10 }]
    policy = [{ name = "once", max_attempts = 1 }, { name = "thrice", max_attempts = 3 }]
"#;

/// A folder to run the binary in.
pub(crate) struct Sandbox {
    folder: tempfile::TempDir,
    binary: PathBuf,
}

pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Sandbox {
    pub(crate) fn empty() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), binary: env!("CARGO_BIN_EXE_retrylab").into() }
    }

    /// With `text` as `s.toml`.
    pub(crate) fn new(text: impl AsRef<[u8]>) -> Self {
        let sandbox = Self::empty();
        sandbox.write("s.toml", text);
        sandbox
    }

    /// An empty one, with the release build.
    pub(crate) fn release() -> Self {
        let binary = env::var_os("RETRYLAB_RELEASE_BINARY").expect("set RETRYLAB_RELEASE_BINARY");
        Self { binary: binary.into(), ..Self::empty() }
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path().join(name)).unwrap()
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.current_dir(self.path()).args(arguments);
        command
    }

    pub(crate) fn call(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// `line` is split at spaces.
    #[track_caller]
    pub(crate) fn run(&self, line: &str, code: i32) -> Ran {
        let ran = self.call(&Vec::from_iter(line.split(' ')));
        assert_eq!(ran.code, code, "{}{}", ran.stdout, ran.stderr);
        ran
    }

    /// With the binary on the path.
    #[cfg(unix)]
    pub(crate) fn shell(&self, script: &str) -> Ran {
        let folder = self.binary.parent().unwrap().display();
        let path = format!("{folder}:{}", env::var("PATH").unwrap());
        Ran::of(
            Command::new("bash").current_dir(self.path()).args(["-c", script]).env("PATH", path),
        )
    }

    /// The entries of a folder by name; a subfolder is empty.
    pub(crate) fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let entries = fs::read_dir(self.path().join(folder)).unwrap().map(Result::unwrap);
        entries
            .map(|it| {
                (it.file_name().into_string().unwrap(), fs::read(it.path()).unwrap_or_default())
            })
            .collect()
    }
}

impl Ran {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Self { code: output.status.code().unwrap_or(-1), stdout, stderr }
    }

    #[track_caller]
    pub(crate) fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON: {}", self.stderr))
    }
}

/// `retrylab run` on a file that holds `text`, without a report.
pub(crate) fn run_file(text: impl AsRef<[u8]>, arguments: &[&str]) -> Ran {
    Sandbox::new(text).call(&[&["run", "s.toml", "--no-report"], arguments].concat())
}
