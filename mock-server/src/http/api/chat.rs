//! `/v1/chat/completions`.

use super::ask::{self, Ask, Shape, Word};
use super::completion::Completion;
use super::stream::Events;
use super::tools::Constraints;
use crate::base::Tokens;
use crate::http::failure::{Failure, parse_body};
use crate::http::prompt::Length;
use crate::http::put::Json;
use bytes::BytesMut;
use serde::Deserialize;
use serde_json::value::RawValue;
use std::num::NonZeroU32;

const MOST_CHOICES: u32 = 128;

#[derive(Deserialize)]
struct Body<'a> {
    #[serde(borrow)]
    model: Word<'a>,
    messages: Vec<Message>,
    max_tokens: Option<NonZeroU32>,
    max_completion_tokens: Option<NonZeroU32>,
    n: Option<NonZeroU32>,
    stream: Option<bool>,
    stream_options: Option<StreamOptions>,
    service_tier: Option<Word<'a>>,
    tools: Option<&'a RawValue>,
    tool_choice: Option<&'a RawValue>,
    response_format: Option<&'a RawValue>,
    #[serde(rename = "temperature")]
    _temperature: Option<f64>,
    #[serde(rename = "top_p")]
    _top_p: Option<f64>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Message {
    #[serde(rename = "role")]
    _role: Role,
    #[serde(default)]
    content: Length,
    #[serde(default)]
    tool_calls: Length,
}

#[derive(Deserialize)]
#[serde(variant_identifier, rename_all = "lowercase")]
enum Role {
    System,
    Developer,
    User,
    Assistant,
    Tool,
    Function,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct StreamOptions {
    include_usage: Option<bool>,
}

pub(super) fn read(body: &[u8]) -> Result<Ask, Failure> {
    let body: Body<'_> = parse_body(body)?;
    if body.messages.is_empty() {
        let message = "Invalid 'messages': empty array. Expected at least one message.";
        return Err(Failure::invalid("messages", "empty_array", message));
    }
    let choices = body.n.map_or(1, NonZeroU32::get);
    if choices > MOST_CHOICES {
        return Err(Failure::value("n", format_args!("the most is {MOST_CHOICES}")));
    }
    let constraints = Constraints {
        tools: body.tools,
        tool_choice: body.tool_choice,
        format: body.response_format,
        format_param: "response_format",
    };
    let text: Length = body.messages.iter().map(|it| it.content + it.tool_calls).sum();
    let include_usage = body.stream_options.is_some_and(|it| it.include_usage == Some(true));
    Ok(Ask {
        model: ask::model_name(&body.model)?,
        input: (text + constraints.length()).tokens(),
        cap: Tokens(body.max_completion_tokens.or(body.max_tokens).map_or(0, NonZeroU32::get)),
        stream: body.stream == Some(true),
        service_tier: ask::service_tier(body.service_tier)?,
        content: constraints.content()?,
        shape: Shape::Chat { choices, include_usage },
    })
}

/// Up to the opening of `choices`.
fn write_head(out: &mut BytesMut, reply: &Completion, object: &str) {
    put!(out, r#"{"id":"chatcmpl-"#, reply.id, r#"","object":""#, object);
    put!(out, r#"","created":"#, reply.created, r#","model":"#, Json(&*reply.model));
    put!(out, r#","service_tier":""#, reply.service_tier.name());
    put!(out, r#"","system_fingerprint":null,"choices":["#);
}

fn write_call(out: &mut BytesMut, reply: &Completion, choice: u64, name: &str, arguments: &str) {
    put!(out, r#""id":"call_"#, reply.id, choice, r#"","type":"function","function":{"name":"#);
    put!(out, Json(name), r#","arguments":"#, Json(arguments), "}");
}

fn finish_reason(reply: &Completion) -> &'static str {
    match reply.tool {
        _ if reply.cut => r#""length""#,
        Some(_) => r#""tool_calls""#,
        None => r#""stop""#,
    }
}

fn write_usage(out: &mut BytesMut, reply: &Completion, choices: u32) {
    let output = reply.output.count() * u64::from(choices);
    put!(out, r#""usage":{"prompt_tokens":"#, reply.input, r#","completion_tokens":"#, output);
    put!(out, r#","total_tokens":"#, reply.input.count() + output);
    put!(out, r#","prompt_tokens_details":{"cached_tokens":"#, reply.cached);
    put!(out, r#"},"completion_tokens_details":{"reasoning_tokens":0}}"#);
}

pub(super) fn write(out: &mut BytesMut, reply: &Completion, choices: u32) {
    write_head(out, reply, "chat.completion");
    for choice in 0..u64::from(choices) {
        put!(out, if choice == 0 { "" } else { "," }, r#"{"index":"#, choice);
        put!(out, r#","message":{"role":"assistant","content":"#);
        match &reply.tool {
            Some(name) => {
                put!(out, r#"null,"tool_calls":[{"#);
                write_call(out, reply, choice, name, &reply.text);
                put!(out, "}]");
            }
            None => put!(out, Json(&reply.text)),
        }
        put!(out, r#","refusal":null,"annotations":[]},"logprobs":null,"finish_reason":"#);
        put!(out, finish_reason(reply), "}");
    }
    put!(out, "],");
    write_usage(out, reply, choices);
    put!(out, "}");
}

pub(super) struct Chunks {
    /// How every chunk begins.
    head: BytesMut,
    choices: u32,
    include_usage: bool,
}

impl Chunks {
    pub(super) fn new(reply: &Completion, choices: u32, include_usage: bool) -> Self {
        let mut head = BytesMut::with_capacity(256);
        put!(&mut head, "data: ");
        write_head(&mut head, reply, "chat.completion.chunk");
        Self { head, choices, include_usage }
    }

    /// One chunk for each choice.
    fn deltas(&self, out: &mut BytesMut, finish: &str, delta: impl Fn(&mut BytesMut, u64)) {
        for choice in 0..u64::from(self.choices) {
            put!(out, self.head, r#"{"index":"#, choice, r#","delta":{"#);
            delta(out, choice);
            put!(out, r#"},"logprobs":null,"finish_reason":"#, finish, "}]");
            put!(out, if self.include_usage { r#","usage":null"# } else { "" }, "}\n\n");
        }
    }
}

impl Events for Chunks {
    fn open(&mut self, _: &mut BytesMut, _: &Completion) {}

    fn begin_output(&mut self, out: &mut BytesMut, reply: &Completion) {
        self.deltas(out, "null", |out, choice| match &reply.tool {
            Some(name) => {
                put!(out, r#""role":"assistant","content":null,"tool_calls":[{"index":0,"#);
                write_call(out, reply, choice, name, "");
                put!(out, r#"}],"refusal":null"#);
            }
            None => put!(out, r#""role":"assistant","content":"","refusal":null"#),
        });
    }

    fn token(&mut self, out: &mut BytesMut, reply: &Completion, text: &str) {
        self.deltas(out, "null", |out, _| match reply.tool {
            Some(_) => {
                put!(out, r#""tool_calls":[{"index":0,"function":{"arguments":"#, Json(text), "}}]")
            }
            None => put!(out, r#""content":"#, Json(text)),
        });
    }

    fn finish(&mut self, out: &mut BytesMut, reply: &Completion) {
        self.deltas(out, finish_reason(reply), |_, _| {});
        if self.include_usage {
            put!(out, self.head, "],");
            write_usage(out, reply, self.choices);
            put!(out, "}\n\n");
        }
        put!(out, "data: [DONE]\n\n");
    }

    fn fail(&mut self, out: &mut BytesMut, _: &Completion, failure: &Failure) {
        put!(out, r#"data: {"error":"#, failure, "}\n\n");
    }
}
