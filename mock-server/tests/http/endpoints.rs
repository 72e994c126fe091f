//! What successful replies hold.

use crate::client::{CHAT, Client, MODEL, RESPONSES, UNLIMITED, chat, with};
use serde_json::{Value, json};

fn joined(events: &[Value], pointer: &str) -> String {
    events.iter().filter_map(|event| event.pointer(pointer)?.as_str()).collect()
}

#[test]
fn usage_agrees_with_the_text() {
    let client = Client::manual(UNLIMITED);
    for (asked, cap, tokens, finish) in [
        (None, None, 16, "stop"),
        (Some("300"), None, 300, "stop"),
        (Some("300"), Some(300), 300, "stop"),
        (Some("300"), Some(7), 7, "length"),
        (Some("0"), None, 0, "stop"),
    ] {
        let header = asked.map(|asked| ("x-retrylab-output-tokens", asked));
        let body = with(chat(9), json!({ "max_tokens": cap }));
        let reply = client.post_with(CHAT, header.as_slice(), &body).json();
        let text = reply["choices"][0]["message"]["content"].as_str().unwrap();
        assert_eq!((text.split_whitespace().count(), text.len()), (tokens, 4 * tokens));
        assert_eq!(reply["choices"][0]["finish_reason"], finish);
        assert_eq!(reply["usage"]["completion_tokens"], tokens);
        assert_eq!(reply["usage"]["total_tokens"], 9 + tokens);
    }
    let configured = Client::manual("tier = 1\ndefault_output_tokens = 5").post(CHAT, &chat(1));
    assert_eq!(configured.json()["usage"]["completion_tokens"], 5);
}

#[test]
fn each_choice_is_cut_and_counted() {
    let body = with(chat(1), json!({ "n": 3, "max_tokens": 10 }));
    let reply = Client::manual(UNLIMITED).post(CHAT, &body).json();
    assert_eq!(reply["choices"][2]["message"]["content"].as_str().unwrap().len(), 40);
    assert_eq!(reply["usage"]["completion_tokens"], 30);
}

#[test]
fn a_stream_says_what_the_plain_reply_says() {
    let client = Client::manual(UNLIMITED);
    let long = [("x-retrylab-output-tokens", "500")];
    let plain = client.post_with(CHAT, &long, &chat(3)).json();
    client.mock.reset(1);
    let options = json!({ "stream": true, "stream_options": { "include_usage": true } });
    let streamed = client.post_with(CHAT, &long, &with(chat(3), options));
    let events = streamed.events();
    assert_eq!(
        joined(&events, "/choices/0/delta/content"),
        plain["choices"][0]["message"]["content"]
    );
    assert_eq!(events.len(), 503);
    assert_eq!((&events[502]["usage"], &events[502]["choices"]), (&plain["usage"], &json!([])));
    assert!(streamed.text.ends_with("\n\ndata: [DONE]\n\n"));
    assert!(!client.post(CHAT, &with(chat(3), json!({ "stream": true }))).text.contains("usage"));
}

#[test]
fn responses_events_come_in_order_even_for_an_indented_request() {
    let body = json!({
        "model": MODEL, "input": "12345678", "instructions": "1234", "stream": true,
        "max_output_tokens": 2, "text": { "format": { "type": "text" } },
    });
    let indented = format!("{body:#}").replace('\n', "\r\n");
    let reply = Client::manual(UNLIMITED).try_send("POST", RESPONSES, &[], indented.as_bytes());
    let events = reply.unwrap().events();
    let expected = "created in_progress output_item.added content_part.added output_text.delta \
        output_text.delta output_text.done content_part.done output_item.done incomplete";
    assert_eq!(joined(&events, "/type").replace("response.", " ").trim(), expected);
    assert!(events.iter().enumerate().all(|(at, event)| event["sequence_number"] == at));
    let response = &events[9]["response"];
    assert_eq!(response["output"][0]["content"][0]["text"], joined(&events, "/delta"));
    assert_eq!(response["incomplete_details"]["reason"], "max_output_tokens");
}

#[test]
fn input_counts_characters_and_a_flat_amount_for_attachments() {
    let client = Client::manual(UNLIMITED);
    let data = format!("data:image/png;base64,{}", "A".repeat(400_000));
    let in_chat = |content: Value| {
        let body = json!({ "model": MODEL, "messages": [{ "role": "user", "content": content }] });
        client.post(CHAT, &body).json()["usage"]["prompt_tokens"].take()
    };
    assert_eq!(in_chat("日本語\n\"é\\🙂x".into()), 3);
    let image = json!({ "type": "image_url", "image_url": { "url": data } });
    assert_eq!(in_chat(json!([{ "type": "text", "text": "12345678" }, image])), 767);
    let input = json!([
        { "role": "user", "content": [{ "type": "input_file", "file_id": null, "file_data": data }] },
        { "type": "function_call_output", "call_id": "call_1", "output": "1234" },
    ]);
    let reply = client.post(RESPONSES, &json!({ "model": MODEL, "input": input })).json();
    assert_eq!(reply["usage"]["input_tokens"], 766);
}

#[test]
fn json_with_wide_characters_streams_whole() {
    let schema = json!({ "properties": { "größe": { "const": "日本語🙂🙂\n" } } });
    let body = json!({
        "stream": true, "tool_choice": "required",
        "tools": [{ "type": "function", "function": { "name": "f", "parameters": schema } }],
    });
    let events = Client::manual(UNLIMITED).post(CHAT, &with(chat(1), body)).events();
    let arguments = joined(&events, "/choices/0/delta/tool_calls/0/function/arguments");
    assert_eq!(arguments, r#"{"größe":"日本語🙂🙂\n"}"#);
    assert_eq!(joined(&events, "/choices/0/finish_reason"), "tool_calls");
}

#[test]
fn embeddings_are_unit_vectors_that_depend_only_on_the_input() {
    let client = Client::manual(UNLIMITED);
    let embed = |input: Value| {
        client.post("/v1/embeddings", &json!({ "model": "small", "input": input })).json()
    };
    let (both, one) = (embed(json!(["first", "second"])), embed("second".into()));
    assert_eq!(both["data"][1]["embedding"], one["data"][0]["embedding"]);
    assert_ne!(both["data"][0]["embedding"], one["data"][0]["embedding"]);
    let vector: Vec<f64> = serde_json::from_value(one["data"][0]["embedding"].clone()).unwrap();
    assert_eq!(vector.len(), 1536);
    assert!((vector.iter().map(|x| x * x).sum::<f64>() - 1.0).abs() < 1e-5);
    assert_eq!(embed(json!([[1, 2, 3], [4]]))["usage"]["prompt_tokens"], 4);
    assert_eq!(embed(json!([1, 2, 3]))["data"].as_array().unwrap().len(), 1);
}

#[test]
fn the_same_seed_and_requests_give_the_same_bytes() {
    let run = |seed: u64| {
        let client = Client::manual("rpm = 9\ntpm = 1000\noverload.probability = 0.3");
        client.control("reset", json!({ "seed": seed }));
        let step = |at: usize| {
            client.advance("1s");
            client.post(CHAT, &with(chat(at), json!({ "stream": at.is_multiple_of(2) })))
        };
        (0..20).map(step).collect::<Vec<_>>()
    };
    let replies = run(7);
    assert!([200, 429, 503].iter().all(|status| replies.iter().any(|it| it.status == *status)));
    assert_eq!(replies, run(7));
    assert_ne!(replies, run(8));
}
