//! Sockets: accepting them, and letting go of clients that have stopped.

use super::state::Shared;
use super::{Clock, Pace, routes};
use crate::base::Time;
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll};
use std::{io, net::SocketAddr, pin::Pin, time::Duration};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::{Instant, sleep, sleep_until, timeout};

pub(super) fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    // With the usual backlog, a stampede would meet the kernel's SYN retries and not the model.
    const BACKLOG: u32 = 65_535;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows this option would let two servers share a port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

pub(super) async fn accept(listener: TcpListener, shared: Arc<Shared>) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(tokio::spawn(serve(stream, Link::open(shared.clone())))),
            // Out of descriptors, most likely. Callers wait in the backlog until one is free.
            Err(_) => sleep(Duration::from_millis(10)).await,
        }
    }
}

async fn serve(mut stream: TcpStream, link: Arc<Link>) {
    const LINGER: Duration = Duration::from_secs(5);
    let _ = stream.set_nodelay(true);
    let closed_in_order = {
        let socket = TokioIo::new(Watched { stream: &mut stream, active: &link.active });
        let connection = http1::Builder::new()
            .auto_date_header(link.shared.settings.pace == Pace::Real)
            .serve_connection(socket, service_fn(|request| routes::answer(&link, request)));
        tokio::select! {
            biased;
            result = connection => result.is_ok(),
            () = link.abandoned() => false,
        }
    };
    if closed_in_order {
        // Closing on unread input resets the connection, and the client would lose its 413.
        let _ = timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
    }
}

/// One open connection, as its requests see it.
pub(super) struct Link {
    pub(super) shared: Arc<Shared>,
    /// Whether anything has happened since the last look.
    active: AtomicBool,
    /// Whether the mock is keeping the client waiting.
    holding: AtomicBool,
}

impl Link {
    fn open(shared: Arc<Shared>) -> Arc<Self> {
        shared.connections.fetch_add(1, Relaxed);
        Arc::new(Self { shared, active: false.into(), holding: false.into() })
    }

    /// Keeps the client waiting until `time`.
    pub(super) async fn hold_until(&self, clock: &Clock, time: Time) {
        if clock.pace() != Pace::Manual && clock.now() < time {
            self.hold(clock.instant_at(time).into()).await;
        }
    }

    pub(super) async fn hold(&self, until: Instant) {
        let _counted = Counted::new(&self.shared.held);
        self.holding.store(true, Relaxed);
        sleep_until(until).await;
        self.holding.store(false, Relaxed);
        self.active.store(true, Relaxed);
    }

    /// Ends when the client has done nothing for a whole period. Looking now and then costs a
    /// request nothing, unlike a timer for each read and write.
    async fn abandoned(&self) {
        loop {
            sleep(self.shared.settings.patience).await;
            if !self.active.swap(false, Relaxed) && !self.holding.load(Relaxed) {
                return;
            }
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.shared.connections.fetch_sub(1, Relaxed);
    }
}

/// Counts one for as long as it lives.
struct Counted<'a>(&'a AtomicU64);

impl<'a> Counted<'a> {
    fn new(count: &'a AtomicU64) -> Self {
        count.fetch_add(1, Relaxed);
        Self(count)
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

/// A socket that notes when bytes move. It has no vectored write, so hyper joins a reply's head and
/// body for one `send`, which costs less than `writev`.
struct Watched<'a> {
    stream: &'a mut TcpStream,
    active: &'a AtomicBool,
}

impl Watched<'_> {
    #[inline]
    fn watch<T>(&mut self, poll: impl FnOnce(Pin<&mut TcpStream>) -> Poll<T>) -> Poll<T> {
        let polled = poll(Pin::new(self.stream));
        if polled.is_ready() {
            self.active.store(true, Relaxed);
        }
        polled
    }
}

impl AsyncRead for Watched<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.watch(|stream| stream.poll_read(context, buffer))
    }
}

impl AsyncWrite for Watched<'_> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.watch(|stream| stream.poll_write(context, bytes))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.watch(|stream| stream.poll_shutdown(context))
    }
}
