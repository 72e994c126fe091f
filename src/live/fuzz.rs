//! The fuzzer's target for what a client reads of a reply.

use super::body::{Body, error_text};
use super::{events::Events, hints};
use http::{HeaderMap, HeaderName};
use retrylab_mock::http::wire;
use retrylab_mock::model::{HintSource, Reply};
use std::time::UNIX_EPOCH;

/// Header lines, a blank line, and a body that must read the same however it is split.
pub(crate) fn reply(input: &[u8]) -> bool {
    let Some(end) = memchr::memmem::find(input, b"\n\n") else { return false };
    let (head, body) = (String::from_utf8_lossy(&input[..end]), &input[end + 2..]);
    let lines = head.lines().filter_map(|line| line.split_once(": "));
    let typed = lines.filter_map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?)));
    let headers = HeaderMap::from_iter::<Vec<(HeaderName, _)>>(typed.collect());
    let error = Body::read(body).and_then(|body| body.error);
    let text = error_text(error.as_ref());
    assert!(Reply::of_refusal(429, &text).is_throttled());
    let until =
        |date: std::time::SystemTime| date.duration_since(UNIX_EPOCH).unwrap_or_default().into();
    let wait = hints::read(&headers, text.message, until).first(HintSource::ALL);
    assert!(
        wait.is_none()
            || head.contains(char::is_numeric)
            || text.message.contains(char::is_numeric)
    );
    _ = (wire::read_limits(&headers), hints::should_retry(&headers));

    let [whole, by_byte, by_seven] = [usize::MAX, 1, 7].map(|size| {
        let mut events = Events::default();
        let read = body.chunks(size).try_for_each(|part| events.feed(part));
        read.and_then(|()| events.close()).ok().map(|()| events.story)
    });
    assert!(whole == by_byte && whole == by_seven);
    true
}
