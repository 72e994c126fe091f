//! Listens to the reply to one attempt, and says what it amounts to.

use super::body::{Body, Usage, error_text};
use super::events::{Events, State};
use super::hints;
use super::http::{Sink, append};
use super::link::{Flight, Link};
use crate::fleet::Answer;
use http::HeaderMap;
use retrylab_mock::base::{Span, Time, Tokens};
use retrylab_mock::http::wire;
use retrylab_mock::model::{Reply, ReplyKind, Request, Size};
use serde_json::Value;
use std::io;

const LONGEST_BODY: usize = 32 << 20;

/// How the exchange ended for the socket.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    Whole,
    Broken,
    Abandoned,
}

pub(super) struct Hearing<'a> {
    link: &'a Link,
    request: &'a Request,
    written: Option<Time>,
    status: Option<u16>,
    headers: HeaderMap,
    body: Vec<u8>,
    events: Option<Box<Events>>,
    first_token: Option<Time>,
}

impl Sink for Hearing<'_> {
    fn sent(&mut self) {
        self.written = Some(self.link.clock.now());
    }

    fn head(&mut self, status: u16, headers: HeaderMap) {
        let streams = status == 200 && self.request.route.stream;
        (self.status, self.headers) = (Some(status), headers);
        if streams {
            self.events = Some(Box::default());
            // Each value would keep the connection's first buffer for as long as the stream lasts.
            for value in self.headers.values_mut() {
                *value = value.as_bytes().try_into().expect("it was a header's value");
            }
        }
    }

    fn body(&mut self, bytes: &[u8]) -> io::Result<()> {
        let Some(events) = &mut self.events else {
            return append(&mut self.body, bytes, LONGEST_BODY);
        };
        events.feed(bytes)?;
        if self.first_token.is_none() && events.story.deltas > 0 {
            self.first_token = Some(self.link.clock.now());
        }
        Ok(())
    }
}

impl<'a> Hearing<'a> {
    pub(super) fn new(link: &'a Link, request: &'a Request) -> Self {
        let (headers, body) = Default::default();
        Self {
            link,
            request,
            headers,
            body,
            written: None,
            status: None,
            events: None,
            first_token: None,
        }
    }

    /// How much later than it meant to the embedded mock had finished its reply.
    pub(super) fn lateness(&self, now: Time) -> Option<Span> {
        let stated = self.headers.get(wire::PROCESSING).filter(|_| self.link.embedded)?;
        Some(now - (self.written? + Span::millis(stated.to_str().ok()?.parse().ok()?)))
    }

    pub(super) fn answer(&mut self, flight: &Flight, now: Time, end: End) -> Answer {
        if let Some(events) = self.events.as_mut().filter(|_| end == End::Whole) {
            _ = events.close();
        }
        let (mut reply, usage) = self.reply(now, end);
        if reply.status.is_some() {
            reply.should_retry = hints::should_retry(&self.headers);
            if self.request.reads_limits {
                reply.limits = wire::read_limits(&self.headers);
            }
        }
        let deltas = self.events.as_ref().map_or(0, |events| events.story.deltas);
        let served = match reply.kind {
            ReplyKind::Ok => Some(self.link.served(self.request, usage)),
            ReplyKind::Timeout if self.is_running(now) => {
                Some(self.link.served(self.request, None))
            }
            _ => (deltas > 0).then_some(Size { output: Tokens(deltas), ..self.request.size }),
        };
        let first_token = self.first_token.map(|at| at - flight.sent);
        Answer { first_token, ..self.link.answer(flight, reply, served) }
    }

    fn reply(&self, now: Time, end: End) -> (Reply, Option<Usage>) {
        let with_hints = |reply: Reply, error: Option<&Value>| {
            let until = |date| self.link.until(now, date);
            Reply { hints: hints::read(&self.headers, error_text(error).message, until), ..reply }
        };
        let story = self.events.as_ref().map(|events| &events.story);
        match (end, self.status, story) {
            (End::Abandoned, ..) => (Reply::of(ReplyKind::Timeout), None),
            (_, _, Some(story)) => {
                let error = match &story.state {
                    State::Complete => return (Reply::of(ReplyKind::Ok), story.usage),
                    State::Failed(error) => error.as_ref(),
                    State::Open => None,
                };
                let reply = Reply::of_broken_stream(&error_text(error), story.deltas > 0);
                (with_hints(reply, error), None)
            }
            (End::Broken, ..) | (_, None, _) => (Reply::of(ReplyKind::Connection), None),
            (End::Whole, Some(status), None) => match Body::read(&self.body) {
                Some(Body { error: None, usage }) if status == 200 => {
                    (Reply::of(ReplyKind::Ok), usage)
                }
                body => {
                    let error = body.and_then(|body| body.error);
                    let reply = Reply::of_refusal(status, &error_text(error.as_ref()));
                    (with_hints(reply, error.as_ref()), None)
                }
            },
        }
    }

    /// Whether a request that is abandoned now is still worked on, and so billed. A client cannot
    /// know, so it is taken to be, unless a mock has been silent for longer than it was told to take.
    fn is_running(&self, now: Time) -> bool {
        let Request { route, size, latency, .. } = self.request;
        let model = self.link.spec.model(route.model);
        let takes = latency.whole(model.facts.output(size));
        let predictable = self.link.composer.to_mock && model.overload.slowdown == Span::ZERO;
        match (self.written, self.status) {
            (_, Some(status)) => status == 200,
            (Some(written), None) => !predictable || now <= written + takes + Span::SECOND,
            (None, None) => false,
        }
    }
}
