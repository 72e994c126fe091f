//! Paces a reply's events by the model's latencies.

use super::completion::Completion;
use crate::base::{Span, Time};
use crate::http::Clock;
use crate::http::connection::Link;
use crate::http::failure::Failure;
use bytes::{Bytes, BytesMut};
use http_body_util::{BodyExt, StreamBody, combinators::UnsyncBoxBody};
use hyper::body::Frame;
use std::{convert::Infallible, sync::Arc};

/// Events that are due together go out in one write, up to about this many bytes.
const FRAME_BYTES: usize = 16 << 10;

/// One API's server-sent events.
pub(super) trait Events: Send + 'static {
    fn open(&mut self, out: &mut BytesMut, reply: &Completion);
    fn begin_output(&mut self, out: &mut BytesMut, reply: &Completion);
    fn token(&mut self, out: &mut BytesMut, reply: &Completion, text: &str);
    fn finish(&mut self, out: &mut BytesMut, reply: &Completion);
    fn fail(&mut self, out: &mut BytesMut, reply: &Completion, failure: &Failure);
}

/// A streamed reply. Tokens are evenly spaced from `begins`, and the last events follow at `ends`.
pub(super) struct Script {
    pub(super) link: Arc<Link>,
    pub(super) clock: Clock,
    pub(super) begins: Time,
    pub(super) ends: Time,
    pub(super) reply: Completion,
    /// The error that it ends in.
    pub(super) failure: Option<Failure>,
}

impl Script {
    pub(super) fn play(self, events: impl Events) -> UnsyncBoxBody<Bytes, Infallible> {
        let gap = Span((self.ends - self.begins).0 / self.reply.output.count().max(1));
        let player = Box::new(Player { script: self, events, gap, sent: 0 });
        let frames = futures_util::stream::unfold(Some(player), |player| async {
            let mut player = player?;
            let due = player.due();
            player.script.link.hold_until(&player.script.clock, due).await;
            let (frame, more) = player.write_until(due.max(player.script.clock.now()));
            Some((Ok(Frame::data(frame)), more.then_some(player)))
        });
        StreamBody::new(frames).boxed_unsync()
    }
}

struct Player<E> {
    script: Script,
    events: E,
    gap: Span,
    sent: u32,
}

impl<E: Events> Player<E> {
    fn due(&self) -> Time {
        self.script.begins + self.gap * self.sent.into()
    }

    /// The events that are due by `now`, and whether more follow.
    fn write_until(&mut self, now: Time) -> (Bytes, bool) {
        const EVENT_BYTES: usize = 320;
        let all_at_once = self.script.reply.output.0 as usize * EVENT_BYTES + 2048;
        let expected = if self.script.ends <= now { all_at_once } else { EVENT_BYTES };
        let mut out = BytesMut::with_capacity(expected.min(FRAME_BYTES + 2 * EVENT_BYTES));
        let Script { reply, failure, .. } = &self.script;
        if self.sent == 0 {
            self.events.open(&mut out, reply);
            if reply.output.0 > 0 || failure.is_none() {
                self.events.begin_output(&mut out, reply);
            }
        }
        while self.sent < reply.output.0 {
            self.events.token(&mut out, reply, reply.token(self.sent));
            self.sent += 1;
            if self.due() > now || out.len() >= FRAME_BYTES {
                return (out.freeze(), true);
            }
        }
        match failure {
            Some(failure) => self.events.fail(&mut out, reply, failure),
            None => self.events.finish(&mut out, reply),
        }
        (out.freeze(), false)
    }
}
