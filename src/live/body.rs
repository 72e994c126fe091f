//! The parts of a reply's JSON that say how it went.

use retrylab_mock::base::Tokens;
use retrylab_mock::model::ErrorText;
use serde::Deserialize;
use serde_json::Value;

/// A completion, a response or an error, of either API.
#[derive(Debug, Default, Deserialize)]
pub(super) struct Body {
    /// Compatible servers put all manner of things here.
    pub(super) error: Option<Value>,
    pub(super) usage: Option<Usage>,
}

impl Body {
    /// `None` unless `bytes` is a JSON object.
    pub(super) fn read(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok().filter(|_| bytes.trim_ascii_start().starts_with(b"{"))
    }
}

/// The tokens that the server says it billed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub(super) struct Usage {
    prompt_tokens: Option<u32>,
    completion_tokens: Option<u32>,
    prompt_tokens_details: Option<Details>,
    input_tokens: Option<u32>,
    output_tokens: Option<u32>,
    input_tokens_details: Option<Details>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
struct Details {
    cached_tokens: Option<u32>,
}

impl Usage {
    pub(super) fn input(&self) -> Option<Tokens> {
        self.prompt_tokens.or(self.input_tokens).map(Tokens)
    }

    pub(super) fn cached(&self) -> Option<Tokens> {
        self.prompt_tokens_details.or(self.input_tokens_details)?.cached_tokens.map(Tokens)
    }

    pub(super) fn output(&self) -> Option<Tokens> {
        self.completion_tokens.or(self.output_tokens).map(Tokens)
    }
}

pub(super) fn error_text(error: Option<&Value>) -> ErrorText<'_> {
    let part = |key| error.and_then(|error| error.get(key)?.as_str()).unwrap_or_default();
    let message = error.and_then(Value::as_str).unwrap_or(part("message"));
    ErrorText { error_type: part("type"), code: part("code"), message }
}
