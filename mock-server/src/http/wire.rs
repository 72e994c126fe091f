//! The formats that the mock writes and a client reads back, and the mock's own headers.

use super::put::Put;
use crate::base::{Gauge, Span, Tokens};
use crate::model::LimitHeaders;
use bytes::BytesMut;
use hyper::header::{HeaderMap, HeaderName, HeaderValue, SERVER};

/// The longest request body, except for a file upload: 32 MiB.
pub const BODY_LIMIT: usize = 32 << 20;
/// Text of this many characters counts as one token, rounded up over the whole request.
pub const CHARACTERS_PER_TOKEN: u64 = 4;
/// The `server` header of every reply.
pub const SERVER_NAME: &str = "retrylab-mock";
/// The `GET` route that any mock answers without a key, and that counts against nothing.
pub const HEALTH_PATH: &str = "/healthz";
/// The `POST` route that returns a mock to time zero. It may state a `seed`, and the traffic that
/// is `established` for the ramp.
pub const RESET_PATH: &str = "/_mock/reset";
/// What precedes the wait in an error's message.
pub const TRY_AGAIN: &str = "Please try again in ";

/// The wait in milliseconds.
pub const RETRY_AFTER_MS: HeaderName = HeaderName::from_static("retry-after-ms");
/// `true` or `false`: overrides an SDK's own rule.
pub const SHOULD_RETRY: HeaderName = HeaderName::from_static("x-should-retry");
/// How long the reply took, in milliseconds.
pub const PROCESSING: HeaderName = HeaderName::from_static("openai-processing-ms");
/// Names one request.
pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
/// Picks the project of a request.
pub const PROJECT: HeaderName = HeaderName::from_static("openai-project");

/// The three headers about one limit.
#[derive(Debug)]
pub struct GaugeNames {
    /// The allowance.
    pub limit: HeaderName,
    /// What is left of it.
    pub remaining: HeaderName,
    /// The time until it is whole again.
    pub reset: HeaderName,
}

macro_rules! gauge_names {
    ($unit:literal) => {
        GaugeNames {
            limit: HeaderName::from_static(concat!("x-ratelimit-limit-", $unit)),
            remaining: HeaderName::from_static(concat!("x-ratelimit-remaining-", $unit)),
            reset: HeaderName::from_static(concat!("x-ratelimit-reset-", $unit)),
        }
    };
}

/// `x-ratelimit-*-requests`.
pub static REQUESTS: GaugeNames = gauge_names!("requests");
/// `x-ratelimit-*-tokens`.
pub static TOKENS: GaugeNames = gauge_names!("tokens");
/// `x-ratelimit-*-project-tokens`.
pub static PROJECT_TOKENS: GaugeNames = gauge_names!("project-tokens");

/// The limit headers of a reply. A limit whose headers are missing or `-1` is left out.
pub fn read_limits(headers: &HeaderMap) -> LimitHeaders {
    let text = |name: &HeaderName| headers.get(name)?.to_str().ok();
    let gauge = |names: &GaugeNames| {
        Some(Gauge {
            limit: text(&names.limit)?.parse().ok()?,
            remaining: text(&names.remaining)?.parse().ok()?,
            reset: parse_go_duration(text(&names.reset)?)?,
        })
    };
    LimitHeaders {
        requests: gauge(&REQUESTS),
        tokens: gauge(&TOKENS),
        project_tokens: gauge(&PROJECT_TOKENS),
    }
}

pub(super) fn named_gauges(
    limits: &LimitHeaders,
) -> impl Iterator<Item = (&'static GaugeNames, Gauge)> + use<> {
    [
        (&REQUESTS, limits.requests),
        (&TOKENS, limits.tokens),
        (&PROJECT_TOKENS, limits.project_tokens),
    ]
    .into_iter()
    .filter_map(|(names, gauge)| Some((names, gauge?)))
}

/// Whether a reply with these headers comes from a retrylab mock.
pub fn is_mock(headers: &HeaderMap) -> bool {
    headers.get(SERVER).is_some_and(|server| server == SERVER_NAME)
}

pub(super) struct GoDuration(pub(super) Span);

impl Put for GoDuration {
    fn put_in(&self, out: &mut BytesMut) {
        let milliseconds = self.0.as_millis();
        if (1..1000).contains(&milliseconds) {
            return put!(out, milliseconds, "ms");
        }
        let (seconds, mut fraction) = (milliseconds / 1000, milliseconds % 1000);
        if seconds >= 3600 {
            put!(out, seconds / 3600, "h");
        }
        if seconds >= 60 {
            put!(out, seconds / 60 % 60, "m");
        }
        put!(out, seconds % 60, if fraction > 0 { "." } else { "" });
        while fraction > 0 {
            put!(out, fraction / 100);
            fraction = fraction % 100 * 10;
        }
        put!(out, "s");
    }
}

/// `span` as Go prints it, cut to whole milliseconds: `0s`, `12ms`, `3.89s`, `6m0s`.
pub fn go_duration(span: Span) -> String {
    let mut text = BytesMut::new();
    GoDuration(span).put_in(&mut text);
    String::from_utf8_lossy(&text).into_owned()
}

/// Reads what [`go_duration`] writes, and the finer units `us` and `ns`.
pub fn parse_go_duration(text: &str) -> Option<Span> {
    humantime::parse_duration(text).ok().map(Span::from)
}

/// The wait that an error's message states.
pub fn wait_in_message(message: &str) -> Option<Span> {
    let word = message.split_once(TRY_AGAIN)?.1.split(' ').next()?;
    parse_go_duration(word.trim_end_matches('.'))
}

/// What a request states about itself in `x-retrylab-*` headers, in place of the mock's own
/// estimates and draws. Durations are in the mock's time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stated {
    /// `x-retrylab-input-tokens`: the size of the input, whatever the body holds.
    pub input: Option<Tokens>,
    /// `x-retrylab-cached-tokens`: the part of the input that is cached.
    pub cached: Option<Tokens>,
    /// `x-retrylab-output-tokens`: the length of the reply if `max_tokens` does not cut it.
    pub output: Option<Tokens>,
    /// `x-retrylab-first-token`: the time until the first token.
    pub first_token: Option<Span>,
    /// `x-retrylab-per-token`: the time for each token.
    pub per_token: Option<Span>,
    /// `x-retrylab-refusal`: the time until a refusal.
    pub refusal: Option<Span>,
}

const STATED_PREFIX: &str = "x-retrylab-";
static STATED_TOKENS: [HeaderName; 3] = [
    HeaderName::from_static("x-retrylab-input-tokens"),
    HeaderName::from_static("x-retrylab-cached-tokens"),
    HeaderName::from_static("x-retrylab-output-tokens"),
];
static STATED_SPANS: [HeaderName; 3] = [
    HeaderName::from_static("x-retrylab-first-token"),
    HeaderName::from_static("x-retrylab-per-token"),
    HeaderName::from_static("x-retrylab-refusal"),
];

impl Stated {
    /// Adds the headers that say this, to the nanosecond, to those of a request.
    pub fn write(&self, headers: &mut HeaderMap) {
        // The values share one allocation.
        let mut text = BytesMut::with_capacity(64);
        let mut line = |name: &HeaderName, number: u64, unit: &str| {
            put!(&mut text, number, unit);
            let value = HeaderValue::from_maybe_shared(text.split().freeze());
            headers.insert(name, value.expect("it is digits and letters"));
        };
        for (name, tokens) in STATED_TOKENS.iter().zip([self.input, self.cached, self.output]) {
            tokens.into_iter().for_each(|tokens| line(name, tokens.count(), ""));
        }
        let spans = [self.first_token, self.per_token, self.refusal];
        for (name, span) in STATED_SPANS.iter().zip(spans) {
            span.into_iter().for_each(|span| line(name, span.0, "ns"));
        }
    }

    pub(super) fn read(headers: &HeaderMap) -> Result<Self, String> {
        let (mut tokens, mut spans) = ([None; 3], [None; 3]);
        for (name, value) in headers {
            if !name.as_str().starts_with(STATED_PREFIX) {
                continue;
            }
            let text = value.to_str().unwrap_or_default();
            if let Some(at) = STATED_TOKENS.iter().position(|known| known == name) {
                let wrong = |_| format!("The header {name} must be a whole number of tokens.");
                tokens[at] = Some(Tokens(text.parse().map_err(wrong)?));
            } else if let Some(at) = STATED_SPANS.iter().position(|known| known == name) {
                let wrong = || format!("The header {name} must be a duration, such as 250ms.");
                spans[at] = Some(parse_go_duration(text).ok_or_else(wrong)?);
            } else {
                let known = STATED_TOKENS.iter().chain(&STATED_SPANS).map(HeaderName::as_str);
                let advice = crate::base::suggestion(name.as_str(), &known.collect::<Vec<_>>());
                return Err(format!("Unknown header {name}: {advice}"));
            }
        }
        let ([input, cached, output], [first_token, per_token, refusal]) = (tokens, spans);
        Ok(Self { input, cached, output, first_token, per_token, refusal })
    }
}
