//! A reply on its way out: its headers, its body, and when it leaves.

use super::failure::Failure;
use super::put::{Id, Json, Put};
use super::wire::{self, GoDuration};
use super::{Clock, Pace};
use crate::base::{Span, Time};
use crate::model::{HeaderFault, HintSource, Response};
use bytes::{Bytes, BytesMut};
use http_body_util::{Either, combinators::UnsyncBoxBody};
use hyper::StatusCode;
use hyper::body::{Frame, SizeHint};
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use std::task::{Context, Poll};
use std::{convert::Infallible, pin::Pin};

/// The organisation that headers and messages name.
pub(super) const ORGANIZATION: &str = "org-retrylab";

pub(super) type Body = Either<Whole, UnsyncBoxBody<Bytes, Infallible>>;
pub(super) type HttpReply = hyper::Response<Body>;

/// A body that is complete. It is handed over in slices, because hyper copies each into a buffer
/// that the connection keeps.
pub(super) struct Whole(Bytes);

impl hyper::body::Body for Whole {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        const SLICE_BYTES: usize = 64 << 10;
        let length = self.0.len().min(SLICE_BYTES);
        Poll::Ready((length > 0).then(|| Ok(Frame::data(self.0.split_to(length)))))
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_empty()
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.0.len() as u64)
    }
}

/// What becomes of a request.
pub(super) enum Outgoing {
    Now(HttpReply),
    /// The reply is sent at this time; with no reply, the connection is dropped then.
    At(Clock, Time, Option<HttpReply>),
    /// Nothing is ever sent.
    Stall,
}

macro_rules! fixed {
    ($value:expr) => {
        const { HeaderValue::from_static($value) }
    };
}

/// A reply being written. Header values and the body are cut from one allocation.
pub(super) struct Draft {
    headers: HeaderMap,
    buffer: BytesMut,
}

impl Draft {
    pub(super) fn new() -> Self {
        Self::reusing(HeaderMap::new())
    }

    /// hyper reads the next request into the reply's map, so one map serves a whole connection.
    pub(super) fn reusing(mut headers: HeaderMap) -> Self {
        headers.clear();
        headers.insert(header::SERVER, fixed!(wire::SERVER_NAME));
        Self { headers, buffer: BytesMut::with_capacity(1000) }
    }

    /// With the headers that every reply of the API has.
    pub(super) fn of_api(self, id: Id, clock: &Clock, sent: Time, project: Option<&str>) -> Self {
        const ORGANIZATION_NAME: HeaderName = HeaderName::from_static("openai-organization");
        const VERSION: HeaderName = HeaderName::from_static("openai-version");
        let mut draft = self;
        if clock.pace() != Pace::Real {
            draft.set(header::DATE, &*httpdate::fmt_http_date(clock.date_at(sent)));
        }
        put!(&mut draft.buffer, "req_");
        draft.set(wire::REQUEST_ID, id);
        draft.headers.insert(ORGANIZATION_NAME, fixed!(ORGANIZATION));
        draft.headers.insert(VERSION, fixed!("2020-10-01"));
        if let Some(project) = project {
            draft.set(wire::PROJECT, project);
        }
        draft
    }

    /// A value that no header can hold, such as a project's name with a line break, is left out.
    #[inline]
    pub(super) fn set(&mut self, name: HeaderName, value: impl Put) {
        value.put_in(&mut self.buffer);
        if let Ok(value) = HeaderValue::from_maybe_shared(self.buffer.split().freeze()) {
            self.headers.insert(name, value);
        }
    }

    /// The limits and hints of the model's `response` to a request that came at `now`.
    pub(super) fn describe(&mut self, response: &Response, clock: &Clock, now: Time) {
        let reply = &response.reply;
        self.set(wire::PROCESSING, response.after.as_millis());
        for (names, gauge) in wire::named_gauges(&reply.limits) {
            self.set(names.limit.clone(), gauge.limit);
            self.set(names.remaining.clone(), gauge.remaining);
            self.set(names.reset.clone(), GoDuration(gauge.reset));
        }
        if response.header_fault == Some(HeaderFault::Negative) {
            for names in [&wire::REQUESTS, &wire::TOKENS] {
                self.set(names.limit.clone(), "-1");
                self.set(names.remaining.clone(), "-1");
                self.set(names.reset.clone(), "0");
            }
        }
        if let Some(wait) = reply.hints.get(HintSource::Milliseconds) {
            self.set(wire::RETRY_AFTER_MS, wait.as_millis());
        }
        if let Some(wait) = reply.hints.get(HintSource::Seconds) {
            self.set(header::RETRY_AFTER, wait.0.div_ceil(Span::SECOND.0));
        }
        if let Some(wait) = reply.hints.get(HintSource::Date) {
            let date = httpdate::fmt_http_date(clock.date_at(now + response.after + wait));
            self.set(header::RETRY_AFTER, &*date);
        }
        if let Some(should_retry) = reply.should_retry {
            self.set(wire::SHOULD_RETRY, Json(should_retry));
        }
    }

    #[inline]
    fn finish(mut self, status: u16, content_type: HeaderValue, body: Body) -> HttpReply {
        self.headers.insert(header::CONTENT_TYPE, content_type);
        let mut reply = HttpReply::new(body);
        *reply.status_mut() = StatusCode::from_u16(status).expect("statuses are constants");
        *reply.headers_mut() = self.headers;
        reply
    }

    #[inline]
    pub(super) fn json(mut self, status: u16, write: impl FnOnce(&mut BytesMut)) -> HttpReply {
        write(&mut self.buffer);
        let body = Either::Left(Whole(std::mem::take(&mut self.buffer).freeze()));
        self.finish(status, fixed!("application/json"), body)
    }

    pub(super) fn value(self, value: impl serde::Serialize) -> HttpReply {
        self.json(200, |out| put!(out, Json(value)))
    }

    pub(super) fn failure(self, failure: &Failure) -> HttpReply {
        self.json(failure.status, |out| put!(out, r#"{"error":"#, failure, "}"))
    }

    pub(super) fn bytes(self, content_type: &'static str, body: Bytes) -> HttpReply {
        self.finish(200, HeaderValue::from_static(content_type), Either::Left(Whole(body)))
    }

    pub(super) fn events(self, body: UnsyncBoxBody<Bytes, Infallible>) -> HttpReply {
        self.finish(200, fixed!("text/event-stream; charset=utf-8"), Either::Right(body))
    }
}
