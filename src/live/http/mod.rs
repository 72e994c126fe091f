//! An HTTP/1.1 client that does only what it is told: it never retries, follows a redirect, uses a
//! proxy or times out.

mod dial;
mod framing;

pub(super) use dial::{Dialer, make_room_for_sockets};
pub(super) use framing::Sink;

use bytes::BytesMut;
use framing::Framing;
use std::cell::RefCell;
use std::task::{Context, Waker};
use std::{io, pin::Pin};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};

trait Socket: AsyncRead + AsyncWrite + Unpin {}

impl<T: AsyncRead + AsyncWrite + Unpin> Socket for T {}

struct Connection {
    socket: Box<dyn Socket>,
    input: BytesMut,
}

impl Connection {
    /// Whether the server has neither closed it nor sent anything unasked.
    fn is_quiet(&mut self) -> bool {
        let mut context = Context::from_waker(Waker::noop());
        Pin::new(&mut self.socket).poll_read(&mut context, &mut ReadBuf::new(&mut [0])).is_pending()
    }

    /// Reads one reply, and says whether the connection can carry another.
    async fn receive(&mut self, sink: &mut impl Sink) -> io::Result<bool> {
        const READ_BYTES: usize = 4096;
        let mut framing = Framing::default();
        loop {
            self.input.reserve(READ_BYTES);
            if self.socket.read_buf(&mut self.input).await? == 0 {
                return framing.close().map(|()| false);
            }
            if framing.advance(&mut self.input, sink)? {
                return Ok(framing.keeps_alive() && self.input.is_empty());
            }
        }
    }
}

/// Connections to one server: as many as there are requests in flight.
pub(super) struct Client {
    dialer: Dialer,
    idle: RefCell<Vec<Connection>>,
}

impl Client {
    pub(super) fn new(dialer: Dialer) -> Self {
        Self { dialer, idle: RefCell::default() }
    }

    /// Sends a whole request and gives the reply to `sink`. Dropping the future closes the
    /// connection, as a client that stops waiting does.
    pub(super) async fn exchange(&self, request: Vec<u8>, sink: &mut impl Sink) -> io::Result<()> {
        let mut connection = match self.take_idle() {
            Some(connection) => connection,
            // Boxed, because a TLS handshake's state would make every request's future large.
            None => {
                let socket = Box::pin(self.dialer.dial()).await?;
                Connection { socket, input: BytesMut::new() }
            }
        };
        // A server may refuse and close before it has read everything; its reply still counts.
        let written = connection.socket.write_all(&request).await.is_ok()
            && connection.socket.flush().await.is_ok();
        drop(request);
        sink.sent();
        if connection.receive(sink).await? && written {
            self.idle.borrow_mut().push(connection);
        }
        Ok(())
    }

    fn take_idle(&self) -> Option<Connection> {
        let mut idle = self.idle.borrow_mut();
        std::iter::from_fn(|| idle.pop()).find_map(|mut it| it.is_quiet().then_some(it))
    }

    /// Lets go of the idle connections that the server has closed.
    pub(super) fn sweep(&self) {
        self.idle.borrow_mut().retain_mut(Connection::is_quiet);
    }

    /// A request whose reply is wanted whole.
    pub(super) async fn fetch(&self, request: Vec<u8>) -> io::Result<Whole> {
        let mut whole = Whole::default();
        self.exchange(request, &mut whole).await.map(|()| whole)
    }
}

/// A reply that is kept in memory.
#[derive(Default)]
pub(super) struct Whole {
    pub(super) status: u16,
    pub(super) headers: http::HeaderMap,
    pub(super) body: Vec<u8>,
}

impl Sink for Whole {
    fn head(&mut self, status: u16, headers: &[httparse::Header<'_>]) {
        (self.status, self.headers) = (status, header_map(headers));
    }

    fn body(&mut self, bytes: &[u8]) -> io::Result<()> {
        // Twice the largest input file of a batch.
        append(&mut self.body, bytes, 400 << 20)
    }
}

pub(super) fn header_map(headers: &[httparse::Header<'_>]) -> http::HeaderMap {
    let typed =
        |it: &httparse::Header<'_>| Some((it.name.parse().ok()?, it.value.try_into().ok()?));
    headers.iter().filter_map::<(http::HeaderName, _), _>(typed).collect()
}

/// Adds to a buffer that a server must not be able to grow without end.
pub(super) fn append(buffer: &mut Vec<u8>, bytes: &[u8], limit: usize) -> io::Result<()> {
    if buffer.len() + bytes.len() > limit {
        return Err(framing::malformed("the reply is too long"));
    }
    buffer.extend_from_slice(bytes);
    Ok(())
}
