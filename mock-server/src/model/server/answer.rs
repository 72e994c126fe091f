//! From the verdict of the checks to what the client sees, and when.

use super::Server;
use crate::base::{Span, Time, Tokens, Usd};
use crate::model::{ApiError, Fault, HintForm, HintSource, Hints, Reply, ReplyKind};
use crate::model::{Request, Response, Shortfall};

#[derive(Clone, Copy, Debug)]
pub(super) enum Refusal {
    Permanent(ReplyKind, &'static ApiError),
    TooLarge(Shortfall),
    Limit(Shortfall, Span),
    SlowDown(Span),
    Overloaded,
    Scripted,
}

impl Server {
    #[inline]
    pub(super) fn respond(
        &mut self,
        now: Time,
        request: &Request,
        refusal: Option<Refusal>,
        scripted: Option<Fault>,
    ) -> Response {
        let form = self.spec.config.retry_after;
        let mut response = Response {
            reply: Reply::of(ReplyKind::Ok),
            after: request.latency.refusal,
            first_token: None,
            output: Tokens(0),
            cost: Usd(0),
            shortfall: None,
            header_fault: scripted.and_then(|fault| fault.headers),
        };
        let mut refuse = |kind, wait: Option<Span>, form| {
            response.reply = Reply::of(kind);
            if let Some(wait) = wait {
                response.reply.hints = hints(form, kind, wait, now, response.after);
            }
        };
        match (refusal, scripted) {
            (Some(Refusal::Permanent(kind, error)), _) => {
                refuse(kind, None, form);
                response.reply.error = Some(error);
            }
            (Some(Refusal::TooLarge(shortfall)), _) => {
                refuse(ReplyKind::TooLarge, None, form);
                response.shortfall = Some(shortfall);
            }
            (Some(Refusal::Limit(shortfall, wait)), _) => {
                refuse(shortfall.dimension, Some(wait), form);
                response.shortfall = Some(shortfall);
            }
            (Some(Refusal::SlowDown(wait)), _) => refuse(ReplyKind::SlowDown, Some(wait), form),
            (Some(Refusal::Overloaded), _) => {
                let wait = self.spec.model(request.route.model).overload.retry_after;
                refuse(ReplyKind::Overloaded, wait, stated_form(form, ReplyKind::Overloaded));
            }
            (Some(Refusal::Scripted), Some(fault)) => {
                // A request that is not streamed has no stream to fail in.
                let kind = match fault.error {
                    ReplyKind::StreamError if !request.route.stream => ReplyKind::ServerError,
                    kind => kind,
                };
                let has_headers = !matches!(kind, ReplyKind::Timeout | ReplyKind::Connection);
                refuse(kind, fault.retry_after.filter(|_| has_headers), stated_form(form, kind));
                response.reply.should_retry = fault.should_retry.filter(|_| has_headers);
                match kind {
                    ReplyKind::Timeout => response.after = Span::FOREVER,
                    ReplyKind::StreamError if fault.after_first_token => {
                        let whole =
                            self.spec.model(request.route.model).facts.output(&request.size);
                        self.serve(now, request, Tokens(whole.0.div_ceil(2)), &mut response);
                        response.reply.partial_output = true;
                    }
                    ReplyKind::StreamError => response.after = request.latency.first_token,
                    _ => {}
                }
            }
            (None | Some(Refusal::Scripted), _) => {
                let output = self.spec.model(request.route.model).facts.output(&request.size);
                self.serve(now, request, output, &mut response);
            }
        }
        if request.reads_limits
            && response.reply.status.is_some()
            && response.header_fault.is_none()
        {
            response.reply.limits =
                self.scope(request.route.model, request.route.project).headers(now);
        }
        response
    }

    #[inline]
    fn serve(&mut self, now: Time, request: &Request, output: Tokens, response: &mut Response) {
        let (first_token, whole) = self.service_times(request, output);
        response.first_token = Some(first_token);
        response.after = whole;
        response.output = output;
        response.cost = self.admit(now, request, output, whole);
    }
}

/// A wait that the scenario states outright is always conveyed; only a 429 has one in its message.
fn stated_form(form: HintForm, kind: ReplyKind) -> HintForm {
    match form {
        HintForm::None => HintForm::Seconds,
        HintForm::Message if !Reply::of(kind).is_throttled() => HintForm::Seconds,
        form => form,
    }
}

/// The hints for a `wait` from `now`, as read by a client that gets them `delay` later.
#[inline]
fn hints(form: HintForm, kind: ReplyKind, wait: Span, now: Time, delay: Span) -> Hints {
    let mut hints = Hints::default();
    let by_limit =
        matches!(kind, ReplyKind::Rpm | ReplyKind::Tpm | ReplyKind::Rpd | ReplyKind::Tpd);
    if form == HintForm::Message || (by_limit && form != HintForm::None) {
        hints = hints.with(HintSource::Message, wait);
    }
    match form {
        HintForm::Seconds => hints.with(HintSource::Seconds, wait.round_up(Span::SECOND)),
        HintForm::Milliseconds => {
            hints.with(HintSource::Milliseconds, wait.round_up(Span::MILLISECOND))
        }
        HintForm::Date => {
            let date = Time::ZERO + (now + wait).elapsed().round_up(Span::SECOND);
            hints.with(HintSource::Date, (date - (now + delay)).round_up(Span::MILLISECOND))
        }
        HintForm::Message | HintForm::None => hints,
    }
}
