//! Finds the head, the body and the end of a reply in bytes as they come (RFC 9112, section 6).

use bytes::{Buf, BytesMut};
use httparse::{Header, Status};
use std::{io, mem::MaybeUninit};

const MOST_HEADERS: usize = 128;
/// The longest head, chunk size line or trailer.
const LONGEST_HEAD: usize = 64 << 10;

/// Takes one reply.
pub(in crate::live) trait Sink {
    /// The request has been written.
    fn sent(&mut self) {}
    fn head(&mut self, status: u16, headers: &[Header<'_>]);
    fn body(&mut self, bytes: &[u8]) -> io::Result<()>;
}

pub(super) fn malformed(cause: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Expect {
    #[default]
    Head,
    Body(u64),
    BodyUntilClose,
    ChunkSize,
    Chunk(u64),
    ChunkEnd,
    Trailers,
    Nothing,
}

#[derive(Default)]
pub(super) struct Framing {
    expect: Expect,
    closes: bool,
}

impl Framing {
    /// Consumes what it can of `input`, and says whether the reply is complete.
    pub(super) fn advance(
        &mut self,
        input: &mut BytesMut,
        sink: &mut impl Sink,
    ) -> io::Result<bool> {
        while self.expect != Expect::Nothing {
            let Some((used, next)) = self.step(input, sink)? else {
                let within_limit = input.len() <= LONGEST_HEAD;
                return within_limit
                    .then_some(false)
                    .ok_or_else(|| malformed("a head is too long"));
            };
            input.advance(used);
            self.expect = next;
        }
        Ok(true)
    }

    /// The server has closed the connection, which ends only a reply of no stated length.
    pub(super) fn close(&self) -> io::Result<()> {
        match self.expect {
            Expect::BodyUntilClose => Ok(()),
            _ => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }

    pub(super) fn keeps_alive(&self) -> bool {
        !self.closes
    }

    /// The bytes that the next part takes and what follows it, if it has come.
    fn step(&mut self, input: &[u8], sink: &mut impl Sink) -> io::Result<Option<(usize, Expect)>> {
        let mut deliver = |left: u64, more: fn(u64) -> Expect, then| {
            let length = left.min(input.len() as u64);
            sink.body(&input[..length as usize])?;
            Ok(Some((length as usize, if length == left { then } else { more(left - length) })))
        };
        match self.expect {
            _ if input.is_empty() => Ok(None),
            Expect::Body(left) => deliver(left, Expect::Body, Expect::Nothing),
            Expect::Chunk(left) => deliver(left, Expect::Chunk, Expect::ChunkEnd),
            Expect::BodyUntilClose => {
                deliver(u64::MAX, |_| Expect::BodyUntilClose, Expect::Nothing)
            }
            Expect::Head => self.head(input, sink),
            Expect::ChunkSize => {
                Ok(match httparse::parse_chunk_size(input).map_err(malformed)? {
                    Status::Complete((used, 0)) => Some((used, Expect::Trailers)),
                    Status::Complete((used, size)) => Some((used, Expect::Chunk(size))),
                    Status::Partial => None,
                })
            }
            Expect::ChunkEnd => match input {
                [b'\r'] => Ok(None),
                [b'\r', b'\n', ..] => Ok(Some((2, Expect::ChunkSize))),
                _ => Err(malformed("a chunk is longer than its size")),
            },
            Expect::Trailers => {
                let mut trailers = [httparse::EMPTY_HEADER; MOST_HEADERS];
                Ok(match httparse::parse_headers(input, &mut trailers).map_err(malformed)? {
                    Status::Complete((used, _)) => Some((used, Expect::Nothing)),
                    Status::Partial => None,
                })
            }
            Expect::Nothing => Ok(None),
        }
    }

    fn head(&mut self, input: &[u8], sink: &mut impl Sink) -> io::Result<Option<(usize, Expect)>> {
        let mut headers = [const { MaybeUninit::uninit() }; MOST_HEADERS];
        let mut head = httparse::Response::new(&mut []);
        let parsed = httparse::ParserConfig::default().parse_response_with_uninit_headers(
            &mut head,
            input,
            &mut headers,
        );
        let (Status::Complete(used), Some(status)) = (parsed.map_err(malformed)?, head.code) else {
            return Ok(None);
        };
        if status < 200 {
            return Ok(Some((used, Expect::Head)));
        }
        let value = |name: &str| {
            head.headers.iter().find(|it| it.name.eq_ignore_ascii_case(name)).map(|it| it.value)
        };
        let lists = |name, word: &[u8]| {
            let words = value(name).unwrap_or_default().split(|&byte| byte == b',');
            words.map(<[u8]>::trim_ascii).any(|it| it.eq_ignore_ascii_case(word))
        };
        let length = |digits| std::str::from_utf8(digits).ok()?.parse().ok();
        let body = match value("content-length").map(length) {
            _ if matches!(status, 204 | 304) => Expect::Nothing,
            _ if lists("transfer-encoding", b"chunked") => Expect::ChunkSize,
            Some(Some(0)) => Expect::Nothing,
            Some(Some(length)) => Expect::Body(length),
            Some(None) => return Err(malformed("the content length is not a number")),
            None => Expect::BodyUntilClose,
        };
        self.closes = head.version == Some(0) || lists("connection", b"close");
        sink.head(status, head.headers);
        Ok(Some((used, body)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::live::fuzz::{mutate, pieces};
    use crate::live::http::Whole;
    use retrylab_mock::base::Stream;

    /// The status, the body and whether the connection lives on; `None` for a broken reply.
    fn read<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Option<(u16, Vec<u8>, bool)> {
        let (mut framing, mut input, mut whole) =
            (Framing::default(), BytesMut::new(), Whole::default());
        for part in parts {
            input.extend_from_slice(part);
            if framing.advance(&mut input, &mut whole).ok()? {
                return Some((whole.status, whole.body, framing.keeps_alive()));
            }
        }
        framing.close().ok().map(|()| (whole.status, whole.body, false))
    }

    const REPLIES: [(&str, u16, &str, bool); 6] = [
        ("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}", 200, "{}", true),
        ("HTTP/1.1 429\r\ncontent-length: 0\r\nConnection: Close\r\n\r\n", 429, "", false),
        ("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n", 204, "", true),
        ("HTTP/1.0 200 OK\r\n\r\nto the end", 200, "to the end", false),
        ("HTTP/1.0 200 OK\r\nContent-Length: 1\r\n\r\na", 200, "a", false),
        (
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n\
             3;x=y\r\nabc\r\nA\r\n0123456789\r\n0\r\nTrailer: 1\r\n\r\n",
            200,
            "abc0123456789",
            true,
        ),
    ];

    #[test]
    fn each_framing_is_read_however_it_is_split() {
        let mut random = Stream::new(1, &["framing"]);
        for (text, status, body, lives) in REPLIES {
            for _ in 0..200 {
                let expected = Some((status, body.into(), lives));
                assert_eq!(read(pieces(text.as_bytes(), &mut random)), expected, "{text}");
            }
        }
    }

    #[test]
    fn a_reply_of_stated_length_that_is_cut_is_broken() {
        for (text, ..) in [REPLIES[0], REPLIES[5]] {
            assert!((0..text.len()).all(|end| read([&text.as_bytes()[..end]]).is_none()));
        }
    }

    #[test]
    fn damaged_replies_read_the_same_whole_and_in_pieces() {
        let mut random = Stream::new(2, &["framing"]);
        for (text, ..) in REPLIES.iter().cycle().take(12_000) {
            let damaged = mutate(text.as_bytes(), &mut random);
            assert_eq!(read(pieces(&damaged, &mut random)), read([&damaged[..]]), "{damaged:?}");
        }
    }

    #[test]
    fn an_endless_head_is_refused() {
        let mut input =
            BytesMut::from(format!("HTTP/1.1 200 OK\r\nA: {}", "a".repeat(70_000)).as_str());
        assert!(Framing::default().advance(&mut input, &mut Whole::default()).is_err());
    }
}
