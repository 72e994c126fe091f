//! Writes replies from fixed fragments and values, without an intermediate document.

use crate::base::Tokens;
use bytes::{BufMut, BytesMut};

/// Appends each part to a `&mut BytesMut`. Plain strings go in as they are, so text that comes
/// from a request must be wrapped in [`Json`].
macro_rules! put {
    ($out:expr, $($part:expr),+ $(,)?) => {{
        let out: &mut bytes::BytesMut = $out;
        $($crate::http::put::Put::put_in(&$part, out);)+
    }};
}

pub(super) trait Put {
    fn put_in(&self, out: &mut BytesMut);
}

impl<T: Put + ?Sized> Put for &T {
    #[inline]
    fn put_in(&self, out: &mut BytesMut) {
        (**self).put_in(out);
    }
}

impl Put for str {
    #[inline]
    fn put_in(&self, out: &mut BytesMut) {
        out.extend_from_slice(self.as_bytes());
    }
}

impl Put for BytesMut {
    #[inline]
    fn put_in(&self, out: &mut BytesMut) {
        out.extend_from_slice(self);
    }
}

impl Put for u64 {
    #[inline]
    fn put_in(&self, out: &mut BytesMut) {
        itoa::Buffer::new().format(*self).put_in(out);
    }
}

impl Put for Tokens {
    #[inline]
    fn put_in(&self, out: &mut BytesMut) {
        self.count().put_in(out);
    }
}

/// A value written as JSON.
pub(super) struct Json<T>(pub(super) T);

impl<T: serde::Serialize> Put for Json<T> {
    #[inline]
    fn put_in(&self, out: &mut BytesMut) {
        serde_json::to_writer(out.writer(), &self.0).expect("memory takes any JSON value");
    }
}

/// The seeded bits behind a request's ids and filler; written as 32 hexadecimal digits.
#[derive(Clone, Copy)]
pub(super) struct Id(pub(super) u128);

impl Put for Id {
    #[inline]
    fn put_in(&self, out: &mut BytesMut) {
        let digit = |at: usize| b"0123456789abcdef"[(self.0 >> (124 - 4 * at)) as usize & 15];
        out.extend_from_slice(&std::array::from_fn::<u8, 32, _>(digit));
    }
}

impl Id {
    pub(super) fn draw(stream: &mut crate::base::Stream) -> Self {
        Self(u128::from(stream.bits()) << 64 | u128::from(stream.bits()))
    }

    pub(super) fn with_prefix(self, prefix: &str) -> String {
        format!("{prefix}{:032x}", self.0)
    }
}
