//! What goes into the server and what comes out.

use super::{Reply, ServiceTier, Shortfall};
use crate::base::{Span, Tokens, Usd};

/// A position in [`ServerSpec::models`](super::ServerSpec::models); zero is the default model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ModelId(pub u16);

/// A position in [`ServerSpec::projects`](super::ServerSpec::projects).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProjectId(pub u16);

/// Where a request goes, and how.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Route {
    /// The model asked for.
    pub model: ModelId,
    /// The project whose limits apply under the organisation's.
    pub project: Option<ProjectId>,
    /// Sets the price.
    pub service_tier: ServiceTier,
    /// Whether the reply is streamed.
    pub stream: bool,
}

/// The token counts of one request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    /// All input, cached or not.
    pub input: Tokens,
    /// The part of the input that is cached.
    pub cached: Tokens,
    /// The length of the reply if nothing cuts it. A client does not know this.
    pub output: Tokens,
    /// The request's `max_tokens`; zero if it sets none.
    pub cap: Tokens,
}

impl Size {
    /// The request's `max_tokens`.
    #[inline]
    pub fn max_tokens(&self) -> Option<Tokens> {
        (self.cap.0 > 0).then_some(self.cap)
    }
}

/// How fast the server is for one job. Drawn by the caller, so that retries meet the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Latency {
    /// Until the first token.
    pub first_token: Span,
    /// For each token of output.
    pub per_token: Span,
    /// Until a refusal.
    pub refusal: Span,
}

impl Latency {
    /// Until the last token of `output`.
    #[inline]
    pub fn whole(&self, output: Tokens) -> Span {
        self.first_token + self.per_token * output.count()
    }
}

/// One attempt, as the server sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// Where it goes.
    pub route: Route,
    /// Its token counts.
    pub size: Size,
    /// How fast it will be served.
    pub latency: Latency,
    /// Whether the caller looks at [`Reply::limits`]; they are left empty otherwise.
    pub reads_limits: bool,
}

/// What the server does with a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Response {
    /// What the client sees.
    pub reply: Reply,
    /// When the reply is complete, from the request; [`Span::FOREVER`] for a stall.
    pub after: Span,
    /// When the first token is sent, if any is.
    pub first_token: Option<Span>,
    /// Tokens of output produced.
    pub output: Tokens,
    /// Billed whether or not the client waits for the reply.
    pub cost: Usd,
    /// The figures behind a refusal by a limit, for its message.
    pub shortfall: Option<Shortfall>,
    /// What an incident does to the limit headers.
    pub header_fault: Option<super::HeaderFault>,
}
