//! A blocking client, and the requests that many tests send.

use retrylab_mock::{Mock, Pace};
use serde_json::{Value, json};
use std::time::Duration;
use ureq::http::{HeaderMap, Request};

pub(crate) const CHAT: &str = "/v1/chat/completions";
pub(crate) const RESPONSES: &str = "/v1/responses";
pub(crate) const MODEL: &str = "gpt-6-astra";
pub(crate) const UNLIMITED: &str = r#"tier = "unlimited""#;

pub(crate) struct Client {
    pub(crate) mock: Mock,
    agent: ureq::Agent,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) text: String,
}

impl Reply {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub(crate) fn gauge(&self, unit: &str) -> [&str; 3] {
        ["limit", "remaining", "reset"]
            .map(|part| self.header(&format!("x-ratelimit-{part}-{unit}")).unwrap_or("absent"))
    }

    /// The `error` object, which must have exactly OpenAI's four members.
    pub(crate) fn error(&self) -> Value {
        let error = self.json()["error"].take();
        let mut members: Vec<_> = error.as_object().expect(&self.text).keys().collect();
        members.sort();
        assert_eq!(members, ["code", "message", "param", "type"]);
        error
    }

    pub(crate) fn message(&self) -> String {
        self.error()["message"].as_str().unwrap().to_owned()
    }

    /// The JSON of each `data:` line.
    pub(crate) fn events(&self) -> Vec<Value> {
        let data = self.text.lines().filter_map(|line| line.strip_prefix("data: "));
        data.filter(|it| *it != "[DONE]").map(|it| serde_json::from_str(it).unwrap()).collect()
    }
}

/// A chat request of exactly this many input tokens.
pub(crate) fn chat(tokens: usize) -> Value {
    json!({ "model": MODEL, "messages": [{ "role": "user", "content": "word".repeat(tokens) }] })
}

pub(crate) fn with(mut body: Value, more: Value) -> Value {
    body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    body
}

/// Waits up to ten seconds for what another thread is about to do.
pub(crate) fn eventually(what: &str, holds: impl Fn() -> bool) {
    let held = (0..2000).any(|_| {
        std::thread::sleep(Duration::from_millis(5));
        holds()
    });
    assert!(held, "never happened: {what}");
}

impl Client {
    pub(crate) fn manual(settings: &str) -> Self {
        Self::of(Mock::from_toml(settings).unwrap().pace(Pace::Manual).start().unwrap())
    }

    pub(crate) fn of(mock: Mock) -> Self {
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
        Self { mock, agent: config.timeout_global(Some(Duration::from_secs(60))).build().into() }
    }

    pub(crate) fn try_send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<Reply, ureq::Error> {
        let url = format!("http://{}{path}", self.mock.address());
        let request = Request::builder().method(method).uri(url);
        let request = headers.iter().fold(request, |it, (name, value)| it.header(*name, *value));
        let (head, mut body) = match method {
            "POST" => self.agent.run(request.body(body)?)?.into_parts(),
            _ => self.agent.run(request.body(())?)?.into_parts(),
        };
        let text = body.with_config().read_to_string()?;
        Ok(Reply { status: head.status.as_u16(), headers: head.headers, text })
    }

    pub(crate) fn post_with(&self, path: &str, headers: &[(&str, &str)], body: &Value) -> Reply {
        self.try_send("POST", path, headers, body.to_string().as_bytes()).unwrap()
    }

    pub(crate) fn post(&self, path: &str, body: &Value) -> Reply {
        self.post_with(path, &[], body)
    }

    pub(crate) fn get(&self, path: &str) -> Reply {
        self.try_send("GET", path, &[], b"").unwrap()
    }

    /// A chat request that uses exactly `tokens`, all of them input.
    pub(crate) fn spend(&self, tokens: u64) -> Reply {
        let input = tokens.to_string();
        let sizes = [("x-retrylab-input-tokens", &*input), ("x-retrylab-output-tokens", "0")];
        self.post_with(CHAT, &sizes, &chat(1))
    }

    pub(crate) fn control(&self, route: &str, body: Value) {
        let reply = self.post(&format!("/_mock/{route}"), &body);
        assert_eq!(reply.status, 200, "{}", reply.text);
    }

    pub(crate) fn advance(&self, by: &str) {
        self.control("clock", json!({ "advance": by }));
    }
}
