//! `/v1/responses`.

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
use std::{collections::BTreeMap, num::NonZeroU32};

#[derive(Deserialize)]
struct Body<'a> {
    #[serde(borrow)]
    model: Word<'a>,
    input: Option<Length>,
    instructions: Option<Word<'a>>,
    previous_response_id: Option<Word<'a>>,
    prompt: Option<&'a RawValue>,
    max_output_tokens: Option<NonZeroU32>,
    stream: Option<bool>,
    service_tier: Option<Word<'a>>,
    tools: Option<&'a RawValue>,
    tool_choice: Option<&'a RawValue>,
    parallel_tool_calls: Option<bool>,
    text: Option<Text<'a>>,
    metadata: Option<BTreeMap<String, String>>,
    temperature: Option<f64>,
    top_p: Option<f64>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Text<'a> {
    #[serde(borrow)]
    format: Option<&'a RawValue>,
}

/// The request's settings, which a response repeats: JSON members, each led by a comma.
pub(super) struct Echo(BytesMut);

impl Echo {
    fn of(body: &Body<'_>, constraints: &Constraints<'_>) -> Self {
        fn or<'a>(json: Option<&'a RawValue>, default: &'a str) -> &'a str {
            json.map_or(default, RawValue::get)
        }
        let word = |word: &Option<Word<'_>>, out: &mut BytesMut| {
            put!(out, Json(word.as_ref().map(|word| &*word.0)));
        };
        let mut members = BytesMut::with_capacity(320);
        let out = &mut members;
        put!(out, r#","tools":"#, or(body.tools, "[]"));
        put!(out, r#","tool_choice":"#, or(body.tool_choice, r#""auto""#));
        put!(out, r#","text":{"format":"#, or(constraints.format, r#"{"type":"text"}"#), "}");
        // A line break between JSON tokens would end an event's `data:` line.
        out.iter_mut().filter(|byte| matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b' ');
        put!(out, r#","instructions":"#);
        word(&body.instructions, out);
        put!(out, r#","previous_response_id":"#);
        word(&body.previous_response_id, out);
        put!(out, r#","max_output_tokens":"#, Json(body.max_output_tokens));
        put!(out, r#","parallel_tool_calls":"#, Json(body.parallel_tool_calls.unwrap_or(true)));
        put!(out, r#","temperature":"#, Json(body.temperature.unwrap_or(1.0)));
        put!(out, r#","top_p":"#, Json(body.top_p.unwrap_or(1.0)));
        put!(out, r#","metadata":"#, Json(body.metadata.as_ref().unwrap_or(&BTreeMap::new())));
        Self(members)
    }
}

pub(super) fn read(body: &[u8]) -> Result<Ask, Failure> {
    let body: Body<'_> = parse_body(body)?;
    if body.input.is_none() && body.previous_response_id.is_none() && body.prompt.is_none() {
        return Err(Failure::missing("input"));
    }
    let constraints = Constraints {
        tools: body.tools,
        tool_choice: body.tool_choice,
        format: body.text.as_ref().and_then(|text| text.format),
        format_param: "text.format",
    };
    let instructions: Length = body.instructions.iter().map(|text| Length::of(&text.0)).sum();
    Ok(Ask {
        model: ask::model_name(&body.model)?,
        input: (body.input.unwrap_or_default() + instructions + constraints.length()).tokens(),
        cap: Tokens(body.max_output_tokens.map_or(0, NonZeroU32::get)),
        stream: body.stream == Some(true),
        content: constraints.content()?,
        shape: Shape::Responses(Echo::of(&body, &constraints)),
        service_tier: ask::service_tier(body.service_tier)?,
    })
}

#[derive(Clone, Copy)]
enum Stage<'a> {
    Begun,
    Done,
    Failed(&'a Failure),
}

impl Stage<'_> {
    fn status(self, reply: &Completion) -> &'static str {
        match self {
            Self::Begun => "in_progress",
            Self::Done if reply.cut => "incomplete",
            Self::Done => "completed",
            Self::Failed(_) => "failed",
        }
    }
}

fn item_prefix(reply: &Completion) -> &'static str {
    if reply.tool.is_some() { "fc_" } else { "msg_" }
}

fn write_part(out: &mut BytesMut, text: &str) {
    put!(out, r#"{"type":"output_text","annotations":[],"logprobs":[],"text":"#, Json(text), "}");
}

fn write_item(out: &mut BytesMut, reply: &Completion, stage: Stage<'_>) {
    let done = matches!(stage, Stage::Done);
    put!(out, r#"{"id":""#, item_prefix(reply), reply.id, r#"","status":""#, stage.status(reply));
    if let Some(name) = &reply.tool {
        put!(out, r#"","type":"function_call","call_id":"call_"#, reply.id, r#"","name":"#);
        put!(out, Json(name), r#","arguments":"#, Json(if done { &*reply.text } else { "" }), "}");
    } else {
        put!(out, r#"","type":"message","role":"assistant","content":["#);
        if done {
            write_part(out, &reply.text);
        }
        put!(out, "]}");
    }
}

fn write_response(out: &mut BytesMut, reply: &Completion, echo: &Echo, stage: Stage<'_>) {
    put!(out, r#"{"id":"resp_"#, reply.id, r#"","object":"response","created_at":"#, reply.created);
    put!(out, r#","status":""#, stage.status(reply), r#"","model":"#, Json(&*reply.model));
    put!(out, r#","service_tier":""#, reply.service_tier.name(), r#"","error":"#);
    match stage {
        Stage::Failed(failure) => {
            put!(out, r#"{"code":"server_error","message":"#, Json(&failure.message), "}");
        }
        _ => put!(out, "null"),
    }
    if let Stage::Done = stage {
        let details = if reply.cut { r#"{"reason":"max_output_tokens"}"# } else { "null" };
        put!(out, r#","incomplete_details":"#, details, r#","output":["#);
        write_item(out, reply, stage);
        put!(out, r#"],"usage":{"input_tokens":"#, reply.input);
        put!(out, r#","input_tokens_details":{"cache_write_tokens":0,"cached_tokens":"#);
        put!(out, reply.cached, r#"},"output_tokens":"#, reply.output);
        put!(out, r#","output_tokens_details":{"reasoning_tokens":0},"total_tokens":"#);
        put!(out, reply.input.count() + reply.output.count(), "}");
    } else {
        put!(out, r#","incomplete_details":null,"output":[],"usage":null"#);
    }
    put!(out, echo.0, "}");
}

pub(super) fn write(out: &mut BytesMut, reply: &Completion, echo: &Echo) {
    write_response(out, reply, echo, Stage::Done);
}

pub(super) struct Sequence {
    echo: Echo,
    next: u64,
}

impl Sequence {
    pub(super) fn new(echo: Echo) -> Self {
        Self { echo, next: 0 }
    }

    /// An event whose name is in two parts; `members` writes what follows its number.
    fn event(
        &mut self,
        out: &mut BytesMut,
        [family, name]: [&str; 2],
        members: impl FnOnce(&mut BytesMut, &Echo),
    ) {
        put!(out, "event: ", family, name, "\ndata: {\"type\":\"", family, name);
        put!(out, r#"","sequence_number":"#, self.next);
        members(out, &self.echo);
        put!(out, "}\n\n");
        self.next += 1;
    }

    fn response(&mut self, out: &mut BytesMut, name: &str, reply: &Completion, stage: Stage<'_>) {
        self.event(out, ["response.", name], |out, echo| {
            put!(out, r#","response":"#);
            write_response(out, reply, echo, stage);
        });
    }

    fn item(&mut self, out: &mut BytesMut, name: &str, reply: &Completion, stage: Stage<'_>) {
        self.event(out, ["response.output_item.", name], |out, _| {
            put!(out, r#","output_index":0,"item":"#);
            write_item(out, reply, stage);
        });
    }

    /// An event about what is inside the item.
    fn within_item(
        &mut self,
        out: &mut BytesMut,
        name: &str,
        reply: &Completion,
        members: impl FnOnce(&mut BytesMut),
    ) {
        self.event(out, ["response.", name], |out, _| {
            put!(out, r#","item_id":""#, item_prefix(reply), reply.id, r#"","output_index":0,"#);
            put!(out, if reply.tool.is_some() { "" } else { r#""content_index":0,"# });
            members(out);
        });
    }

    fn part(&mut self, out: &mut BytesMut, name: &str, reply: &Completion, text: &str) {
        self.within_item(out, name, reply, |out| {
            put!(out, r#""part":"#);
            write_part(out, text);
        });
    }
}

impl Events for Sequence {
    fn open(&mut self, out: &mut BytesMut, reply: &Completion) {
        self.response(out, "created", reply, Stage::Begun);
        self.response(out, "in_progress", reply, Stage::Begun);
    }

    fn begin_output(&mut self, out: &mut BytesMut, reply: &Completion) {
        self.item(out, "added", reply, Stage::Begun);
        if reply.tool.is_none() {
            self.part(out, "content_part.added", reply, "");
        }
    }

    fn token(&mut self, out: &mut BytesMut, reply: &Completion, text: &str) {
        let (name, rest) = match reply.tool {
            Some(_) => ("function_call_arguments.delta", ""),
            None => ("output_text.delta", r#","logprobs":[]"#),
        };
        self.within_item(out, name, reply, |out| put!(out, r#""delta":"#, Json(text), rest));
    }

    fn finish(&mut self, out: &mut BytesMut, reply: &Completion) {
        if let Some(name) = &reply.tool {
            self.within_item(out, "function_call_arguments.done", reply, |out| {
                put!(out, r#""name":"#, Json(name), r#","arguments":"#, Json(&reply.text));
            });
        } else {
            self.within_item(out, "output_text.done", reply, |out| {
                put!(out, r#""text":"#, Json(&reply.text), r#","logprobs":[]"#);
            });
            self.part(out, "content_part.done", reply, &reply.text);
        }
        self.item(out, "done", reply, Stage::Done);
        self.response(out, Stage::Done.status(reply), reply, Stage::Done);
    }

    fn fail(&mut self, out: &mut BytesMut, reply: &Completion, failure: &Failure) {
        // The nested form that users see, not the flat one of the published schema.
        self.event(out, ["", "error"], |out, _| put!(out, r#","error":"#, failure));
        self.response(out, "failed", reply, Stage::Failed(failure));
    }
}
