//! Requests to a mock on loopback: each gets a reply in JSON, and none gets a 500 unasked.

use retrylab_mock::{Mock, Pace};
use serde_json::Value;
use std::io::{BufRead, BufReader, Read, Write};
use std::{net::TcpStream, sync::LazyLock};

static MOCK: LazyLock<Mock> = LazyLock::new(|| {
    let settings = "tier = 'tier-1'\nmodels.text-embedding-3-small = {}";
    let builder = Mock::from_toml(settings).expect("the settings are valid");
    builder.pace(Pace::Manual).threads(1).start().expect("a port is free")
});

/// A line for each request: a route, and for a `POST` a space and the body. `ID` stands for the id
/// in the last reply that had one.
pub(super) fn send(input: &[u8]) -> bool {
    let input = String::from_utf8_lossy(input);
    // These faults leave a request without a reply.
    if ["timeout", "connection", "stream_"].iter().any(|it| input.contains(it))
        && input.contains("faults")
    {
        return false;
    }
    MOCK.reset(1);
    let (mut id, mut accepted) = (String::new(), true);
    for line in input.lines().take(8) {
        let line = line.replace("ID", &id);
        let (route, body) = line.split_once(' ').unwrap_or((&line, ""));
        if !route.bytes().all(|it| it.is_ascii_alphanumeric() || b"/-_?=&%".contains(&it)) {
            return false;
        }
        let (status, text) = exchange(route, body);
        assert!(status < 500 || input.contains("faults"), "{text}");
        accepted &= matches!(status, 200 | 429);
        for json in text.lines().map(|line| line.trim_start_matches("data: ")) {
            if json.starts_with('{') {
                let reply: Value = serde_json::from_str(json).expect("the reply is JSON");
                assert!(status == 200 || reply["error"]["message"].is_string(), "{reply}");
                id = reply["id"].as_str().map_or(id, str::to_owned);
            }
        }
    }
    accepted
}

/// In HTTP/1.0, where a body has no framing and ends with the connection.
fn exchange(route: &str, body: &str) -> (u16, String) {
    let method = if body.is_empty() { "GET" } else { "POST" };
    let base = if route.starts_with('/') { "" } else { "/v1/" };
    let part = "--b\r\ncontent-disposition: form-data; name=";
    let (kind, body) = match route {
        "files" => (
            "multipart/form-data; boundary=b",
            &*format!(
                "{part}purpose\r\n\r\nbatch\r\n{part}file; filename=a.jsonl\r\n\r\n{body}\r\n--b--"
            ),
        ),
        _ => ("application/json", body),
    };
    let request = format!(
        "{method} {base}{route} HTTP/1.0\r\ncontent-type: {kind}\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    let mut socket = TcpStream::connect(MOCK.address()).expect("the mock listens");
    socket.write_all(request.as_bytes()).expect("the mock reads");
    let (mut reply, mut first, mut rest) = (BufReader::new(socket), String::new(), String::new());
    reply.read_line(&mut first).and_then(|_| reply.read_to_string(&mut rest)).expect("it is UTF-8");
    (first.split(' ').nth(1).and_then(|it| it.parse().ok()).expect("there is a status"), rest)
}
