//! Follows a streamed reply, of either API, to its end.

use super::body::{Body, Usage};
use super::http::append;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};
use std::{borrow::Cow, io};

/// The last event of a response repeats all of its output.
const LONGEST_EVENT: usize = 32 << 20;

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type", borrow, default)]
    kind: Cow<'a, str>,
    error: Option<Value>,
    usage: Option<Usage>,
    response: Option<Body>,
    choices: Option<Vec<Choice<'a>>>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    reasoning_content: Option<&'a RawValue>,
    refusal: Option<&'a RawValue>,
    tool_calls: Option<IgnoredAny>,
}

impl Event<'_> {
    fn carries_output(&self) -> bool {
        let has_output = |delta: &Delta<'_>| {
            let texts = [delta.content, delta.reasoning_content, delta.refusal];
            delta.tool_calls.is_some() || texts.iter().flatten().any(|text| text.get() != "\"\"")
        };
        let mut deltas = self.choices.iter().flatten().filter_map(|choice| choice.delta.as_ref());
        self.kind.ends_with(".delta") || deltas.any(has_output)
    }
}

/// How far a stream has come.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum State {
    /// If the body ends now, it stopped short.
    #[default]
    Open,
    Complete,
    /// With the error, if the event was readable. Nothing that follows undoes this.
    Failed(Option<Value>),
}

/// What the events so far amount to.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Story {
    pub(super) state: State,
    /// Events that carried output; about one for each token.
    pub(super) deltas: u32,
    pub(super) usage: Option<Usage>,
}

impl Story {
    fn add(&mut self, data: &[u8]) {
        let data = data.trim_ascii();
        if matches!(self.state, State::Failed(_)) || data.is_empty() {
            return;
        }
        if data == b"[DONE]" {
            return self.state = State::Complete;
        }
        let Ok(event) = serde_json::from_slice::<Event<'_>>(data) else {
            return self.state = State::Failed(None);
        };
        self.deltas = self.deltas.saturating_add(event.carries_output().into());
        let response = event.response.unwrap_or_default();
        self.usage = event.usage.or(response.usage).or(self.usage);
        match (&*event.kind, event.error.or(response.error)) {
            (_, Some(error)) => self.state = State::Failed(Some(error)),
            // The flat form: the event is the error.
            ("error", None) => self.state = State::Failed(serde_json::from_slice(data).ok()),
            ("response.failed", None) => self.state = State::Failed(None),
            ("response.completed" | "response.incomplete", None) => self.state = State::Complete,
            _ => {}
        }
    }
}

/// Reads server-sent events, as the HTML standard defines them.
#[derive(Default)]
pub(super) struct Events {
    pub(super) story: Story,
    /// The start of a line whose end has not come.
    line: Vec<u8>,
    /// The `data` lines of the event under way.
    data: Vec<u8>,
    after_carriage_return: bool,
}

impl Events {
    pub(super) fn feed(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) {
            let ends_pair = self.after_carriage_return && bytes[0] == b'\n' && self.line.is_empty();
            self.after_carriage_return = bytes[end] == b'\r';
            if !ends_pair {
                append(&mut self.line, &bytes[..end], LONGEST_EVENT)?;
                self.end_line()?;
            }
            bytes = &bytes[end + 1..];
        }
        append(&mut self.line, bytes, LONGEST_EVENT)
    }

    /// The body has ended in good order; some servers leave out the last blank line.
    pub(super) fn close(&mut self) -> io::Result<()> {
        self.end_line().and_then(|()| self.end_line())
    }

    fn end_line(&mut self) -> io::Result<()> {
        let line = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line);
        if let Some(value) = line.strip_prefix(b"data:") {
            append(&mut self.data, value, LONGEST_EVENT)?;
            self.data.push(b'\n');
        } else if line.is_empty() {
            self.story.add(&self.data);
            self.data.clear();
        }
        self.line.clear();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::live::body::error_text;
    use crate::live::damage::{mutate, pieces};
    use retrylab_mock::base::Stream;

    const CHAT: &str = r#": keep-alive

data: {"choices":[{"delta":{"role":"assistant","content":"","refusal":null}}]}

data: {"choices":[{"delta":{"content":"an \"error\""}}],"usage":null}

data:{"choices":
data: [{"delta":{"content":"[DONE]"}}]}

data: {"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":2}}

data: [DONE]

"#;
    const RESPONSES: &str = r#"event: response.created
data: {"type":"response.created","response":{"error":null,"usage":null}}

event: response.output_text.delta
data: {"type":"response.output_text.delta","delta":"a"}

event: response.completed
data: {"type":"response.completed","response":{"usage":{"input_tokens":9,"output_tokens":2}}}

"#;

    fn read<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Story {
        let mut events = Events::default();
        parts.into_iter().for_each(|part| events.feed(part).unwrap());
        events.close().unwrap();
        events.story
    }

    #[test]
    fn whole_streams_complete_with_any_line_ending_and_split() {
        let mut random = Stream::new(1, &["events"]);
        for (text, deltas) in [(CHAT, 2), (RESPONSES, 1)] {
            for ending in ["\n", "\r\n", "\r"].repeat(50) {
                let story = read(pieces(text.replace('\n', ending).as_bytes(), &mut random));
                let output = story.usage.and_then(|usage| usage.output()).map(|it| it.0);
                assert_eq!((story.state, story.deltas, output), (State::Complete, deltas, Some(2)));
            }
        }
    }

    #[test]
    fn a_stream_that_is_cut_anywhere_is_not_complete() {
        for text in [CHAT, RESPONSES] {
            for end in 0..text.trim_end().len() {
                assert_ne!(read([&text.as_bytes()[..end]]).state, State::Complete, "{end}");
            }
        }
    }

    #[test]
    fn each_form_of_error_fails_the_stream_for_good() {
        for event in [
            r#"{"error":{"code":"slow_down"}}"#,
            r#"{"type":"error","error":{"code":"slow_down"}}"#,
            r#"{"type":"error","code":"slow_down","message":"m"}"#,
            r#"{"type":"response.failed","response":{"error":{"code":"slow_down"}}}"#,
        ] {
            let story = read([format!("data: {event}\n\ndata: [DONE]\n\n").as_bytes()]);
            let State::Failed(error) = story.state else { panic!("{event} passed") };
            assert_eq!(error_text(error.as_ref()).code, "slow_down");
        }
    }

    #[test]
    fn damaged_streams_read_the_same_whole_and_in_pieces() {
        let mut random = Stream::new(2, &["events"]);
        let mut complete = 0;
        for text in [CHAT, RESPONSES].repeat(2_000) {
            let damaged = mutate(text.as_bytes(), &mut random);
            let story = read([&damaged[..]]);
            assert_eq!(read(pieces(&damaged, &mut random)), story, "{damaged:?}");
            complete += usize::from(story.state == State::Complete);
        }
        assert!((400..3_600).contains(&complete), "{complete}: the damage tests too little");
    }

    #[test]
    fn an_endless_line_is_refused() {
        let mut events = Events::default();
        assert!((0..40).any(|_| events.feed(&[b'a'; 1 << 20]).is_err()));
    }
}
