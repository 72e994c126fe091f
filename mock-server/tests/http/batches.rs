//! Files, and batches through the model's queue.

use crate::client::{CHAT, Client, Reply, chat, with};
use serde_json::{Value, json};

const TIER_1: &str = "tier = 'tier-1'\nbatch_turnaround = '20m'";

fn upload(client: &Client, content: &str) -> Reply {
    let form = format!(
        "--edge\r\nContent-Disposition: form-data; name=\"purpose\"\r\n\r\nbatch\r\n--edge\r\n\
         Content-Disposition: form-data; name=\"file\"; filename=\"in.jsonl\"\r\n\r\n{content}\r\n--edge--\r\n"
    );
    let content_type = [("content-type", "multipart/form-data; boundary=edge")];
    client.try_send("POST", "/v1/files", &content_type, form.as_bytes()).unwrap()
}

fn line(id: usize, body: &Value) -> String {
    json!({ "custom_id": id.to_string(), "method": "POST", "url": CHAT, "body": body }).to_string()
        + "\n"
}

/// The path of a new batch.
fn submit(client: &Client, content: &str) -> String {
    let file = upload(client, content).json()["id"].take();
    let order = json!({ "input_file_id": file, "endpoint": CHAT, "completion_window": "24h" });
    let batch = client.post("/v1/batches", &order).json();
    assert_eq!(batch["status"], "validating");
    format!("/v1/batches/{}", batch["id"].as_str().unwrap())
}

fn submit_many(client: &Client, requests: usize, tokens: usize) -> String {
    submit(client, &(0..requests).map(|id| line(id, &chat(tokens))).collect::<String>())
}

fn lines_of(client: &Client, file: &Value) -> Vec<Value> {
    let content = client.get(&format!("/v1/files/{}/content", file.as_str().unwrap())).text;
    content.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn three_hundred_requests_of_5000_tokens_fill_tier_1_exactly() {
    let client = Client::manual(TIER_1);
    let full = submit_many(&client, 300, 5000);
    assert_eq!(client.get(&full).json()["status"], "in_progress");
    let overflow = client.get(&submit_many(&client, 1, 1)).json();
    let message = "Enqueued token limit reached for gpt-6-astra in organization org-retrylab. Limit: \
        1,500,000 enqueued tokens. Please try again once some in_progress batches have been completed.";
    let error =
        json!({ "code": "token_limit_exceeded", "message": message, "line": null, "param": null });
    assert_eq!(
        (&overflow["status"], &overflow["errors"]["data"]),
        (&json!("failed"), &json!([error]))
    );
    assert_eq!(client.spend(1).gauge("tokens")[1], "499999");

    let before = client.mock.stats().cost;
    client.advance("20m");
    // Half of $10 a million for 1.5M tokens in, and of $50 a million for 4,800 out.
    assert_eq!(client.mock.stats().cost.0 - before.0, 7_620_000_000);
    let done = client.get(&full).json();
    assert_eq!(done["request_counts"], json!({ "total": 300, "completed": 300, "failed": 0 }));
    let results = lines_of(&client, &done["output_file_id"]);
    assert_eq!((results.len(), &results[299]["custom_id"]), (300, &json!("299")));
    assert_eq!(results[0]["response"]["body"]["usage"]["prompt_tokens"], 5000);
    assert_eq!(client.get(&submit_many(&client, 1, 1)).json()["status"], "in_progress");
}

#[test]
fn cancelling_frees_the_queue_and_bills_nothing() {
    let client = Client::manual(&format!("{TIER_1}\nbatch_queue = 100"));
    let first = submit_many(&client, 1, 100);
    let cancel = || client.post(&format!("{first}/cancel"), &json!({}));
    assert_eq!(cancel().json()["status"], "cancelling");
    assert_eq!(client.get(&first).json()["status"], "cancelled");
    assert_eq!(cancel().status, 409);
    assert_eq!(client.mock.requests().pop().unwrap().reply.name(), "invalid");
    client.advance("1h");
    assert_eq!(client.mock.stats().cost.0, 0);
    let second = submit_many(&client, 1, 100);
    client.post(&format!("{second}/cancel"), &json!({}));
    assert_eq!(client.get(&submit_many(&client, 1, 100)).json()["status"], "in_progress");
}

#[test]
fn a_batch_that_takes_over_a_day_expires() {
    let client = Client::manual("tier = 1\nbatch_turnaround = '25h'");
    let batch = submit_many(&client, 1, 1);
    client.advance("24h");
    let batch = client.get(&batch).json();
    assert_eq!((&batch["status"], &batch["output_file_id"]), (&json!("expired"), &Value::Null));
}

#[test]
fn a_bad_line_fails_the_batch_and_a_bad_request_only_itself() {
    let client = Client::manual(TIER_1);
    let good = line(1, &chat(1));
    for (second, code) in [
        ("{\n".to_owned(), "invalid_json_line"),
        (good.clone(), "duplicate_custom_id"),
        (line(2, &chat(1)).replace("chat/completions", "responses"), "mismatched_url"),
        (line(2, &with(chat(1), json!({ "model": "other" }))), "mismatched_model"),
    ] {
        let batch = client.get(&submit(&client, &(good.clone() + &second))).json();
        let error = &batch["errors"]["data"][0];
        assert_eq!((&error["code"], &error["line"]), (&json!(code), &json!(2)));
    }
    let saved_on_windows =
        format!("\u{feff}{good}\n{}", line(2, &with(chat(1), json!({ "n": 0 }))));
    let batch = submit(&client, &saved_on_windows.replace('\n', "\r\n"));
    client.advance("20m");
    let batch = client.get(&batch).json();
    assert_eq!(batch["request_counts"], json!({ "total": 2, "completed": 1, "failed": 1 }));
    assert_eq!(lines_of(&client, &batch["error_file_id"])[0]["response"]["status_code"], 400);
}

#[test]
fn the_store_is_bounded_and_deleting_makes_room() {
    let client = Client::manual(TIER_1);
    let first = upload(&client, "x").json()["id"].take();
    assert!((1..10_000).all(|_| upload(&client, "x").status == 200));
    assert_eq!(upload(&client, "x").error()["code"], "storage_limit_exceeded");
    let path = format!("/v1/files/{}", first.as_str().unwrap());
    assert_eq!(client.try_send("DELETE", &path, &[], b"").unwrap().json()["deleted"], true);
    assert_eq!((client.get(&path).status, upload(&client, "x").status), (404, 200));
}
