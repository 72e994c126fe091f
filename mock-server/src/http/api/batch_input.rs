//! Reads a batch's input file, and works out the result of each of its requests.

use super::ask::{self, Api, Word};
use super::{refusal, store};
use crate::base::{Stream, Tokens, Usd};
use crate::http::failure::{Failure, excerpt, parse_body};
use crate::http::put::{Id, Json};
use crate::http::wire::Stated;
use crate::model::{BatchQueue, ModelFacts};
use bytes::BytesMut;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::{collections::BTreeSet, sync::Arc};

/// Why a batch failed as a whole.
#[derive(Clone, Serialize)]
pub(super) struct BatchError {
    pub(super) code: &'static str,
    pub(super) message: String,
    pub(super) param: Option<String>,
    pub(super) line: Option<usize>,
}

impl BatchError {
    pub(super) fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), param: None, line: None }
    }
}

impl From<Failure> for BatchError {
    fn from(failure: Failure) -> Self {
        let code = match failure.code {
            Some("invalid_json") => "invalid_json_line",
            code => code.unwrap_or("invalid_request"),
        };
        Self { code, message: failure.message, param: failure.param, line: None }
    }
}

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(borrow)]
    custom_id: Word<'a>,
    method: Word<'a>,
    url: Word<'a>,
    body: &'a RawValue,
    /// A line has no headers, so it states these sizes here.
    retrylab_output_tokens: Option<u32>,
    retrylab_cached_tokens: Option<u32>,
}

/// A file that passed validation.
pub(super) struct Input<'a> {
    pub(super) model: Arc<str>,
    api: Api,
    lines: Vec<Line<'a>>,
}

impl<'a> Input<'a> {
    pub(super) fn validate(file: &'a [u8], api: Api) -> Result<Self, BatchError> {
        let file = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file);
        let mut input = Self { model: "".into(), api, lines: Vec::new() };
        let mut ids = BTreeSet::new();
        for (number, text) in (1..).zip(file.split(|&byte| byte == b'\n')) {
            if !text.trim_ascii().is_empty() {
                let at_line = |error| BatchError { line: Some(number), ..error };
                input.add(text, &mut ids).map_err(at_line)?;
            }
        }
        match input.lines.is_empty() {
            true => Err(BatchError::new("empty_file", "The input file has no requests.")),
            false => Ok(input),
        }
    }

    fn add(&mut self, text: &'a [u8], ids: &mut BTreeSet<String>) -> Result<(), BatchError> {
        #[derive(Deserialize)]
        struct Body<'a> {
            #[serde(borrow)]
            model: Word<'a>,
        }
        let line: Line<'a> = parse_body(text)?;
        let model = ask::model_name(&parse_body::<Body<'_>>(line.body.get().as_bytes())?.model)?;
        let (code, message) = if self.lines.len() == BatchQueue::MOST_REQUESTS {
            let most = BatchQueue::MOST_REQUESTS;
            ("too_many_requests", format!("A batch may hold at most {most} requests."))
        } else if line.method.0 != "POST" {
            ("invalid_method", "The method of each request must be POST.".to_owned())
        } else if line.url.0 != self.api.path() {
            ("mismatched_url", format!("The url must be the batch's, {}.", self.api.path()))
        } else if !self.lines.is_empty() && model != self.model {
            ("mismatched_model", format!("Every request must use one model, {}.", self.model))
        } else if !ids.insert(line.custom_id.0.to_string()) {
            let id = excerpt(&line.custom_id.0);
            ("duplicate_custom_id", format!("The custom_id '{id}' is used more than once."))
        } else {
            self.model = model;
            self.lines.push(line);
            return Ok(());
        };
        Err(BatchError::new(code, message))
    }

    pub(super) fn answer(&self, terms: &Terms) -> Result<Results, Failure> {
        let mut results = Results::default();
        let mut ids = Stream::new(terms.id.0 as u64, &[]);
        for line in &self.lines {
            let id = Id::draw(&mut ids);
            let answer = self.api.read(line.body.get().as_bytes()).and_then(|ask| {
                let (output, cached) = (line.retrylab_output_tokens, line.retrylab_cached_tokens);
                let stated = Stated {
                    output: output.map(Tokens),
                    cached: cached.map(Tokens),
                    ..Stated::default()
                };
                let size = ask.size(&stated, terms.usual_output, &terms.facts);
                if ask.stream {
                    return Err(Failure::value("stream", "a batch cannot be streamed"));
                }
                if !terms.facts.fits(&size) {
                    return Err(refusal::beyond_context(self.api, &terms.facts, &size));
                }
                let output = terms.facts.output(&size);
                results.totals.input_tokens += size.input.count();
                results.totals.output_tokens += output.count();
                results.totals.cost += terms.facts.batch_cost(&size);
                Ok(ask.complete(id, terms.created, &size, output))
            });
            let (out, count, status) = match &answer {
                Ok(_) => (&mut results.output, &mut results.totals.completed, 200),
                Err(failure) => (&mut results.errors, &mut results.totals.failed, failure.status),
            };
            *count += 1;
            put!(out, r#"{"id":"batch_req_"#, id, r#"","custom_id":"#, Json(&line.custom_id.0));
            put!(out, r#","response":{"status_code":"#, u64::from(status));
            put!(out, r#","request_id":"req_"#, id, r#"","body":"#);
            match answer {
                Ok(answer) => answer.write(out),
                Err(failure) => put!(out, r#"{"error":"#, failure, "}"),
            }
            put!(out, "},\"error\":null}\n");
            if results.output.len() + results.errors.len() > terms.room {
                return Err(store::full("the results of this batch would not fit"));
            }
        }
        Ok(results)
    }
}

/// What the results depend on besides the file.
pub(super) struct Terms {
    pub(super) id: Id,
    pub(super) created: u64,
    pub(super) facts: ModelFacts,
    pub(super) usual_output: Tokens,
    /// The most bytes that the results may take.
    pub(super) room: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub(super) completed: u64,
    pub(super) failed: u64,
    pub(super) input_tokens: u64,
    pub(super) output_tokens: u64,
    pub(super) cost: Usd,
}

#[derive(Default)]
pub(super) struct Results {
    pub(super) output: BytesMut,
    pub(super) errors: BytesMut,
    pub(super) totals: Totals,
}
