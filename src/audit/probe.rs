//! The faults that a program is shown, and what is seen of its answer to one.

use retrylab_mock::base::Span;
use retrylab_mock::model::ReplyKind;
use serde::Serialize;

retrylab_mock::keywords! {
    /// One fault, given to every request of one run of the program.
    pub(crate) enum Probe as "probe" {
        /// 429 with a short wait.
        Hint = "hint",
        /// 429 with a wait that is longer than the SDKs accept.
        LongHint = "long-hint",
        /// 429 `slow_down` without a wait.
        SlowDown = "slow-down",
        /// 503 without a wait.
        Overloaded = "overloaded",
        /// 429 for spent quota.
        Quota = "quota",
        /// 429 for a request that can never fit.
        TooLarge = "too-large",
        /// 400.
        Invalid = "invalid",
        /// An error halfway through a stream; a 500 for a request that is not streamed.
        StreamError = "stream-error",
    }
}

impl Probe {
    /// The reply that it gives.
    pub(crate) fn reply(self) -> ReplyKind {
        match self {
            Self::Hint | Self::LongHint => ReplyKind::Rpm,
            Self::SlowDown => ReplyKind::SlowDown,
            Self::Overloaded => ReplyKind::Overloaded,
            Self::Quota => ReplyKind::Quota,
            Self::TooLarge => ReplyKind::TooLarge,
            Self::Invalid => ReplyKind::Invalid,
            Self::StreamError => ReplyKind::StreamError,
        }
    }

    /// The wait that the reply states.
    pub(crate) fn hint(self) -> Option<Span> {
        match self {
            Self::Hint => Some(Span::secs(2)),
            Self::LongHint => Some(Span::secs(300)),
            _ => None,
        }
    }

    /// The keys of a `[server]` that replies at once, with this fault or with none. Both the mock
    /// and the simulator are set up from it.
    pub(super) fn server(probe: Option<Self>) -> String {
        let incident = probe.map(|probe| {
            let more = match probe.hint() {
                Some(hint) => format!(", retry_after = '{hint}'"),
                None => format!(", after_first_token = {}", probe == Self::StreamError),
            };
            format!("{{ lasting = '365d', error = '{}'{more} }}", probe.reply())
        });
        format!(
            "tier = 'unlimited'\nlatency = {{ first_token = '0s', per_token = '0s', refusal = '0s' }}\n\
             incident = [{}]\n",
            incident.unwrap_or_default()
        )
    }
}

/// The requests of one call of the program's.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Call {
    /// From each reply to the next request.
    pub(crate) waits: Vec<Span>,
    /// Whether it asked for a stream.
    pub(crate) streamed: bool,
    /// From the last reply to the end of the probe.
    #[serde(skip)]
    pub(super) silence: Span,
}

/// What a program did under one probe.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Observation {
    /// The fault.
    pub(crate) probe: Probe,
    /// The most attempts for one call.
    pub(crate) attempts: usize,
    /// Whether the program ended by itself. If not, it might have gone on to more attempts.
    pub(crate) finished: bool,
    /// Retries that came before the stated wait was over.
    pub(crate) early_retries: usize,
    /// Whether it made requests that it does not make without faults, which hides retries.
    pub(crate) content_changed: bool,
    /// The attempts that the written policy makes in the simulator.
    pub(crate) policy_attempts: usize,
    /// At least one; the first has the most attempts.
    pub(crate) calls: Vec<Call>,
}

impl Observation {
    /// Timers may ring this much early.
    const SLACK: Span = Span::millis(20);

    pub(super) fn new(probe: Probe, mut calls: Vec<Call>, finished: bool) -> Self {
        calls.sort_by_key(|call| std::cmp::Reverse(call.waits.len()));
        let waits = calls.iter().flat_map(|call| &call.waits);
        let hint = probe.hint().unwrap_or_default();
        Self {
            probe,
            attempts: calls[0].waits.len() + 1,
            finished,
            early_retries: waits.filter(|&&wait| wait + Self::SLACK < hint).count(),
            content_changed: false,
            policy_attempts: 0,
            calls,
        }
    }

    /// The reply that the longest call met.
    pub(crate) fn reply(&self) -> ReplyKind {
        match self.probe.reply() {
            ReplyKind::StreamError if !self.calls[0].streamed => ReplyKind::ServerError,
            reply => reply,
        }
    }
}

/// The calls whose waits are the program's own backoff, and that went through all of its loops.
pub(super) fn backing_off(probes: &[Observation]) -> Vec<&Call> {
    let unhinted = || probes.iter().filter(|seen| seen.probe.hint().is_none());
    let most = unhinted().map(|seen| seen.attempts).max().unwrap_or(0);
    let whole = unhinted().filter(|seen| seen.attempts == most || !seen.finished);
    whole.flat_map(|seen| &seen.calls).filter(|call| !call.waits.is_empty()).collect()
}
