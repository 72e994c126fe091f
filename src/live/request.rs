//! The head and the body of a request.

use super::http::Outgoing;
use super::{BaseUrl, Target};
use crate::fleet::Attempt;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, HOST, HeaderMap, HeaderValue, USER_AGENT};
use http::{Method, Uri};
use retrylab_mock::base::{Stream, Tokens};
use retrylab_mock::http::wire::{self, Stated};
use retrylab_mock::model::{Request, ServerSpec, ServiceTier, Size};

retrylab_mock::keywords! {
    /// The API that requests call.
    #[derive(Default)]
    pub(crate) enum Api as "API" {
        /// Chat Completions.
        #[default]
        Chat = "chat",
        /// Responses.
        Responses = "responses",
    }
}

impl Api {
    /// Below the base URL.
    pub(super) fn path(self) -> &'static str {
        match self {
            Self::Chat => "/chat/completions",
            Self::Responses => "/responses",
        }
    }

    /// The limit on output for a server that, unlike a mock, cannot be told how much to write.
    pub(super) fn cap(self, size: &Size) -> Tokens {
        let least = if self == Self::Responses { 16 } else { 1 };
        size.max_tokens().unwrap_or(size.output).max(Tokens(least))
    }
}

const TOKEN_BYTES: usize = wire::CHARACTERS_PER_TOKEN as usize;
/// Each is one token, by a tokenizer and by the estimate that limits go by.
const WORDS: &[u8; 16 * TOKEN_BYTES] =
    b" one two six ten red sky sea sun oak fox owl bee map key box cup";
/// Four tokens that make a real model go on until its cap.
const OPENING: &[u8] = b"Write a long ode";
/// Beyond any context window. A mock is told the real size.
const LONGEST_PROMPT: Tokens = Tokens(4_000_000);

/// Writes the requests of one run.
pub(super) struct Composer {
    pub(super) api: Api,
    pub(super) to_mock: bool,
    url: BaseUrl,
    inference_uri: Uri,
    /// Those that every request has.
    headers: HeaderMap,
    /// By model, as JSON strings.
    models: Vec<String>,
    projects: Vec<HeaderValue>,
    salt: u32,
}

impl Composer {
    pub(super) fn new(
        target: &Target,
        to_mock: bool,
        api: Api,
        spec: &ServerSpec,
        seed: u64,
    ) -> Self {
        const AGENT: &str = concat!("retrylab/", env!("CARGO_PKG_VERSION"));
        const ROOM_FOR_THE_REST: usize = 12;
        let mut headers = HeaderMap::with_capacity(ROOM_FOR_THE_REST);
        headers.insert(HOST, target.url.host_header());
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        headers.insert(USER_AGENT, HeaderValue::from_static(AGENT));
        headers.extend(target.headers.clone());
        let project = |name: &str| {
            name.replace(char::is_control, " ").parse().expect("it has no control character")
        };
        Self {
            api,
            to_mock,
            url: target.url.clone(),
            inference_uri: target.url.uri_of(api.path()),
            headers,
            models: spec.models.iter().map(|it| serde_json::json!(it.name).to_string()).collect(),
            projects: spec.projects.iter().map(|(name, _)| project(name)).collect(),
            salt: Stream::new(seed, &["prompts"]).bits() as u32,
        }
    }

    /// A request for a model's work.
    pub(super) fn inference(&self, attempt: &Attempt) -> Outgoing {
        const ROOM_FOR_THE_REST: usize = 320;
        let Request { size, latency, .. } = &attempt.request;
        let prompt = size.input.min(LONGEST_PROMPT).0 as usize * TOKEN_BYTES;
        let mut body = Vec::with_capacity(prompt + ROOM_FOR_THE_REST);
        self.write_body(attempt, attempt.request.route.stream, &mut body);
        let mut headers = self.headers_for(&attempt.request);
        // Any target may be a gateway in front of a mock.
        let stated = Stated {
            input: (size.input > LONGEST_PROMPT).then_some(size.input),
            cached: (size.cached.0 > 0).then_some(size.cached),
            output: Some(size.output),
            first_token: Some(latency.first_token),
            per_token: Some(latency.per_token),
            refusal: Some(latency.refusal),
        };
        stated.write(&mut headers);
        outgoing(Method::POST, self.inference_uri.clone(), headers, body)
    }

    /// A request to another route below the base URL, in the project of `like`.
    pub(super) fn other(
        &self,
        method: Method,
        route: &str,
        like: &Request,
        (content_type, body): (&str, &[u8]),
    ) -> Outgoing {
        let mut headers = self.headers_for(like);
        headers.insert(CONTENT_TYPE, content_type.parse().expect("it is one of our own"));
        outgoing(method, self.url.uri_of(route), headers, body.to_vec())
    }

    fn headers_for(&self, request: &Request) -> HeaderMap {
        let mut headers = self.headers.clone();
        if let Some(project) = request.route.project {
            headers.insert(wire::PROJECT, self.projects[usize::from(project.0)].clone());
        }
        headers
    }

    pub(super) fn write_body(&self, attempt: &Attempt, stream: bool, out: &mut Vec<u8>) {
        let Request { route, size, .. } = &attempt.request;
        let (before_prompt, after_prompt, cap_key) = match self.api {
            Api::Chat => {
                (r#","messages":[{"role":"user","content":""#, r#""}]"#, "max_completion_tokens")
            }
            Api::Responses => (r#","input":""#, r#"","store":false"#, "max_output_tokens"),
        };
        put(out, [r#"{"model":"#, &self.models[usize::from(route.model.0)], before_prompt]);
        write_prompt(size, attempt.serial ^ self.salt, out);
        put(out, [after_prompt]);
        if let Some(cap) = if self.to_mock { size.max_tokens() } else { Some(self.api.cap(size)) } {
            put(out, [",\"", cap_key, "\":", itoa::Buffer::new().format(cap.0)]);
        }
        if !matches!(route.service_tier, ServiceTier::Default | ServiceTier::Standard) {
            put(out, [r#","service_tier":""#, route.service_tier.name(), "\""]);
        }
        let end = match (stream, self.api) {
            (false, _) => "}",
            (true, Api::Chat) => r#","stream":true,"stream_options":{"include_usage":true}}"#,
            (true, Api::Responses) => r#","stream":true}"#,
        };
        put(out, [end]);
    }
}

pub(super) const JSON: &str = "application/json";

pub(super) fn outgoing(method: Method, uri: Uri, headers: HeaderMap, body: Vec<u8>) -> Outgoing {
    let (mut head, ()) = http::Request::new(()).into_parts();
    (head.method, head.uri, head.headers) = (method, uri, headers);
    // hyper leaves out a length of zero, which some gateways want of every POST.
    if body.is_empty() && head.method == Method::POST {
        head.headers.insert(CONTENT_LENGTH, 0.into());
    }
    Outgoing::from_parts(head, body.into())
}

#[inline]
fn put<const N: usize>(out: &mut Vec<u8>, parts: [&str; N]) {
    parts.iter().for_each(|part| out.extend_from_slice(part.as_bytes()));
}

/// Exactly the input's size. The cached part is the same for all jobs; then come words that spell
/// `mark`, so that no cache takes one job for another.
fn write_prompt(size: &Size, mark: u32, out: &mut Vec<u8>) {
    let start = out.len();
    let end_of = |tokens: Tokens| start + tokens.min(LONGEST_PROMPT).0 as usize * TOKEN_BYTES;
    let fill = |out: &mut Vec<u8>, end: usize| {
        while out.len() < end {
            out.extend_from_slice(WORDS);
        }
        out.truncate(end);
    };
    out.extend_from_slice(OPENING);
    fill(out, end_of(size.cached).max(out.len()));
    for digit in (0..u32::BITS).step_by(4).map(|shift| (mark >> shift) as usize % 16) {
        out.extend_from_slice(&WORDS[digit * TOKEN_BYTES..][..TOKEN_BYTES]);
    }
    fill(out, end_of(size.input));
}
