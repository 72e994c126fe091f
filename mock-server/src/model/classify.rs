//! From the status and error that came over the wire back to a [`Reply`].

use super::{ApiError, Reply, ReplyKind};

/// How the message begins when a request can never fit the token limit.
pub const TOO_LARGE: &str = "Request too large";

/// What an error body or event says; a part that it lacks is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ErrorText<'a> {
    /// `error.type`.
    pub error_type: &'a str,
    /// `error.code`.
    pub code: &'a str,
    /// `error.message`.
    pub message: &'a str,
}

impl ErrorText<'_> {
    /// The nearest error of the model's: by type and code, else by code, else by type.
    fn known(&self) -> Option<&'static ApiError> {
        let same_code = |known: &&ApiError| known.code == Some(self.code);
        let same_type = |known: &&ApiError| known.error_type == self.error_type;
        // These types are shared by errors that the model does not have.
        let telling = |known: &&ApiError| {
            ![ApiError::SLOW_DOWN.error_type, ApiError::CONTEXT_LENGTH.error_type]
                .contains(&known.error_type)
        };
        let all = || ApiError::ALL.iter();
        let exact = all().filter(same_code).find(same_type);
        exact.or_else(|| all().find(same_code)).or_else(|| all().filter(telling).find(same_type))
    }

    /// Which of the causes that share status 429 this is. Only the message tells some apart.
    fn cause_of_429(&self, known: Option<&ApiError>) -> Option<ReplyKind> {
        let says = |words| self.message.contains(words);
        Some(match known {
            _ if self.code == "billing_not_active" => ReplyKind::Quota,
            Some(known) if known.error_type == ApiError::QUOTA.error_type => ReplyKind::Quota,
            Some(&ApiError::SLOW_DOWN) => ReplyKind::SlowDown,
            Some(&ApiError::REQUESTS | &ApiError::TOKENS) => match known {
                _ if self.message.starts_with(TOO_LARGE) => ReplyKind::TooLarge,
                _ if says("(TPD)") => ReplyKind::Tpd,
                _ if says("(RPD)") => ReplyKind::Rpd,
                _ if says("(TPM)") => ReplyKind::Tpm,
                Some(&ApiError::TOKENS) => ReplyKind::Tpm,
                _ => ReplyKind::Rpm,
            },
            _ => return None,
        })
    }
}

impl Reply {
    /// What a status other than 200 and its error amount to, without hints or limit headers.
    ///
    /// A reply that is none of the named kinds has an [`unknown_status`](Self::unknown_status),
    /// and the kind that a policy should treat it as.
    pub fn of_refusal(status: u16, text: &ErrorText<'_>) -> Self {
        let known = text.known();
        let (kind, error) = match (status, known) {
            (429, _) => match text.cause_of_429(known) {
                Some(kind) => (kind, known.or(Self::of(kind).error)),
                None => (ReplyKind::Rpm, None),
            },
            // Some endpoints have answered a steep ramp with 503.
            (503, Some(&ApiError::SLOW_DOWN)) => (ReplyKind::SlowDown, known),
            (503, _) => (ReplyKind::Overloaded, known),
            (500..600, _) => (ReplyKind::ServerError, known),
            (401 | 403 | 404, _) => (ReplyKind::NoAccess, known),
            (400, _) => (ReplyKind::Invalid, known),
            // A garbled success, a timeout and a conflict may all clear.
            (200 | 408 | 409, _) => (ReplyKind::ServerError, None),
            _ => (ReplyKind::Invalid, None),
        };
        Self { status: Some(status), error, ..Self::of(kind) }
    }

    /// A stream that began with 200 and then brought this error, or stopped short without one.
    pub fn of_broken_stream(text: &ErrorText<'_>, partial_output: bool) -> Self {
        Self { error: text.known(), partial_output, ..Self::of(ReplyKind::StreamError) }
    }

    /// The status of a reply that is none of the named kinds, under which it is counted.
    #[inline]
    pub fn unknown_status(&self) -> Option<u16> {
        let named =
            self.error.is_some() || matches!(self.kind, ReplyKind::Ok | ReplyKind::StreamError);
        self.status.filter(|status| !named && !matches!(status, 400 | 401 | 403 | 404 | 500..600))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(status: u16, error_type: &str, code: &str, message: &str) -> String {
        let reply = Reply::of_refusal(status, &ErrorText { error_type, code, message });
        reply.unknown_status().map_or(reply.kind.to_string(), |status| status.to_string())
    }

    #[test]
    fn errors_that_the_model_never_sends_find_their_kind() {
        assert_eq!(name(429, "insufficient_quota", "credit_balance_exhausted", ""), "quota");
        assert_eq!(name(429, "", "project_spend_limit_exceeded", ""), "quota");
        assert_eq!(name(429, "billing_not_active", "billing_not_active", ""), "quota");
        assert_eq!(name(429, "", "rate_limit_exceeded", "on tokens per min (TPM): Limit"), "tpm");
        assert_eq!(name(503, "", "slow_down", ""), "slow_down");
        assert_eq!(name(503, "", "", ""), "overloaded");
        assert_eq!(name(502, "", "", ""), "server_error");
        assert_eq!(name(401, "invalid_request_error", "invalid_api_key", ""), "no_access");
        assert_eq!(name(400, "invalid_request_error", "", ""), "invalid");
    }

    #[test]
    fn the_rest_go_by_their_status() {
        assert_eq!(name(429, "", "", ""), "429");
        assert_eq!(name(429, "rate_limit_error", "flex_unavailable", ""), "429");
        assert_eq!(name(418, "server_error", "", ""), "418");
        assert_eq!(name(307, "", "", ""), "307");
        assert_eq!(name(200, "", "", ""), "200");
    }

    #[test]
    fn no_reply_of_the_model_is_unknown() {
        assert!(ReplyKind::ALL.iter().all(|&kind| Reply::of(kind).unknown_status().is_none()));
    }
}
