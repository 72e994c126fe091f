//! A pool of hyper's HTTP/1.1 connections that does only what it is told: it never retries, follows
//! a redirect, uses a proxy or times out.

mod dial;
mod socket;

pub(super) use dial::{Dialer, make_room_for_sockets};

use bytes::Bytes;
use http::{HeaderMap, Request};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use socket::Socket;
use std::cell::RefCell;
use std::task::{Context, Poll, Waker};
use std::{future::poll_fn, io, pin::Pin, pin::pin};

pub(super) type Outgoing = Request<Full<Bytes>>;

/// Takes one reply.
pub(super) trait Sink {
    /// There is a connection, and the request is going out on it.
    fn sent(&mut self) {}
    fn head(&mut self, status: u16, headers: HeaderMap);
    fn body(&mut self, bytes: &[u8]) -> io::Result<()>;
}

type Driver = http1::Connection<TokioIo<Socket>, Full<Bytes>>;

/// Driven by the request that borrows it, which saves a task and its wake-ups.
struct Connection {
    sender: SendRequest<Full<Bytes>>,
    /// `None` once it has closed.
    driver: Option<Driver>,
}

impl Connection {
    async fn open(dialer: &Dialer) -> io::Result<Box<Self>> {
        let handshake = http1::handshake(TokioIo::new(dialer.dial().await?)).await;
        let (sender, driver) = handshake.map_err(io::Error::other)?;
        Ok(Box::new(Self { sender, driver: Some(driver) }))
    }

    /// Whether the server has neither closed it nor sent anything unasked.
    fn is_ready(&mut self) -> bool {
        drive(&mut self.driver, &mut Context::from_waker(Waker::noop()));
        self.sender.is_ready()
    }

    async fn exchange(&mut self, request: Outgoing, sink: &mut impl Sink) -> io::Result<()> {
        sink.sent();
        let reply = self.sender.send_request(request);
        let mut received = pin!(async {
            let (head, mut body) = reply.await.map_err(io::Error::other)?.into_parts();
            sink.head(head.status.as_u16(), head.headers);
            while let Some(frame) = body.frame().await {
                let frame = frame.map_err(io::Error::other)?;
                frame.data_ref().map_or(Ok(()), |bytes| sink.body(bytes))?;
            }
            Ok(())
        });
        poll_fn(|context| {
            drive(&mut self.driver, context);
            received.as_mut().poll(context)
        })
        .await
    }
}

/// An error that ends the connection reaches the request too.
fn drive(driver: &mut Option<Driver>, context: &mut Context<'_>) {
    if let Some(Poll::Ready(_)) = driver.as_mut().map(|driver| Pin::new(driver).poll(context)) {
        *driver = None;
    }
}

/// Connections to one server: as many as there are requests in flight.
pub(super) struct Client {
    dialer: Dialer,
    #[expect(clippy::vec_box, reason = "each is large, and moves twice for every request")]
    idle: RefCell<Vec<Box<Connection>>>,
}

impl Client {
    pub(super) fn new(dialer: Dialer) -> Self {
        Self { dialer, idle: RefCell::default() }
    }

    /// Sends a request and gives the reply to `sink`. Dropping the future closes the connection, as
    /// a client that stops waiting does.
    pub(super) async fn exchange(&self, request: Outgoing, sink: &mut impl Sink) -> io::Result<()> {
        let mut connection = match self.take_idle() {
            Some(connection) => connection,
            // Boxed, because a TLS handshake's state would make every request's future large.
            None => Box::pin(Connection::open(&self.dialer)).await?,
        };
        connection.exchange(request, sink).await?;
        self.idle.borrow_mut().push(connection);
        Ok(())
    }

    fn take_idle(&self) -> Option<Box<Connection>> {
        let mut idle = self.idle.borrow_mut();
        std::iter::from_fn(|| idle.pop()).find_map(|mut it| it.is_ready().then_some(it))
    }

    /// Lets go of the idle connections that the server has closed.
    pub(super) fn sweep(&self) {
        self.idle.borrow_mut().retain_mut(|connection| connection.is_ready());
    }

    /// A request whose reply is wanted whole.
    pub(super) async fn fetch(&self, request: Outgoing) -> io::Result<Whole> {
        let mut whole = Whole::default();
        self.exchange(request, &mut whole).await.map(|()| whole)
    }
}

/// A reply that is kept in memory.
#[derive(Default)]
pub(super) struct Whole {
    pub(super) status: u16,
    pub(super) headers: HeaderMap,
    pub(super) body: Vec<u8>,
}

impl Sink for Whole {
    fn head(&mut self, status: u16, headers: HeaderMap) {
        (self.status, self.headers) = (status, headers);
    }

    fn body(&mut self, bytes: &[u8]) -> io::Result<()> {
        // Twice the largest input file of a batch.
        append(&mut self.body, bytes, 400 << 20)
    }
}

/// Adds to a buffer that a server must not be able to grow without end.
pub(super) fn append(buffer: &mut Vec<u8>, bytes: &[u8], limit: usize) -> io::Result<()> {
    if buffer.len() + bytes.len() > limit {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "the reply is too long"));
    }
    buffer.extend_from_slice(bytes);
    Ok(())
}
