//! Limit headers and refusals, against what users have recorded from OpenAI.

use crate::client::{CHAT, Client, RESPONSES, chat, with};
use proptest::prelude::*;
use retrylab_mock::base::Span;
use retrylab_mock::http::wire;
use serde_json::json;

const LEARN_MORE: &str = "Visit https://platform.openai.com/account/rate-limits to learn more.";

#[test]
fn recorded_header_sets_come_out_to_the_character() {
    for recorded in [["500", "499", "120ms"], ["5000", "4999", "12ms"], ["15000", "14999", "4ms"]] {
        let client = Client::manual(&format!("rpm = {}\ntpm = 1000", recorded[0]));
        assert_eq!(client.spend(1).gauge("requests"), recorded);
    }
    for (used, recorded) in [
        (4, ["30000", "29996", "8ms"]),
        (788, ["40000", "39212", "1.182s"]),
        (48, ["2000000", "1999952", "1ms"]),
    ] {
        let client = Client::manual(&format!("rpm = 500\ntpm = {}", recorded[0]));
        assert_eq!(client.post(CHAT, &chat(used)).gauge("tokens"), recorded);
    }
}

#[test]
fn recorded_waits_come_out_to_the_character() {
    for (key, limit, used, requested, wait) in [
        ("tpm", 30_000, 14_567, 24_754, "18.642s"),
        ("tpm", 30_000, 18_928, 11_159, "174ms"),
        ("tpm", 30_000, 28_039, 3_906, "3.89s"),
        ("tpm", 10_000, 8_554, 3_082, "9.816s"),
        ("tpd", 1_500_000, 1_485_066, 16_144, "1m9.696s"),
        ("tpm", 500_000, 452_786, 135_822, "10.632s"),
        ("tpm", 250_000, 250_000, 58_487, "14.036s"),
        ("tpm", 250_000, 250_000, 89_623, "21.509s"),
        ("tpm", 450_000, 368_526, 91_276, "1.306s"),
        ("tpm", 200_000, 168_699, 41_255, "2.986s"),
        ("tpm", 30_000, 4_828, 25_212, "80ms"),
        ("tpm", 30_000, 6_899, 24_050, "1.898s"),
        ("tpm", 200_000, 199_821, 2_295, "634ms"),
    ] {
        let client = Client::manual(&format!("tier = 'unlimited'\n{key} = {limit}"));
        assert_eq!([used / 2, used - used / 2].map(|part| client.spend(part).status), [200; 2]);
        let refused = client.spend(requested);
        let unit = if key == "tpm" { "min (TPM)" } else { "day (TPD)" };
        let message = format!(
            "Rate limit reached for gpt-6-astra in organization org-retrylab on tokens per {unit}: \
             Limit {limit}, Used {used}, Requested {requested}. Please try again in {wait}. {LEARN_MORE}"
        );
        let expected = json!({ "message": message, "type": "tokens", "param": null, "code": "rate_limit_exceeded" });
        assert_eq!((refused.status, refused.error()), (429, expected));
        assert_eq!(wire::wait_in_message(&message).map(wire::go_duration).unwrap(), wait);
    }
}

#[test]
fn durations_are_written_as_go_writes_them() {
    for (milliseconds, text) in [
        (0, "0s"),
        (1_000, "1s"),
        (1_005, "1.005s"),
        (360_000, "6m0s"),
        (1_252_666, "20m52.666s"),
        (3_600_000, "1h0m0s"),
        (52_151_040, "14h29m11.04s"),
        (411_480_000, "114h18m0s"),
    ] {
        assert_eq!(wire::go_duration(Span::millis(milliseconds) + Span(999_999)), text);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn durations_read_back(milliseconds in prop_oneof![0..70_000u64, 0..5_000_000_000u64]) {
        let span = Span::millis(milliseconds);
        prop_assert_eq!(wire::parse_go_duration(&wire::go_duration(span)), Some(span));
    }
}

#[test]
fn each_form_of_hint_states_the_wait_and_the_wait_is_enough() {
    // At 7 requests a minute, one comes back every 8.571428… s.
    for (form, seconds, milliseconds, in_message) in [
        ("seconds", Some("9"), None, true),
        ("milliseconds", None, Some("8572"), true),
        ("date", Some("Fri, 01 Jan 2027 00:00:09 GMT"), None, true),
        ("message", None, None, true),
        ("none", None, None, false),
    ] {
        let client = Client::manual(&format!("rpm = 7\ntpm = 1000\nretry_after = '{form}'"));
        assert_eq!([1; 7].map(|tokens| client.spend(tokens).status), [200; 7]);
        let refused = client.spend(1);
        assert_eq!(refused.header("retry-after"), seconds, "{form}");
        assert_eq!(refused.header("retry-after-ms"), milliseconds, "{form}");
        assert_eq!(refused.gauge("requests"), ["7", "0", "1m0s"]);
        assert_eq!(wire::read_limits(&refused.headers).requests.unwrap().reset, Span::MINUTE);
        assert_eq!(refused.error()["type"], "requests");
        assert!(refused.message().contains("per min (RPM): Limit 7, Used 7, Requested 1."));
        assert_eq!(refused.message().contains("try again in 8.571s."), in_message, "{form}");
        client.advance("8571ms");
        assert_eq!(client.spend(1).status, 429);
        client.advance("1ms");
        assert_eq!(client.spend(1).status, 200);
    }
}

#[test]
fn a_request_larger_than_the_limit_has_no_hint() {
    let refused = Client::manual("rpm = 500\ntpm = 30000").spend(30_601);
    let message = format!(
        "Request too large for gpt-6-astra in organization org-retrylab on tokens per min (TPM): \
         Limit 30000, Requested 30601. The input or output tokens must be reduced in order to run \
         successfully. {LEARN_MORE}"
    );
    assert_eq!((refused.status, refused.message()), (429, message));
    assert_eq!(refused.header("retry-after"), None);
}

#[test]
fn max_tokens_is_charged_when_it_is_larger_than_the_input() {
    let client = Client::manual("tier = 'tier-1'");
    let reply = client.post(CHAT, &with(chat(10), json!({ "max_completion_tokens": 4000 })));
    assert_eq!(reply.gauge("tokens"), ["500000", "496000", "480ms"]);
}

#[test]
fn a_jump_in_traffic_meets_slow_down_with_tokens_to_spare() {
    let client = Client::manual("tier = 'tier-5'");
    assert_eq!([600_000; 2].map(|tokens| client.spend(tokens).status), [200; 2]);
    let refused = client.spend(1);
    assert_eq!((refused.status, &refused.error()["code"]), (429, &json!("slow_down")));
    assert_eq!(refused.gauge("tokens")[1], "38800000");
    assert!(refused.header("retry-after").is_some());
}

#[test]
fn a_request_beyond_the_context_window_is_invalid() {
    let client = Client::manual("tier = 'unlimited'");
    let refused = client.spend(922_001);
    assert_eq!((refused.status, &refused.error()["param"]), (400, &json!("messages")));
    assert!(
        refused.message().contains("is 922000 tokens. However, your messages resulted in 922001")
    );
    let body = json!({ "model": "m", "input": "hi", "max_output_tokens": 128_001 });
    assert_eq!(client.post(RESPONSES, &body).error()["param"], "max_output_tokens");
}

#[test]
fn money_runs_out_and_the_free_tier_has_no_access() {
    let client = Client::manual("tier = 'tier-1'\nspend_limit = 1");
    assert_eq!(client.spend(100_000).status, 200);
    assert_eq!(client.spend(1).error()["code"], "organization_spend_limit_exceeded");
    let refused = Client::manual("tier = 'free'").spend(1);
    let message = "The model `gpt-6-astra` does not exist or you do not have access to it.";
    assert_eq!((refused.status, &*refused.message()), (404, message));
}

#[test]
fn a_header_or_a_key_picks_the_project() {
    let client = Client::manual(
        "tier = 'tier-1'\nkeys = ['sk-org']\n\
         projects.search = { tpm = 100, keys = ['sk-search'] }\nprojects.other = {}",
    );
    let send = |key: &str, project: &str| {
        let headers = [("authorization", &*format!("Bearer {key}")), ("openai-project", project)];
        client.post_with(CHAT, &headers, &chat(50))
    };
    assert_eq!(send("sk-org", "").gauge("project-tokens"), ["absent"; 3]);
    let by_key = send("sk-search", "");
    assert_eq!(by_key.gauge("project-tokens"), ["100", "50", "30s"]);
    assert_eq!(by_key.header("openai-project"), Some("search"));
    assert!(send("sk-org", "search").message().contains("in project search on tokens per min"));
    assert_eq!(send("sk-search", "other").error()["code"], "mismatched_project");
    assert_eq!(send("sk-org", "nowhere").error()["code"], "invalid_project");
    let wrong = send("sk-a-very-secret-key-1234", "");
    assert_eq!((wrong.status, &wrong.error()["code"]), (401, &json!("invalid_api_key")));
    assert!(wrong.message().starts_with("Incorrect API key provided: sk-********1234. "));
    assert_eq!(client.post(CHAT, &chat(1)).status, 401);
    let shared =
        retrylab_mock::Mock::from_toml("tier = 1\nkeys = ['a']\nprojects.web.keys = ['a']");
    assert!(shared.err().unwrap().to_string().starts_with("projects.web.keys: "));
}

#[test]
fn unlisted_models_have_pools_of_their_own_up_to_a_bound() {
    let client = Client::manual("rpm = 1\ntpm = 1000");
    let ask = |name: usize| client.post(CHAT, &with(chat(1), json!({ "model": name.to_string() })));
    assert!((1..256).all(|name| ask(name).status == 200));
    assert_eq!(ask(1).status, 429);
    assert!(ask(256).message().ends_with("limit of 256 models."));
}

#[test]
fn configured_models_are_the_only_ones_and_may_share_a_pool() {
    let client = Client::manual("rpm = 1\ntpm = 1000\nmodels.mini = { pool = 'gpt-6-astra' }");
    let ask = |name: &str| client.post(CHAT, &with(chat(1), json!({ "model": name })));
    assert_eq!(ask("other").status, 404);
    assert_eq!(ask("gpt-6-astra").status, 200);
    assert!(
        ask("mini").message().starts_with("Rate limit reached for mini (for limit gpt-6-astra) in")
    );
    assert_eq!(client.get("/v1/models").json()["data"].as_array().unwrap().len(), 2);
    assert_eq!(client.get("/v1/models/other").status, 404);
}
