use serde_json::Value;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Output};
use std::sync::{Arc, Mutex};
use std::{fs, thread};
use tempfile::TempDir;

pub(crate) const RETRYLAB: &str = env!("CARGO_BIN_EXE_retrylab");

/// `count` small jobs at once, under a policy with these keys.
pub(crate) fn burst(count: u32, traffic: &str, policy: &str) -> String {
    format!(
        "[server]\ntier = 'unlimited'\nlatency = {{ first_token = '0s', per_token = '0s', refusal = '0s' }}\n\
         [[traffic]]\narrivals = {{ burst = {{ count = {count} }} }}\ninput_tokens = 50\noutput_tokens = 6\n{traffic}\n\
         [[policy]]\nname = 'mine'\n{policy}\n"
    )
}

pub(crate) const THRICE_AT_ONCE: &str = "retry_on = 'any'\nbackoff = { base = '0s' }";

/// A folder with `scenario.toml` in it.
pub(crate) struct Project(pub(crate) TempDir);

impl Project {
    pub(crate) fn new(scenario: &str) -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("scenario.toml"), scenario).unwrap();
        Self(folder)
    }

    pub(crate) fn retrylab(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(RETRYLAB);
        command.current_dir(self.0.path()).args(arguments);
        command
    }

    /// A slow machine does not fail it, unless `options` set a lag of their own.
    pub(crate) fn loader(&self, options: &[&str]) -> Command {
        let mut command = self.retrylab(&["load", "scenario.toml", "--format", "json"]);
        if !options.contains(&"--max-lag") {
            command.args(["--max-lag", "300d"]);
        }
        // Charts are slow to draw in a debug build.
        if !options.contains(&"--out") {
            command.arg("--no-report");
        }
        command.args(options);
        command
    }

    pub(crate) fn load(&self, options: &[&str]) -> Ran {
        self.loader(options).output().unwrap().into()
    }

    pub(crate) fn simulate(&self) -> Ran {
        self.retrylab(&["run", "scenario.toml", "--format", "json", "--runs", "1", "--no-report"])
            .output()
            .unwrap()
            .into()
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) json: Value,
    pub(crate) stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let json = serde_json::from_slice(&output.stdout).unwrap_or_default();
        Self { code: output.status.code(), json, stderr: String::from_utf8(output.stderr).unwrap() }
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.stderr, self.json);
        self
    }

    #[track_caller]
    pub(crate) fn says(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "{}", self.stderr);
        self
    }

    /// A total of the first policy, such as `replies.ok`.
    #[track_caller]
    pub(crate) fn total(&self, metric: &str) -> f64 {
        let value = self.json.pointer(&format!("/policies/0/totals/{}", metric.replace('.', "/")));
        value.and_then(Value::as_f64).unwrap_or_else(|| panic!("no {metric} in {self:?}"))
    }
}

/// A reply of stated length.
pub(crate) fn reply(status: u16, headers: &str, body: &str) -> String {
    format!("HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\n\r\n{body}", body.len())
}

pub(crate) fn read_request(socket: &mut impl BufRead) -> Option<String> {
    let mut text = String::new();
    while !text.ends_with("\r\n\r\n") {
        socket.read_line(&mut text).ok().filter(|&length| length > 0)?;
    }
    let length = text.lines().find_map(|line| line.strip_prefix("content-length: "));
    let length = length.unwrap_or("0").parse().ok()?;
    socket.take(length).read_to_string(&mut text).ok()?;
    Some(text)
}

/// A server that is no mock. It answers each POST by its number, and then closes the connection
/// unless the reply states its length.
pub(crate) struct Stub {
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Stub {
    pub(crate) fn new(answer: impl Fn(usize) -> String + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let stub = Self { url, requests: Arc::default() };
        let requests = stub.requests.clone();
        let serve = Arc::new(move |socket: TcpStream| {
            let mut input = BufReader::new(&socket);
            while let Some(request) = read_request(&mut input) {
                let text = if request.starts_with("POST") {
                    let mut requests = requests.lock().unwrap();
                    requests.push(request);
                    let number = requests.len();
                    drop(requests);
                    answer(number)
                } else {
                    assert!(!request.contains("authorization"));
                    reply(404, "", "")
                };
                if (&socket).write_all(text.as_bytes()).is_err() || !text.contains("content-length")
                {
                    return;
                }
            }
        });
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let serve = serve.clone();
                thread::spawn(move || serve(socket));
            }
        });
        stub
    }

    pub(crate) fn always(text: String) -> Self {
        Self::new(move |_| text.clone())
    }

    pub(crate) fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

/// Waits for something that must happen, however slow the machine.
#[track_caller]
pub(crate) fn wait_until(happened: impl Fn() -> bool) {
    let pause = || thread::sleep(std::time::Duration::from_millis(10));
    assert!((0..12_000).inspect(|_| pause()).any(|_| happened()));
}
