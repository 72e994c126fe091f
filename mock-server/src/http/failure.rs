//! Errors in OpenAI's envelope, for requests that are wrong before the model sees them.

use super::put::{Json, Put};
use crate::model::{ApiError, ReplyKind};
use bytes::BytesMut;
use serde::Deserialize;

#[derive(Debug)]
pub(super) struct Failure {
    pub(super) status: u16,
    pub(super) error_type: &'static str,
    pub(super) code: Option<&'static str>,
    pub(super) param: Option<String>,
    pub(super) message: String,
}

impl Failure {
    pub(super) fn of(error: &ApiError, message: impl Into<String>) -> Self {
        let ApiError { status, error_type, code } = *error;
        Self { status, error_type, code, param: None, message: message.into() }
    }

    /// An `invalid_request_error`.
    pub(super) fn request(status: u16, message: impl Into<String>) -> Self {
        Self::of(&ApiError { status, error_type: "invalid_request_error", code: None }, message)
    }

    /// A 400 about one parameter.
    pub(super) fn invalid(param: &str, code: &'static str, message: impl Into<String>) -> Self {
        Self::request(400, message).code(code).param(param)
    }

    pub(super) fn missing(param: &str) -> Self {
        let message = format!("Missing required parameter: '{param}'.");
        Self::invalid(param, "missing_required_parameter", message)
    }

    pub(super) fn value(param: &str, cause: impl std::fmt::Display) -> Self {
        Self::invalid(param, "invalid_value", format!("Invalid '{param}': {cause}."))
    }

    pub(super) fn code(self, code: &'static str) -> Self {
        Self { code: Some(code), ..self }
    }

    pub(super) fn param(self, param: &str) -> Self {
        Self { param: Some(param.to_owned()), ..self }
    }

    /// The name that it is counted under. Unlike a client, the mock knows that its 409 cannot clear.
    pub(super) fn kind(&self) -> ReplyKind {
        match self.status {
            401 | 403 | 404 => ReplyKind::NoAccess,
            429 => ReplyKind::Quota,
            500.. => ReplyKind::ServerError,
            _ => ReplyKind::Invalid,
        }
    }
}

/// The object inside the envelope.
impl Put for Failure {
    fn put_in(&self, out: &mut BytesMut) {
        put!(out, r#"{"message":"#, Json(&self.message), r#","type":""#, self.error_type);
        put!(out, r#"","param":"#, Json(&self.param), r#","code":"#, Json(self.code), "}");
    }
}

/// The start of text from a request, short enough to quote back.
pub(super) fn excerpt(text: &str) -> &str {
    text.char_indices().nth(200).map_or(text, |(end, _)| &text[..end])
}

/// Reads a request's JSON object.
pub(super) fn parse_body<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, Failure> {
    match str::from_utf8(body) {
        Ok(text) if text.trim_ascii_start().starts_with('{') => parse_part("", text),
        Ok(_) => Err(not_json("expected a JSON object")),
        Err(error) => Err(not_json(error)),
    }
}

/// Reads the JSON of the parameter `name`.
pub(super) fn parse_part<'a, T: Deserialize<'a>>(name: &str, text: &'a str) -> Result<T, Failure> {
    serde_json::from_str(text).map_err(|error| {
        // Tracking the path costs time, so only a request that is known to be wrong pays for it.
        let mut again = serde_json::Deserializer::from_str(text);
        match serde_path_to_error::deserialize::<_, T>(&mut again) {
            Err(traced) if error.is_data() => wrong_parameter(name, &traced),
            _ => not_json(error),
        }
    })
}

fn wrong_parameter(within: &str, error: &serde_path_to_error::Error<serde_json::Error>) -> Failure {
    let cause = error.inner().to_string();
    let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
    let missing = cause.strip_prefix("missing field `").map(|rest| rest.trim_end_matches('`'));
    let path = error.path().to_string();
    let steps = [within, path.trim_matches('.'), missing.unwrap_or_default()];
    let steps: Vec<&str> = steps.into_iter().filter(|step| !step.is_empty()).collect();
    let param = steps.join(".").replace(".[", "[");
    let param = excerpt(&param);
    match cause.strip_prefix("invalid type: ") {
        _ if missing.is_some() => Failure::missing(param),
        Some(cause) => {
            let message = format!("Invalid type for '{param}': got {}.", excerpt(cause));
            Failure::invalid(param, "invalid_type", message)
        }
        None => Failure::value(param, excerpt(cause)),
    }
}

fn not_json(cause: impl std::fmt::Display) -> Failure {
    let message = format!("We could not parse the JSON body of your request: {cause}.");
    Failure::request(400, message).code("invalid_json")
}
