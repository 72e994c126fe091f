//! Ctrl-C, or a request to terminate, as a request to finish up.

use super::Failure;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{io, thread};
use tokio::{runtime, signal};

/// A runtime, and a future of it that ends at the signal.
pub(super) fn watch() -> Result<(runtime::Runtime, impl Future + Send), Failure> {
    let unwatched = |error| Failure::Incomplete(format!("cannot watch for signals: {error}"));
    let runtime = runtime::Builder::new_current_thread().enable_all().build().map_err(unwatched)?;
    let stopped = runtime.block_on(async { stop_signal() }).map_err(unwatched)?;
    Ok((runtime, stopped))
}

/// Is set at the signal.
pub(super) fn flag() -> Result<Arc<AtomicBool>, Failure> {
    let ((runtime, stopped), raised) = (watch()?, Arc::new(AtomicBool::new(false)));
    let flag = raised.clone();
    thread::spawn(move || {
        runtime.block_on(stopped);
        raised.store(true, Relaxed);
    });
    Ok(flag)
}

/// Listens from the moment of the call, so that a signal sent right after the first line counts.
#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future + Send> {
    use signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> io::Result<impl Future + Send> {
    Ok(signal::ctrl_c())
}
