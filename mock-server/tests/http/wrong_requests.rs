//! Bad input gets a 4xx in OpenAI's envelope, and uses none of the limits.

use crate::client::{CHAT, Client, MODEL, RESPONSES, UNLIMITED, chat, with};
use retrylab_mock::http::wire::BODY_LIMIT;
use serde_json::{Value, json};

#[test]
fn malformed_json_is_a_400() {
    let client = Client::manual("tier = 1");
    let deep = format!(r#"{{"model":"m","input":{}"#, r#"[{"content":"#.repeat(100_000));
    let trailing = chat(1).to_string() + "x";
    for body in [
        b"",
        &b"{"[..],
        b"[]",
        b"null",
        b"{\"model\":\"\xff\"}",
        deep.as_bytes(),
        trailing.as_bytes(),
    ] {
        for path in [CHAT, RESPONSES, "/v1/embeddings", "/v1/batches", "/v1/files"] {
            let reply = client.try_send("POST", path, &[], body).unwrap();
            assert_eq!(
                (reply.status, &reply.error()["type"]),
                (400, &json!("invalid_request_error"))
            );
        }
    }
    assert_eq!(client.spend(1).gauge("requests")[1], "499");
}

#[test]
fn a_wrong_parameter_is_named() {
    let client = Client::manual(UNLIMITED);
    let valid = with(chat(1), json!({ "input": "hi" }));
    let named = json!({ "type": "function", "function": { "name": "absent" } });
    for (path, change, param) in [
        (CHAT, json!({ "model": 4 }), "model"),
        (CHAT, json!({ "model": "m".repeat(257) }), "model"),
        (CHAT, json!({ "messages": "hi" }), "messages"),
        (CHAT, json!({ "messages": [] }), "messages"),
        (CHAT, json!({ "messages": [{ "content": "hi" }] }), "messages[0].role"),
        (CHAT, json!({ "messages": [{ "role": "robot" }] }), "messages[0].role"),
        (CHAT, json!({ "messages": [{ "role": "user", "content": 4 }] }), "messages[0].content"),
        (CHAT, json!({ "max_tokens": -1 }), "max_tokens"),
        (CHAT, json!({ "max_tokens": "5" }), "max_tokens"),
        (CHAT, json!({ "stream": "yes" }), "stream"),
        (CHAT, json!({ "n": 129 }), "n"),
        (CHAT, json!({ "tools": [4] }), "tools[0]"),
        (CHAT, json!({ "tool_choice": named }), "tool_choice"),
        (CHAT, json!({ "service_tier": "gold" }), "service_tier"),
        (CHAT, json!({ "response_format": { "type": "yaml" } }), "response_format"),
        (RESPONSES, json!({ "input": 4 }), "input"),
        (RESPONSES, json!({ "input": null }), "input"),
        ("/v1/embeddings", json!({ "input": [] }), "input"),
        ("/v1/embeddings", json!({ "input": ["a", 4] }), "input"),
        ("/v1/embeddings", json!({ "input": vec!["a"; 2049] }), "input"),
        ("/v1/embeddings", json!({ "dimensions": 1_000_000_000 }), "dimensions"),
        ("/v1/embeddings", json!({ "encoding_format": "hex" }), "encoding_format"),
    ] {
        let reply = client.post(path, &with(valid.clone(), change));
        assert_eq!((reply.status, &reply.error()["param"]), (400, &json!(param)), "{}", reply.text);
    }
    let missing = client.post(CHAT, &json!({ "model": MODEL }));
    assert_eq!(missing.message(), "Missing required parameter: 'messages'.");
    let misspelt = client.post_with(CHAT, &[("x-retrylab-output-token", "5")], &valid);
    assert!(misspelt.message().ends_with("did you mean `x-retrylab-output-tokens`?"));
}

#[test]
fn an_unknown_route_says_what_may_be_meant() {
    let client = Client::manual(UNLIMITED);
    assert_eq!(client.get("/v1/nothing").message(), "Invalid URL (GET /v1/nothing).");
    assert_eq!((client.get("/v1/nothing").status, client.get(CHAT).status), (404, 405));
    assert!(client.post("/chat/completions", &chat(1)).message().ends_with("must end in /v1."));
}

#[test]
fn the_body_limit_admits_the_longest_prompt_even_when_it_is_all_escapes() {
    let client = Client::manual(UNLIMITED);
    let escaped = chat(1).to_string().replace("word", &r"\u00e9".repeat(4 * 922_000));
    let reply = client.try_send("POST", CHAT, &[], escaped.as_bytes()).unwrap();
    assert_eq!(reply.json()["usage"]["prompt_tokens"], 922_000);
    for headers in [&[][..], &[("transfer-encoding", "chunked")]] {
        let reply = client.try_send("POST", CHAT, headers, &vec![b' '; BODY_LIMIT + 1]).unwrap();
        assert_eq!((reply.status, &reply.error()["code"]), (413, &json!("request_too_large")));
    }
}

#[test]
fn a_schema_that_is_too_deep_too_large_or_endless_is_refused() {
    let client = Client::manual(UNLIMITED);
    let nest =
        |levels, wrap: &dyn Fn(Value) -> Value| (0..levels).fold(json!({}), |it, _| wrap(it));
    let list =
        |least: u64| move |items| json!({ "type": "array", "minItems": least, "items": items });
    for (schema, phrase) in [
        (nest(60, &list(1)), "deeper than 48"),
        (nest(200, &list(1)), "recursion limit"),
        (nest(10, &list(100)), "too large"),
        (json!({ "type": "array", "minItems": u64::MAX }), "too large"),
        (json!({ "type": "string", "minLength": u64::MAX }), "too large"),
        (json!({ "type": "string", "pattern": "((a{999}){999}){999}" }), "too large"),
        (json!({ "$ref": "#" }), "contain itself"),
        (json!({ "$ref": "#/$defs/absent" }), "points at nothing"),
    ] {
        let format =
            json!({ "type": "json_schema", "json_schema": { "name": "s", "schema": schema } });
        let reply = client.post(CHAT, &with(chat(1), json!({ "response_format": format })));
        assert!(reply.status == 400 && reply.message().contains(phrase), "{}", reply.text);
    }
}
