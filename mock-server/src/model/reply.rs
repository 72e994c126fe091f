//! What a client can see of a reply.

use crate::base::{Gauge, Span};
use std::num::NonZeroU32;

crate::keywords! {
    /// The names under which replies are counted, retried and scripted.
    pub enum ReplyKind as "reply" {
        /// A complete result.
        Ok = "ok",
        /// 429: requests per minute.
        Rpm = "rpm",
        /// 429: tokens per minute.
        Tpm = "tpm",
        /// 429: requests per day.
        Rpd = "rpd",
        /// 429: tokens per day.
        Tpd = "tpd",
        /// 429: larger than the token limit itself, so it can never pass.
        TooLarge = "too_large",
        /// 429: traffic grew too fast.
        SlowDown = "slow_down",
        /// 503.
        Overloaded = "overloaded",
        /// 429: the money has run out.
        Quota = "quota",
        /// 401, 403 or 404.
        NoAccess = "no_access",
        /// 400, such as a request beyond the context window.
        Invalid = "invalid",
        /// Any other 5xx.
        ServerError = "server_error",
        /// A 200 whose stream ended in an error or stopped short.
        StreamError = "stream_error",
        /// The client stopped waiting.
        Timeout = "timeout",
        /// The connection dropped.
        Connection = "connection",
    }
}

impl ReplyKind {
    /// Whether the same request can succeed later.
    pub fn can_clear(self) -> bool {
        !matches!(self, Self::Ok | Self::TooLarge | Self::Quota | Self::NoAccess | Self::Invalid)
    }
}

/// The `type` and `code` of an error body.
#[derive(Debug, PartialEq, Eq)]
pub struct ApiError {
    /// The HTTP status that it comes with outside a stream.
    pub status: u16,
    /// `error.type`.
    pub error_type: &'static str,
    /// `error.code`.
    pub code: Option<&'static str>,
}

macro_rules! api_errors {
    ($($(#[$meta:meta])* $name:ident = $status:literal, $error_type:literal, $code:expr;)+) => {
        impl ApiError {
            $($(#[$meta])*
            pub const $name: Self = Self { status: $status, error_type: $error_type, code: $code };)+
            /// Every error that the model produces.
            pub const ALL: &[Self] = &[$(Self::$name),+];
        }
    };
}

api_errors! {
    /// A request limit.
    REQUESTS = 429, "requests", Some("rate_limit_exceeded");
    /// A token limit, whether or not the request could ever fit.
    TOKENS = 429, "tokens", Some("rate_limit_exceeded");
    /// The ramp limit.
    SLOW_DOWN = 429, "rate_limit_error", Some("slow_down");
    /// Overload.
    OVERLOADED = 503, "service_unavailable_error", Some("server_is_overloaded");
    /// No credit.
    QUOTA = 429, "insufficient_quota", Some("insufficient_quota");
    /// The organisation's spend limit.
    ORGANIZATION_SPEND = 429, "insufficient_quota", Some("organization_spend_limit_exceeded");
    /// A project's spend limit.
    PROJECT_SPEND = 429, "insufficient_quota", Some("project_spend_limit_exceeded");
    /// A model that is unknown or out of reach.
    MODEL_NOT_FOUND = 404, "invalid_request_error", Some("model_not_found");
    /// A request beyond the context window.
    CONTEXT_LENGTH = 400, "invalid_request_error", Some("context_length_exceeded");
    /// An internal failure.
    SERVER_ERROR = 500, "server_error", None;
}

crate::keywords! {
    /// How the server conveys the wait of a 429.
    #[derive(Default)]
    pub enum HintForm as "hint form" {
        /// `Retry-After`, rounded up to at least one second.
        #[default]
        Seconds = "seconds",
        /// `retry-after-ms`, rounded up.
        Milliseconds = "milliseconds",
        /// `Retry-After` as an HTTP date.
        Date = "date",
        /// Only in the error's message.
        Message = "message",
        /// Not at all.
        None = "none",
    }
}

crate::keywords! {
    /// Where a client can find a wait.
    pub enum HintSource as "hint source" {
        /// The `retry-after-ms` header.
        Milliseconds = "milliseconds",
        /// `Retry-After` as a number.
        Seconds = "seconds",
        /// `Retry-After` as a date.
        Date = "date",
        /// "Please try again in …".
        Message = "message",
    }
}

/// The waits that a reply states, in whole milliseconds up to 49 days.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hints([Option<NonZeroU32>; HintSource::ALL.len()]);

impl Hints {
    /// The wait that `source` states.
    #[inline]
    pub fn get(&self, source: HintSource) -> Option<Span> {
        self.0[source as usize].map(|stored| Span::millis(u64::from(stored.get()) - 1))
    }

    /// These hints and `wait`, rounded down, from `source`.
    #[inline]
    pub fn with(mut self, source: HintSource, wait: Span) -> Self {
        let milliseconds = wait.as_millis().try_into().unwrap_or(u32::MAX);
        self.0[source as usize] = Some(NonZeroU32::MIN.saturating_add(milliseconds));
        self
    }

    /// The wait from the first of `sources` that states one.
    #[inline]
    pub fn first(&self, sources: &[HintSource]) -> Option<Span> {
        sources.iter().find_map(|&source| self.get(source))
    }
}

/// The `x-ratelimit-*` headers; a limit that is off sends none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LimitHeaders {
    /// `x-ratelimit-*-requests`.
    pub requests: Option<Gauge>,
    /// `x-ratelimit-*-tokens`.
    pub tokens: Option<Gauge>,
    /// `x-ratelimit-*-project-tokens`.
    pub project_tokens: Option<Gauge>,
}

/// Everything that a retry policy may look at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reply {
    /// What the status, error and message amount to.
    pub kind: ReplyKind,
    /// `None` if no status line came.
    pub status: Option<u16>,
    /// The error's type and code.
    pub error: Option<&'static ApiError>,
    /// The stated waits.
    pub hints: Hints,
    /// The `x-should-retry` header.
    pub should_retry: Option<bool>,
    /// Whether some output had been streamed before the failure.
    pub partial_output: bool,
    /// The limit headers.
    pub limits: LimitHeaders,
}

impl Reply {
    /// The usual reply of this kind, without hints or limit headers.
    #[inline]
    pub fn of(kind: ReplyKind) -> Self {
        use ReplyKind as Kind;
        let error = match kind {
            Kind::Ok | Kind::Timeout | Kind::Connection => None,
            Kind::Rpm | Kind::Rpd => Some(&ApiError::REQUESTS),
            Kind::Tpm | Kind::Tpd | Kind::TooLarge => Some(&ApiError::TOKENS),
            Kind::SlowDown => Some(&ApiError::SLOW_DOWN),
            Kind::Overloaded | Kind::StreamError => Some(&ApiError::OVERLOADED),
            Kind::Quota => Some(&ApiError::QUOTA),
            Kind::NoAccess => Some(&ApiError::MODEL_NOT_FOUND),
            Kind::Invalid => Some(&ApiError::CONTEXT_LENGTH),
            Kind::ServerError => Some(&ApiError::SERVER_ERROR),
        };
        let status = match kind {
            Kind::Ok | Kind::StreamError => Some(200),
            _ => error.map(|error| error.status),
        };
        Self {
            kind,
            status,
            error,
            hints: Hints::default(),
            should_retry: None,
            partial_output: false,
            limits: LimitHeaders::default(),
        }
    }

    /// Whether the status is 429, whatever the cause.
    #[inline]
    pub fn is_throttled(&self) -> bool {
        self.status == Some(429)
    }
}
