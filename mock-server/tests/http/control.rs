//! The mock's own routes, and the same controls from Rust.

use crate::client::{CHAT, Client, UNLIMITED, chat, with};
use retrylab_mock::base::{Span, Time, Tokens};
use retrylab_mock::http::wire::{self, Stated};
use retrylab_mock::{Mock, Pace};
use serde_json::json;
use std::sync::mpsc;

#[test]
fn the_journal_holds_replies_but_never_prompts_or_keys() {
    let client = Client::manual("rpm = 1\ntpm = 1000\nprojects.web = {}");
    let headers = [("authorization", "Bearer sk-secret"), ("openai-project", "web")];
    let body = with(chat(1), json!({ "messages": [{ "role": "user", "content": "secret" }] }));
    client.post_with(CHAT, &headers, &body);
    client.advance("1500ms");
    client.post_with(CHAT, &headers, &body);
    client.post(CHAT, &json!({ "model": "m", "messages": "secret" }));
    client.get("/v1/secret");
    let journal = client.get("/_mock/requests");
    let entry = &journal.json()["requests"][1];
    let expected = json!({
        "time": 1.5, "endpoint": CHAT, "model": "gpt-6-astra", "project": "web", "reply": "rpm",
        "status": 429, "error_type": "requests", "error_code": "rate_limit_exceeded",
        "retry_after": 59.0,
    });
    assert_eq!(*entry, with(entry.clone(), expected));
    assert_eq!(entry["limit_headers"]["x-ratelimit-reset-requests"], "58.5s");
    assert_eq!(journal.json()["requests"].as_array().unwrap().len(), 4);
    for page in [journal, client.get("/_mock/stats"), client.get("/metrics")] {
        assert!(page.status == 200 && !page.text.contains("secret"), "{}", page.text);
    }
}

#[test]
fn stats_and_metrics_count_and_reset_starts_afresh() {
    let client = Client::manual("rpm = 2\ntpm = 10000");
    let odd_model = with(chat(1000), json!({ "model": "a\"b\\c\n" }));
    assert_eq!([0; 3].map(|_| client.post(CHAT, &odd_model).status), [200, 200, 429]);
    client.advance("1s");
    let stats = client.get("/_mock/stats").json();
    // 2,000 tokens at $10 a million, and 32 at $50.
    let expected =
        json!({ "requests": 3, "input_tokens": 2000, "output_tokens": 32, "cost_usd": 0.0216 });
    assert_eq!(stats, with(stats.clone(), expected));
    let metrics = client.get("/metrics").text;
    assert!(metrics.contains("\nretrylab_requests_total{reply=\"ok\"} 2\n"), "{metrics}");
    assert!(metrics.contains(r#"_total{model="a\"b\\c\n",reply="rpm"} 1"#), "{metrics}");

    client.control("faults", json!({ "next": 5, "error": "quota" }));
    assert_eq!(client.try_send("POST", wire::RESET_PATH, &[], b"").unwrap().status, 200);
    let fresh = client.mock.stats();
    assert_eq!((fresh.requests, fresh.time, client.mock.requests()), (0, Time::ZERO, vec![]));
    assert_eq!(client.post(CHAT, &odd_model).status, 200);
}

#[test]
fn a_wrong_control_request_says_what_is_wrong() {
    let client = Client::of(Mock::tier("tier-1").unwrap().start().unwrap());
    for (route, body, phrase) in [
        ("clock", json!({ "advance": "30s" }), "--clock manual"),
        ("clock", json!({ "advance": 30 }), "has no unit"),
        ("faults", json!({ "error": "rpm" }), "\"next\": 3"),
        ("faults", json!({ "next": 1, "error": "slowdwn" }), "did you mean `slow_down`"),
        ("faults", json!({ "next": 1, "error": "rpm", "lasting": "1s" }), "cannot go with 'next'"),
        ("faults", json!({ "next": 1, "error": "rpm", "retry": "1s" }), "unknown field `retry`"),
        ("faults", json!({ "lasting": "1s", "error": "ok" }), "does nothing"),
    ] {
        let reply = client.post(&format!("/_mock/{route}"), &body);
        assert!(reply.status == 400 && reply.message().contains(phrase), "{}", reply.text);
    }
}

#[test]
fn a_token_guards_control_but_not_health_or_the_api() {
    let mock = Mock::from_toml(UNLIMITED).unwrap().pace(Pace::Manual).control_token("open");
    let client = Client::of(mock.start().unwrap());
    let reset = |token| client.post_with("/_mock/reset", &[("authorization", token)], &json!({}));
    assert_eq!((reset("Bearer shut").status, reset("Bearer open").status), (401, 200));
    assert_eq!((client.get("/_mock/requests").status, client.spend(1).status), (401, 200));
    let health = client.get(wire::HEALTH_PATH);
    assert!(health.status == 200 && wire::is_mock(&health.headers));
}

#[test]
fn an_observer_tells_retries_from_new_calls() {
    let (seen, entries) = mpsc::channel();
    let mock = Mock::from_toml(UNLIMITED).unwrap().pace(Pace::Manual);
    let mock =
        mock.observe(move |entry| seen.send((entry.time, entry.body_hash.unwrap())).unwrap());
    let client = Client::of(mock.start().unwrap());
    for tokens in [1, 1, 2] {
        client.post(CHAT, &chat(tokens));
        client.mock.advance(Span::SECOND).unwrap();
    }
    let (times, hashes): (Vec<_>, Vec<_>) = entries.try_iter().unzip();
    assert_eq!(times, [0, 1, 2].map(|seconds| Time::ZERO + Span::secs(seconds)));
    assert!(hashes[0] == hashes[1] && hashes[1] != hashes[2]);
}

#[test]
fn a_request_states_its_own_job_and_a_fast_clock_keeps_to_it() {
    let mock = Mock::from_toml(UNLIMITED).unwrap().pace(Pace::Times(10_000.0));
    let client = Client::of(mock.start().unwrap());
    let stated = Stated {
        input: Some(Tokens(1000)),
        cached: Some(Tokens(400)),
        output: Some(Tokens(10)),
        first_token: Some(Span::secs(100) + Span(1)),
        per_token: Some(Span::secs(30)),
        refusal: Some(Span::secs(200)),
    };
    let mut head = hyper::HeaderMap::new();
    stated.write(&mut head);
    let headers = Vec::from_iter(head.iter().map(|it| (it.0.as_str(), it.1.to_str().unwrap())));
    let send = |stream: bool, takes: Span| {
        let reply = client.post_with(CHAT, &headers, &with(chat(1), json!({ "stream": stream })));
        let entry = client.mock.requests().pop().unwrap();
        assert_eq!(entry.ends, Some(entry.time + takes));
        assert!(client.mock.clock().now() >= entry.time + takes);
        reply
    };
    let usage = send(false, Span::secs(400) + Span(1)).json()["usage"].take();
    assert_eq!(usage["prompt_tokens_details"]["cached_tokens"], 400);
    assert_eq!(send(true, Span::secs(400) + Span(1)).events().len(), 12);
    client.control("faults", json!({ "next": 1, "error": "rpm" }));
    assert_eq!(send(false, Span::secs(200)).status, 429);
}

#[tokio::test]
async fn it_starts_and_stops_inside_a_runtime() {
    let mock = Mock::tier("tier-1").unwrap().threads(2).start().unwrap();
    let address = mock.address();
    assert!(tokio::net::TcpStream::connect(address).await.is_ok());
    let taken = Mock::tier("tier-1").unwrap().listen(address).start().err().unwrap();
    assert_eq!(taken.kind(), std::io::ErrorKind::AddrInUse);
}
