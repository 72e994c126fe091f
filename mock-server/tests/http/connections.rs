//! Many clients at once, and clients that stop.

use crate::client::{CHAT, Client, UNLIMITED, chat, eventually, with};
use retrylab_mock::http::Entry;
use retrylab_mock::model::{Fault, ReplyKind};
use retrylab_mock::{Mock, Pace};
use serde_json::{Value, json};
use std::io::{Read, Write};
use std::{net::TcpStream, thread, time::Duration};

const INSTANT: &str = "latency = { first_token = '0s', per_token = '0s', refusal = '0s' }";

fn request(body: &Value, headers: &str) -> String {
    let body = body.to_string();
    format!("POST {CHAT} HTTP/1.1\r\n{headers}content-length: {}\r\n\r\n{body}", body.len())
}

fn open(mock: &Mock, text: &str) -> TcpStream {
    let mut socket = TcpStream::connect(mock.address()).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    socket.write_all(text.as_bytes()).unwrap();
    socket
}

/// Sends `each` requests on each of 64 connections, and counts the 200s.
fn stampede(mock: &Mock, each: usize) -> usize {
    let requests =
        request(&chat(10), "").repeat(each - 1) + &request(&chat(10), "connection: close\r\n");
    let sockets: Vec<_> = (0..64).map(|_| open(mock, "")).collect();
    thread::scope(|scope| {
        let run = |mut socket: TcpStream| {
            let mut replies = String::new();
            socket.write_all(requests.as_bytes()).unwrap();
            socket.read_to_string(&mut replies).unwrap();
            assert_eq!(replies.matches("HTTP/1.1 ").count(), each);
            replies.matches("HTTP/1.1 200").count()
        };
        let clients: Vec<_> = sockets.into_iter().map(|it| scope.spawn(move || run(it))).collect();
        clients.into_iter().map(|client| client.join().unwrap()).sum()
    })
}

#[test]
fn with_time_stopped_64_connections_get_exactly_the_limit_and_the_journal_is_bounded() {
    let mock = Mock::tier("tier-1").unwrap().pace(Pace::Manual).threads(4).start().unwrap();
    assert_eq!(stampede(&mock, 160), 500);
    assert_eq!(mock.requests().len(), Entry::KEPT);
    assert_eq!(Client::of(mock).get("/_mock/requests").json()["dropped"], 240);
}

#[test]
fn in_real_time_no_stretch_admits_more_than_the_bucket_and_its_refill() {
    let settings = format!("rpm = 6000\ntpm = '1B'\nwindow = '1s'\n{INSTANT}");
    let mock = Mock::from_toml(&settings).unwrap().threads(4).start().unwrap();
    let admitted = stampede(&mock, 60);
    let journal = mock.requests().into_iter().filter(|entry| entry.reply == ReplyKind::Ok);
    let times: Vec<f64> = journal.map(|entry| entry.time.as_secs()).collect();
    assert!(admitted >= 100 && admitted == times.len());
    for (first, start) in times.iter().enumerate() {
        for (count, end) in (1..).zip(&times[first..]) {
            assert!(f64::from(count) <= 100.0 + 100.0 * (end - start) + 1e-6);
        }
    }
}

#[test]
fn clients_that_vanish_leave_nothing_behind() {
    let settings = "tier = 'unlimited'\nlatency = { first_token = '0s', per_token = '1h' }";
    let mock = Mock::from_toml(settings).unwrap().start().unwrap();
    mock.fail_next(2, Fault::of(ReplyKind::Timeout)).unwrap();
    let bodies = [true, false].map(|stream| with(chat(1), json!({ "stream": stream })));
    let sockets: Vec<_> = (0..20).map(|at| open(&mock, &request(&bodies[at % 2], ""))).collect();
    eventually("all are held", || mock.stats().in_flight == 20);
    drop(sockets);
    eventually("all are let go", || mock.stats().in_flight + mock.stats().connections == 0);
}

#[test]
fn clients_that_stop_sending_or_reading_are_let_go_but_one_kept_waiting_is_not() {
    let mock = Mock::from_toml(&format!("{UNLIMITED}\n{INSTANT}")).unwrap();
    let mock = mock.patience(Duration::from_millis(200)).start().unwrap();
    let endless = with(chat(1), json!({ "stream": true, "n": 8 }));
    let whole = request(&endless, "x-retrylab-output-tokens: 128000\r\n");
    let _waiting = open(&mock, &request(&chat(1), "x-retrylab-first-token: 1h\r\n"));
    let _stopped = ["", "POST /v1/ch", &whole[..whole.len() - 5], &whole].map(|it| open(&mock, it));
    eventually("the stream has begun", || mock.stats().requests == 2);
    eventually("only one is left", || mock.stats().connections == 1);
    assert_eq!(mock.stats().in_flight, 1);
}

#[test]
fn a_stream_sends_each_token_when_it_is_due() {
    let mock = Mock::from_toml(UNLIMITED).unwrap().start().unwrap();
    let pace = "x-retrylab-first-token: 0s\r\nx-retrylab-per-token: 1h\r\n";
    let mut socket = open(&mock, &request(&with(chat(1), json!({ "stream": true })), pace));
    eventually("it waits for the second token", || mock.stats().in_flight == 1);
    drop(mock);
    let mut received = String::new();
    socket.read_to_string(&mut received).unwrap();
    assert_eq!(received.matches("data: ").count(), 2, "the role and one token: {received}");
}
