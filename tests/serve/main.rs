//! `retrylab serve` as a process: what it prints, and how it ends.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

fn serve(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_retrylab"));
    command.arg("serve").args(arguments).env_remove("RETRYLAB_CONTROL_TOKEN");
    command
}

struct Running {
    child: Child,
    banner: String,
    address: String,
}

impl Running {
    fn start(command: &mut Command) -> Self {
        let command = command.args(["--listen", "0"]).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        let mut banner = String::new();
        while !banner.contains("export ") && stdout.read_line(&mut banner).unwrap() > 0 {}
        let first = banner.lines().next().unwrap_or_default();
        let address = first.split_once("http://").and_then(|(_, url)| url.strip_suffix("/v1"));
        Self { address: address.unwrap_or_default().to_owned(), child, banner }
    }

    fn post(&self, path: &str, headers: &str, body: &str) -> u16 {
        let mut socket = TcpStream::connect(&self.address).unwrap();
        let head = format!("POST {path} HTTP/1.0\r\ncontent-length: {}\r\n{headers}", body.len());
        socket.write_all(format!("{head}\r\n{body}").as_bytes()).unwrap();
        let mut reply = String::new();
        socket.read_to_string(&mut reply).unwrap();
        reply[9..12].parse().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[test]
fn it_prints_its_url_the_limits_and_a_line_to_paste() {
    let running = Running::start(&mut serve(&[]));
    assert!(running.address.starts_with("127.0.0.1:"), "{}", running.banner);
    assert!(running.banner.contains("500 RPM, 500,000 TPM, 1,500,000 tokens in the Batch queue"));
    let line = format!("export OPENAI_BASE_URL=http://{}/v1 OPENAI_API_KEY=", running.address);
    assert!(running.banner.contains(&line));
}

#[test]
fn options_override_the_file_and_keys_stay_unprinted() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    write!(file, "[server]\ntier = 'tier-2'\nkeys = ['sk-secret']").unwrap();
    let mut command = serve(&["--tier", "grow", "--set", "server.rpm=7"]);
    let running = Running::start(command.arg(file.path()));
    assert!(running.banner.contains(" 7 RPM, 40,000,000 TPM"), "{}", running.banner);
    assert!(!running.banner.contains("sk-"));
}

#[test]
fn the_control_token_comes_from_the_environment() {
    let running = Running::start(serve(&[]).env("RETRYLAB_CONTROL_TOKEN", "open"));
    assert_eq!(running.post("/_mock/reset", "", ""), 401);
    assert_eq!(running.post("/_mock/reset", "authorization: Bearer open\r\n", ""), 200);
}

#[cfg(unix)]
#[test]
fn a_signal_ends_it_with_a_summary() {
    for signal in ["INT", "TERM"] {
        let mut running = Running::start(&mut serve(&["--clock=manual", "--set=server.rpm=1"]));
        let ask = |_| running.post("/v1/responses", "", r#"{"model":"m","input":"hi"}"#);
        assert_eq!([0; 3].map(ask), [200, 429, 429]);
        let kill = format!("kill -s {signal} {}", running.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        let summary = std::io::read_to_string(running.child.stderr.take().unwrap()).unwrap();
        assert!(summary.contains("Requests: 3 (1 ok, 2 rpm)"), "{summary}");
        assert_eq!(running.child.wait().unwrap().code(), Some(0));
    }
}

#[test]
fn it_says_why_it_cannot_start() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    for (arguments, code, phrase) in [
        (&[][..], 3, "--listen 0"),
        (&["--tier", "launc"], 2, "did you mean `launch`?"),
        (&["--set", "server.rmp=1"], 2, "rmp"),
    ] {
        let output = serve(arguments).args(["--listen", &address]).output().unwrap();
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(code) && error.contains(phrase), "{error}");
    }
}
