//! Servers that are not the mock.

use crate::support::{Project, Ran, Stub, THRICE_AT_ONCE, burst, read_request, reply};
use serde_json::{Value, json};
use std::io::{BufReader, Read, Write};
use std::{fs, net::TcpListener, thread};
use tokio_rustls::rustls::{self, pki_types::PrivateKeyDer};

fn meet(text: String, traffic: &str) -> (Ran, Stub) {
    let stub = Stub::always(text);
    (Project::new(&burst(2, traffic, THRICE_AT_ONCE)).load(&["--url", &stub.url]).exits(0), stub)
}

#[test]
fn an_unknown_reply_is_counted_under_its_status_and_no_redirect_is_followed() {
    for status in [200, 307, 418, 429] {
        let (live, stub) = meet(reply(status, "location: /v1/elsewhere\r\n", "<html>"), "");
        assert_eq!(
            live.json["policies"][0]["totals"]["unknown_statuses"],
            json!({ status.to_string(): 6.0 })
        );
        assert_eq!((live.total("replies.unknown"), live.total("success_rate")), (6.0, 0.0));
        assert_eq!((live.total("wasted_retries"), stub.requests().len()), (4.0, 6));
    }
}

#[test]
fn a_stream_that_stops_short_is_no_success() {
    let chunk = "data: {\"choices\":[{\"delta\":{\"content\":\"a\"}}]}\n\n";
    let broken = format!(
        "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n{:x}\r\n{chunk}\r\n",
        chunk.len()
    );
    for text in [reply(200, "", chunk), broken] {
        assert_eq!(meet(text, "stream = true").0.total("replies.stream_error"), 2.0);
    }
    let whole = format!("HTTP/1.1 200 OK\r\n\r\n{chunk}data: [DONE]\n\n");
    assert_eq!(meet(whole, "stream = true").0.total("replies.ok"), 2.0);
}

#[test]
fn a_dropped_or_garbled_reply_is_retried_only_by_the_policy() {
    for text in ["", "not http\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{}"] {
        let (live, stub) = meet(text.to_owned(), "");
        assert_eq!((live.total("replies.connection"), stub.requests().len()), (6.0, 6));
    }
}

#[test]
fn a_refusal_counts_even_if_the_server_closes_on_a_request_half_sent() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            _ = socket.read(&mut [0]);
            _ = socket.write_all(reply(503, "connection: close\r\n", "{}").as_bytes());
        }
    });
    let project = Project::new(&burst(5, "concurrency = 1", "max_attempts = 1"));
    let live = project.load(&["--url", &url, "--set", "traffic.0.input_tokens=3M"]);
    assert_eq!(live.exits(0).total("replies.overloaded"), 5.0);
}

#[test]
fn requests_have_their_size_a_cap_and_a_prompt_for_each_job() {
    let (_, stub) = meet(reply(500, "", ""), "");
    let body =
        |request: &String| serde_json::from_str(request.split_once("\r\n\r\n").unwrap().1).unwrap();
    let bodies: Vec<Value> = stub.requests().iter().map(body).collect();
    let prompts = bodies.iter().map(|body| body["messages"][0]["content"].as_str().unwrap());
    let prompts: std::collections::BTreeSet<&str> = prompts.collect();
    assert!(prompts.len() == 2 && prompts.iter().all(|prompt| prompt.len() == 50 * 4));
    assert!(bodies.iter().all(|body| body["max_completion_tokens"] == 6));
}

#[test]
fn https_works_and_an_unknown_certificate_is_refused() {
    let issued = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(issued.signing_key.serialize_der().into());
    #[allow(deprecated)]
    let config = rustls::ServerConfig::builder().with_no_client_auth();
    let config =
        std::sync::Arc::new(config.with_single_cert(vec![issued.cert.der().clone()], key).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://localhost:{}", listener.local_addr().unwrap().port());
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let tls = rustls::ServerConnection::new(config.clone()).unwrap();
            thread::spawn(move || {
                let mut stream = BufReader::new(rustls::StreamOwned::new(tls, socket));
                while read_request(&mut stream).is_some() {
                    _ = stream.get_mut().write_all(reply(200, "", "{}").as_bytes());
                }
            });
        }
    });
    let project = Project::new(&burst(6, "concurrency = 2", ""));
    fs::write(project.0.path().join("ca.pem"), issued.cert.pem()).unwrap();
    assert_eq!(
        project.load(&["--url", &url, "--ca-file", "ca.pem"]).exits(0).total("replies.ok"),
        6.0
    );
    project.load(&["--url", &url]).exits(3).says("certificate");
}

#[test]
fn an_unreachable_target_is_one_message() {
    // The port is ours, and nothing listens on it.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    let live = Project::new(&burst(50, "", "")).load(&["--url", &url]).exits(3);
    assert!(live.stderr.matches("cannot reach").count() == 1 && live.json.is_null(), "{live:?}");
}
