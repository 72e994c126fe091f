//! Scripted failures, as they look on the wire.

use crate::client::{CHAT, Client, MODEL, RESPONSES, UNLIMITED, chat, with};
use retrylab_mock::model::ReplyKind;
use serde_json::{Value, json};

#[test]
fn every_error_has_its_status_type_and_code() {
    let client = Client::manual("tier = 'tier-1'");
    for (name, status, error_type, code, phrase) in [
        ("rpm", 429, "requests", Some("rate_limit_exceeded"), "(RPM): Limit 500, Used 500"),
        ("tpm", 429, "tokens", Some("rate_limit_exceeded"), "(TPM): Limit 500000, Used 500000"),
        ("rpd", 429, "requests", Some("rate_limit_exceeded"), "(RPD)"),
        ("tpd", 429, "tokens", Some("rate_limit_exceeded"), "(TPD)"),
        ("too_large", 429, "tokens", Some("rate_limit_exceeded"), "Request too large"),
        ("slow_down", 429, "rate_limit_error", Some("slow_down"), "increased too quickly"),
        (
            "overloaded",
            503,
            "service_unavailable_error",
            Some("server_is_overloaded"),
            "overloaded",
        ),
        ("quota", 429, "insufficient_quota", Some("insufficient_quota"), "current quota"),
        ("no_access", 404, "invalid_request_error", Some("model_not_found"), "does not exist"),
        ("invalid", 400, "invalid_request_error", Some("context_length_exceeded"), "context"),
        ("server_error", 500, "server_error", None, "had an error"),
    ] {
        client.control("faults", json!({ "next": 1, "error": name }));
        let reply = client.post(CHAT, &with(chat(1), json!({ "stream": true })));
        let error = reply.error();
        assert_eq!((reply.status, error["code"].as_str()), (status, code), "{name}");
        assert_eq!(error["type"], error_type);
        assert!(reply.message().contains(phrase), "{}", reply.text);
        assert!(reply.header("x-request-id").unwrap().starts_with("req_"));
        assert_eq!(client.mock.stats().replies[name.parse::<ReplyKind>().unwrap()], 1);
    }
}

#[test]
fn forced_faults_queue_up_and_run_out() {
    let client = Client::manual(UNLIMITED);
    client.control("faults", json!({ "next": 2, "error": "rpm", "retry_after": "3s" }));
    client.control("faults", json!({ "next": 1, "error": "overloaded", "should_retry": false }));
    let replies = [1; 4].map(|tokens| client.spend(tokens));
    assert_eq!(replies.each_ref().map(|reply| reply.status), [429, 429, 503, 200]);
    assert_eq!(replies[1].header("retry-after"), Some("3"));
    assert_eq!(replies[2].header("x-should-retry"), Some("false"));
}

#[test]
fn an_incident_counts_from_now_and_one_in_the_settings_from_time_zero() {
    let client =
        Client::manual("tier = 1\nincident = [{ at = '1m', lasting = '5s', error = 'quota' }]");
    client.advance("30s");
    client.control("faults", json!({ "at": "10s", "lasting": "10s", "error": "overloaded" }));
    let statuses = [0; 5].map(|_| (client.spend(1).status, client.advance("10s")).0);
    assert_eq!(statuses, [200, 503, 200, 429, 200]);
}

#[test]
fn a_stream_fails_before_or_after_its_first_token() {
    let client = Client::manual(UNLIMITED);
    for (after_first_token, tokens) in [(false, 0), (true, 8)] {
        let fault =
            json!({ "next": 2, "error": "stream_error", "after_first_token": after_first_token });
        client.control("faults", fault);
        let reply = client.post(CHAT, &with(chat(1), json!({ "stream": true })));
        let events = reply.events();
        let text = events.iter().filter_map(|it| it["choices"][0]["delta"]["content"].as_str());
        assert_eq!((reply.status, text.collect::<String>().len()), (200, 4 * tokens));
        assert_eq!(events.last().unwrap()["error"]["code"], "server_is_overloaded");
        assert!(!reply.text.contains("[DONE]"));

        let body = json!({ "model": MODEL, "input": "hi", "stream": true });
        let events = client.post(RESPONSES, &body).events();
        assert_eq!(events.iter().filter(|event| event["delta"].is_string()).count(), tokens);
        let [.., error, failed] = &events[..] else { panic!("{events:?}") };
        assert_eq!(error["error"]["code"], "server_is_overloaded");
        assert_eq!(failed["response"]["status"], "failed");
    }
}

#[test]
fn a_dropped_connection_has_no_reply() {
    let client = Client::manual(UNLIMITED);
    client.control("faults", json!({ "next": 1, "error": "connection" }));
    let sent = client.try_send("POST", CHAT, &[], chat(1).to_string().as_bytes());
    assert!(matches!(sent, Err(ureq::Error::Io(_))), "{sent:?}");
    assert_eq!(client.get("/_mock/requests").json()["requests"][0]["status"], Value::Null);
}

#[test]
fn limit_headers_go_missing_or_negative() {
    let client = Client::manual("tier = 'tier-1'");
    for (fault, expected) in [("missing", ["absent"; 3]), ("negative", ["-1", "-1", "0"])] {
        client.control("faults", json!({ "next": 1, "error": "ok", "headers": fault }));
        let reply = client.spend(1);
        assert_eq!(
            (reply.status, reply.gauge("requests"), reply.gauge("tokens")),
            (200, expected, expected)
        );
        assert_eq!(retrylab_mock::http::wire::read_limits(&reply.headers), Default::default());
    }
}
